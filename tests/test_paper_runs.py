"""The runs that come with the project, checked against today's code."""

import numpy as np
import pytest

from kanode.paper import registry
from kanode.paper.lotka_volterra.experiments import kan_run, timed
from kanode.paper.store import FIGURES, Store, fingerprint

RUNS = registry.all_runs()
STORE = Store()


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.key)
def test_the_stored_run_gives_its_recorded_loss(run):
    assert STORE.path(run), "This run is not stored. Run `kanode reproduce`."
    result, made_from = STORE.load(run)
    earlier = [STORE.load(each)[0] for each in run.needs]
    assert made_from == [fingerprint(each) for each in earlier]
    # Below 1e-20, a mean squared error is rounding.
    assert run.evaluate(result, *earlier) == pytest.approx(result.loss, rel=1e-3, abs=1e-20)


def test_no_stored_run_is_an_orphan():
    stored = {path for path in STORE.folder.rglob("*") if path.is_file()}
    assert not stored - set(map(STORE.path, RUNS))


def test_the_figures_folder_is_under_20_megabytes():
    assert sum(path.stat().st_size for path in FIGURES.rglob("*")) < 20e6


def test_targets_have_distinct_names_and_real_chapters():
    targets = [target for study in registry.studies() for target in study.targets]
    assert len({target.name for target in targets}) == len(targets)
    pages = [FIGURES.parent / "book" / f"{target.chapter}.md" for target in targets]
    assert not [page for page in pages if not page.is_file()]


def test_a_short_run_trains_to_its_stored_history_again():
    run = timed(kan_run(0))
    stored, again = STORE.load(run)[0].stage, run.compute().stage
    # Rounding differs between processors and grows as training goes on, so compare the beginning.
    ours, theirs = (each.loss[each.epochs < 200] for each in (again, stored))
    assert theirs[-1] < theirs[0] / 2
    assert np.sort(ours) == pytest.approx(np.sort(theirs), rel=1e-3)

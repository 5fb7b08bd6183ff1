"""The runs that come with the project, checked against today's code."""

import re

import numpy as np
import pandas as pd
import pytest

from kanode.paper import registry
from kanode.paper.ledger import claim_runs, ledger
from kanode.paper.lotka_volterra.experiments import kan_run, timed
from kanode.paper.results import obtain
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


def test_the_figures_folder_is_under_40_megabytes():
    assert sum(path.stat().st_size for path in FIGURES.rglob("*")) < 40e6


def test_the_index_names_every_target():
    index = (FIGURES.parent / "book/replication/paper-index.md").read_text("utf-8")
    named = " ".join(re.findall(r"\| `(.*)` \|", index)).split()
    assert set(named) - {"kanode", "reproduce"} == set(registry.targets())


def test_every_claim_has_its_own_name_and_leads_to_its_evidence():
    claims = registry.claims()
    assert len({claim.name for claim in claims}) == len(claims)
    for claim in claims:
        page = (FIGURES.parent / f"book/replication/{claim.chapter}.md").read_text("utf-8")
        assert f"({claim.chapter}-verdicts)=" in page
        assert f"name: {claim.figure}\n" in page or f"({claim.figure})=" in page


def test_the_published_ledger_is_that_of_the_stored_runs():
    claims = registry.claims()
    ours, published = (
        ledger(claims, obtain(claim_runs(claims))),
        pd.read_csv(FIGURES / "claims.csv"),
    )
    assert list(ours.verdict) == list(published.verdict), "Run `kanode reproduce`."
    assert list(ours["median"]) == pytest.approx(list(published["median"]), rel=0.02)


def test_a_short_run_trains_to_its_stored_history_again():
    run = timed(kan_run(0))
    stored, again = STORE.load(run)[0].stage, run.compute().stage
    # Rounding differs between processors and grows as training goes on, so compare the beginning.
    ours, theirs = (each.loss[each.epochs < 200] for each in (again, stored))
    assert theirs[-1] < theirs[0] * 0.8
    assert np.sort(ours) == pytest.approx(np.sort(theirs), rel=1e-3)

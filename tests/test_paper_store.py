"""Stored runs: keys, reuse, resuming, and runs that build on others."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import kanode
from kanode.paper import registry
from kanode.paper.lotka_volterra.experiments import LotkaVolterraRun, kan_run
from kanode.paper.reproduce import reproduce
from kanode.paper.results import Unavailable, obtain
from kanode.paper.runs import Result, Run, thin
from kanode.paper.store import Store
from kanode.paper.study import Claim, Study, Target
from kanode.paper.verdicts import Threshold

COMPUTED = []
MISSING_TOOL = []


@dataclass(frozen=True, kw_only=True)
class Draw(Run):
    """Gives a new number each time, as a long training on another processor would."""

    size: float = 1.0
    name = "test/draw"
    cost = property(lambda self: self.size)

    def compute(self):
        COMPUTED.append(self)
        value = np.random.default_rng().random(1)
        return Result(value[0], arrays={"value": value})

    def evaluate(self, result):
        return result.arrays["value"][0]


@dataclass(frozen=True, kw_only=True)
class Search(Run):
    source: Draw
    name = "test/search"
    cost = 1.0

    def compute(self, source):
        COMPUTED.append(self)
        return Result(source.loss, table=pd.DataFrame({"size": [1, 3], "formula": ["u", "2*u"]}))

    def evaluate(self, result, source):
        return source.loss

    def obstacle(self):
        return "The tool is missing." if MISSING_TOOL else None


@pytest.fixture(autouse=True)
def fresh_lists():
    COMPUTED.clear()
    MISSING_TOOL.clear()


def short_run(seed=0):
    return replace(kan_run(seed), optimiser=kanode.Adam(epochs=50))


def stop_after(count):
    def say(message):
        if message.startswith(f"[{count}/"):
            raise KeyboardInterrupt

    return say


def test_a_stored_run_is_reused_and_changed_settings_are_not(tmp_path):
    first = obtain([Draw(), Draw()], out=tmp_path)[Draw()]
    assert obtain([Draw(size=1)], out=tmp_path)[Draw()].loss == first.loss
    obtain([Draw(size=2), Draw(seed=1)], out=tmp_path)
    assert [Draw(), Draw(size=2), Draw(seed=1)] == COMPUTED


def test_every_setting_changes_the_key():
    run = kan_run(0)
    changes = [
        {"seed": 1},
        {"rbf_width": "paper"},
        {"init_scale": 1.0},
        {"optimiser": replace(run.optimiser, lr=1e-3)},
        {"solver": kanode.Solver(rtol=1e-7)},
    ]
    assert len({run.key, *(replace(run, **change).key for change in changes)}) == len(changes) + 1


def test_long_runs_start_first(tmp_path):
    obtain([Draw(size=size) for size in (2, 9, 4)], out=tmp_path)
    assert [run.size for run in COMPUTED] == [9, 4, 2]


@pytest.mark.parametrize("retrain", [False, True])
def test_an_interrupted_sweep_repeats_no_finished_run(tmp_path, retrain):
    runs = [Draw(seed=seed) for seed in range(5)]
    old = obtain(runs, out=tmp_path) if retrain else {}
    COMPUTED.clear()
    for count in (2, 1):
        with pytest.raises(KeyboardInterrupt):
            obtain(runs, retrain=retrain, out=tmp_path, say=stop_after(count))
    new = obtain(runs, retrain=retrain, out=tmp_path)
    assert runs == COMPUTED
    assert all(new[run].loss != old[run].loss for run in old)
    obtain(runs, retrain=True, out=tmp_path)  # That one finished, so this one starts afresh.
    assert 2 * runs == COMPUTED
    assert {path.suffix for path in tmp_path.glob("runs/test/*")} == {".safetensors"}


def test_training_cut_short_by_ctrl_c_is_not_stored(tmp_path, monkeypatch):
    real = kanode.Adam.run

    def interrupted(self, objective):
        for epoch, step in enumerate(real(self, objective)):
            if epoch == 20:
                raise KeyboardInterrupt
            yield step

    monkeypatch.setattr(kanode.Adam, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        obtain([short_run()], out=tmp_path)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_run_is_redone_when_what_it_was_made_from_changes(tmp_path):
    search = Search(source=Draw())
    assert obtain([search], out=tmp_path)[search].table.formula.tolist() == ["u", "2*u"]
    obtain([Draw()], retrain=True, out=tmp_path)
    results = obtain([search], out=tmp_path)
    assert results[search].loss == results[Draw()].loss
    assert 2 * [Draw(), search] == COMPUTED


def test_without_its_tool_a_run_is_read_but_never_paired_with_other_weights(tmp_path):
    search = Search(source=Draw())
    obtain([search], out=tmp_path)
    MISSING_TOOL.append(True)
    assert search in obtain([search], out=tmp_path)
    with pytest.raises(Unavailable, match="tool is missing"):
        obtain([search], retrain=True, out=tmp_path)[search]


def test_a_damaged_run_names_its_file_and_can_be_retrained(tmp_path):
    obtain([Draw()], out=tmp_path)
    (path,) = tmp_path.rglob("*.safetensors")
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(kanode.KanodeError, match=f"{path.name}.*Delete it"):
        obtain([Draw()], out=tmp_path)
    assert Draw() in obtain([Draw()], retrain=True, out=tmp_path)


@dataclass(frozen=True, kw_only=True)
class Located(LotkaVolterraRun):
    def compute(self):
        return replace(super().compute(), details={"process": os.getpid()})


def test_two_jobs_train_elsewhere_and_store_the_same_weights(tmp_path):
    runs = [Located(**vars(short_run(seed))) for seed in range(2)]
    serial = obtain(runs, out=tmp_path / "one")
    parallel = obtain(runs, out=tmp_path / "two", jobs=2)
    for run in runs:
        assert parallel[run].details["process"] != os.getpid()
        assert np.array_equal(serial[run].model.get_vector(), parallel[run].model.get_vector())
        assert run.evaluate(parallel[run]) == pytest.approx(parallel[run].loss)
    assert serial[runs[0]].loss != serial[runs[1]].loss


@pytest.mark.parametrize("length", [1, 480, 481, 100_000])
def test_thinning_keeps_true_points_with_the_extremes_and_the_end(length):
    values = np.random.default_rng(length).lognormal(size=length)
    epochs, kept = thin(np.arange(length), values)
    assert len(kept) <= 480
    assert np.allclose(kept, values[epochs])
    assert {values.argmin(), values.argmax(), length - 1} <= set(epochs)


@pytest.fixture
def small_paper(monkeypatch):
    def target(name, run):
        def make(results, seeds):
            return {f"{name}.csv": pd.DataFrame({"loss": [results[run(s)].loss for s in seeds]})}

        return Target(name=name, runs=lambda seeds: map(run, seeds), make=make)

    def claim(run):
        words = dict.fromkeys(["name", "where", "statement", "paper", "quantity", "chapter"], "")
        return Claim(
            measure=lambda results, seed: results[run(seed)].loss,
            threshold=Threshold(most=1),
            runs=lambda seed: [run(seed)],
            figure="",
            **words,
        )

    def draw(seed):
        return Draw(seed=seed)

    def search(seed):
        return Search(source=draw(seed), seed=seed)

    targets = [target("a", draw), target("b", draw), target("c", search), target("d", short_run)]
    study = Study(section="", targets=targets, claims=[claim(draw), claim(search)])
    monkeypatch.setattr(registry, "studies", lambda: [study])
    MISSING_TOOL.append(True)


def test_reproduce_pools_runs_and_skips_what_it_cannot_make(tmp_path, small_paper):
    said, names = [], ["a", "b", "c", "claims"]
    written = reproduce(names, seeds=5, first_seed=500, jobs=1, out=tmp_path, say=said.append)
    assert [path.name for path in written] == ["a.csv", "b.csv", "claims.csv"]
    assert [Draw(seed=seed) for seed in range(500, 505)] == COMPUTED
    assert said[0].startswith("Training 5 runs") and "Skipped c. The tool is missing." in said
    assert pd.read_csv(written[-1]).verdict.tolist() == ["replicated", "not judged"]
    with pytest.raises(kanode.KanodeError, match="one of a, b, c, d, claims; got 'fig9'"):
        reproduce(["fig9"], out=tmp_path)
    with pytest.raises(kanode.KanodeError, match="first_seed"):
        reproduce(first_seed=-1, out=tmp_path)


def test_the_quick_setting_is_labelled_and_never_passes_for_a_full_run(tmp_path, small_paper):
    written = reproduce(quick=True, jobs=1, out=tmp_path)
    assert [path.name for path in written] == ["quick-a.csv", "quick-b.csv", "quick-d.csv"]
    assert "Not evidence" in written[-1].read_text()
    store, shorter = Store(tmp_path), replace(short_run(), optimiser=kanode.Adam(epochs=10))
    assert store.path(shorter) and not store.path(short_run())
    with pytest.raises(kanode.KanodeError, match="judges no claim"):
        reproduce(["claims"], quick=True, out=tmp_path)

"""LeanKAN's Schrödinger surrogate (Koenig, Kim and Deng, 2025), beside the first paper's."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from kanode.paper import published
from kanode.paper.pde.problems import SCHRODINGER
from kanode.paper.pde.surrogates import WholeRun, paper_run
from kanode.paper.results import Results
from kanode.paper.seeds import FIVE_SEEDS
from kanode.paper.study import Study, Target
from kanode.plots.style import BLUE, GREEN, INK, styled, subplots
from kanode.training.adam import Adam

LEAN, FIRST_PAPER = "LeanKAN", "the first paper's KAN"


def lean_run(seed: int) -> WholeRun:
    """[402,3,5], and then [3,402,5] with the edges from two inputs multiplied."""
    adam = Adam(published.LEAN_RATE, published.LEAN_EPOCHS)
    return replace(paper_run(SCHRODINGER, seed), hidden=3, grid=5, multiply=(0, 2), optimiser=adam)


def networks(seeds: range) -> dict[str, list[WholeRun]]:
    return {
        LEAN: [lean_run(seed) for seed in seeds],
        FIRST_PAPER: [paper_run(SCHRODINGER, seed) for seed in seeds],
    }


def lean_runs(seeds: range) -> list[WholeRun]:
    return [run for runs in networks(seeds).values() for run in runs]


def lean_table(results: Results, seeds: range) -> DataFrame:
    return DataFrame(
        {"network": name, "seed": run.seed, "parameters": len(results[run].model.get_vector())}
        | {
            "loss in training": results[run].stage.best_loss,
            "loss, solved finely": results[run].loss,
        }
        | {"error at the unseen times": run.unseen_error(results[run])}
        for name, runs in networks(seeds).items()
        for run in runs
    )


@styled()
def lean_figure(results: Results, seeds: range) -> Figure:
    figure, ax = subplots(height=3.4)
    for colour, (name, runs) in zip([GREEN, BLUE], networks(seeds).items(), strict=True):
        for run in runs:
            stage, label = results[run].stage, name * (run is runs[0])
            best = np.minimum.accumulate(stage.loss)
            ax.loglog(stage.epochs + 1, best, color=colour, lw=1.1, label=label)
    ax.plot(
        *zip(*published.LEAN_LOSSES.items(), strict=True), "*", color=INK, ms=9, label="published"
    )
    ax.set(xlabel="epoch", ylabel="best training loss so far", xlim=(100, None), ylim=(None, 1))
    ax.legend(loc="lower left")
    return figure


STUDY = Study(
    section="later work",
    targets=[
        Target(
            name="leankan",
            runs=lean_runs,
            make=lambda results, seeds: {
                "leankan.png": lean_figure(results, seeds),
                "leankan.csv": lean_table(results, seeds),
            },
            seeds=FIVE_SEEDS,
        )
    ],
)

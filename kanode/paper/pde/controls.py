"""The controls that the paper lacks: cubic interpolation, another start, and later times."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from kanode.data.trajectory import Trajectory
from kanode.paper.pde import surrogates
from kanode.paper.pde.figures import COLOURS, OURS, THEIRS, surrogate_recipes
from kanode.paper.pde.problems import ALLEN_CAHN, BURGERS, SCHRODINGER, Snapshots
from kanode.paper.pde.surrogates import Surrogate, cubic_error
from kanode.paper.results import Results
from kanode.paper.wording import long_range_percentage, percentage, summary
from kanode.plots.fields import relative_error
from kanode.plots.style import GREY, PALE, RED, styled, subplots

TITLES = {BURGERS: "Burgers", SCHRODINGER: "Schrödinger", ALLEN_CAHN: "Allen-Cahn"}
CUBIC = "cubic interpolation"
OTHER_AMPLITUDE = 0.5
TRIALS = [
    "training times",
    "unseen times",
    "unseen, in the gaps",
    "half the amplitude",
    "up to twice the end",
]


def runs(problem: Snapshots, seeds: range) -> list[Surrogate]:
    return [run for each in surrogate_recipes(problem, seeds).values() for run in each]


def trials(problem: Snapshots) -> dict[str, Trajectory]:
    """What a surrogate is asked to simulate. The first row of each is its start."""
    other = replace(problem, amplitude=OTHER_AMPLITUDE)
    later = np.append(0, problem.times[-1] + problem.times[1:])
    truths = [
        problem.data,
        problem.unseen,
        problem.unseen[problem.unseen.t < problem.data.t[-1]],
        Trajectory(other.times, other.solve(other.times)),
        Trajectory(later, problem.solve(later)),
    ]
    return dict(zip(TRIALS, truths, strict=True))


def error_table(problem: Snapshots, results: Results, seeds: range) -> DataFrame:
    """The relative L2 error of each method and seed in each trial. A spline has no other start."""
    rows: list[tuple] = []
    for trial, truth in trials(problem).items():
        for recipe, each in surrogate_recipes(problem, seeds).items():
            rows += [(trial, recipe, run.seed, run.error(results[run], truth)) for run in each]
        if np.array_equal(truth.y[0], problem.data.y[0]):
            error = relative_error(surrogates.cubic(problem, truth.t[1:]), truth.y[1:])
            rows.append((trial, CUBIC, "", error))
    return DataFrame(rows, columns=["trial", "method", "seed", "error"])


def error_summary(problem: Snapshots, results: Results, seeds: range) -> DataFrame:
    """Those errors as text for the book."""
    text = DataFrame("", index=TRIALS, columns=[THEIRS, OURS, CUBIC])
    for (trial, method), rows in error_table(problem, results, seeds).groupby(["trial", "method"]):
        style = long_range_percentage if trial == TRIALS[-1] else percentage
        text.loc[str(trial), str(method)] = summary(rows.error, style)
    return text


def headlines(errors: DataFrame) -> dict[str, str]:
    """The entries of a summary that the book quotes, by short names such as "ours-later"."""
    methods = {"theirs": THEIRS, "ours": OURS, "cubic": CUBIC}
    endings = dict(zip(["-fit", "", "-gaps", "-other", "-later"], TRIALS, strict=True))
    return {
        name + ending: str(errors.loc[trial, method])
        for name, method in methods.items()
        for ending, trial in endings.items()
    }


def tuning_table(problem: Snapshots, results: Results) -> DataFrame:
    """The unseen-time error over the spline's, from starts that are not the paper's."""
    rows = [
        (
            run.reach,
            run.problem.amplitude,
            run.unseen_error(results[run]) / cubic_error(run.problem),
        )
        for run in surrogates.tuning_runs(problem)
    ]
    return DataFrame(rows, columns=["largest coordinate", "amplitude", "error over the spline's"])


@styled()
def error_figure(problems: list[Snapshots], results: Results, seeds: range) -> Figure:
    """The error at every time, from the start to half as far again as the paper goes."""
    figure, axes = subplots(len(problems), 1, height=0.9 + 2 * len(problems), squeeze=False)
    for ax, problem in zip(axes.ravel(), problems, strict=True):
        t, data = np.arange(0, 1.5 * problem.end, 0.01), problem.data
        truth = problem.solve(t)
        spline = relative_error(surrogates.cubic(problem, t), truth, axis=1)
        ax.semilogy(t, 100 * spline, "--", color=RED, linewidth=1.2, label=CUBIC)
        for recipe, each in surrogate_recipes(problem, seeds).items():
            for run in each:
                error = relative_error(run.predict(results[run], data.y[0], t), truth, axis=1)
                label = recipe * (run is each[0])
                ax.semilogy(t, 100 * error, color=COLOURS[recipe], linewidth=1, label=label)
        ax.vlines(data.t[1:], 1e-2, 2e2, color=GREY, linewidth=0.5, linestyle=":")
        ax.axvspan(data.t[-1], t[-1], color=PALE, alpha=0.5, lw=0, label="past the last snapshot")
        ax.set(title=TITLES[problem], xlabel="$t$", ylabel="relative L2 error (%)")
        ax.set(xlim=(0, t[-1]), ylim=(1e-2, 2e2))
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, columnspacing=1
    )
    return figure

"""The controls that the paper lacks: cubic interpolation, another start, and later times."""

import math
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from kanode.data.trajectory import Trajectory
from kanode.errors import SolveError
from kanode.paper.pde import surrogates
from kanode.paper.pde.figures import COLOURS, OURS, THEIRS
from kanode.paper.pde.problems import ALLEN_CAHN, BURGERS, SCHRODINGER, Snapshots
from kanode.paper.pde.surrogates import Surrogate, cubic_error
from kanode.paper.pde.wording import percentages
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.statistics import Spread, spread
from kanode.plots.fields import relative_error
from kanode.plots.style import GREY, PALE, RED, styled, subplots

TITLES = {BURGERS: "Burgers", SCHRODINGER: "Schrödinger", ALLEN_CAHN: "Allen-Cahn"}
RECIPES = {THEIRS: surrogates.paper_run, OURS: surrogates.our_run}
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
    return [make(problem, seed) for make in RECIPES.values() for seed in seeds]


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


def errors(problem: Snapshots, results: Results, seeds: range) -> dict[str, dict[str, Spread]]:
    """Relative L2 errors, by method and then by trial. A spline has no other start."""
    table, truths = {}, trials(problem)
    for recipe, make in RECIPES.items():
        trained = [(make(problem, seed), results[make(problem, seed)]) for seed in seeds]
        table[recipe] = {
            trial: spread([_error(run, result, truth) for run, result in trained])
            for trial, truth in truths.items()
        }
    table[CUBIC] = {
        trial: spread(relative_error(surrogates.cubic(problem, truth.t[1:]), truth.y[1:]))
        for trial, truth in truths.items()
        if np.array_equal(truth.y[0], problem.data.y[0])
    }
    return table


def error_summary(problem: Snapshots, results: Results, seeds: range) -> DataFrame:
    """Those errors as text for the book: a median, and the range where the seeds differ."""
    rows = {
        method: {
            trial: percentages(each, long=trial == TRIALS[-1]) for trial, each in by_trial.items()
        }
        for method, by_trial in errors(problem, results, seeds).items()
    }
    return DataFrame(rows).fillna("")


def headlines(summary: DataFrame) -> dict[str, str]:
    """The entries of a summary that the book quotes, by short names such as "ours-later"."""
    methods = {"theirs": THEIRS, "ours": OURS, "cubic": CUBIC}
    endings = dict(zip(["-fit", "", "-gaps", "-other", "-later"], TRIALS, strict=True))
    return {
        name + ending: str(summary.loc[trial, method])
        for name, method in methods.items()
        for ending, trial in endings.items()
    }


def error_table(results: Results, seeds: range) -> DataFrame:
    rows = [
        (title, method, trial, *error)
        for problem, title in TITLES.items()
        for method, by_trial in errors(problem, results, seeds).items()
        for trial, error in by_trial.items()
    ]
    columns = ["equation", "method", "trial", "median relative L2 error", "least", "greatest"]
    return DataFrame(rows, columns=columns)


def rehearsal_table(problem: Snapshots, results: Results) -> DataFrame:
    """The unseen-time error over the spline's, by reach, from starts that are not the paper's."""
    rows = [
        (
            run.reach,
            run.problem.amplitude,
            run.unseen_error(results[run]) / cubic_error(run.problem),
        )
        for run in surrogates.rehearsal_runs(problem)
    ]
    table = DataFrame(rows, columns=["reach", "amplitude", "ratio"])
    ratios = table.pivot(index="reach", columns="amplitude", values="ratio")
    return ratios.assign(mean=ratios.mean(axis=1))


def variation_table(results: Results) -> DataFrame:
    rows = [
        (
            label,
            _error(run, results[run], SCHRODINGER.data),
            _error(run, results[run], SCHRODINGER.unseen),
        )
        for label, run in surrogates.variations().items()
    ]
    return DataFrame(rows, columns=["recipe", *TRIALS[:2]])


@styled()
def error_figure(problems: list[Snapshots], results: Results, seeds: range) -> Figure:
    """The error at every time, from the start to half as far again as the paper goes."""
    figure, axes = subplots(len(problems), 1, height=0.9 + 2 * len(problems), squeeze=False)
    for ax, problem in zip(axes.ravel(), problems, strict=True):
        t, data = np.arange(0, 1.5 * problem.end, 0.01), problem.data
        truth = problem.solve(t)
        spline = relative_error(surrogates.cubic(problem, t), truth, axis=1)
        ax.semilogy(t, 100 * spline, "--", color=RED, linewidth=1.2, label=CUBIC)
        for recipe, make in RECIPES.items():
            for seed in seeds:
                run = make(problem, seed)
                error = relative_error(run.predict(results[run], data.y[0], t), truth, axis=1)
                label = recipe * (seed == seeds[0])
                ax.semilogy(t, 100 * error, color=COLOURS[recipe], linewidth=1, label=label)
        ax.vlines(data.t[1:], 1e-2, 2e2, color=GREY, linewidth=0.5, linestyle=":")
        ax.axvspan(data.t[-1], t[-1], color=PALE, alpha=0.5, lw=0, label="past the last snapshot")
        ax.set(title=TITLES[problem], xlabel="$t$", ylabel="relative L2 error (%)")
        ax.set(xlim=(0, t[-1]), ylim=(1e-2, 2e2))
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, columnspacing=1
    )
    return figure


def _error(run: Surrogate, result: Result, truth: Trajectory) -> float:
    """A surrogate that blows up has an infinite error."""
    try:
        return run.error(result, truth)
    except SolveError:
        return math.inf

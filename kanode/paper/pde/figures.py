"""Figures 5, 6, 7, C1 and C2. Each shows the authors' recipe: one seed's fields, and all losses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kanode.data.trajectory import Trajectory
from kanode.dynamics.formula import parse_formula
from kanode.paper.laws import law_runs, laws_of
from kanode.paper.pde import sources, surrogates
from kanode.paper.pde.problems import (
    ALLEN_CAHN,
    BURGERS,
    SCHRODINGER,
    HiddenSource,
    Snapshots,
    on_points,
)
from kanode.paper.results import Results
from kanode.paper.runs import Result, Run
from kanode.paper.solvers import ACCURATE
from kanode.plots.fields import draw_error, draw_field, draw_fields, draw_profiles
from kanode.plots.style import BLUE, DIVERGING, GREEN, INK, PALE, RED, blank, styled, subplots

THEIRS, OURS = "the authors' recipe", "our recipe"
COLOURS = {THEIRS: BLUE, OURS: GREEN}


def source_recipes(problem: HiddenSource, seeds: range) -> dict[str, list[sources.SourceRun]]:
    makers = {THEIRS: sources.paper_run, OURS: sources.our_run}
    return {recipe: [make(problem, seed) for seed in seeds] for recipe, make in makers.items()}


def surrogate_recipes(problem: Snapshots, seeds: range) -> dict[str, list[surrogates.Surrogate]]:
    """Ours starts so near zero weights that one seed stands for all."""
    theirs: list[surrogates.Surrogate] = [surrogates.paper_run(problem, seed) for seed in seeds]
    return {THEIRS: theirs, OURS: [surrogates.our_run(problem, seeds[0])]}


def source_runs(problem: HiddenSource, seeds: range) -> list[Run]:
    """What `source_figure` needs."""
    trained = [run for runs in source_recipes(problem, seeds).values() for run in runs]
    return [*trained, *law_runs(sources.law_searches(problem, seeds[:1]))]


@styled()
def source_figure(problem: HiddenSource, results: Results, seeds: range) -> Figure:
    """Figure 5 or C1."""
    run, data = sources.paper_run(problem, seeds[0]), problem.data
    figure = blank(height=5.2)
    top, bottom = _bands(figure, [1, 1.15])
    fields = {"(A) Ground truth": data.y, "(B) KAN-ODE": run.field(results[run])}
    draw_fields(top.subplots(1, 2), problem.grid.x, data.t, fields)
    losses, curve = bottom.subplots(1, 2)
    _draw_losses(losses, "(C) Training loss", source_recipes(problem, seeds), results)
    _draw_source(curve, problem, results, seeds[0])
    return figure


@styled()
def figure6(results: Results, seeds: range) -> Figure:
    run, x, data = surrogates.paper_run(BURGERS, seeds[0]), BURGERS.x, BURGERS.data
    t, result = BURGERS.fine_times, results[run]
    figure = blank(height=7.6)
    parts = _bands(figure, [2.1, 1.9, 1.8, 1.8])
    fields = {
        "(A) Ground truth": BURGERS.solve(t),
        "Before training": run.untrained().simulate(data.y[0], t, solver=ACCURATE),
        "After training": run.predict(result, data.y[0], t),
    }
    draw_fields(parts[0].subplots(1, 3), x, t, fields, marks=data.t[1:])
    _draw_losses(
        parts[1].subplots(), "(B) Training loss", surrogate_recipes(BURGERS, seeds), results
    )
    _draw_snapshots(parts[2], "(C) Training times", run, result, data)
    _draw_snapshots(parts[3], "(D) Unseen times", run, result, BURGERS.unseen)
    return figure


@styled()
def figure7(results: Results, seeds: range) -> Figure:
    run, x, data = surrogates.paper_run(SCHRODINGER, seeds[0]), SCHRODINGER.x, SCHRODINGER.data
    t, ours = SCHRODINGER.fine_times, surrogates.our_run(SCHRODINGER, seeds[0])
    figure = blank(height=8.6)
    top, bottom = _bands(figure, [3.5, 5.1])
    _draw_snapshots(top, "(A) Training times", run, results[run], data, rows=2, markevery=5)
    fields = {
        "(B) KAN-ODE": run.predict(results[run], data.y[0], t),
        "(C) Ground truth": SCHRODINGER.solve(t),
        "(D) Our recipe": ours.predict(results[ours], data.y[0], t),
    }
    signed, modulus = {"cmap": DIVERGING, "vmin": -4, "vmax": 4}, {"vmin": 0, "vmax": 4}
    parts: Any = [("Re $u$", np.real, signed), ("Im $u$", np.imag, signed), ("$|u|$", abs, modulus)]
    axes = bottom.subplots(3, 3, sharex=True, sharey=True)
    for row, (label, part, scale) in zip(axes, parts, strict=True):
        for ax, field in zip(row, fields.values(), strict=True):
            mesh = draw_field(ax, x, t, part(field), **scale)
            ax.label_outer()
        bottom.colorbar(mesh, ax=list(row), label=label, aspect=12)
    for ax, title in zip(axes[0], fields, strict=True):
        ax.set_title(title)
    return figure


@styled()
def figure_c2(results: Results, seeds: range) -> Figure:
    run, x, data = surrogates.paper_run(ALLEN_CAHN, seeds[0]), ALLEN_CAHN.x, ALLEN_CAHN.data
    t = ALLEN_CAHN.fine_times
    truth, predicted = ALLEN_CAHN.solve(t), run.predict(results[run], data.y[0], t)
    figure, ((given, losses), (field, error)) = subplots(2, 2, height=5.2)
    draw_fields([given], x, t, {"(A) Ground truth and training times": truth}, data.t[1:])
    _draw_losses(losses, "(B) Training loss", surrogate_recipes(ALLEN_CAHN, seeds), results)
    draw_fields([field], x, t, {"(C) KAN-ODE": predicted})
    draw_error(error, x, t, predicted, truth, data.t[1:])
    error.set_title("(D) KAN-ODE minus truth")
    return figure


def _bands(figure: Figure, heights: list[float]) -> Any:
    return figure.subfigures(len(heights), 1, height_ratios=heights)


def _draw_losses(
    ax: Axes, title: str, recipes: Mapping[str, Sequence[Run]], results: Results
) -> None:
    for recipe, runs in recipes.items():
        for run in runs:
            stage, first = results[run].stage, run is runs[0]
            line: Any = {
                "color": COLOURS[recipe],
                "alpha": 1 if first else 0.2,
                "label": recipe * first,
            }
            ax.loglog(stage.epochs + 1, stage.loss, linewidth=0.9, **line)
    ax.set(title=title, xlabel="epoch", ylabel="loss")
    low, high = ax.get_ylim()
    ax.set_ylim(top=high * (high / low) ** 0.2)  # Room for the legend.
    ax.legend(loc="upper right", fontsize=8, borderaxespad=0)


def _draw_source(ax: Axes, problem: HiddenSource, results: Results, seed: int) -> None:
    """The learned curve, beside the truth and the search's formula before its refit."""
    run = sources.law_search(problem, seed)
    search, law = next(iter(laws_of(run, results).items()))
    formula = sympy.expand(law["u"])
    u = np.linspace(problem.data.y.min(), problem.data.y.max(), 200)
    network = results[run.trained].model.network
    assert network is not None
    learned = network(torch.from_numpy(u[:, None])).detach().numpy()
    ax.plot(u, on_points(parse_formula(problem.source), "u", u), color=PALE, lw=6, label="true")
    ax.plot(u, learned, color=BLUE, label="KAN")
    ax.plot(u, on_points(formula, "u", u), "--", color=RED, label=f"formula ({search})")
    later = problem.data.y[1:].ravel()
    rug: Any = {"transform": ax.get_xaxis_transform(), "color": INK, "markeredgewidth": 0.3}
    ax.plot(later, np.full_like(later, 0.02), "|", label="later samples", **rug)
    rounded = formula.xreplace({each: each.n(5) for each in formula.atoms(sympy.Float)})
    text = sympy.latex(rounded, order="rev-lex")
    ax.set(title=f"(D) ${text}$" if len(text) < 50 else "(D) Source", xlabel="$u$", ylabel="source")
    ax.margins(y=0.12)
    ax.legend(fontsize=8)


def _draw_snapshots(
    part: Any,
    title: str,
    run: surrogates.Surrogate,
    result: Result,
    truth: Trajectory,
    rows: int = 1,
    **circles: Any,
) -> None:
    axes = part.subplots(rows, (len(truth) - 1) // rows, sharex=True, sharey=True).ravel()
    predicted = run.predict(result, truth.y[0], truth.t)
    draw_profiles(axes, run.problem.x, truth.t[1:], predicted[1:], truth.y[1:], **circles)
    for ax in axes:
        ax.set_ylabel("$u$")
        ax.label_outer()
    part.suptitle(title, x=0.01, ha="left", fontsize=10)
    entries = axes[0].get_legend_handles_labels()
    part.legend(*entries, loc="upper right", ncols=4, borderaxespad=0, columnspacing=1)

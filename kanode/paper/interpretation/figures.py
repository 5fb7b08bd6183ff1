"""Figure 4: the sparse KAN, its formulas, and the error maps of all five models."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure, FigureBase

from kanode.model.ode_model import ODEModel
from kanode.paper.interpretation import models
from kanode.paper.interpretation.experiments import law_search
from kanode.paper.laws import laws_of
from kanode.paper.lotka_volterra.measures import MAP, rate_errors
from kanode.paper.lotka_volterra.problem import NAMES, training_data
from kanode.paper.results import Results
from kanode.plots.network import draw_curves
from kanode.plots.style import GREEN, PAGE_WIDTH, SEQUENTIAL, blank, styled

ERROR_RANGE = 1e-2, 30.0
SEARCH_NAMES = {"PySR": "PySR", "sparse": "the built-in search"}


@styled()
def figure4(results: Results, seed: int) -> Figure:
    """Where there is no PySR, the built-in search stands in, and the titles say so."""
    search = models.best_search(results, seed)
    edges = models.chosen_edges(results, search)
    method, law = next(iter(laws_of(law_search(seed), results).items()))
    five = models.papers_models(results, seed) | {
        models.SYMBOLIC: models.symbolic_model(results, search),
        models.FORMULA: ODEModel(known=dict(law)),
    }
    figure = blank(height=6.9)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3.3, 3.6])[:, 0]
    left, right = top.subplots(1, 2)
    draw_curves(left, [edge.curve for edge in edges], PAGE_WIDTH / 2)
    draw_curves(right, [edge.formula_curve for edge in edges], PAGE_WIDTH / 2, GREEN)
    left.set_title(f"(A) Sparse KAN, seed {seed}")
    right.set_title(f"(B) Symbolic KAN, by {SEARCH_NAMES[search.search.label]}")
    draw_error_maps(bottom, five)
    title = f"(C) Errors, each with its median. Formula: {method}."
    bottom.suptitle(title, x=0.006, ha="left", size=10)
    return figure


@styled()
def draw_error_maps(figure: FigureBase, named: Mapping[str, ODEModel]) -> None:
    """A column for each model and a row for each rate, on one logarithmic colour scale."""
    axes = figure.subplots(2, len(named), sharex=True, sharey=True, squeeze=False)
    colours = {"norm": LogNorm(*ERROR_RANGE), "cmap": SEQUENTIAL}
    label = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    for column, (title, model) in zip(axes.T, named.items(), strict=True):
        errors = np.moveaxis(np.abs(rate_errors(model, MAP)), -1, 0)
        for ax, error in zip(column, errors, strict=True):
            mesh = ax.pcolormesh(*np.moveaxis(MAP, -1, 0), error.clip(*ERROR_RANGE), **colours)
            ax.plot(*training_data().y.T, "o", color="white", ms=1.8, mew=0)
            median = f"{np.median(error):.2g}"
            ax.text(0.96, 0.96, median, transform=ax.transAxes, ha="right", va="top", bbox=label)
        column[0].set_title(title)
        column[1].set(xlabel="$x$", xticks=[2, 4, 6], yticks=[1, 3, 5])
    for ax, name in zip(axes[:, 0], NAMES, strict=True):
        ax.set_ylabel(f"error in $d{name}/dt$\n$y$")
    figure.colorbar(mesh, ax=axes, label="absolute error", extend="both", pad=0.015, aspect=30)

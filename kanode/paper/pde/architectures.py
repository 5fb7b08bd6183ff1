"""Appendix B: the 29 architectures of Table B1, and how the loss falls with their size."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from kanode.paper import published
from kanode.paper.pde import surrogates
from kanode.paper.pde.problems import BURGERS, FISHER
from kanode.paper.pde.sources import TO_CONVERGENCE, SourceRun
from kanode.paper.published import Architecture
from kanode.paper.results import Results
from kanode.paper.statistics import Slope, Spread, loglog_slope, spread
from kanode.plots.style import GREY, styled, subplots


class Sweep(NamedTuple):
    """The architectures of one equation, under one optimiser."""

    equation: str
    optimiser: str
    rows: list[Architecture]
    most_seeds: int | None = None

    @property
    def method(self) -> str:
        return self.optimiser + ", one seed" * (self.most_seeds == 1)

    def run(self, row: Architecture, seed: int) -> SourceRun | surrogates.WholeRun:
        grid = row.grid or 0
        if self.equation == "Fisher-KPP":
            hidden = (row.width,) * (row.depth - 1)
            return SourceRun(
                problem=FISHER, optimiser=TO_CONVERGENCE, hidden=hidden, grid=grid, seed=seed
            )
        run = replace(surrogates.paper_run(BURGERS, seed), hidden=row.width, grid=grid)
        return run if self.optimiser == "Adam" else replace(run, optimiser=TO_CONVERGENCE)

    def runs(self, seeds: range) -> list[SourceRun | surrogates.WholeRun]:
        return [run for row in self.rows for run in self.runs_of(row, seeds)]

    def runs_of(self, row: Architecture, seeds: range) -> list[SourceRun | surrogates.WholeRun]:
        return [self.run(row, seed) for seed in seeds[: self.most_seeds]]

    def losses(self, row: Architecture, results: Results, seeds: range) -> Spread:
        return spread([result.loss for result in results.of(self.runs_of(row, seeds))])

    def families(self) -> dict[tuple[int, int], list[Architecture]]:
        """The rows by depth and width. Within a family, only the grid grows."""
        return {shape: list(rows) for shape, rows in groupby(self.rows, lambda row: row[:2])}

    def slope(self, rows: list[Architecture], results: Results, seeds: range) -> Slope:
        medians = [self.losses(row, results, seeds).median for row in rows]
        return loglog_slope([row.parameters for row in rows], medians)


FISHER_LM = Sweep("Fisher-KPP", "Levenberg-Marquardt", published.TABLE_B1_FISHER)
BURGERS_ADAM = Sweep("Burgers", "Adam", published.TABLE_B1_BURGERS, most_seeds=1)
BURGERS_LM = Sweep("Burgers", "Levenberg-Marquardt", published.TABLE_B1_BURGERS)
SWEEPS = [FISHER_LM, BURGERS_ADAM, BURGERS_LM]


def all_runs(seeds: range) -> list[SourceRun | surrogates.WholeRun]:
    return [run for sweep in SWEEPS for run in sweep.runs(seeds)]


def table_b1(results: Results, seeds: range) -> pd.DataFrame:
    rows = []
    for sweep in SWEEPS:
        for row in sweep.rows:
            losses = sweep.losses(row, results, seeds)
            trained = results.of(sweep.runs_of(row, seeds))
            rows.append(
                {
                    "equation": sweep.equation,
                    "optimiser": sweep.optimiser,
                    "depth": row.depth,
                    "width": row.width,
                    "grid": row.grid,
                    "parameters": len(trained[0].model.get_vector()),
                    "paper's parameters": row.parameters,
                    "seeds": len(trained),
                    "median loss": losses.median,
                    "least loss": losses.low,
                    "greatest loss": losses.high,
                    "median epochs": spread([each.stage.epoch_count for each in trained]).median,
                }
            )
    return pd.DataFrame(rows)


def slope_table(results: Results, seeds: range) -> pd.DataFrame:
    rows = []
    for sweep in SWEEPS:
        groups = {_label(shape): family for shape, family in sweep.families().items()}
        for label, members in (groups | {"all": sweep.rows}).items():
            slope = sweep.slope(members, results, seeds)
            rows.append((sweep.equation, sweep.optimiser, label, *slope[:3]))
    columns = ["equation", "optimiser", "networks", "slope", "95% low", "95% high"]
    return pd.DataFrame(rows, columns=columns)


@styled()
def figure_b1(results: Results, seeds: range) -> Figure:
    figure, axes = subplots(1, 3, height=4.0, sharey=True)
    for ax, letter, sweep in zip(axes, "ABC", SWEEPS, strict=True):
        for marker, (shape, rows) in zip("osD^v", sweep.families().items(), strict=False):
            middle, low, high = zip(
                *(sweep.losses(row, results, seeds) for row in rows), strict=True
            )
            sizes = [row.parameters for row in rows]
            (line,) = ax.loglog(sizes, middle, marker=marker, linewidth=1.1, label=_label(shape))
            ax.vlines(sizes, low, high, color=line.get_color(), linewidth=0.7)
        ends = [sweep.rows[0].parameters, sweep.rows[-1].parameters]
        top = sweep.losses(sweep.rows[0], results, seeds).median
        law = [top * (size / ends[0]) ** published.KAN_SLOPE for size in ends]
        ax.plot(ends, law, "--", color=GREY, label=f"$N^{{{published.KAN_SLOPE}}}$")
        if sweep.optimiser != "Adam":
            ax.axhline(TO_CONVERGENCE.target_loss, color=GREY, linestyle=":", label="stop")
        ax.set(title=f"({letter}) {sweep.equation}\n{sweep.method}", xlabel="parameters $N$")
        legend = {"ncols": 2, "columnspacing": 0.8, "handlelength": 1.4, "fontsize": 8}
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), **legend)
    axes[0].set_xticks([3, 10, 30], labels=["3", "10", "30"])
    axes[0].tick_params(axis="x", which="minor", labelbottom=False)
    axes[0].set_ylabel("training loss")
    return figure


def _label(shape: tuple[int, int]) -> str:
    depth, width = shape
    return "one edge" if depth == 1 else f"width {width}"

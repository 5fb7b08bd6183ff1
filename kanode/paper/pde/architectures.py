"""Appendix B: the 29 architectures of Table B1, and how the loss falls with their size."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from kanode.paper import published
from kanode.paper.pde import sources, surrogates
from kanode.paper.pde.problems import BURGERS, SLOW_FISHER
from kanode.paper.published import Architecture
from kanode.paper.results import Results
from kanode.paper.runs import Run
from kanode.paper.statistics import Spread, loglog_slope, spread
from kanode.plots.style import GREY, styled, subplots


class Series(NamedTuple):
    """The architectures of one equation. Each is trained as the scripts train that equation."""

    equation: str
    rows: list[Architecture]

    def run(self, row: Architecture, seed: int) -> sources.SourceRun | surrogates.WholeRun:
        grid = row.grid or 0
        if self.equation == "Burgers":
            return replace(surrogates.paper_run(BURGERS, seed), hidden=row.width, grid=grid)
        hidden = (row.width,) * (row.depth - 1)
        return replace(sources.paper_run(SLOW_FISHER, seed), hidden=hidden, grid=grid)

    def runs(self, seed: int) -> list[Run]:
        return [self.run(row, seed) for row in self.rows]

    def losses(self, row: Architecture, results: Results, seeds: range) -> Spread:
        return spread([results[self.run(row, seed)].loss for seed in seeds])

    def families(self) -> dict[str, list[Architecture]]:
        """The rows by depth and width. Within a family, only the grid grows."""
        groups = groupby(self.rows, lambda row: f"width {row.width}" * (row.depth > 1))
        return {label or "one edge": list(rows) for label, rows in groups}

    def slope(self, results: Results, seed: int, rows: list[Architecture] | None = None) -> float:
        """Through some rows, or else all of them."""
        rows = rows or self.rows
        losses = [results[self.run(row, seed)].loss for row in rows]
        return loglog_slope([row.parameters for row in rows], losses)


SERIES = [
    Series("Fisher-KPP", published.TABLE_B1_FISHER),
    Series("Burgers", published.TABLE_B1_BURGERS),
]


def all_runs(seeds: range) -> list[Run]:
    return [run for series in SERIES for seed in seeds for run in series.runs(seed)]


def table_b1(results: Results, seeds: range) -> pd.DataFrame:
    """The best training loss of each architecture, over the seeds."""
    return pd.DataFrame(
        {"equation": series.equation, **row._asdict(), "seeds": len(seeds)}
        | series.losses(row, results, seeds)._asdict()
        for series in SERIES
        for row in series.rows
    ).drop(columns="train_loss")


def slope_table(results: Results, seeds: range) -> pd.DataFrame:
    return pd.DataFrame(
        {"equation": series.equation, "networks": label}
        | spread([series.slope(results, seed, rows) for seed in seeds])._asdict()
        for series in SERIES
        for label, rows in (series.families() | {"all": series.rows}).items()
    )


@styled()
def figure_b1(results: Results, seeds: range) -> Figure:
    figure, axes = subplots(1, 2, height=4.0, sharey=True)
    for ax, letter, series in zip(axes, "AB", SERIES, strict=True):
        for marker, (label, rows) in zip("osD^v", series.families().items(), strict=False):
            middle, low, high = zip(*(series.losses(r, results, seeds) for r in rows), strict=True)
            sizes = [row.parameters for row in rows]
            (line,) = ax.loglog(sizes, middle, marker=marker, linewidth=1.1, label=label)
            ax.vlines(sizes, low, high, color=line.get_color(), linewidth=0.7)
        ends = [series.rows[0].parameters, series.rows[-1].parameters]
        top = series.losses(series.rows[0], results, seeds).median
        law = [top * (size / ends[0]) ** published.KAN_SLOPE for size in ends]
        ax.plot(ends, law, "--", color=GREY, label=f"$P^{{{published.KAN_SLOPE}}}$")
        ax.set(title=f"({letter}) {series.equation}", xlabel="parameters $P$")
        legend = {"ncols": 3, "columnspacing": 0.8, "handlelength": 1.4, "fontsize": 8}
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), **legend)
    axes[0].set_xticks([3, 10, 30], labels=["3", "10", "30"])
    axes[0].tick_params(axis="x", which="minor", labelbottom=False)
    axes[0].set_ylabel("training loss")
    return figure

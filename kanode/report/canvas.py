"""What the report's plots share: which runs go together, the time axis, and the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kanode.data.trajectory import Array, Trajectory
from kanode.plots.style import BLUE, INK, PALETTE, RED, subplots
from kanode.report.names import can_draw

RUNS_TOGETHER = len(PALETTE) - 1  # Each has a colour of its own.
MOST_PANELS = 36  # In one gallery. Beyond that, more runs share a panel.
MOST_POINTS = 2000  # Of one state in one panel.
AXIS_LETTERS = 30
COLOURS = {"network": BLUE, "formula": RED}


class Panel(NamedTuple):
    about: str  # The whole names of what it shows.
    figure: Figure
    key: tuple[tuple[str, str], ...] = ()  # The colour and the label of each run in it.


@dataclass
class Canvas:
    runs: list[Trajectory]
    hidden: list[str]

    @cached_property
    def groups(self) -> list[list[int]]:
        """The numbers of the runs that share each panel."""
        wanted = -(-len(self.runs) // RUNS_TOGETHER)
        count = max(1, min(wanted, MOST_PANELS // len(self.runs[0].names)))
        return [each.tolist() for each in np.array_split(np.arange(len(self.runs)), count)]

    @cached_property
    def is_staggered(self) -> bool:
        """Whether the runs would be slivers on a common clock, so that each needs its own."""
        whole = max(run.t[-1] for run in self.runs) - min(run.t[0] for run in self.runs)
        return whole > 2 * max(np.ptp(run.t) for run in self.runs)

    def clock(self, number: int, t: Array) -> Array:
        return t - self.runs[number].t[0] * self.is_staggered

    def colour(self, group: list[int], number: int, role: str = "data") -> str:
        """Colour tells the runs apart if there are several, and the models if there is one."""
        several = len(self.runs) > 1
        return PALETTE[(number - group[0]) % RUNS_TOGETHER] if several else COLOURS.get(role, INK)

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """What to call each state and input where its own name will not do."""
        named = {"state": self.runs[0].names + self.hidden, "input": self.runs[0].input_names}
        return {
            name: f"{kind} {number}"
            for kind, names in named.items()
            for number, name in enumerate(names, 1)
        }

    def label(self, name: str, room: int = AXIS_LETTERS) -> str:
        """The name or, if a plot cannot show it whole, a stand-in that the caption explains."""
        return name if can_draw(name, room) else self.stand_ins[name]

    def caption(self, name: str, room: int = AXIS_LETTERS) -> str:
        label = self.label(name, room)
        return name if label == name else f"{name} ({label})"

    def panel(self, across: str, up: str, about: str, group: list[int]) -> tuple[Panel, Axes]:
        figure, ax = subplots(width=4.0, height=2.9)
        ax.set_xlabel(across, parse_math=False)
        ax.set_ylabel(up, parse_math=False)
        ax.locator_params(nbins=6)
        ax.ticklabel_format(scilimits=(-3, 5))
        key = [(self.colour(group, n), self.runs[n].label or f"run {n + 1}") for n in group]
        if len(group) > RUNS_TOGETHER:
            about, key = f"{about}, runs {group[0] + 1} to {group[-1] + 1}", []
        return Panel(about, figure, tuple(key) if self.runs[1:] else ()), ax

    def over_time(self, names: list[str]) -> Iterator[tuple[str, list[int], Panel, Axes]]:
        """An empty panel for each name and each group of runs."""
        time, note = self.runs[0].time_label or "t", ""
        if self.is_staggered:
            unit, since, _ = time.partition(" since ")
            time = f"{unit} since the run began" if since else f"{time}, from the run's start"
        if not can_draw(time, AXIS_LETTERS + 12):
            time, note = "t", f" against {time}"
        for name in names:
            for group in self.groups:
                panel, ax = self.panel(time, self.label(name), self.caption(name) + note, group)
                t = np.unique(np.concatenate([self.clock(n, self.runs[n].t) for n in group]))
                if t[0] >= 0 and len(t) > 5 and np.median(t) < t[-1] / 30:  # Sampled by decades.
                    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(t[t > 0][0])))
                    ax.locator_params(axis="x", numticks=6)
                yield name, group, panel, ax

    def legend(self, ax: Axes, styles: dict[str, dict[str, Any]]) -> None:
        handles = [
            Line2D(
                [], [], color=INK if self.runs[1:] else COLOURS.get(role, INK), label=role, **style
            )
            for role, style in styles.items()
        ]
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(
            handles=handles, ncols=3, columnspacing=0.8, handlelength=1.4, fontsize=8, **place
        )


def dots(
    ax: Axes,
    x: Array,
    y: Array,
    colour: str,
    runs: int = 1,
    sigma: Array | None = None,
    **style: Any,
) -> None:
    """Measurements, thinned evenly if there are too many for a panel of so many `runs`."""
    shown = np.flatnonzero(~np.isnan(x + y))
    shown = shown[:: 1 + len(shown) // max(20, MOST_POINTS // runs)]
    look: dict[str, Any] = {
        "marker": "o",
        "zorder": 1.5,
        "ms": 3.5 if len(shown) * runs < 120 else 1.8,
        **style,
    }
    ax.plot(x[shown], y[shown], linestyle="", color=colour, **look)
    if sigma is not None:
        ax.vlines(x[shown], (y - sigma)[shown], (y + sigma)[shown], color=colour, lw=0.7, zorder=1)

"""The report's plots. Each is one small panel, so that a narrow screen can stack them."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from kanode.data.trajectory import Array, Trajectory
from kanode.model.findings import Candidate
from kanode.plots.style import BLUE, GREY, INK, PALE, PALETTE, RED, subplots
from kanode.report.forecast import Forecast
from kanode.report.simulation import Simulation, with_extra_times

MOST_STATES, MOST_PAIRS, MOST_RUNS, MOST_POINTS = 12, 6, len(PALETTE), 2000
COLOURS, LINES = {"network": BLUE, "formula": RED}, {"network": "--", "formula": "-"}
MARKERS = {"network": "x", "formula": "o"}

Simulations = dict[str, list[Simulation]]
Panels = Iterator[tuple[str, Figure]]  # Each with the names of what it shows.


def fit_panels(runs: list[Trajectory], simulations: Simulations) -> Panels:
    for column, name, figure, ax in _time_panels(runs):
        for number, run in enumerate(runs[:MOST_RUNS]):
            _dots(ax, run.t, run.y[:, column], _colour(runs, number))
        _curves(ax, runs, simulations, column)
        yield name, figure


def residual_panels(runs: list[Trajectory], simulations: Simulations) -> Panels:
    for column, name, figure, ax in _time_panels(runs):
        ax.axhline(0, color=GREY, linewidth=0.8)
        for role, each in simulations.items():
            for number, run in enumerate(runs[:MOST_RUNS]):
                residuals = (run.y - each[number].at_samples)[:, column]
                _dots(ax, run.t, residuals, _colour(runs, number, role), marker=MARKERS[role])
        _legend(ax, runs, {role: {"marker": MARKERS[role], "ls": ""} for role in simulations})
        yield name, figure


def phase_panels(runs: list[Trajectory], simulations: Simulations) -> Panels:
    names = runs[0].names
    for a, b in islice(combinations(range(len(names)), 2), MOST_PAIRS):
        figure, ax = _panel(names[a], names[b])
        for number, run in enumerate(runs[:MOST_RUNS]):
            _dots(ax, run.y[:, a], run.y[:, b], _colour(runs, number))
        _curves(ax, runs, simulations, b, against=a)
        yield f"{names[b]} against {names[a]}", figure
    if len(names) == 1:  # The portrait of one state is its rate against its value.
        figure, ax = _panel(names[0], "rate of change")
        ax.axhline(0, color=GREY, linewidth=0.8)
        for role, each in simulations.items():
            for number, (t, curve, _) in enumerate(each[:MOST_RUNS]):
                apart = np.append(True, np.diff(t) > 1e-6 * np.ptp(t))
                t, x = t[apart], curve[apart, 0]
                middles, rates = (x[1:] + x[:-1]) / 2, np.diff(x) / np.diff(t)
                ax.plot(middles, rates, LINES[role], color=_colour(runs, number, role))
        _legend(ax, runs, {role: {"ls": LINES[role]} for role in simulations})
        yield f"the rate of {names[0]} against its value", figure


def forecast_panels(runs: list[Trajectory], forecast: Forecast) -> Panels:
    bands, ensemble = [], forecast.ensemble
    if ensemble:
        for number, run in enumerate(runs[:MOST_RUNS]):
            dense, _ = with_extra_times(run)
            inputs = dense.inputs if run.input_names else None
            bands.append((dense.t, ensemble.band(dense.t, inputs=inputs, run=number)))
    for column, name, figure, ax in _time_panels(runs):
        for number, (run, kept) in enumerate(zip(runs[:MOST_RUNS], forecast.kept, strict=False)):
            colour = _colour(runs, number)
            _dots(ax, run.t[:kept], run.y[:kept, column], colour)
            _dots(ax, run.t[kept:], run.y[kept:, column], colour, markerfacecolor="white")
            if len(runs) == 1:
                ax.axvline(run.t[kept - 1], color=GREY, linewidth=0.8, linestyle=":")
        _curves(ax, runs, forecast.simulations, column)
        low, high = ax.get_ylim()
        for number, (t, band) in enumerate(bands):
            lower, upper = np.clip([band.lower[:, column], band.upper[:, column]], low, high)
            ax.fill_between(
                t, lower, upper, color=_colour(runs, number, "formula"), alpha=0.2, lw=0
            )
        yield name, figure


def front_panels(front: list[Candidate]) -> Panels:
    figure, ax = _panel("fitted constants", "error, 1 − R²")
    solved = sorted((each for each in front if np.isfinite(each.error)), key=lambda c: c.size)
    errors = [max(each.error, 1e-16) for each in solved]
    ax.semilogy([each.size for each in solved], errors, "o-", color=PALE, mfc=INK, mec=INK)
    for each, error in zip(solved, errors, strict=True):
        if each.chosen:
            ax.plot(each.size, error, "o", color=RED, ms=10, mfc="none", mew=1.6, label="chosen")
            ax.legend(loc="upper right")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    yield "each formula's error against its size", figure


def _panel(across: str, up: str) -> tuple[Figure, Axes]:
    figure, ax = subplots(width=4.0, height=2.9)
    for label, text in ((ax.set_xlabel, across), (ax.set_ylabel, up)):
        label(text if len(text) <= 36 else text[:35] + "…", parse_math=False)
    ax.locator_params(nbins=5)
    return figure, ax


def _time_panels(runs: list[Trajectory]) -> Iterator[tuple[int, str, Figure, Axes]]:
    for column, name in enumerate(runs[0].names[:MOST_STATES]):
        yield column, name, *_panel(runs[0].time_label or "t", name)


def _colour(runs: list[Trajectory], number: int, role: str = "data") -> str:
    """Colour tells the runs apart if there are several, and the models if there is one."""
    return PALETTE[number] if len(runs) > 1 else COLOURS.get(role, INK)


def _dots(ax: Axes, x: Array, y: Array, colour: str, **style: Any) -> None:
    shown = np.flatnonzero(~np.isnan(x + y))
    shown = shown[:: 1 + len(shown) // MOST_POINTS]
    look: dict[str, Any] = {"marker": "o", "ms": 4 if len(shown) < 80 else 2, **style}
    ax.plot(x[shown], y[shown], linestyle="", color=colour, zorder=3, **look)


def _curves(
    ax: Axes,
    runs: list[Trajectory],
    simulations: Simulations,
    column: int,
    against: int | None = None,
) -> None:
    """Draw the simulations over the data, without letting a wild one squash the data flat."""
    low, high = ax.get_ylim()
    for role, each in simulations.items():
        for number, (t, curve, _) in enumerate(each[:MOST_RUNS]):
            x = t if against is None else curve[:, against]
            ax.plot(x, curve[:, column], LINES[role], color=_colour(runs, number, role), lw=1.3)
    bottom, top = ax.get_ylim()
    if against is None:
        ax.set_ylim(max(bottom, 2 * low - high), min(top, 2 * high - low))
    styles = {"data": {"marker": "o", "ls": ""}}
    _legend(ax, runs, styles | {role: {"ls": LINES[role]} for role in simulations})


def _legend(ax: Axes, runs: list[Trajectory], styles: dict[str, dict[str, Any]]) -> None:
    handles = [
        Line2D([], [], color=INK if runs[1:] else _colour(runs, 0, role), label=role, **style)
        for role, style in styles.items()
    ]
    ax.legend(handles=handles, ncols=3, columnspacing=1, loc="center", bbox_to_anchor=(0.5, 1.09))

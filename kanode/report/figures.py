"""The report's plots. Each is one small panel, so that a narrow screen can stack them."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from kanode.data.trajectory import Array, Trajectory
from kanode.model.edge_curves import edge_curves
from kanode.model.findings import Candidate
from kanode.model.ode_model import ODEModel
from kanode.plots.network import draw_curves
from kanode.plots.style import GREY, INK, PALE, RED, blank
from kanode.report.canvas import Canvas, Panel, dots
from kanode.report.forecast import HELD_OUT, Forecast
from kanode.report.simulation import Simulation, with_extra_times
lazy from kanode.symbolic.ensemble import Ensemble

LINES = {"network": "--", "formula": "-"}
ALL_PAIRS = 4  # With more states than this, each is drawn only against the next.

Simulations = dict[str, list[Simulation]]
Panels = Iterator[Panel]


def fit_panels(canvas: Canvas, simulations: Simulations) -> Panels:
    for name, group, panel, ax in canvas.over_time(canvas.runs[0].names):
        _data(ax, canvas, group, name)
        _curves(ax, canvas, group, simulations, name)
        yield panel


def hidden_panels(canvas: Canvas, simulations: Simulations) -> Panels:
    """Only the last model's, since two models need not mean the same by a hidden state."""
    role, last = [*simulations.items()][-1]
    for name, group, panel, ax in canvas.over_time(canvas.hidden):
        _curves(ax, canvas, group, {role: last}, name)
        yield panel


def input_panels(canvas: Canvas, simulations: Simulations) -> Panels:
    for name, group, panel, ax in canvas.over_time(canvas.runs[0].input_names):
        _data(ax, canvas, group, name)
        for number in group:
            t, curves, _ = [*simulations.values()][-1][number]
            ax.plot(canvas.clock(number, t), curves[name], color=canvas.colour(group, number), lw=1)
        yield panel


def residual_panels(canvas: Canvas, simulations: Simulations) -> Panels:
    role, last = [*simulations.items()][-1]
    for name, group, panel, ax in canvas.over_time(canvas.runs[0].names):
        ax.axhline(0, color=GREY, linewidth=0.8)
        for number in group:
            run = canvas.runs[number]
            residuals = (run.y - last[number].at_samples)[:, run.names.index(name)]
            colour = canvas.colour(group, number, role)
            dots(ax, canvas.clock(number, run.t), residuals, colour, len(group), _sigma(run, name))
        ax.set_title(f"data − {role}", loc="right", size=8)
        yield panel


def phase_panels(canvas: Canvas, simulations: Simulations) -> Panels:
    names = canvas.runs[0].names
    pairs = combinations(names, 2) if len(names) <= ALL_PAIRS else pairwise(names)
    for a, b in pairs:
        for group in canvas.groups:
            about = f"{canvas.caption(b)} against {canvas.caption(a)}"
            panel, ax = canvas.panel(canvas.label(a), canvas.label(b), about, group)
            _data(ax, canvas, group, b, against=a)
            _curves(ax, canvas, group, simulations, b, against=a)
            yield panel
    if len(names) == 1:
        yield from _rate_panels(canvas, simulations, names[0])


def _rate_panels(canvas: Canvas, simulations: Simulations, name: str) -> Panels:
    """The portrait of one state is its rate against its value."""
    for group in canvas.groups:
        about = f"the rate of {canvas.caption(name)} against its value"
        panel, ax = canvas.panel(canvas.label(name), "rate of change", about, group)
        ax.axhline(0, color=GREY, linewidth=0.8)
        for role, each in simulations.items():
            for number in group:
                t, x = each[number].t, each[number].curves[name]
                apart = np.append(True, np.diff(t) > 1e-6 * np.ptp(t))
                t, x, colour = t[apart], x[apart], canvas.colour(group, number, role)
                ax.plot((x[1:] + x[:-1]) / 2, np.diff(x) / np.diff(t), LINES[role], color=colour)
        canvas.legend(ax, {role: {"ls": LINES[role]} for role in simulations})
        yield panel


def forecast_panels(canvas: Canvas, forecast: Forecast) -> Panels:
    for name, group, panel, ax in canvas.over_time(canvas.runs[0].names):
        for number in group:
            run, kept, colour = (
                canvas.runs[number],
                forecast.kept[number],
                canvas.colour(group, number),
            )
            t, y = canvas.clock(number, run.t), _column(run, name)
            dots(ax, t[:kept], y[:kept], colour, len(group), alpha=0.35, mew=0)
            dots(ax, t[kept:], y[kept:], colour, len(group), markerfacecolor="white", zorder=3)
            if len(group) == 1:
                ax.axvline(t[kept - 1], color=GREY, linewidth=0.8, linestyle=":")
        _curves(ax, canvas, group, forecast.simulations, name, {"held out": {"mfc": "white"}})
        yield panel


def band_panels(canvas: Canvas, ensemble: Ensemble) -> Panels:
    """The band goes on past the data, unless that would take inputs that nobody measured."""
    bands = []
    for number, run in enumerate(canvas.runs):
        dense, _ = with_extra_times(run, beyond=0 if run.input_names else HELD_OUT)
        inputs = dense.inputs if run.input_names else None
        bands.append((canvas.clock(number, dense.t), ensemble.band(dense.t, None, inputs, number)))
    for name, group, panel, ax in canvas.over_time(canvas.runs[0].names):
        _data(ax, canvas, group, name)
        column, limits = ensemble.names.index(name), _widened(ax)
        for number in group:
            (t, band), colour = bands[number], canvas.colour(group, number, "formula")
            lower, middle, upper = (np.clip(each[:, column], *limits) for each in band[:3])
            ax.fill_between(t, lower, upper, color=colour, alpha=0.25, lw=0)
            ax.plot(t, middle, color=colour, lw=0.8)
        yield panel


def front_panels(canvas: Canvas, front: list[Candidate]) -> Panels:
    about = "each formula's error against its size"
    panel, ax = canvas.panel("fitted constants", "error, 1 − R²", about, [])
    solved = sorted((each for each in front if np.isfinite(each.error)), key=lambda c: c.size)
    errors = [max(each.error, 1e-16) for each in solved]
    ax.semilogy([each.size for each in solved], errors, "o-", color=PALE, mfc=INK, mec=INK)
    for each, error in zip(solved, errors, strict=True):
        if each.chosen:
            ax.plot(each.size, error, "o", color=RED, ms=10, mfc="none", mew=1.6, label="chosen")
            ax.legend(loc="lower left")
    # At least from 1 down to 0.01, so that a slight fall looks slight.
    ax.set_ylim(min([0.02, *errors]) / 2, 2 * max([1, *errors]))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    yield panel


def network_panels(canvas: Canvas, model: ODEModel) -> Panels:
    names = model.names + model.input_names
    room = min(8, 60 // len(names))  # What the drawing leaves for a name.
    shown = {name: canvas.label(name, room) for name in names}
    rates = [f"{shown[model.names[i]]}′" for i in model.learned_channels]
    curves = edge_curves(model, canvas.runs)
    curves = [
        each._replace(source_name=shown.get(each.source_name, each.source_name))._replace(
            target_name=rates[each.target] if each.layer == curves[-1].layer else each.target_name
        )
        for each in curves
    ]
    figure = blank()
    figure.set_layout_engine("none")
    figure.set_figheight(draw_curves(figure.add_axes((0, 0, 1, 1)), curves))
    key = "".join(f"; {label} is {name}" for name, label in shown.items() if label != name)
    yield Panel(f"the curve on each edge, with ′ for a rate{key}", figure)


def _column(run: Trajectory, name: str) -> Array:
    if name in run.names:
        return run.y[:, run.names.index(name)]
    return run.inputs[:, run.input_names.index(name)]


def _sigma(run: Trajectory, name: str) -> Array | None:
    if run.sigma is None or name not in run.names:
        return None
    return run.sigma[:, run.names.index(name)]


def _data(ax: Axes, canvas: Canvas, group: list[int], name: str, against: str = "") -> None:
    for number in group:
        run = canvas.runs[number]
        x = _column(run, against) if against else canvas.clock(number, run.t)
        dots(ax, x, _column(run, name), canvas.colour(group, number), len(group), _sigma(run, name))


def _widened(ax: Axes) -> tuple[float, float]:
    """How far a curve may stretch the axis, so that a wild one cannot squash the data flat."""
    low, high = ax.get_ylim()
    return (2 * low - high, 2 * high - low) if ax.has_data() else (-np.inf, np.inf)


def _curves(
    ax: Axes,
    canvas: Canvas,
    group: list[int],
    simulations: Simulations,
    name: str,
    points: dict[str, dict[str, Any]] | None = None,
    against: str = "",
) -> None:
    marks = (points or {"data": {}}) if ax.has_data() else {}
    low, high = _widened(ax)
    for role, each in simulations.items():
        for number in group:
            t, curves, _ = each[number]
            x = curves[against] if against else canvas.clock(number, t)
            ax.plot(x, curves[name], LINES[role], color=canvas.colour(group, number, role), lw=1.3)
    bottom, top = ax.get_ylim()
    ax.set_ylim(max(bottom, low), min(top, high))
    styles = {label: {"marker": "o", "ls": "", **style} for label, style in marks.items()}
    canvas.legend(ax, styles | {role: {"ls": LINES[role]} for role in simulations})

"""Draw a KAN with the curve of each edge on it, darker where it matters more."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from kanode.data.trajectory import Array, Data
from kanode.model.edge_curves import Curve, edge_curves
from kanode.model.ode_model import ODEModel
from kanode.plots.style import INK, KAN_COLOUR, PAGE_WIDTH, PALE, RED, blank, styled

# Lengths are in inches.
LARGEST_BOX, SMALLEST_BOX = 0.55, 0.26
WIRE = 0.42  # The height between a row of nodes and a row of boxes.
MARGIN = 0.16
LABEL = 1.0  # The room for names beside a table of curves.
LETTER = 0.075

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


@styled()
def draw_network(model: ODEModel, data: Data) -> Figure:
    """The model's KAN, from its arguments at the bottom to its rates at the top.

    Each box holds one edge's curve over the range of the data, stretched to fill the box. The
    darker it is, the more the rates change when that edge is held at its mean. A node multiplies
    the edges that are marked ×, and adds the rest. A network with too many edges for a row of
    boxes is drawn as one table of curves for each layer.
    """
    figure = blank()
    ax = figure.add_axes((0, 0, 1, 1))
    figure.set_layout_engine("none")
    figure.set_figheight(draw_curves(ax, edge_curves(model, data)))
    return figure


def draw_curves(
    ax: Axes, curves: Sequence[Curve], width: float = PAGE_WIDTH, colour: str = KAN_COLOUR
) -> float:
    """Draw these curves as a network `width` inches wide, and return its height."""
    layers = [list(each) for _, each in groupby(curves, key=lambda curve: curve.layer)]
    fits_a_row = width / max(map(len, layers)) >= SMALLEST_BOX
    height = (_graph if fits_a_row else _tables)(ax, layers, width, colour)
    ax.set(xlim=(0, width), ylim=(0, height), aspect="equal")
    ax.set_axis_off()
    return height


def _graph(ax: Axes, layers: list[list[Curve]], width: float, colour: str) -> float:
    box = min(LARGEST_BOX, 0.88 * width / max(map(len, layers)))
    storey = box + 2 * WIRE

    def spread(count: int, y: float) -> Array:
        return np.column_stack([(np.arange(count) + 0.5) * width / count, np.full(count, y)])

    rows = [_names(layers[0])[0], *(_names(layer)[1] for layer in layers)]
    nodes = [spread(len(names), MARGIN + depth * storey) for depth, names in enumerate(rows)]
    for names, places in zip(rows, nodes, strict=True):
        outline = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": INK, "lw": 0.7}
        for name, (x, y) in zip(names, places, strict=True):
            _text(ax, x, y, name, 0.9 * width / len(names), ha="center", bbox=outline)
    for depth, layer in enumerate(layers):
        # The boxes are grouped by the wider of the two rows of nodes, so that few wires cross.
        if len(rows[depth + 1]) > len(rows[depth]):
            layer = sorted(layer, key=lambda curve: curve.target)
        centres, half = spread(len(layer), MARGIN + (depth + 0.5) * storey), np.array([0, box / 2])
        sources = nodes[depth][[curve.source for curve in layer]]
        targets = nodes[depth + 1][[curve.target for curve in layer]]
        wires = np.stack([sources, centres - half, centres + half, targets], axis=1)
        shades = _shades(layer, INK)
        ax.add_collection(LineCollection(list(wires), colors=shades, linewidths=0.8, zorder=1))
        _boxes(ax, layer, centres, box, colour)
    return 2 * MARGIN + len(layers) * storey


def _tables(ax: Axes, layers: list[list[Curve]], width: float, colour: str) -> float:
    """A layer's wider side runs along the page, so a hidden node is usually one column."""
    pitch = min(LARGEST_BOX, (width - LABEL) / max(len(n) for x in layers for n in _names(x)))
    size, bottom = min(9.0, 60 * pitch), 0.0
    for layer in layers:
        sources, targets = _names(layer)
        cells = np.array([(curve.source, curve.target) for curve in layer])
        columns, rows = [f"from {name}" for name in sources], [f"to {name}" for name in targets]
        if len(targets) > len(sources):
            cells = cells[:, ::-1]
            columns, rows = [f"to {name}" for name in targets], [f"from {name}" for name in sources]
        bottom += min(LABEL, LETTER * max(map(len, columns)) + 0.1)
        _boxes(ax, layer, (cells + 0.5) * pitch + [LABEL, bottom], 0.9 * pitch, colour)
        for i, name in enumerate(columns):
            x, y = LABEL + (i + 0.5) * pitch, bottom - 0.04
            _text(ax, x, y, name, LABEL, ha="center", va="top", rotation=90, size=size)
        for i, name in enumerate(rows):
            _text(ax, LABEL - 0.04, bottom + (i + 0.5) * pitch, name, LABEL, ha="right", size=size)
        bottom += len(rows) * pitch + MARGIN
    return bottom


def _boxes(ax: Axes, layer: list[Curve], centres: Array, box: float, colour: str) -> None:
    frames = [centre + box * _SQUARE for centre in centres]
    ax.add_collection(PolyCollection(frames, facecolors="white", edgecolors=PALE, zorder=2))
    lines = []
    for curve, centre in zip(layer, centres, strict=True):
        if curve.multiplied:
            mark = {
                "boxstyle": "circle,pad=0.05",
                "facecolor": "white",
                "edgecolor": RED,
                "lw": 0.7,
            }
            x, y = centre + box * np.array([-0.42, 0.42])
            _text(ax, x, y, "×", box, ha="center", color=RED, size=min(8, 24 * box), bbox=mark)
        points = np.column_stack([curve.x, curve.y])
        middle, span = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        lines.append(centre + 0.8 * box * (points - middle) / np.where(span > 0, span, 1))
    thickness = min(1.8, 5 * box)
    ax.add_collection(
        LineCollection(lines, colors=_shades(layer, colour), linewidths=thickness, zorder=3)
    )


def _shades(layer: list[Curve], colour: str) -> Array:
    """Each edge's colour, from faint up to solid for the layer's most important."""
    importance = np.array([curve.importance for curve in layer])
    opacity = np.interp(importance, [0, importance.max() or 1], [0.1, 1])
    return to_rgba_array([colour] * len(layer), opacity)


def _names(layer: list[Curve]) -> tuple[list[str], list[str]]:
    sources = {curve.source: curve.source_name for curve in layer}
    targets = {curve.target: curve.target_name for curve in layer}
    return list(sources.values()), list(targets.values())


def _text(ax: Axes, x: float, y: float, name: str, room: float, **style: Any) -> None:
    """A user's name as plain text, cut short if it is wider than `room`."""
    letters = max(4, int(room / LETTER))
    shown = name if len(name) <= letters else name[: letters - 1] + "…"
    ax.text(x, y, shown, parse_math=False, zorder=4, **{"va": "center", "size": 9, **style})

"""Draw an explorer twice: with Bokeh for the browser, and still with matplotlib."""

import json
from collections.abc import Sequence
from itertools import product, starmap
from pathlib import Path

import numpy as np
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure
from jinja2 import Template

from book.interactive.parts import Explorer, Line, Panel
from kanode.plots.style import png_bytes, styled, subplots

TEMPLATE = Path(__file__).with_name("explorer.html")
COLUMNS = ("x", "y", "colour", "style", "size")
DIGITS = 4  # finer than a pixel
DOT = 2.5  # a dot's diameter, in line widths


@styled()
def still_picture(explorer: Explorer) -> bytes:
    """The first frame, for print and for a browser that runs no scripts."""
    frame = explorer.first_frame()
    picture, axes = subplots(1, len(explorer.panels), height=3.4, squeeze=False)
    for ax, panel, moving in zip(axes[0], explorer.panels, frame.lines, strict=True):
        for line in [*panel.fixed, *moving]:
            style = {"solid": "-", "dashed": "--", "dots": "o"}[line.style]
            size = {"lw": 0.75 * line.width, "ms": 0.75 * DOT * line.width, "mew": 0}
            ax.plot(line.x, line.y, style, color=line.colour, label=line.label, **size)
        x, y = panel.x, panel.y
        ax.set(xlabel=x.label, xscale=x.scale, xlim=(x.low, x.high))
        ax.set(ylabel=y.label, yscale=y.scale, ylim=(y.low, y.high))
    picture.suptitle(frame.reading, fontsize=9, wrap=True)
    picture.legend(loc="outside lower center", ncols=5)
    return png_bytes(picture)


def live_html(explorer: Explorer, name: str) -> str:
    """The controls, and the plots and frames that explorer.js brings to life."""
    lines: dict[str, int] = {}  # Most frames share lines, so each is stored once.

    def numbered(panels: Sequence[Sequence[Line]]) -> list[list[int]]:
        return [
            [lines.setdefault(as_json(line), len(lines)) for line in panel]
            for panel in panels
        ]

    settings = product(*(control.values for control in explorer.controls))
    frames = starmap(explorer.frame, settings)
    data = {
        "plots": [bokeh_plot(panel) for panel in explorer.panels],
        "picks": [panel.picks for panel in explorer.panels],
        "values": [list(control.values) for control in explorer.controls],
        "fixed": numbered([panel.fixed for panel in explorer.panels]),
        "frames": [(numbered(frame.lines), frame.reading) for frame in frames],
        "lines": [json.loads(line) for line in lines],
    }
    groups = [panel.fixed for panel in explorer.panels], explorer.first_frame().lines
    legend = [line for each in groups for panel in each for line in panel if line.label]
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return Template(TEMPLATE.read_text("utf-8"), autoescape=True).render(
        explorer=explorer, name=name, legend=legend, data=text.replace("<", r"\u003c")
    )


def as_json(line: Line) -> str:
    size = line.width * (DOT if line.style == "dots" else 1)
    points = {"x": rounded(line.x), "y": rounded(line.y)}
    return json.dumps(
        points | {"colour": line.colour, "style": line.style, "size": size}
    )


def rounded(values: object) -> list[float]:
    return [float(f"{value:.{DIGITS}g}") for value in np.ravel(values)]


def bokeh_plot(panel: Panel) -> dict:
    """The axes, with a table of curves and one of dots for explorer.js to fill."""
    x, y = panel.x, panel.y
    plot = figure(
        x_axis_label=x.label,
        y_axis_label=y.label,
        x_axis_type=x.scale,
        y_axis_type=y.scale,
        x_range=(x.low, x.high),
        y_range=(y.low, y.high),
        sizing_mode="stretch_both",
        tools="",
        toolbar_location=None,
    )
    plot.grid.visible, plot.outline_line_color = False, None
    plot.axis.minor_tick_line_color = None
    plot.axis.axis_label_text_font_style = "normal"
    curves, dots = (
        ColumnDataSource(dict.fromkeys(COLUMNS, ()), name=name)
        for name in ("curves", "dots")
    )
    plot.multi_line(
        "x", "y", color="colour", line_width="size", line_dash="style", source=curves
    )
    plot.scatter("x", "y", size="size", color="colour", line_width=0, source=dots)
    return json_item(plot)

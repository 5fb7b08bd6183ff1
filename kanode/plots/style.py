"""One colour-blind-safe style for every figure. Nothing here changes matplotlib's own settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

# The palette of Okabe and Ito, without its yellow, which is too pale for lines.
BLUE, RED, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PURPLE, SKY = "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#222222", "#808080", "#DDDDDD"
PALETTE = [BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK]

KAN_COLOUR, MLP_COLOUR, DATA_COLOUR = BLUE, RED, INK
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"

PAGE_WIDTH = 7.0  # inches: text in a figure this wide is about as large as the book's

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.dpi": 150,
    "figure.figsize": (PAGE_WIDTH, 3.0),
    "font.size": 10,
    "grid.color": PALE,
    "image.cmap": SEQUENTIAL,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}


@contextmanager
def styled() -> Iterator[None]:
    """Use the style inside a ``with styled():`` block, or a function marked ``@styled()``."""
    with matplotlib.rc_context(STYLE):
        yield


class PageFigure(Figure):
    """A figure that needs no pyplot, keeps the style when saved and shows itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return png_bytes(self)


@styled()
def blank(height: float = 3.0, width: float = PAGE_WIDTH) -> Figure:
    """An empty figure, for a mosaic or a drawing. Sizes are in inches."""
    return PageFigure(figsize=(width, height))


@styled()
def subplots(
    rows: int = 1, columns: int = 1, height: float = 3.0, width: float = PAGE_WIDTH, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes. The options are those of `matplotlib.figure.Figure.subplots`."""
    figure = blank(height, width)
    return figure, figure.subplots(rows, columns, **options)


def png_bytes(figure: Figure) -> bytes:
    """The figure as a PNG file's contents, with no version stamp."""
    buffer = BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()

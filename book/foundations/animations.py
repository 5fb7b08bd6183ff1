"""Draw the animations of the chapter on networks: ``make animations``."""

from collections.abc import Iterator
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from PIL import Image

from kanode.networks.kan import KAN
from kanode.plots import style
from kanode.plots.style import GREY, INK, KAN_COLOUR, MLP_COLOUR, PALE

WIDTHS = [2, 5, 1]
NETWORK = KAN(WIDTHS, init_scale=2.0, seed=3).requires_grad_(False)
EDGES = [
    (layer, source, target)
    for layer in range(2)
    for target, source in product(range(WIDTHS[layer + 1]), range(WIDTHS[layer]))
]
SPAN = np.linspace(-2, 2, 80)

# The signal's five stages: even ones are layers of nodes, and odd ones layers of edges.
KAN_STAGES = [
    "The inputs arrive",
    "Each edge bends its input",
    "Each node only adds",
    "Each edge bends its sum",
    "The output node adds",
]
MLP_STAGES = [
    "The inputs arrive",
    "Each edge multiplies by a weight",
    "Each node adds, then bends",
    "Each edge multiplies by a weight",
    "The output node adds",
]

Edge = tuple[int, int, int]


def position(layer: int, node: int) -> np.ndarray:
    spacing = 2.0 if layer == 0 else 1.0
    return np.array([3.0 * layer, spacing * ((WIDTHS[layer] - 1) / 2 - node)])


def draw_curve(ax: Axes, centre: np.ndarray, curve: np.ndarray, colour: str) -> None:
    """A thumbnail of a curve."""
    across = np.linspace(-0.14, 0.14, len(curve))
    up = 0.25 * ((curve - curve.min()) / np.ptp(curve) - 0.5)
    ax.plot(centre[0] + across, centre[1] + up, color=colour, lw=1.2, zorder=5)


def draw_edge(ax: Axes, edge: Edge, is_kan: bool, colour: str | None) -> None:
    layer, source, target = edge
    start, end = position(layer, source), position(layer + 1, target)
    ax.plot(*zip(start, end, strict=True), color=colour or PALE, lw=1.3, zorder=1)
    middle = start + (end - start) * (0.8 if layer == 0 else 0.35)
    x, y = middle
    ink = colour or GREY
    if is_kan:
        ax.add_patch(
            Rectangle((x - 0.18, y - 0.18), 0.36, 0.36, fc="w", ec=ink, zorder=3)
        )
        draw_curve(ax, middle, NETWORK.edge(*edge, SPAN).numpy(), ink)
    else:
        backing = {"fc": "w", "ec": "none", "pad": 1}
        ax.text(x, y, r"$\times w$", color=ink, ha="center", va="center", bbox=backing)


def draw_network(
    ax: Axes, is_kan: bool, stage: int = -1, edge: Edge | None = None
) -> None:
    """The network with one stage, or one edge, lit."""
    lit = KAN_COLOUR if is_kan else MLP_COLOUR
    for each in EDGES:
        is_lit = each == edge or stage == 2 * each[0] + 1
        draw_edge(ax, each, is_kan, lit if is_lit else None)
    for layer, width in enumerate(WIDTHS):
        fill, ink = (lit, "w") if stage == 2 * layer else ("w", INK)
        for node in range(width):
            x, y = centre = position(layer, node)
            ax.add_patch(Circle((x, y), 0.3, fc=fill, ec=INK, zorder=4))
            if layer == 1 and not is_kan:
                draw_curve(ax, centre, np.tanh(2 * SPAN), ink)
            else:
                label = "+" if layer else f"$x_{node + 1}$"
                ax.text(x, y, label, color=ink, ha="center", va="center", zorder=5)
    ax.set(xlim=(-0.4, 6.4), ylim=(-2.4, 2.4), aspect="equal")
    ax.axis("off")


def layers() -> Iterator[Figure]:
    for stage, title in enumerate(KAN_STAGES):
        figure, ax = style.subplots(height=3.4, width=5.0)
        draw_network(ax, is_kan=True, stage=stage)
        ax.set_title(f"{stage + 1}. {title}")
        yield figure


def edges() -> Iterator[Figure]:
    nodes = NETWORK.nodes(torch.tensor([0.8, -0.6], dtype=torch.float64))
    for edge in EDGES:
        layer, source, target = edge
        figure, (left, right) = style.subplots(1, 2, width_ratios=[3, 2])
        draw_network(left, is_kan=True, edge=edge)
        before = float(nodes[layer][source])
        after = float(NETWORK.edge(*edge, before))
        right.plot(SPAN, NETWORK.edge(*edge, SPAN))
        right.plot([before, before, -2], [-4, after, after], ":", color=INK)
        right.plot(before, after, "o", color=INK)
        name = rf"$\phi_{{{layer},{target + 1},{source + 1}}}$"
        right.set(title=f"{name} turns {before:.2f} into {after:.2f}")
        right.set(xlim=(-2, 2), ylim=(-4, 4))
        right.set(xlabel="pre-activation", ylabel="post-activation")
        yield figure


def side_by_side() -> Iterator[Figure]:
    for stage, (mlp, kan) in enumerate(zip(MLP_STAGES, KAN_STAGES, strict=True)):
        figure, (left, right) = style.subplots(1, 2, height=2.8)
        draw_network(left, is_kan=False, stage=stage)
        draw_network(right, is_kan=True, stage=stage)
        left.set_title(f"MLP: {mlp.lower()}")
        right.set_title(f"KAN: {kan.lower()}")
        yield figure


@style.styled()
def save_gif(name: str, figures: Iterator[Figure], seconds_a_frame: float) -> None:
    first, *rest = (
        Image.open(BytesIO(style.png_bytes(figure))).convert("RGB").quantize(48)
        for figure in figures
    )
    path = Path(__file__).with_name(f"{name}.gif")
    first.save(path, append_images=rest, duration=1000 * seconds_a_frame, loop=0)


if __name__ == "__main__":
    save_gif("layers", layers(), 1.6)
    save_gif("edges", edges(), 1.2)
    save_gif("side-by-side", side_by_side(), 2.0)

"""An edge as the sum of its parts: move a weight and see what moves with it."""

import numpy as np
import torch

import kanode
from book.interactive.parts import Axis, Control, Explorer, Frame, Line, Panel
from kanode.plots.style import BLUE, GREEN, GREY, RED

WEIGHTS = (0.6, -1.0, 0.75, -0.5, 1.0)
X = np.sinh(np.linspace(-2.1, 2.1, 81))  # closest together where the bumps are narrow


@torch.no_grad()
def curve(weights: np.ndarray, swish_weight: float) -> np.ndarray:
    network = kanode.KAN([1, 1], grid=len(WEIGHTS))
    network.layers[0].basis_weight[0, 0] = torch.tensor(weights)
    network.layers[0].swish_weight[0, 0] = swish_weight
    return network.edge(0, 0, 0, X).numpy()


def frame(bump: int, weight: float, swish_weight: float) -> Frame:
    weights = np.array(WEIGHTS)
    weights[bump - 1] = weight
    parts = [curve(alone, 0) for alone in np.diag(weights)]
    chosen, edge = parts.pop(bump - 1), curve(weights, swish_weight)
    lines = [
        *(Line(X, part, GREY, width=1) for part in parts[1:]),
        Line(X, parts[0], GREY, "the other bumps", width=1),
        Line(X[::4], curve(0 * weights, swish_weight)[::4], GREEN, "Swish", "dashed"),
        Line(X, chosen, RED, "the chosen bump"),
        Line(X, edge, BLUE, "their sum, the edge", width=4),
    ]
    listed = ", ".join(f"{each:g}" for each in weights)
    return Frame(
        [lines], f"Weights of the bumps: {listed}. Of Swish: {swish_weight:g}."
    )


def explorer() -> Explorer:
    controls = [
        Control("Bump", [1, 2, 3, 4, 5], start=3),
        Control("Its weight", (np.arange(-4, 5) * 0.375).tolist(), start=0.75),
        Control("Weight of Swish", [-0.4, 0, 0.4], start=0.4),
    ]
    panel = Panel(Axis("input, x", -4, 4), Axis("output", -2.5, 3))
    return Explorer(controls, [panel], frame)

"""Pruning: raise the threshold, and see which nodes go and what the forecast loses."""

import numpy as np
import torch

import kanode
from book.interactive.parts import Axis, Control, Explorer, Frame, Line, Panel
from book.interactive.predators import START, TRUTH, forecast, orbit, trained
from kanode.networks.pruning import node_traffic
from kanode.plots.style import BLUE, GREY, INK, RED

THRESHOLDS = [1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 2, 3, 5]
RULES = {"either value passes": "either", "both values pass": "both"}
TIMES = np.linspace(0, 7, 141)
LOW, HIGH = 1e-5, 100


def explorer() -> Explorer:
    data = orbit()
    model, _ = trained(kanode.Adam(lr=2e-3, epochs=40_000, l1=5e-4))
    (traffic,) = node_traffic(model.network, torch.tensor(data.y))
    into, out = (values.numpy() for values in traffic)
    scores = {"either": np.maximum(into, out), "both": np.minimum(into, out)}

    def frame(threshold: float, choice: str) -> Frame:
        rule = RULES[choice]
        kept = scores[rule] >= threshold
        smaller = kanode.prune(model, data, threshold, rule)
        far = LOW if rule == "either" else HIGH
        corner = [far, threshold, threshold], [threshold, threshold, far]
        nodes = [
            Line(*corner, RED, "threshold", "dashed"),
            Line(into[kept], out[kept], BLUE, "nodes kept", "dots", 4),
            Line(into[~kept], out[~kept], GREY, "nodes removed", "dots", 3),
        ]
        prey = Line(TIMES, forecast(smaller, START, TIMES)[:, 0], BLUE, "pruned model")
        reading = (
            f"A threshold of {threshold:g} keeps {kept.sum()} of {len(kept)} nodes and "
            f"{len(smaller.get_vector())} parameters. "
            f"The loss is {kanode.loss(smaller, data):.1e}."
        )
        return Frame([nodes, [prey]], reading)

    possible = [each for each in THRESHOLDS if each < scores["both"].max()]
    controls = [
        Control("Threshold", possible, start=0.01),
        Control("Keep a node if", list(RULES), start="either value passes"),
    ]
    truth = Line(TIMES, TRUTH.simulate(START, TIMES)[:, 0], INK, "truth", "dashed", 1)
    panels = [
        Panel(
            Axis("largest value in", LOW, HIGH, "log"),
            Axis("largest value out", LOW, HIGH, "log"),
        ),
        Panel(Axis("time", 0, 7), Axis("prey", 0, 9), [truth]),
    ]
    return Explorer(controls, panels, frame)

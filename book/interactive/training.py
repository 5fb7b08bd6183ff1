"""Training, epoch by epoch, with Adam and with Levenberg-Marquardt."""

from functools import cache

import numpy as np

import kanode
from book.interactive.parts import Axis, Control, Explorer, Frame, Line, Panel
from book.interactive.predators import START, TRUTH, forecast, orbit, trained
from kanode.plots.style import BLUE, GREY, INK, RED

EPOCHS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000]
EPOCHS += [1500, 2000, 3000, 5000, 10_000]
TARGET = 1e-8  # where Levenberg-Marquardt stops
TIMES = np.linspace(0, 14, 211)


@cache
def by_adam(epochs: int) -> tuple[kanode.ODEModel, np.ndarray]:
    return trained(kanode.Adam(lr=2e-3, epochs=epochs))


@cache
def by_marquardt(epochs: int) -> tuple[kanode.ODEModel, np.ndarray]:
    return trained(kanode.LevenbergMarquardt(epochs=epochs, target_loss=TARGET))


OPTIMISERS = {"Adam": (by_adam, RED), "Levenberg-Marquardt": (by_marquardt, BLUE)}


def frame(epochs: int) -> Frame:
    solutions, marks, readings = [], [], []
    for name, (train, colour) in OPTIMISERS.items():
        needed = len(train(EPOCHS[-1])[1])
        model, losses = train(epochs if epochs < needed else EPOCHS[-1])
        solutions.append(Line(TIMES, forecast(model, START, TIMES)[:, 0], colour, name))
        marks.append(Line([len(losses)], [losses.min()], colour, style="dots", width=4))
        readings.append(f"{losses.min():.1e} with {name}")
    reading = f"Least loss by epoch {epochs:,}: {', '.join(readings)}."
    return Frame([solutions, marks], reading)


def explorer() -> Explorer:
    data, histories = orbit(), []
    for train, colour in OPTIMISERS.values():
        least = np.minimum.accumulate(train(EPOCHS[-1])[1])
        epochs = np.unique(np.geomspace(1, len(least), 150).round().astype(int))
        histories.append(Line(epochs, least[epochs - 1], colour, width=1.5))
    known = [
        Line(TIMES, TRUTH.simulate(START, TIMES)[:, 0], GREY, "truth", "dashed", 1),
        Line(data.t, data.y[:, 0], INK, "training data", "dots"),
    ]
    panels = [
        Panel(Axis("time", 0, 14), Axis("prey", 0, 8), known),
        Panel(
            Axis("epoch", 0.8, 1.5 * EPOCHS[-1], "log"),
            Axis("least loss so far", TARGET / 3, 20, "log"),
            histories,
        ),
    ]
    return Explorer([Control("Epoch", EPOCHS, 50, "{:,}")], panels, frame)

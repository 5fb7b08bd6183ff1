"""A surrogate and a law, learned from the same snapshots of Burgers' equation."""

from functools import cache

import numpy as np

import kanode
from book.interactive.parts import Axis, Control, Explorer, Frame, Line, Panel
from book.interactive.predators import forecast
from kanode.plots.style import BLUE, GREY, INK, RED

POINTS = 48
GRID = kanode.Grid(-1, 1, POINTS)
TRUTH = kanode.ODEModel(known="-u*u_x + 0.05*u_xx", grid=GRID)
TIMES = np.arange(21) / 10
SNAPSHOTS = 11  # the first of those times, from a height of 1
LEAST_ERROR = 1e-6  # the foot of the plot


def wave(height: float) -> np.ndarray:
    return -height * np.sin(np.pi * GRID.positions["x"])


def explorer() -> Explorer:
    t, x = TIMES[:SNAPSHOTS], GRID.positions["x"]
    snapshots = TRUTH.simulate(wave(1), t)
    surrogate = kanode.ODEModel(kanode.KAN([POINTS, 10, POINTS], grid=5, seed=0))
    adam = kanode.Adam(lr=0.01, final_lr=1e-4, epochs=4000)
    kanode.train(surrogate, kanode.Trajectory(t, snapshots), adam, progress=False)
    data = kanode.Trajectory(t, snapshots, names=["u"], grid=GRID)
    law = kanode.find_formula(kanode.fit(data, progress=False), data)
    models = {"surrogate": (surrogate, RED), "law": (law, BLUE)}
    solved = cache(lambda model, height: forecast(model, wave(height), TIMES))

    def frame(height: float, time: float) -> Frame:
        true, now = solved(TRUTH, height), TIMES.searchsorted(time)
        profiles, curves, readings = [], [], []
        for name, (model, colour) in models.items():
            states = solved(model, height)
            errors = np.linalg.norm(states - true, axis=1) / np.linalg.norm(
                true, axis=1
            )
            shown = errors.clip(min=LEAST_ERROR)
            profiles.append(Line(x, states[now], colour, name))
            curves.append(Line(TIMES[1:], shown[1:], colour))
            curves.append(Line([time], [shown[now]], colour, style="dots", width=4))
            readings.append(f"{errors[now]:.0e} for the {name}")
        profiles.append(Line(x[::2], true[now, ::2], INK, "truth", "dots"))
        return Frame([profiles, curves], f"Relative error: {', '.join(readings)}.")

    controls = [
        Control("Height of the start", [0.25, 0.5, 0.75, 1, 1.25, 1.5], start=0.5),
        Control("Time", TIMES[2::2].tolist(), start=0.8),
    ]
    last = Line([t[-1], t[-1]], [LEAST_ERROR, 10], GREY, "last snapshot", "dashed", 1)
    panels = [
        Panel(Axis("x", -1, 1), Axis("u", -1.6, 1.6)),
        Panel(
            Axis("time", 0, 2.05),
            Axis("relative error, floored at 1e-6", LEAST_ERROR / 2, 10, "log"),
            [last],
        ),
    ]
    return Explorer(controls, panels, frame)

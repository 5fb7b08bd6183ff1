"""A forecast from any start, by a model of one orbit or of three."""

import numpy as np

import kanode
from book.interactive.parts import Axis, Control, Explorer, Frame, Line, Panel
from book.interactive.predators import START, TRUTH, forecast, orbit, trained
from kanode.plots.style import BLUE, GREY, INK, RED

TRAINING_STARTS = {
    "one orbit": [START],
    "three orbits": [START, (1.7, 1.2), (2.4, 1.5)],
}
TIMES = np.linspace(0, 4, 81)


def explorer() -> Explorer:
    optimiser = kanode.LevenbergMarquardt(epochs=300, target_loss=1e-6)
    models = {
        name: trained(optimiser, *starts)[0] for name, starts in TRAINING_STARTS.items()
    }
    seen = {
        name: np.vstack([orbit(start).y for start in starts])
        for name, starts in TRAINING_STARTS.items()
    }

    def frame(x: float, y: float, data: str) -> Frame:
        true, learned = (
            forecast(each, [x, y], TIMES) for each in (TRUTH, models[data])
        )
        plane = [
            Line(*true.T, INK, "truth", "dashed", 1.5),
            Line(*learned.T, BLUE, "KAN-ODE"),
            Line(*seen[data].T, GREY, "training data", "dots", 1.6),
            Line([x], [y], RED, "start", "dots", 4),
        ]
        prey = [
            Line(TIMES, true[:, 0], INK, style="dashed", width=1.5),
            Line(TIMES, learned[:, 0], BLUE),
        ]
        error = np.mean((learned - true) ** 2)
        reading = f"From ({x:g}, {y:g}), the mean squared error is {error:.1e}."
        return Frame([plane, prey], reading)

    controls = [
        Control("Prey at the start", [0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8], start=2),
        Control("Predators at the start", [0.5, 1, 1.5, 2, 3, 4, 5], start=1),
        Control("Trained on", list(TRAINING_STARTS), start="one orbit"),
    ]
    panels = [
        Panel(Axis("prey", 0, 10), Axis("predators", 0, 7), picks=True),
        Panel(Axis("time", 0, TIMES[-1]), Axis("prey", 0, 10)),
    ]
    return Explorer(controls, panels, frame)

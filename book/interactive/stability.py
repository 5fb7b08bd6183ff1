"""An explicit and an implicit method on a stiff equation, with equal steps."""

import numpy as np

import kanode
from book.interactive.parts import Axis, Control, Explorer, Frame, Line, Panel
from kanode.plots.style import BLUE, INK, RED

END = 4
FINE_TIMES = END * np.linspace(0, 1, 101) ** 3  # closest where the reading jumps
COLOURS = {"explicit": RED, "implicit": BLUE}
OFF_THE_PLOT = 100


def frame(k: float, h: float) -> Frame:
    model = kanode.ODEModel(known={"x": "-x", "y": f"{k}*(x - y)"})
    t = np.linspace(0, END, round(END / h) + 1)

    def exact(t: np.ndarray) -> np.ndarray:
        return k / (k - 1) * (np.exp(-t) - np.exp(-k * t))

    lines, errors = (
        [Line(FINE_TIMES, exact(FINE_TIMES), INK, "truth", "dashed", 1.5)],
        [],
    )
    for method, colour in COLOURS.items():
        solver = kanode.Solver(step=h, method=method)
        y = model.simulate([1, 0], t, solver=solver)[:, 1]
        errors.append(f"{abs(y - exact(t)).max():.0e} {method}")
        shown = y.clip(-OFF_THE_PLOT, OFF_THE_PLOT)
        lines.append(Line(t, shown, colour, f"{method} method", width=1))
        lines.append(Line(t, shown, colour, style="dots"))
    return Frame([lines], f"kh = {k * h:g}. Largest error: {', '.join(errors)}.")


def explorer() -> Explorer:
    controls = [
        Control("Rate, k", [2, 5, 10, 14, 16, 18, 20, 30, 50], start=18),
        Control("Step, h", [0.05, 0.1, 0.125, 0.16, 0.2, 0.25, 0.4, 0.5], start=0.2),
    ]
    panel = Panel(Axis("time", 0, END), Axis("reading, y", -1.5, 1.5))
    return Explorer(controls, [panel], frame)

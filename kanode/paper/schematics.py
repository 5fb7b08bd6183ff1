"""Our own drawings of the paper's Figures 1 and 2. They show ideas and hold no results."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from kanode.plots.style import BLUE, GREEN, GREY, INK, styled, subplots

Point = tuple[float, float]


@styled()
def figure1() -> Figure:
    """Where the paper places KAN-ODEs among other ways to learn dynamics."""
    figure, ax = subplots(height=3.8)
    ax.plot([0, 1], [0, 1], ":", color=GREY, zorder=0)
    methods = {
        "Neural ODE\nassumes only an ODE;\ngives a black box": (0.15, 0.17),
        "SINDy\nassumes a list of terms;\ngives a formula": (0.55, 0.55),
        "PINN\nassumes the equation;\ngives its solution or constants": (0.8, 0.86),
    }
    for text, place in methods.items():
        _label(ax, place, text, GREY)
    _label(ax, (0.15, 0.66), "KAN-ODE\nassumes only an ODE;\ngives curves to read", BLUE)
    _arrow(ax, (0.15, 0.29), (0.15, 0.54), BLUE)
    ax.text(0.165, 0.41, "the paper's claim", color=BLUE, va="center")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Prior knowledge needed", ylabel="Interpretability")
    ax.set_xticks([0.08, 0.92], ["little", "much"])
    ax.set_yticks([0.08, 0.92], ["low", "high"])
    ax.tick_params(length=0)
    return figure


@styled()
def figure2() -> Figure:
    """The training cycle: an inner loop solves the ODE, and an outer loop improves the KAN."""
    figure, ax = subplots(height=3.5)
    ax.set(xlim=(0, 14), ylim=(0, 7))
    ax.axis("off")
    ax.add_patch(FancyBboxPatch((0.4, 3.6), 8.2, 3.0, fc=GREEN, ec="none", alpha=0.1))
    ax.text(0.4, 6.35, r"Solve: step from $\mathbf{u}_0$ to the last time", color=INK)
    _label(ax, (2.0, 4.8), "KAN\n" r"with weights $\theta$", GREEN)
    _label(ax, (7.0, 4.8), "ODE solver\ntakes one step", GREEN)
    _label(ax, (12.0, 4.8), "Loss\n" r"$\mathcal{L}$ = mean of" "\n(solution − data)²", BLUE)
    _label(ax, (12.0, 1.2), "Adjoint\nsweeps back in time", BLUE)
    _label(ax, (2.0, 1.2), "Optimiser\nreshapes the curves", BLUE)
    ax.text(7.0, 2.4, "Learn: repeat until the loss is small", ha="center", color=INK)
    arrows = [
        ((3.5, 5.05), (5.5, 5.05), GREEN, r"rate $d\mathbf{u}/dt$", (4.5, 5.45)),
        ((5.5, 4.55), (3.5, 4.55), GREEN, r"state $\mathbf{u}$", (4.5, 4.15)),
        ((8.5, 4.8), (10.4, 4.8), BLUE, r"$\mathbf{u}(t_i)$", (9.6, 5.2)),
        ((12.0, 3.9), (12.0, 1.9), BLUE, "misfits", (12.8, 2.9)),
        ((10.2, 1.2), (3.8, 1.2), BLUE, r"gradient $d\mathcal{L}/d\theta$", (7.0, 0.75)),
        ((2.0, 1.9), (2.0, 4.1), BLUE, r"new $\theta$", (1.2, 2.7)),
    ]
    for start, end, colour, text, (x, y) in arrows:
        _arrow(ax, start, end, colour)
        ax.text(x, y, text, ha="center", va="center")
    return figure


def _label(ax: Axes, place: Point, text: str, colour: str) -> None:
    """A box of text whose first line is its heading."""
    heading, rest = text.split("\n", 1)
    bold = heading.replace(" ", r"\ ").replace("-", r"\text{-}")
    box = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": colour, "lw": 1.6}
    ax.text(*place, rf"$\mathbf{{{bold}}}$" + f"\n{rest}", ha="center", va="center", bbox=box)


def _arrow(ax: Axes, start: Point, end: Point, colour: str) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 1.8})

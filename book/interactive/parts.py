"""What an interactive figure is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Line:
    """A curve, or a set of dots. It is in the legend if it has a label."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""
    style: Literal["solid", "dashed", "dots"] = "solid"
    width: float = 2


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    scale: Literal["linear", "log"] = "linear"


@dataclass(frozen=True)
class Panel:
    """A pair of axes, with the lines that never move."""

    x: Axis
    y: Axis
    fixed: Sequence[Line] = ()
    picks: bool = False  # whether a tap sets the first two sliders to its x and y


@dataclass(frozen=True)
class Control:
    """A slider over numbers, or a row of buttons over words."""

    label: str
    values: Sequence[Any]
    start: Any
    template: str = "{:g}"


class Frame(NamedTuple):
    """The lines that move, for each panel, and a sentence with the numbers."""

    lines: Sequence[Sequence[Line]]
    reading: str


@dataclass(frozen=True)
class Explorer:
    controls: Sequence[Control]
    panels: Sequence[Panel]
    frame: Callable[..., Frame]  # takes one value of each control

    def first_frame(self) -> Frame:
        return self.frame(*(control.start for control in self.controls))

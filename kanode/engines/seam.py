"""The seam between training and solving: what an engine is given, and what it answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import OutOfSteps, SolveError, check_choice, check_count, check_positive

STEPS_PER_TIME = 20
# Error control cannot see a pulse in time that falls between its stages. So a rate that depends
# on the time gets at least this many steps in a run, and they end on its `landmarks`.
FEWEST_STEPS = 128
METHODS = ("auto", "explicit", "implicit")


@dataclass(frozen=True)
class Solver:
    """How to solve the ODE.

    Args:
        rtol: The error allowed in a step, relative to the state.
        atol: The error allowed near zero, relative to the state's largest size in the data.
        step: Take equal steps of at most this size, without error control.
        max_steps: Give up after this many steps, plus 20 for each output time.
        engine: "compiled" (in Numba), "torch" (torchdiffeq's dopri5, or rk4 with a fixed
            step), or "auto" for the compiled engine wherever it knows the field.
        adjoint: Use the torch engine with the continuous adjoint in place of backpropagation.
            The compiled engine always uses the exact adjoint of its own steps.
        method: "explicit" (Tsit5), "implicit" (an ESDIRK method of order 4, for stiff equations;
            only on the compiled engine), or "auto": explicit, but implicit wherever the equations
            prove stiff. With a fixed step, "auto" is explicit.
    """

    rtol: float = 1e-6
    atol: float = 1e-8
    step: float | None = None
    max_steps: int = 10_000
    engine: str = "auto"
    adjoint: bool = False
    method: str = "auto"

    def __post_init__(self) -> None:
        check_positive("rtol", self.rtol)
        check_positive("atol", self.atol)
        check_count("max_steps", self.max_steps)
        check_choice("engine", self.engine, ["auto", "torch"] + ["compiled"] * (not self.adjoint))
        check_choice("method", self.method, METHODS)
        if self.step is not None:
            check_positive("step", self.step)

    def tries(self, segments: Segments) -> Array:
        """The steps that each segment may try."""
        tries = self.max_steps + STEPS_PER_TIME * np.diff(segments.bounds)
        return tries.astype(np.int64)


class Segments(NamedTuple):
    """Initial value problems, laid end to end. Each output time is one *row*."""

    times: Array
    inputs: Array  # See `input_cubics`.
    bounds: Array  # The first row of each segment, and then the number of rows.
    sizes: Array  # The typical size of each state.
    span: float  # The duration of the longest run that they were cut from.


# The loss, the states, and the loss's gradients by the coefficients and by the starts.
Gradient = tuple[float, Any, Any, Any]


class Engine(Protocol):
    """Solves the segments from `starts`, with the field's trainable parameters set as given.

    Each method raises `SolveError` if a solve fails. Arrays may be reused by the next call.

    An engine keeps the parameters among its *coefficients*, in the order and on the device that
    suit it. Moving a wide network would cost a tenth of an epoch, so `differentiator` takes the
    coefficients instead, and works on the engine's own kind of array.
    """

    coefficients: Array  # As they were when the engine was made.
    parameter_slots: Array  # Where each parameter lies among them.

    def array(self, values: Array) -> Any:
        """The engine's own kind of array: NumPy's, or a tensor on its device."""

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        """The state in each row."""

    def pull_back(self, parameters: Array, starts: Array, by_states: Array) -> tuple[Array, Array]:
        """The vector-Jacobian product: from any loss's gradient by the states, to its gradients
        by the parameters and by the starts.
        """

    def differentiator(
        self, coefficients: Any, starts: Any, targets: Any, weights: Any
    ) -> Callable[[], Gradient]:
        """A function that gives the sum of (weights * (states - targets))**2, and its gradients.

        It reads these arrays at each call, so change them in place between calls. A coefficient
        that is not a parameter has no gradient.
        """

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        """The states and their Jacobian, in blocks of `rows` rows.

        The Jacobian's shape is (rows, states, columns). Its columns are the parameters and, at
        least if `by_starts`, the start of the row's own segment.
        """


def as_numpy(values: Any) -> Array:
    """The reverse of `Engine.array`."""
    if isinstance(values, np.ndarray):
        return values
    return values.cpu().double().numpy(force=True)


def aligned_zeros(count: int) -> Array:
    """Zeros that start on a cache line, so that no load of four numbers straddles two."""
    spare = np.zeros(count + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + count]


def solve_error(
    time: float, state: Array, sizes: Array, out_of_steps: bool, solver: Solver, engine: str
) -> SolveError:
    """Say when a solve failed, why, and what to do about it."""
    largest, fixed = float(np.max(np.abs(state))), bool(solver.step)
    if out_of_steps and largest < 1e3 * sizes.max():
        return OutOfSteps(
            f"The solve ran out of steps at t = {time:.6g}. {_why_so_many_steps(solver, engine)} "
            "Otherwise use a shorter span or a coarser grid, or a Solver with a larger max_steps."
        )
    remedy = "Use a smaller step, or error control. Otherwise check" if fixed else "Check"
    return SolveError(
        f"The solution blew up at t = {time:.6g}, where its size was {largest:.3g}: it grows "
        f"without bound or its rate is undefined. {remedy} the start state and the signs of the "
        "terms, or stop before that time."
    )


def _why_so_many_steps(solver: Solver, engine: str) -> str:
    if solver.step:
        return "The fixed step is too small for so long a span."
    if engine == "torch":
        return (
            "The equations are probably stiff, and the torch engine has only explicit methods. "
            "Write the model with formulas, KANs and MLPs, which the compiled engine can solve "
            "implicitly, or replace a very fast state by its steady value."
        )
    if solver.method == "explicit":
        return 'The equations are probably stiff: use method="auto".'
    return "The states oscillate or switch too fast, or the system is stiff and very large."

"""The memory that a solve works in, and what both of the steppers do with it.

Each stage of a step is one row of the *tape*, and the row after its last is the next step's first.
The tape holds a *window* of steps. A longer solve keeps only the state at the start of each
window, and the reverse sweep replays the window from there.
"""

from typing import Annotated, NamedTuple

import numba
import numpy as np

from kanode.data.trajectory import Array
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.interpreter import evaluate
from kanode.engines.compiled.jit import Cube, Indices, Vector, inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Pointer,
    at,
    clear,
    copy,
    filled,
    load,
    load_tile,
    magnitude,
    prefetch,
    store,
    where_less,
)

STAGES = 6
BATCH = 4  # The steps whose weight gradients are added at once, while their rows are in the cache.
EXPLICIT, IMPLICIT, AUTO = range(3)

# One accepted step. Its time counts from the output time `interval`.
STEP = np.dtype(
    [("interval", "i8"), ("time", "f8"), ("size", "f8"), ("implicit", "i8")], align=True
)
CLOCK = np.dtype(
    [
        ("most_steps", "i8"),  # Of any solve so far.
        ("rewinds", "i8"),  # How often the tape has been emptied.
        ("steps", "i8"),  # Since then.
        ("tries", "i8"),  # Those that are left.
        ("place", "i8"),  # Of the next step on the tape.
        ("interval", "i8"),
        ("time", "f8"),
        ("size", "f8"),  # Of the next step.
        ("log_error", "f8"),  # Of the last.
        # For the choice of stepper: see `stiffness`.
        ("implicit", "i8"),
        ("on_trial", "i8"),
        ("explicit_steps", "i8"),
        ("next_check", "i8"),
        ("patience", "i8"),
        ("explicit_size", "f8"),
    ],
    align=True,
)


class Work(NamedTuple):
    """The settings of a solve, and the memory it works in."""

    coefficients: Vector
    gradient: Vector  # Laid out like the coefficients.
    bounds: Indices  # The first row of each segment, and then the end.
    tries: Indices  # The steps that each segment may try.
    times: Vector
    inputs: Cube  # For each interval and input, a cubic in the time since the interval began.
    atol: Vector  # Laid out like the state.
    rtol: float
    fixed_step: float  # Zero for adaptive steps.
    method: int
    longest_step: float
    landmarks: Vector  # Times that no step may jump over.
    window: int
    clock: Annotated[Array, numba.from_dtype(CLOCK)[::1]]
    log: Annotated[Array, numba.from_dtype(STEP)[::1]]  # Empty if no derivative will be asked for.
    checkpoints: Vector
    tape: Vector
    spare: Vector  # For a batch of rows' output adjoints or, on a grid, one step's features.
    scratch: Vector  # Room for seven states, and then for the derivatives of one row.


@inlined
def add_stages(
    out: Pointer,
    h: float,
    factors: Pointer,
    spacing: int,
    stages: Pointer,
    stride: int,
    count: int,
    size: int,
    start: Pointer,
) -> None:
    """out = start + h * sum of factors[j * spacing] * stages[j * stride]."""
    i = 0
    while i + 4 * LANES <= size:
        totals = load_tile(at(start, i), 4)
        for j in range(count):
            totals += (h * factors[j * spacing]) * load_tile(at(stages, j * stride + i), 4)
        store(out, i, totals)
        i += 4 * LANES
    while i < size:
        total = load(start, i)
        for j in range(count):
            total += (h * factors[j * spacing]) * load(stages, j * stride + i)
        store(out, i, total)
        i += LANES


@inlined
def current_row(program: Program, work: Work) -> Pointer:
    """The row that starts with the state which the solve has reached."""
    return at(work.tape, work.clock[0].place * STAGES * program.row)


@inlined
def fetch_ahead(program: Program, work: Work, row: Pointer, direction: int) -> None:
    """A long tape lies outside the cache, and the processor cannot foresee short rows."""
    if work.window > 256 and program.row < 1024:
        for i in range(0, program.row, 2 * LANES):
            prefetch(at(row, direction * (4 * program.row + i)), 1)


@inlined
def set_inputs(program: Program, work: Work, row: Pointer, interval: int, t: float) -> None:
    inputs = work.inputs.shape[1]
    for i in range(inputs):
        c = at(work.inputs, 4 * (interval * inputs + i))
        value = c[0] + t * (c[1] + t * (c[2] + t * c[3]))
        for cell in range(program.cells):
            row[2 * program.size + i * program.cells + cell] = value


@inlined
def find_rate(program: Program, work: Work, row: Pointer) -> None:
    evaluate(program.instructions, at(work.coefficients, 0), row, at(work.spare, 0))


@inlined
def is_begun(work: Work, place: int) -> bool:
    """Whether the last step has evaluated this one's first stage. An input may have jumped."""
    return place > 0 and not work.fixed_step and not work.inputs.shape[1]


@inlined
def estimate_error(program: Program, work: Work, h: float, factors: Pointer) -> Pointer:
    """The error of the step on the tape, in each state. A fixed step has no estimate."""
    rates, error = at(current_row(program, work), program.size), at(work.scratch, 0)
    clear(error, program.size)
    if not work.fixed_step:
        add_stages(error, h, factors, 1, rates, program.row, STAGES + 1, program.size, error)
    return error


@inlined
def error_size(program: Program, work: Work, error: Pointer) -> float:
    """Its mean square, in units of the tolerance. NaN if the step overflowed."""
    before = current_row(program, work)
    after = at(before, STAGES * program.row)
    total = filled(0.0, 1)
    for i in range(0, program.size, LANES):
        old, new = magnitude(load(before, i)), magnitude(load(after, i))
        allowed = load(at(work.atol, 0), i) + work.rtol * where_less(old, new, new, old)
        share = load(error, i) / allowed
        total += share * share + 0.0 * new
    store(error, 0, total)
    return (error[0] + error[1] + error[2] + error[3]) / len(program.slots)


@inlined
def rewind(program: Program, work: Work, state: Pointer) -> None:
    """Go on from `state` with an empty tape."""
    work.clock[0].rewinds += 1
    work.clock[0].steps = work.clock[0].place = 0
    for index, slot in enumerate(program.slots):
        work.tape[slot] = state[index]


@inlined
def record(program: Program, work: Work, h: float) -> None:
    """Accept the step on the tape, and keep what is needed to replay it."""
    clock = work.clock[0]
    if clock.steps < len(work.log):
        step = work.log[clock.steps]
        step.interval, step.time, step.size = clock.interval, clock.time, h
        step.implicit = clock.implicit
        if clock.place == 0:
            checkpoint = at(work.checkpoints, clock.steps // work.window * program.size)
            copy(checkpoint, at(work.tape, 0), program.size)
    clock.steps += 1
    clock.most_steps = max(clock.most_steps, clock.steps)
    clock.place += 1

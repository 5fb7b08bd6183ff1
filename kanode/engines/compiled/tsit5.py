"""Tsit5, the Runge-Kutta pair of order 5(4), with error control.

Ch. Tsitouras, "Runge-Kutta pairs of order 5(4) satisfying only the first column simplifying
assumption", Computers & Mathematics with Applications 62 (2011) 770-775.

Steps end on every output time. Each stage is one row of the *tape*, and a step's last stage is
the next step's first. The tape holds a *window* of steps. A longer solve keeps only the state at
the start of each window, and the reverse sweep replays the window from there.
"""

import math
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
    store_tile,
    where_less,
)

STAGES = 6
BATCH = 4  # The steps whose weight gradients are added at once, while their rows are in the cache.
# fmt: off
# Stage i starts from u + h * sum_j A[i, j] k_j. The last row gives the step's result.
A = np.array([
    [0, 0, 0, 0, 0, 0],
    [0.161, 0, 0, 0, 0, 0],
    [-0.008480655492356989, 0.335480655492357, 0, 0, 0, 0],
    [2.8971530571054935, -6.359448489975075, 4.3622954328695815, 0, 0, 0],
    [5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525, 0, 0],
    [5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
     -0.028269050394068383, 0],
    [0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
     2.324710524099774],
])
# The fifth-order result less the fourth-order one is h * sum_j ERROR[j] k_j.
ERROR = np.array([
    -0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
    0.5823571654525552, -0.45808210592918697, 1 / 66,
])
# fmt: on
STAGE_TIMES = A.sum(axis=1)

SOLVED, BLEW_UP, OUT_OF_STEPS = range(3)

# One accepted step. Its time counts from the output time `interval`.
STEP = np.dtype([("interval", "i8"), ("time", "f8"), ("size", "f8")], align=True)
# The most steps of any solve so far. Then where this one stands: the steps taken, the tries left,
# the tape's next step, and the controller's memory.
CLOCK = np.dtype(
    [(name, "i8") for name in ("most_steps", "steps", "tries", "place", "interval")]
    + [(name, "f8") for name in ("time", "size", "log_error")],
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
        store_tile(at(out, i), LANES, totals)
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
def take_step(program: Program, work: Work, place: int, interval: int, t: float, h: float) -> None:
    """Fill in the stages of the step at one place on the tape."""
    first = at(work.tape, place * STAGES * program.row)
    rates, inputs, size = at(first, program.size), work.inputs.shape[1], program.size
    # The last step's error estimate evaluated our first stage, unless an input may have jumped.
    is_begun = place and not work.fixed_step and not inputs
    for stage in range(1 if is_begun else 0, STAGES + 1):
        row = at(first, stage * program.row)
        add_stages(row, h, at(A, stage * STAGES), 1, rates, program.row, stage, size, first)
        if stage == STAGES and work.fixed_step:
            return
        fetch_ahead(program, work, row, 1)
        for i in range(inputs):
            c, s = at(work.inputs, 4 * (interval * inputs + i)), t + STAGE_TIMES[stage] * h
            value = c[0] + s * (c[1] + s * (c[2] + s * c[3]))
            for cell in range(program.cells):
                row[2 * size + i * program.cells + cell] = value
        evaluate(program.instructions, at(work.coefficients, 0), row, at(work.spare, 0))


@inlined
def step_error(program: Program, work: Work, h: float) -> float:
    """The mean square of the step's error, in units of the tolerance. NaN if it overflowed.

    A fixed step is checked only for overflow.
    """
    before, error = current_row(program, work), at(work.scratch, 0)
    after, rates = at(before, STAGES * program.row), at(before, program.size)
    clear(error, program.size)
    if not work.fixed_step:
        add_stages(error, h, at(ERROR, 0), 1, rates, program.row, STAGES + 1, program.size, error)
    total = filled(0.0, 1)
    for i in range(0, program.size, LANES):
        old, new = magnitude(load(before, i)), magnitude(load(after, i))
        allowed = load(at(work.atol, 0), i) + work.rtol * where_less(old, new, new, old)
        share = load(error, i) / allowed
        total += share * share + 0.0 * new
    store(error, 0, total)
    return (error[0] + error[1] + error[2] + error[3]) / len(program.slots)


@inlined
def begin(program: Program, work: Work, state: Pointer, tries: int) -> None:
    """Start a solve from `state`, which may try that many steps."""
    clock = work.clock[0]
    clock.tries, clock.log_error = tries, 0.0
    clock.size = work.fixed_step if work.fixed_step else work.longest_step
    rewind(program, work, state)


@inlined
def rewind(program: Program, work: Work, state: Pointer) -> None:
    """Go on from `state` with an empty tape."""
    work.clock[0].steps = work.clock[0].place = 0
    for index, slot in enumerate(program.slots):
        work.tape[slot] = state[index]


@inlined
def advance(program: Program, work: Work, interval: int, result: Pointer) -> int:
    """Step from one output time to the next. `result` gets the last state that was reached."""
    clock, status = work.clock[0], SOLVED
    span = work.times[interval + 1] - work.times[interval]
    clock.interval, clock.time = interval, 0.0
    while clock.time < span and status == SOLVED:
        if clock.place == work.window:
            copy(at(work.tape, 0), current_row(program, work), program.size)
            clock.place = 0
        end = span
        for landmark in work.landmarks:
            if clock.time < landmark - work.times[interval] < end:
                end = landmark - work.times[interval]
        # Equal steps to the end leave no sliver there.
        pieces = max(1.0, np.ceil((end - clock.time) / clock.size * (1 - 1e-9)))
        h = (end - clock.time) / pieces
        take_step(program, work, clock.place, interval, clock.time, h)
        error = step_error(program, work, h)
        if error <= 1 or (work.fixed_step and not math.isnan(error)):
            record(program, work, h)
            clock.time = end if pieces == 1 else clock.time + h
        if work.fixed_step:
            status = BLEW_UP if math.isnan(error) else SOLVED
        else:
            choose_step(work, h, error)
            if clock.size < max(1e-14 * clock.time, 1e-40 * span) and clock.time < span:
                status = BLEW_UP
        clock.tries -= 1
        if clock.tries < 0:
            status = OUT_OF_STEPS
    reached = current_row(program, work)
    for index, slot in enumerate(program.slots):
        result[index] = reached[slot]
    return status


@inlined
def choose_step(work: Work, h: float, error: float) -> None:
    """The next step size, by the PI controller of Hairer and Wanner's DOPRI5."""
    clock = work.clock[0]
    if error <= 1:
        error = math.log(max(error, 1e-16))
        growth = min(10.0, 0.9 * math.exp(0.02 * clock.log_error - 0.085 * error))
        # A step that was cut short to meet an output time is no reason to slow down.
        cut_short = growth >= 1 and clock.size < np.inf
        clock.size = min(max(h * growth, clock.size if cut_short else 0.0), work.longest_step)
        clock.log_error = max(error, math.log(1e-8))
    else:
        clock.size = h * (max(0.2, 0.9 * error**-0.1) if error < np.inf else 0.2)


@inlined
def record(program: Program, work: Work, h: float) -> None:
    """Accept the step on the tape, and keep what is needed to replay it."""
    clock = work.clock[0]
    if clock.steps < len(work.log):
        step = work.log[clock.steps]
        step.interval, step.time, step.size = clock.interval, clock.time, h
        if clock.place == 0:
            checkpoint = at(work.checkpoints, clock.steps // work.window * program.size)
            copy(checkpoint, at(work.tape, 0), program.size)
    clock.steps += 1
    clock.most_steps = max(clock.most_steps, clock.steps)
    clock.place += 1

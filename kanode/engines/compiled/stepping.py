"""Error control: the size of each step, and which stepper takes it. Steps end on output times.

Most problems never need the implicit stepper, which is slow to compile. So each solve is compiled
twice: with the `systems` that it works in, and with None in their place.
"""

import math

import numpy as np

from kanode.engines.compiled import esdirk, tsit5
from kanode.engines.compiled.esdirk import Systems
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    Pointer,
    at,
    copy,
)
from kanode.engines.compiled.stiffness import (
    forgive_ringing,
    go_implicit,
    review_implicit,
    start_afresh,
)
from kanode.engines.compiled.tape import (
    AUTO,
    Work,
    current_row,
    error_size,
    estimate_error,
    record,
    rewind,
)

SOLVED, BLEW_UP, OUT_OF_STEPS, NEEDS_SYSTEMS = range(4)


@inlined
def begin(program: Program, work: Work, state: Pointer, tries: int) -> None:
    """Start a solve from `state`, which may try that many steps."""
    clock = work.clock[0]
    clock.tries, clock.log_error = tries, 0.0
    clock.size = work.fixed_step if work.fixed_step else work.longest_step
    start_afresh(work)
    rewind(program, work, state)


@inlined
def take_step(
    program: Program,
    work: Work,
    systems: Systems | None,
    implicit: int,
    place: int,
    interval: int,
    t: float,
    h: float,
) -> Pointer:
    """Take a step with either stepper. Returns the factors that estimate its error."""
    if systems is not None:  # noqa: SIM102  # Numba decides this one as it compiles.
        if implicit:
            esdirk.take_step(program, work, systems, place, interval, t, h)
            return at(esdirk.ERROR, 0)
    tsit5.take_step(program, work, place, interval, t, h)
    return at(tsit5.ERROR, 0)


@inlined
def advance(
    program: Program, work: Work, systems: Systems | None, interval: int, result: Pointer
) -> int:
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
        step = clock.implicit, clock.place, interval, clock.time, h
        errors = estimate_error(program, work, h, take_step(program, work, systems, *step))
        forgive_ringing(program, work, systems, errors)
        error = error_size(program, work, errors)
        if error <= 1 or (work.fixed_step and not math.isnan(error)):
            record(program, work, h)
            clock.time = end if pieces == 1 else clock.time + h
        if work.fixed_step:
            status = BLEW_UP if math.isnan(error) else SOLVED
        else:
            choose_step(work, h, error)
            if clock.size < max(1e-14 * clock.time, 1e-40 * span) and clock.time < span:
                status = BLEW_UP
            if work.method == AUTO and clock.implicit:
                review_implicit(program, work, error <= 1)
            elif work.method == AUTO and error <= 1:
                changed = go_implicit(program, work, h, end - clock.time)
                status = NEEDS_SYSTEMS if changed and systems is None else status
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
    if clock.implicit:
        error = error**1.25  # Its error grows as h**4, and the explicit one's as h**5.
    if error <= 1:
        error = math.log(max(error, 1e-16))
        growth = min(10.0, 0.9 * math.exp(0.02 * clock.log_error - 0.085 * error))
        # A step that was cut short to meet an output time is no reason to slow down.
        cut_short = growth >= 1 and clock.size < np.inf
        clock.size = min(max(h * growth, clock.size if cut_short else 0.0), work.longest_step)
        clock.log_error = max(error, math.log(1e-8))
    else:
        clock.size = h * (max(0.2, 0.9 * error**-0.1) if error < np.inf else 0.2)

"""When a solve should change from the explicit stepper to the implicit one, and back.

Now and then we look at an explicit step. If stability seems to be what holds it back, we try an
implicit step that is long enough to pay for itself, and go on with those for as long as they do.
"""

import math

import numpy as np

from kanode.engines.compiled.esdirk import Systems, divide
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    Pointer,
    at,
)
from kanode.engines.compiled.tape import IMPLICIT, Work, current_row

FIRST_PATIENCE = 16  # The explicit steps between looks. It doubles after each try that fails.
# A step times the fastest rate of decay. Tsit5 is stable up to 3.5, but at a tight tolerance
# stiffness holds it far below that. So a solve that has taken many steps needs less evidence.
NEAR_THE_LIMIT, SUSPICIOUS, MANY_STEPS = 2.0, 0.2, 1000


@inlined
def start_afresh(work: Work) -> None:
    clock = work.clock[0]
    clock.implicit, clock.explicit_steps = work.method == IMPLICIT, 0
    clock.on_trial, clock.next_check, clock.patience = False, FIRST_PATIENCE, FIRST_PATIENCE


@inlined
def go_implicit(program: Program, work: Work, h: float, left: float) -> bool:
    """After an explicit step h, with this long to the next stop: change, if it may pay."""
    clock = work.clock[0]
    clock.explicit_steps += 1
    if clock.explicit_steps < clock.next_check:
        return False
    paying = program.implicit_cost * h
    if paying > min(left, work.longest_step):
        return False
    limit = NEAR_THE_LIMIT if clock.explicit_steps < MANY_STEPS else SUSPICIOUS
    if h * fastest_rate(program, work) > limit:
        clock.implicit, clock.explicit_size, clock.size = True, clock.size, paying
        clock.on_trial, clock.patience = True, 2 * clock.patience
    clock.next_check = clock.explicit_steps + clock.patience
    return clock.implicit != 0


@inlined
def fastest_rate(program: Program, work: Work) -> float:
    """Hairer's estimate: Tsit5's last two stages share a time, and differ in the fastest mode."""
    last = current_row(program, work)
    before, rates, states = at(last, -program.row), 0.0, 0.0
    for slot in program.slots:
        unit = work.atol[slot] + work.rtol * abs(last[slot])
        rates += ((last[program.size + slot] - before[program.size + slot]) / unit) ** 2
        states += ((last[slot] - before[slot]) / unit) ** 2
    return math.sqrt(rates / states)


@inlined
def forgive_ringing(program: Program, work: Work, systems: Systems | None, error: Pointer) -> None:
    """Explicit steps at their limit leave the fastest modes ringing.

    The first implicit step damps those, so they should not count towards its error.
    """
    if systems is None:
        return
    if work.clock[0].on_trial:
        divide(program, systems, np.int64(0), error, np.bool_(False))
        work.clock[0].on_trial = False


@inlined
def review_implicit(program: Program, work: Work, accepted: bool) -> None:
    """After an implicit try: go back to explicit steps if they have become much the cheaper."""
    clock = work.clock[0]
    if 2 * clock.size < program.implicit_cost * clock.explicit_size:
        clock.implicit, clock.size = False, min(clock.size, clock.explicit_size)
    elif accepted and clock.size > 2 * program.implicit_cost * clock.explicit_size:
        clock.patience = FIRST_PATIENCE
        clock.next_check = clock.explicit_steps + FIRST_PATIENCE

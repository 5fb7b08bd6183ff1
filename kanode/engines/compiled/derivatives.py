"""The exact derivatives of the steps, with their sizes held as they were taken.

Both steppers are Runge-Kutta methods, so they share these sweeps. An implicit stage only adds one
linear solve: with its matrix on the way forward, and with the transpose on the way back.
"""

import numpy as np

from kanode.engines.compiled import esdirk, tsit5
from kanode.engines.compiled.esdirk import Systems, divide, stage_matrix
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.interpreter import (
    add_weight_gradients,
    push,
    restore_features,
    reverse,
)
from kanode.engines.compiled.jit import inlined, kernel
from kanode.engines.compiled.lanes import LANES, Pointer, at, clear, copy, filled, load, store
from kanode.engines.compiled.stepping import take_step
from kanode.engines.compiled.tape import BATCH, STAGES, Work, add_stages, fetch_ahead


@inlined
def tableau(work: Work, systems: Systems | None, number: int) -> Pointer:
    if systems is None:
        return at(tsit5.A, 0)
    return at(esdirk.A, 0) if work.log[number].implicit else at(tsit5.A, 0)


@inlined
def through_stage(
    program: Program,
    work: Work,
    systems: Systems | None,
    number: int,
    stage: int,
    row: Pointer,
    rate: Pointer,
    backwards: bool,
) -> None:
    """An implicit stage's rate depends on itself. Carry a derivative of it round that loop."""
    if systems is None:
        return
    if stage and work.log[number].implicit:
        index = stage_matrix(program, work, systems, number, stage, row)
        divide(program, systems, index, rate, np.bool_(backwards))


@kernel
def replay(program: Program, work: Work, systems: Systems | None, last: int) -> None:
    """Put the window that ends with step `last` back on the tape."""
    number, last_place = divmod(last, work.window)
    copy(at(work.tape, 0), at(work.checkpoints, number * program.size), program.size)
    for place in range(last_place + 1):
        step = work.log[last - last_place + place]
        take_step(program, work, systems, step.implicit, place, step.interval, step.time, step.size)


@inlined
def state_adjoint(program: Program, work: Work) -> Pointer:
    """The derivative of the loss with respect to the state that the sweep has reached."""
    return at(work.scratch, STAGES * program.size)


@inlined
def row_scratch(program: Program, work: Work) -> Pointer:
    return at(work.scratch, (STAGES + 1) * program.size)


@inlined
def reverse_step(
    program: Program, work: Work, systems: Systems | None, number: int, gradient: Pointer
) -> None:
    """Carry the state's adjoint back across one step, and add the step's part of the gradient."""
    place, steps, size = number % work.window, work.clock[0].steps, program.size
    if place == work.window - 1 and number < steps - 1:
        replay(program, work, systems, number)
    stages, row_adjoint = at(work.scratch, 0), row_scratch(program, work)
    h, rate = work.log[number].size, at(row_adjoint, size)
    factors = tableau(work, systems, number)
    for stage in range(STAGES - 1, -1, -1):
        # This stage's rate fed every later stage, and the result: read down its column.
        column, later = at(factors, (stage + 1) * STAGES + stage), at(stages, (stage + 1) * size)
        clear(row_adjoint, program.nodes)
        add_stages(rate, h, column, STAGES, later, size, STAGES - stage, size, rate)
        row = at(work.tape, (place * STAGES + stage) * program.row)
        spare = at(work.spare, (place % BATCH * STAGES + stage) * program.output_adjoints)
        fetch_ahead(program, work, row, -1)
        through_stage(program, work, systems, number, stage, row, rate, True)
        if program.cells > 1:
            restore_features(program.instructions, row, spare)
        reverse(program.instructions, at(work.coefficients, 0), row, row_adjoint, spare, gradient)
        copy(at(stages, stage * size), row_adjoint, size)
    for i in range(0, size, LANES):
        total = filled(0.0, 1)
        for stage in range(STAGES + 1):
            total += load(stages, stage * size + i)
        store(state_adjoint(program, work), i, total)
    if place % BATCH == 0:
        rows = STAGES * min(BATCH, work.window - place, steps - number)
        first = at(work.tape, place * STAGES * program.row)
        add_weight_gradients(program.instructions, first, at(work.spare, 0), rows, gradient)


@kernel
def restore_step(program: Program, work: Work, number: int) -> None:
    """Make the features of a step that is on the tape, for `push_step`."""
    for stage in range(STAGES):
        row = at(work.tape, (number % work.window * STAGES + stage) * program.row)
        restore_features(program.instructions, row, at(work.spare, stage * program.spare))


@kernel
def push_step(
    program: Program, work: Work, systems: Systems | None, number: int, place: int, tangent: Pointer
) -> None:
    """Carry d(state)/d(the coefficient at `place`) forward across a step that is on the tape."""
    size, h, first = program.size, work.log[number].size, number % work.window * STAGES
    rates, row_tangent = at(work.scratch, 0), row_scratch(program, work)
    factors = tableau(work, systems, number)
    for stage in range(STAGES):
        clear(row_tangent, program.nodes)
        add_stages(
            row_tangent, h, at(factors, stage * STAGES), 1, rates, size, stage, size, tangent
        )
        row = at(work.tape, (first + stage) * program.row)
        spare = at(work.spare, stage * program.spare)
        push(program.instructions, at(work.coefficients, 0), row, row_tangent, spare, place)
        through_stage(program, work, systems, number, stage, row, at(row_tangent, size), False)
        copy(at(rates, stage * size), at(row_tangent, size), size)
    add_stages(tangent, h, at(factors, STAGES * STAGES), 1, rates, size, STAGES, size, tangent)

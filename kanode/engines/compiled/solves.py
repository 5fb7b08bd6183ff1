"""The three questions that Python asks the kernels: trajectory, gradient and sensitivities.

`states` gets one row for each output time. The first two solve the segments from `first` up to
`end`. Each function returns the status of the solve, and the loss if it has one.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from kanode.engines.compiled.derivatives import (
    push_step,
    replay,
    restore_step,
    reverse_step,
    state_adjoint,
)
from kanode.engines.compiled.esdirk import Systems
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.jit import Cube, Indices, Matrix, Vector, entry_point, kernel
from kanode.engines.compiled.lanes import Pointer, at, clear
from kanode.engines.compiled.stepping import SOLVED, advance, begin
from kanode.engines.compiled.tape import Work, rewind


@kernel
def get_gradient(program: Program, work: Work, out: Pointer) -> None:
    gradient = at(work.gradient, 0)
    for index, place in enumerate(program.parameter_slots):
        out[index] = gradient[place]


@kernel
def solve_segment(
    program: Program,
    work: Work,
    systems: Systems | None,
    segment: int,
    starts: Matrix,
    states: Matrix,
) -> int:
    first, end = work.bounds[segment], work.bounds[segment + 1]
    for state in range(starts.shape[1]):
        states[first, state] = starts[segment, state]
    begin(program, work, at(starts[segment], 0), work.tries[segment])
    for row in range(first + 1, end):
        status = advance(program, work, systems, row - 1, at(states[row], 0))
        if status != SOLVED:
            return status
    return SOLVED


def trajectories(
    program: Program,
    work: Work,
    systems: Systems | None,
    first: int,
    end: int,
    starts: Matrix,
    states: Matrix,
) -> tuple[int, float]:
    for segment in range(first, end):
        status = solve_segment(program, work, systems, segment, starts, states)
        if status != SOLVED:
            return status, 0.0
    return SOLVED, 0.0


def gradients(
    program: Program,
    work: Work,
    systems: Systems | None,
    first: int,
    end: int,
    starts: Matrix,
    states: Matrix,
    targets: Matrix,
    weights: Matrix,
    by_starts: Matrix,
) -> tuple[int, float]:
    """The sum of (weights * (states - targets))**2. `work` gets its gradient by the coefficients.

    With no targets it is the gradient of the sum of weights * states, which serves any other loss.
    """
    loss, adjoint, gradient = 0.0, state_adjoint(program, work), at(work.gradient, 0)
    clear(gradient, len(work.gradient))
    for segment in range(first, end):
        status = solve_segment(program, work, systems, segment, starts, states)
        if status != SOLVED:
            return status, loss
        clear(adjoint, program.size)
        step = work.clock[0].steps - 1
        for row in range(work.bounds[segment + 1] - 1, work.bounds[segment] - 1, -1):
            while step >= 0 and work.log[step].interval == row:
                reverse_step(program, work, systems, step, gradient)
                step -= 1
            for state, slot in enumerate(program.slots):
                if not len(targets):
                    adjoint[slot] += weights[row, state]
                    continue
                residual = weights[row, state] * (states[row, state] - targets[row, state])
                loss += residual * residual
                adjoint[slot] += 2 * weights[row, state] * residual
        for state, slot in enumerate(program.slots):
            by_starts[segment, state] = adjoint[slot]
    for place in program.fixed:
        gradient[place] = 0.0
    return SOLVED, loss


@kernel
def add_multiple(out: Vector, factor: float, values: Vector) -> None:
    for i in range(len(out)):
        out[i] += factor * values[i]


@kernel
def chain_backwards(
    program: Program, work: Work, systems: Systems | None, before: Matrix, now: Matrix
) -> None:
    """One reverse sweep for each state, joined to the row before by the chain rule."""
    adjoint, gradient, steps = (
        state_adjoint(program, work),
        at(work.gradient, 0),
        work.clock[0].steps,
    )
    for state, seed in enumerate(program.slots):
        if state and steps > work.window:
            replay(program, work, systems, steps - 1)
        clear(gradient, len(work.gradient))
        clear(adjoint, program.size)
        adjoint[seed] = 1.0
        for step in range(steps - 1, -1, -1):
            reverse_step(program, work, systems, step, gradient)
        total = at(now[state], 0)
        get_gradient(program, work, total)
        for column in range(len(program.parameter_slots), now.shape[1]):
            total[column] = 0.0
        for source, slot in enumerate(program.slots):
            add_multiple(now[state], adjoint[slot], before[source])


@kernel
def chain_forwards(
    program: Program, work: Work, systems: Systems | None, before: Matrix, now: Matrix
) -> None:
    """One forward sweep for each parameter, which is far cheaper on a grid of many cells."""
    tangent, steps = state_adjoint(program, work), work.clock[0].steps
    for state in range(now.shape[0]):
        for column in range(now.shape[1]):
            now[state, column] = before[state, column]
    for step in range(steps):
        if steps > work.window and step % work.window == 0:
            replay(program, work, systems, min(step + work.window, steps) - 1)
        restore_step(program, work, step)
        for column, place in enumerate(program.parameter_slots):
            clear(tangent, program.size)
            for state, slot in enumerate(program.slots):
                tangent[slot] = now[state, column]
            push_step(program, work, systems, step, place, tangent)
            for state, slot in enumerate(program.slots):
                now[state, column] = tangent[slot]


def sensitivities(
    program: Program,
    work: Work,
    systems: Systems | None,
    first: int,
    opens: Indices,
    states: Matrix,
    out: Cube,
) -> tuple[int, float]:
    """d(state)/d(parameters, start of its segment) for the rows from `first` on, into out[1:].

    Each row follows from the one before, so the cost is linear in the rows, and a long series can
    go in blocks: out[0] is the row before `first`. Where a row opens a segment, `opens` has its
    tries and `states` its start. If `out` has no columns for the start, the sweeps go forwards.
    """
    for index in range(1, len(out)):
        row, before, now = first + index - 1, out[index - 1], out[index]
        if opens[row]:
            begin(program, work, at(states[row], 0), opens[row])
            for state in range(now.shape[0]):
                for column in range(now.shape[1]):
                    now[state, column] = column == len(program.parameter_slots) + state
            continue
        rewind(program, work, at(states[row - 1], 0))
        status = advance(program, work, systems, row - 1, at(states[row], 0))
        if status != SOLVED:
            return status, 0.0
        if now.shape[1] == len(program.parameter_slots):
            chain_forwards(program, work, systems, before, now)
        else:
            chain_backwards(program, work, systems, before, now)
    return SOLVED, 0.0


@cache
def compiled(question: Callable[..., Any], implicit: bool) -> Any:
    """One of the three in machine code: with the implicit stepper, or without."""
    return entry_point(question, systems=Systems if implicit else None)

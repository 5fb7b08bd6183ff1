"""The three questions that Python asks the kernels: trajectory, gradient and sensitivities.

`states` has one row for each output time. The caller puts the start of each segment in its first
row; `bounds` lists those rows, and then the end. Each function returns the status of the solve.
"""

from kanode.data.trajectory import Array
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.jit import entry_point, inlined
from kanode.engines.compiled.lanes import at
from kanode.engines.compiled.products import clear
from kanode.engines.compiled.tsit5 import (
    SOLVED,
    Work,
    advance,
    begin,
    replay,
    reverse_step,
    rewind,
    state_adjoint,
)


@inlined
def solve_segment(
    program: Program, work: Work, first: int, end: int, tries: int, states: Array
) -> int:
    count = len(program.slots)
    begin(program, work, at(states, first * count), tries)
    for row in range(first + 1, end):
        status = advance(program, work, row - 1, at(states, row * count))
        if status != SOLVED:
            return status
    return SOLVED


@entry_point
def trajectories(program: Program, work: Work, bounds: Array, tries: Array, states: Array) -> int:
    for segment in range(len(tries)):
        first, end = bounds[segment], bounds[segment + 1]
        status = solve_segment(program, work, first, end, tries[segment], states)
        if status != SOLVED:
            return status
    return SOLVED


@entry_point
def gradients(
    program: Program,
    work: Work,
    bounds: Array,
    tries: Array,
    states: Array,
    targets: Array,
    weights: Array,
    gradient: Array,
    start_gradients: Array,
) -> tuple[int, float]:
    """The sum of (weights * (states - targets))**2, and its gradients."""
    loss, adjoint = 0.0, state_adjoint(program, work)
    clear(at(gradient, 0), len(gradient))
    for segment in range(len(tries)):
        first, end = bounds[segment], bounds[segment + 1]
        status = solve_segment(program, work, first, end, tries[segment], states)
        if status != SOLVED:
            return status, loss
        clear(adjoint, program.size)
        step = work.clock[0].steps - 1
        for row in range(end - 1, first - 1, -1):
            while step >= 0 and work.log[step].interval == row:
                reverse_step(program, work, step, at(gradient, 0))
                step -= 1
            for state, slot in enumerate(program.slots):
                residual = weights[row, state] * (states[row, state] - targets[row, state])
                loss += residual * residual
                adjoint[slot] += 2 * weights[row, state] * residual
        for state, slot in enumerate(program.slots):
            start_gradients[segment, state] = adjoint[slot]
    return SOLVED, loss


@entry_point
def sensitivities(
    program: Program,
    work: Work,
    first: int,
    opens: Array,
    states: Array,
    places: Array,
    gradient: Array,
    out: Array,
) -> int:
    """d(state)/d(parameters, start of its segment) for the rows from `first` on, into out[1:].

    One reverse sweep for each state differentiates one interval. The chain rule joins it to the
    row before, so the cost is linear in the number of rows, and a long series can go in blocks:
    out[0] is the row before `first`. Where a row opens a segment, `opens` has its allowed tries.
    """
    count, parameters = len(program.slots), len(places)
    adjoint, clock = state_adjoint(program, work), work.clock[0]
    for index in range(1, len(out)):
        row, before, now = first + index - 1, out[index - 1], out[index]
        if opens[row]:
            begin(program, work, at(states, row * count), opens[row])
            for state in range(count):
                for column in range(parameters + count):
                    now[state, column] = column == parameters + state
            continue
        rewind(program, work, at(states, (row - 1) * count))
        status = advance(program, work, row - 1, at(states, row * count))
        if status != SOLVED:
            return status
        for state in range(count):
            if state and clock.steps > work.window:
                replay(program, work, clock.steps - 1)
            clear(at(gradient, 0), len(gradient))
            clear(adjoint, program.size)
            adjoint[program.slots[state]] = 1.0
            for step in range(clock.steps - 1, -1, -1):
                reverse_step(program, work, step, at(gradient, 0))
            total = at(now[state], 0)
            for column in range(parameters + count):
                total[column] = gradient[places[column]] if column < parameters else 0.0
            for source, slot in enumerate(program.slots):
                factor, earlier = adjoint[slot], at(before[source], 0)
                for column in range(parameters + count):
                    total[column] += factor * earlier[column]
    return SOLVED

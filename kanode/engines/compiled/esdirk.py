"""The implicit stepper: an L-stable ESDIRK pair of order 4(3), for stiff equations.

C. A. Kennedy and M. H. Carpenter, "Additive Runge-Kutta schemes for convection-diffusion-reaction
equations", Applied Numerical Mathematics 44 (2003) 139-181: the implicit half of ARK4(3)6L[2]SA.

Stage i solves Y = u + h * sum_j A[i, j] k_j + h * DIAGONAL * f(Y), by Newton's method. So every
linear system, for the step or its derivatives, has the matrix 1 - h * DIAGONAL * (f's Jacobian).
"""

from typing import Annotated, NamedTuple

import numba
import numpy as np

from kanode.data.trajectory import Array
from kanode.engines.compiled import banded
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.interpreter import reverse
from kanode.engines.compiled.jit import Indices, Vector, inlined, kernel
from kanode.engines.compiled.lanes import LANES, Pointer, at, clear, copy, load, store
from kanode.engines.compiled.tape import STAGES, Work, add_stages, find_rate, is_begun, set_inputs

DIAGONAL = 1 / 4
# fmt: off
# The last row gives the step's result, which is also its last stage.
A = np.array([
    [0, 0, 0, 0, 0, 0],
    [1 / 4, 0, 0, 0, 0, 0],
    [8611 / 62500, -1743 / 31250, 0, 0, 0, 0],
    [5012029 / 34652500, -654441 / 2922500, 174375 / 388108, 0, 0, 0],
    [15267082809 / 155376265600, -71443401 / 120774400, 730878875 / 902184768,
     2285395 / 8070912, 0, 0],
    [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211, 0],
    [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211, DIAGONAL],
])
_THIRD_ORDER = np.array([
    4586570599 / 29645900160, 0, 178811875 / 945068544, 814220225 / 1159782912,
    -3700637 / 11593932, 61727 / 225920,
])
# fmt: on
ERROR = np.append(A[-1] - _THIRD_ORDER, 0)
STAGE_TIMES = A.sum(axis=1) + DIAGONAL * np.array([0, 1, 1, 1, 1, 1, 0])

CONVERGED = 0.1  # Newton's last correction, in units of the tolerance.
MOST_ITERATIONS = 12  # A step that needs more is better taken in smaller ones.


def _guesses() -> Array:
    """Newton starts each stage on the parabola through the start and the two latest stages."""
    factors = np.zeros((STAGES, STAGES))
    for stage in range(1, STAGES):
        known = sorted({0, max(0, stage - 2), stage - 1})
        powers = np.vander(STAGE_TIMES[[*known, stage]], len(known))
        factors[stage, known] = np.linalg.solve(powers[:-1].T, powers[-1])
    return factors


GUESSES = _guesses()


class Systems(NamedTuple):
    """Factorised matrices: first Newton's, and then those of the stages of recent steps."""

    matrices: Annotated[Array, numba.float64[:, ::1]]
    pivots: Annotated[Array, numba.int64[:, ::1]]
    owners: Indices  # The step that each belongs to.
    base: Vector  # The known part of a stage.
    correction: Vector
    gathered: Vector  # A state in the order of the matrices.
    adjoint: Vector
    waste: Vector  # For the weights' gradient, which a Jacobian's reverse sweeps also give.
    spare: Vector


@kernel
def factorise(
    program: Program, work: Work, systems: Systems, index: int, row: Pointer, h: float
) -> None:
    """Make the matrix for an evaluated row. One reverse sweep gives all rows a band apart."""
    order, band, matrix = program.banded_slots, program.band, at(systems.matrices[index], 0)
    count, adjoint = len(order), at(systems.adjoint, 0)
    stride, apart = banded.stride_for(count, band), min(count, 2 * band + 1)
    clear(matrix, systems.matrices.shape[1])
    for first in range(apart):
        clear(adjoint, program.nodes)
        for i in range(first, count, apart):
            adjoint[program.size + order[i]] = -h * DIAGONAL
        spare, waste = at(systems.spare, 0), at(systems.waste, 0)
        reverse(program.instructions, at(work.coefficients, 0), row, adjoint, spare, waste)
        for i in range(first, count, apart):
            for j in range(max(0, i - band), min(i + band + 1, count)):
                matrix[i * stride + j] = adjoint[order[j]] + (i == j)
    banded.factorise(matrix, systems.pivots[index], band)


@kernel
def divide(
    program: Program, systems: Systems, index: int, state: Pointer, transposed: bool
) -> None:
    """Multiply a state by the inverse of one of the matrices."""
    matrix, x = at(systems.matrices[index], 0), at(systems.gathered, 0)
    for i, slot in enumerate(program.banded_slots):
        x[i] = state[slot]
    if transposed:
        banded.solve_transposed(matrix, systems.pivots[index], program.band, x)
    else:
        banded.solve(matrix, systems.pivots[index], program.band, x)
    for i, slot in enumerate(program.banded_slots):
        state[slot] = x[i]


@inlined
def stage_matrix(
    program: Program, work: Work, systems: Systems, number: int, stage: int, row: Pointer
) -> int:
    """The index of the matrix for a stage on the tape. Each is kept for the next sweep to use."""
    index = 1 + (number * (STAGES - 1) + stage - 1) % (len(systems.owners) - 1)
    owner = (work.clock[0].rewinds << 32) + number
    if systems.owners[index] != owner:
        factorise(program, work, systems, index, row, work.log[number].size)
        systems.owners[index] = owner
    return index


@kernel
def take_step(
    program: Program, work: Work, systems: Systems, place: int, interval: int, t: float, h: float
) -> None:
    """Fill in the stages of the step at one place on the tape. If Newton fails, it ends in NaN."""
    first, size = at(work.tape, place * STAGES * program.row), program.size
    base, result = at(systems.base, 0), at(first, STAGES * program.row)
    if not is_begun(work, place):
        set_inputs(program, work, first, interval, t)
        find_rate(program, work, first)
    factorise(program, work, systems, np.int64(0), first, h)
    for stage in range(1, STAGES):
        row, rates = at(first, stage * program.row), at(first, size)
        add_stages(base, h, at(A, stage * STAGES), 1, rates, program.row, stage, size, first)
        clear(row, size)
        add_stages(row, 1.0, at(GUESSES, stage * STAGES), 1, first, program.row, stage, size, row)
        set_inputs(program, work, row, interval, t + STAGE_TIMES[stage] * h)
        if not newton(program, work, systems, first, row, h):
            result[0] = np.nan
            return
    copy(result, at(result, -program.row), size)
    set_inputs(program, work, result, interval, t + h)
    find_rate(program, work, result)


@inlined
def newton(
    program: Program, work: Work, systems: Systems, first: Pointer, row: Pointer, h: float
) -> bool:
    """Solve for one stage, and say whether that worked."""
    base, correction, size = at(systems.base, 0), at(systems.correction, 0), program.size
    before = np.inf
    for _ in range(MOST_ITERATIONS):
        find_rate(program, work, row)
        for i in range(0, size, LANES):
            store(correction, i, load(base, i) + h * DIAGONAL * load(row, size + i) - load(row, i))
        divide(program, systems, np.int64(0), correction, np.bool_(False))
        total = 0.0
        for slot in program.slots:
            row[slot] += correction[slot]
            allowed = work.atol[slot] + work.rtol * max(abs(first[slot]), abs(row[slot]))
            total += (correction[slot] / allowed) ** 2
        if total <= CONVERGED**2 * len(program.slots):
            # f itself would magnify what error is left by the stiffness.
            for i in range(0, size, LANES):
                store(row, size + i, (load(row, i) - load(base, i)) * (1 / (h * DIAGONAL)))
            return True
        if not total < before:
            break
        before = total
    return False

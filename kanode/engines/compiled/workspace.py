"""The memory that one thread solves in. Its tape starts short, and grows as solves need it."""

import numpy as np
from numpy import ascontiguousarray as contiguous

from kanode.data.trajectory import Array
from kanode.engines.compiled.esdirk import Systems
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.lanes import padded
from kanode.engines.compiled.sparsity import MOST_BYTES, matrix_length
from kanode.engines.compiled.tape import AUTO, BATCH, CLOCK, EXPLICIT, IMPLICIT, STAGES, STEP, Work
from kanode.engines.seam import FEWEST_STEPS, Segments, Solver, aligned_zeros
from kanode.errors import KanodeError

FIRST_WINDOW = 16
TAPE_BYTES = 1 << 30  # For all threads. A solve that needs more replays its steps on the way back.
KEPT_BYTES, MOST_KEPT_STEPS = 1 << 23, 512  # For matrices that a Jacobian's next sweep can reuse.


def new_work(
    program: Program,
    coefficients: Array,
    segments: Segments,
    solver: Solver,
    landmarks: Array,
    logged: int,
) -> Work:
    """Memory for solves whose derivatives may go back through `logged` steps."""
    size, window = program.size, max(BATCH, min(FIRST_WINDOW, _fitting(program, 32)))
    atol = np.ones(size)
    atol[program.slots] = solver.atol * segments.sizes
    return Work(
        coefficients=coefficients,
        gradient=aligned_zeros(len(coefficients)),
        bounds=segments.bounds.astype(np.int64),
        tries=solver.tries(segments),
        times=contiguous(segments.times, float),
        inputs=contiguous(segments.inputs, float),
        atol=atol,
        rtol=float(solver.rtol),
        fixed_step=float(solver.step or 0),
        method={"explicit": EXPLICIT, "implicit": IMPLICIT, "auto": AUTO}[solver.method],
        longest_step=float(segments.span) / FEWEST_STEPS,
        landmarks=landmarks[:0] if solver.step else landmarks,
        window=window,
        clock=np.zeros(9, CLOCK)[4:5],  # Far from any other thread's cache lines.
        log=np.empty(logged, STEP),
        checkpoints=np.empty((logged // window + 1) * size),
        tape=_tape(program, window),
        spare=aligned_zeros(STAGES * max(BATCH * program.output_adjoints, program.spare)),
        scratch=aligned_zeros((STAGES + 1) * size + program.nodes),
    )


def new_systems(program: Program, coefficients: Array) -> Systems:
    """Memory for the implicit stepper."""
    count = len(program.slots)
    if program.implicit_cost == np.inf:
        raise KanodeError(
            f"The implicit method would need more than {MOST_BYTES / 2**30:g} GB for these "
            f"{count} states. Use a coarser grid, or the explicit method."
        )
    length, per_step = matrix_length(count, program.band), STAGES - 1
    kept = 1 + per_step * int(np.clip(KEPT_BYTES // (8 * per_step * length), 1, MOST_KEPT_STEPS))
    return Systems(
        matrices=np.empty((kept, length)),
        pivots=np.empty((kept, count), np.int64),
        owners=np.full(kept, -1),
        base=aligned_zeros(program.size),
        correction=aligned_zeros(program.size),
        gathered=aligned_zeros(count),
        adjoint=aligned_zeros(program.nodes),
        waste=aligned_zeros(len(coefficients)),
        spare=aligned_zeros(max(program.output_adjoints, program.spare)),
    )


def ready(program: Program, work: Work, coefficients: Array, threads: int) -> Work:
    """The work for these coefficients, with a longer tape if a solve needed one and it fits."""
    if work.coefficients is not coefficients:
        work = work._replace(coefficients=coefficients)
    most_steps = work.clock.item()[0]
    if most_steps > work.window:
        window = min(padded(most_steps + most_steps // 4, BATCH), _fitting(program, threads))
        if most_steps <= window:
            work = work._replace(window=window, tape=_tape(program, window))
    return work


def _fitting(program: Program, sharers: int) -> int:
    """The longest window, in whole batches so that no rounding depends on it."""
    return TAPE_BYTES // (8 * STAGES * program.row * sharers) // BATCH * BATCH


def _tape(program: Program, window: int) -> Array:
    return aligned_zeros((STAGES * window + 1) * program.row)

"""The Python side of the compiled engine: it owns the memory, and calls the kernels."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.compiled import sweeps, tsit5
from kanode.engines.compiled.instructions import aligned_zeros
from kanode.engines.compiled.program import translate
from kanode.engines.compiled.tsit5 import STAGES, Work
from kanode.engines.seam import Gradient, Segments, Solver, solve_error

TAPE_BYTES = 12 << 20  # Beyond the processor's cache, replaying steps beats storing them.
ROWS_PER_CHUNK = 512  # Enough work to be worth handing to a thread.
MOST_CHUNKS = 32


class CompiledEngine:
    """Implements `Engine`.

    Many segments are split into chunks, which run on `torch.get_num_threads()` threads. The
    chunks do not depend on the number of threads, so neither does the result.
    """

    def __init__(self, field: Field, segments: Segments, solver: Solver) -> None:
        self.program, self.places = translate(field)
        self.segments, self.solver = segments, solver
        self.tries = solver.tries(segments)
        self.first_rows = segments.bounds[:-1]
        self.states = np.empty((len(segments.times), len(self.program.slots)))
        self.inputs = segments.inputs
        if field.uses_time:  # To the kernels, time is one more input.
            time = np.zeros((len(segments.times), 1, 4))
            time[:, 0, 0], time[:, 0, 1] = segments.times, 1
            self.inputs = np.concatenate([self.inputs, time], axis=1)

        chunks = max(1, min(len(self.tries), len(self.states) // ROWS_PER_CHUNK, MOST_CHUNKS))
        cuts = np.linspace(0, len(self.tries), chunks + 1).astype(int)
        self.chunks = [(segments.bounds[a : b + 1], self.tries[a:b]) for a, b in pairwise(cuts)]
        self.threads = min(chunks, torch.get_num_threads())
        self.start_gradients = np.empty((len(self.tries), len(self.program.slots)))
        self.chunk_start_gradients = np.split(self.start_gradients, cuts[1:-1])

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        def solve(chunk: int, work: Work) -> None:
            self._check(
                sweeps.trajectories(self.program, work, *self.chunks[chunk], self.states), work
            )

        self._set(parameters, starts)
        self._each_chunk(solve, self._forward_work)
        return self.states

    def gradient(
        self, parameters: Array, starts: Array, targets: Array, weights: Array
    ) -> Gradient:
        def differentiate(chunk: int, work: Work) -> float:
            status, loss = sweeps.gradients(
                self.program,
                work,
                *self.chunks[chunk],
                self.states,
                targets,
                weights,
                self._gradients[chunk],
                self.chunk_start_gradients[chunk],
            )
            self._check(status, work)
            return loss

        self._set(parameters, starts)
        loss = sum(self._each_chunk(differentiate, self._reverse_work))
        total = sum(self._gradients[1:], self._gradients[0])
        return Gradient(loss, self.states, total.take(self.places), self.start_gradients)

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        self._set(parameters, starts)
        work, (total, count) = self._reverse_work[0], self.states.shape
        opens = np.zeros(total, np.int64)
        opens[self.first_rows] = self.tries
        out = np.empty((min(rows, total) + 1, count, len(parameters) + count))
        for first in range(0, total, rows):
            block = out[: min(rows, total - first) + 1]
            status = sweeps.sensitivities(
                self.program,
                work,
                first,
                opens,
                self.states,
                self.places,
                self._gradients[0],
                block,
            )
            self._check(status, work)
            out[0] = block[-1]
            yield self.states[first : first + rows], block[1:]

    def _set(self, parameters: Array, starts: Array) -> None:
        self.program.numbers[self.places] = parameters
        self.states[self.first_rows] = starts

    def _each_chunk(self, job: Callable[[int, Work], Any], works: list[Work]) -> list[Any]:
        """Run the job on every chunk. Each thread has its own memory, and a run of chunks."""
        if len(self.chunks) == 1:
            return [job(0, works[0])]

        def run_share(thread: int) -> list[Any]:
            first, end = (len(self.chunks) * i // self.threads for i in (thread, thread + 1))
            return [job(chunk, works[thread]) for chunk in range(first, end)]

        others = [self._pool.submit(run_share, thread) for thread in range(1, self.threads)]
        try:
            results = run_share(0)
        finally:
            for other in others:
                other.exception()  # Wait, so that no thread still writes when we return.
        return results + [result for other in others for result in other.result()]

    def _check(self, status: int, work: Work) -> None:
        if status != tsit5.SOLVED:
            row, since = work.clock["interval"][0], work.clock["time"][0]
            time, fixed = self.segments.times[row] + since, bool(self.solver.step)
            out_of_steps = status == tsit5.OUT_OF_STEPS
            raise solve_error(time, self.states[row + 1], self.segments.sizes, out_of_steps, fixed)

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads)

    @cached_property
    def _gradients(self) -> list[Array]:
        return [aligned_zeros(len(self.program.numbers)) for _ in self.chunks]

    @cached_property
    def _forward_work(self) -> list[Work]:
        return [self._new_work(window=8, logged=0) for _ in range(self.threads)]

    @cached_property
    def _reverse_work(self) -> list[Work]:
        window = min(128, max(1, TAPE_BYTES // (8 * STAGES * self.program.row)))
        return [self._new_work(window, int(self.tries.max()) + 1) for _ in range(self.threads)]

    def _new_work(self, window: int, logged: int) -> Work:
        size, row = self.program.size, self.program.row
        return Work(
            times=self.segments.times,
            inputs=self.inputs,
            atol=self.solver.atol * self.segments.sizes,
            rtol=float(self.solver.rtol),
            fixed_step=float(self.solver.step or 0),
            window=window,
            clock=np.zeros(1, tsit5.CLOCK),
            log=np.empty(logged, tsit5.STEP),
            checkpoints=np.empty((logged // window + 1) * size),
            tape=aligned_zeros((STAGES * window + 1) * row),
            adjoints=aligned_zeros((STAGES + 1) * size + row),
        )

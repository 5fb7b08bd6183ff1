"""The Python side of the compiled engine: it owns the memory, and calls the kernels."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ascontiguousarray as contiguous

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.compiled import sweeps, tsit5
from kanode.engines.compiled.instructions import aligned_zeros
from kanode.engines.compiled.program import translate
from kanode.engines.compiled.tsit5 import STAGES, Work
from kanode.engines.seam import Gradient, Segments, Solver, solve_error
from kanode.errors import SolveError

TAPE_BYTES = 32 << 20  # Beyond the processor's cache, replaying steps beats storing them.
LONGEST_WINDOW = 128
ROWS_PER_CHUNK = 512  # Enough work to be worth handing to a thread.
MOST_CHUNKS = 32


class Chunk(NamedTuple):
    """Some neighbouring segments."""

    segments: slice
    bounds: Array
    tries: Array


class CompiledEngine:
    """Implements `Engine`.

    Many segments are split into chunks, which run on `torch.get_num_threads()` threads. The
    chunks do not depend on the number of threads, so neither does the result.
    """

    def __init__(self, field: Field, segments: Segments, solver: Solver) -> None:
        self.program, self.numbers, self.scratch_size = translate(field)
        segments = segments._replace(bounds=segments.bounds.astype(np.int64))
        self.segments, self.solver = segments, solver
        self.tries = tries = solver.tries(segments)
        self.states = np.empty((len(segments.times), len(self.program.slots)))
        self.by_starts = np.empty((len(tries), len(self.program.slots)))
        self.inputs = segments.inputs
        if field.uses_time:  # To the kernels, time is one more input.
            time = np.zeros((len(segments.times), 1, 4))
            time[:, 0, 0], time[:, 0, 1] = segments.times, 1
            self.inputs = np.concatenate([self.inputs, time], axis=1)

        count = max(1, min(len(tries), len(self.states) // ROWS_PER_CHUNK, MOST_CHUNKS))
        cuts = pairwise(len(tries) * i // count for i in range(count + 1))
        self.chunks = [Chunk(slice(a, b), segments.bounds[a : b + 1], tries[a:b]) for a, b in cuts]
        self.threads = min(count, torch.get_num_threads())

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        self._each_chunk(self._solve, self._forward_work, self._checked(parameters, starts))
        return self.states

    def gradient(
        self, parameters: Array, starts: Array, targets: Array, weights: Array
    ) -> Gradient:
        if not targets.shape == weights.shape == self.states.shape:
            raise ValueError(f"targets and weights must have the shape {self.states.shape}")
        arrays = self._checked(parameters, starts) + (
            contiguous(targets, float),
            contiguous(weights, float),
        )
        parts = self._each_chunk(self._differentiate, self._reverse_work, arrays)
        loss, by_parameters = parts[0]
        for more_loss, more_gradient in parts[1:]:
            loss += more_loss
            by_parameters += more_gradient
        return Gradient(loss, self.states, by_parameters, self.by_starts)

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        parameters, starts = self._checked(parameters, starts)
        work, (total, count) = self._reverse_work[0], self.states.shape
        opens, first_rows = np.zeros(total, np.int64), self.segments.bounds[:-1]
        opens[first_rows], self.states[first_rows] = self.tries, starts
        forwards = self.program.cells > 1 and not by_starts and len(parameters) < 2 * count
        out = np.empty((min(rows, total) + 1, count, len(parameters) + (0 if forwards else count)))
        for first in range(0, total, rows):
            block, states = out[: min(rows, total - first) + 1], self.states
            if sweeps.sensitivities(self.program, work, first, opens, parameters, states, block):
                raise self._failure(work)
            out[0] = block[-1]
            yield states[first : first + rows], block[1:]

    def _checked(self, parameters: Array, starts: Array) -> tuple[Array, Array]:
        """The kernels trust the types and sizes that they are given."""
        if parameters.shape != self.program.places.shape or starts.shape != self.by_starts.shape:
            raise ValueError("the parameters or the starts do not fit this field and its segments")
        return contiguous(parameters, float), contiguous(starts, float)

    def _solve(self, chunk: Chunk, work: Work, arrays: tuple[Array, ...]) -> None:
        (own, bounds, tries), (parameters, starts), states = chunk, arrays, self.states
        if sweeps.trajectories(self.program, work, bounds, tries, parameters, starts[own], states):
            raise self._failure(work)

    def _differentiate(
        self, chunk: Chunk, work: Work, arrays: tuple[Array, ...]
    ) -> tuple[float, Array]:
        (own, bounds, tries), (parameters, starts, targets, weights) = chunk, arrays
        by_parameters = np.empty(len(parameters))
        failed, loss = sweeps.gradients(
            self.program, work, bounds, tries, parameters, starts[own], self.states,
            targets, weights, by_parameters, self.by_starts[own],
        )  # fmt: skip
        if failed:
            raise self._failure(work)
        return loss, by_parameters

    def _each_chunk(self, job: Callable[..., Any], works: list[Work], arrays: Any) -> list[Any]:
        """Run the job on every chunk."""
        if len(self.chunks) == 1:
            return [job(self.chunks[0], works[0], arrays)]
        return self._on_threads(job, works, arrays)

    def _on_threads(self, job: Callable[..., Any], works: list[Work], arrays: Any) -> list[Any]:
        """Each thread has its own memory, and takes the next chunk whenever it is free."""
        waiting, results = deque(range(len(self.chunks))), {}

        def work_through(work: Work) -> None:
            with suppress(IndexError):  # Nothing is waiting.
                while True:
                    index = waiting.popleft()
                    try:
                        results[index] = job(self.chunks[index], work, arrays)
                    except SolveError as error:
                        results[index] = error
                        waiting.clear()

        others = [self._pool.submit(work_through, work) for work in works[1:]]
        try:
            work_through(works[0])
        finally:
            waiting.clear()
            for other in others:
                other.result()  # Wait, so that no thread still writes when we return.
        in_order = [results[index] for index in sorted(results)]
        for failure in (each for each in in_order if isinstance(each, SolveError)):
            raise failure
        return in_order

    def _failure(self, work: Work) -> Exception:
        clock, sizes = work.clock[0], self.segments.sizes
        time = self.segments.times[clock["interval"]] + clock["time"]
        state = self.states[clock["interval"] + 1]
        return solve_error(time, state, sizes, clock["tries"] < 0, bool(self.solver.step))

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads)

    @cached_property
    def _forward_work(self) -> list[Work]:
        window = min(self._window, 16)
        return [self._new_work(window, logged=0) for _ in range(self.threads)]

    @cached_property
    def _reverse_work(self) -> list[Work]:
        return [
            self._new_work(self._window, int(self.tries.max()) + 1) for _ in range(self.threads)
        ]

    @property
    def _window(self) -> int:
        """The steps that the tape holds."""
        return min(LONGEST_WINDOW, max(1, TAPE_BYTES // (8 * STAGES * self.program.row)))

    def _new_work(self, window: int, logged: int) -> Work:
        size, numbers = self.program.size, aligned_zeros(len(self.numbers))
        numbers[:] = self.numbers
        atol = np.ones(size)
        atol[self.program.slots] = self.solver.atol * self.segments.sizes
        return Work(
            numbers=numbers,
            gradient=aligned_zeros(len(numbers)),
            times=contiguous(self.segments.times, float),
            inputs=contiguous(self.inputs, float),
            atol=atol,
            rtol=float(self.solver.rtol),
            fixed_step=float(self.solver.step or 0),
            window=window,
            clock=np.zeros(9, tsit5.CLOCK)[4:5],  # Far from any other thread's cache lines.
            log=np.empty(logged, tsit5.STEP),
            checkpoints=np.empty((logged // window + 1) * size),
            tape=aligned_zeros((STAGES * window + 1) * self.program.row),
            scratch=aligned_zeros((STAGES + 1) * size + self.scratch_size),
        )

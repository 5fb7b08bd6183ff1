"""The Python side of the compiled engine: it owns the memory, and calls the kernels."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ascontiguousarray as contiguous

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.compiled import sweeps, tsit5
from kanode.engines.compiled.program import translate
from kanode.engines.compiled.tsit5 import STAGES, Work
from kanode.engines.seam import Gradient, Segments, Solver, aligned_zeros, solve_error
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
        self.places = self.program.places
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
        starts = self._install(parameters, starts)

        def solve(chunk: Chunk, work: Work) -> None:
            own, bounds, tries = chunk
            if sweeps.trajectories(self.program, work, bounds, tries, starts[own], self.states):
                raise self._failure(work)

        self._each_chunk(solve, self._forward_work)
        return self.states

    def differentiator(
        self, numbers: Array, starts: Array, targets: Array, weights: Array
    ) -> Callable[[], Gradient]:
        arrays = numbers, starts, targets, weights
        for array, like in zip(arrays, (self.numbers, self.by_starts, self.states, self.states)):
            if array.shape != like.shape or array.dtype != float or not array.flags.c_contiguous:
                raise ValueError("the arrays do not fit this field and its segments")
        program, states, by_starts = self.program, self.states, self.by_starts
        works = [work._replace(numbers=numbers) for work in self._reverse_work]
        work, (_, bounds, tries) = works[0], self.chunks[0]

        def at_once() -> Gradient:
            failed, loss = sweeps.gradients(
                program, work, bounds, tries, starts, states, targets, weights, by_starts
            )
            if failed:
                raise self._failure(work)
            return Gradient(loss, states, work.gradient, by_starts)

        def one_chunk(chunk: Chunk, work: Work) -> tuple[float, Array]:
            own, bounds, tries = chunk
            failed, loss = sweeps.gradients(
                program, work, bounds, tries, starts[own], states, targets, weights, by_starts[own]
            )
            if failed:
                raise self._failure(work)
            return loss, work.gradient.copy()

        def in_chunks() -> Gradient:
            losses, gradients = zip(*self._each_chunk(one_chunk, works), strict=True)
            return Gradient(sum(losses), states, sum(gradients), by_starts)

        return at_once if len(self.chunks) == 1 else in_chunks

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        starts = self._install(parameters, starts)
        work, (total, count) = self._reverse_work[0], self.states.shape
        opens, first_rows = np.zeros(total, np.int64), self.segments.bounds[:-1]
        opens[first_rows], self.states[first_rows] = self.tries, starts
        forwards = self.program.cells > 1 and not by_starts and len(parameters) < 2 * count
        out = np.empty((min(rows, total) + 1, count, len(parameters) + (0 if forwards else count)))
        for first in range(0, total, rows):
            block, states = out[: min(rows, total - first) + 1], self.states
            if sweeps.sensitivities(self.program, work, first, opens, states, block):
                raise self._failure(work)
            out[0] = block[-1]
            yield states[first : first + rows], block[1:]

    def _install(self, parameters: Array, starts: Array) -> Array:
        """Take these parameters. The kernels trust the types and sizes that they are given."""
        if parameters.shape != self.places.shape or starts.shape != self.by_starts.shape:
            raise ValueError("the parameters or the starts do not fit this field and its segments")
        self.numbers[self.places] = parameters
        return contiguous(starts, float)

    def _each_chunk(self, job: Callable[[Chunk, Work], Any], works: list[Work]) -> list[Any]:
        """Each thread has its own memory, and takes the next chunk whenever it is free."""
        if len(works) == 1:
            return [job(chunk, works[0]) for chunk in self.chunks]
        waiting, results = deque(range(len(self.chunks))), {}

        def work_through(work: Work) -> None:
            while True:
                try:
                    index = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = job(self.chunks[index], work)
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
        size = self.program.size
        atol = np.ones(size)
        atol[self.program.slots] = self.solver.atol * self.segments.sizes
        return Work(
            numbers=self.numbers,
            gradient=aligned_zeros(len(self.numbers)),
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
            pulls=aligned_zeros(tsit5.BATCH * STAGES * self.program.pulls),
            scratch=aligned_zeros((STAGES + 1) * size + self.scratch_size),
        )

"""The Python side of the compiled engine: it shares out the segments, and calls the kernels."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy import ascontiguousarray as contiguous

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.compiled import solves
from kanode.engines.compiled.esdirk import Systems
from kanode.engines.compiled.instructions import Program
from kanode.engines.compiled.program import translate
from kanode.engines.compiled.stepping import NEEDS_SYSTEMS, SOLVED
from kanode.engines.compiled.tape import Work
from kanode.engines.compiled.workspace import new_systems, new_work, ready
from kanode.engines.seam import Gradient, Segments, Solver, aligned_zeros, solve_error
from kanode.errors import SolveError

ROWS_PER_CHUNK = 512  # Enough work to be worth handing to a thread.
MOST_CHUNKS = 32

Chunk = tuple[int, int]  # A range of segments.


class CompiledEngine:
    """Implements `Engine`.

    Many segments are split into chunks, which run on `torch.get_num_threads()` threads. The
    chunks do not depend on the number of threads, so neither does the result.
    """

    def __init__(
        self,
        field: Field,
        segments: Segments,
        solver: Solver,
        translation: tuple[Program, Array] | None = None,
    ) -> None:
        self.program, coefficients = translation or translate(field)
        self.coefficients = aligned_zeros(len(coefficients))
        self.coefficients[:] = coefficients
        self.systems: dict[int, Systems] = {}  # For each memory that has met stiffness.
        self.parameter_slots, inputs = self.program.parameter_slots, segments.inputs
        if field.uses_time:  # To the kernels, time is one more input.
            time = np.zeros((len(segments.times), 1, 4))
            time[:, 0, 0], time[:, 0, 1] = segments.times, 1
            inputs = np.concatenate([inputs, time], axis=1)
        segments = segments._replace(
            inputs=inputs, span=segments.span if field.uses_time else np.inf
        )
        self.landmarks = np.array(field.landmarks(), float)
        self.segments, self.solver = segments, solver
        self.tries = tries = solver.tries(segments)
        self.states = np.empty((len(segments.times), len(self.program.slots)))
        self.by_starts = np.empty((len(tries), len(self.program.slots)))

        count = max(1, min(len(tries), len(self.states) // ROWS_PER_CHUNK, MOST_CHUNKS))
        self.chunks = list(pairwise(len(tries) * i // count for i in range(count + 1)))
        self.threads = min(count, torch.get_num_threads())

    def array(self, values: Array) -> Array:
        return values

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        starts = self._install(parameters, starts)

        def solve(chunk: Chunk, work: Work) -> None:
            self._run(solves.trajectories, work, *chunk, starts, self.states)

        self._each_chunk(solve, self._forward_work)
        return self.states

    def pull_back(self, parameters: Array, starts: Array, by_states: Array) -> tuple[Array, Array]:
        starts, no_targets = self._install(parameters, starts), self.states[:0]
        by_states = contiguous(by_states, float).reshape(self.states.shape)
        *_, by_coefficients, by_starts = self._sweeps(
            self.coefficients, starts, no_targets, by_states
        )()
        return by_coefficients[self.parameter_slots], by_starts

    def differentiator(
        self, coefficients: Array, starts: Array, targets: Array, weights: Array
    ) -> Callable[[], Gradient]:
        given = coefficients, starts, targets, weights
        likes = self.coefficients, self.by_starts, self.states, self.states
        for array, like in zip(given, likes, strict=True):
            if array.shape != like.shape or array.dtype != float or not array.flags.c_contiguous:
                raise ValueError("the arrays do not fit this field and its segments")
        return self._sweeps(*given)

    def _sweeps(
        self, coefficients: Array, starts: Array, targets: Array, weights: Array
    ) -> Callable[[], Gradient]:
        states, by_starts = self.states, self.by_starts

        def sweep(chunk: Chunk, work: Work) -> tuple[float, Array]:
            loss = self._run(
                solves.gradients, work, *chunk, starts, states, targets, weights, by_starts
            )
            return loss, work.gradient if len(self.chunks) == 1 else work.gradient.copy()

        def differentiate() -> Gradient:
            works = self._ready_for(coefficients)
            if len(self.chunks) == 1:
                loss, by_coefficients = sweep(self.chunks[0], works[0])
            else:
                losses, gradients = zip(*self._each_chunk(sweep, works), strict=True)
                loss, by_coefficients = sum(losses), reduce(np.add, gradients)
            return loss, states, by_coefficients, by_starts

        return differentiate

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        starts = self._install(parameters, starts)
        work, (total, count) = self._ready_for(self.coefficients)[0], self.states.shape
        opens, first_rows = np.zeros(total, np.int64), self.segments.bounds[:-1]
        opens[first_rows], self.states[first_rows] = self.tries, starts
        forwards = self.program.cells > 1 and not by_starts and len(parameters) < 2 * count
        out = np.empty((min(rows, total) + 1, count, len(parameters) + (0 if forwards else count)))
        for first in range(0, total, rows):
            block, states = out[: min(rows, total - first) + 1], self.states
            self._run(solves.sensitivities, work, first, opens, states, block)
            out[0] = block[-1]
            yield states[first : first + rows], block[1:]

    def _run(self, question: Any, work: Work, *arguments: Any) -> float:
        """Call one of `solves`. If it finds stiffness, start again with both steppers."""
        systems = self.systems.get(id(work.clock))
        if systems is not None or self.solver.method != "implicit":
            solve = solves.compiled(question, systems is not None)
            status, loss = solve(self.program, work, systems, *arguments)
            if status == SOLVED:
                return loss
            if status != NEEDS_SYSTEMS:
                raise self._failure(work)
        self.systems[id(work.clock)] = new_systems(self.program, self.coefficients)
        return self._run(question, work, *arguments)

    def _install(self, parameters: Array, starts: Array) -> Array:
        """Take these parameters. The kernels trust the types and sizes that they are given."""
        if parameters.shape != self.parameter_slots.shape or starts.shape != self.by_starts.shape:
            raise ValueError("the parameters or the starts do not fit this field and its segments")
        self.coefficients[self.parameter_slots] = parameters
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
        return solve_error(time, state, sizes, clock["tries"] < 0, self.solver, "compiled")

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads)

    @cached_property
    def _forward_work(self) -> list[Work]:
        return self._new_works(logged=0)

    @cached_property
    def _reverse_work(self) -> list[Work]:
        return self._new_works(logged=int(self.tries.max()) + 1)

    def _new_works(self, logged: int) -> list[Work]:
        problem = self.program, self.coefficients, self.segments, self.solver, self.landmarks
        return [new_work(*problem, logged) for _ in range(self.threads)]

    def _ready_for(self, coefficients: Array) -> list[Work]:
        works = self._reverse_work
        for thread in range(self.threads):
            works[thread] = ready(self.program, works[thread], coefficients, self.threads)
        return works

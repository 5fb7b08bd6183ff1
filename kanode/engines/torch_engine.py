"""The torchdiffeq engine: any torch module on any device, with all the runs as one batch."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from kanode.data.trajectory import Array
from kanode.dynamics.algebra import like_parameters
from kanode.dynamics.field import Field
from kanode.engines.seam import FEWEST_STEPS, Gradient, Segments, Solver, as_numpy
from kanode.engines.torch_batch import BatchRate, batch_rate, reads_time
from kanode.engines.torch_solve import TorchSolve


class TorchEngine:
    """Implements `Engine`, on the device of the field's parameters.

    States are float64 wherever the device has that, whatever type the network works in.
    """

    def __init__(self, field: Field, segments: Segments, solver: Solver) -> None:
        self.field, self.segments, self.parameters = field, segments, field.trainable()
        like = like_parameters(field)
        self.like = like.new_zeros((), dtype=like.dtype if like.is_mps else torch.float64)
        self.coefficients = field.get_vector()
        self.parameter_slots = np.arange(len(self.coefficients))
        precision = 10 * torch.finfo(like.dtype).eps
        self.solver = replace(
            solver, rtol=max(solver.rtol, precision), atol=max(solver.atol, precision)
        )
        self.tries = int(solver.tries(segments).max())
        self.cubics = self.array(segments.inputs)
        self.landmarks = np.array(field.landmarks())
        self.rate: BatchRate | None = None
        self.reads_time = self.one_time = True

    def array(self, values: Array) -> Tensor:
        dtype = self.like.dtype if values.dtype.kind == "f" else None
        return torch.tensor(values, dtype=dtype, device=self.like.device)

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        with self._holding(self.array(parameters)), torch.no_grad():
            return as_numpy(self.solve(self.array(starts)))

    def pull_back(self, parameters: Array, starts: Array, by_states: Array) -> tuple[Array, Array]:
        with self._holding(self.array(parameters)):
            first = self.array(starts).requires_grad_()
            product = (self.solve(first) * self.array(by_states)).sum()
            by_parameters, by_starts = self._differentiate(product, first)
        return as_numpy(by_parameters), as_numpy(by_starts)

    def differentiator(
        self, coefficients: Tensor, starts: Tensor, targets: Tensor, weights: Tensor
    ) -> Callable[[], Gradient]:
        def differentiate() -> Gradient:
            with self._holding(coefficients):
                first = starts.clone().requires_grad_()
                states = self.solve(first)
                loss = (weights * (states - targets)).square().sum()
                return loss.item(), states.detach(), *self._differentiate(loss, first)

        return differentiate

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        states = self.trajectories(parameters, starts)
        count, opening = starts.shape[1], set(self.segments.bounds.tolist())
        at_start = np.hstack([np.zeros((count, len(parameters))), np.eye(count)])
        jacobian = at_start
        for first in range(0, len(states), rows):
            block = []
            with self._holding(self.array(parameters)):
                for row in range(first, min(first + rows, len(states))):
                    jacobian = at_start if row in opening else self._chain(row, states, jacobian)
                    block.append(jacobian)
            yield states[first : first + rows], np.stack(block)

    def _chain(self, row: int, states: Array, before: Array) -> Array:
        """A row's Jacobian, from that of the row before and the interval between them."""
        start = self.array(states[row - 1 : row]).requires_grad_()
        solve = self._new_solve(self.tries * (1 + start.numel()))
        (end,) = self._one_interval(solve, np.array([row - 1]), start)
        by_parameters, by_start = zip(*(self._differentiate(y, start) for y in end), strict=True)
        own = np.pad(as_numpy(torch.stack(by_parameters)), [(0, 0), (0, len(end))])
        return own + as_numpy(torch.cat(by_start)) @ before

    def _differentiate(self, output: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        *by_parameters, by_starts = torch.autograd.grad(
            output, [*self.parameters, starts], retain_graph=True, materialize_grads=True
        )
        flat = [each.ravel().to(self.like) for each in by_parameters]
        return torch.cat([self.like.new_empty(0), *flat]), by_starts

    @contextmanager
    def _holding(self, parameters: Tensor) -> Iterator[None]:
        """Lend the field these parameters. Afterwards it is as it was, buffers and all."""
        tensors = [*self.parameters, *self.field.buffers()]
        saved = [each.detach().clone() for each in tensors]
        try:
            self.field.set_vector(parameters)
            with torch.enable_grad():
                yield
        finally:
            with torch.no_grad():
                for tensor, before in zip(tensors, saved, strict=True):
                    tensor.copy_(before)

    def solve(self, starts: Tensor) -> Tensor:
        """The state in each row, with the field's parameters as they stand."""
        times, bounds = self.segments.times, self.segments.bounds
        firsts, lengths = bounds[:-1], np.diff(bounds)
        since = times - times[firsts].repeat(lengths)
        alike = np.ptp(lengths) == 0 and not np.ptp(since.reshape(len(firsts), -1), axis=0).any()
        # An input may jump at any output time, so no step may cross one.
        together = alike and not self.field.input_names and not self.solver.step
        if self.rate is None:
            self._get_to_know(starts.detach(), firsts, one_clock=together)
        solve = self._new_solve(self.tries * (1 + self.solver.adjoint))
        if together:
            return self._whole(solve, firsts, since[: lengths[0]], starts)

        pieces, rows, states = [starts], [firsts], starts
        for interval in range(lengths.max() - 1):  # Each segment crosses its own in one unit.
            states = states[self.array(lengths[lengths > interval] > interval + 1)]
            rows.append(firsts[lengths > interval + 1] + interval + 1)
            pieces.append(states := self._one_interval(solve, rows[-1] - 1, states))
        return torch.cat(pieces)[self.array(np.argsort(np.concatenate(rows)))]

    def _get_to_know(self, starts: Tensor, rows: Array, one_clock: bool) -> None:
        """Find out whether the field reads the time, and how to call it on a batch."""
        inputs = [self.cubics[self.array(rows)][..., 0]] * bool(self.field.input_names)
        first = torch.tensor(self.segments.times[rows[0]])
        self.reads_time = reads_time(self.field, first, starts[0], *(each[0] for each in inputs))
        origins = self.segments.times[rows]
        self.one_time = not self.reads_time or (one_clock and not np.ptp(origins))
        # Clocks that start alike may part later.
        apart = origins + self.segments.span * np.linspace(0, 1e-3, len(rows))
        self.rate = batch_rate(self.field, self._clocks(apart), starts, *inputs)

    def _clocks(self, values: Array) -> Tensor:
        """Times for the field, in float64 on the CPU: one for all the runs, if that will do."""
        return torch.tensor(values[0] if self.one_time else values)

    def _new_solve(self, tries: int) -> TorchSolve:
        return TorchSolve(self.field, self.solver, self.segments.sizes, tries, self.parameters)

    def _batch_rate(self, origins: Tensor, since: Tensor, u: Tensor, *inputs: Tensor) -> Tensor:
        assert self.rate is not None
        return self.rate(origins + since.cpu() if self.reads_time else origins, u, *inputs)

    def _whole(self, solve: TorchSolve, rows: Array, since: Array, starts: Tensor) -> Tensor:
        """Segments with the same times are one solve, whose steps need not end on those."""
        distinct, repeats = np.unique(since, return_inverse=True)
        states, origins = starts[None], self.segments.times[rows]
        if len(distinct) > 1:
            solve.rate = partial(self._batch_rate, self._clocks(origins))
            solve.real_time = lambda t: origins[0] + t
            stops = np.subtract.outer(self.landmarks, origins).ravel()
            states = solve.run(starts, self.array(distinct), list(stops), self._longest_step())
        return states[self.array(repeats)].transpose(0, 1).flatten(0, 1)

    def _one_interval(self, solve: TorchSolve, rows: Array, starts: Tensor) -> Tensor:
        """From each of these rows to the next, as the solver's time goes from 0 to 1."""
        origins = self.segments.times[rows]
        gaps = self.segments.times[rows + 1] - origins
        if not gaps.any():
            return starts
        clocks, paces, stretch = (
            self._clocks(origins),
            self._clocks(gaps),
            self.array(gaps)[:, None],
        )
        cubics, powers = self.cubics[self.array(rows)], self.array(np.arange(4.0))

        def rate(s: Tensor, u: Tensor) -> Tensor:
            inputs = (
                [(cubics * (s * stretch[..., None]) ** powers).sum(-1)] if cubics.numel() else []
            )
            return stretch * self._batch_rate(clocks, s.cpu() * paces, u, *inputs)

        # The adjoint calls the rate later, so each interval has a solve of its own.
        own = replace(solve, rate=rate, real_time=lambda s: origins[0] + s * gaps[0])
        stops = np.subtract.outer(self.landmarks, origins[gaps > 0]) / gaps[gaps > 0]
        longest = (self.solver.step or self._longest_step()) / gaps.max()
        end = own.run(starts, self.array(np.array([0.0, 1.0])), list(stops.ravel()), longest)[-1]
        solve.tries, solve.step = own.tries, own.step
        return end

    def _longest_step(self) -> float:
        return self.segments.span / FEWEST_STEPS if self.reads_time else math.inf

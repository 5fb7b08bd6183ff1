"""The torchdiffeq engine: any torch module on any device."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchdiffeq import odeint, odeint_adjoint

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.seam import Gradient, Segments, Solver, solve_error
from kanode.errors import KanodeError, SolveError

_EVALUATIONS_PER_STEP = 6


class TorchEngine:
    """Implements `Engine`. It works in the type and on the device of the field's parameters."""

    def __init__(self, field: Field, segments: Segments, solver: Solver) -> None:
        self.field, self.segments, self.solver = field, segments, solver
        self.like = next(field.parameters(), torch.zeros((), dtype=torch.float64)).detach()
        self.parameters = field.trainable()
        self.numbers = field.get_vector()
        self.places = np.arange(len(self.numbers))
        self.tries = solver.tries(segments)
        self.evaluations_left = 0
        precision = 10 * torch.finfo(self.like.dtype).eps
        self.options: dict[str, Any] = {
            "rtol": max(solver.rtol, precision),
            "atol": max(solver.atol, precision) * float(segments.sizes.min()),
        }
        if solver.adjoint:
            self.options["adjoint_params"] = self.parameters

    def trajectories(self, parameters: Array, starts: Array) -> Array:
        with torch.no_grad():
            return _as_array(self._solve_all(parameters, self.like.new_tensor(starts)))

    def differentiator(
        self, numbers: Array, starts: Array, targets: Array, weights: Array
    ) -> Callable[[], Gradient]:
        return partial(self._gradient, numbers, starts, targets, weights)

    @torch.enable_grad()
    def _gradient(
        self, parameters: Array, starts: Array, targets: Array, weights: Array
    ) -> Gradient:
        first_states = self.like.new_tensor(starts).requires_grad_()
        states = self._solve_all(parameters, first_states)
        loss = (states.new_tensor(weights) * (states - states.new_tensor(targets))).square().sum()
        self.evaluations_left = _EVALUATIONS_PER_STEP * int(self.tries.sum())  # For the adjoint.
        by_parameters, by_starts = self._differentiate(loss, first_states)
        return loss.item(), _as_array(states), by_parameters, by_starts

    def sensitivities(
        self, parameters: Array, starts: Array, rows: int, by_starts: bool
    ) -> Iterator[tuple[Array, Array]]:
        states = self.trajectories(parameters, starts)
        count, bounds = starts.shape[1], self.segments.bounds
        at_start = np.hstack([np.zeros((count, len(parameters))), np.eye(count)])
        jacobian = at_start
        for first in range(0, len(states), rows):
            block = []
            for row in range(first, min(first + rows, len(states))):
                jacobian = at_start if row in bounds else self._chain(row, states, jacobian)
                block.append(jacobian)
            yield states[first : first + rows], np.stack(block)

    @torch.enable_grad()
    def _chain(self, row: int, states: Array, before: Array) -> Array:
        """A row's Jacobian, from that of the row before and the interval between them."""
        start = self.like.new_tensor(states[row - 1]).requires_grad_()
        self.evaluations_left = _EVALUATIONS_PER_STEP * int(self.tries.max()) * len(start)
        end = self._solve_rows(row - 1, row + 1, start)[-1]
        by_parameters, by_start = zip(*(self._differentiate(y, start) for y in end), strict=True)
        return np.pad(by_parameters, [(0, 0), (0, len(start))]) + np.stack(by_start) @ before

    def _differentiate(self, output: Tensor, starts: Tensor) -> tuple[Array, Array]:
        *by_parameters, by_starts = torch.autograd.grad(
            output, [*self.parameters, starts], retain_graph=True, materialize_grads=True
        )
        flat = [_as_array(each).ravel() for each in by_parameters]
        return np.concatenate([np.empty(0), *flat]), _as_array(by_starts)

    def _solve_all(self, parameters: Array, starts: Tensor) -> Tensor:
        self.field.set_vector(parameters)
        solutions = []
        for segment, (first, end) in enumerate(pairwise(self.segments.bounds)):
            self.evaluations_left = _EVALUATIONS_PER_STEP * int(self.tries[segment])
            if self.field.input_names or self.solver.step:
                # An input may jump at any output time, so no step may cross one.
                rows = [starts[segment]]
                for row in range(first, end - 1):
                    rows.append(self._solve_rows(row, row + 2, rows[-1])[-1])
                solutions.append(torch.stack(rows))
            else:
                solutions.append(self._solve_rows(first, end, starts[segment]))
        return torch.cat(solutions)

    def _solve_rows(self, first: int, end: int, start: Tensor) -> Tensor:
        """One call to torchdiffeq, in time counted from the first row."""
        origin, step = float(self.segments.times[first]), self.solver.step
        times, rows = np.unique(self.segments.times[first:end] - origin, return_inverse=True)
        if len(times) == 1:
            return start.expand(end - first, -1)
        cubics = self.like.new_tensor(self.segments.inputs[first])
        powers = torch.arange(4, device=start.device)
        reached = [0.0, start]

        def failure(out_of_steps: bool) -> SolveError:
            time, state = (
                origin + float(torch.as_tensor(reached[0]).detach()),
                _as_array(reached[1]),
            )
            return solve_error(time, state, self.segments.sizes, out_of_steps, bool(step))

        def rate(t: Tensor, u: Tensor) -> Tensor:
            self.evaluations_left -= 1
            if self.evaluations_left < 0:
                raise failure(out_of_steps=True)
            if u.isfinite().all():
                reached[:] = t, u
            return self.field(origin + t, u, cubics @ t**powers if len(cubics) else None)

        options = dict(self.options)
        if step:
            pieces = np.ceil(times[-1] / step * (1 - 1e-9))
            options |= {"method": "rk4", "options": {"step_size": times[-1] / pieces * (1 + 1e-12)}}
        solve = odeint_adjoint if self.solver.adjoint else odeint
        try:
            states = solve(rate, start, torch.tensor(times, device=start.device), **options)
        except AssertionError:  # How torchdiffeq reports an overflow or a vanishing step.
            raise failure(out_of_steps=False) from None
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            message = f"The torch module failed on a state of {len(start)} numbers: {error}"
            raise KanodeError(message) from error
        if not states.isfinite().all():
            raise failure(out_of_steps=False)
        return states[rows]


def _as_array(values: Any) -> Array:
    return values.detach().cpu().double().numpy()

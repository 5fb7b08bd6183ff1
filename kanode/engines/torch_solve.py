"""One call to torchdiffeq, made to behave as the compiled engine does.

It retries a step that gave NaN, never goes past the last time, and says why it failed.
"""

import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchdiffeq import odeint, odeint_adjoint

from kanode.data.trajectory import Array
from kanode.engines.seam import Solver, as_numpy, solve_error
from kanode.errors import KanodeError, SolveError

Rate = Callable[[Tensor, Tensor], Tensor]
SHORTEST_STEP = 1e-14  # Relative to the time, which a shorter one would hardly change.
MOST_EXCESS = 4  # A batch meets the tolerance on average, and each run to within this factor.
_TORCH = str(Path(torch.__file__).parent)


@dataclass
class TorchSolve:
    """Solves from a batch of starts, and is itself the function that torchdiffeq calls.

    Args:
        rate: A function of the solver's time and the states.
        sizes: The typical size of each state, which `solver.atol` is relative to.
        tries: The steps that may be tried, over all calls of `run`.
        parameters: Those that the continuous adjoint differentiates by.
        real_time: From the solver's time to the user's, for messages.
    """

    rate: Rate
    solver: Solver
    sizes: Array
    tries: int
    parameters: Sequence[Tensor] = ()
    real_time: Callable[[float], float] = float
    step: float | None = None  # The size that the last call ended with.

    def run(
        self, start: Tensor, times: Tensor, stops: Sequence[float] = (), longest: float = math.inf
    ) -> Tensor:
        """The states at these times. With a fixed step, `longest` is that step."""
        first, last = self.ends = times[0].item(), times[-1].item()
        self.reached = times[0], start
        options: dict[str, Any] = {"rtol": self.solver.rtol}
        options["atol"] = self.solver.atol * start.real.new_tensor(self.sizes)
        if self.solver.step:
            pieces = math.ceil(abs(last - first) / longest * (1 - 1e-9))
            control: dict[str, Any] = {"step_size": abs(last - first) / pieces * (1 + 1e-12)}
        else:
            control = {
                "step_t": times.new_tensor(np.unique([first, last, *stops])).detach(),
                "max_step": longest,
                "first_step": self.step or self._first_step(times[0], start),
                "dtype": times.dtype,
            }
        if self.solver.adjoint:
            options["adjoint_params"], options["adjoint_options"] = self.parameters, dict(control)
            options["adjoint_atol"] = self.solver.atol * float(self.sizes.min())
        if not self.solver.step:
            control["norm"] = _batch_error
        solve = odeint_adjoint if self.solver.adjoint else odeint
        method = "rk4" if self.solver.step else "dopri5"
        states = solve(self, start, times, method=method, options=control, **options)
        if not states.isfinite().all():
            raise self._failure(out_of_steps=False)
        return states

    def __call__(self, t: Tensor, u: Tensor) -> Tensor:
        low, high = sorted(self.ends)
        try:
            return self.rate(t if low <= t.item() <= high else t.clamp(low, high), u)
        except RuntimeError as error:
            # An error of the user's own passes through. One of torch's is usually about shapes.
            source = traceback.extract_tb(error.__traceback__)[-1].filename
            if type(error) is not RuntimeError or not source.startswith(_TORCH):
                raise
            message = f"The torch module failed on a state of {u.shape[-1]} numbers: {error}"
            raise KanodeError(message) from error

    def callback_step(self, t: Tensor, u: Tensor, size: Tensor) -> None:
        """torchdiffeq calls this before each try, and so before any assertion of its own fails."""
        now, step, (first, last) = t.item(), abs(size.item()), self.ends
        self.tries -= 1
        if not u.isfinite().all():
            raise self._failure(out_of_steps=False)
        self.reached, self.step = (t, u), step
        if self.tries < 0 or step < max(SHORTEST_STEP * abs(now), 1e-40 * abs(last - first)):
            raise self._failure(out_of_steps=self.tries < 0)

    def callback_step_adjoint(self, t: Tensor, augmented: tuple[Tensor, ...], size: Tensor) -> None:
        self.tries -= 1
        stuck = self.tries < 0 or abs(size.item()) <= SHORTEST_STEP * abs(t.item())
        if stuck or not all(part.isfinite().all() for part in augmented):
            raise SolveError(
                f"The continuous adjoint failed at t = {self.real_time(t.item()):.6g}. It solves "
                "the equations backwards, which is unstable wherever they forget their start. "
                "Leave out adjoint=True, or give times that are closer together."
            )

    @torch.no_grad()
    def _first_step(self, t: Tensor, start: Tensor) -> float:
        """The time in which the states change by about a hundredth of their size."""
        pace = (
            (self(t, start).abs() / (start.abs() + start.real.new_tensor(self.sizes))).max().item()
        )
        span = abs(self.ends[1] - self.ends[0])
        return min(0.01 / pace, span / 10) if 0 < pace < math.inf else span / 1000

    def _failure(self, out_of_steps: bool) -> SolveError:
        time, state = self.real_time(self.reached[0].item()), as_numpy(self.reached[1].abs())
        return solve_error(time, state, self.sizes, out_of_steps, self.solver, "torch")


def _batch_error(errors: Tensor) -> Tensor:
    """The batch's error, in which no run may hide. A step that gave NaN is too long."""
    by_run = torch.atleast_1d(errors.detach()).abs().square().mean(-1)
    return torch.maximum(by_run.mean(), by_run.max() / MOST_EXCESS**2).sqrt().nan_to_num(math.inf)

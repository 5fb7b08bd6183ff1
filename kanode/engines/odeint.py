"""torchdiffeq's call on the compiled engine, for a loss and a training loop of your own."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
lazy import torchdiffeq

from kanode.data.columns import input_table
from kanode.data.trajectory import Array, as_times
from kanode.dynamics.field import Field
from kanode.engines.choice import choose_engine, engine_for
from kanode.engines.seam import FEWEST_STEPS, METHODS, Engine, Segments, Solver, as_numpy
from kanode.errors import KanodeError
from kanode.networks.kan import KAN
from kanode.networks.mlp import MLP
lazy from kanode.engines.compiled.program import translate
lazy from kanode.engines.torch_batch import reads_time
lazy from kanode.engines.torch_engine import TorchEngine
lazy from kanode.engines.torch_solve import TorchSolve

# Our methods, and torchdiffeq's default, which keeps the same promise of accuracy as Tsit5.
_OUR_METHODS = {None: "auto", "dopri5": "auto"} | {each: each for each in METHODS}
MOST_STEPS = 100_000
_solver = lru_cache(maxsize=8)(Solver)  # Checking its settings takes longer than a small solve.


def odeint(
    func: nn.Module | Callable[[Tensor, Tensor], Tensor],
    y0: Tensor,
    t: Tensor | ArrayLike,
    rtol: float = 1e-7,
    atol: float = 1e-9,
    *,
    method: str | None = None,
    options: dict[str, Any] | None = None,
    inputs: ArrayLike | None = None,
) -> Tensor:
    """The solution from `y0` at each of the times `t`: shape (times, \\*batch, states).

    It is differentiable in the model's parameters and in `y0`, so it serves any loss and any
    torch optimiser. The compiled engine does the work if ``func.engine()`` says that it can, and
    the times rise and need no gradient. Otherwise torchdiffeq does.

    Args:
        func: An `ODEModel`, a `KAN` or an `MLP` alone, or any function of (t, y).
        y0: The first states, of shape (\\*batch, states).
        t: The times, which all the batch shares. The first is that of `y0`.
        rtol: The error allowed in a step, relative to the state.
        atol: The error allowed near zero.
        method: As in `Solver`. Any other of torchdiffeq's methods is left to torchdiffeq.
        options: torchdiffeq's options. With any, the call is left to torchdiffeq.
        inputs: The model's inputs, with a row for each time.
    """
    if not isinstance(y0, Tensor) or not (y0.is_floating_point() or y0.is_complex()):
        raise KanodeError("y0 must be a tensor of floating-point numbers.")
    if not callable(func):
        raise KanodeError("odeint takes a model or a function of (t, y), then y0 and then t.")
    rate: Any = Field(func) if isinstance(func, KAN | MLP) else func
    is_field = isinstance(rate, Field)
    if (inputs is not None) != bool(is_field and rate.input_names):
        raise KanodeError("inputs= goes with a model that has inputs, and such a model needs it.")
    if is_field and rate.complex_states and y0.is_complex():
        real = torch.cat([y0.real, y0.imag], dim=-1)
        states = odeint(func, real, t, rtol, atol, method=method, options=options, inputs=inputs)
        return torch.complex(*states.chunk(2, dim=-1))

    t = t if isinstance(t, Tensor) else torch.tensor(np.asarray(t, float))
    is_ours = method in _OUR_METHODS and not options
    times = as_numpy(t)
    falls = t.ndim == 1 and len(t) > 1 and times[-1] < times[0]
    solver = _solver(rtol, atol, max_steps=MOST_STEPS, method=_OUR_METHODS.get(method, "auto"))
    if is_field and is_ours and y0.is_cpu and not (falls or t.requires_grad or y0.is_complex()):
        is_compiled = choose_engine(rate, solver).name == "compiled"
        if is_compiled or inputs is not None:
            return _on_our_engines(func, rate, y0, times, solver, inputs, is_compiled)
    as_times(-times if falls else times)
    if inputs is not None or solver.method == "implicit":
        raise KanodeError(
            "Inputs and the implicit method need an ODEModel, rising times without a gradient, "
            "and none of torchdiffeq's own methods or options."
        )
    if not is_ours:
        return torchdiffeq.odeint(rate, y0, t, rtol=rtol, atol=atol, method=method, options=options)
    return _on_torchdiffeq(rate, y0, t, solver)


def _on_torchdiffeq(rate: Any, y0: Tensor, t: Tensor, solver: Solver) -> Tensor:
    if len(t) == 1:
        return y0[None]
    if (t[1:] == t[:-1]).any():
        raise KanodeError("torchdiffeq must solve this, and needs times that all differ.")
    t = t.to(y0.device, y0.real.dtype if y0.is_mps else torch.float64)
    stops, longest = [], np.inf
    if isinstance(rate, Field) and reads_time(rate, t[0].detach(), y0.detach()):
        stops, longest = rate.landmarks(), abs((t[-1] - t[0]).item()) / FEWEST_STEPS
    return TorchSolve(rate, solver, np.ones(()), MOST_STEPS).run(y0, t, stops, longest)


def _on_our_engines(
    owner: Any, field: Field, y0: Tensor, t: Array, solver: Solver, inputs: Any, is_compiled: bool
) -> Tensor:
    count, t = field.channels * field.cells, t if t.ndim == 1 else as_times(t)
    if y0.shape[-1:] != (count,):
        raise KanodeError(f"The last axis of y0 must hold {count} states; its shape is {y0.shape}.")
    starts = y0.reshape(-1, count)
    if not len(starts):
        return y0.expand(len(t), *y0.shape)
    table = input_table(inputs, field.input_names, len(t))
    if is_compiled:
        parameters = list(field.parameters())
        problem = _problem(owner, field, parameters, t, table, len(starts), solver)
        states = _Solve.apply(problem, starts, *parameters)
    else:
        rows = TorchEngine(field, _segments(field, t, table, len(starts)), solver).solve(starts)
        states = rows.unflatten(0, (len(starts), -1)).transpose(0, 1).to(y0)
    return states if y0.ndim == 2 else states.reshape(len(t), *y0.shape)


def _segments(field: Field, t: Array, inputs: Array, batch: int) -> Segments:
    cubics = np.tile(field.input_cubics(as_times(t), inputs), (batch, 1, 1))
    bounds, sizes = len(t) * np.arange(batch + 1), np.ones(field.channels * field.cells)
    return Segments(np.tile(t, batch), cubics, bounds, sizes, t[-1] - t[0])


class _Problem:
    """An engine for one form of a model and one set of times. The weights come with each solve."""

    def __init__(self, form: Any, setting: Any, translation: Any, engine: Engine) -> None:
        self.form, self.setting, self.translation, self.engine = form, setting, translation, engine
        self.lock = threading.Lock()  # The engine works in its own memory.


# Setting up costs more than a small solve, so each model keeps its last problem.
_problems: WeakKeyDictionary[nn.Module, _Problem] = WeakKeyDictionary()


def _problem(
    owner: nn.Module,
    field: Field,
    parameters: list[nn.Parameter],
    t: Array,
    inputs: Array,
    batch: int,
    solver: Solver,
) -> _Problem:
    form, last = _form(field), _problems.get(owner)
    setting = t.tobytes(), inputs.tobytes(), batch, solver, field.landmarks()
    same_form = last is not None and last.form == form
    if last and same_form and last.setting == setting:
        return last
    whole = field.training_only(parameters)
    translation = last.translation if last and same_form else translate(whole)
    engine = engine_for(whole, _segments(field, t, inputs, batch), solver, translation)
    _problems[owner] = _Problem(form, setting, translation, engine)
    return _problems[owner]


def _form(field: Field) -> list[Any]:
    """All that the field's program depends on, apart from the values of its parameters."""
    scaling = field.scaling and [each.tobytes() for each in field.scaling]
    roles = field.names, field.input_names, field.learned, field.arguments, field.interpolate
    form: list[Any] = [scaling, repr(roles), field.grid, field.time_dependent, field.complex_states]
    form.append(field.physics and dict(field.physics.formulas))
    for part in field.modules():
        settings = map(vars(part).get, ("basis", "multiply", "activation", "constant_names"))
        form += [
            type(part),
            *settings,
            *(getattr(each, "shape", 0) for each in part._parameters.values()),
        ]
    return form


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, problem: _Problem, starts: Tensor, *parameters: Tensor) -> Tensor:
        flat = [as_numpy(each).ravel() for each in (*parameters, starts)]
        whole, count = np.concatenate(flat), starts.numel()  # A copy, for the way back.
        context.problem = problem
        context.given = whole[:-count], whole[-count:].reshape(starts.shape)
        context.shapes = [each.shape for each in parameters]
        with problem.lock:
            rows = problem.engine.trajectories(*context.given)
            states = rows.reshape(len(starts), -1, starts.shape[1]).swapaxes(0, 1).copy()
        return torch.from_numpy(states).to(starts.dtype)

    @staticmethod
    @once_differentiable
    def backward(context: Any, by_states: Tensor) -> Any:
        by_rows = by_states.double().numpy().swapaxes(0, 1).reshape(-1, by_states.shape[-1])
        with context.problem.lock:
            by_parameters, by_starts = context.problem.engine.pull_back(*context.given, by_rows)
            gradients, used = [torch.from_numpy(by_starts.copy())], 0
        for shape in context.shapes:
            own = by_parameters[used : (used := used + shape.numel())]
            gradients.append(torch.from_numpy(own.reshape(shape)))
        return None, *gradients

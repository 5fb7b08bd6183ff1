"""Epochs of Adam in kanode and in torchdiffeq, behind the interface that all the rivals share."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from torchdiffeq import odeint
from torchdiffeq._impl.odeint import SOLVERS
from torchdiffeq._impl.solvers import FixedGridODESolver

import kanode
from benchmarks.cases import TIMING_RATE, Case
from kanode.data.trajectory import Array
from kanode.engines.compiled.tsit5 import A
from kanode.training.objective import Objective

# Runs that many epochs from the case's weights, and returns the last loss and gradient.
Epochs = Callable[[int], tuple[float, Array]]
ADAM = partial(kanode.Adam, TIMING_RATE)


def tsit5_step(rate: Callable[[Any], Any], u: Any, h: float) -> Any:
    """One step with its six stages unrolled, for JAX arrays or torch tensors."""
    stages, state = [], u
    for row in A[1:].tolist():
        stages.append(rate(state))
        state = sum((h * a * k for a, k in zip(row, stages, strict=False)), u)
    return state


def with_kanode(case: Case, optimiser: Callable[..., Any] = ADAM) -> Callable[[int], Any]:
    """Runs that many epochs through `kanode.train`, and returns the history."""
    model, data, weights = deepcopy(case.model), case.data, case.model.get_vector()

    def epochs(count: int) -> Any:
        model.set_vector(weights)
        history = kanode.train(
            model, data, optimiser(epochs=count), solver=case.solver, progress=False
        )
        if len(history.loss) < count:
            raise RuntimeError(f"{case.title}: training stopped early, so it cannot be timed.")
        return history

    return epochs


def kanode_gradient(case: Case) -> Array:
    objective = Objective(case.model, case.data, case.solver, kanode.Shooting())
    return objective.loss_and_gradient(objective.initial)[1]


class _FixedTsit5(FixedGridODESolver):
    """torchdiffeq has no Tsit5. This gives it the same steps, free of error control."""

    order = 5

    def _step_func(self, func: Any, t0: Any, dt: Any, t1: Any, y0: Any) -> tuple[Any, None]:
        return tsit5_step(lambda u: func(t0, u), y0, float(dt)) - y0, None


def with_torchdiffeq(case: Case) -> Epochs:
    """Backpropagation through `odeint`, which is faster here than its adjoint."""
    SOLVERS["fixed_tsit5"] = _FixedTsit5
    y, every = torch.tensor(case.targets), case.substeps or 1
    t = torch.linspace(0, case.t[-1], case.steps + 1, dtype=torch.float64)
    adaptive = {"method": "dopri5", "rtol": case.solver.rtol, "atol": case.atol}
    options = {"method": "fixed_tsit5"} if case.substeps else adaptive

    def epochs(count: int) -> tuple[float, Array]:
        model = deepcopy(case.model)
        weights = list(model.network.parameters())
        adam = torch.optim.Adam(weights, TIMING_RATE)
        for _ in range(count):
            adam.zero_grad()
            loss = (odeint(model, y[0], t, **options)[::every] - y).square().mean()
            loss.backward()
            adam.step()
        return loss.item(), np.concatenate([each.grad.numpy().ravel() for each in weights])

    return epochs

"""A loss and its gradient in a user's own torch loop, and the torch engine on many runs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import torchdiffeq

import kanode
from benchmarks.timing import marginal_seconds, repeated
from kanode import KAN, MLP
from kanode.training.objective import Objective

TOLERANCES = {"rtol": 1e-7, "atol": 1e-9}  # The defaults of both.
SAME_GRADIENT = 1e-4
# Each shape's network, batch and times.
SHAPES: dict[str, tuple[Callable[[], Any], int, int]] = {
    "KAN [3, 8, 3]": (lambda: KAN([3, 8, 3], init_scale=0.5), 4, 30),
    "KAN [2, 10, 2]": (lambda: KAN([2, 10, 2], init_scale=0.5), 1, 36),
    "KAN [3, 8, 3], large batch": (lambda: KAN([3, 8, 3], init_scale=0.5), 256, 30),
    "KAN [3, 8, 3], long": (lambda: KAN([3, 8, 3], init_scale=0.5), 4, 1000),
    "KAN [41, 10, 41]": (lambda: KAN([41, 10, 41], init_scale=0.5), 4, 10),
    "MLP [2, 50, 2]": (lambda: MLP([2, 50, 2], init_scale=1), 20, 10),
}


def measure_odeint() -> Iterator[tuple[str, dict[str, Any]]]:
    for name, (build, batch, times) in SHAPES.items():
        model, t = kanode.ODEModel(build()), torch.linspace(0, 3, times, dtype=torch.float64)
        y0 = torch.tensor(np.random.default_rng(0).normal(size=(batch, len(model.names))))
        rivals = {"kanode": kanode.odeint, "torchdiffeq": torchdiffeq.odeint}
        steps = {key: partial(_gradient, solve, model, y0, t) for key, solve in rivals.items()}
        ours, theirs = (torch.cat([part.ravel() for part in step()]) for step in steps.values())
        difference = float((ours - theirs).norm() / theirs.norm())
        if not difference < SAME_GRADIENT:
            raise RuntimeError(f"{name}: the gradients differ by {difference:.1e}.")
        seconds = marginal_seconds({key: repeated(step) for key, step in steps.items()})
        yield name, {"batch": batch, "times": times, "seconds": seconds, "difference": difference}


def _gradient(solve: Any, model: Any, y0: Any, t: Any) -> Any:
    loss = solve(model, y0, t, **TOLERANCES).square().mean()
    return torch.autograd.grad(loss, list(model.parameters()))


def measure_torch_engine(runs: int = 64) -> Iterator[tuple[str, dict[str, Any]]]:
    """Beside one batched call to torchdiffeq, at the same tolerances."""
    generator = torch.Generator().manual_seed(0)
    dense = torch.nn.Sequential(torch.nn.Linear(3, 32), torch.nn.Tanh(), torch.nn.Linear(32, 3))
    for weight in dense.double().parameters():
        torch.nn.init.normal_(weight, std=0.3, generator=generator)
    t, y0 = np.linspace(0, 3, 30), np.random.default_rng(0).normal(size=(runs, 3))
    data = [kanode.Trajectory(t, np.tile(start, (len(t), 1))) for start in y0]
    solver = kanode.Solver(engine="torch", **TOLERANCES)
    for name, network in {
        "KAN": KAN([3, 8, 3], init_scale=0.5),
        "torch.nn.Sequential": dense,
    }.items():
        model = kanode.ODEModel(network).named_for(data)
        objective = Objective(model, data, solver, kanode.Shooting())
        steps = {
            "kanode": objective.differentiator(objective.pack(objective.initial)),
            "torchdiffeq": partial(_gradient, _plain, network, torch.tensor(y0), torch.tensor(t)),
        }
        seconds = marginal_seconds({key: repeated(step) for key, step in steps.items()})
        yield name, {"runs": runs, "seconds": seconds}


def _plain(network: Any, *arguments: Any, **options: Any) -> Any:
    return torchdiffeq.odeint(lambda _, y: network(y), *arguments, **options)

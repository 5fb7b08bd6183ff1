"""A field's rate for a batch of runs, even if the user's code was written for one."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from kanode.dynamics.field import Field
from kanode.networks.writing import own_obstacle

# From the times (one for all, or one for each run), the states and the inputs, to the rates.
BatchRate = Callable[..., Tensor]


@torch.no_grad()
def batch_rate(field: Field, t: Tensor, u: Tensor, *inputs: Tensor) -> BatchRate:
    """The quickest way to call the field that agrees with one run at a time, on this sample.

    Code such as ``u[0]`` or ``u.sum()`` means something else in a batch, and raises no error.
    """

    def one_by_one(t: Tensor, u: Tensor, *inputs: Tensor) -> Tensor:
        return torch.stack(list(map(field, t.expand(len(u)), u, *inputs, strict=True)))

    def mapped(t: Tensor, u: Tensor, *inputs: Tensor) -> Tensor:
        return torch.vmap(field)(t.expand(len(u)), u, *inputs)

    if len(u) == 1:
        return one_by_one
    # Runs that start alike would hide a mixture of them.
    jitter = torch.rand(u.shape, generator=torch.Generator().manual_seed(0)).to(u)
    u, rows = u + 0.01 * jitter * (u.abs() + u.abs().max() + 1e-3), [0, len(u) // 2, -1]
    for candidate in (field, mapped):
        with suppress(Exception):  # The real solve will raise any error that matters.
            sample = t.expand(len(u))[rows], u[rows], *(each[rows] for each in inputs)
            together = candidate(t, u, *inputs)
            if together.shape == u.shape and _agree(together[rows], one_by_one(*sample)):
                return candidate
    return one_by_one


def _agree(these: Tensor, those: Tensor) -> bool:
    return bool(((these - those).abs() <= 1e-5 * those.abs().amax(0)).all())


@torch.no_grad()
def reads_time(field: Field, t: Tensor, u: Tensor, *inputs: Tensor) -> bool:
    """Whether the rate depends on the time. Only running the user's own code can tell."""
    if field.uses_time:
        return True
    readings = []

    class Watched(Tensor):
        @classmethod
        def __torch_function__(
            cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if func.__name__ != "__get__":  # Its type or its shape says nothing of its value.
                readings.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    watched = t.to(u.dtype).as_subclass(Watched)
    with suppress(Exception):
        if field.torch_term is not None:
            field.torch_term(watched, field.torch_term_state(u))
        if own_obstacle(field):
            field(watched, u, *inputs)
        return bool(readings)
    return True

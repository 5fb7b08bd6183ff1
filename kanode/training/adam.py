"""Adam (Kingma and Ba, 2015), the paper's optimiser."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import torch

from kanode.engines.compiled.jit import Matrix, Vector, entry_point, inlined
from kanode.errors import SolveError, check_count, check_positive
from kanode.training.history import Epoch
from kanode.training.objective import Objective

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
MOST_RETREATS = 40


@dataclass(frozen=True)
class Adam:
    """Full-batch Adam. A step whose solve fails is halved until it works.

    Args:
        lr: The learning rate.
        epochs: The number of epochs; each is one solve, one gradient and one step.
        l1: The weight of the L1 penalty on the network's parameters (Eq. 12).
        target_loss: Stop early at this loss.
        final_lr: If given, the rate falls geometrically to this by the last epoch.
    """

    lr: float = 2e-3
    epochs: int = 10_000
    l1: float = 0.0
    target_loss: float = 0.0
    final_lr: float | None = None

    def __post_init__(self) -> None:
        check_positive("lr", self.lr)
        check_count("epochs", self.epochs)
        check_positive("l1", self.l1, or_zero=True)
        check_positive("target_loss", self.target_loss, or_zero=True)
        if self.final_lr is not None:
            check_positive("final_lr", self.final_lr)

    def run(self, objective: Objective) -> Iterator[Epoch]:
        unknowns = objective.pack(objective.initial)  # The padding has no gradient, so it stays.
        loss_and_gradient = objective.differentiator(unknowns)
        memory = objective.engine.array(np.zeros((3, len(unknowns))))
        l1 = np.zeros(len(unknowns))
        l1[objective.parameter_slots] = self.l1 * objective.is_weight
        l1, on_torch = objective.engine.array(l1), isinstance(unknowns, torch.Tensor)
        take_step, sign = (_step_on_device, torch.sign) if on_torch else (_take_step, np.sign)
        mean, _, previous = memory
        decay = ((self.final_lr or self.lr) / self.lr) ** (1 / self.epochs)
        caution = 1.0  # Shrinks the rate after a failure, and then slowly recovers.
        loss, gradient = loss_and_gradient()
        failures = 0
        for step in count(1):
            penalty = 0.0
            if self.l1:
                penalty = float(abs(l1 * unknowns).sum())
                gradient += l1 * sign(unknowns)
            yield unknowns, loss, loss + penalty, failures

            take_step(unknowns, gradient, memory, float(self.lr * decay**step * caution), step)
            failures = 0
            while True:
                try:
                    loss, gradient = loss_and_gradient()
                    if math.isfinite(loss):
                        break
                except SolveError:
                    pass
                if failures == MOST_RETREATS:
                    return
                unknowns[:] = (unknowns + previous) / 2
                mean[:], caution, failures = 0, caution / 2, failures + 1
            if caution < 1:
                caution = min(1.0, caution * 1.05)


@inlined
def _stepped(x: Any, slope: Any, mean: Any, square: Any, rate: float, unbias: float) -> Any:
    """Adam's update, of one number or of a whole tensor."""
    mean = BETA1 * mean + (1 - BETA1) * slope
    square = BETA2 * square + (1 - BETA2) * slope**2
    return mean, square, x, x - rate * mean / ((unbias * square) ** 0.5 + EPSILON)


@entry_point
def _take_step(unknowns: Vector, gradient: Vector, memory: Matrix, rate: float, step: int) -> None:
    mean, square, previous = memory[0], memory[1], memory[2]
    rate, unbias = rate / (1 - BETA1**step), 1 / (1 - BETA2**step)
    for i in range(len(unknowns)):
        stepped = _stepped(unknowns[i], gradient[i], mean[i], square[i], rate, unbias)
        mean[i], square[i], previous[i], unknowns[i] = stepped


def _step_on_device(unknowns: Any, gradient: Any, memory: Any, rate: float, step: int) -> None:
    rate, unbias = rate / (1 - BETA1**step), 1 / (1 - BETA2**step)
    stepped = _stepped.py_func(unknowns, gradient, *memory[:2], rate, unbias)
    memory[0], memory[1], memory[2], unknowns[:] = stepped

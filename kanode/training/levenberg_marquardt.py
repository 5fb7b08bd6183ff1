"""Levenberg-Marquardt: Gauss-Newton steps, damped until they lower the loss."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError, check_count, check_positive
from kanode.training.history import Epoch
from kanode.training.linearised import one_thread, smaller_form
from kanode.training.objective import Objective

LEAST_DAMPING, MOST_DAMPING = 1e-15, 1e10


@dataclass(frozen=True)
class LevenbergMarquardt:
    """A second-order optimiser for models of up to some thousands of parameters.

    Args:
        epochs: The most epochs; each is one Jacobian and one step.
        target_loss: Stop early at this loss.
        ridge: The weight of a penalty on the sum of the network's squared parameters.
        tolerance: Stop when `patience` steps together lower the loss by less than this fraction.
        patience: See `tolerance`.
        damping: The first damping, relative to the curvature. Use less near a solution.
    """

    epochs: int = 2000
    target_loss: float = 0.0
    ridge: float = 0.0
    tolerance: float = 1e-6
    patience: int = 10
    damping: float = 1.0

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs)
        check_count("patience", self.patience)
        check_positive("damping", self.damping)
        for name in ("target_loss", "ridge", "tolerance"):
            check_positive(name, getattr(self, name), or_zero=True)

    def run(self, objective: Objective) -> Iterator[Epoch]:
        linearise, ridge = smaller_form(objective), self.ridge * objective.is_weight
        unknowns, prior, damping, failures = objective.initial, objective.prior, self.damping, 0
        loss, metric = objective.loss(unknowns), np.zeros(len(unknowns))
        recent: deque[float] = deque(maxlen=self.patience + 1)

        def penalty(unknowns: Array) -> float:
            return (ridge * (unknowns - prior)) @ (unknowns - prior)

        with one_thread():
            total = loss + penalty(unknowns)
            while True:
                yield objective.pack(unknowns), loss, total, failures
                recent.append(total)
                if len(recent) > self.patience and total >= recent[0] * (1 - self.tolerance):
                    return
                with np.errstate(all="ignore"):  # An overflow only makes a step fail.
                    system, pull = linearise(objective, unknowns), ridge * (unknowns - prior)
                    metric = _metric(system.curvature, objective.is_weight, metric)
                    failures, growth = 0, 2.0
                    while True:
                        try:
                            step = system.step(ridge + damping * metric, pull)
                            loss = objective.loss(unknowns + step)
                            gain = total - (loss + penalty(unknowns + step))
                            if gain > 0:
                                break
                        except SolveError:
                            failures += 1
                        except np.linalg.LinAlgError:
                            pass
                        damping, growth = damping * growth, growth * 2
                        if damping > MOST_DAMPING:
                            return
                    # Nielsen's rule: trust the linear model more when it foretold the gain.
                    foretold = step @ (damping * metric * step - system.gradient - pull)
                    change = max(1 / 3, 1 - (2 * min(gain / foretold, 1.0) - 1) ** 3)
                damping = max(LEAST_DAMPING, damping * min(change, 2.0))
                unknowns = unknowns + step
                total = loss + penalty(unknowns)


def _metric(curvature: Array, is_weight: Array, before: Array) -> Array:
    """How strongly each unknown is damped.

    Constants and start values have units, so each is damped by the largest curvature it has had
    (Moré). A network's weights share one value: one that does nothing yet must not be set free.
    """
    metric = np.maximum(curvature, 0.5 * before)
    if is_weight.any():
        metric[is_weight] = before[is_weight][0] or curvature[is_weight].mean()
    return np.where(metric > 0, metric, 1.0)

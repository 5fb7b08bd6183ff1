"""What an optimiser reports after each epoch, and what training reports at the end."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from kanode.data.trajectory import Array
from kanode.training.objective import Objective

# The packed unknowns, their loss, the loss plus any penalty, and the failed solves on the way.
Epoch = tuple[Any, float, float, int]


class Optimiser(Protocol):
    @property
    def epochs(self) -> int: ...

    @property
    def target_loss(self) -> float: ...

    def run(self, objective: Objective) -> Iterator[Epoch]:
        """Yield the start and then each improvement or step, for as long as there are any."""


@dataclass
class History:
    """The course of training. Losses are mean squared errors, without any penalty.

    Attributes:
        loss: One value for each epoch, from before that epoch's step.
        test_epochs: The epochs at which the test loss was recorded.
        test_loss: The test loss at those epochs. It is infinite where the solve failed.
        best_epoch: The epoch whose weights the model keeps: the least loss plus penalty. The
            last epoch also stands for the weights after its step.
        failed_steps: The steps that were taken back because their solve failed.
        stopped: Why training ended: "epochs", "target", "stalled" or "interrupted".
        seconds: The wall time.
        best_loss: The loss of the weights that the model keeps.
    """

    loss: Array
    test_epochs: Array
    test_loss: Array
    best_epoch: int
    failed_steps: int
    stopped: str
    seconds: float
    best_loss: float

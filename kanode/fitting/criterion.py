"""The information criterion by which every choice between models of different sizes is made."""

import numpy as np


def information[Number](loss: Number, evidence: float, size: float = 0) -> Number:
    """The Bayesian information criterion. Low is good, and a gap of 6 is strong evidence.

    Args:
        loss: The mean squared error, or an array of them.
        evidence: How many independent values that is the mean of.
        size: The number of fitted constants.
    """
    return evidence * np.log(loss) + size * np.log(evidence)  # type: ignore[call-overload]


def crowding(fitted: int, count: int) -> float:
    """What to add when `count` values are few for the numbers fitted to them, as in AICc."""
    spare = count - fitted - 1
    return 2 * fitted * (fitted + 1) / max(spare, 1e-3)

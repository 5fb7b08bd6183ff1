"""The one rule for verdicts, and its thresholds, as the book's protocol sets them out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from kanode.paper.statistics import spread
from kanode.paper.wording import Style

FEWEST_SEEDS = 5  # With fewer, even the least and the greatest value miss 90% confidence.

LOSS_FACTOR = 3  # How much worse than the paper's a loss, or a ratio of losses, may be.
FAR = 10  # The ratio that "far worse" or "a collapse" asks for.
MOST_OF = 0.75  # Of another ratio or a slope, and of the networks that a claim covers.
FITS, AGREES = 0.01, 0.05  # What a plot hides: relative errors on the training data, and elsewhere.
CAPTURES = 0.2  # The relative error in a rate that still "captures the dynamics".


class Verdict(StrEnum):
    REPLICATED = "replicated"
    NOT_REPLICATED = "not replicated"
    UNDECIDED = "undecided"
    NOT_COMPARABLE = "not comparable"
    NOT_JUDGED = "not judged"  # This machine cannot make the runs.


FIRM = Verdict.REPLICATED, Verdict.NOT_REPLICATED


@dataclass(frozen=True)
class Threshold:
    """The values that bear a claim out."""

    least: float = -math.inf
    most: float = math.inf

    @property
    def worst(self) -> float:
        """What a seed that failed counts as."""
        return math.inf if self.most < math.inf else -math.inf

    def describe(self, style: Style) -> str:
        ends = {"at least": self.least, "at most": self.most}
        return " and ".join(
            f"{word} {style(end)}" for word, end in ends.items() if math.isfinite(end)
        )


def verdict(values: Sequence[float], threshold: Threshold | None, exact: bool = False) -> Verdict:
    """Judge one value for each seed, or one `exact` value that involves no training."""
    if threshold is None:
        return Verdict.NOT_COMPARABLE
    _, low, high = spread(values)
    if len(values) < FEWEST_SEEDS and not exact:
        return Verdict.UNDECIDED
    if threshold.least <= low and high <= threshold.most:
        return Verdict.REPLICATED
    if high < threshold.least or threshold.most < low:
        return Verdict.NOT_REPLICATED
    return Verdict.UNDECIDED

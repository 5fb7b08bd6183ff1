"""Cut runs into the segments that are solved, each from its own start."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import check_count, check_positive


@dataclass(frozen=True)
class Shooting:
    """Where the solves start. By default each run is one solve from its first row.

    Start values that were not measured are always fitted.

    Args:
        window: Restart every `window` intervals (multiple shooting). Short solves cannot drift
            far from the data, which makes long, unstable or chaotic runs trainable.
        fit_starts: Fit the measured start values too. Use this if the data are noisy.
        continuity: The weight of the jump from one segment to the next, relative to a data point.
    """

    window: int | None = None
    fit_starts: bool = False
    continuity: float = 1.0

    def __post_init__(self) -> None:
        check_positive("continuity", self.continuity, or_zero=True)
        if self.window is not None:
            check_count("window", self.window)

    def cut(self, lengths: list[int]) -> Cuts:
        """Cut runs of these lengths, whose samples are numbered end to end."""
        samples, opens, joins = [], [], []
        for offset, length in zip(np.cumsum([0, *lengths]), lengths, strict=False):
            window = self.window or length
            # A restart appears twice: it ends one segment and starts the next.
            restarts = np.arange(window, length - 1, window)
            rows = np.sort(np.concatenate([np.arange(length), restarts]))
            repeated = np.diff(rows) == 0
            samples.append(offset + rows)
            opens.append(np.append(True, repeated))
            joins.append(np.append(repeated, False))
        first_rows = np.flatnonzero(np.concatenate(opens))
        rows = np.concatenate(samples)
        return Cuts(rows, np.append(first_rows, len(rows)), np.flatnonzero(np.concatenate(joins)))


class Cuts(NamedTuple):
    samples: Array  # The sample that each row stands for.
    bounds: Array  # The first row of each segment, and then the number of rows.
    joins: Array  # The rows that end a segment and must meet the start of the next.

"""Numbers as the book prints them: two significant figures, and no digit that means nothing."""

import math
from collections.abc import Callable

from numpy.typing import ArrayLike

from kanode.paper.statistics import spread

Style = Callable[[float], str]

LEAST_SHOWN = 1e-6  # A relative error below the solver's tolerance means nothing.
LOST = 0.5  # A long simulation this far off may be chaotic, and then rounding sets its error.


def plain(value: float) -> str:
    """Two significant figures, written out."""
    return f"{float(f'{value:.1e}'):,g}" if math.isfinite(value) else "failed"


def scientific(value: float) -> str:
    return f"{value:.1e}" if math.isfinite(value) else "failed"


def percentage(error: float) -> str:
    if 0 < error < LEAST_SHOWN:
        return f"under {LEAST_SHOWN:.4%}"
    return f"{plain(100 * error)}%" if math.isfinite(error) else "failed"


def long_range_percentage(error: float) -> str:
    return f"over {LOST:.0%}" if error > LOST else percentage(error)


def summary(values: ArrayLike, style: Style = plain) -> str:
    """The median over seeds, and its interval if that shows."""
    median, low, high = map(style, spread(values))
    return median if low == high else f"{median} ({low} to {high})"

"""Relative errors as text, for errors that range from rounding to blow-up."""

import math

import numpy as np
from numpy.typing import ArrayLike

from kanode.paper.statistics import spread

LEAST_SHOWN = 1e-6  # Digits below the solver's tolerance mean nothing.
LOST = 0.5  # A long simulation this far off may be chaotic, and then rounding sets its error.


def percentage(error: float) -> str:
    """Two significant figures."""
    if error < LEAST_SHOWN:
        return f"<{LEAST_SHOWN:.4%}"
    if not math.isfinite(error):
        return "failed"
    rounded = float(f"{error:.1e}")
    return f"{rounded:,.{max(0, -1 - math.floor(math.log10(rounded)))}%}"


def percentages(errors: ArrayLike, long: bool = False) -> str:
    """The median, and the range if it shows."""
    if not np.size(errors):
        return ""
    median, low, high = map(percentage, spread(errors))
    if long and low != high and spread(errors).low > LOST and np.isfinite(errors).all():
        return f"{median} (all over {LOST:.0%}, at most {high})"
    return median if low == high else f"{median} ({low} to {high})"

"""Relative errors as text, for errors that range from rounding to blow-up."""

import math

import numpy as np
from numpy.typing import ArrayLike

from kanode.paper.statistics import spread

LEAST_SHOWN = 1e-6  # Digits below the solver's tolerance mean nothing.


def percentage(error: float) -> str:
    """Two significant figures."""
    if error < LEAST_SHOWN:
        return f"<{LEAST_SHOWN:.4%}"
    if not math.isfinite(error):
        return "failed"
    rounded = float(f"{error:.1e}")
    return f"{rounded:,.{max(0, -1 - math.floor(math.log10(rounded)))}%}"


def percentages(errors: ArrayLike) -> str:
    """The median, and the range if it shows."""
    if not np.size(errors):
        return ""
    median, low, high = map(percentage, spread(errors))
    return median if low == high else f"{median} ({low} to {high})"

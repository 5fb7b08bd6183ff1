"""The thresholds for gross outliers, which are judged without a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OutlierThresholds:
    fewest_values: int = 5
    """With fewer there is no telling what is ordinary."""
    most_share: float = 0.1
    """More spikes than this share of a series are a feature of it."""
    most: int = 50
    """And so are more than this many."""
    jump: float = 10.0
    """A spike stands this many times further from its neighbours than any ordinary step."""
    flank: float = 4.0
    """A peak whose flanks are this much steeper than the rest is real, and coarsely sampled."""
    end_jump: float = 100.0
    """A fast transient can put a first or last value many ranges away, but seldom this many."""
    named: int = 5
    """The caution lists this many, and counts the rest."""


OUTLIERS = OutlierThresholds()

"""The thresholds of the first look at the data. Sizes are shares of a state's spread."""

from dataclasses import dataclass

from kanode.engines.seam import Solver


@dataclass(frozen=True)
class SurveyThresholds:
    passes: int = 2
    """Smooth, weigh by the noise that this shows, and smooth again."""
    window_change: float = 2.0
    """A shooting window lets the states change this much: errors cannot grow far in that."""
    fewest_windows: int = 6
    """Even a slow run is cut this often, so that a poor first model stays near it."""
    search_rows: int = 1200
    """A search among many models sees about this many rows; more would only slow it."""
    excerpt_rows: int = 150
    """An excerpt of a long run is as long as a typical short one."""
    shortest_excerpt: int = 10
    """Fewer rows cannot be smoothed."""
    thinned_pace: float = 0.15
    """Thinning stops at this change from row to row, which a spline still follows."""
    thinned_rows: int = 400
    """Thinning leaves this many rows, so that noise still averages out."""
    sparse_share: float = 0.2
    """A run with more gaps than this is not thinned: it could lose a rarely measured state."""
    solver: Solver = Solver(rtol=1e-7, atol=1e-8, max_steps=2000)  # noqa: RUF009
    """Close enough to tell an exact law from a near one, and quick to give up on a wild one."""


SURVEY = SurveyThresholds()

"""The thresholds of the first look and the last polish. Sizes are shares of the spread."""

from dataclasses import dataclass

from kanode.engines.seam import Solver
from kanode.training.levenberg_marquardt import LevenbergMarquardt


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
    solver: Solver = Solver(rtol=1e-7, atol=1e-8, max_steps=2000, method="explicit")
    """Close enough to tell an exact law from a near one, and quick to give up on a wild one."""


@dataclass(frozen=True)
class CoarseThresholds:
    least_pace: float = 0.2
    """A spline follows data that change by less than this from row to row,"""
    least_noise: float = 0.01
    """or in which it leaves less than this."""
    gain: float = 0.8
    """Forecasts replace it if they err by less than this share. Noise alone gives about 1.4."""
    rows: int = 400
    """The quadratic is fitted to this many rows at most."""
    most_constants: int = 300
    """Those of seven states. A fit then takes some seconds."""
    values_per_constant: float = 3.0
    """With fewer, a quadratic could foretell noise."""
    guess_shares: tuple[float, ...] = (1.0, 0.5, 0.2, 1.5, 0.0)
    """Far rows mislead a regression about the speed, so these multiples of it are tried,"""
    same: float = 0.05
    """until two of them lead to errors this close."""
    solver: Solver = Solver(rtol=1e-5, atol=1e-6, max_steps=200, method="explicit")
    """Forecasts are not right to more digits, and one that needs more steps has gone wild."""
    optimiser: LevenbergMarquardt = LevenbergMarquardt(60, tolerance=0.01, patience=3, damping=0.01)
    """It stops when three epochs gain under 1%."""


@dataclass(frozen=True)
class SmoothingThresholds:
    penalties: tuple[float, ...] = tuple(10 ** (0.75 * step - 5) for step in range(22))
    """From a spline that interpolates to one that is a parabola over hundreds of rows."""
    light_penalties: int = 3
    """This many of the first hardly smooth at all, and are used if the residuals oscillate."""
    quintic_times: int = 7
    """With no more times than this, a quintic would have no knots to speak of."""
    closest_knots: float = 1e-3
    """Knots nearer than this share of the usual gap would make the system singular."""
    stiff: float = 1.15
    """A spline whose residuals are within this factor of the noise has few degrees of freedom."""
    echo_lags: int = 6
    """An oscillation too fast for a stiff spline repeats within twice this many rows."""
    echo: float = 0.3
    """Residuals oscillate if their correlation at some lag is above this,"""
    echo_errors: float = 4.0
    """and above this many standard errors."""
    least_freedom: float = 1 / 6
    """Cross-validation is erratic unless this share of the degrees of freedom is left."""
    validation_gain: float = 0.8
    """It overrules the likelihood only if it cuts the predicted error to this share."""


@dataclass(frozen=True)
class NoiseThresholds:
    clean: float = 1e-3
    """Noise below this is not told apart from none."""
    noisy: float = 3e-3
    """Below this, errors are the smoother's own, and their shape says nothing about noise."""
    proportional_shares: tuple[float, ...] = (0.5, 0.9, 0.99, 0.999)
    """The shares of the variance that may grow with the level. The likelihood is flat between."""
    evidence: float = 6.0
    """Twice the log-likelihood by which proportional noise must win: odds of 20 to 1."""
    most_trust: float = 10.0
    """No column counts more than this times the noisiest, lest its misfit swamp the others."""


@dataclass(frozen=True)
class PolishThresholds:
    solver: Solver = Solver(rtol=1e-9, atol=1e-11, max_steps=20_000, method="explicit")
    """For constants that are printed to seven figures."""
    continuities: tuple[float, ...] = (10.0, 100.0, 1e3, 1e4)
    """The weight of a jump rises by steps, each small enough for a few epochs to follow."""
    damping_fall: float = 30.0
    """Each step starts nearer to its optimum than the last, so it needs less damping."""
    whole_factor: float = 2.0
    """Whole solves take over once their loss is within this factor of the segments',"""
    whole_margins: tuple[float, float] = (1e-3, 0.1)
    """plus the first of these or, at the last chance, the second."""
    pace_epochs: int = 2
    """A descent's pace is judged over this many epochs,"""
    hope: int = 4
    """and it is hoped to keep that up for this many times as long."""
    flat: float = 1e-11
    """A direction whose scaled curvature is below this is flat, but for rounding."""
    on_flat: float = 1e-4
    """A constant with this squared share in flat directions has no standard error."""
    poor_r2: float = 0.8
    """Below this, a simulation visibly misses the data."""
    loose: float = 0.5
    """With a standard error above this share of its value, a constant's sign is in doubt."""


SURVEY = SurveyThresholds()
COARSE = CoarseThresholds()
SMOOTHING = SmoothingThresholds()
NOISE = NoiseThresholds()
POLISH = PolishThresholds()

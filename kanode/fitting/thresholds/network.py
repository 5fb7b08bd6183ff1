"""The thresholds of fitting a network. Errors are shares of a state's spread."""

from dataclasses import dataclass
from typing import NamedTuple

from kanode.engines.seam import Solver
from kanode.training.levenberg_marquardt import LevenbergMarquardt


class Design(NamedTuple):
    """A shape of network. For n arguments it has ``per_argument * n + extra`` hidden nodes."""

    reach: float  # How many standard deviations of an argument map to 1. More bends more gently.
    per_argument: int
    extra: int
    grid: int = 5


@dataclass(frozen=True)
class NetworkThresholds:
    designs: tuple[Design, ...] = (
        Design(5, 1, 1),
        Design(2, 2, 3),
        Design(3, 2, 1),
        Design(1.5, 2, 1),
    )
    """The first is narrow and gentle. Later ones have about the theorem's 2n + 1 nodes."""
    time_grid: int = 10
    """A rate that depends on the time may rise and fall often, and needs a finer grid."""
    most_parameters: int = 1500
    """An epoch's cost grows with the square of this."""
    scatter: float = 0.2
    """The random part of the first weights, which lets hidden nodes differ."""
    slowest_rate: float = 0.1
    """The unit of a rate moves its state at least this far in a run, so that it is never zero."""
    regression_ridge: float = 1e-3
    """Keeps the linear model finite when arguments move together."""
    straight_margin: float = 1.2
    """Edges start straight to this multiple of the data's range."""
    turn_over_noise: float = 2.0
    """A lone state turns back if no monotone curve comes within this many noise variances,"""
    least_turn: float = 0.1
    """and if the turn holds this share of its variance. A smaller one may be a disturbance."""
    lags: int = 8
    """Time constants tried for a hidden state, from two rows to an eighth of a run."""

    weight_prior: float = 0.5
    """The first ridge is that of a prior of plus or minus this on each weight."""
    least_noise: float = 1e-2
    """Clean data start with the ridge of this noise, since a network errs as much at first."""
    ridges: tuple[float, float] = (1e-11, 1e-1)
    """Below these a ridge is rounding, and above them the network is the linear model."""
    ridge_factor: float = 10.0
    """The held-out error is too flat for finer steps to matter."""
    ridge_gain: float = 0.97
    """A weaker ridge must cut the held-out error to this share; in a tie the stronger stays."""
    held_out: int = 5
    """One row in this many is held out, which leaves gaps that a solve easily bridges."""
    scored_values: int = 150
    """Data with fewer values than this are held out in several ways: a few rows say little."""
    continuity: float = 3.0
    """A jump between segments counts as this many errors: loose, so that training can move."""

    good_enough: float = 1e-3
    """An RMS error that is not worth a larger network."""
    negligible: float = 1e-6 / 30
    """A held-out mean squared error that is not worth a weaker ridge."""
    hopeless: float = 100.0
    """A held-out mean squared error that no other ridge will mend."""
    near_noise: float = 4.0
    """A network's total error is the sum of two, so this many variances is near the noise."""
    most_noise: float = 0.02
    """But a mean squared error above this is always worth another network."""
    slack: float = 1e-3
    """What a network may err by, in mean square, on data that have no noise."""
    first_row_share: float = 0.3
    """In a network's total error, the weight of a simulation from the first row as measured."""
    worse_factor: float = 1.5
    """A loss is clearly worse than another above this multiple of it, plus `worse_margin`."""
    worse_margin: float = 0.01
    """An RMS error of a tenth of the spread, which a plot just shows."""
    worst_held_loss: float = 0.3
    """A fit that is worse than this gains nothing by having its first row held."""

    solver: Solver = Solver(rtol=1e-5, atol=1e-6, max_steps=1000, method="explicit")
    """A network is never right to more digits, and one that needs more steps has gone wild."""
    optimiser: LevenbergMarquardt = LevenbergMarquardt(40, tolerance=0.01, patience=5, damping=1e-2)
    """It stops when five epochs gain under 1%: the rest would be fitted to noise."""
    slope_epochs: int = 25
    """Matching slopes only has to bring the solves near the data."""
    final_epochs: int = 60
    """Whole solves are harder than segments, and their result is kept."""
    long_epochs: int = 8
    """Epochs on all of a long series are costly, and start near their end."""


@dataclass(frozen=True)
class CommitteeThresholds:
    size: int = 15
    """The median of fewer still depends much on the seed."""
    designs: tuple[Design, ...] = (Design(3, 0, 0, grid=7), *[Design(3, 1, 1)] * 4)
    """A new input visits new states, so all are narrow and gentle. The first is a sum of curves."""
    ridges: tuple[float, ...] = (30.0, 300.0, 3.0)
    """Multiples of the first ridge. They are strong, since a wiggle does more harm in a new run."""
    worst_fit: float = 10.0
    """A member with more than this multiple of the least loss has no vote."""
    probe_weight: float = 0.3
    """What a made-up error counts beside a measured one: it only settles what the data do not."""


NETWORK, COMMITTEE = NetworkThresholds(), CommitteeThresholds()

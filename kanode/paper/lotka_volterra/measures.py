"""The numbers that we read from a finished run."""

import math

import numpy as np
from matplotlib.path import Path

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.model.ode_model import ODEModel
from kanode.paper.lotka_volterra.experiments import LEVELS, LotkaVolterraRun, timed
from kanode.paper.lotka_volterra.problem import SEEN, START, TIMES, scipy_solution, true_rate, truth
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.solvers import ACCURATE

# The states of Figure 4(C), of shape (y, x, 2).
MAP = np.stack(np.meshgrid(np.linspace(0.25, 7.5, 88), np.linspace(0.1, 5, 60)), axis=-1)
REGIONS = ("orbit", "inside", "map")


def forecast_errors(result: Result) -> Array:
    """Simulated minus true states after the training window, for the best weights."""
    simulated = result.model.solve(np.array(START), TIMES, np.empty((len(TIMES), 0)), ACCURATE)
    return (simulated - truth().y)[~SEEN]


def forecast_loss(result: Result) -> float:
    """The test loss of the best weights. It is infinite if the forecast blows up."""
    try:
        return float(np.mean(forecast_errors(result) ** 2))
    except SolveError:
        return math.inf


def worst_forecast_error(result: Result) -> float:
    """As a share of that state's range."""
    return float(np.max(np.abs(forecast_errors(result)) / np.ptp(truth().y, axis=0)))


def rate_errors(model: ODEModel, states: Array) -> Array:
    return model.rate(states) - true_rate(states)


def field_error(model: ODEModel, region: str = "map") -> float:
    """The median length of the error in (dx/dt, dy/dt). A mean would be ruled by any pole.

    The region is the training samples, the part of the map that they enclose, or the whole map.
    """
    orbit, everywhere = truth().y[SEEN], MAP.reshape(-1, 2)
    inside = everywhere[Path(orbit).contains_points(everywhere)]
    states = {"orbit": orbit, "inside": inside, "map": everywhere}[region]
    return float(np.median(np.linalg.norm(rate_errors(model, states), axis=-1)))


def scipy_loss(result: Result) -> float:
    """The training loss of the best weights, with the torch network solved by SciPy."""
    return float(np.mean((scipy_solution(result.model, t=TIMES[SEEN]) - truth().y[SEEN]) ** 2))


def parameter_count(result: Result) -> int:
    return len(result.model.get_vector())


def epochs_to(result: Result, loss: float) -> float:
    """The epochs until the run first reached a loss of at most 1, rounded down to `LEVELS`."""
    first_epochs, level = result.arrays["first_epochs"], np.searchsorted(-LEVELS, -loss)
    return float(first_epochs[level] + 1) if level < len(first_epochs) else math.inf


def epoch_seconds(results: Results, run: LotkaVolterraRun) -> float:
    """The processor time of one epoch, from the run's timed beginning."""
    result = results[timed(run)]
    return result.cpu_seconds / result.stage.epoch_count


def seconds_to(results: Results, run: LotkaVolterraRun, loss: float) -> float:
    return epochs_to(results[run], loss) * epoch_seconds(results, run)

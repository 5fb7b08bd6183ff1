"""The numbers that we read from a finished run."""

import math

import numpy as np

from kanode.data.trajectory import Array
from kanode.paper.lotka_volterra.experiments import LEVELS, LotkaVolterraRun, timed
from kanode.paper.lotka_volterra.problem import SEEN, START, TIMES, scipy_solution, truth
from kanode.paper.results import Results
from kanode.paper.runs import Result


def forecast_errors(result: Result) -> Array:
    """Simulated minus true states after the training window, for the best weights."""
    simulated = result.model.solve(np.array(START), TIMES, np.empty((len(TIMES), 0)))
    return (simulated - truth().y)[~SEEN]


def forecast_loss(result: Result) -> float:
    """The test loss of the best weights."""
    return float(np.mean(forecast_errors(result) ** 2))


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

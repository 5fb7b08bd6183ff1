"""Forecast the end of each run from a fit that has never seen it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.errors import KanodeError
from kanode.model.ode_model import ODEModel
from kanode.report.simulation import Simulation, roles, simulate
from kanode.symbolic.discovery import discover

HELD_OUT = 0.2
FEWEST_TIMES = 6
BASELINE = "last value"


@dataclass
class Forecast:
    """A second fit, to the start of each run, and how well it predicts the rest.

    Attributes:
        kept: The number of rows of each run that the fit saw.
        models: The "network" and the "formula" fitted to those rows.
        simulations: Each model's simulation of the whole runs.
        errors: The root-mean-square error on the held-out rows, as a share of each state's
            standard deviation: for each model, and for repeating the last value that was seen.
    """

    kept: list[int]
    models: dict[str, ODEModel]
    simulations: dict[str, list[Simulation]]
    errors: dict[str, float]


def hold_out(data: Data, **options: Any) -> Forecast:
    """Fit afresh without the last fifth of each run's times, and score the forecast of it.

    The options are those of `kanode.fit`.
    """
    runs = as_runs(data)
    kept = [_rows_to_keep(run) for run in runs]
    if all(np.isnan(run.y[rows:]).all() for run, rows in zip(runs, kept, strict=True)):
        raise KanodeError(f"A forecast needs a run that is measured at {FEWEST_TIMES} times.")
    early = [run[:rows] for run, rows in zip(runs, kept, strict=True)]
    model, law, _ = discover(early, **options)
    models = roles(model, law)
    # The simulations get the inputs of the held-out rows, but none of their states.
    blind = [_blinded(run, rows) for run, rows in zip(runs, kept, strict=True)]
    simulations = {name: simulate(each, blind) for name, each in models.items()}
    predictions = {name: [s.at_samples for s in each] for name, each in simulations.items()}
    predictions[BASELINE] = [_last_values(run) for run in blind]
    errors = {name: _error(runs, kept, each) for name, each in predictions.items()}
    return Forecast(kept, models, simulations, errors)


def _rows_to_keep(run: Trajectory) -> int:
    """Replicates stay together, and a short run is kept whole."""
    times = np.unique(run.t[~np.isnan(run.y).all(axis=1)])
    if len(times) < FEWEST_TIMES:
        return len(run)
    return int(np.searchsorted(run.t, times[-round(HELD_OUT * len(times))]))


def _blinded(run: Trajectory, rows: int) -> Trajectory:
    copy = run[:]
    copy.y[rows:] = np.nan
    return copy


def _last_values(run: Trajectory) -> Array:
    last = [np.append(np.nan, column[~np.isnan(column)])[-1] for column in run.y.T]
    return np.broadcast_to(last, run.y.shape)


def _error(runs: list[Trajectory], kept: list[int], predictions: list[Array]) -> float:
    if any(np.isnan(each).all() for each in predictions):
        return math.inf
    spread = np.nanstd(np.vstack([run.y for run in runs]), axis=0)
    misses = [
        (each - run.y)[rows:] for run, rows, each in zip(runs, kept, predictions, strict=True)
    ]
    scaled = np.vstack(misses)[:, spread > 0] / spread[spread > 0]
    scaled = scaled[~np.isnan(scaled)]
    return float(np.sqrt(np.mean(np.abs(scaled) ** 2))) if scaled.size else 0.0

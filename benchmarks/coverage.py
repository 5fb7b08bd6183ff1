"""How often an ensemble's band holds the truth, on simulated data with fixed seeds."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import kanode
from benchmarks.cases import predator_and_prey, solved
from benchmarks.timing import timed
from kanode.sweeps import sweep

POINTS, NOISE, MEMBERS, SEEDS = 60, 0.05, 20, range(10)  # The noise is a share of the spread.
LEVELS = (0.5, 0.9)
# For each system: its rate, its start, another start, and the time at which the data end.
SYSTEMS = {
    "logistic growth": (lambda u: u * (1 - u / 4), [0.2], [1.0], 5.0),
    "damped pendulum": (lambda u: [u[1], -np.sin(u[0]) - 0.2 * u[1]], [2.0, 0], [0, 1.5], 12.0),
    "Lotka-Volterra": (predator_and_prey, [1.0, 1.0], [2.0, 1.0], 7.0),
}


def trial(system: str, seed: int) -> dict[str, Any]:
    """The share of the true values that lie in each band, for one noisy data set."""
    rate, start, other_start, end = SYSTEMS[system]
    t = np.arange(POINTS * 3 // 2) * end / (POINTS - 1)
    truth, other = solved(rate, start, t), solved(rate, other_start, t)
    spread = truth[:POINTS].std(axis=0)
    random = np.random.default_rng([seed, list(SYSTEMS).index(system)])
    noisy = truth + NOISE * spread * random.standard_normal(truth.shape)
    data = kanode.Trajectory(t[:POINTS], noisy[:POINTS])
    ensemble, spent = timed(kanode.fit_ensemble, data, MEMBERS, seed=seed, jobs=1, progress=False)
    questions = {
        "within the data": (None, truth, slice(POINTS)),
        "forecast": (None, truth, slice(POINTS, None)),
        "new start": (other_start, other, slice(1, POINTS)),
    }
    bands = []
    for (where, (u0, true, rows)), level in product(questions.items(), LEVELS):
        lower, _, upper, _ = ensemble.band(t[: rows.stop], u0, level=level)
        inside = (lower[rows] <= true[rows]) & (true[rows] <= upper[rows])
        width = np.median((upper - lower)[rows] / spread)
        bands.append({"where": where, "level": level, "covered": inside.mean(), "width": width})
    settings = {"system": system, "seed": seed, "points": POINTS, "noise": NOISE}
    return settings | {"members": len(ensemble.members), "seconds": spent, "bands": bands}


def measure(jobs: int = 1) -> Iterator[tuple[str, dict[str, Any]]]:
    items = [(system, seed) for seed in SEEDS for system in SYSTEMS]
    for (system, seed), row in sweep(lambda item: trial(*item), items, jobs=jobs, ordered=True):
        yield f"{system}, {seed}", row

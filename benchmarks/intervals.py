"""How often the 95% interval of a constant holds the truth, over repeated simulated experiments.

    python -m benchmarks.intervals [NAME ...]

The results go to results/intervals.json. No fit is given a guess, or the size of the noise.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from threadpoolctl import threadpool_limits

import kanode
from benchmarks import store
from benchmarks.mechanisms import MECHANISMS
from kanode.data.trajectory import Array, Trajectory

SEEDS = range(1000, 1200)


class Experiment(NamedTuple):
    truth: dict[str, float]
    data: Callable[[int], list[Trajectory]]  # From a seed.
    options: dict[str, Any]


def noise(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape)


def six_rows(seed: int) -> list[Trajectory]:
    return [Trajectory(t := np.arange(6), 5 * np.exp(-0.5 * t) + 0.1 * noise(seed, 6))]


def six_decades(seed: int) -> list[Trajectory]:
    return [Trajectory(t := np.arange(29), np.exp(0.5 * t) * (1 + 0.05 * noise(seed, 29)))]


def random_walk(seed: int) -> list[Trajectory]:
    return [Trajectory(np.arange(100), np.cumsum(0.5 + noise(seed, 100)))]


@cache
def _field() -> Trajectory:
    grid, t = kanode.Grid(0, 2 * np.pi, 64, order=2), np.linspace(0, 3, 31)

    def rate(_: float, u: Array) -> Array:
        return 0.1 * (np.roll(u, 1) - 2 * u + np.roll(u, -1)) / grid.spacing**2 + u - u**3

    start = 0.5 * np.sin(grid.x) + 0.3 * np.cos(3 * grid.x)
    u = solve_ivp(rate, (0, 3), start, t_eval=t, rtol=1e-9, atol=1e-11).y.T
    return Trajectory(t, u, grid=grid)


def noisy_field(seed: int) -> list[Trajectory]:
    clean = _field()
    y = clean.y + 0.05 * clean.y.std() * noise(seed, *clean.y.shape)
    return [Trajectory(clean.t, y, grid=clean.grid)]


def from_mechanism(name: str) -> Experiment:
    mechanism = MECHANISMS[name]
    truth = cache(mechanism.truth)

    def data(seed: int) -> list[Trajectory]:
        return [Trajectory(run.t, run.y, run.names) for run in mechanism.data(truth(), seed)]

    options = {"known": mechanism.known, "starts": mechanism.held_starts}
    return Experiment(mechanism.constants, data, options)


EXPERIMENTS = {
    "Decay, six rows": Experiment({"k": 0.5}, six_rows, {"known": "-k*u"}),
    "Growth over six decades": Experiment({"k": 0.5}, six_decades, {"known": "k*u"}),
    "A random walk's drift": Experiment({"k": 0.5}, random_walk, {"known": "k"}),
    "Reaction and diffusion on a grid": Experiment(
        {"D": 0.1, "a": 1, "b": 1}, noisy_field, {"known": "D*u_xx + a*u - b*u^3"}
    ),
} | {name: from_mechanism(name) for name in ("Michaelis-Menten", "SIR", "Fast then slow decay")}


def coverage(experiment: Experiment) -> dict[str, Any]:
    covered = dict.fromkeys(experiment.truth, 0)
    for seed in SEEDS:
        model = kanode.fit(experiment.data(seed), **experiment.options, progress=False)
        for name, value in experiment.truth.items():
            low, high = model.findings.intervals[name]
            covered[name] += bool(low <= value <= high)
    return {"repeats": len(SEEDS), "covered": covered}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.intervals", description=__doc__)
    parser.add_argument("names", nargs="*", choices=EXPERIMENTS, metavar="NAME")
    threadpool_limits(1)
    for name in parser.parse_args().names or EXPERIMENTS:
        row = coverage(EXPERIMENTS[name])
        print(name, row, flush=True)
        store.update("intervals", {"experiments": {name: row}})


if __name__ == "__main__":
    main()

"""Black-box fits of driven, nonlinear systems that have one unmeasured state.

Each system is simulated twice from the same start, with two random inputs. `fit(hidden=1)` sees
one record, with noise, and is scored on the other by its RMS error against the clean output. The
rival is the best linear model of order one to four, with the order chosen on the test itself.
"""

import argparse
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.integrate import odeint
from scipy.optimize import least_squares
from scipy.signal import lfilter

import kanode
from benchmarks import store
from benchmarks.timing import timed
from kanode.data.trajectory import Array

SEEDS = range(5)
NOISE = 0.02  # A share of the output's standard deviation.
ORDERS = (1, 2, 3, 4)

Signal = Callable[[Any], Any]


class System(NamedTuple):
    rate: Callable[[float, float, float], list[float]]  # Of the output, the other state, the input.
    start: list[float]
    times: Array
    signal: Callable[[np.random.Generator, Array], Signal]


def multisine(mean: float, size: float, tones: int) -> Callable[..., Signal]:
    """The record's lowest harmonics, with random phases and the standard deviation `size`."""

    def signal(random: np.random.Generator, t: Array) -> Signal:
        rates = 2 * np.pi * np.arange(1, tones + 1) / t[-1]
        phases, height = random.uniform(0, 2 * np.pi, tones), size * np.sqrt(2 / tones)
        return lambda time: mean + height * np.sin(np.multiply.outer(time, rates) + phases).sum(-1)

    return signal


def steps(low: float, high: float, rows: int) -> Callable[..., Signal]:
    """A new random level every so many rows."""

    def signal(random: np.random.Generator, t: Array) -> Signal:
        switches = t[::rows]
        levels = random.uniform(low, high, len(switches))
        return lambda time: levels[np.searchsorted(switches, time, side="right") - 1]

    return signal


def tanks(lower: float, upper: float, pump: float) -> list[float]:
    """Both tanks are full at 10. Half of what the upper one spills falls into the lower one."""
    drain, outflow = 0.05 * np.sqrt(max(upper, 0)), 0.06 * np.sqrt(max(lower, 0))
    spill, waste = max(upper - 10, 0), max(lower - 10, 0)
    return [drain + spill / 2 - outflow - waste, 0.05 * max(pump, 0) - drain - spill]


def spring(position: float, velocity: float, force: float) -> list[float]:
    return [velocity, force - 0.4 * velocity - position - 0.6 * position**3]


def reactor(temperature: float, concentration: float, coolant: float) -> list[float]:
    """A stirred tank with an exothermic reaction, in dimensionless form."""
    reaction = 0.072 * concentration * np.exp(temperature / (1 + temperature / 20))
    return [
        8 * reaction - temperature - 1.5 * (temperature - coolant),
        1 - concentration - reaction,
    ]


def drug(response: float, plasma: float, infusion: float) -> list[float]:
    """A drug that is cleared by a saturable route, and inhibits the making of a marker."""
    return [1 / (1 + plasma**2) - 0.5 * response, infusion - 2 * plasma / (2 + plasma)]


SYSTEMS = {
    "cascaded tanks": System(tanks, [5, 6], 4.0 * np.arange(1024), multisine(2.8, 1.2, 20)),
    "hardening spring": System(spring, [0, 0], 0.25 * np.arange(800), multisine(0, 0.7, 60)),
    "stirred reactor": System(reactor, [0.3, 0.9], 0.2 * np.arange(600), steps(-2, 3, 20)),
    "drug response": System(drug, [2, 0], 0.5 * np.arange(500), steps(0, 1.5, 16)),
}


def record(system: System, random: np.random.Generator) -> kanode.Trajectory:
    t, signal = system.times, system.signal(random, system.times)
    states = odeint(
        lambda u, time: system.rate(*u, signal(time)), system.start, t, hmax=t[1] / 2, mxstep=5000
    )
    return kanode.Trajectory(t, states[:, 0], ["y"], signal(t), ["u"])


def records(name: str, seed: int) -> tuple[kanode.Trajectory, kanode.Trajectory]:
    """A noisy record to fit, and a clean one to predict."""
    random = np.random.default_rng([seed, list(SYSTEMS).index(name)])
    data, test = record(SYSTEMS[name], random), record(SYSTEMS[name], random)
    data.y += NOISE * data.y.std() * random.standard_normal(data.y.shape)
    return data, test


def linear_prediction(data: kanode.Trajectory, test: kanode.Trajectory, order: int) -> Array:
    """The linear model with the least simulated error, with an offset and a fitted start."""

    def responses(run: kanode.Trajectory, poles: Array) -> Array:
        pulse, u = np.eye(1, len(run))[0], run.inputs[:, 0]
        sources = [np.pad(x, (lag, 0))[: len(x)] for x in (u, pulse) for lag in range(order + 1)]
        filtered = lfilter([1], np.append(1, poles), sources).T
        return np.column_stack([np.nan_to_num(filtered).clip(-1e12, 1e12), np.ones(len(run))])

    def predict(poles: Array, run: kanode.Trajectory) -> Array:
        return responses(run, poles) @ np.linalg.lstsq(responses(data, poles), data.y[:, 0])[0]

    guesses = [np.poly([pole] * order)[1:] for pole in (0.5, 0.8, 0.95)]
    fits = [
        least_squares(lambda poles: predict(poles, data) - data.y[:, 0], guess, max_nfev=40)
        for guess in guesses
    ]
    return predict(min(fits, key=lambda fit: fit.cost).x, test)


def trial(name: str, seed: int) -> dict[str, Any]:
    data, test = records(name, seed)

    def error(prediction: Array) -> float:
        return float(np.sqrt(np.mean((prediction.ravel() - test.y.ravel()) ** 2)))

    model, spent = timed(kanode.fit, data, seed, hidden=1, progress=False)
    with warnings.catch_warnings(action="ignore", category=kanode.ExtrapolationWarning):
        network = error(model.simulate(test.y[0], test.t, test.inputs))
    linear = min(error(linear_prediction(data, test, order)) for order in ORDERS)
    errors = {"spread": float(test.y.std()), "linear": linear, "network": network}
    return {"system": name, "seed": seed, **errors, "ratio": network / linear, "seconds": spent}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.driven", description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--store", action="store_true", help="update results/driven.json")
    chosen = parser.parse_args()
    rows = {f"{n}, {seed}": trial(n, seed) for n, seed in product(chosen.systems, chosen.seeds)}
    if chosen.store:
        store.update("driven", {"trials": rows})
    print(pd.DataFrame(rows.values()).to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main()

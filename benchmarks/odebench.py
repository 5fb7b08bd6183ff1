"""ODEBench (d'Ascoli et al., ICLR 2024): recover a system from one trajectory.

Each system is solved at 150 even times in [0, 10], from its first start. The fit sees that run,
clean or with 5% noise. It is then simulated from the true first start (a *reconstruction*) and
from the second (a *new start*), and succeeds where R² against the clean truth is above 0.9.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp
from threadpoolctl import threadpool_limits

import kanode
from benchmarks import store
from benchmarks.timing import timed
from kanode.data.trajectory import Array
from kanode.dynamics.formula import parse_formula
from kanode.sweeps import sweep

TIMES = np.linspace(0, 10, 150)
NOISES = (0.0, 0.05)
SUCCESS = 0.9
METHODS = {
    "formula": "KAN-ODE, then a formula",
    "network": "KAN-ODE alone",
    "derivatives": "Formula search on smoothed derivatives",
    "pysindy": "pysindy, tuned",
}
# pysindy tries every combination. It keeps the best simulated R², less a cost for each term.
DEGREES, THRESHOLDS, WINDOWS, TERM_COST = (1, 2, 3), (0.003, 0.03, 0.1, 0.3), (7, 15), 0.002
MOST_EVALUATIONS = 100_000  # A solve of a polynomial that needs more has failed.


class Polynomials(NamedTuple):
    """pysindy's answer. Its own `simulate` is slow, and can run for ever on a wild model."""

    powers: Array
    coefficients: Array

    def simulate(self, start: Array, t: Array) -> Array:
        evaluations = 0

        def rate(_: float, u: Array) -> Array:
            nonlocal evaluations
            evaluations += 1
            if evaluations > MOST_EVALUATIONS or not np.abs(u).max() < 1e12:
                raise kanode.SolveError("The polynomial model blew up, or ran out of steps.")
            return self.coefficients @ np.prod(u**self.powers, axis=1)

        solution = solve_ivp(rate, (t[0], t[-1]), start, "LSODA", t, rtol=1e-8, atol=1e-10)
        if not solution.success:
            raise kanode.SolveError(solution.message)
        return solution.y.T


def tuned_pysindy(y: Array, noisy: bool) -> Polynomials:
    import pysindy

    def candidate(degree: int, threshold: float, window: int | None) -> Polynomials:
        smoothed = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": window})
        library = pysindy.PolynomialLibrary(degree)
        slopes = smoothed if window else pysindy.FiniteDifference()
        model = pysindy.SINDy(pysindy.STLSQ(threshold), library, slopes).fit(y, t=TIMES)
        return Polynomials(library.powers_, model.coefficients())

    def merit(model: Polynomials) -> float:
        r2 = r_squared(model, y)
        return -np.inf if r2 is None else r2 - TERM_COST * np.count_nonzero(model.coefficients)

    settings = product(DEGREES, THRESHOLDS, WINDOWS if noisy else [None])
    return max((candidate(*each) for each in settings), key=merit)


def true_runs(system: dict[str, Any]) -> list[Array]:
    names = [f"x_{i}" for i in range(system["dim"])]
    formulas = [parse_formula(text, names) for text in system["substituted"][0]]
    rate = sympy.lambdify([sympy.Symbol("t"), list(map(sympy.Symbol, names))], formulas)
    return [
        solve_ivp(rate, (0, 10), start, "LSODA", TIMES, rtol=1e-10, atol=1e-12).y.T
        for start in system["init"][:2]
    ]


def r_squared(model: Any, truth: Array) -> float | None:
    """The variance-weighted R² of a simulation from the first row. None if the solve fails."""
    try:
        errors = model.simulate(truth[0], TIMES) - truth
    except kanode.SolveError:
        return None
    r2 = float(1 - np.sum(errors**2) / np.sum((truth - truth.mean(axis=0)) ** 2))
    return r2 if np.isfinite(r2) else None


def run_system(system: dict[str, Any], noise: float, methods: list[str]) -> dict[str, Any]:
    """One row for each method. The formula's seconds include those of its network."""
    first, second = true_runs(system)
    y = first * (1 + noise * np.random.default_rng(system["id"]).standard_normal(first.shape))
    data, rows = kanode.Trajectory(TIMES, y), {}

    def score(method: str, fit: Callable[[], Any], earlier_seconds: float = 0.0) -> Any:
        def attempt() -> tuple[Any, str]:
            try:
                return fit(), ""
            except kanode.KanodeError as error:
                return None, str(error)

        (model, failure), spent = timed(attempt)
        rows[method] = {
            "system": system["id"],
            "states": system["dim"],
            "noise": noise,
            "reconstruction": None if failure else r_squared(model, first),
            "new start": None if failure else r_squared(model, second),
            "seconds": round(earlier_seconds + spent, 3),
            "found": failure or (str(model) if method in ("formula", "derivatives") else ""),
        }
        return model

    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        if "pysindy" in methods:
            score("pysindy", lambda: tuned_pysindy(y, noisy=noise > 0))
        if "derivatives" in methods:
            score("derivatives", lambda: kanode.find_formula(None, data))
        if {"network", "formula"} & set(methods):
            network = score("network", lambda: kanode.fit(data, progress=False))
            rows["formula"] = rows["network"]  # It fails if its network does.
            if network is not None and "formula" in methods:
                spent = rows["network"]["seconds"]
                score("formula", lambda: kanode.find_formula(network, data), spent)
    return {method: rows[method] for method in methods}


def as_table(results: dict[str, Any]) -> pd.DataFrame:
    """One row for each method, system and noise level. A failed solve has R² = NaN."""
    rows = [row | {"method": name} for name in METHODS for row in results.get(name, {}).values()]
    return pd.DataFrame(rows).astype({"reconstruction": float, "new start": float})


def totals(table: pd.DataFrame) -> pd.DataFrame:
    """For each method and noise level: the systems, the successes and the median seconds."""
    scores = {
        name: (name, lambda r2: (r2 > SUCCESS).sum()) for name in ("reconstruction", "new start")
    }
    groups = table.groupby(["method", "noise"], sort=False)
    return groups.agg(systems=("system", "size"), **scores, seconds=("seconds", "median"))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.odebench", description=__doc__)
    parser.add_argument("path", type=Path, help="ODEBench as JSON, such as strogatz_extended.json")
    parser.add_argument("--systems", nargs="+", type=int, help="their ids; the default is all")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--noise", nargs="+", type=float, choices=NOISES, default=NOISES)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--scheduler")
    parser.add_argument("--formulas", action="store_true", help="print what was found")
    parser.add_argument("--store", action="store_true", help="update results/odebench.json")
    chosen = parser.parse_args()
    systems = {each["id"]: each for each in json.loads(chosen.path.read_text(encoding="utf-8"))}
    for missing in set(chosen.systems or []) - set(systems):
        parser.error(f"{chosen.path} has no system {missing}")

    results: dict[str, dict[str, Any]] = {method: {} for method in chosen.methods}
    for (system, noise), rows in sweep(
        lambda item: run_system(systems[item[0]], item[1], chosen.methods),
        product(chosen.systems or systems, chosen.noise),
        jobs=chosen.jobs,
        scheduler=chosen.scheduler,
        ordered=True,
    ):
        for method, row in rows.items():
            results[method][f"{system} at {noise:g}"] = row
            r2 = [row[key] for key in ("reconstruction", "new start")]
            scores = "".join(f"{'failed':>11}" if r is None else f"{r:11.4g}" for r in r2)
            print(f"{system:3} {noise:4.0%} {method:12}{scores}{row['seconds']:7.1f} s", flush=True)
            if chosen.formulas and row["found"]:
                print(row["found"])
        if chosen.store:  # After each system, so that an interrupted run keeps what it has.
            store.update("odebench", results)
    print(totals(as_table(results)).to_string())


if __name__ == "__main__":
    main()

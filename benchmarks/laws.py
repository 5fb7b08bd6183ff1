"""Find laws that lie outside the fixed list of terms, with the network's help and without it.

The starts are drawn evenly in logarithms from each law's ranges. A law is measured densely (3 runs
of 100 rows, clean) or sparsely (8 runs of 12 rows, with noise of 1% of each state's spread). The
score is the error of the rates along ten new runs, whose ranges are half as wide again: an RMS
over the true RMS, for the worst state. A formula counts below 1% if dense, and 5% if sparse.
"""

import argparse
import warnings
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp

import kanode
from benchmarks import store
from benchmarks.chaos import rate_error
from benchmarks.law_cases import CASES, Case
from benchmarks.timing import timed
from kanode.data.trajectory import Array
from kanode.dynamics.formula import parse_formula


class Sampling(NamedTuple):
    runs: int
    rows: int
    noise: float
    success: float


SAMPLINGS = {"dense": Sampling(3, 100, 0.0, 0.01), "sparse": Sampling(8, 12, 0.01, 0.05)}
NEW_RUNS, NEW_ROWS, WIDER = 10, 30, 1.5
METHODS = "with the network", "without it"


def measured(case: Case, sampling: Sampling) -> tuple[list[kanode.Trajectory], Array, Array]:
    """The runs to fit, and the states of the new runs with their true rates."""
    names, random = list(case.rates), np.random.default_rng(0)
    formulas = [parse_formula(text, names) for text in case.rates.values()]
    rate = sympy.lambdify([sympy.Symbol("t"), list(map(sympy.Symbol, names))], formulas)
    low, high = np.log(case.starts).T

    def solved(runs: int, rows: int, width: float) -> Array:
        shares = width * random.uniform(-0.5, 0.5, (runs, len(names)))
        t, starts = np.linspace(0, case.end, rows), np.exp((low + high) / 2 + (high - low) * shares)
        options = {"rtol": 1e-10, "atol": 1e-12}
        return np.array([solve_ivp(rate, t[[0, -1]], u, "LSODA", t, **options).y.T for u in starts])

    new, y = np.vstack(solved(NEW_RUNS, NEW_ROWS, WIDER)), solved(sampling.runs, sampling.rows, 1)
    y += sampling.noise * y.std(axis=(0, 1)) * random.standard_normal(y.shape)
    runs = [kanode.Trajectory(np.linspace(0, case.end, sampling.rows), each, names) for each in y]
    return runs, new, np.array([rate(0, u) for u in new])


def trial(name: str, sampling: str, method: str) -> dict[str, Any]:
    runs, states, rates = measured(CASES[name], SAMPLINGS[sampling])

    def discover() -> kanode.ODEModel:
        network = kanode.fit(runs, progress=False) if method == METHODS[0] else None
        return kanode.find_formula(network, runs)

    law, seconds = timed(discover)
    error = rate_error(law, states, rates)
    return {
        "law": name,
        "sampling": sampling,
        "method": method,
        "error": error,
        "counts": error < SAMPLINGS[sampling].success,
        "seconds": seconds,
        "found": {state: str(rate.evalf(4)) for state, rate in law.equations.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.laws", description=__doc__)
    parser.add_argument("laws", nargs="*", default=[""], help="the first letters of their names")
    parser.add_argument("--samplings", nargs="+", choices=SAMPLINGS, default=list(SAMPLINGS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--store", action="store_true", help="update results/laws.json")
    chosen, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    names = [name for name in CASES if name.startswith(tuple(chosen.laws))]
    for choice in product(names, chosen.samplings, chosen.methods):
        rows.append(row := trial(*choice))
        print(*choice, f"{row['error']:.2%}", f"{row['seconds']:.1f} s", row["found"], flush=True)
        if chosen.store:
            store.update("laws", {"trials": {"; ".join(choice): row}})
    print(pd.DataFrame(rows).groupby(["sampling", "method"])[["counts", "seconds"]].sum())


if __name__ == "__main__":
    main()

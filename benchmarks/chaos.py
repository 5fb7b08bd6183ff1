"""Chaotic flows from dysts (Gilpin, NeurIPS 2021), and Lorenz-96: recover the rates from one run.

A flow is measured densely (5 periods of 50 rows, 5% noise) or sparsely (10 periods of 10 rows, 1%).
The error is that of the rates at 1,000 later points of the true path, as an RMS over the true
RMS, for the worst state. A formula counts below 5%, and a network below 10%.
"""

import argparse
import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import kanode
from benchmarks import store
from benchmarks.timing import timed
from kanode.data.trajectory import Array
from kanode.dynamics.formula import parse_formula

SAMPLINGS = {"dense": (5, 50, 0.05), "sparse": (10, 10, 0.01)}  # Periods, rows in each, noise.
RING_SAMPLING = (10, 40, 0.01)


def lorenz_96(states: int) -> dict[str, Any]:
    """A ring of states with forcing 8, in the format of the other flows."""
    x = [f"x_{i}" for i in range(states)]
    rates = [f"({x[(i + 1) % states]} - {x[i - 2]})*{x[i - 1]} - {x[i]} + 8" for i in range(states)]
    start = np.random.default_rng(0).normal(2, 3.5, states)
    return {"name": f"Lorenz-96 of {states}", "equations": rates, "start": start, "period": 2.0}


def measured(flow: dict[str, Any], sampling: tuple[int, int, float]) -> tuple[Any, Array, Array]:
    """The noisy run, and the later states with their true rates."""
    (periods, rows, noise), period = sampling, flow["period"]
    names = [f"x_{i}" for i in range(len(flow["start"]))]
    formulas = [parse_formula(text, names) for text in flow["equations"]]
    rate = sympy.lambdify([sympy.Symbol("t"), list(map(sympy.Symbol, names))], formulas)
    t, later = np.arange(periods * rows) * period / rows, np.linspace(10, 30, 1000) * period
    path = solve_ivp(
        rate, (0, later[-1]), flow["start"], "LSODA", np.r_[t, later], rtol=1e-9, atol=1e-11
    ).y.T
    y, states = np.split(path, [len(t)])
    y = y + noise * y.std(axis=0) * np.random.default_rng(0).standard_normal(y.shape)
    return kanode.Trajectory(t, y), states, np.array([rate(0, u) for u in states])


def rate_error(model: kanode.ODEModel, states: Array, rates: Array) -> float:
    misses = np.linalg.norm(model.rate(states) - rates, axis=0) / np.linalg.norm(rates, axis=0)
    return float(np.nan_to_num(misses.max(), nan=1e9, posinf=1e9))


def trial(flow: dict[str, Any], sampling: tuple[int, int, float]) -> dict[str, Any]:
    data, states, rates = measured(flow, sampling)

    row: dict[str, Any] = {"flow": flow["name"], "network": None, "formula": None, "seconds": 0.0}
    try:
        network, row["seconds"] = timed(kanode.fit, data, progress=False)
        row["network"] = rate_error(network, states, rates)
        law, spent = timed(kanode.find_formula, network, data)
        row |= {"formula": rate_error(law, states, rates), "seconds": row["seconds"] + spent}
    except kanode.KanodeError as failure:
        print(f"{flow['name']}: {failure}")
    return row


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--flows", type=Path, help="JSON: name, equations, start and period")
    parser.add_argument("--every", type=int, default=1, help="take only every so many flows")
    parser.add_argument("--rings", nargs="+", type=int, default=[], help="sizes of Lorenz-96")
    parser.add_argument("--store", action="store_true", help="update results/chaos.json")
    chosen = parser.parse_args()
    flows = json.loads(chosen.flows.read_text(encoding="utf-8")) if chosen.flows else []
    jobs = [("rings", str(size), lorenz_96(size), RING_SAMPLING) for size in chosen.rings]
    for flow, name in product(flows[:: chosen.every], SAMPLINGS):
        jobs.append(("flows", f"{flow['name']}, {name}", flow, SAMPLINGS[name]))
    for section, name, flow, sampling in jobs:
        print(name, row := trial(flow, sampling), flush=True)
        if chosen.store:
            store.update("chaos", {section: {name: row}})


if __name__ == "__main__":
    main()

"""How often `fit` and `find_formula` give a law to data that have none."""

import argparse
from typing import Any

import numpy as np

import kanode
from benchmarks import store
from kanode.symbolic.discovery import discover

FILES = range(50, 100)  # The threshold for a law was set on the fifty before these.
ROWS = (15, 25, 40, 80)
KINDS = ("noise", "random walk", "noisy random walk", "geometric random walk", "random walk")


def lawless(number: int) -> kanode.Trajectory:
    """Every third file has one state, and the others have two."""
    random, shape = np.random.default_rng(number), (ROWS[number % len(ROWS)], 1 + (number % 3 > 0))
    noise, walk = random.standard_normal(shape), random.standard_normal(shape).cumsum(axis=0)
    y = {
        "noise": 5 + noise,
        "random walk": walk,
        "noisy random walk": walk + noise,
        "geometric random walk": 100 * np.exp(walk / 10),
    }[KINDS[number % len(KINDS)]]
    return kanode.Trajectory(np.arange(len(y)), y)


def trial(number: int) -> dict[str, Any]:
    data = lawless(number)
    try:
        law = discover(data, progress=False).formula
        outcome = "no law" if law.findings.no_law else "a law"
    except kanode.KanodeError:  # Such as one state that turns back.
        outcome = "refused"
    return {"kind": KINDS[number % len(KINDS)], "rows": len(data), "outcome": outcome}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chance", description=__doc__)
    parser.add_argument("--files", nargs="+", type=int, default=FILES)
    parser.add_argument("--store", action="store_true", help="update results/chance.json")
    chosen = parser.parse_args()
    for number in chosen.files:
        row = trial(number)
        print(number, *row.values(), sep=", ", flush=True)
        if chosen.store:
            store.update("chance", {"files": {str(number): row}})


if __name__ == "__main__":
    main()

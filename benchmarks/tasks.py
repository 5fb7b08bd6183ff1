"""Whole tasks on the Lotka-Volterra data, as a user would call them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import kanode
from benchmarks.cases import CASES, predator_and_prey, solved
from benchmarks.timing import marginal_seconds, seconds, timed
from kanode.paper.published import LV_TRAIN_LOSS

PAPERS_LOSS = LV_TRAIN_LOSS.kan
SEEDS = range(5)


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    case = CASES["lotka-volterra"]()
    t = np.linspace(0, 14, 141)
    kanode.train(case.model, case.data, kanode.LevenbergMarquardt(target_loss=1e-9), progress=False)

    def simulations(count: int) -> None:
        for _ in range(count):
            case.model.simulate([1, 1], t)

    yield "simulate", marginal_seconds({"seconds": lambda count: seconds(simulations, count)})

    def train(optimiser: Any, seed: int) -> dict[str, Any]:
        model = kanode.ODEModel(kanode.KAN([2, 10, 2], grid=5, seed=seed))
        history, spent = timed(kanode.train, model, case.data, optimiser, progress=False)
        return {"seconds": spent, "loss": history.best_loss, "epochs": len(history.loss)}

    yield "adam", train(kanode.Adam(lr=2e-3, epochs=100_000), 0)
    runs = [train(kanode.LevenbergMarquardt(target_loss=PAPERS_LOSS), seed) for seed in SEEDS]
    yield "levenberg-marquardt", {"target": PAPERS_LOSS, "runs": runs}

    clean = solved(predator_and_prey, [1.0, 1.0], t)
    noisy = clean * (1 + 0.02 * np.random.default_rng(0).standard_normal(clean.shape))
    data = kanode.Trajectory(t, noisy, names=["x", "y"])
    model, spent = timed(kanode.fit, data, progress=False)
    yield "fit", {"seconds": spent, "r2": model.findings.r2}
    law, spent = timed(kanode.find_formula, model, data)
    yield "find_formula", {"seconds": spent, "r2": law.findings.r2}

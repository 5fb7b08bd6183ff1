"""What ten times the data costs, and what a second core gains."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

import kanode
from benchmarks.cases import Case, long_series, many_trajectories, source_term
from benchmarks.rivals import ADAM, kanode_gradient, with_kanode
from benchmarks.timing import marginal_seconds, seconds

# Each size is compared with ten times itself. All the grids take the same fixed steps.
SIZES: dict[str, tuple[Callable[[int], Case], list[int]]] = {
    "points": (long_series, [100, 1000, 10_000, 100_000]),
    "trajectories": (many_trajectories, [10, 100, 1000]),
    "grid cells": (source_term, [32, 100, 320, 1000]),
}
OPTIMISERS = {"Adam": ADAM, "Levenberg-Marquardt": partial(kanode.LevenbergMarquardt, tolerance=0)}


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    for what, (build, sizes) in SIZES.items():
        cases = {str(size): build(size) for size in sizes}
        for name, optimiser in OPTIMISERS.items():
            runs = {size: with_kanode(case, optimiser) for size, case in cases.items()}
            memory = {size: peak_bytes(run) for size, run in runs.items()}
            times = marginal_seconds({size: partial(seconds, run) for size, run in runs.items()})
            row = {"what": what, "optimiser": name, "seconds": times, "bytes": memory}
            yield f"{what}, {name}", row


def peak_bytes(epochs: Callable[[int], Any]) -> int:
    """The most memory that training holds at once. The kernels use only NumPy's arrays."""
    epochs(2)  # Imports and caches are no part of it.
    tracemalloc.start()
    try:
        epochs(2)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure_threads() -> Iterator[tuple[str, dict[str, Any]]]:
    case = many_trajectories()
    epochs = with_kanode(case)

    def on_threads(threads: int, work: Callable[..., Any], argument: Any) -> Any:
        torch.set_num_threads(threads)
        try:
            return work(argument)
        finally:
            torch.set_num_threads(1)

    def wall_seconds(count: int) -> float:
        began = time.perf_counter()
        epochs(10 * count)
        return (time.perf_counter() - began) / 10

    times = marginal_seconds({str(n): partial(on_threads, n, wall_seconds) for n in (1, 2)})
    same = np.array_equal(*(on_threads(n, kanode_gradient, case) for n in (1, 2)))
    same &= np.array_equal(*(on_threads(n, epochs, 5).loss for n in (1, 2)))
    yield "trajectories", {"title": case.title, "seconds": times, "identical": same}

"""One epoch of Adam in kanode and in each rival, timed only once they are seen to agree."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks import limits
from benchmarks.cases import CASES, Case
from benchmarks.rivals import Epochs, kanode_gradient, with_kanode, with_torchdiffeq
from benchmarks.timing import marginal_seconds, seconds, timed
from kanode.data.trajectory import Array

RIVALS = ("diffrax", "scan", "fused", "torchdiffeq")
# XLA runs a loop one operation at a time, unless it is tiny. This makes any loop one kernel.
FUSE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=2000000000"
# The relative differences allowed. Adaptive solvers choose different steps, and near a
# minimum the gradient is small enough to show it.
SAME_STEPS, SAME_TOLERANCES = 1e-8, 5e-2
TORCH_POINTS = 1000  # torchdiffeq needs a minute for the long series, so it gets only its start.

_prepared: dict[str, Epochs] = {}  # In each process, the rivals for the present case.


def measure(cases: Sequence[str], rivals: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    torch.optim.Adam([torch.zeros(1)])  # Its first use imports a great deal.
    # XLA reads its flags once, so the fused rival has a process of its own, on the same core.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, initializer=_fuse_loops) as process:

        def call(function: Any, rival: str, *arguments: Any) -> Any:
            if rival == "fused":
                return process.submit(function, rival, *arguments).result()
            return function(rival, *arguments)

        for name in cases:
            yield name, _compare(CASES[name](), rivals, call)


def disagreement(case: Case, loss: float, gradient: Array) -> float:
    """The larger relative difference from kanode's loss and gradient. Too much is an error."""
    our_loss, our_gradient = with_kanode(case)(1).loss[0], kanode_gradient(case)
    by_gradient = np.linalg.norm(gradient - our_gradient) / np.linalg.norm(our_gradient)
    difference = float(np.max([abs(loss / our_loss - 1), by_gradient]))
    if not difference < (SAME_STEPS if case.substeps else SAME_TOLERANCES):
        raise RuntimeError(f"{case.title}: a rival differs from kanode by {difference:.1e}.")
    return difference


def _compare(case: Case, rivals: Sequence[str], call: Any) -> dict[str, Any]:
    timers, slow, differences = {"kanode": partial(seconds, with_kanode(case))}, {}, {}
    for rival in rivals:
        if rival == "scan" and not case.substeps:  # A scan cannot choose its steps.
            continue
        shortened = rival == "torchdiffeq" and len(case.t) > TORCH_POINTS
        kept = slice(TORCH_POINTS if shortened else None)
        work = replace(case, t=case.t[kept], y=case.y[:, kept])
        answer, first_seconds = call(_prepare, rival, work)
        differences[rival] = disagreement(work, *answer)
        if shortened:  # It compiles nothing, and every step costs it the same.
            slow[rival] = first_seconds * case.steps / work.steps
        else:
            timers[rival] = partial(call, _time, rival)
    return {
        "title": case.title,
        "parameters": len(case.model.get_vector()),
        "steps": case.steps * len(case.y) if case.substeps else None,
        "seconds": marginal_seconds(timers) | slow,
        "differences": differences,
        "limits": limits.limit(case),
        "operations_per_second": limits.operations_per_second(),
    }


def _fuse_loops() -> None:
    os.environ["XLA_FLAGS"] = FUSE_LOOPS


def _prepare(rival: str, case: Case) -> tuple[tuple[float, Array], float]:
    """Build a rival and run one epoch: its loss and gradient, and the seconds that took."""
    if rival == "torchdiffeq":
        build = with_torchdiffeq
    else:
        from benchmarks.jax_rivals import with_default_scan, with_diffrax, with_fused_loops

        build = {"diffrax": with_diffrax, "scan": with_default_scan, "fused": with_fused_loops}[
            rival
        ]
    _prepared[rival] = build(case)
    return timed(_prepared[rival], 1)


def _time(rival: str, count: int) -> float:
    return seconds(_prepared[rival], count)

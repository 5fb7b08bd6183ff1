"""Find each mechanism's constants with no guesses, beside SciPy's least_squares and solve_ivp.

    python -m benchmarks.constants [NAME ...] [--data FOLDER]

The results go to results/constants.json. Every sum of squares is worked out by SciPy. SciPy
begins once at the truth, and then at each start of our search in turn, in logarithms. Its
time is capped, which needs a Unix timer.
"""

import argparse
import math
import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

import kanode
from benchmarks import store
from benchmarks.mechanisms import MEASURED, MECHANISMS, Mechanism
from benchmarks.timing import timed
from kanode.data.trajectory import Array, Trajectory
from kanode.fitting.mechanism.search import Search

CLOSE = 1.01  # A sum of squares within this factor of the least has found the optimum.
PATIENCE = 6  # SciPy gets this many times our seconds for the starts of our search,
LONGEST = 10.0  # and no more than these seconds, for those or for the start at the truth.
FAILED = 1e6  # The residual of a solve that fails.


class Rival:
    """SciPy's side. Its unknowns are the constants, and then every run's start."""

    def __init__(self, mechanism: Mechanism, runs: list[Trajectory]) -> None:
        self.runs, self.count = runs, len(mechanism.constants)
        self.columns = [list(mechanism.known).index(name) for name in runs[0].names]
        self.truth = np.append([*mechanism.constants.values()], mechanism.starts)
        is_free = [name not in mechanism.held_starts for name in mechanism.known] * len(runs)
        self.free = np.array([True] * self.count + is_free)
        tight = mechanism.solver(
            "LSODA", 1e-6, 1e-14 * abs(np.array(mechanism.starts)).max(initial=1)
        )
        sizes = abs(np.vstack(self._paths(tight, self.truth))).max(axis=0)
        self.solve = mechanism.solver("LSODA", 1e-7, 1e-12 * sizes)
        self.exact = mechanism.solver("LSODA", 1e-9, 1e-14 * sizes)
        self.best, self.least, self.history = self.truth, math.inf, []

    def squares(self, unknowns: Array) -> float:
        return float(np.sum(self._residuals(self.exact, unknowns) ** 2))

    def descend(self, start: Array) -> None:
        """A constant moves in logarithms and a start in units of its size, from a value of 1."""
        start = np.where(self.free, start, self.truth)
        is_constant = np.arange(len(start)) < self.count

        def residuals(steps: Array) -> Array:
            moved = np.ones(len(start))
            moved[self.free] = steps
            unknowns = start * np.where(is_constant, np.exp(moved - 1), moved)
            found = self._residuals(self.solve, unknowns)
            if found @ found < self.least:
                self.best, self.least = unknowns, found @ found
                self.history.append((time.process_time(), self.least))
            return found

        least_squares(residuals, np.ones(self.free.sum()), diff_step=1e-4, ftol=1e-4)

    def _paths(self, solve: Any, unknowns: Array) -> list[Array]:
        starts = unknowns[self.count :].reshape(len(self.runs), -1)
        return [solve(unknowns[: self.count].tolist(), start) for start in starts]

    def _residuals(self, solve: Any, unknowns: Array) -> Array:
        values = np.array([run.y for run in self.runs])
        sigma = np.array([run.y * 0 + 1 if run.sigma is None else run.sigma for run in self.runs])
        try:
            errors = (np.array(self._paths(solve, unknowns))[..., self.columns] - values) / sigma
        except ArithmeticError, ValueError, TypeError:
            errors = values * 0 + FAILED
        return np.nan_to_num(errors[~np.isnan(values)], nan=FAILED).clip(-FAILED, FAILED)


def trial(mechanism: Mechanism, runs: list[Trajectory]) -> dict[str, Any]:
    options = {"interpolate": "held"} if mechanism.inputs else {}
    options |= {"noise": "equal"} if runs[0].sigma is None else {}
    with mock.patch.object(Search, "run", autospec=True, side_effect=Search.run) as spy:
        model, ours = timed(
            kanode.fit, runs, known=mechanism.known, starts=mechanism.held_starts, **options
        )
    search = spy.call_args_list[0].args[0]
    order = [model.names.index(name) for name in mechanism.known]

    def rearranged(constants: dict[str, float], starts: Array) -> Array:
        return np.append([constants[name] for name in mechanism.constants], starts[:, order])

    rival = Rival(mechanism, runs)
    squares = {"kanode": rival.squares(rearranged(model.constants, model.starts))}
    with _at_most(LONGEST):
        rival.descend(rival.truth)
    squares["from the truth"] = rival.squares(rival.best)

    rival.least, rival.history, began, is_finished = math.inf, [], time.process_time(), False
    with _at_most(min(PATIENCE * ours, LONGEST)):
        for start in search.starts:
            constants = dict(zip(search.task.shared, start, strict=False))
            rival.descend(rearranged(constants, search.task.starts(start)))
        is_finished = True
    theirs = time.process_time() - began
    squares["same starts"] = rival.squares(rival.best) if rival.history else None
    least = min(filter(None, squares.values()))
    reached = [when - began for when, value in rival.history if value < CLOSE * least]
    return {
        "kinds": mechanism.kinds,
        "constants": len(mechanism.constants),
        "starts": len(search.starts),
        "squares": squares,
        "found": squares["kanode"] < CLOSE * least,
        "seconds": ours,
        "scipy seconds": theirs,
        "scipy finished": is_finished,
        "scipy first reached": reached[0] if reached else None,
    }


@contextmanager
def _at_most(seconds: float) -> Iterator[None]:
    def interrupt(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    with suppress(TimeoutError):
        yield
    signal.setitimer(signal.ITIMER_PROF, 0)


def measured(path: Path) -> tuple[Mechanism, list[Trajectory]]:
    mechanism, table = MEASURED[path.name], pd.read_csv(path, comment="#", skipinitialspace=True)
    names, times = mechanism.measured.split() or list(mechanism.known), table.iloc[:, 0]
    t = times.to_numpy(float) if times.dtype.kind in "if" else np.arange(len(times), dtype=float)
    y = table[names].to_numpy(float)
    if mechanism.held == "all":  # The start was prepared at time zero, and is not in the file.
        t, y = np.append(0, t), np.vstack([y[0] * np.nan, y])
    return replace(mechanism, times=t), [Trajectory(t, y, names)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.constants", description=__doc__)
    parser.add_argument("names", nargs="*", choices=[*MECHANISMS, *MEASURED], metavar="NAME")
    parser.add_argument("--data", type=Path, help=f"a folder with {', '.join(MEASURED)}")
    chosen = parser.parse_args()
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # LSODA warns of every wild start.
    first = MECHANISMS["Fast then slow decay"]
    kanode.fit(first.data(first.truth()), known=first.known)  # Load the kernels.
    for name in chosen.names or [*MECHANISMS, *MEASURED]:
        if name in MECHANISMS:
            row = trial(MECHANISMS[name], MECHANISMS[name].data(MECHANISMS[name].truth()))
        elif chosen.data and (chosen.data / name).exists():
            row = trial(*measured(chosen.data / name))
        else:
            continue
        print(name, row, flush=True)
        store.update("constants", {"mechanisms": {name: row}})


if __name__ == "__main__":
    main()

"""The loss and gradient of stiff systems beside diffrax's Kvaerno5, and the price of "auto"."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy

import kanode
from benchmarks.cases import CASES
from benchmarks.epochs import FUSE_LOOPS
from benchmarks.timing import marginal_seconds, repeated
from kanode.data.trajectory import Array
from kanode.training.objective import Objective

ACCURACY = 1e-5  # Each side takes its loosest tolerance that gives loss and gradient this closely.
TOLERANCES = 10.0 ** -np.arange(3, 11, 0.5)
ATOL = 1e-2  # Times rtol and each state's size.


class Problem(NamedTuple):
    known: dict[str, str]
    constants: dict[str, float]
    start: list[float]
    t: Array


PROBLEMS = {
    "Robertson": Problem(
        {"a": "-k1*a + k3*b*c", "b": "k1*a - k2*b**2 - k3*b*c", "c": "k2*b**2"},
        {"k1": 0.04, "k2": 3e7, "k3": 1e4},
        [1, 0, 0],
        np.append(0, np.logspace(-4, 5, 40)),
    ),
    "HIRES": Problem(
        {
            "a": "-k1*a + k2*b + k3*c + 0.0007",
            "b": "k1*a - 8.75*b",
            "c": "-10.03*c + k2*d + 0.035*e",
            "d": "k3*b + k1*c - 1.12*d",
            "e": "-1.745*e + k2*f + k2*g",
            "f": "-k4*f*h + 0.69*d + k1*e - k2*f + 0.69*g",
            "g": "k4*f*h - 1.81*g",
            "h": "-k4*f*h + 1.81*g",
        },
        {"k1": 1.71, "k2": 0.43, "k3": 8.32, "k4": 280},
        [1, 0, 0, 0, 0, 0, 0, 0.0057],
        np.linspace(0, 321.8122, 30),
    ),
    "van der Pol": Problem(
        {"x": "v", "v": "mu*(1 - x**2)*v - w*x"},
        {"mu": 1000, "w": 1},
        [2, 0],
        np.linspace(0, 2000, 30),
    ),
}
# From a tolerance, a function that gives the loss and then its slope by each constant's logarithm.
Method = Callable[[float], Callable[[], Array]]


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    """XLA reads its flags once, so each setting of them gets a process, with kanode beside it."""
    for name in PROBLEMS:
        rows = []
        for flags in ("", FUSE_LOOPS):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rows.append(process.submit(_compare, name, flags).result())
        yield name, min(rows, key=lambda row: row["seconds"]["diffrax"] / row["seconds"]["kanode"])


def _compare(name: str, flags: str) -> dict[str, Any]:
    os.environ["XLA_FLAGS"] = flags
    problem = PROBLEMS[name]
    model = kanode.ODEModel(known=problem.known, constants=problem.constants)
    targets = model.simulate(problem.start, problem.t)
    targets[1:] *= 1.05
    weights = 1 / np.abs(targets).max(axis=0)
    ours = partial(_with_kanode, model, kanode.Trajectory(problem.t, targets, model.names), weights)
    methods = {"kanode": ours} | dict(_with_diffrax(problem, model, targets, weights))
    exact = ours(1e-12)()
    chosen = {key: _loosest(method, exact) for key, method in methods.items()}
    steps = {key: methods[key](rtol) for key, rtol in chosen.items() if rtol}
    seconds = marginal_seconds({key: repeated(step) for key, step in steps.items()})
    if len(seconds) == 1:
        return {"seconds": seconds | {"diffrax": np.inf}, "diffrax": "never this accurate"}
    best = min(set(seconds) - {"kanode"}, key=seconds.__getitem__)
    return {
        "seconds": {"kanode": seconds["kanode"], "diffrax": seconds[best]},
        "rtol": {"kanode": chosen["kanode"], "diffrax": chosen[best]},
        "diffrax": best + ", fused loops" * bool(flags),
    }


def _loosest(method: Method, exact: Array) -> float | None:
    for rtol in TOLERANCES:
        error = method(rtol)() - exact
        by_gradient = np.linalg.norm(error[1:]) / np.linalg.norm(exact[1:])
        if abs(error[0]) < ACCURACY * exact[0] and by_gradient < ACCURACY:
            return float(rtol)
    return None


def _with_kanode(model: Any, run: Any, weights: Array, rtol: float) -> Callable[[], Array]:
    solver = kanode.Solver(rtol, ATOL * rtol, max_steps=500_000)
    objective = Objective(model, [run], solver, kanode.Shooting(), [weights])
    differentiate = objective.differentiator(objective.pack(objective.initial))

    def step() -> Array:
        loss, gradient = differentiate()
        return np.append(loss, objective.unpack(gradient) * objective.initial)

    return step


def _with_diffrax(
    problem: Problem, model: Any, targets: Array, weights: Array
) -> Iterator[tuple[str, Method]]:
    """By its default reverse mode, and by forward mode, which suits a few constants."""
    import diffrax  # Only now, after XLA's flags are set.
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    symbols = [[*map(sympy.Symbol, names)] for names in (model.names, model.constants)]
    rates = sympy.lambdify(symbols, list(model.formulas.values()), "jax")
    term = diffrax.ODETerm(lambda _, u, logs: jnp.stack(rates(u, jnp.exp(logs))))
    logs, t = jnp.log(model.get_vector()), problem.t

    def loss(adjoint: Any, logs: Any, rtol: Any) -> Any:
        # States in units of their size make one atol right for all, as ours is.
        scaled = diffrax.ODETerm(lambda t, u, logs: term.vf(t, u / weights, logs) * weights)
        solution = diffrax.diffeqsolve(
            scaled,
            diffrax.Kvaerno5(),
            t[0],
            t[-1],
            None,
            jnp.array(problem.start) * weights,
            logs,
            saveat=diffrax.SaveAt(ts=t),
            stepsize_controller=diffrax.PIDController(rtol, ATOL * rtol, step_ts=t),
            adjoint=adjoint,
            max_steps=100_000,
            throw=False,
        )
        return jnp.mean((solution.ys - targets * weights) ** 2)

    def forwards(logs: Any, rtol: Any) -> Any:
        twice = jax.jacfwd(lambda x: (loss(diffrax.ForwardMode(), x, rtol),) * 2, has_aux=True)
        return twice(logs)[::-1]

    backwards = jax.value_and_grad(partial(loss, diffrax.RecursiveCheckpointAdjoint()))
    for name, function in {"reverse mode": backwards, "forward mode": forwards}.items():
        compiled = jax.jit(function)
        yield name, lambda rtol, f=compiled: lambda: np.append(*f(logs, float(rtol)))


def measure_auto() -> Iterator[tuple[str, dict[str, Any]]]:
    """Loss and gradient where nothing is stiff: with a step or so between rows, and with many."""
    case = CASES["adaptive"]()
    law = kanode.ODEModel(known={"x": "a*x - x*y", "y": "x*y - 3*y"}, constants={"a": 1.5})
    sparse = kanode.Trajectory(np.linspace(0, 100, 5), np.ones((5, 2)), law.names)
    problems = {"KAN, 36 rows": (case.model, case.data), "formula, 5 distant rows": (law, [sparse])}
    for name, (model, data) in problems.items():
        steps = {}
        for method in ("auto", "explicit"):
            objective = Objective(model, data, kanode.Solver(method=method), kanode.Shooting())
            steps[method] = repeated(objective.differentiator(objective.pack(objective.initial)))
        yield name, {"seconds": marginal_seconds(steps)}

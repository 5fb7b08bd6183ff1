"""Learn PDEs from snapshots with `fit` and `find_formula`, with no settings.

The score is the worst relative error of a coefficient, and there is none unless the terms are
exactly the true ones. Noise is a share of the field's standard deviation, drawn with seed 0.
"""

import argparse
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.signal import resample
from sympy import parse_expr
lazy import pysindy

import kanode
from benchmarks import store
from benchmarks.pde_cases import CASES, PAPER_CASES, coefficient_error, observed, solve, solved
from benchmarks.timing import timed
from kanode import Grid, ODEModel, Trajectory
from kanode.errors import SolveError
from kanode.paper.pde.problems import ALLEN_CAHN, BURGERS, SCHRODINGER, Snapshots
from kanode.plots.fields import relative_error

type Row = dict[str, Any]
type Job = tuple[str, str, Callable[[], Row]]  # A section, the name of a row, and its measurement.

# The data of Rudy, Brunton, Proctor and Kutz (2017), as pysindy ships them: the file, the keys of
# its times and its field, and the true law.
PUBLIC = {
    "Burgers": ("burgers.mat", "t", "usol", "-u*u_x + 0.1*u_xx"),
    "Kuramoto-Sivashinsky": ("kuramoto-sivashinsky.mat", "tt", "uu", "-u*u_x - u_xx - u_xxxx"),
}
SAMPLINGS = [(None, 0.0), (None, 0.1), (None, 0.5), (11, 0.01), (11, 0.1), (6, 0.0)]
OTHER_SAMPLINGS: dict[str, list[tuple[int | None, float]]] = {
    "Korteweg-de Vries, two solitons": [(6, 0.01), (None, 0.5)],
    "Korteweg-de Vries, a breaking wave": [(6, 0.01), (None, 0.5)],
    "reaction-diffusion": [(None, 0.05)],
}
PAPER = {"Burgers": BURGERS, "Allen-Cahn": ALLEN_CAHN, "Schrödinger": SCHRODINGER}
NEW_AMPLITUDE, PAPER_NOISE = 0.5, 0.05
SUBDOMAINS, THRESHOLDS = 200, np.geomspace(1e-3, 1, 13)  # pysindy keeps its best by the truth.


def learn(data: Trajectory, law: dict[str, str], new: Trajectory | None = None) -> Row:
    """What is found, and how it and the network then do from the first row of a `new` run."""
    network, fitting = timed(kanode.fit, data)
    found, finding = timed(kanode.find_formula, network, data)
    row = {
        "seconds": fitting + finding,
        "error": _finite(coefficient_error(found.equations, law)),
        "found": {name: str(rate.evalf(5)) for name, rate in found.equations.items()},
        "no law": found.findings.no_law,
        "cautions": found.findings.cautions,
    }
    if new is not None:
        row["network, new start"] = _error_on(new, network)
        row["law, new start"] = None if row["no law"] else _error_on(new, found)
    return row


def weak_pysindy(data: Trajectory, law: str) -> float | None:
    """The error of pysindy's weak form, at the threshold that suits it best."""
    assert data.grid is not None
    np.random.seed(0)  # noqa: NPY002  It places its subdomains with NumPy's global generator.
    mesh = np.stack(np.meshgrid(data.grid.x, data.t, indexing="ij"), axis=-1)
    u = pysindy.AxesArray(data.y.T[..., None], {"ax_spatial": [0], "ax_time": 1, "ax_coord": 2})
    powers = pysindy.PolynomialLibrary(2, include_bias=False)
    # Its default half-widths, but never so short that a subdomain holds no snapshots.
    reach = [np.ptp(data.grid.x) / 20, np.ptp(data.t) * max(1 / 20, 2 / (len(data) - 1))]
    library = pysindy.WeakPDELibrary(powers, 4, mesh, K=SUBDOMAINS, H_xt=reach)
    terms, rates = (
        np.array(library.fit_transform([u])[0]),
        np.array(library.convert_u_dot_integral(u)),
    )
    names = [
        name.replace("^2", "**2").replace("1", "x").replace("u_", "*u_").lstrip("*")
        for name in library.get_feature_names(["u"])
    ]
    errors = []
    for threshold in THRESHOLDS:
        (values,) = pysindy.STLSQ(threshold, alpha=1e-12).fit(terms, rates).coef_
        found = sum(
            value * parse_expr(name) for name, value in zip(names, values, strict=True) if value
        )
        errors.append(coefficient_error({"u": found}, {"u": law}))
    return _finite(min(errors))


def public(folder: Path, name: str, snapshots: int | None, noise: float) -> Row:
    file, times, field, law = PUBLIC[name]
    arrays = loadmat(folder / file)
    x = arrays["x"].ravel()
    grid = Grid(x[0], x[0] + len(x) * (x[1] - x[0]), len(x))
    data = observed(
        Trajectory(arrays[times].ravel(), arrays[field].real.T, grid=grid), snapshots, noise
    )
    return learn(data, {"u": law}) | {"pysindy": weak_pysindy(data, law)}


def papers_own(problem: Snapshots) -> Row:
    """The snapshots that the paper's surrogate trains on, less any repeated end of the grid."""
    other, points = replace(problem, amplitude=NEW_AMPLITUDE), problem.grid.points
    data = Trajectory(problem.data.t, problem.data.y[:, :points], grid=problem.grid)
    new = Trajectory(other.times, other.solve(other.times)[:, :points])
    return learn(data, {"u": f"{problem.operator} + {problem.source}".replace("abs", "Abs")}, new)


def independent(name: str) -> Row:
    """The same times and points, but of the true PDE and with noise."""
    case, problem = PAPER_CASES[name], PAPER[name]
    data = observed(solve(case, problem.data.t), None, PAPER_NOISE)
    return learn(data, case.law, solve(case, problem.times, NEW_AMPLITUDE))


def other(name: str, snapshots: int | None, noise: float) -> Row:
    return learn(observed(solved(name), snapshots, noise), CASES[name].law)


def growth(points: int) -> Row:
    """One problem on grids of different sizes. The memory is the peak of NumPy's and Python's."""
    case = CASES["a viscous wave"]
    truth, grid = solved("a viscous wave"), replace(case.grid, points=points)
    data = observed(Trajectory(truth.t, resample(truth.y, points, axis=1), grid=grid), None, 0.01)
    kanode.fit(truth[:2])  # The first fit of a process also imports libraries.
    row = learn(data, case.law)
    tracemalloc.start()
    kanode.fit(data)
    row["megabytes"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return row


def jobs(folder: Path | None) -> Iterator[Job]:
    def label(name: str, snapshots: int | None, noise: float) -> str:
        return f"{name}; {snapshots or 'all'}; {noise:.0%}"

    for name, problem in PAPER.items():
        yield "paper", name, partial(papers_own, problem)
        yield "independent", name, partial(independent, name)
    for name in PUBLIC if folder else ():
        for sampling in SAMPLINGS:
            yield (
                "public",
                label(name, *sampling),
                partial(public, folder or Path(), name, *sampling),
            )
    for name, samplings in OTHER_SAMPLINGS.items():
        for sampling in samplings:
            yield "other", label(name, *sampling), partial(other, name, *sampling)
    for points in (256, 2560):
        yield "growth", str(points), partial(growth, points)


def _error_on(truth: Trajectory, model: ODEModel) -> float | None:
    try:
        simulated = model.simulate(truth.y[0], truth.t, solver=kanode.Solver(rtol=1e-8, atol=1e-10))
    except SolveError:
        return None
    return float(relative_error(simulated[1:], truth.y[1:]))


def _finite(error: float) -> float | None:
    return float(error) if np.isfinite(error) else None


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pdes", description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of the two public .mat files")
    parser.add_argument("rows", nargs="*", default=[""], help='such as "paper" or "public/Burgers"')
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for wanted in options.rows:
        for section, name, measure in jobs(options.data):
            if f"{section}/{name}".startswith(wanted):
                store.update("pdes", {section: {name: (row := measure())}})
                print(section, name, row, flush=True)


if __name__ == "__main__":
    main()

"""Learning a PDE from snapshots, against exact solutions and an independent solver."""

import numpy as np
import pytest
import sympy
from systems import relative_error

import kanode
from benchmarks.pde_cases import Case, coefficient_error, observed, solve
from kanode import Constant, Grid, KanodeError, Trajectory
from kanode.fitting.fields.forecast import Forecaster
from kanode.fitting.fields.modes import Modes
from kanode.fitting.fields.network import copied
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.fields.snapshots import Snapshots, series_of
from kanode.fitting.fields.stepper import Effort
from kanode.fitting.fields.terms import Piece, Term, Variables, library

pytestmark = pytest.mark.filterwarnings("ignore::kanode.errors.ExtrapolationWarning")

BURGERS = Case({"u": "-u*u_x + 0.1*u_xx"}, Grid(-4, 4, 64), lambda x: np.exp(-((x + 1) ** 2)), 3)
T = np.linspace(0, 3, 6)
ENDS = ["periodic", "neumann", "dirichlet", ("dirichlet", "neumann"), ("neumann", "dirichlet")]


def law_of(data, **options):
    return kanode.find_formula(kanode.fit(data, **options), data)


@pytest.fixture(scope="module")
def burgers():
    data = solve(BURGERS, T)
    model = kanode.fit(data)
    return data, model, kanode.find_formula(model, data)


@pytest.mark.parametrize("boundary", ENDS, ids=str)
@pytest.mark.parametrize("points", [14, 15])
def test_all_the_modes_are_the_grid_itself(boundary, points):
    grid, u = Grid(1, 3, points, boundary), np.random.default_rng(0).random(points)
    modes = Modes(grid, (99,), order=2)
    assert modes.to_grid(modes.from_grid(u)) == pytest.approx(u)
    for name in grid.derivatives:
        error = modes.values(modes.from_grid(u), name) - grid.derivative(name) @ u
        assert error * grid.moving == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("is_network", [False, True])
def test_the_slopes_of_the_forecasts_match_finite_differences(is_network):
    run = observed(solve(BURGERS, T), None, 0.05)
    run.y[2, 10:20] = np.nan
    variables = Variables(("u",), run.grid, False)
    terms = [each for each in library(variables, [0]) if str(each.product) in ("u_xx", "u*u_x")]
    problem = Problem(variables, Piece(variables, {}, []), np.empty(0), np.empty((2, 0)), terms)
    data = Snapshots([series_of(run, run.grid, False)], run.grid)
    forecaster = Forecaster(data, Modes(run.grid, (40,), 8), True, False, Effort())
    forecaster.drift, forecaster.tolerance = 1e-3, 1e-4
    law = Law((0, 1), np.array([0.12, -0.9]), forecaster.start_values)
    if is_network:
        piece, weights = copied(problem, law, [0], forecaster.typical)
        problem = problem._replace(terms=[Term(0, sympy.S.One, 1.0, piece)])
        law = Law((0,), weights, law.starts)

    def errors(change, varied=None):
        constants, starts = np.split(
            np.append(law.constants, law.starts) + change, [len(law.constants)]
        )
        return forecaster.errors(problem.parts(Law(law.terms, constants)), starts, varied)

    overlap = errors(0, problem.parts(law)).overlap
    step = 1e-6 * overlap / np.linalg.norm(overlap)
    difference = errors(-step).squares - errors(step).squares
    assert difference == pytest.approx(4 * overlap @ step, rel=0.01)


def test_six_snapshots_give_the_law(burgers):
    _, _, law = burgers
    assert coefficient_error(law.equations, BURGERS.law) < 1e-3
    assert law.grid.order > 2
    assert not law.findings.cautions


def test_the_law_and_the_network_hold_from_a_new_start_on_another_grid(burgers):
    _, model, law = burgers
    truth = solve(BURGERS._replace(grid=Grid(-4, 4, 80)), T, amplitude=0.5)
    assert model.arguments == ["u", "u_x", "u_xx"]
    assert relative_error(law.simulate(truth.y[0], T, grid=truth.grid), truth.y) < 1e-3
    assert relative_error(model.simulate(truth.y[0], T, grid=truth.grid), truth.y) < 1e-2


def test_both_models_save_and_load(burgers, tmp_path):
    data, model, law = burgers
    for name, each in (("model", model), ("law", law)):
        each.save(tmp_path / name)
    loaded = kanode.load(tmp_path / "law")
    assert (loaded.grid, str(loaded)) == (law.grid, str(law))
    assert kanode.find_formula(kanode.load(tmp_path / "model"), data).equations == law.equations


def test_noise_gaps_and_two_runs():
    runs = [
        observed(solve(BURGERS, T, size), None, 0.05, seed) for seed, size in enumerate([1, 0.6])
    ]
    for run in runs:
        run.y[np.random.default_rng(0).random(run.y.shape) < 0.15] = np.nan
    law = law_of(runs)
    assert coefficient_error(law.equations, BURGERS.law) < 0.05
    for name, true in zip(law.constants, (0.1, -1), strict=True):
        error = law.findings.standard_errors[name]
        assert abs(law.constants[name] - true) < 4 * error < 0.1 * abs(true)


@pytest.mark.parametrize("seed", range(2))
def test_nudges_do_not_hide_a_wrong_law_in_dense_noisy_data(seed):
    case = BURGERS._replace(grid=Grid(-4, 4, 128))
    data = observed(solve(case, np.linspace(0, 6, 101)), None, 0.5, seed)
    assert coefficient_error(kanode.find_formula(None, data).equations, case.law) < 0.1


@pytest.mark.parametrize(("snapshots", "noise"), [(121, 0.2), (9, 0.05)])
def test_noisy_chaos_gets_the_true_terms_and_no_others(snapshots, noise):
    def start(x):
        return 2 * np.cos(np.pi * x / 18) * (1 + np.sin(np.pi * x / 6 + 1))

    case = Case({"u": "-u*u_x - u_xx - u_xxxx"}, Grid(0, 36, 256), start, 60, finer=0.25)
    data = observed(solve(case, np.linspace(0, case.end, snapshots)), None, noise)
    assert coefficient_error(kanode.find_formula(None, data).equations, case.law) < 0.05


def test_a_dispersive_wave():
    case = Case({"u": "-u*u_x - 0.3*u_xxx"}, Grid(0, 2 * np.pi, 32), lambda x: np.cos(x) + 0.3, 2)
    law = law_of(observed(solve(case, np.linspace(0, 2, 6)), None, 0.02))
    assert coefficient_error(law.equations, case.law) < 0.03


@pytest.mark.parametrize(("boundary", "wave"), [("dirichlet", np.sin), ("neumann", np.cos)])
def test_the_heat_equation_between_walls(boundary, wave):
    grid = Grid(0, np.pi, 30, boundary)
    y = 300 + sum(np.outer(np.exp(-0.05 * k**2 * T), wave(k * grid.x)) / k for k in (1, 2, 3))
    law = kanode.find_formula(None, Trajectory(T, y, ["T"], grid=grid))
    assert coefficient_error(law.equations, {"T": "0.05*T_xx"}) < 1e-3


def test_two_fields_in_two_dimensions():
    case = Case(
        {"u": "0.1*u_xx + 0.1*u_yy - u*v", "v": "0.2*v_x + 0.5*u"},
        Grid((0, 0), (2 * np.pi,) * 2, (16, 14)),
        lambda x, y: np.array([np.sin(x) * np.cos(y) + 0.3 * np.cos(2 * y), np.cos(x + y) / 2]),
        1,
    )
    law = law_of(observed(solve(case, np.linspace(0, 1, 6)), None, 0.003))
    assert coefficient_error(law.equations, case.law) < 0.02


def test_a_complex_field():
    case = Case(
        {"u": "0.5*I*u_xx + I*Abs(u)**2*u"},
        Grid(0, 2 * np.pi, 24),
        lambda x: 0.6 + 0.3 * np.exp(1j * x),
        1,
    )
    data = solve(case, np.linspace(0, 1, 5))
    model = kanode.fit(data)
    assert coefficient_error(kanode.find_formula(model, data).equations, case.law) < 1e-3
    assert relative_error(model.simulate(data.y[0], data.t), data.y) < 1e-2


def test_known_terms_alone(burgers):
    constants = {"a": Constant(-1, fixed=True), "nu": Constant(bounds=(0, 5))}
    model = kanode.fit(burgers[0], known="a*u*u_x + nu**2*u_xx", constants=constants)
    assert model.network is None
    assert model.constants == pytest.approx({"a": -1, "nu": 0.1**0.5}, rel=1e-3)


def test_a_network_beside_known_terms(burgers):
    model = kanode.fit(burgers[0], known="D*u_xx", learn=True)
    assert model.arguments == ["u", "u_x"]
    assert coefficient_error(kanode.find_formula(model, burgers[0]).equations, BURGERS.law) < 1e-3


def test_unrelated_snapshots_get_no_law():
    grid, phases = Grid(0, 2 * np.pi, 24), np.random.default_rng(0).uniform(0, 7, (4, 5, 1))
    y = sum(np.sin(k * grid.x + phase) for k, phase in enumerate(phases, start=1))
    law = law_of(Trajectory(range(5), y, grid=grid))
    assert "unsure" in law.findings.no_law
    assert law.equations == {"u": 0}


def test_a_coarse_grid_is_named():
    sharp = BURGERS._replace(grid=Grid(-4, 4, 16), finer=4)
    assert "too coarse" in " ".join(law_of(solve(sharp, T)).findings.cautions)


@pytest.mark.parametrize(
    ("times", "points", "options", "cause"),
    [
        (3, 8, {}, "too coarse"),
        (1, 16, {}, "two different times"),
        (2001, 16, {}, "at most 2,000 snapshots"),
        (3, 20_000, {}, "at most 16,384 points"),
        (3, 16, {"hidden": 1}, "no hidden fields"),
    ],
)
def test_what_cannot_be_fitted_is_refused(times, points, options, cause):
    y = np.random.default_rng(0).random((times, points))
    with pytest.raises(KanodeError, match=cause):
        kanode.fit(Trajectory(range(times), y, grid=Grid(0, 1, points)), **options)

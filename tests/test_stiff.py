"""The implicit stepper, and the choice of it, against SciPy, exact solutions and differences."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from systems import relative_error
from test_engines import FIELDS, objective_for, whole_jacobian

import kanode
from kanode import Grid, ODEModel, Shooting, Solver, Trajectory
from kanode.engines.compiled import workspace
from kanode.training.objective import Objective

ROBERTSON = {"a": "-k1*a + k3*b*c", "b": "k1*a - k2*b**2 - k3*b*c", "c": "k2*b**2"}
RATES = {"k1": 0.04, "k2": 3e7, "k3": 1e4}
HIRES = {
    "a": "-1.71*a + 0.43*b + 8.32*c + 0.0007",
    "b": "1.71*a - 8.75*b",
    "c": "-10.03*c + 0.43*d + 0.035*e",
    "d": "8.32*b + 1.71*c - 1.12*d",
    "e": "-1.745*e + 0.43*f + 0.43*g",
    "f": "-280*f*h + 0.69*d + 1.71*e - 0.43*f + 0.69*g",
    "g": "280*f*h - 1.81*g",
    "h": "-280*f*h + 1.81*g",
}
PROBLEMS = {
    "robertson": (ROBERTSON, RATES, [1, 0, 0], np.append(0, np.logspace(-4, 7, 12))),
    "hires": (HIRES, {}, [1, 0, 0, 0, 0, 0, 0, 0.0057], np.linspace(0, 321.8122, 5)),
    "van der pol": ({"x": "v", "v": "1000*(1 - x**2)*v - x"}, {}, [2, 0], np.linspace(0, 2000, 6)),
}


def radau(known, constants, start, t):
    rates = [compile(each, "", "eval") for each in known.values()]

    def rate(_, u):
        return [eval(each, dict(zip(known, u, strict=True)) | constants) for each in rates]

    return solve_ivp(rate, t[[0, -1]], start, "Radau", t, rtol=1e-8, atol=1e-14).y.T


@pytest.mark.parametrize("name", PROBLEMS)
def test_classic_stiff_problems_match_radau(name):
    known, constants, start, t = PROBLEMS[name]
    model, expected = ODEModel(known=known, constants=constants), radau(*PROBLEMS[name])
    for solver in (None, Solver(rtol=1e-9, atol=1e-12, method="implicit", max_steps=50_000)):
        assert model.simulate(start, t, solver=solver) == pytest.approx(expected, 1e-5, 1e-13)


def test_the_implicit_method_has_order_four():
    model, steps = ODEModel(known={"x": "-t*x**2"}), 2.0 ** -np.arange(3, 7)
    solvers = [Solver(1e-13, 1e-13, step=h, method="implicit") for h in steps]
    ends = np.array([model.simulate([1], [0, 2], solver=each)[-1, 0] for each in solvers])
    assert np.polyfit(np.log(steps), np.log(np.abs(ends - 1 / 3)), 1)[0] == pytest.approx(
        4, abs=0.2
    )


@pytest.mark.parametrize("rate", [1e2, 1e4, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("rtol", [1e-5, 1e-10])
def test_any_stiffness_is_found_at_any_tolerance(rate, rtol):
    t, solver = np.linspace(0, 20, 5), Solver(rtol, rtol, max_steps=100_000)
    model = ODEModel(known={"x": f"-{rate}*(x - c) - s", "c": "-s", "s": "c"})
    error = model.simulate([2, 1, 0], t, solver=solver)[1:, 0] - np.cos(t[1:])
    assert np.abs(error).max() < 100 * rtol


@pytest.mark.parametrize("shooting", [Shooting(), Shooting(2, fit_starts=True)])
@pytest.mark.parametrize("name", FIELDS)
def test_implicit_derivatives_match_finite_differences(name, shooting, monkeypatch):
    monkeypatch.setattr(workspace, "TAPE_BYTES", 4)  # A short tape forces replays.
    objective = objective_for(name, Solver(1e-13, 1e-13, step=0.02, method="implicit"), shooting)
    x, counted = objective.initial, objective.weights != 0
    nudge = 1e-5 * np.random.default_rng(0).normal(size=len(x))
    ahead, behind = (objective.residuals(x + side)[counted] for side in (nudge, -nudge))
    jacobian = whole_jacobian(objective, x)
    assert relative_error(jacobian @ nudge, (ahead - behind) / 2) < 1e-5
    expected = 2 * objective.residuals(x)[counted] @ jacobian
    assert relative_error(objective.loss_and_gradient(x)[1], expected) < 1e-9


def test_derivatives_are_right_across_a_change_of_stepper():
    t = np.append(0, np.logspace(-3, 5, 17))
    model = ODEModel(known=ROBERTSON, constants=RATES)
    run = Trajectory(t, 1.1 * model.simulate([1, 0, 0], t), list(ROBERTSON))
    objective = Objective(model, [run], Solver(1e-10, 1e-12), Shooting(), [[1, 1e4, 1]])
    x = objective.initial
    changes = [objective.residuals(x + d) - objective.residuals(x - d) for d in np.diag(1e-4 * x)]
    expected = np.stack([each.ravel() for each in changes], axis=1) / 2e-4
    assert relative_error(whole_jacobian(objective, x) * x, expected) < 1e-5
    gradient = 2 * objective.residuals(x).ravel() @ expected
    assert objective.loss_and_gradient(x)[1] * x == pytest.approx(gradient, rel=1e-4)


@pytest.mark.parametrize(
    ("grid", "law"),
    [
        (Grid(0, 1, 1000), "u_xx"),
        (Grid(0, 1, 401, "dirichlet"), "u_xx"),
        (Grid(0, 1, 200, order=8), "-u_xxxx/(2*pi)**2"),
        (Grid((0, 0), (1, 1), (40, 5), order=4), "u_xx + u_yy"),
    ],
)
def test_a_fine_grid_takes_few_steps(grid, law):
    wave, t = np.sin(2 * np.pi * grid.positions["x"]), np.array([0, 0.05])
    solver = Solver(max_steps=400, method="auto" if len(grid.shape) == 1 else "implicit")
    end = ODEModel(known=law, grid=grid).simulate(wave, t, solver=solver)[-1]
    assert relative_error(end, wave * np.exp(-4 * np.pi**2 * t[-1])) < 1e-4


def test_a_dispersive_wave_travels_at_its_speed():
    grid = Grid(0, 2 * np.pi, 512, order=8)
    end = ODEModel(known="-u_xxx", grid=grid).simulate(np.sin(2 * grid.x), [0, 1])[-1]
    assert relative_error(end, np.sin(2 * grid.x + 8)) < 1e-6


def test_auto_takes_the_explicit_steps_where_nothing_is_stiff():
    model, t = ODEModel(known={"x": "1.5*x - x*y", "y": "x*y - 3*y"}), np.linspace(0, 30, 4)
    auto, explicit = (
        model.simulate([1, 1], t, solver=Solver(method=m)) for m in ("auto", "explicit")
    )
    assert np.array_equal(auto, explicit)


def test_a_solver_that_cannot_be_implicit_says_so():
    model = ODEModel(known="-1e6*(u - cos(t))")
    for solver, remedy in [
        (Solver(method="explicit", max_steps=50), 'stiff: use method="auto"'),
        (Solver(engine="torch", max_steps=50), "stiff.*only explicit methods. Write the model"),
        (Solver(engine="torch", method="implicit"), "Only the compiled engine"),
    ]:
        with pytest.raises(kanode.KanodeError, match=remedy):
            model.simulate([1], [0, 2], solver=solver)
    huge = Grid((0, 0), (1, 1), (300, 300))
    with pytest.raises(kanode.KanodeError, match="more than 1 GB"):
        heat = ODEModel(known="u_xx", grid=huge)
        heat.simulate(np.ones(huge.cells), [0, 1], solver=Solver(method="implicit"))

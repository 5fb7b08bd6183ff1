"""The two engines against each other, finite differences, SciPy and exact solutions."""

import numba
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from systems import lotka_volterra, relative_error, solved

import kanode
from kanode import KAN, MLP, Grid, ODEModel, Shooting, Solver, Trajectory
from kanode.dynamics.field import Scaling
from kanode.engines.compiled import activations, lanes, workspace
from kanode.training.objective import Objective

TIGHT = {"rtol": 1e-10, "atol": 1e-12}


def kan(widths, **options):
    return KAN(widths, init_scale=0.7, **options)


# Each entry: the model, its number of columns, and its number of inputs.
FIELDS = {
    "rbf": lambda: (ODEModel(kan([2, 10, 2])), 2, 0),
    "eq5, softsign": lambda: (
        ODEModel(kan([3, 3], normaliser="softsign", rbf_width="paper")),
        3,
        0,
    ),
    "fine grid": lambda: (ODEModel(KAN([1, 2, 1], grid=30, init_scale=0.1)), 1, 0),
    "deep bspline": lambda: (ODEModel(kan([2, 3, 5, 2], grid=4, basis="bspline")), 2, 0),
    "deep mlp": lambda: (ODEModel(MLP([2, 7, 5, 2], init_scale=1)), 2, 0),
    "swish mlp": lambda: (ODEModel(MLP([2, 7, 1, 2], activation="swish", init_scale=1)), 2, 0),
    "products": lambda: (ODEModel(kan([3, 5, 3], multiply=[3, 2])), 3, 0),
    "corners": lambda: (
        ODEModel(known="min(a*u, 5, 9 - u) + max(u - 4, b/9) + a*step(t - 9)"),
        1,
        0,
    ),
    "local network, two dimensions": lambda: (
        ODEModel(
            KAN([3, 2, 1], 3, multiply=[2, 2], init_scale=0.5),
            known="D*u_xy/9 + y",
            arguments=["u", "u_x", "u_yy"],
            grid=Grid((0, 0), (6, 7), (5, 6), ("periodic", "neumann"), order=4),
        ),
        30,
        0,
    ),
    "inputs, time, scaling": lambda: (
        ODEModel(
            kan([4, 3, 2]),
            time_dependent=True,
            scaling=Scaling(np.arange(4) / 4, np.arange(1.0, 5), np.array([0.5, 2])),
        ),
        2,
        1,
    ),
    "formula": lambda: (
        ODEModel(
            known={
                "u1": "-a*u1/(K + u1**2) + sin(b*u2) + tan(t/4) - abs(u1 + 5)**p/9 + sinh(u2/3)",
                "u2": "exp(-u1)*cos(u2) - log(2 + u2**2) + tanh(a*u1) - atan(u2)**3 + input",
            },
            input_names=["input"],
            constants={"p": 1.3},
        ),
        2,
        1,
    ),
    "known plus learned": lambda: (
        ODEModel(kan([2, 3, 1]), known={"u1": "u2", "u2": "-k*u1"}, learned=["u2"]),
        2,
        0,
    ),
    "source term": lambda: (
        ODEModel(kan([1, 1], grid=6), known="D*u_xx/100", grid=Grid(0, 1, 9)),
        9,
        0,
    ),
    "two fields, walls": lambda: (
        ODEModel(
            MLP([2, 3, 2], init_scale=1),
            known={"u": "u_xx/90 - c*u*u_x/9", "v": "v_xx/70 + x"},
            grid=Grid(0, 1, 11, ("dirichlet", "neumann")),
        ),
        22,
        0,
    ),
}


def random_runs(columns, inputs, gaps=True):
    """Two runs with their own irregular times, a replicate and missing values."""
    rng, runs = np.random.default_rng(0), []
    for length in (5, 4):
        t, y = np.sort(rng.uniform(0, 0.6, length)), rng.uniform(0, 1, (length, columns))
        t[2] = t[1]
        y[2:][rng.random((length - 2, columns)) < 0.3] = np.nan
        if gaps:
            y[0, 0] = np.nan
        runs.append(Trajectory(t, y, inputs=rng.normal(size=(length, inputs))))
    return runs


def objective_for(name, solver, shooting):
    model, columns, inputs = FIELDS[name]()
    runs = random_runs(columns, inputs, gaps=shooting != Shooting())
    model.adopt(runs)
    return Objective(model, runs, solver, shooting)


def whole_jacobian(objective, unknowns):
    count, rows = objective.parameter_count, []
    for _, by_parameters, by_starts, first in objective.jacobian(unknowns):
        block = np.zeros((len(by_parameters), len(unknowns)))
        block[:, :count] = by_parameters
        block[:, count + first :][:, : by_starts.shape[1]] = by_starts
        rows.append(block)
    return np.vstack(rows)


@pytest.mark.parametrize("name", FIELDS)
def test_the_engines_agree(name):
    shooting = Shooting(window=3, fit_starts=True)
    ours = objective_for(name, Solver(engine="compiled", **TIGHT), shooting)
    theirs = objective_for(name, Solver(engine="torch", **TIGHT), shooting)
    x = ours.initial
    assert relative_error(np.vstack(ours.paths(x)), np.vstack(theirs.paths(x))) < 1e-6
    (loss, gradient), expected = ours.loss_and_gradient(x), theirs.loss_and_gradient(x)
    assert loss == pytest.approx(expected[0], rel=1e-6)
    assert relative_error(gradient, expected[1]) < 1e-6


@pytest.mark.parametrize("name", ["rbf", "known plus learned"])
def test_the_continuous_adjoint_and_the_torch_jacobian_agree_too(name):
    ours = objective_for(name, Solver(**TIGHT), Shooting(window=3))
    x = ours.initial
    adjoint = objective_for(name, Solver(adjoint=True, **TIGHT), Shooting(window=3))
    assert relative_error(ours.loss_and_gradient(x)[1], adjoint.loss_and_gradient(x)[1]) < 1e-6
    theirs = objective_for(name, Solver(engine="torch", **TIGHT), Shooting(window=3))
    assert relative_error(whole_jacobian(ours, x), whole_jacobian(theirs, x)) < 1e-6


@pytest.mark.parametrize("shooting", [Shooting(), Shooting(2, fit_starts=True, continuity=3)])
@pytest.mark.parametrize("window", [2, 30])
@pytest.mark.parametrize("name", FIELDS)
def test_derivatives_match_finite_differences(name, window, shooting, monkeypatch):
    monkeypatch.setattr(workspace, "TAPE_BYTES", 1 << window)  # A short tape forces replays.
    monkeypatch.setattr("kanode.training.objective.BLOCK_NUMBERS", 100 * window)
    objective = objective_for(name, Solver(step=0.03), shooting)
    x, counted = objective.initial, objective.weights != 0

    def residuals(at):
        return objective.residuals(at)[counted]

    expected = np.stack([residuals(x + d) - residuals(x - d) for d in 1e-6 * np.eye(len(x))], 1)
    expected /= 2e-6
    assert relative_error(whole_jacobian(objective, x), expected) < 1e-7
    assert relative_error(objective.loss_and_gradient(x)[1], 2 * residuals(x) @ expected) < 1e-7


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    states=st.sampled_from([1, 2, 5, 70]),
    hidden=st.lists(st.sampled_from([1, 2, 3, 6, 8, 9, 11, 18, 67, 389]), max_size=2),
    kind=st.sampled_from(["rbf", "bspline", "mlp"]),
    grid=st.integers(2, 14),
)
def test_any_shape_matches_torch(states, hidden, kind, grid):
    """One tiny step is Euler's, so it shows the field and its gradient."""
    widths, rng, h = [states, *hidden, states], np.random.default_rng(1), 1e-7
    network = MLP(widths, init_scale=1) if kind == "mlp" else kan(widths, grid=grid, basis=kind)
    model, start, pull = ODEModel(network), rng.normal(size=states), rng.normal(size=states)
    objective = Objective(model, [Trajectory([0, h], [start, start - pull])], Solver(), Shooting())
    rate = network(torch.tensor(start))
    expected = torch.autograd.grad(rate @ torch.tensor(pull), list(network.parameters()))
    expected = torch.cat([each.ravel() for each in expected]).numpy() * h / states
    assert relative_error(objective.loss_and_gradient(objective.initial)[1], expected) < 1e-4
    slope = (model.simulate(start, [0, h])[1] - start) / h
    assert relative_error(slope, rate.detach().numpy()) < 1e-4


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    cells=st.integers(3, 30),
    fields=st.integers(1, 3),
    hidden=st.lists(st.integers(1, 5), max_size=2),
    kind=st.sampled_from(["rbf", "bspline", "mlp"]),
    boundary=st.sampled_from(["periodic", "dirichlet", "neumann"]),
)
def test_any_grid_matches_torch_and_finite_differences(cells, fields, hidden, kind, boundary):
    widths, rng, h = [fields, *hidden, fields], np.random.default_rng(2), 1e-7
    network = MLP(widths, init_scale=1) if kind == "mlp" else kan(widths, grid=3, basis=kind)
    known = {name: f"D*{name}_xx/20 - {name}*u_x/9" for name in "uvw"[:fields]}
    model = ODEModel(network, known=known, grid=Grid(0, cells / 4, cells, boundary))
    run = Trajectory([0, 0.1, 0.3], rng.uniform(-1, 1, (3, fields * cells)))
    moved = (model.simulate(run.y[0], [0, h])[1] - run.y[0]) / h
    assert relative_error(moved, model.rate(run.y[0])) < 1e-4

    objective = Objective(model, [run], Solver(step=0.05), Shooting())
    x, counted = objective.initial, objective.weights != 0
    step = 1e-6 * rng.normal(size=len(x))
    ahead, behind = (objective.residuals(x + side)[counted] for side in (step, -step))
    jacobian = whole_jacobian(objective, x)
    assert relative_error(jacobian @ step, (ahead - behind) / 2) < 1e-6
    expected = 2 * objective.residuals(x)[counted] @ jacobian
    assert relative_error(objective.loss_and_gradient(x)[1], expected) < 1e-10


@pytest.mark.parametrize("engine", ["compiled", "torch"])
def test_simulation_matches_scipy(engine):
    t, solver = np.linspace(0, 3, 7), Solver(engine=engine, **TIGHT)
    model = ODEModel(kan([2, 5, 2]))
    expected = solved(lambda _, u: model.rate(u), [1.0, -0.5], t)
    assert relative_error(model.simulate([1, -0.5], t, solver=solver), expected) < 1e-8
    law = ODEModel(known={"x": "1.5*x - x*y", "y": "x*y - 3*y"})
    expected = solved(lotka_volterra, [1.0, 1.0], t)
    assert relative_error(law.simulate([1, 1], t, solver=solver), expected) < 1e-8


def test_tsit5_has_order_five():
    model, steps = ODEModel(known={"x": "-x*t"}), 2.0 ** -np.arange(4, 8)
    ends = np.array([model.simulate([1], [0, 2], solver=Solver(step=h))[-1, 0] for h in steps])
    order = np.polyfit(np.log(steps), np.log(np.abs(ends - np.exp(-2))), 1)[0]
    assert order == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("rtol", [1e-4, 1e-7, 1e-10])
def test_the_error_follows_the_tolerance(rtol):
    model, solver = ODEModel(known={"x": "y", "y": "-x"}), Solver(rtol=rtol, atol=rtol)
    end = model.simulate([0, 1], [0, 20], solver=solver)[-1]
    assert rtol / 100 < relative_error(end, [np.sin(20), np.cos(20)]) < 30 * rtol


@pytest.mark.parametrize("engine", ["compiled", "torch"])
def test_a_failed_solve_gives_the_time_and_a_remedy(engine):
    with pytest.raises(kanode.SolveError, match=r"blew up at t = (1|0\.9999\d*),.*Check"):
        ODEModel(known="u**2").simulate([1], [0, 2], solver=Solver(engine=engine))
    with pytest.raises(kanode.SolveError, match="ran out of steps at t = .*stiff.*max_steps"):
        solver = Solver(engine=engine, max_steps=50, method="explicit")
        ODEModel(known="-1e6*(u - cos(t))").simulate([1], [0, 2], solver=solver)
    with pytest.raises(kanode.SolveError, match="blew up at t = 0,"):
        ODEModel(known="log(u)").simulate([-1], [0, 2], solver=Solver(engine=engine))


def test_threads_do_not_change_the_result():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 30)
    runs = [Trajectory(t, rng.normal(size=(30, 2))) for _ in range(70)]
    before, results = torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            objective = Objective(
                ODEModel(kan([2, 4, 2])), runs, Solver(), Shooting(fit_starts=True)
            )
            assert objective.engine.threads == threads
            results.append(objective.loss_and_gradient(objective.initial))
    finally:
        torch.set_num_threads(before)
    assert results[0][0] == results[1][0]
    assert np.array_equal(results[0][1], results[1][1])
    apart = [kanode.loss(ODEModel(kan([2, 4, 2])), run) for run in runs]
    assert results[0][0] == pytest.approx(np.mean(apart), rel=1e-6)


def test_the_compiled_engine_refuses_a_foreign_module():
    model = ODEModel(torch.nn.utils.skip_init(torch.nn.Linear, 1, 1))
    with pytest.raises(kanode.KanodeError, match="only KANs, MLPs and formulas"):
        model.simulate([1], [0, 1], solver=Solver(engine="compiled"))


def test_a_node_that_is_zero_up_to_rounding_does_not_stall_the_solver():
    grid = Grid(-1, 1, 40)
    start = -np.sin(np.pi * grid.x)
    start[20] = 7e-13
    end = ODEModel(known="0.05*u_xx - u*u_x", grid=grid).simulate(start, [0, 1])[-1]
    assert abs(end[20]) < 1e-9 < end[10]


def test_the_first_failure_among_many_runs_is_the_one_reported():
    t = np.linspace(0, 1, 30)
    runs = [Trajectory(t, np.full(30, {20: 2.0, 60: 4.0}.get(i, 0.1))) for i in range(70)]
    with pytest.raises(kanode.SolveError, match=r"t = 0\.5,"):
        kanode.loss(ODEModel(known="u**2"), runs)


@pytest.mark.parametrize("solver", [Solver(step=0.004), Solver(rtol=1e-13, atol=1e-13)])
def test_a_tape_that_has_grown_gives_the_same_bits_as_a_replay(solver):
    t = np.linspace(0, 4, 9)
    objective = Objective(
        ODEModel(kan([2, 5, 2])), [Trajectory(t, np.ones((9, 2)))], solver, Shooting()
    )
    replayed, stored = (objective.loss_and_gradient(objective.initial) for _ in range(2))
    (work,) = objective.engine._reverse_work
    assert workspace.FIRST_WINDOW < work.clock[0]["steps"] <= work.window
    assert replayed[0] == stored[0] and np.array_equal(replayed[1], stored[1])


def test_a_solve_too_long_for_the_tape_leaves_it_short(monkeypatch):
    monkeypatch.setattr(workspace, "TAPE_BYTES", 1 << 20)
    run = Trajectory([0, 4], np.ones((2, 2)))
    objective = Objective(ODEModel(kan([2, 5, 2])), [run], Solver(step=0.004), Shooting())
    for _ in range(2):
        objective.loss_and_gradient(objective.initial)
    assert objective.engine._reverse_work[0].tape.nbytes < 1 << 18


@pytest.mark.parametrize("name", FIELDS)
def test_only_the_parameters_have_a_gradient(name):
    """Adam steps all the coefficients, so this keeps it off the padding and the physics."""
    objective = objective_for(name, Solver(), Shooting())
    _, gradient = objective.differentiator(objective.pack(objective.initial))()
    assert (
        gradient[objective.parameter_slots].any()
        and not np.delete(gradient, objective.parameter_slots).any()
    )


@pytest.mark.parametrize("x", [1e-9, 0.3, 0.3466, 2.0, 17.0, 400.0, 1e100])
@pytest.mark.parametrize(
    "network", [kan([2, 1]), kan([2, 1], grid=27), MLP([2, 1, 1], init_scale=1)]
)
def test_the_kernels_own_exponentials_hold_twelve_digits(network, x):
    """From zero, a very short step gives the rate with no cancellation. The input sets the size."""
    model, h = ODEModel(network, names=["u"], input_names=["drive"]), 1e-200
    for drive in (x, -x):
        end = model.simulate([0], [0, h], [[drive]] * 2, Solver(step=1))[1]
        assert end / h == pytest.approx(model.rate([0], inputs=[drive]), rel=1e-12, abs=1e-13)


def test_the_exponential_is_good_to_rounding():
    """Near a minimum, the gradient magnifies this error a million times."""

    @numba.njit
    def in_place(x):
        for i in range(0, len(x), lanes.LANES):
            lanes.store(lanes.at(x, 0), i, activations.exp(lanes.load(lanes.at(x, 0), i)))
        return x

    x = np.linspace(-2, 2, 4000)
    assert np.abs(in_place(x.copy()) / np.exp(x) - 1).max() < 2e-15

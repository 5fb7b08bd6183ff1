"""Solves that tempt a solver into a wrong answer, on both engines."""

import numpy as np
import pytest
import torch
from scipy.special import erf
from systems import relative_error

import kanode
from kanode import KAN, ODEModel, Shooting, Solver, Trajectory
from kanode.training.objective import Objective

both_engines = pytest.mark.parametrize(
    "solver", [None, Solver(1e-8, 1e-10, engine="torch")], ids=["compiled", "torch"]
)


@both_engines
@pytest.mark.parametrize("large", [1e9, 1e30])
def test_a_small_state_keeps_its_digits_beside_a_large_one(solver, large):
    model = ODEModel(known={"c": "-c", "n": "0"})
    assert model.simulate([1e-6, large], [0, 10], solver=solver)[-1, 0] / 1e-6 == pytest.approx(
        np.exp(-10), 1e-4
    )
    model = ODEModel(known={"c": "1e-6 - c", "n": "0"})  # Its start says nothing of its size.
    end = model.simulate([0, large], [0, 3], solver=solver)[-1, 0]
    assert end / 1e-6 == pytest.approx(1 - np.exp(-3), 1e-6)


def test_training_sees_a_small_state_too():
    t = np.linspace(0, 10, 3)
    run = Trajectory(t, np.column_stack([1e-6 * np.exp(-t), 1e9 + 0 * t]), ["c", "n"])
    assert kanode.loss(ODEModel(known={"c": "-c", "n": "0"}), run) < (1e-6 * 1e-6) ** 2


@both_engines
@pytest.mark.parametrize("times", [[0, 100], [0, 3, 1e5], [-1e4, 49, 300]])
def test_a_pulse_counts_whatever_times_are_asked_for(solver, times):
    model = ODEModel(known="exp(-((t - when)/0.5)**2)", constants={"when": 50})
    assert model.simulate([0], times, solver=solver)[-1, 0] == pytest.approx(np.pi**0.5 / 2, 1e-6)


def test_a_pulse_counts_in_torch_code_and_in_training():
    area = np.pi**0.5 / 2
    model = ODEModel(
        KAN([1, 1], init_scale=0), known=lambda t, u: torch.exp(-4 * (t - 50) ** 2) + 0 * u
    )
    assert model.simulate([0], [0, 100])[-1, 0] == pytest.approx(area, 1e-6)
    t = np.array([0, 50.2, 100])
    run = Trajectory(t, 1 + area * (1 + erf(2 * (t - 50))) / 2)
    assert kanode.loss(ODEModel(known="exp(-4*(t - 50)**2)"), run) < 1e-10


def test_the_torch_engine_retries_a_step_that_gave_nan():
    model = ODEModel(known={"x": "-x", "y": "x^2.5/(1 + x^2.5) - y"})
    t = np.linspace(0, 40, 5)
    expected = model.simulate([1, 0], t)
    assert np.allclose(
        model.simulate([1, 0], t, solver=Solver(engine="torch")), expected, atol=1e-6
    )


def test_an_unstable_adjoint_is_a_solve_error_and_a_users_error_is_their_own():
    model = ODEModel(known="k*(u - u**3)", constants={"k": 5})
    run = Trajectory([0, 5, 10], [0.1, 0.9, 1.2])
    with pytest.raises(kanode.SolveError, match="continuous adjoint.*Leave out"):
        kanode.train(model, run, kanode.Adam(epochs=2), solver=Solver(adjoint=True, max_steps=500))
    for error in (AssertionError, RuntimeError):

        def picky(t, u, error=error):
            raise error("mine")

        with pytest.raises(error, match="^mine$"):
            ODEModel(known=picky).simulate([1], [0, 1])
    with pytest.raises(kanode.KanodeError, match="failed on a state of 3 numbers"):
        ODEModel(torch.nn.utils.skip_init(torch.nn.Linear, 2, 2)).simulate([1, 2, 3], [0, 1])


@pytest.mark.parametrize("adjoint", [False, True])
def test_a_term_is_never_called_outside_the_times(adjoint):
    called = []

    def term(t, u):
        called.append(t.item())
        return -u / 10

    model = ODEModel(KAN([1, 1]), known=term)
    kanode.train(
        model, Trajectory([0, 10], [1, 0.5]), kanode.Adam(epochs=1), solver=Solver(adjoint=adjoint)
    )
    assert min(called) == 0 and 9.9 < max(called) <= 10


@pytest.mark.parametrize("known", ["cos(t - 1.7e9)", lambda t, u: torch.cos(t - 1.7e9) + 0 * u])
def test_a_float32_module_tells_unix_times_apart(known):
    network = torch.nn.utils.skip_init(torch.nn.Linear, 1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    end = ODEModel(network, known=known).simulate([0], 1.7e9 + np.array([0, 10]))[-1, 0]
    assert end == pytest.approx(np.sin(10), abs=1e-4)


TERMS = {
    "batched": lambda t, u: -u * u.flip(-1),
    "indexed": lambda t, u: torch.stack([u[1], -u[0]]),
    "summed": lambda t, u: -u * u.sum(),
    "timed": lambda t, u: torch.cos(t) * u,
    "branching": lambda t, u: -u if t > 0.4 else u * float(u[0]),
}


@pytest.mark.parametrize("alike", [True, False])
@pytest.mark.parametrize("name", TERMS)
def test_a_batch_of_runs_gives_what_each_gives_alone(name, alike):
    model, rng = ODEModel(known=TERMS[name], names=["x", "y"]), np.random.default_rng(0)
    times = [
        np.linspace(0, 0.3, 3) if alike else k / 2 + np.linspace(0, 0.3, 2 + k) for k in range(2)
    ]
    runs = [Trajectory(t, rng.random((len(t), 2)), ["x", "y"]) for t in times]
    objective = Objective(model, runs, Solver(), Shooting())
    for run, path in zip(runs, objective.paths(objective.initial), strict=True):
        assert relative_error(path, model.simulate(run.y[0], run.t, solver=Solver())) < 1e-5


def test_many_runs_cost_about_as_many_calls_as_one():
    def calls(count):
        model, made = ODEModel(KAN([2, 3, 2], init_scale=1)), []
        model.network.register_forward_hook(lambda *_: made.append(1))
        y = np.random.default_rng(0).random((count, 5, 2))
        kanode.loss(model, [Trajectory(np.arange(5) * (1 + k / 64), y[k]) for k in range(count)])
        return len(made)

    assert calls(64) < 4 * calls(1)


@both_engines
def test_held_and_smooth_inputs(solver):
    t, ramp = np.arange(4.0), np.arange(4.0)
    for how, area in [("held", 3), ("smooth", 4.5), ({"f": "held"}, 3), ("auto", 4.5)]:
        model = ODEModel(known="f", input_names=["f"], interpolate=how)
        assert model.simulate([0], t, ramp, solver)[-1, 0] == pytest.approx(area)


@pytest.mark.parametrize("optimiser", [kanode.LevenbergMarquardt(), kanode.Adam(0.02, 150)])
def test_the_moment_of_a_step_can_be_fitted(optimiser):
    t = np.linspace(0, 3, 13)
    run = Trajectory(t, np.where(t > 1.1, 1 - np.exp(1.1 - t), 0))
    model = ODEModel(known="step(t - when) - u", constants={"when": 1.6})
    kanode.train(model, run, optimiser)
    assert model.constants["when"] == pytest.approx(1.1, abs=0.01)

"""The optimisers and the loop around them."""

import numpy as np
import pytest
import torch
from systems import lotka_volterra_run, relative_error, solved

import kanode
from kanode import KAN, Adam, KanodeError, LevenbergMarquardt, ODEModel, Shooting, Solver, train
from kanode.training import adam
from kanode.training.linearised import FewResiduals, NormalEquations
from kanode.training.objective import Objective

RUN = lotka_volterra_run()


def small_model():
    return ODEModel(KAN([2, 3, 2], init_scale=0.3))


def test_adam_takes_the_steps_of_torchs_adam_on_eq_12():
    model, twin, solver = small_model(), small_model(), Solver(step=0.1)
    history = train(model, RUN, Adam(lr=1e-2, epochs=8, l1=1e-2), solver=solver)
    objective = Objective(twin, [RUN], solver, Shooting())
    weights = torch.tensor(objective.initial, requires_grad=True)
    adam, losses = torch.optim.Adam([weights], lr=1e-2), []
    for _ in range(8):
        loss, gradient = objective.loss_and_gradient(weights.detach().numpy())
        weights.grad = torch.tensor(gradient) + 1e-2 * weights.detach().sign()
        adam.step()
        losses.append(loss)
    assert history.loss == pytest.approx(losses, rel=1e-10)


def test_the_loss_is_the_mean_over_measured_values():
    run = lotka_volterra_run()
    run.y[5:9, 1] = np.nan
    model = small_model()
    expected = np.nanmean((model.simulate(run.y[0], run.t) - run.y) ** 2)
    assert kanode.loss(model, run) == pytest.approx(expected, rel=1e-5)


@pytest.mark.filterwarnings("ignore::kanode.ExtrapolationWarning")
def test_the_best_weights_are_kept_and_the_test_loss_is_recorded():
    model, test = small_model(), lotka_volterra_run(start=(2, 1))
    history = train(model, RUN, Adam(lr=0.3, epochs=201), test=test, test_every=1)
    assert len(history.loss) == 201 and history.stopped == "epochs"
    assert history.best_loss == history.loss.min() < history.loss[-1]
    assert kanode.loss(model, RUN) == pytest.approx(history.best_loss)
    expected = np.mean((model.simulate(test.y[0], test.t) - test.y)[1:] ** 2)
    assert history.test_loss[history.best_epoch] == pytest.approx(expected, rel=1e-3)


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    original, calls = adam._take_step, iter(range(29))

    def interrupted(*arguments):
        original(*arguments)
        if next(calls, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(adam, "_take_step", interrupted)
    model = small_model()
    history = train(model, RUN, Adam(lr=0.05))
    assert (history.stopped, len(history.loss)) == ("interrupted", 30)
    assert kanode.loss(model, RUN) == pytest.approx(history.loss.min())


def test_levenberg_marquardt_goes_below_1e_9_as_scipy_confirms():
    model = ODEModel(KAN([2, 10, 2]))
    history = train(model, RUN, LevenbergMarquardt(target_loss=1e-10))
    assert history.stopped == "target" and (np.diff(history.loss) < 0).all()
    assert np.mean((solved(lambda _, u: model.rate(u), [1.0, 1.0], RUN.t) - RUN.y) ** 2) < 1e-9


@pytest.mark.parametrize("shooting", [Shooting(), Shooting(window=4, fit_starts=True)])
def test_both_forms_of_the_linear_problem_give_one_step(shooting, monkeypatch):
    monkeypatch.setattr("kanode.training.objective.BLOCK_STARTS", 5)
    objective = Objective(small_model(), [RUN, RUN[3:20]], Solver(), shooting)
    x = objective.initial
    diagonal, pull = np.linspace(0.01, 0.02, len(x)), 0.01 * x
    few, normal = FewResiduals(objective, x), NormalEquations(objective, x)
    matrix = few.jacobian.T @ few.jacobian + np.diag(diagonal)
    expected = -np.linalg.solve(matrix, few.jacobian.T @ few.residuals + pull)
    for form in (few, normal):
        assert relative_error(form.step(diagonal, pull), expected) < 1e-8


def test_a_jacobian_that_would_not_fit_is_refused():
    run = kanode.Trajectory(np.arange(9), np.ones((9, 402)))
    with pytest.raises(KanodeError, match="GB.*Use Adam"):
        train(ODEModel(KAN([402, 10, 402], grid=10)), run, LevenbergMarquardt())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("optimiser", [Adam(lr=0.2, epochs=25), LevenbergMarquardt(epochs=8)])
def test_any_torch_module_trains(optimiser, dtype):
    network = torch.nn.utils.skip_init(torch.nn.Linear, 1, 1, bias=False, dtype=dtype)
    torch.nn.init.zeros_(network.weight)
    t = np.linspace(0, 1, 4)
    train(ODEModel(network), kanode.Trajectory(t, np.exp(-t)), optimiser)
    assert network.weight.item() == pytest.approx(-1, abs=0.05)


@pytest.mark.parametrize("network", [KAN([2, 4, 4, 2]), kanode.MLP([2, 8, 8, 2])])
def test_a_deep_network_trains_from_its_default_start(network):
    assert train(ODEModel(network), RUN, LevenbergMarquardt(target_loss=1e-3)).stopped == "target"


def test_frozen_parameters_stay():
    model = small_model()
    frozen = model.network.layers[0].requires_grad_(False).basis_weight
    before, history = frozen.clone(), train(model, RUN, Adam(lr=0.01, epochs=20))
    assert torch.equal(frozen, before) and history.best_loss < history.loss[0]


def test_columns_are_matched_by_name():
    model = ODEModel(known={"y": "c*x*y - 3*y", "x": "1.5*x - x*y"}, constants={"c": 0.9})
    train(model, RUN, LevenbergMarquardt())
    assert model.constants["c"] == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: train(ODEModel(KAN([3, 3])), RUN, Adam()), "3 inputs and 3 outputs.*need 2"),
        (lambda: train(ODEModel(known={"p": "a*p", "q": "p"}), RUN, Adam()), "states are"),
        (lambda: train(ODEModel(known={"x": "y", "y": "x"}), RUN, Adam()), "nothing to train"),
        (lambda: train(small_model(), RUN.y, Adam()), "must be a kanode.Trajectory"),
        (lambda: train(small_model(), RUN[:1], Adam()), "two different times"),
        (lambda: train(small_model(), RUN, Adam(), weights=[[1, 2, 3]]), "weights needs"),
        (lambda: train(KAN([2, 2]), RUN, Adam()), "takes an ODEModel"),
        (lambda: train(small_model(), RUN, Adam), "Adam\\(\\)"),
        (lambda: ODEModel(known=["a"]), "must map states"),
        (lambda: ODEModel(known="-k*u", constants={"k": np.nan}), "one real number"),
        (lambda: Adam(lr=-1), "lr must be a positive number"),
        (lambda: small_model().simulate([1, 2, 3], [0, 1]), "must have 2 values"),
        (lambda: small_model().simulate([1, np.nan], [0, 1]), "finite"),
        (lambda: small_model().simulate([1, 1], [0, 1], inputs=[1, 1]), "inputs are"),
        (lambda: ODEModel(known="-k*u", constants={"K": 1}), "not a constant"),
    ],
)
def test_mistakes_are_named(attempt, cause):
    with pytest.raises(KanodeError, match=cause):
        attempt()

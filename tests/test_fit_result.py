"""What a fit leaves in a model: only a fit that succeeds changes it, and starts keep their runs."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch
from systems import lotka_volterra_run, relative_error

import kanode
from kanode import KAN, Adam, KanodeError, LevenbergMarquardt, ODEModel, Shooting, Trajectory
from kanode.training.scores import simulated_r_squared

SIR = {"S": "-beta*S*I", "I": "beta*S*I - gamma*I"}
TRUTH, T = {"beta": 0.0022, "gamma": 0.45}, np.arange(14.0)


def outbreak(susceptible, infected=3.0):
    states = ODEModel(known=SIR, constants=TRUTH).simulate([susceptible, infected], T)
    return Trajectory(T, states[:, 1], names=["I"])


@pytest.fixture
def fitted():
    return kanode.fit(outbreak(760), known=SIR, constants=TRUTH | {"S": 700})


def snapshot(model):
    return model.result, model.get_vector().tobytes(), list(model.names), model.named


@pytest.mark.parametrize("shooting", [None, Shooting(window=4)])
def test_training_goes_on_from_the_fitted_starts(fitted, shooting):
    history = kanode.train(fitted, outbreak(760), Adam(lr=1e-6, epochs=10), shooting=shooting)
    assert history.loss[0] < 1e-4
    assert fitted.starts[0][fitted.names.index("S")] == pytest.approx(760, rel=1e-4)


def test_a_new_run_gets_a_start_of_its_own(fitted, tmp_path):
    fitted.save(tmp_path / "model.safetensors")
    for model in (fitted, kanode.load(tmp_path / "model.safetensors")):
        before, other = snapshot(model), outbreak(400)
        assert model.result.start_of(other) is None
        assert np.array_equal(model.result.start_of(outbreak(760)), fitted.starts[0])
        assert kanode.estimate_start(model, other) == pytest.approx([3, 400], rel=1e-4)
        assert simulated_r_squared(model, [other]) > 1 - 1e-6
        assert kanode.loss(model, [other, outbreak(760)]) < 1e-3
        assert snapshot(model) == before


def test_runs_keep_their_starts_in_any_order_and_when_they_go_on():
    model = ODEModel(known="-k*u")
    runs = [Trajectory(T, size * np.exp(-T / 4) + np.cos(9 * T) / 50) for size in (1, 5)]
    kanode.train(
        model, [run[:9] for run in runs], LevenbergMarquardt(), shooting=Shooting(fit_starts=True)
    )
    assert [kanode.estimate_start(model, run)[0] for run in runs[::-1]] == [*model.starts[::-1, 0]]


@pytest.mark.parametrize("engine", ["compiled", "torch"])
def test_a_failed_training_changes_nothing(fitted, engine):
    before, solver = snapshot(fitted), kanode.Solver(engine=engine, max_steps=30)
    with pytest.raises(kanode.SolveError):
        kanode.train(
            fitted, Trajectory([0, 50], [[-1e4, 900]] * 2, ["S", "I"][::-1]), Adam(), solver=solver
        )
    assert snapshot(fitted) == before

    class Faulty(Adam):
        def run(self, objective):
            yield from list(zip(super().run(objective), range(3), strict=False))[-1][:1]
            raise ZeroDivisionError

    new = ODEModel(KAN([2, 2]))
    before = snapshot(new)
    with pytest.raises(ZeroDivisionError):
        kanode.train(new, lotka_volterra_run(1, 4), Faulty(), solver=solver)
    assert snapshot(new) == before


def test_scoring_and_simulating_change_nothing():
    for network in (KAN([2, 2]), torch.nn.utils.skip_init(torch.nn.Linear, 2, 2)):
        for weight in network.parameters():
            torch.nn.init.zeros_(weight)
        model, run = ODEModel(network), lotka_volterra_run(1, 4)
        before = snapshot(model)
        kanode.loss(model, run)
        model.simulate([1, 1], run.t)
        assert snapshot(model) == before
        kanode.train(model, Trajectory(run.t, run.y, ["hare", "lynx"]), Adam(epochs=1))
        assert model.names == ["hare", "lynx"]


@pytest.mark.parametrize("optimiser", [Adam(epochs=1), LevenbergMarquardt(epochs=1)])
def test_a_single_epoch_takes_its_step(optimiser):
    model, run = ODEModel(KAN([2, 3, 2], init_scale=0.3)), lotka_volterra_run()
    histories = [kanode.train(model, run, optimiser) for _ in range(10)]
    assert all(len(each.loss) == 1 and each.best_loss < each.loss[0] for each in histories)
    assert kanode.loss(model, run) == pytest.approx(histories[-1].best_loss)


def test_an_edit_works_or_raises(fitted):
    with pytest.raises(TypeError):
        fitted.constants["gamma"] = 2
    with pytest.raises(ValueError, match="read-only"):
        fitted.starts[0] = 1
    with pytest.raises(AttributeError):
        fitted.starts = None
    with pytest.raises(dataclasses.FrozenInstanceError):
        fitted.findings.r2 = 0
    other = fitted.with_constants({"gamma": 2})
    assert other.rate({"S": 0, "I": 1})[other.names.index("I")] == -2
    assert other.findings.r2 is None and fitted.constants["gamma"] < 1


def test_values_go_by_their_names():
    model = ODEModel(known={"x": "a - x", "y": "2*b"}, input_names=["a", "b"])
    frame = pd.DataFrame({"b": [3.0, 3.0], "t": [0, 1], "a": [1.0, 1.0]})
    expected = model.simulate([1, 5], [0, 1], [[1, 3], [1, 3]])
    for start in (
        pd.Series({"y": 5, "x": 1}),
        {"y": 5, "x": 1},
        pd.DataFrame({"y": [5], "x": [1]}),
    ):
        assert relative_error(model.simulate(start, [0, 1], frame), expected) < 1e-12
    states = pd.DataFrame({"y": [0, 0], "x": [1, 2]})
    assert model.rate(states, inputs=frame).tolist() == [[0, 6], [-1, 6]]
    with pytest.raises(KanodeError, match="u0 has the names"):
        model.simulate(pd.Series({"y": 5, "z": 1}), [0, 1], frame)
    with pytest.raises(KanodeError, match="inputs has the names"):
        model.rate([1, 1], inputs=frame[["t", "a"]])


def test_each_run_is_scored_with_its_own_constants():
    runs = [Trajectory(T, np.exp(-rate * T)) for rate in (0.1, 0.5)]
    model = kanode.fit(runs, known="-k*u", constants={"k": kanode.Constant(per_run=True)})
    assert kanode.loss(model, runs[::-1]) < 1e-10

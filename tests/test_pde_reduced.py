"""Training a wide KAN in the coordinates of its snapshots."""

import numpy as np
import pytest
from systems import relative_error

import kanode
from kanode import KAN, MLP, KanodeError, ODEModel, Trajectory
from kanode.training.reduced import leading_modes, train_reduced

X, T = np.linspace(0, 1, 30), np.linspace(0, 1, 6)
BETWEEN = np.append(0, T[1:] - 0.1)


def decaying(t, first=1.0, second=0.5):
    waves = [first * np.sin(np.pi * X), second * np.sin(2 * np.pi * X)]
    return np.exp(-np.outer(t, [1, 4])) @ waves


def wide(hidden=4, **options):
    return ODEModel(KAN([30, hidden, 30], **options))


@pytest.mark.parametrize("options", [{}, {"normaliser": "softsign"}, {"basis": "bspline"}])
def test_the_wide_model_fills_the_gaps(options):
    model, data = wide(**options), Trajectory(T, decaying(T))
    history = train_reduced(model, data)
    assert relative_error(model.simulate(data.y[0], BETWEEN), decaying(BETWEEN)) < 5e-3
    assert kanode.loss(model, data) == pytest.approx(history.best_loss, rel=0.1, abs=1e-11)


def test_complex_snapshots_and_saving(tmp_path):
    def turning(t):
        return np.exp(1j * (3 * t[:, None] + 5 * X[:15]))

    model = wide()
    train_reduced(model, Trajectory(T, turning(T)))
    model.save(tmp_path / "model.safetensors")
    simulated = kanode.load(tmp_path / "model.safetensors").simulate(turning(T)[0], BETWEEN)
    assert relative_error(simulated, turning(BETWEEN)) < 5e-3


def test_several_runs():
    runs, model = [Trajectory(T, decaying(T, 1, second)) for second in (-0.5, 0.5)], wide()
    train_reduced(model, runs)
    for run in runs:
        assert relative_error(model.simulate(run.y[0], T), run.y) < 5e-3


def test_noisy_snapshots_with_more_modes_than_hidden_nodes():
    t = np.linspace(0, 1, 21)
    noisy = decaying(t) + 1e-3 * np.random.default_rng(0).normal(size=(21, 30))
    model = wide(hidden=2)
    train_reduced(model, Trajectory(t, noisy))
    assert relative_error(model.simulate(noisy[0], t), decaying(t)) < 5e-3


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_other_units(unit):
    model, data = wide(), Trajectory(T, unit * decaying(T))
    train_reduced(model, data)
    assert relative_error(model.simulate(data.y[0], BETWEEN), unit * decaying(BETWEEN)) < 5e-3


def test_modes_are_orthogonal_and_scaled_to_the_reach():
    snapshots = np.random.default_rng(0).normal(size=(7, 30))
    modes = leading_modes(snapshots, 5, reach=0.3)
    gram = modes @ modes.T
    assert gram == pytest.approx(gram[0, 0] * np.eye(5), abs=1e-9)
    assert (snapshots @ np.linalg.pinv(modes)).max() == pytest.approx(0.3)
    assert len(leading_modes(decaying(T), 5, reach=1)) == 2


@pytest.mark.parametrize("network", [MLP([30, 4, 30]), KAN([30, 30]), KAN([30, 4, 4, 30])])
def test_other_networks_are_refused(network):
    with pytest.raises(KanodeError, match=r"\[n, h, n\]"):
        train_reduced(ODEModel(network), Trajectory(T, decaying(T)))


def test_missing_values_are_refused():
    with pytest.raises(KanodeError, match="missing"):
        train_reduced(wide(), Trajectory(T, np.where(X < 0.5, decaying(T), np.nan)))

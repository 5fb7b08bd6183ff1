"""The torch engine on a GPU, against the compiled engine. Without a GPU these are skipped."""

import numpy as np
import pytest
import torch
from systems import relative_error
from test_engines import FIELDS, TIGHT, random_runs, whole_jacobian

import kanode
from kanode import KAN, ODEModel, Shooting, Solver, Trajectory
from kanode.training.objective import Objective

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

T = np.linspace(0, 1, 6)
DECAY = Trajectory(T, np.exp(-np.outer(T, [1, 2])))


def objective_on(device, name, **options):
    model, columns, inputs = FIELDS[name]()
    runs = random_runs(columns, inputs)
    model.to(device).adopt(runs)
    return Objective(model, runs, Solver(**TIGHT, **options), Shooting(3, fit_starts=True))


@pytest.mark.parametrize("name", FIELDS)
def test_the_loss_and_gradient_match_the_cpu(name):
    ours, theirs = objective_on("cpu", name), objective_on("cuda", name)
    assert theirs.engine.like.is_cuda
    (loss, gradient), expected = (each.loss_and_gradient(ours.initial) for each in (theirs, ours))
    assert loss == pytest.approx(expected[0], rel=1e-6)
    assert relative_error(gradient, expected[1]) < 1e-6


def test_the_continuous_adjoint_and_the_jacobian_match_the_cpu():
    name = "known plus learned"
    ours, adjoint = objective_on("cpu", name), objective_on("cuda", name, adjoint=True)
    x = ours.initial
    assert relative_error(adjoint.loss_and_gradient(x)[1], ours.loss_and_gradient(x)[1]) < 1e-6
    jacobian = whole_jacobian(objective_on("cuda", name), x)
    assert relative_error(jacobian, whole_jacobian(ours, x)) < 1e-6


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("optimiser", [kanode.Adam(0.02, 8), kanode.LevenbergMarquardt(4)])
def test_a_model_trains_there_and_opens_on_the_cpu(optimiser, dtype, tmp_path):
    model = ODEModel(KAN([2, 3, 2], init_scale=0.3)).to("cuda", dtype)
    history = kanode.train(model, DECAY, optimiser, test=DECAY, progress=False)
    assert history.best_loss < 0.7 * history.loss[0]
    assert all(each.is_cuda for each in model.parameters())
    model.save(tmp_path / "model.safetensors")
    loaded = kanode.load(tmp_path / "model.safetensors")
    assert relative_error(loaded.simulate([1, 1], T), model.simulate([1, 1], T)) < 1e-4
    assert relative_error(loaded.rate(DECAY.y), model.rate(DECAY.y)) < 1e-4


def test_a_model_on_the_gpu_can_be_pruned_refined_drawn_and_read():
    t = np.linspace(0, 2, 30)
    data = Trajectory(t, np.exp(-t), names=["x"])
    model = kanode.fit(data, progress=False).to("cuda")
    assert float(kanode.find_formula(model, data).equations["x"].subs("x", 1)) == pytest.approx(-1)
    bare = ODEModel(KAN([2, 3, 2], init_scale=0.3)).to("cuda")
    pruned = kanode.prune(bare, DECAY, threshold=1e-12)
    assert relative_error(pruned.rate(DECAY.y), bare.rate(DECAY.y)) < 1e-9
    finer = ODEModel(bare.network.refined(17))
    assert relative_error(finer.rate(DECAY.y), bare.rate(DECAY.y)) < 0.05
    assert kanode.draw_network(bare, DECAY).axes

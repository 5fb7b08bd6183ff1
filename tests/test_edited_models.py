"""However a model is edited, it is solved as torch would compute it."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from systems import relative_error, solved
from torch import nn
from torch.nn.utils import parametrize, prune

import kanode
from kanode import KAN, MLP, KanodeError, ODEModel, Shooting, Solver, Trajectory
from kanode.training.objective import Objective

START, T = [0.8, -0.4], np.array([0, 0.2, 0.5])


class Doubled(nn.Module):
    def forward(self, x):
        return 2 * x


def square_layer(**options):
    return KAN([2, 2], init_scale=0.7, seed=5, **options).layers[0]


def subclassed(layer):
    class Negated(type(layer)):
        def forward(self, x):
            return -super().forward(x)

    layer.__class__ = Negated


def tie_weights(model, layer):
    model.network.layers.append(square_layer())
    model.network.layers[-1].swish_weight = model.network.layers[-2].swish_weight


def override_model(model, _):
    class Damped(type(model)):
        def forward(self, t, u):
            return super().forward(t, u) - u

    model.__class__ = Damped


# Each edit, of a model and one of its layers, and whether the compiled engine can follow it.
EDITS = {
    "new weights": (lambda _, layer: layer.swish_weight.data.add_(0.3), True),
    "frozen": (lambda _, layer: layer.basis_weight.requires_grad_(False), True),
    "product": (lambda _, layer: setattr(layer, "multiply", 2), True),
    "another basis": (lambda m, _: m.network.layers.append(square_layer(basis="bspline")), True),
    "unused weight": (lambda _, layer: setattr(layer, "idle", nn.Parameter(torch.ones(1))), True),
    "another class": (lambda m, _: m.network.layers.insert(0, Doubled()), False),
    "subclass": (lambda _, layer: subclassed(layer), False),
    "hook": (lambda _, layer: layer.register_forward_hook(lambda _, x, y: y + x[0] / 2), False),
    "pre-hook": (lambda m, _: m.network.register_forward_pre_hook(lambda _, x: x[0] ** 2), False),
    "model hook": (lambda m, _: m.register_forward_hook(lambda _, __, y: 3 * y), False),
    "layer twice": (lambda m, layer: m.network.layers.append(layer), False),
    "tied weights": (tie_weights, False),
    "pruned": (lambda _, layer: prune.l1_unstructured(layer, "basis_weight", 0.5), False),
    "parametrised": (
        lambda _, layer: parametrize.register_parametrization(layer, "swish_weight", Doubled()),
        False,
    ),
    "patched": (lambda _, layer: setattr(layer, "forward", torch.sin), False),
    "override": (override_model, False),
}


def assert_solved_as_torch(model, solver):
    def rate(t, u):
        with torch.no_grad():
            return model(torch.tensor(t), torch.tensor(u)).numpy()

    assert relative_error(model.simulate(START, T, solver=solver), solved(rate, START, T)) < 1e-6
    # Over a moment, the loss's gradient is that of the rate itself.
    h, start = 1e-7, torch.tensor(START, dtype=torch.float64)
    run = Trajectory([0, h], [START, np.subtract(START, 1)])
    objective = Objective(model.named_for([run]), [run], solver, Shooting())
    total = model(torch.tensor(0.0), start).sum() + 0 * sum(p.sum() for p in model.trainable())
    expected = torch.cat([g.ravel() for g in torch.autograd.grad(total, model.trainable())]).numpy()
    gradient = objective.loss_and_gradient(objective.initial)[1] * 2 / h
    assert gradient == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", EDITS)
def test_each_edit_is_followed_and_the_model_says_how(name):
    model, (edit, compiles) = ODEModel(KAN([2, 2, 2], 3, init_scale=0.7)), EDITS[name]
    edit(model, model.network.layers[1])
    assert model.engine().name == ("compiled" if compiles else "torch")
    assert_solved_as_torch(model, Solver(1e-9, 1e-11))
    if not compiles:
        with pytest.raises(KanodeError, match=model.engine().reason):
            model.simulate(START, T, solver=Solver(engine="compiled"))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    edits=st.lists(st.sampled_from(list(EDITS)), min_size=1, max_size=3, unique=True),
    depth=st.integers(1, 3),
    seed=st.integers(0, 99),
)
def test_random_edits_are_followed_by_both_engines(edits, depth, seed):
    model = ODEModel(KAN([2] * (depth + 1), 3, init_scale=0.7, seed=seed))
    layers = list(model.network.layers)
    for number, name in enumerate(sorted(edits, key=list(EDITS).index)):
        EDITS[name][0](model, layers[(seed + number) % depth])
    for engine in {model.engine().name, "torch"}:
        assert_solved_as_torch(model, Solver(1e-9, 1e-11, engine=engine))


def test_changes_to_a_class_or_to_all_modules_are_followed(monkeypatch):
    model = ODEModel(MLP([2, 3, 2], init_scale=1))
    with nn.modules.module.register_module_forward_hook(
        lambda m, _, y: y / 2 if isinstance(m, ODEModel) else y
    ):
        assert_solved_as_torch(model, Solver(1e-9, 1e-11))
    assert model.engine().name == "compiled"
    monkeypatch.setattr(MLP, "forward", lambda self, x: -x * self.biases[1].exp())
    assert str(model.engine()) == "torch: network has its own forward"
    assert_solved_as_torch(model, Solver(1e-9, 1e-11))


@pytest.mark.parametrize(
    "name", ["hook", "another basis", "another class", "layer twice", "product"]
)
def test_an_edited_network_never_opens_as_another_model(name, tmp_path):
    def edited(seed):
        model = ODEModel(KAN([2, 2, 2], 3, init_scale=0.7, seed=seed))
        EDITS[name][0](model, model.network.layers[1])
        return model

    model, path = edited(0), tmp_path / "model.safetensors"
    model.save(path)
    code = {} if name == "product" else {"network": edited(1).network}
    assert np.array_equal(kanode.load(path, **code).rate(START), model.rate(START))
    if code:
        with pytest.raises(KanodeError, match="Pass network="):
            kanode.load(path)


def test_an_overridden_model_is_not_saved_as_a_plain_one(tmp_path):
    model = ODEModel(KAN([2, 2]))
    override_model(model, None)
    with pytest.raises(KanodeError, match="own forward.*cannot be saved"):
        model.save(tmp_path / "model.safetensors")

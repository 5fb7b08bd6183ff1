"""Nodes that multiply: their values, and training, saving, pruning and drawing them."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from systems import lotka_volterra_run, relative_error

import kanode
from kanode import KAN, KanodeError, ODEModel, Shooting, Solver, Trajectory
from kanode.training.objective import Objective

RUN = lotka_volterra_run()


def test_a_node_multiplies_its_first_edges_and_adds_the_rest():
    network, x = KAN([4, 2], multiply=[3], init_scale=1), [0.3, -1.0, 2.0, 0.5]
    edges = torch.tensor([[network.edge(0, i, j, x[i]).item() for i in range(4)] for j in range(2)])
    expected = edges[:, 0] * edges[:, 1] * edges[:, 2] + edges[:, 3]
    assert network(torch.tensor(x).double()).tolist() == pytest.approx(expected.tolist(), 1e-5)
    assert len(ODEModel(KAN([402, 3, 402], grid=5, multiply=[0, 2])).get_vector()) == 14_472


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    states=st.sampled_from([1, 2, 4, 5, 70]),
    hidden=st.sampled_from([1, 2, 3, 4, 9, 18]),
    counts=st.tuples(st.integers(0, 5), st.integers(0, 5)),
)
def test_any_shape_is_the_same_on_the_compiled_engine(states, hidden, counts):
    multiply, h = [min(counts[0], states), min(counts[1], hidden)], 1e-7
    model = ODEModel(KAN([states, hidden, states], multiply=multiply, init_scale=2))
    start = np.random.default_rng(0).normal(size=states)
    objective = Objective(model, [Trajectory([0, h], [start, start - 1])], Solver(), Shooting())
    expected = torch.autograd.grad(model.network(torch.tensor(start)).sum(), model.trainable())
    expected = torch.cat([each.ravel() for each in expected]).numpy() * h / states
    assert relative_error(objective.loss_and_gradient(objective.initial)[1], expected) < 1e-4


def test_it_trains_from_its_default_start_and_opens_whole(tmp_path):
    model = ODEModel(KAN([2, 4, 2], multiply=[0, 2]))
    assert kanode.train(model, RUN, kanode.LevenbergMarquardt(target_loss=1e-4)).stopped == "target"
    model.save(tmp_path / "model.safetensors")
    copy = kanode.load(tmp_path / "model.safetensors")
    assert copy.network.multiply == [0, 2] and np.array_equal(copy.rate(RUN.y), model.rate(RUN.y))
    assert relative_error(ODEModel(model.network.refined(17)).rate(RUN.y), model.rate(RUN.y)) < 0.1


@pytest.mark.parametrize(("idle", "widths", "multiply"), [(0, 2, 0), (3, 3, 2)])
def test_a_product_is_pruned_whole_or_not_at_all(idle, widths, multiply):
    model = ODEModel(KAN([2, 4, 2], multiply=[0, 2], init_scale=1))
    for weight in model.network.layers[1].parameters():
        weight.data[:, idle] = 0
    pruned = kanode.prune(model, RUN, 1e-9, rule="both")
    assert (pruned.network.widths[1], pruned.network.multiply[1]) == (widths, multiply)
    assert relative_error(pruned.rate(RUN.y), model.rate(RUN.y)) < 1e-12


def test_the_drawing_marks_the_factors_and_the_symbolic_kan_multiplies_them():
    model = ODEModel(KAN([2, 2], grid=3, multiply=[2], init_scale=1), names=["x", "y"])
    marks = [
        text for text in kanode.draw_network(model, RUN).axes[0].texts if text.get_text() == "×"
    ]
    assert len(marks) == 4
    symbolic = kanode.symbolic_kan(model, kanode.edge_formulas(model, RUN))
    assert relative_error(symbolic.rate(RUN.y), model.rate(RUN.y)) < 0.05


@pytest.mark.parametrize("multiply", [[1], [3, 0], [0, -1], 2])
def test_a_wrong_count_is_refused(multiply):
    with pytest.raises(KanodeError, match="multiply"):
        KAN([2, 3, 2], multiply=multiply)

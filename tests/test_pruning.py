import subprocess
import sys

import numpy as np
import pytest
import torch

import kanode
from kanode.model.arguments import network_arguments
from kanode.model.pruning import prune

T = np.linspace(0, 2, 21)
DATA = kanode.Trajectory(T, np.column_stack([np.cos(T), np.sin(T)]), names=["x", "y"])


@torch.no_grad()
def silence(network, layer, node, into=True, out=True):
    for weight in network.layers[layer - 1].parameters():
        weight[node] *= not into
    for weight in network.layers[layer].parameters():
        weight[:, node] *= not out


def model_of(widths, basis="rbf", **options):
    network = kanode.KAN(widths, basis=basis, init_scale=1)
    return kanode.ODEModel(network, names=["x", "y"], **options)


@pytest.mark.parametrize("basis", ["rbf", "bspline"])
def test_idle_nodes_go_from_every_layer_and_the_field_stays(basis):
    model = model_of([2, 5, 4, 2], basis)
    for layer, node in [(1, 0), (1, 3), (2, 2)]:
        silence(model.network, layer, node)
    smaller = prune(model, DATA, threshold=1e-9)
    assert (smaller.network.widths, model.network.widths) == ([2, 3, 3, 2], [2, 5, 4, 2])
    np.testing.assert_allclose(smaller.simulate([1, 0], T), model.simulate([1, 0], T), atol=1e-9)


def test_the_rules_differ_on_a_node_that_is_idle_on_one_side():
    model = model_of([2, 5, 2])
    silence(model.network, 1, 0, into=False)
    silence(model.network, 1, 1, out=False)
    silence(model.network, 1, 2)
    assert prune(model, DATA, 1e-9, rule="either").network.widths == [2, 4, 2]
    assert prune(model, DATA, 1e-9, rule="both").network.widths == [2, 2, 2]


def test_a_threshold_of_zero_changes_nothing_and_gives_a_copy():
    model = model_of([2, 4, 2])
    silence(model.network, 1, 0)
    before, same = model.get_vector(), prune(model, DATA, threshold=0)
    np.testing.assert_array_equal(same.get_vector(), before)
    kanode.train(same, DATA, kanode.Adam(epochs=3))
    np.testing.assert_array_equal(model.get_vector(), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"threshold": 1e9}, "every node"), ({"threshold": -1}, "threshold"), ({"rule": "a"}, "rule")],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(kanode.KanodeError, match=cause):
        prune(model_of([2, 4, 2]), DATA, **options)


def test_an_mlp_is_refused():
    with pytest.raises(kanode.KanodeError, match="KAN"):
        prune(kanode.ODEModel(kanode.MLP([2, 4, 2])), DATA)


def test_a_pruned_model_with_a_known_term_is_the_same_in_a_new_process(tmp_path):
    model = model_of([2, 4, 2], known={"x": "-a*y"}, constants={"a": 0.7})
    silence(model.network, 1, 1)
    smaller = prune(model, DATA, threshold=1e-9)
    smaller.save(tmp_path / "model.safetensors")
    script = (
        "import kanode, numpy as np;"
        "model = kanode.load('model.safetensors');"
        "np.save('out.npy', model.simulate([1, 0], np.linspace(0, 2, 21)))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert smaller.network.widths == [2, 3, 2]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), smaller.simulate([1, 0], T))


def test_gaps_in_the_data_are_interpolated():
    y = np.column_stack([T, 2 * T])
    gappy = y.copy()
    gappy[3, 0] = gappy[7, 1] = np.nan
    data = kanode.Trajectory(T, gappy, names=["x", "y"])
    np.testing.assert_allclose(network_arguments(model_of([2, 2]), data), y)


def test_a_hidden_state_comes_from_the_simulation():
    model, data = model_of([2, 3, 2]), kanode.Trajectory(T, np.cos(T), names=["x"])
    with pytest.raises(kanode.KanodeError, match="train it"):
        prune(model, data)
    kanode.train(model, data, kanode.Adam(epochs=3))
    np.testing.assert_allclose(network_arguments(model, data), model.simulate(model.starts[0], T))

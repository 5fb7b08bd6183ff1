"""The networks, against the paper's equations and counts, and against SciPy."""

import math
import pickle
import random

import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline

from kanode import KAN, MLP, KanodeError
from kanode.networks.bases import bsplines
from kanode.paper import published

ROWS = [
    *((2, row) for row in published.TABLE_1),
    *((1, row) for row in published.TABLE_B1_FISHER),
    *((41, row) for row in published.TABLE_B1_BURGERS),
]
X = torch.tensor(np.random.default_rng(0).normal(0, 2, (7, 3)))

pytestmark = pytest.mark.usefixtures("no_gradients")
each_basis = pytest.mark.parametrize("basis", ["rbf", "bspline"])


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters())


@pytest.mark.parametrize(("states", "row"), ROWS)
def test_parameter_counts_match_tables_1_and_b1(states, row):
    widths = [states, *[row.width] * (row.depth - 1), states]
    network = KAN(widths, row.grid) if row.grid else MLP(widths)
    assert len(weights(network)) == row.parameters


@pytest.mark.parametrize(("rbf_width", "divisor"), [("paper", 2), ("scripts", 1)])
@pytest.mark.parametrize(
    ("normaliser", "squeeze"), [("tanh", math.tanh), ("softsign", lambda x: x / (1 + abs(x)))]
)
def test_a_layer_is_equations_3_to_5(rbf_width, divisor, normaliser, squeeze):
    network = KAN([3, 2], grid=5, rbf_width=rbf_width, normaliser=normaliser, init_scale=1)
    layer, centres, h = network.layers[0], [-1, -0.5, 0, 0.5, 1], 0.5

    def phi(target, source, x):
        bumps = [math.exp(-((squeeze(x) - c) ** 2) / (divisor * h**2)) for c in centres]
        swish = x / (1 + math.exp(-x))
        w_rbf, w_b = layer.basis_weight[target, source], layer.swish_weight[target, source]
        return np.dot(w_rbf.tolist(), bumps) + w_b.item() * swish

    expected = [[sum(phi(j, i, x[i]) for i in range(3)) for j in range(2)] for x in X.tolist()]
    np.testing.assert_allclose(network(X), expected, rtol=1e-12)


@each_basis
def test_edges_add_up_to_their_layer_at_any_depth(basis):
    network = KAN([3, 4, 2, 2], basis=basis, init_scale=1)
    nodes = network.nodes(X)
    assert torch.equal(nodes[-1], network(X))
    for depth, layer in enumerate(network.layers):
        edges = layer.edges(nodes[depth])
        np.testing.assert_allclose(edges.sum(-1), nodes[depth + 1], atol=1e-14)
        for target, source in np.ndindex(edges.shape[1:]):
            alone = network.edge(depth, source, target, nodes[depth][:, source])
            np.testing.assert_allclose(alone, edges[:, target, source], atol=1e-14)


@pytest.mark.parametrize("grid", [2, 5, 12])
def test_bsplines_are_scipys(grid):
    z = np.linspace(-1, 1, 101)
    knots = -1 + 2 * np.arange(-3, grid + 3) / (grid - 1)
    expected = BSpline.design_matrix(z, knots, k=3).toarray()
    np.testing.assert_allclose(bsplines(torch.tensor(z), grid), expected, atol=1e-14)


def test_refining_bsplines_is_exact_when_the_old_points_stay():
    coarse = KAN([3, 4, 2], grid=5, basis="bspline", init_scale=1)
    fine = coarse.refined(9)
    assert fine.basis.size == 11 and coarse.basis.size == 7
    np.testing.assert_allclose(fine(X), coarse(X), atol=1e-12)
    assert not np.allclose(coarse.refined(8)(X), coarse(X), atol=1e-8, rtol=0)


def test_refining_gaussians_keeps_the_curves_nearly():
    coarse = KAN([3, 2], grid=5, init_scale=1)
    np.testing.assert_allclose(coarse.refined(20)(X), coarse(X), atol=0.1)


def test_an_mlp_has_tanh_between_its_layers_only():
    network = MLP([3, 4, 2], init_scale=1)
    for bias in network.biases:
        bias += 0.3
    first, second = (each.numpy() for each in network.weights)
    expected = np.tanh(X.numpy() @ first.T + 0.3) @ second.T + 0.3
    np.testing.assert_allclose(network(X), expected, rtol=1e-13)


@pytest.mark.parametrize("kind", [KAN, MLP])
def test_the_seed_alone_fixes_the_weights(kind):
    def global_state():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        torch_state = torch.get_rng_state().tolist(), torch.get_default_dtype()
        return random.getstate(), numpy_state, torch_state

    before = global_state()
    first, again, other = (weights(kind([2, 3, 2], seed=seed)) for seed in (1, 1, 2))
    assert global_state() == before
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert first.dtype == torch.float64


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"widths": [2]}, "widths lists"),
        ({"widths": [2, 0, 2]}, "Each width"),
        ({"grid": 1}, "grid must be"),
        ({"basis": "fourier"}, "rbf, bspline"),
        ({"seed": -1}, "seed must be"),
        ({"init_scale": math.nan}, "init_scale must be"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(KanodeError, match=cause):
        KAN(**{"widths": [2, 2]} | options)


def test_refining_gives_the_same_bits_every_time():
    network, seen = KAN([2, 2], init_scale=1), set()
    for size in range(40):
        torch.ones(size, dtype=torch.int32)  # Leave something in the memory that is used next.
        seen.add(network.refined(9).layers[0].basis_weight.detach().numpy().tobytes())
    assert len(seen) == 1

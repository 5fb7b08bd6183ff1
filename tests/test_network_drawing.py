from itertools import pairwise

import numpy as np
import pytest
import torch
from matplotlib.collections import LineCollection

import kanode
from kanode.model.edge_curves import edge_curves
from kanode.plots.network import draw_network
from kanode.plots.style import png_bytes

T = np.linspace(0, 5, 30)


def problem(widths, names=None):
    data = kanode.Trajectory(T, np.sin(np.outer(T, np.arange(1, widths[0] + 1))), names=names)
    return kanode.ODEModel(kanode.KAN(widths, init_scale=1), names=data.names), data


def drawn_curves(figure):
    lines = [each for each in figure.axes[0].collections if isinstance(each, LineCollection)]
    return [each for each in lines if len(each.get_segments()[0]) > 4]  # The rest are wires.


@pytest.mark.parametrize("widths", [[1, 1], [2, 10, 2], [3, 4, 3, 3], [10, 20, 10]])
def test_every_edge_is_drawn(widths):
    figure = draw_network(*problem(widths))
    counts = [len(layer.get_segments()) for layer in drawn_curves(figure)]
    assert counts == [a * b for a, b in pairwise(widths)]
    assert figure.get_figheight() < 10


def test_each_curve_is_its_edges_function():
    model, data = problem([2, 3, 2])
    for curve in edge_curves(model, data):
        expected = model.network.edge(curve.layer, curve.source, curve.target, curve.x)
        np.testing.assert_allclose(curve.y, expected.detach(), atol=1e-12)


def test_edges_into_a_node_that_leads_nowhere_are_faint():
    model, data = problem([1, 2, 1])
    with torch.no_grad():
        for weight in model.network.layers[1].parameters():
            weight[:, 0] = 0
    for layer in drawn_curves(draw_network(model, data)):
        np.testing.assert_allclose(layer.get_colors()[:, 3], [0.1, 1])


def test_names_stay_plain_text():
    names = [r"$\oops{$", "<b>x</b>"]
    figure = draw_network(*problem([2, 3, 2], names))
    assert set(names) <= {text.get_text() for text in figure.axes[0].texts}
    assert png_bytes(figure).startswith(b"\x89PNG")  # As mathematics, the first would not parse.


def test_a_huge_network_is_refused():
    with pytest.raises(kanode.KanodeError, match="8000 edges"):
        draw_network(*problem([40, 100, 40]))

"""The curve on each edge of a model's KAN, over the values that the data send along it."""

from itertools import count, islice, pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kanode.data.trajectory import Array, Data
from kanode.errors import KanodeError
from kanode.model.arguments import (
    argument_names,
    channel_names,
    in_network_units,
    kan_of,
    network_arguments,
)
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN

MOST_EDGES = 2000
POINTS = 200  # On a curve.
MOST_ROWS = 300  # Of the data, to judge an edge's importance.


class Curve(NamedTuple):
    """One edge. The network's arguments and rates are in the user's units."""

    layer: int
    source: int
    target: int
    source_name: str
    target_name: str
    x: Array  # Ascending over the source's range, and closest together where the data are.
    y: Array
    importance: float  # How far the outputs move, as an RMS, if the edge is held at its mean.
    multiplied: bool = False  # Whether it is a factor of its target's product.


@torch.no_grad()
def edge_curves(model: ODEModel, data: Data) -> list[Curve]:
    """Every edge, by layer, then source, then target. Hidden nodes are named n1, n2, ..."""
    network = kan_of(model)
    edges = sum(a * b for a, b in pairwise(network.widths))
    if edges > MOST_EDGES:
        raise KanodeError(f"The network has {edges} edges; at most {MOST_EDGES} can be shown.")
    nodes = network.nodes(in_network_units(model, network_arguments(model, data)))
    names, curves = _node_names(model), []
    for depth, (sources, targets) in enumerate(pairwise(names)):
        points = _points_along(nodes[depth].cpu().numpy())
        values = network.layers[depth].edges(nodes[depth].new_tensor(points)).cpu().numpy()
        if model.scaling and depth == 0:
            points = points * model.scaling.spread + model.scaling.shift
        factors = network.multiply[depth] if network.multiply[depth] > 1 else 0
        if model.scaling and depth == len(names) - 2:  # A product takes its unit only once.
            values[..., :1] *= model.scaling.rate[:, None]
            values[..., max(1, factors) :] *= model.scaling.rate[:, None]
        importance = _importance(network, depth, nodes[depth])
        for (i, source), (j, target) in product(enumerate(sources), enumerate(targets)):
            x, y = points[:, i], values[:, j, i]
            role = float(importance[j, i]), i < factors
            curves.append(Curve(depth, i, j, source, target, x, y, *role))
    return curves


def _node_names(model: ODEModel) -> list[list[str]]:
    arguments = argument_names(model)
    channels = [name if name.isidentifier() else f"({name})" for name in channel_names(model)]
    unused = (f"n{i}" for i in count(1) if f"n{i}" not in arguments)
    hidden = [list(islice(unused, width)) for width in kan_of(model).widths[1:-1]]
    return [arguments, *hidden, [f"d{channels[i]}/dt" for i in model.learned_channels]]


def _points_along(values: Array) -> Array:
    """Halfway between the quantiles of each column and even steps, so that no gap is left bare."""
    even = np.linspace(values.min(axis=0), values.max(axis=0), POINTS)
    return (even + np.quantile(values, np.linspace(0, 1, POINTS), axis=0)) / 2


def _importance(network: KAN, depth: int, x: Tensor) -> Tensor:
    rows = np.random.default_rng(0).permutation(len(x))[:MOST_ROWS]
    carried = network.layers[depth].edges(x[rows])
    layer, rest = network.layers[depth], torch.nn.Sequential(*network.layers[depth + 1 :])
    nodes, sources = layer.combined(carried), torch.arange(x.shape[1])
    outputs, importance = rest(nodes), torch.empty_like(carried[0])
    for target in range(nodes.shape[1]):
        edges = carried[:, target].repeat(len(sources), 1, 1)  # One copy for each source.
        edges[sources, :, sources] = carried[:, target].mean(0)[:, None]
        held = nodes.repeat(len(sources), 1, 1)
        held[..., target] = layer.combined(edges)
        importance[target] = (rest(held) - outputs).square().mean((1, 2)).sqrt()
    return importance

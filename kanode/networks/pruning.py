"""Remove the hidden nodes of a KAN that carry almost nothing."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from kanode.errors import KanodeError, check_choice, check_positive
from kanode.networks.kan import KAN, KANLayer

# A node stays if its inputs or its outputs are large (the paper's text), or if both are (the
# authors' scripts).
RULES = {"either": torch.maximum, "both": torch.minimum}


@torch.no_grad()
def node_traffic(network: KAN, x: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each hidden layer, the most that any edge brings to each node, and takes from it."""
    peaks = [
        torch.stack([_shares(layer, rows).abs().amax(0) for rows in values.split(256)]).amax(0)
        for layer, values in zip(network.layers, network.nodes(x), strict=False)
    ]
    return [(into.amax(1), out.amax(0)) for into, out in zip(peaks, peaks[1:], strict=False)]


def _shares(layer: KANLayer, x: Tensor) -> Tensor:
    """What each edge adds to its node. A factor counts for as much as the whole product."""
    edges = layer.edges(x)
    edges[..., : layer.multiply] = edges[..., : layer.multiply].prod(-1, keepdim=True)
    return edges


def pruned(network: KAN, x: Tensor, threshold: float, rule: str) -> KAN:
    """A copy with only the hidden nodes whose traffic, on the inputs x, reaches the threshold."""
    check_positive("threshold", threshold, or_zero=True)
    check_choice("rule", rule, RULES)
    smaller = deepcopy(network)
    for depth, traffic in enumerate(node_traffic(network, x), start=1):
        scores = RULES[rule](*traffic)
        kept = scores >= threshold
        factors = smaller.layers[depth].multiply
        if kept[:factors].any():  # A product stays whole or goes whole.
            kept[:factors] = True
        else:
            smaller.layers[depth].multiply = 0
        if not kept.any():
            raise KanodeError(
                f"A threshold of {threshold:g} would remove every node of hidden layer {depth}. "
                f"The busiest carries {scores.max():.3g}: choose a threshold below that."
            )
        before, after = smaller.layers[depth - 1], smaller.layers[depth]
        for name, weight in list(before.named_parameters()):
            setattr(before, name, nn.Parameter(weight.detach()[kept], weight.requires_grad))
        for name, weight in list(after.named_parameters()):
            setattr(after, name, nn.Parameter(weight.detach()[:, kept], weight.requires_grad))
        smaller.widths[depth] = int(kept.sum())
    return smaller

"""Prune the KAN inside a model."""

from copy import deepcopy
from dataclasses import replace

from kanode.data.trajectory import Data
from kanode.model.arguments import in_network_units, kan_of, network_arguments
from kanode.model.findings import Findings
from kanode.model.ode_model import ODEModel
from kanode.networks.pruning import pruned


def prune(model: ODEModel, data: Data, threshold: float = 1e-2, rule: str = "either") -> ODEModel:
    """A new model without the hidden nodes that carry almost nothing on the data.

    Train with ``Adam(l1=...)`` first, so that some nodes fall idle, and train again afterwards.

    Args:
        model: A model whose network is a `KAN`. It is left as it is.
        data: The runs on which each edge's largest value is measured.
        threshold: The least value that counts, in the network's own units.
        rule: "either" keeps a node if an edge into it *or* out of it reaches the threshold, as
            the paper says. "both" needs one of each, as in the authors' scripts. That removes
            more, including any node that only supplies a constant, so retraining matters more.
    """
    network = kan_of(model)
    x = in_network_units(model, network_arguments(model, data))
    smaller = deepcopy(model)
    smaller.network = pruned(network, x, threshold, rule)
    if smaller.network.widths != network.widths:
        # The scores belong to the larger network.
        smaller.result = replace(model.result, findings=Findings())
    return smaller

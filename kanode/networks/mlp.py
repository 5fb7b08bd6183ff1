"""The multi-layer perceptron that the paper compares with: edges scale, nodes bend."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kanode.networks.weights import checked_widths, glorot, layer_scales, seeded


class MLP(nn.Module):
    """Dense layers with tanh between them, in float64.

    Args:
        widths: The nodes in each layer, such as ``[2, 50, 2]``.
        init_scale: Multiplies the Glorot start weights, as in `KAN`. Biases start at zero.
        seed: Fixes the start weights.
    """

    def __init__(
        self, widths: Sequence[int], *, init_scale: float | None = None, seed: int = 0
    ) -> None:
        super().__init__()
        self.widths = checked_widths(widths)
        generator, scales = seeded(seed), layer_scales(init_scale, len(self.widths) - 1)
        self.weights = nn.ParameterList(
            glorot((outputs, inputs), scale, generator)
            for (inputs, outputs), scale in zip(pairwise(self.widths), scales, strict=True)
        )
        self.biases = nn.ParameterList(
            torch.zeros(outputs, dtype=torch.float64) for outputs in self.widths[1:]
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that build a network of this shape."""
        return {"widths": self.widths}

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (torch.tanh(x) if depth else x) @ weight.T + bias
        return x

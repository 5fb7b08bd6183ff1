"""The multi-layer perceptron that the paper compares with: edges scale, nodes bend."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kanode.errors import check_choice
from kanode.networks.weights import checked_widths, glorot, layer_scales, seeded
from kanode.networks.writing import LayerAlgebra, Value, writes_itself

ACTIVATIONS: dict[str, Any] = {"tanh": torch.tanh, "swish": nn.functional.silu}


@writes_itself("forward")
class MLP(nn.Module):
    """Dense layers with an activation between them, in float64.

    Args:
        widths: The nodes in each layer, such as ``[2, 50, 2]``.
        activation: "tanh", as in the paper, or "swish", which every edge of a KAN has too.
        init_scale: Multiplies the Glorot start weights, as in `KAN`. Biases start at zero.
        seed: Fixes the start weights.
    """

    def __init__(
        self,
        widths: Sequence[int],
        *,
        activation: str = "tanh",
        init_scale: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        check_choice("activation", activation, ACTIVATIONS)
        self.widths, self.activation = checked_widths(widths), activation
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
        other = {} if self.activation == "tanh" else {"activation": self.activation}
        return {"widths": self.widths, **other}

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (ACTIVATIONS[self.activation](x) if depth else x) @ weight.T + bias
        return x

    def write(self, algebra: LayerAlgebra, x: list[Value]) -> list[Value]:
        """`forward`, for the compiled engine."""
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = algebra.dense(weight, bias, self.activation if depth else None, x)
        return x

    def unusual_setting(self) -> str | None:
        return None if self.activation in ("tanh", "swish") else "has an activation of its own"

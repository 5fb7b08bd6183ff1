"""Kolmogorov-Arnold networks: edges bend, nodes add (Eqs. 2-5 of the paper)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import silu as swish

from kanode.errors import check_choice, check_count
from kanode.networks.bases import NORMALISERS, SHARPNESS, bsplines, gaussians
from kanode.networks.weights import checked_widths, glorot, layer_scales, seeded


@dataclass(frozen=True)
class EdgeBasis:
    """The basis that all edges of a KAN share. See `KAN` for the fields."""

    grid: int
    basis: str
    normaliser: str
    rbf_width: str

    def __post_init__(self) -> None:
        check_count("grid", self.grid, least=2)
        check_choice("basis", self.basis, ["rbf", "bspline"])
        check_choice("normaliser", self.normaliser, NORMALISERS)
        check_choice("rbf_width", self.rbf_width, SHARPNESS)

    @property
    def size(self) -> int:
        return self.grid if self.basis == "rbf" else self.grid + 2

    def on_grid(self, z: Tensor) -> Tensor:
        """The basis functions at an input that is already in [-1, 1]."""
        if self.basis == "rbf":
            return gaussians(z, self.grid, SHARPNESS[self.rbf_width])
        return bsplines(z, self.grid)

    def __call__(self, x: Tensor) -> Tensor:
        return self.on_grid(NORMALISERS[self.normaliser](x))


class KANLayer(nn.Module):
    """A matrix of learned curves. Each is a sum of basis functions plus a multiple of Swish."""

    def __init__(
        self, inputs: int, outputs: int, basis: EdgeBasis, scale: float, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.basis = basis
        self.basis_weight = glorot((outputs, inputs, basis.size), scale, generator)
        self.swish_weight = glorot((outputs, inputs), scale, generator)

    def forward(self, x: Tensor) -> Tensor:
        bumps = self.basis(x).flatten(-2) @ self.basis_weight.flatten(1).T
        return bumps + swish(x) @ self.swish_weight.T

    def edges(self, x: Tensor) -> Tensor:
        """What each edge carries, before the nodes add it up: shape (..., outputs, inputs)."""
        bumps = torch.einsum("...ik,oik->...oi", self.basis(x), self.basis_weight)
        return bumps + swish(x)[..., None, :] * self.swish_weight


class KAN(nn.Module):
    """A Kolmogorov-Arnold network, in float64.

    Args:
        widths: The nodes in each layer. The paper's [2,10,5],[10,2,5] is ``[2, 10, 2]``, grid 5.
        grid: The number of even grid points on [-1, 1].
        basis: "rbf" for a Gaussian on each grid point, or "bspline" for cubic B-splines.
        normaliser: "tanh" or "softsign". It maps an edge's input onto the grid.
        rbf_width: "scripts" for exp(-(r/h)²), as the authors ran it, or "paper" for Eq. 5.
        init_scale: Multiplies the Glorot start weights. The default starts an ODE near rest: it
            is 1e-5, as in the paper, but in a deeper network only the last layer is small.
        seed: Fixes the start weights.
    """

    def __init__(
        self,
        widths: Sequence[int],
        grid: int = 5,
        *,
        basis: str = "rbf",
        normaliser: str = "tanh",
        rbf_width: str = "scripts",
        init_scale: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.widths = checked_widths(widths)
        self.basis = EdgeBasis(grid, basis, normaliser, rbf_width)
        generator, scales = seeded(seed), layer_scales(init_scale, len(self.widths) - 1)
        self.layers: Any = nn.ModuleList(
            KANLayer(inputs, outputs, self.basis, scale, generator)
            for (inputs, outputs), scale in zip(pairwise(self.widths), scales, strict=True)
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that build a network of this shape."""
        return {"widths": self.widths, **asdict(self.basis), "grid": int(self.basis.grid)}

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x)
        return x

    def nodes(self, x: Tensor) -> list[Tensor]:
        """The values at every layer of nodes, from the input to the output."""
        values = [x]
        for layer in self.layers:
            values.append(layer(values[-1]))
        return values

    def edge(self, layer: int, source: int, target: int, x: ArrayLike | Tensor) -> Tensor:
        """The curve on the edge from node `source` to node `target` of a layer, at the points x."""
        weights = self.layers[layer]
        points = torch.as_tensor(x, dtype=torch.float64).to(weights.swish_weight)
        bumps = self.basis(points) @ weights.basis_weight[target, source]
        return bumps + swish(points) * weights.swish_weight[target, source]

    @torch.no_grad()
    def refined(self, grid: int) -> KAN:
        """A copy on another grid, with each curve carried over by least squares.

        B-splines carry over exactly when the new grid contains the old points.
        """
        fine = KAN(**{**self.settings, "grid": grid})
        z = torch.linspace(-1, 1, 20 * max(grid, self.basis.grid), dtype=torch.float64)
        # The default driver's last digits change from call to call.
        old_to_new = torch.linalg.lstsq(
            fine.basis.on_grid(z), self.basis.on_grid(z), driver="gelsd"
        ).solution
        for old, new in zip(self.layers, fine.layers, strict=True):
            new.basis_weight.copy_(old.basis_weight.to(old_to_new) @ old_to_new.T)
            new.swish_weight.copy_(old.swish_weight)
        return fine.to(self.layers[0].swish_weight)

"""Kolmogorov-Arnold networks: edges bend, and nodes add (Eqs. 2-5 of the paper) or multiply."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import silu as swish

from kanode.errors import KanodeError, check_choice, check_count
from kanode.networks.bases import NORMALISERS, SHARPNESS, bsplines, gaussians
from kanode.networks.weights import checked_widths, glorot, layer_scales, seeded
from kanode.networks.writing import LayerAlgebra, Value, writes_itself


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


@writes_itself("forward", "edges", "combined")
class KANLayer(nn.Module):
    """A matrix of learned curves. Each is a sum of basis functions plus a multiple of Swish.

    Each node multiplies its edges from the first `multiply` inputs, and adds the rest (LeanKAN).
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        basis: EdgeBasis,
        scale: float,
        generator: torch.Generator,
        multiply: int = 0,
    ) -> None:
        super().__init__()
        self.basis, self.multiply = basis, multiply
        self.basis_weight = glorot((outputs, inputs, basis.size), scale, generator)
        self.swish_weight = glorot((outputs, inputs), scale, generator)

    def forward(self, x: Tensor) -> Tensor:
        if self.multiply > 1:
            return self.combined(self.edges(x))
        bumps = self.basis(x).flatten(-2) @ self.basis_weight.flatten(1).T
        return bumps + swish(x) @ self.swish_weight.T

    def combined(self, edges: Tensor) -> Tensor:
        """The nodes, from what their edges carry."""
        factors = max(1, self.multiply)
        return edges[..., :factors].prod(-1) + edges[..., factors:].sum(-1)

    def write(self, algebra: LayerAlgebra, x: list[Value]) -> list[Value]:
        """`forward`, for the compiled engine."""
        if self.multiply <= 1:
            return algebra.edge_sums(self, slice(None), x)
        factors = [algebra.edge_sums(self, slice(i, i + 1), x) for i in range(self.multiply)]
        product = reduce(partial(algebra.pairwise, "mul"), factors)
        if self.multiply == len(x):
            return product
        rest = algebra.edge_sums(self, slice(self.multiply, None), x)
        return algebra.pairwise("add", product, rest)

    def unusual_setting(self) -> str | None:
        if type(self.basis) is not EdgeBasis or self.basis.normaliser not in ("tanh", "softsign"):
            return "has a basis of its own"
        if not {"basis_weight", "swish_weight"} <= self._parameters.keys():
            return "has weights that are not parameters"
        return None

    def edges(self, x: Tensor) -> Tensor:
        """What each edge carries, before the nodes combine it: shape (..., outputs, inputs)."""
        bumps = torch.einsum("...ik,oik->...oi", self.basis(x), self.basis_weight)
        return bumps + swish(x)[..., None, :] * self.swish_weight


@writes_itself("forward")
class KAN(nn.Module):
    """A Kolmogorov-Arnold network, in float64.

    Args:
        widths: The nodes in each layer. The paper's [2,10,5],[10,2,5] is ``[2, 10, 2]``, grid 5.
        grid: The number of even grid points on [-1, 1].
        basis: "rbf" for a Gaussian on each grid point, or "bspline" for cubic B-splines.
        normaliser: "tanh" or "softsign". It maps an edge's input onto the grid.
        rbf_width: "scripts" for exp(-(r/h)²), as the authors ran it, or "paper" for Eq. 5.
        multiply: For each layer, how many of its inputs have their edges multiplied; the rest are
            added. With ``[0, 2]`` each output is a product of two edges plus a sum of the others.
        init_scale: Multiplies the Glorot start weights. The default starts an ODE near rest: it
            is 1e-5, as in the paper, but with more layers or with products only the last is small.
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
        multiply: Sequence[int] | None = None,
        init_scale: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.widths = checked_widths(widths)
        self.basis = EdgeBasis(grid, basis, normaliser, rbf_width)
        factors, generator = _checked_factors(multiply, self.widths), seeded(seed)
        scales = layer_scales(init_scale, len(factors), products=max(factors) > 1)
        self.layers: Any = nn.ModuleList(
            KANLayer(*shape, self.basis, scale, generator, count)
            for shape, scale, count in zip(pairwise(self.widths), scales, factors, strict=True)
        )

    @property
    def multiply(self) -> list[int]:
        return [getattr(layer, "multiply", 0) for layer in self.layers]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that build a network of this shape."""
        settings = {"widths": self.widths, **asdict(self.basis), "grid": int(self.basis.grid)}
        return settings | ({"multiply": self.multiply} if any(self.multiply) else {})

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x)
        return x

    def write(self, algebra: LayerAlgebra, x: list[Value]) -> list[Value]:
        """`forward`, for the compiled engine."""
        for layer in self.layers:
            x = layer.write(algebra, x)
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
        bumps = weights.basis(points) @ weights.basis_weight[target, source]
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


def _checked_factors(multiply: Sequence[int] | None, widths: list[int]) -> list[int]:
    if multiply is None:
        return [0] * (len(widths) - 1)
    if not hasattr(multiply, "__len__") or len(multiply) != len(widths) - 1:
        raise KanodeError(
            f"multiply needs a count for each of the {len(widths) - 1} layers; got {multiply!r}."
        )
    for count, inputs in zip(multiply, widths, strict=False):
        check_count("Each count in multiply", count, least=0)
        if count > inputs:
            raise KanodeError(f"multiply asks for {count} inputs of a layer that has {inputs}.")
    return [int(count) for count in multiply]

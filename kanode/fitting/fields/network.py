"""A local KAN for a field: it starts as a copy of the best sum of terms, and is trained on.

From random weights a network of derivatives is easily ill-posed, and cannot be solved at all. So
each hidden node starts as one product of the sum, with an edge for each of its factors.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
import torch
from sympy import Expr
from torch import Tensor
from torch.nn.functional import silu as swish

from kanode.data.trajectory import Array
from kanode.dynamics.field import Scaling
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.fields.stepper import LocalValues
from kanode.fitting.fields.terms import Argument, Piece
from kanode.fitting.thresholds.fields import FIELDS
from kanode.networks.kan import KAN


class NetworkPiece:
    """A KAN as a part of the rates. It acts as a `Piece` does, and its constants are its weights.

    Args:
        arguments: What the network sees.
        outputs: The channels whose rates it adds to.
    """

    effort = FIELDS.network_effort

    def __init__(
        self, network: KAN, arguments: list[Argument], outputs: list[int], scaling: Scaling
    ) -> None:
        self.network, self.arguments, self.outputs = network, arguments, outputs
        self.scaling = scaling
        self.shapes = [
            (*layer.swish_weight.shape, network.basis.size + 1) for layer in network.layers
        ]
        self.size = int(sum(map(np.prod, self.shapes)))
        self.rates = outputs, self._rates
        self.by_arguments = [(i, each) for i in outputs for each in arguments], self._by_arguments
        self.by_constants = [(i, n) for i in outputs for n in range(self.size)], self._by_weights

    def install(self, weights: Sequence[float] | Array) -> None:
        with torch.no_grad():
            for layer, own in zip(self.network.layers, self._by_layer(weights), strict=True):
                layer.basis_weight.copy_(own[..., :-1])
                layer.swish_weight.copy_(own[..., -1])

    def features(self, x: Tensor) -> Tensor:
        """The curves of which each edge is a weighted sum."""
        return torch.cat([self.network.basis(x), swish(x)[..., None]], dim=-1)

    def _by_layer(self, weights: Sequence[float] | Array) -> list[Tensor]:
        flat = np.split(np.array(weights), [np.prod(self.shapes[0])])
        return [
            torch.from_numpy(w.reshape(shape)) for w, shape in zip(flat, self.shapes, strict=True)
        ]

    def _forward(
        self, given: Sequence[Any], slopes: bool
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor]], Tensor]:
        """The arguments, each layer's features and edges, and the rates with the channel first."""
        count, (shift, spread, rate) = len(self.arguments), map(torch.from_numpy, self.scaling)
        arguments = torch.from_numpy(np.stack(given[:count], axis=-1)).requires_grad_(slopes)
        x, layers = (arguments - shift) / spread, []
        for layer, weights in zip(self.network.layers, self._by_layer(given[count:]), strict=True):
            features = self.features(x)
            layers.append((features, torch.einsum("...ik,oik->...oi", features, weights)))
            x = layer.combined(layers[-1][1])
        return arguments, layers, (x * rate).movedim(-1, 0)

    def _rates(self, *given: Any) -> list[Array]:
        return list(self._forward(given, slopes=False)[2].numpy())

    @torch.enable_grad()
    def _by_arguments(self, *given: Any) -> list[Array]:
        arguments, _, rates = self._forward(given, slopes=True)
        slopes = [
            torch.autograd.grad(rate.sum(), arguments, retain_graph=True)[0] for rate in rates
        ]
        return list(torch.cat(slopes, dim=-1).movedim(-1, 0).numpy())

    @torch.enable_grad()
    def _by_weights(self, *given: Any) -> list[Array]:
        """The points are independent, so one sweep gives the slope by each edge at each point."""
        _, layers, rates = self._forward(given, slopes=True)
        slopes = []
        for rate in rates:
            by_edges = torch.autograd.grad(
                rate.sum(), [edges for _, edges in layers], retain_graph=True
            )
            for by_edge, (features, _) in zip(by_edges, layers, strict=True):
                slopes.append((by_edge[..., None] * features.detach()[..., None, :, :]).flatten(-3))
        return list(torch.cat(slopes, dim=-1).movedim(-1, 0).numpy())


def copied(
    problem: Problem, law: Law, learned: list[int], states: LocalValues
) -> tuple[NetworkPiece, Array]:
    """A network, and the weights with which it equals the law's terms around these states."""
    variables, count = problem.variables, len(problem.variables.names)
    sums: dict[int, Expr] = {}
    for i, value in zip(law.terms, law.constants[problem.known.size :], strict=True):
        term = problem.terms[i]
        sums[term.field] = sums.get(term.field, 0) + float(value) * term.product
    whole = Piece(variables, sums, [])
    local = sorted(
        {(i, "") for i in range(count)} | {(i % count, name) for i, name in whole.arguments}
    )
    parts = range(0, variables.channels, count)
    arguments = [(i + part, name) for part in parts for i, name in local]
    outputs = [i + part for part in parts for i in learned]
    shares = [sympy.expand(whole.real.get(i, sympy.S.Zero)).as_coefficients_dict() for i in outputs]
    products = sorted(
        {product for share in shares for product in share}, key=sympy.default_sort_key
    )

    low, high = np.array([[np.min(states[each]), np.max(states[each])] for each in arguments]).T
    shift, spread = (low + high) / 2, np.where(high > low, high - low, 1.0) / 2 / FIELDS.seen_range
    network = KAN(
        [len(arguments), len(products), len(outputs)],
        FIELDS.network_grid,
        rbf_width="paper",  # Wider Gaussians copy a smooth curve a hundred times more closely.
        multiply=[len(arguments), 0],
    )
    piece = NetworkPiece(network, arguments, outputs, Scaling(shift, spread, np.ones(len(outputs))))
    z = np.linspace(-FIELDS.copied_range, FIELDS.copied_range, 20 * FIELDS.network_grid)
    to_weights = np.linalg.pinv(
        piece.features(torch.from_numpy(z)).numpy(), rcond=FIELDS.copy_precision
    )

    first, sizes = np.zeros(piece.shapes[0]), np.ones(len(products))
    for node, product in enumerate(products):
        for source, argument in enumerate(arguments):
            curve = _factor(product, whole.symbols.get(argument))(
                shift[source] + spread[source] * z
            )
            size = np.abs(curve).max() or 1.0
            first[node, source], sizes[node] = to_weights @ curve / size, sizes[node] * size
    first[:, 0] *= FIELDS.copied_range
    gains = np.array([[float(share.get(each, 0)) for each in products] for share in shares]) * sizes
    piece.scaling.rate[:] = np.where(gains.any(axis=1), np.abs(gains).max(axis=1), 1.0)
    second = np.multiply.outer(
        gains / piece.scaling.rate[:, None], to_weights @ z / FIELDS.copied_range
    )
    return piece, np.append(first, second)


def _factor(product: Expr, symbol: sympy.Symbol | None) -> Callable[[Array], Array]:
    """The factor of a product that depends on one argument."""
    factor = sympy.Mul(
        *(part for part in sympy.Mul.make_args(product) if symbol in part.free_symbols)
    )
    function = sympy.lambdify([symbol or sympy.Dummy()], factor)
    return lambda x: function(x) + np.zeros_like(x)

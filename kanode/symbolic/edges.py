"""A formula for each edge of a KAN, and the symbolic KAN that they add up to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise, product
from typing import NamedTuple

import numpy as np
import sympy
import torch
from sympy import Expr

from kanode.data.trajectory import Array, Data
from kanode.dynamics.algebra import TorchAlgebra, evaluator
from kanode.dynamics.formula import format_formula
from kanode.errors import KanodeError, check_positive
from kanode.fitting.building import with_rates
from kanode.model.arguments import argument_names, kan_of
from kanode.model.edge_curves import Curve, edge_curves
from kanode.model.findings import Findings
from kanode.model.ode_model import ODEModel
from kanode.symbolic.pysr import PySR
from kanode.symbolic.sparse import sparse_front

MOST_SYMBOLS = 50_000  # In the equations of a symbolic KAN, once they are written out.


class Edge(NamedTuple):
    """A curve, and the formula in the name of its source that stands in for it."""

    curve: Curve
    formula: Expr
    error: float  # The RMS gap between them, over the standard deviation of the target's edges.
    search: str  # The search that proposed the formula.

    @property
    def formula_curve(self) -> Curve:
        """The curve with the formula's values, for drawing."""
        return self.curve._replace(y=_values(self.formula, self.curve))

    def __str__(self) -> str:
        source, target = self.curve.source_name, self.curve.target_name
        return f"{source} -> {target}: {format_formula(self.formula, digits=4)}"


def edge_formulas(
    model: ODEModel, data: Data, search: PySR | None = None, tolerance: float = 0.01
) -> list[Edge]:
    """For each edge, the simplest formula within the tolerance, or else the closest one found.

    Args:
        model: A model whose network is a `KAN`. Prune it first: each edge is one search.
        data: The runs that give each edge its range.
        search: `PySR`, in place of the built-in sparse search.
        tolerance: The error allowed, as a share of the spread of all that the target receives.
    """
    check_positive("tolerance", tolerance, or_zero=True)
    curves = edge_curves(model, data)
    front = sparse_front if search is None else search.front
    fronts = [front(curve.x[:, None], [curve.source_name], curve.y) for curve in curves]
    return choose_formulas(curves, fronts, "sparse" if search is None else "PySR", tolerance)


def choose_formulas(
    curves: Sequence[Curve], fronts: Sequence[Sequence[Expr]], search: str, tolerance: float = 0.01
) -> list[Edge]:
    """Choose from each curve's candidates, which are in order of size."""
    variances: dict[tuple[int, int], float] = defaultdict(float)
    for curve in curves:
        variances[curve.layer, curve.target] += curve.y.var()
    chosen = []
    for curve, front in zip(curves, fronts, strict=True):
        spread = np.sqrt(variances[curve.layer, curve.target]) or 1.0
        edges = [
            Edge(curve, formula, _gap(formula, curve) / spread, search)
            for formula in [sympy.Float(curve.y.mean()), *front]
        ]
        chosen.append(min(edges, key=lambda edge: max(edge.error, tolerance)))
    return chosen


def symbolic_kan(model: ODEModel, edges: Sequence[Edge]) -> ODEModel:
    """The model with these formulas in place of its network. Its known physics stays."""
    widths = kan_of(model).widths
    if model.torch_term is not None or model.complex_states:
        raise KanodeError("A symbolic KAN needs real states, and any known term as a formula.")
    if model.time_dependent and "t" in model.names + model.input_names:
        raise KanodeError("In a formula t is the time, so rename the column 't'.")
    terms = _composed(edges, widths, [sympy.Symbol(name) for name in argument_names(model)])
    names = [model.names[channel] for channel in model.learned_channels]
    symbolic = with_rates(model, dict(zip(names, terms, strict=True)), model.constants)
    symbolic.result = replace(model.result, findings=Findings())
    return symbolic


def _composed(edges: Sequence[Edge], widths: list[int], nodes: list[Expr]) -> list[Expr]:
    """Pass the nodes through each layer: edges bend, and nodes add or multiply."""
    layers = [product([i], range(a), range(b)) for i, (a, b) in enumerate(pairwise(widths))]
    if sorted(edge.curve[:3] for edge in edges) != list(chain(*layers)):
        raise KanodeError(f"These are not the edges of this model's network, which is {widths}.")
    sizes = [1] * len(nodes)
    for depth, width in enumerate(widths[1:]):
        terms: list[list[Expr]] = [[] for _ in range(width)]
        factors: list[list[Expr]] = [[] for _ in range(width)]
        next_sizes = [0] * width
        for curve, formula, *_ in (edge for edge in edges if edge.curve.layer == depth):
            source = sympy.Symbol(curve.source_name)
            next_sizes[curve.target] += formula.count(source) * sizes[curve.source]
            if sum(next_sizes) > MOST_SYMBOLS:
                raise KanodeError(
                    f"Written out, these formulas hold more than {MOST_SYMBOLS} symbols. "
                    "Prune the network first, or raise the tolerance."
                )
            parts = factors if curve.multiplied else terms
            parts[curve.target].append(formula.xreplace({source: nodes[curve.source]}))
        for node, product_of in zip(terms, factors, strict=True):
            node += [sympy.Mul(*product_of)] * bool(product_of)
        nodes, sizes = [sympy.Add(*each) for each in terms], next_sizes
    return nodes


def values_of(formula: Expr, arguments: Array, names: Sequence[str]) -> Array:
    """The formula at each row of `arguments`."""
    columns = dict(zip(names, torch.tensor(arguments).T, strict=True))
    algebra = TorchAlgebra(columns[names[0]])
    return evaluator(algebra, lambda symbol: columns[symbol.name])(formula).numpy()


def _values(formula: Expr, curve: Curve) -> Array:
    return values_of(formula, curve.x[:, None], [curve.source_name])


def _gap(formula: Expr, curve: Curve) -> float:
    """The RMS error. It is infinite if there is a pole, even one that falls between the points."""
    divisors = [_values(p.base, curve) for p in formula.atoms(sympy.Pow) if p.exp.is_negative]
    if any(each.min() <= 0 <= each.max() for each in divisors):
        return np.inf
    with np.errstate(over="ignore"):
        gap = np.sqrt(np.mean((_values(formula, curve) - curve.y) ** 2))
    return float(gap) if np.isfinite(gap) else np.inf

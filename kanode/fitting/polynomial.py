"""Rates that are sparse polynomials, chosen by their effect on the solution.

Smoothed slopes suggest the first terms. After that, each round traces through the solver how every
candidate term would move the paths, picks the few that best explain the data, and refits those.
"""

from contextlib import suppress
from itertools import combinations_with_replacement, count, islice
from typing import NamedTuple

import numpy as np
import sympy

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.building import with_rates
from kanode.fitting.criterion import information
from kanode.fitting.monomials import monomial_cost, origins, variable_formulas
from kanode.fitting.polish import descend
from kanode.fitting.rates import inputs_at_rows
from kanode.fitting.subsets import Squares, best_subset
from kanode.fitting.survey import Survey, root_mean_square
from kanode.fitting.thresholds.formulas import CHOICE, REGRESSION
from kanode.fitting.thresholds.products import PRODUCTS
from kanode.model.ode_model import ODEModel
from kanode.training.linearised import NormalEquations


class Polynomial(NamedTuple):
    """Each table has a row for each learned rate, and a column for each product of variables."""

    present: Array
    slopes: Array
    model: ODEModel  # Its constants are the present slopes, row by row.
    paths: list[Array]
    loss: float


class PolynomialSearch:
    """`base` names the states and the inputs, and its formulas are all zero."""

    def __init__(self, base: ODEModel, learned: list[str], survey: Survey) -> None:
        self.base, self.survey, self.inputs = base, survey, inputs_at_rows(base, survey.runs)
        self.learned, self.channels = learned, [*map(base.names.index, learned)]
        table = np.hstack([np.vstack(survey.filled(survey.paths)), self.inputs])
        self.origins, width = origins(table.T), table.shape[1]
        varying = np.flatnonzero(np.ptp(table, axis=0) > 0).tolist()
        degrees = range(4 if len(varying) <= PRODUCTS.cubic_variables else 3)
        self.products = [
            each for n in degrees for each in combinations_with_replacement(varying, n)
        ]
        costs = [monomial_cost(width, len(each)) for each in self.products]
        self.costs = np.tile(costs, (len(learned), 1))

    def best(
        self, paths: list[Array], rates: Array, earlier: Polynomial | None = None
    ) -> Polynomial | None:
        """The best that is reached from these rates along these paths, or else the earlier one."""
        found, rates = [earlier] if earlier else [], np.nan_to_num(rates[:, self.channels])
        with suppress(SolveError, np.linalg.LinAlgError):
            found.append(latest := self._refit(self._from_rates(paths, rates), paths))
            for _ in range(PRODUCTS.rounds):
                slopes = self._from_solutions(latest, rates)
                if np.array_equal(slopes != 0, latest.present):
                    break
                found.append(self._refit(slopes, latest.paths))
                if self._score(found[-1]) >= self._score(latest):
                    break
                latest = found[-1]
        return min(found, key=self._score, default=None)

    def _score(self, fitted: Polynomial) -> float:
        loss, size = fitted.loss + PRODUCTS.exact / 10, fitted.present.sum()
        return information(loss, self.survey.count, size) + self.costs[fitted.present].sum()

    def values(self, paths: list[Array]) -> Array:
        """Each product along the paths."""
        table = np.hstack([np.vstack(self.survey.filled(paths)), self.inputs]) - self.origins
        return np.column_stack([table[:, each].prod(axis=1) for each in self.products])

    def _from_rates(self, paths: list[Array], rates: Array) -> Array:
        values, evidence = self.values(paths), REGRESSION.least_evidence
        gram, costs, slopes = values.T @ values, self.costs[0], []
        for rate in rates.T:
            squares = Squares(gram, rate @ values, rate @ rate)
            floor = min(self.survey.noise, PRODUCTS.roughest_rates) ** 2 * squares.total
            slopes.append(
                best_subset(
                    squares, costs, evidence, floor, PRODUCTS.terms_per_state, PRODUCTS.beam
                )
            )
        return np.array(slopes)

    def _from_solutions(self, near: Polynomial, rates: Array) -> Array:
        """The best sparse slopes, if the paths answer to them as they do near this fit."""
        tried, slopes = self._candidates(near, rates), np.zeros_like(near.slopes)
        model = self.model(tried, near.slopes)
        objective = self.survey.objective(model, near.paths, CHOICE.continuity)
        equations, size = NormalEquations(objective, objective.initial), tried.sum()
        by_starts = equations.gradient[size:]
        gram, eliminated = equations.without_starts(np.zeros(len(equations.gradient)), by_starts)
        gradient, now = (
            equations.gradient[:size] - eliminated[:, -1] @ equations.cross,
            near.slopes[tried],
        )
        loss = objective.loss(objective.initial) - eliminated[:, -1] @ by_starts
        squares = Squares(gram, gram @ now - gradient, loss + now @ (gram @ now - 2 * gradient))
        most = PRODUCTS.terms_per_state * len(slopes)
        floor = max(PRODUCTS.exact / 10, float(loss) / 100)
        slopes[tried] = best_subset(
            squares, self.costs[tried], self.survey.count, floor, most, PRODUCTS.beam
        )
        return slopes

    def _candidates(self, near: Polynomial, rates: Array) -> Array:
        """The present terms, and those that look most like what they leave of the slopes."""
        values, tried = self.values(near.paths), near.present.copy()
        values /= root_mean_square(values) + 1e-300
        for row, rate in zip(tried, rates.T, strict=True):
            basis = np.linalg.qr(values[:, row])[0]
            rest = values - basis @ (basis.T @ values)
            promise = np.where(row, -1, np.abs(rate @ rest) / (root_mean_square(rest) + 1e-9))
            more = max(PRODUCTS.spare_candidates, PRODUCTS.candidates // len(tried) - row.sum())
            row[np.argsort(-promise)[:more]] = True
        return tried

    def _refit(self, slopes: Array, paths: list[Array]) -> Polynomial:
        present, slopes = slopes != 0, slopes.copy()
        model = self.model(present, slopes)
        paths, loss = descend(self.survey.objective(model, paths, CHOICE.continuity), CHOICE.refit)
        slopes[present] = model.get_vector()
        return Polynomial(present, slopes, model, paths, loss)

    def model(self, present: Array, slopes: Array) -> ODEModel:
        base, taken = self.base, self.base.names + self.base.input_names
        fresh = (name for name in map("c{}".format, count(1)) if name not in taken)
        constants = dict(zip(islice(fresh, present.sum()), slopes[present], strict=True))
        symbols, variables = map(sympy.Symbol, constants), variable_formulas(taken, self.origins)
        rates = {
            name: sympy.Add(
                *(
                    sympy.Mul(next(symbols), *(variables[i] for i in self.products[column]))
                    for column in np.flatnonzero(row)
                )
            )
            for name, row in zip(self.learned, present, strict=True)
        }
        return with_rates(base, rates, constants)

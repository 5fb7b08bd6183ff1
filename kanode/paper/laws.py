"""From a trained network to a formula for all that it learned: the paper's way, and ours."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy
from pandas import DataFrame
from sympy import Expr

from kanode.data.trajectory import Array, Trajectory
from kanode.dynamics.formula import format_formula, parse_formula
from kanode.model.ode_model import ODEModel
from kanode.paper.pysr_runs import Problem, PySRRun, pareto_tables
from kanode.paper.results import Results
from kanode.paper.runs import Result, Run
from kanode.symbolic.find import find_formula
from kanode.symbolic.pysr import ParetoTable, Row

Law = Mapping[str, Expr]  # The learned term, by state.

THEIRS, OURS, REFITTED = "PySR", "built-in search", "built-in search, refitted"
CURVE_SAMPLES = 100  # Of a source term: one smooth curve needs no more.


class Truth(NamedTuple):
    """What a network was trained on, and the term that it should have learned."""

    data: Trajectory
    law: Law

    @property
    def samples(self) -> Array:
        """The states of the data. For a field they are its quantiles, in one column."""
        if len(self.law) > 1:
            return self.data.y
        return np.quantile(self.data.y, np.linspace(0, 1, CURVE_SAMPLES))[:, None]


@dataclass(frozen=True, kw_only=True)
class Learner(Run):
    """A run whose network stands for a known law."""

    @property
    @abstractmethod
    def truth(self) -> Truth: ...


@dataclass(frozen=True, kw_only=True)
class LawSearch(PySRRun):
    """The paper's way: PySR on each output of the network."""

    trained: Learner

    @property
    def name(self) -> str:
        return f"{self.trained.name}-pysr"

    def problems(self, model: ODEModel) -> dict[str, Problem]:
        truth = self.trained.truth
        rates = zip(truth.law, model.learned_rate(truth.samples).T, strict=True)
        return {name: Problem(truth.samples, list(truth.law), values) for name, values in rates}

    def law(self, results: Results) -> Law:
        tables, true = pareto_tables(results[self]), self.trained.truth.law
        return {name: chosen_row(tables[name], true[name]).formula for name in true}

    def error(self, results: Results) -> float:
        return coefficient_error(self.law(results), self.trained.truth.law)


@dataclass(frozen=True, kw_only=True)
class FormulaRun(Run):
    """Our way: `find_formula`, which needs no Julia and refits the constants to the data.

    The details hold the chosen term "before" and "after" the refit. The loss is the mean squared
    error of the latter, on the samples.
    """

    trained: Learner

    cost = 2.0

    @property
    def name(self) -> str:
        return f"{self.trained.name}-formula"

    def compute(self, *earlier: Result) -> Result:
        found = find_formula(earlier[0].model, self.trained.truth.data)
        chosen = next(each for each in found.front if each.chosen)
        result = Result(0.0)
        for when, rates in {"before": chosen.before_refit, "after": chosen.equations}.items():
            # A known operator is the only part with a derivative in it.
            learned = {name: rate.subs("u_xx", 0) for name, rate in rates.items()}
            result.details[when] = {
                name: format_formula(term, 17) for name, term in learned.items()
            }
        result.loss = self.evaluate(result)
        return result

    def evaluate(self, result: Result, *earlier: Result) -> float:
        truth, law = self.trained.truth, parsed(result.details["after"])
        zero = Problem(truth.samples, list(truth.law), np.zeros(len(truth.samples)))
        return float(np.mean([zero.loss(sympy.expand(law[n] - truth.law[n])) for n in law]))


def chosen_row(table: ParetoTable, true: Expr) -> Row:
    """The authors choose by eye, and we give them the benefit of the doubt.

    We take the best row that has just the true terms. If none has, we take the row at which the
    loss falls most steeply.
    """
    if right := [row for row in table.rows if set(terms(row.formula)) == set(terms(true))]:
        return min(right, key=lambda row: row.loss)
    falls = {
        b: (b.loss / a.loss) ** (1 / (b.complexity - a.complexity)) for a, b in pairwise(table.rows)
    }
    return min(falls, key=falls.__getitem__, default=table.rows[0])


def laws_of(search: LawSearch, results: Results) -> dict[str, Law]:
    """By method, the paper's first. It is left out where there is no PySR."""
    ours = results[FormulaRun(trained=search.trained, seed=search.seed)].details
    theirs = {THEIRS: search.law(results)} if search in results else {}
    return theirs | {OURS: parsed(ours["before"]), REFITTED: parsed(ours["after"])}


def law_runs(searches: list[LawSearch]) -> list[Run]:
    return [*searches, *(FormulaRun(trained=each.trained, seed=each.seed) for each in searches)]


def law_table(
    searches: list[LawSearch], results: Results, paper: Mapping[str, str], digits: int = 7
) -> DataFrame:
    """The paper's formula, and then every method's for every seed, each with its error."""
    found = [("as published", "", parsed(paper))]
    found += [(how, str(s.seed), law) for s in searches for how, law in laws_of(s, results).items()]
    return DataFrame(
        {
            "method": how,
            "seed": seed,
            "error": coefficient_error(law, searches[0].trained.truth.law),
        }
        | {f"term of {name}": expanded(term, digits) for name, term in law.items()}
        for how, seed, law in found
    )


def coefficient_error(law: Law, true: Law) -> float:
    """The largest relative error of a coefficient. A missing or extra term makes it infinite."""
    pairs = [(terms(law[name]), terms(true[name])) for name in true]
    if any(set(found) != set(exact) for found, exact in pairs):
        return math.inf
    return max(abs(found[term] / exact[term] - 1) for found, exact in pairs for term in exact)


def terms(formula: Expr) -> dict[Expr, float]:
    """The factor on each term, once the formula is multiplied out."""
    factors = sympy.expand(formula).as_coefficients_dict()
    return {term: float(factor) for term, factor in factors.items()}


def parsed(texts: Mapping[str, str]) -> Law:
    return {name: parse_formula(text) for name, text in texts.items()}


def expanded(formula: Expr, digits: int = 7) -> str:
    return format_formula(sympy.expand(formula), digits)

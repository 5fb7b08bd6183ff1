"""From a learned source term to a formula: Eqs. 18 and C5, Table C1, and the refit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import sympy
from pandas import DataFrame
from sympy import Expr

from kanode.data.trajectory import Data
from kanode.dynamics.formula import format_formula, parse_formula
from kanode.paper import published
from kanode.paper.pde.problems import (
    ALLEN_CAHN_SOURCE,
    FISHER,
    SLOW_FISHER,
    HiddenSource,
    on_points,
)
from kanode.paper.pde.sources import SourceRun, coefficient_error, our_run, paper_run
from kanode.paper.pysr_runs import FieldSearch, pareto_tables
from kanode.paper.results import Results
from kanode.paper.runs import Result, Run
from kanode.symbolic.find import find_formula
from kanode.symbolic.pysr import ParetoTable, PySR, Row, as_proposals

THEIRS, OURS = "Adam, PySR (the paper's)", "LM, built-in search (ours)"
PUBLISHED = {FISHER: published.EQ_18, ALLEN_CAHN_SOURCE: published.EQ_C5}


@dataclass(frozen=True, kw_only=True)
class SourceSearch(FieldSearch):
    """PySR on the learned curve, at the values of u in the data."""

    trained: SourceRun

    @property
    def name(self) -> str:
        return f"{self.trained.problem.name}/pysr"

    def data(self) -> Data:
        return self.trained.problem.data


@dataclass(frozen=True, kw_only=True)
class FormulaRun(Run):
    """`find_formula` on a learned source, with PySR's candidates or else with its own search.

    The details hold the chosen source "before" and "after" the refit. The loss is the mean
    squared error of the latter, at the values of u in the data.
    """

    trained: SourceRun
    tables: SourceSearch | None = None

    @property
    def name(self) -> str:
        return f"{self.trained.name}-formula{'-pysr' * bool(self.tables)}"

    @property
    def cost(self) -> float:
        return 3.0

    @property
    def search(self) -> str:
        return "PySR" if self.tables else "built-in"

    def compute(self, *earlier: Result) -> Result:
        problem = self.trained.problem
        proposals = as_proposals(pareto_tables(earlier[1])) if self.tables else None
        law = find_formula(earlier[0].model, problem.data, proposals=proposals)
        chosen = next(each for each in law.front if each.chosen)
        rates = {"before": chosen.before_refit["u"], "after": chosen.equations["u"]}
        # The operator is the only part with a derivative in it.
        sources = {when: format_formula(rate.subs("u_xx", 0), 17) for when, rate in rates.items()}
        result = Result(0.0, details=sources)
        result.loss = self.evaluate(result)
        return result

    def evaluate(self, result: Result, *earlier: Result) -> float:
        problem = self.trained.problem
        error = parse_formula(result.details["after"]) - parse_formula(problem.source)
        return float(np.mean(on_points(sympy.expand(error), "u", problem.data.y) ** 2))


def search(problem: HiddenSource, seed: int) -> SourceSearch:
    """PySR with the operators that the paper lists for this problem."""
    functions = () if problem == ALLEN_CAHN_SOURCE else ("sin", "cos", "exp")
    pysr = PySR(functions=functions, seed=seed)
    return SourceSearch(trained=paper_run(problem, seed), search=pysr, seed=seed)


def searches(seeds: range) -> list[SourceSearch]:
    return [search(p, seed) for p in (FISHER, SLOW_FISHER, ALLEN_CAHN_SOURCE) for seed in seeds]


def recipes(problem: HiddenSource, seed: int) -> dict[str, FormulaRun]:
    """The paper's way to a formula, the same without Julia, and ours."""
    adam = paper_run(problem, seed)
    return {
        THEIRS: FormulaRun(trained=adam, tables=search(problem, seed), seed=seed),
        "Adam, built-in search": FormulaRun(trained=adam, seed=seed),
        OURS: FormulaRun(trained=our_run(problem, seed), seed=seed),
    }


def formula_runs(problems: Iterable[HiddenSource], seeds: range) -> list[FormulaRun]:
    return [run for p in problems for seed in seeds for run in recipes(p, seed).values()]


def front(problem: HiddenSource, results: Results, seed: int) -> ParetoTable:
    return pareto_tables(results[search(problem, seed)])["u"]


def of_right_form(table: ParetoTable, problem: HiddenSource) -> Row | None:
    """The best fitting row that has just the true terms, as a reader of the front would pick."""
    right = [row for row in table.rows if np.isfinite(coefficient_error(row.formula, problem))]
    return min(right, key=lambda row: row.loss, default=None)


def formula_table(problems: Iterable[HiddenSource], results: Results, seeds: range) -> DataFrame:
    """Each recipe's formula and its largest coefficient error, before and after the refit."""
    rows = []
    for problem in problems:
        found = [
            (recipe, str(seed), results[run].details)
            for seed in seeds
            for recipe, run in recipes(problem, seed).items()
            if run in results
        ]
        found.sort(key=lambda each: each[0])
        if problem in PUBLISHED:
            found.insert(0, ("as published", "", {"before": PUBLISHED[problem]}))
        for recipe, seed, sources in found:
            row: dict[str, object] = {"known": problem.operator, "recipe": recipe, "seed": seed}
            for when in sorted(sources, reverse=True):
                formula = parse_formula(sources[when])
                row[f"{when} refit"] = expanded(formula)
                row[f"error {when}"] = coefficient_error(formula, problem)
            rows.append(row)
    return DataFrame(rows)


def table_c1(results: Results, seeds: range) -> DataFrame:
    """PySR's front for each seed, and then the paper's."""
    rows = [
        (f"PySR, seed {seed}", size, loss, format_formula(formula, 6))
        for seed in seeds
        for size, loss, formula in front(ALLEN_CAHN_SOURCE, results, seed).rows
    ]
    rows += [("SymbolicRegression.jl, as published", *row) for row in published.TABLE_C1]
    return DataFrame(rows, columns=["search", "complexity", "loss", "equation"])


def expanded(formula: Expr, digits: int = 7) -> str:
    return format_formula(sympy.expand(formula), digits)

"""PySR's Pareto tables as stored runs, so that the book needs no Julia."""

import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pandas import DataFrame
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.model.ode_model import ODEModel
from kanode.paper.runs import Result, Run
from kanode.symbolic.edges import values_of
from kanode.symbolic.pysr import ParetoTable, PySR, Row
from kanode.symbolic.sparse import sparse_front

ITERATIONS = 100  # What the authors' scripts give the search on each edge.


class Problem(NamedTuple):
    arguments: Array
    names: list[str]
    values: Array

    def loss(self, formula: Expr) -> float:
        return float(np.mean((values_of(formula, self.arguments, self.names) - self.values) ** 2))


@dataclass(frozen=True)
class BuiltInSearch:
    """The sparse search, in the place of PySR. Its complexity is a count of operations."""

    label = "sparse"
    available = True

    def table(self, arguments: Array, names: list[str], values: Array) -> ParetoTable:
        rows = [
            Row(int(each.count_ops()), Problem(arguments, names, values).loss(each), each)
            for each in sparse_front(arguments, names, values)
        ]
        return ParetoTable(rows, version="")


@dataclass(frozen=True, kw_only=True)
class PySRRun(Run):
    """Search for formulas in a trained model. The loss is that of each table's last formula."""

    trained: Run
    search: PySR | BuiltInSearch

    in_main_process = True

    @abstractmethod
    def problems(self, model: ODEModel) -> dict[str, Problem]:
        """The samples for each table, by its label."""

    @property
    def cost(self) -> float:
        return 0.35 * self.search.iterations if isinstance(self.search, PySR) else 1.0

    def obstacle(self) -> str | None:
        return None if self.search.available else "PySR is not installed; `make pysr` installs it."

    def compute(self, *earlier: Result) -> Result:
        began, rows, version = time.perf_counter(), [], ""
        for label, problem in self.problems(earlier[0].model).items():
            saved = self.search.table(*problem).to_json()
            rows += [(label, *row, self.search.label) for row in saved["rows"]]
            version = saved["version"]
        table = DataFrame(rows, columns=["of", "complexity", "loss", "formula", "search"])
        result = Result(0.0, table=table, provenance={"pysr": version})
        result.loss = self.evaluate(result, *earlier)
        result.cpu_seconds = time.perf_counter() - began  # Wall time: the work is the worker's.
        return result

    def evaluate(self, result: Result, *earlier: Result) -> float:
        tables, problems = pareto_tables(result), self.problems(earlier[0].model)
        return float(np.mean([problems[of].loss(tables[of].formulas[-1]) for of in problems]))


def pareto_tables(result: Result) -> dict[str, ParetoTable]:
    """The tables of a `PySRRun`, by label."""
    assert result.table is not None
    columns, version = ["complexity", "loss", "formula"], result.provenance["pysr"]
    return {
        str(label): ParetoTable.from_json({"rows": rows[columns].to_numpy(), "version": version})
        for label, rows in result.table.groupby("of", sort=False)
    }

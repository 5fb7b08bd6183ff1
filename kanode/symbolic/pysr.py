"""Symbolic regression by PySR (Cranmer, 2023), the search that the paper uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy import Expr

from kanode.data.trajectory import Array, Data, as_array, as_columns
from kanode.dynamics.formula import format_formula, parse_formula
from kanode.errors import KanodeError, check_choice, check_count
from kanode.files import PathLike
from kanode.model.ode_model import ODEModel
from kanode.symbolic import pysr_process
from kanode.symbolic.samples import sample_learned_term

OPERATORS = ("+", "-", "*", "/")
FUNCTIONS = ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "exp", "log", "sqrt", "abs")
MOST_SAMPLES = 500  # A search gains little from more, and its time grows with them.

# The defaults differ between versions of PySR, so the search is set as 0.16.8 has it.
_FIXED_OPTIONS = {
    "populations": 15,
    "population_size": 33,
    "ncyclesperiteration": 550,
    "parsimony": 0.0032,
    "adaptive_parsimony_scaling": 20.0,
    "annealing": False,
    "alpha": 0.1,
    "fraction_replaced": 0.000364,
    "fraction_replaced_hof": 0.035,
    "crossover_probability": 0.066,
    "perturbation_factor": 0.076,
    "tournament_selection_n": 10,
    "tournament_selection_p": 0.86,
    "weight_add_node": 0.79,
    "weight_insert_node": 5.1,
    "weight_delete_node": 1.7,
    "weight_do_nothing": 0.21,
    "weight_mutate_constant": 0.048,
    "weight_mutate_operator": 0.47,
    "weight_randomize": 0.00023,
    "weight_simplify": 0.002,
    "weight_optimize": 0.0,
    "batching": False,
    "precision": 64,
    "deterministic": True,
    "temp_equation_file": True,
    "update": False,
    "progress": False,
    "verbosity": 0,
}


class Row(NamedTuple):
    complexity: int  # The operators, variables and constants in PySR's own form of the formula.
    loss: float  # The mean squared error on the samples.
    formula: Expr


@dataclass
class ParetoTable:
    """The best formula of each complexity, simplest first, and the version of PySR behind it."""

    rows: list[Row]
    version: str

    @property
    def formulas(self) -> list[Expr]:
        return [row.formula for row in self.rows]

    def to_json(self) -> dict[str, Any]:
        rows = [[size, loss, format_formula(each, digits=17)] for size, loss, each in self.rows]
        return {"version": self.version, "rows": rows}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> ParetoTable:
        rows = [Row(size, loss, parse_formula(text)) for size, loss, text in saved["rows"]]
        return cls(rows, saved["version"])


@dataclass(frozen=True)
class PySR:
    """An evolutionary search for formulas. All searches share one worker process.

    The first takes about two minutes, while Julia compiles, and later ones about ten seconds.
    It is tested with PySR 0.16.8. It is written for PySR 2.7 too, but has not been run with that.

    Args:
        operators: Some of + - * /. The paper uses all four.
        functions: Functions of one argument, such as "sin" and "exp".
        iterations: The length of the search.
        max_size: The greatest complexity of a formula.
        seed: The same seed gives the same table.
        python: An interpreter that has PySR, or its environment's folder. The default is the
            first of: the environment variable ``KANODE_PYSR``; the ``.pysr`` that ``make pysr``
            creates in a checkout; this interpreter. ``KANODE_PYSR=none`` does without PySR.
    """

    operators: Sequence[str] = OPERATORS
    functions: Sequence[str] = ()
    iterations: int = 40
    max_size: int = 15
    seed: int = 0
    python: PathLike | None = field(default=None, compare=False, repr=False)

    label: ClassVar[str] = "PySR"

    def __post_init__(self) -> None:
        for operator in self.operators:  # PySR would run any other text as Julia code.
            check_choice("An operator", operator, OPERATORS)
        for function in self.functions:
            check_choice("A function", function, FUNCTIONS)
        check_count("iterations", self.iterations)
        check_count("max_size", self.max_size, least=7)
        check_count("seed", self.seed, least=0)

    @property
    def available(self) -> bool:
        """Whether there is a PySR to run."""
        return pysr_process.find_python(self.python) is not None

    @property
    def settings(self) -> dict[str, Any]:
        """PySR's own names for the options above."""
        return {
            "binary_operators": list(self.operators),
            "unary_operators": list(self.functions),
            "niterations": int(self.iterations),
            "maxsize": int(self.max_size),
            "random_state": int(self.seed),
        }

    def table(self, arguments: ArrayLike, names: Sequence[str], values: ArrayLike) -> ParetoTable:
        """Search for `values` as a function of `arguments`, which has one column for each name."""
        y = np.ravel(as_array(values, "values"))
        x = as_columns(arguments, "arguments", len(y))
        is_real = np.isrealobj(x) and np.isrealobj(y) and np.isfinite(np.c_[x, y]).all()
        if not len(y) or x.shape[1] != len(names) or not is_real:
            raise KanodeError("PySR needs finite, real samples, and a name for each argument.")
        python = pysr_process.find_python(self.python)
        if python is None:
            raise KanodeError(
                "PySR is not installed. Run `pip install pysr`, or `make pysr` in a "
                "checkout, or set KANODE_PYSR to a Python that has it."
            )
        kept = np.sort(np.random.default_rng(self.seed).permutation(len(y))[:MOST_SAMPLES])
        x_units, y_unit = [_unit(column) for column in x.T], _unit(y)
        request = {
            "arguments": (x[kept] / np.array(x_units, float)).tolist(),
            "values": (y[kept] / float(y_unit)).tolist(),
            "options": self.settings | _FIXED_OPTIONS,
        }
        answer = pysr_process.ask(python, request)
        # PySR knows the arguments only as x0, x1, ...: it would refuse many of our users' names.
        meanings = {
            sympy.Symbol(f"x{i}"): sympy.Symbol(name) / unit
            for i, (name, unit) in enumerate(zip(names, x_units, strict=True))
        }
        rows = [
            Row(size, loss * float(y_unit) ** 2, y_unit * parse_formula(text).xreplace(meanings))
            for size, loss, text in answer["rows"]
        ]
        return ParetoTable(rows, answer["version"])

    def front(self, arguments: ArrayLike, names: Sequence[str], values: ArrayLike) -> list[Expr]:
        """The formulas of `table`, in the form that `sparse_front` gives its own."""
        return self.table(arguments, names, values).formulas

    def tables(self, model: ODEModel, data: Data) -> dict[str, ParetoTable]:
        """A table for each rate that the model's network adds to, from its values on the data."""
        samples = sample_learned_term(model, data)
        return {
            name: self.table(samples.arguments, samples.argument_names, rates)
            for name, rates in zip(samples.rate_names, samples.rates.T, strict=True)
        }

    def proposals(self, model: ODEModel, data: Data) -> dict[str, dict[str, list[Expr]]]:
        """Candidates for ``find_formula(model, data, proposals=...)``."""
        return as_proposals(self.tables(model, data))


def as_proposals(tables: dict[str, ParetoTable]) -> dict[str, dict[str, list[Expr]]]:
    """A table for each rate, as the `proposals` of `find_formula`."""
    return {PySR.label: {name: table.formulas for name, table in tables.items()}}


def _unit(values: Array) -> float:
    """The power of ten that brings the values between 0.1 and 10, where PySR guesses constants."""
    power = int(np.log10(np.sqrt(np.mean(values**2)) or 1.0))
    return 10.0**power if power else 1

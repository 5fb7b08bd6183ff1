"""The facts of a fit in words. The terminal and the HTML report say the same things."""

import math
from dataclasses import dataclass, field
from textwrap import indent

import sympy

from kanode.data.trajectory import Trajectory
from kanode.dynamics.formula import format_formula, quoted
from kanode.model.ode_model import ODEModel
from kanode.model.printing import start_digits
from kanode.report.forecast import BASELINE, Forecast
from kanode.report.simulation import roles

Table = list[list[str]]  # The first row is the heading.
POOR_FORECAST = 0.5  # Of a state's standard deviation.


@dataclass
class Summary:
    """What `fit`, `find_formula` and `hold_out` found. Printing it gives a plain-text report."""

    runs: list[Trajectory]
    model: ODEModel
    law: ODEModel | None = None
    forecast: Forecast | None = None
    remarks: list[str] = field(default_factory=list)  # Cautions from elsewhere.

    @property
    def models(self) -> dict[str, ODEModel]:
        return roles(self.model, self.law)

    @property
    def best(self) -> ODEModel:
        """The formula if there is one, and otherwise the network."""
        return self.model if self.law is None else self.law

    def equations(self) -> list[str]:
        return as_equations(self.best.equations, start_digits(self.best))

    def time(self) -> str:
        label = self.runs[0].time_label
        if " since " in label:
            return f"t is in {label}."
        return "" if label.lower() in ("", "t", "time") else f"t is the column {label}."

    def form(self) -> list[str]:
        """The equations with their constants by name, to go with the table of those."""
        return as_equations(self.best.formulas) if self.best.constants else []

    def constants(self) -> Table:
        errors = self.best.findings.standard_errors
        return [["constant", "value", "standard error"]] + [
            [name, f"{value:.6g}", _number(errors.get(name), ".2g", "not determined")]
            for name, value in self.best.constants.items()
        ]

    def scores(self) -> Table:
        """Each model's R² and error, 1 - R², from a full simulation, and its forecast's error."""
        table = [["model", "R²", "error (1 - R²)"]]
        for name, model in self.models.items():
            r2 = model.findings.r2
            error = None if r2 is None else 1 - r2
            table.append([name, _number(r2, ".4f"), _number(error, ".2g")])
        return table

    def forecasts(self) -> Table:
        errors = self.forecast.errors if self.forecast else {}
        rows = [[name, _number(error, ".2g")] for name, error in errors.items()]
        return [["forecast by", "error / spread of the data"], *rows]

    def terms(self) -> Table:
        table = [["rate of", "term", "share of members", "median coefficient"]]
        if self.forecast and self.forecast.ensemble:
            for row in self.forecast.ensemble.terms().itertuples():
                table.append([row.state, row.term, f"{row.share:.0%}", f"{row.coefficient:.4g}"])
        return table

    def cautions(self) -> list[str]:
        found = [each for model in self.models.values() for each in model.findings.cautions]
        return list(dict.fromkeys(found + self._forecast_cautions() + self.remarks))

    def _forecast_cautions(self) -> list[str]:
        if self.forecast is None:
            return []
        cautions = []
        early, errors = self.forecast.models.get("formula"), self.forecast.errors
        if early and self.law and _terms(early) != _terms(self.law):
            cautions.append(
                "The data do not pin down the law: without the last fifth of each run, the search "
                "chooses a formula with other terms."
            )
        name = "formula" if early else "network"
        if errors[name] > POOR_FORECAST:
            worse = ", no better than repeating the last value" * (errors[name] >= errors[BASELINE])
            cautions.append(f"The {name} forecasts the held-out data poorly{worse}.")
        if failed := len(self.forecast.ensemble.failures) if self.forecast.ensemble else 0:
            cautions.append(f"{failed} of the ensemble's members could not be fitted.")
        return cautions

    def __str__(self) -> str:
        sections = {
            "Data": [describe(self.runs), *getattr(self.runs, "notes", [])],
            "Equations": [*self.equations(), self.time()],
            "Constants": self.form() + _aligned(self.constants()),
            "Simulation of the data": _aligned(self.scores()),
            "Forecast of the last fifth, fitted without it": _aligned(self.forecasts()),
            "Terms in the ensemble": _aligned(self.terms()),
            "Cautions": [f"- {caution}" for caution in self.cautions()],
        }
        blocks = {title: "\n".join(filter(None, lines)) for title, lines in sections.items()}
        return "\n\n".join(f"{k}\n{indent(text, '  ')}" for k, text in blocks.items() if text)


def describe(runs: list[Trajectory]) -> str:
    """One sentence on the data, by which a user can see that a file was read as they meant."""
    first, rows = runs[0], sum(map(len, runs))
    start, end = min(run.t[0] for run in runs), max(run.t[-1] for run in runs)
    parts = [
        f"{rows} rows in {len(runs)} run{'s' * (len(runs) > 1)}",
        f"time: {first.time_label or 't'}, from {start:.10g} to {end:.10g}",
        f"states: {', '.join(first.names)}",
    ]
    if first.input_names:
        parts.append(f"inputs: {', '.join(first.input_names)}")
    return "; ".join(parts) + "."


def as_equations(rates: dict[str, sympy.Expr], digits: int = 7) -> list[str]:
    return [f"d{quoted(name)}/dt = {format_formula(rate, digits)}" for name, rate in rates.items()]


def _terms(law: ODEModel) -> dict[str, set[sympy.Expr]]:
    """The terms of each equation, whatever their constants are."""
    blank = dict.fromkeys(map(sympy.Symbol, law.constants), sympy.Symbol("constant"))
    return {
        name: {
            term.as_independent(*term.free_symbols - set(blank), as_Add=False)[1].xreplace(blank)
            for term in sympy.Add.make_args(rate)
        }
        for name, rate in law.formulas.items()
    }


def _number(value: float | None, layout: str, otherwise: str = "failed") -> str:
    if value is None:
        return "not scored"
    return format(value, layout) if math.isfinite(value) else otherwise


def _aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table]
    return lines if len(table) > 1 else []

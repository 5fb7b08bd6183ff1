"""The facts of a fit in words. The terminal and the HTML report say the same things."""

import math
from dataclasses import dataclass, field
from itertools import compress
from textwrap import indent

import numpy as np

from kanode.data.trajectory import Trajectory
from kanode.model.estimates import estimates
from kanode.model.ode_model import ODEModel
from kanode.model.outlier import with_gaps
from kanode.model.printing import equation_lines, run_values, start_digits, start_lines
from kanode.report.forecast import BASELINE, Forecast
from kanode.report.simulation import roles
from kanode.report.verdict import Verdict, judge
from kanode.symbolic.ensemble import Ensemble, split_terms

Table = list[list[str]]  # The first row is the heading.
POOR_FORECAST = 0.5  # Of a state's standard deviation.
MOST_LABELS = 6


@dataclass
class Summary:
    """What `fit`, `find_formula` and `hold_out` found. Printing it gives a plain-text report."""

    runs: list[Trajectory]
    model: ODEModel
    law: ODEModel | None = None
    forecast: Forecast | None = None
    remarks: list[str] = field(default_factory=list)  # Cautions from elsewhere.
    ensemble: Ensemble | None = None

    @property
    def models(self) -> dict[str, ODEModel]:
        return roles(self.model, self.law)

    @property
    def best(self) -> ODEModel:
        """The formula if there is one, and otherwise the network."""
        return self.model if self.law is None else self.law

    @property
    def fitted_runs(self) -> list[Trajectory]:
        """The runs without the outliers that the fit left out."""
        return with_gaps(self.runs, self.model.findings.outliers)

    def reading(self) -> list[str]:
        return [describe(self.runs), *getattr(self.runs, "notes", [])]

    def verdict(self) -> Verdict:
        return judge(self.best, self.fitted_runs, bool(self.cautions()), bool(self.forecast))

    def equations(self) -> list[str]:
        return [] if self.best.findings.no_law else equation_lines(self.best)

    def time(self) -> str:
        label = self.runs[0].time_label
        if " since " in label:
            return f"t is in {label}."
        return "" if label.lower() in ("", "t", "time") else f"t is the column {label}."

    def starts(self) -> Table:
        """Each run's fitted start, and any constants of its own."""
        best, digits = self.best, start_digits(self.best)
        names = [name + " (hidden)" * (name in best.hidden) for name in best.names]
        table = [["run", "t", *names, *best.findings.per_run]]
        for number, (time, start, constants) in enumerate(run_values(best)):
            label = self.runs[number].label if number < len(self.runs) else ""
            values = [f"{value:.{digits}g}" for value in (*start.values(), *constants.values())]
            table.append(
                [label or str(number + 1), "" if time is None else f"{time:.15g}", *values]
            )
        return table

    def constants(self) -> Table:
        table = [["constant", "value", "standard error", "95% interval", ""]]
        if self.best.findings.no_law:
            return table
        for name, value, error, low, high, remark in estimates(self.best):
            interval = "" if low is None else f"{low:.4g} to {high:.4g}"
            known = _number(error, ".2g", "not determined") if error else ""
            table.append([name, f"{value:.6g}", known, interval, remark])
        filled = [any(column[1:]) for column in zip(*table, strict=True)]
        return [list(compress(row, filled)) for row in table]

    def noise(self) -> str:
        noise = self.best.findings.noise
        return (
            f"The noise is taken to be {noise}." if noise and not self.best.findings.no_law else ""
        )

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
        table = [["rate of", "term", "share of members", "median coefficient", "in the equations"]]
        if self.ensemble:
            chosen = _terms(self.best)
            for state, term, share, median in self.ensemble.terms().itertuples(index=False):
                has_it = "yes" if term in chosen[state] else "no"
                table.append([state, term, f"{share:.0%}", f"{median:.4g}", has_it])
        return table

    def cautions(self) -> list[str]:
        """Those of the equations that are shown. A network that only suggested them has no say."""
        found = [*self.best.findings.cautions, *self._forecast_cautions(), *self.remarks]
        if self.ensemble and self.ensemble.failures:
            found.append(f"{len(self.ensemble.failures)} of the ensemble's fits failed.")
        return [each for each in dict.fromkeys(found) if each != self.best.findings.no_law]

    def _forecast_cautions(self) -> list[str]:
        if self.forecast is None or self.best.findings.no_law:
            return []
        cautions = []
        early, errors = self.forecast.models.get("formula"), self.forecast.errors
        if self.law and (not early or _terms(early) != _terms(self.law)):
            cautions.append(
                "The data do not pin down the law: without the last fifth of each run, the search "
                "does not find the same terms."
            )
        name = "formula" if early else "network"
        if errors[name] > POOR_FORECAST:
            worse = ", no better than repeating the last value" * (errors[name] >= errors[BASELINE])
            cautions.append(f"The {name} forecasts the held-out data poorly{worse}.")
        return cautions

    def __str__(self) -> str:
        equations, (_, heading, reason) = self.equations(), self.verdict()
        form = equation_lines(self.best, self.best.formulas) if self.constants()[1:] else []
        sections = {
            "Data": self.reading(),
            "Verdict": [heading, reason],
            "Cautions": [f"- {caution}" for caution in self.cautions()],
            "Equations": equations and [*equations, self.time(), *start_lines(self.best)],
            "Constants": [*form, *_aligned(self.constants()), self.noise()],
            "Simulation of the data": _aligned(self.scores()),
            "Forecast of the last fifth, fitted without it": _aligned(self.forecasts()),
            "Terms in the ensemble": _aligned(self.terms()),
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
    if len(runs) > 1 and first.label:
        labels = ", ".join(run.label for run in runs[:MOST_LABELS])
        parts[0] += f" ({labels}{', ...' * (len(runs) > MOST_LABELS)})"
    if gaps := sum(int(np.isnan(run.y).sum()) for run in runs):
        parts[-1] += f" ({gaps} value{'s' * (gaps > 1)} missing)"
    if first.input_names:
        parts.append(f"inputs: {', '.join(first.input_names)}")
    return "; ".join(parts) + "."


def _terms(law: ODEModel) -> dict[str, set[str]]:
    """The terms of each equation, whatever their constants are."""
    return {name: set(split_terms(rate)) for name, rate in law.equations.items()}


def _number(value: float | None, layout: str, otherwise: str = "failed") -> str:
    if value is None:
        return "not scored"
    return format(value, layout) if math.isfinite(value) else otherwise


def _aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table]
    return lines if len(table) > 1 else []

"""From the best law of a search to the models that a user gets: a formula, and a local KAN."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Symbol

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.fields import verdict
from kanode.fitting.fields.descent import descend
from kanode.fitting.fields.network import copied
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.fields.search import Search
from kanode.fitting.fields.stepper import LocalValues
from kanode.fitting.fields.terms import Term
from kanode.fitting.settings import Settings
from kanode.fitting.thresholds.fields import FIELDS
from kanode.model.findings import Candidate, Findings, as_trees, from_trees, time_notes
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import range_of
from kanode.model.result import FitResult, RunKey
from kanode.training.scores import r_squared


class Conclusion:
    def __init__(self, search: Search, runs: list[Trajectory], settings: Settings) -> None:
        self.search, self.problem, self.runs, self.settings = search, search.problem, runs, settings
        self.grid = replace(self.problem.variables.grid, order=search.forecaster.modes.order)
        self.fixed = {name: each.value for name, each in settings.constants.items() if each.fixed}
        self.free = [name for name in settings.constants if name not in self.fixed]
        self.learned = [settings.names.index(name) for name in settings.learned]

    def formula(self) -> ODEModel:
        search, law = self.search, self.search.best
        reason = verdict.no_law(search)
        if reason and self.learned:
            nothing = Law((), law.constants[: len(self.free)], law.starts)
            model = self._model(*self._formulas(nothing))
            findings = Findings(
                r2=self._r2(self.problem, nothing), cautions=[reason], no_law=reason
            )
            return self._with_result(model, law, findings)

        formulas, constants = self._formulas(law)
        fitted = [name for name in constants if name not in self.fixed]
        errors = dict(zip(fitted, verdict.standard_errors(search).tolist(), strict=True))
        errors = {name: error for name, error in errors.items() if np.isfinite(error)}
        r2, cautions = self._r2(self.problem, law), self._cautions()
        if other := verdict.rival(search):
            rates = "; ".join(str(self._model(*self._formulas(other))).splitlines())
            cautions.append(
                f"The data do not pin down the law. This fits about as well: {rates}. Runs from "
                "other starts would tell them apart."
            )
        findings = Findings(
            r2=r2,
            standard_errors=errors,
            intervals={
                name: (
                    constants[name] - FIELDS.interval * error,
                    constants[name] + FIELDS.interval * error,
                )
                for name, error in errors.items()
            },
            front=self._front(r2) if self.learned else [],
            cautions=cautions + self._drifts_apart(r2),
            no_law=reason,
            fixed=list(self.fixed),
        )
        return self._with_result(self._model(formulas, constants), law, findings)

    def network(self, formula: ODEModel) -> ODEModel:
        """The local KAN. It is trained further only if the data show more than it has."""
        search, forecaster, known = self.search, self.search.forecaster, len(self.free)
        law = search.best
        forecasts = np.concatenate(forecaster.forecasts(self.problem.parts(law), law.starts))
        states = LocalValues(
            forecaster.modes, forecaster.modes.from_grid(forecasts).swapaxes(0, 1), 0.0
        )
        piece, weights = copied(self.problem, law, self.learned, states)
        problem = self.problem._replace(terms=[Term(0, sympy.S.One, 1.0, piece)])
        least = FIELDS.network_tolerance * (forecaster.scale * forecaster.data.spread).min()
        forecaster.tolerance = max(forecaster.tolerance, least)
        trained, before = (
            Law((0,), np.append(law.constants[:known], weights), law.starts),
            forecaster.effort.spent,
        )
        trained = search.tried(trained, problem=problem)
        budget = FIELDS.network_budgets[len(self.grid.shape) - 1]
        jacobian = (forecaster.effort.spent - before) * piece.size * FIELDS.weight_effort
        can_train = np.isfinite(trained.squares) and jacobian < budget
        if can_train and not formula.findings.no_law and search.falls_short(trained):
            with suppress(SolveError):
                trained = descend(
                    problem, forecaster, trained, search.least_price, budget=before + budget
                )
        piece.install(trained.constants[known:])

        variables = self.problem.variables
        real = [each for each in piece.arguments if each[0] < len(variables.names)]
        _, constants = self._formulas(Law((), trained.constants[:known]))
        model = self._model(
            self.settings.known or None,
            constants,
            network=piece.network,
            arguments=[variables.symbol(*each).name for each in real],
            learned=self.settings.learned,
            scaling=piece.scaling,
        )
        noted = {
            "formulas": as_trees(formula.formulas),
            "constants": list(formula.constants.items()),
            "findings": formula.findings.to_json(),
        }
        r2 = self._r2(problem, trained)
        cautions = self._cautions(trained) + self._drifts_apart(r2)
        return self._with_result(
            model, law, Findings(r2=r2, cautions=cautions, notes={"pde": noted})
        )

    def _cautions(self, law: Law | None = None) -> list[str]:
        reason = verdict.no_law(self.search)
        return self.settings.doubts + (
            [reason] if reason else verdict.doubts(self.search, law or self.search.best)
        )

    def _drifts_apart(self, r2: float) -> list[str]:
        if 1 - r2 < FIELDS.parting_r2:
            return []
        forecast_r2 = self._r2(self.problem, self.search.best, nudged=True)
        if forecast_r2 - r2 < FIELDS.parting_r2 or verdict.no_law(self.search):
            return []
        return [
            f"From one snapshot to the next the forecasts are good (R² = {forecast_r2:.3f}), but "
            "a simulation of a whole run parts from the data, as it must if they are chaotic."
        ]

    def _formulas(self, law: Law) -> tuple[dict[str, Expr], dict[str, Any]]:
        """The known terms plus the law's, whose constants are named c1, c2, ..."""
        names, known = self.settings.names, self.settings.known
        formulas = {name: known.get(name, sympy.S.Zero) for name in names}
        taken = [*names, *self.settings.constants]
        fresh = (name for name in map("c{}".format, count(1)) if name not in taken)
        labels = [next(fresh) for _ in law.terms]
        for label, term in zip(labels, (self.problem.terms[i] for i in law.terms), strict=True):
            formulas[names[term.field]] += Symbol(label) * term.product
        values = dict(zip([*self.free, *labels], law.constants.tolist(), strict=True))
        return formulas, values | self.fixed

    def _model(
        self, known: Mapping[str, Expr] | None, constants: Mapping[str, float], **options: Any
    ) -> ODEModel:
        return ODEModel(
            known=known,
            constants=constants,
            names=self.settings.names,
            grid=self.grid,
            complex_states=self.problem.variables.is_complex,
            **options,
        )

    def _front(self, best_r2: float) -> list[Candidate]:
        """The closest law of each size that was tried."""
        best, front = self.search.best, []
        by_size = {
            len(law.terms): law
            for law in sorted(self.search.laws.values(), key=lambda law: -law.squares)
        }
        for size, law in sorted((by_size | {len(best.terms): best}).items()):
            equations = self._model(*self._formulas(law)).equations
            r2 = best_r2 if law is best else self._r2(self.problem, law)
            front.append(Candidate(equations, equations, size, 1 - r2, "forecasts", law is best))
        return front

    def _r2(self, problem: Problem, law: Law, nudged: bool = False) -> float:
        try:
            fields = self.search.forecaster.forecasts(problem.parts(law), law.starts, nudged)
        except SolveError:
            return -np.inf
        series, simulated = self.search.forecaster.data.series, np.concatenate(fields)
        values = np.concatenate([np.where(run.weights > 0, run.values, np.nan) for run in series])
        # The two channels of a complex field count as one field.
        shape = len(values), -1, len(self.settings.names), self.grid.cells
        values, simulated = (
            each.reshape(shape).swapaxes(2, 3).reshape(-1, shape[2]) for each in (values, simulated)
        )
        return r_squared([Trajectory(np.zeros(len(values)), values)], [simulated])

    def _as_states(self, channels: Array) -> Array:
        flat = channels.reshape(len(channels), -1)
        real, *imaginary = np.split(flat, 1 + self.problem.variables.is_complex, axis=1)
        return real + 1j * imaginary[0] if imaginary else real

    def _with_result(self, model: ODEModel, law: Law, findings: Findings) -> ODEModel:
        starts = self._as_states(self.search.forecaster.first_fields(law.starts))
        model.result = FitResult(
            starts=starts,
            runs=tuple(map(RunKey.of, self.runs)),
            seen=range_of(
                np.vstack([model.to_real(each) for each in (starts, *(run.y for run in self.runs))])
            ),
            findings=replace(findings, notes={**findings.notes, **time_notes(self.runs)}),
        )
        return model


def noted_formula(model: ODEModel) -> ODEModel:
    """The formula from which `Conclusion.network` made this model."""
    noted = model.findings.notes["pde"]
    formula = ODEModel(
        known=from_trees(noted["formulas"]),
        constants=dict(noted["constants"]),
        names=model.names,
        grid=model.grid,
        complex_states=model.complex_states,
    )
    findings = replace(Findings.from_json(noted["findings"]), network_r2=model.findings.r2)
    formula.result = replace(model.result, findings=findings)
    return formula

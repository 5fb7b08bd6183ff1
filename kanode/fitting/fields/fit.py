"""`fit` and `find_formula` for fields.

Both rest on one search for a sum of terms (`discovery`), which judges a law by its forecasts of
the snapshots (`forecast`). The search gives the formula, and the start of the local KAN.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Symbol

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import KanodeError, SolveError
from kanode.fitting.fields import verdict
from kanode.fitting.fields.descent import descend
from kanode.fitting.fields.discovery import Discovery
from kanode.fitting.fields.limits import check_field_limits
from kanode.fitting.fields.network import copied
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.fields.search import Search
from kanode.fitting.fields.snapshots import Snapshots, series_of
from kanode.fitting.fields.stepper import LocalValues
from kanode.fitting.fields.terms import Piece, Term, Variables, library
from kanode.fitting.settings import Constant, Settings, checked_settings
from kanode.fitting.thresholds.fields import FIELDS
from kanode.model.findings import Candidate, Findings, as_trees, from_trees, time_notes
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import range_of
from kanode.model.result import FitResult, RunKey
from kanode.training.linearised import one_thread
from kanode.training.scores import r_squared


def fit_field(runs: list[Trajectory], settings: Settings) -> ODEModel:
    """A local KAN beside any known terms; or if nothing is to be learned, those terms alone."""
    with one_thread(), np.errstate(all="ignore"):  # An overflow only rules a law out.
        fitted = FieldFit(runs, settings)
        formula = fitted.formula()
        return fitted.network(formula) if settings.learned else formula


def find_pde(model: ODEModel | None, runs: list[Trajectory]) -> ODEModel:
    """The PDE that takes the place of a model's network. `fit` has noted it, for its own data."""
    if model is not None:
        for run in runs:
            model.named_for(runs).columns(run)  # It refuses data on another grid.
        keys = tuple(RunKey.of(_measured(run)) for run in runs)
        if "pde" in model.findings.notes and model.result.runs == keys:
            return _noted_formula(model)
    settings = checked_settings(runs)
    if model is not None:
        model = model.named_for(runs)
        settings = checked_settings(runs, model.formulas, dict(model.constants), learn=True)
        settings = replace(settings, learned=model.learned or settings.names)
    with one_thread(), np.errstate(all="ignore"):
        return FieldFit(runs, settings).formula()


def _noted_formula(model: ODEModel) -> ODEModel:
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


def _measured(run: Trajectory) -> Trajectory:
    return run[~np.isnan(run.y).all(axis=1)]


class FieldFit:
    """The search for a field's law, and the models that come of it."""

    def __init__(self, runs: list[Trajectory], settings: Settings) -> None:
        grid, names = runs[0].grid, runs[0].names
        assert grid is not None
        check_field_limits(runs, grid)
        if settings.names != names or settings.time_dependent:
            raise KanodeError(
                "A fit to a field has no hidden fields, and its learned term does not see the time."
            )
        if settings.solver:
            raise KanodeError("A fit to a field chooses its own steps, so leave out solver=.")
        self.runs, self.settings = [_measured(run) for run in runs], settings
        variables = Variables(tuple(names), grid, any(np.iscomplexobj(run.y) for run in runs))
        self.free = {name: each for name, each in settings.constants.items() if not each.fixed}
        self.fixed = {name: each.value for name, each in settings.constants.items() if each.fixed}
        self.learned = [names.index(name) for name in settings.learned]
        fixed = {Symbol(name): sympy.Float(value) for name, value in self.fixed.items()}
        known = {names.index(name): each.xreplace(fixed) for name, each in settings.known.items()}
        if not variables.is_complex and any(each.has(sympy.I) for each in known.values()):
            raise KanodeError("The known terms are complex, but the data are real.")
        self.problem = Problem(
            variables,
            Piece(variables, known, [*map(Symbol, self.free)]),
            np.array([_guess(each) for each in self.free.values()]),
            np.reshape([each.bounds for each in self.free.values()], (-1, 2)).T,
            library(variables, self.learned),
        )
        data = Snapshots([series_of(run, grid, variables.is_complex) for run in self.runs], grid)
        self.search: Search = Discovery(self.problem, data, bool(settings.exact_starts)).run()
        if not self.search.laws:
            raise KanodeError(
                "The known terms cannot be solved along the data: they blow up, or make short "
                "waves grow. Check their signs, and give guesses for their constants."
            )
        self.grid = replace(grid, order=self.search.forecaster.modes.order)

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
        trained = search.tried(
            Law((0,), np.append(law.constants[:known], weights), law.starts), problem=problem
        )
        if (
            np.isfinite(trained.squares)
            and not formula.findings.no_law
            and search.falls_short(trained)
        ):
            budget = forecaster.effort.spent + FIELDS.network_budgets[len(self.grid.shape) - 1]
            trained = descend(problem, forecaster, trained, search.least_price, budget=budget)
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
        fresh = (
            name
            for name in map("c{}".format, count(1))
            if name not in [*names, *self.settings.constants]
        )
        labels = [next(fresh) for _ in law.terms]
        for label, i in zip(labels, law.terms, strict=True):
            formulas[names[self.problem.terms[i].field]] += (
                Symbol(label) * self.problem.terms[i].product
            )
        return formulas, dict(
            zip([*self.free, *labels], law.constants.tolist(), strict=True)
        ) | self.fixed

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
        """The closest law of each size that was tried, up to the size of the chosen one."""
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


def _guess(constant: Constant) -> float:
    return float(np.clip(1.0 if constant.value is None else constant.value, *constant.bounds))

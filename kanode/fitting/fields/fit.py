"""`fit` and `find_formula` for fields.

Both rest on one search for a sum of terms (`discovery`), which judges a law by its forecasts of
the snapshots (`forecast`). The search gives the formula, and the start of the local KAN
(`conclusion`).
"""

from dataclasses import replace

import numpy as np
import sympy
from sympy import Symbol

from kanode.data.trajectory import Trajectory
from kanode.errors import KanodeError
from kanode.fitting.fields.conclusion import Conclusion, noted_formula
from kanode.fitting.fields.discovery import Discovery
from kanode.fitting.fields.limits import check_field_limits
from kanode.fitting.fields.problem import Problem
from kanode.fitting.fields.snapshots import Snapshots, series_of
from kanode.fitting.fields.terms import Piece, Variables, library
from kanode.fitting.settings import Settings, checked_settings
from kanode.model.ode_model import ODEModel
from kanode.model.result import RunKey
from kanode.training.linearised import one_thread


def fit_field(runs: list[Trajectory], settings: Settings) -> ODEModel:
    """A local KAN beside any known terms; or if nothing is to be learned, those terms alone."""
    with one_thread(), np.errstate(all="ignore"):  # An overflow only rules a law out.
        fitted = _searched(runs, settings)
        formula = fitted.formula()
        return fitted.network(formula) if settings.learned else formula


def find_pde(model: ODEModel | None, runs: list[Trajectory]) -> ODEModel:
    """The PDE that takes the place of a model's network. `fit` has noted it, for its own data."""
    if model is not None:
        for run in runs:
            model.named_for(runs).columns(run)  # It refuses data on another grid.
        keys = tuple(RunKey.of(_measured(run)) for run in runs)
        if "pde" in model.findings.notes and model.result.runs == keys:
            return noted_formula(model)
        model = model.named_for(runs)
        settings = checked_settings(runs, model.formulas, dict(model.constants), learn=True)
        settings = replace(settings, learned=model.learned or settings.names)
    else:
        settings = checked_settings(runs)
    with one_thread(), np.errstate(all="ignore"):
        return _searched(runs, settings).formula()


def _searched(runs: list[Trajectory], settings: Settings) -> Conclusion:
    grid = runs[0].grid
    assert grid is not None
    check_field_limits(runs, grid)
    if settings.names != runs[0].names or settings.time_dependent:
        raise KanodeError(
            "A fit to a field has no hidden fields, and its learned term does not see the time."
        )
    if settings.solver:
        raise KanodeError("A fit to a field chooses its own steps, so leave out solver=.")
    runs, is_complex = [*map(_measured, runs)], any(np.iscomplexobj(run.y) for run in runs)
    data = Snapshots([series_of(run, grid, is_complex) for run in runs], grid)
    problem = _problem(Variables(tuple(settings.names), grid, is_complex), settings, data)
    search = Discovery(problem, data, bool(settings.exact_starts)).run()
    if not search.laws:
        raise KanodeError(
            "The known terms cannot be solved along the data: they blow up, or make short "
            "waves grow. Check their signs, and give guesses for their constants."
        )
    return Conclusion(search, runs, settings)


def _problem(variables: Variables, settings: Settings, data: Snapshots) -> Problem:
    names, constants = settings.names, settings.constants.items()
    free = {Symbol(name): each for name, each in constants if not each.fixed}
    fixed = {Symbol(name): sympy.Float(each.value) for name, each in constants if each.fixed}
    known = {names.index(name): each.xreplace(fixed) for name, each in settings.known.items()}
    if not variables.is_complex and any(each.has(sympy.I) for each in known.values()):
        raise KanodeError("The known terms are complex, but the data are real.")
    bounds = np.reshape([each.bounds for each in free.values()], (-1, 2)).T
    guesses = np.clip(
        [1.0 if each.value is None else each.value for each in free.values()], *bounds
    )
    terms = library(variables, [*map(names.index, settings.learned)])
    if not (variables.is_complex or data.changes_sign):  # Then |u| is u or -u.
        terms = [term for term in terms if not term.product.has(sympy.Abs)]
    return Problem(variables, Piece(variables, known, [*free]), guesses, bounds, terms)


def _measured(run: Trajectory) -> Trajectory:
    return run[~np.isnan(run.y).all(axis=1)]

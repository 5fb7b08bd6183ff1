"""One call from measurements to a model, with nothing to tune."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.errors import KanodeError, check_count
from kanode.fitting.constants import finish_constants, search_constants, try_exact_starts
from kanode.fitting.hidden import hidden_names
from kanode.fitting.limits import check_limits
from kanode.fitting.network import fit_learned
from kanode.fitting.polish import cautions_for, standard_errors
from kanode.fitting.settings import Settings
from kanode.fitting.survey import Survey, survey_of
from kanode.model.findings import time_notes
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import range_of
from kanode.training.linearised import one_thread
from kanode.training.scores import simulated_r_squared


def fit(
    data: Data,
    seed: int = 0,
    *,
    known: Mapping[str, Any] | None = None,
    constants: Mapping[str, float] | None = None,
    learn: bool | None = None,
    hidden: int = 0,
    time_dependent: bool = False,
    exact_starts: bool | None = None,
    progress: bool = True,
) -> ODEModel:
    """Fit a KAN-ODE, known physics, or their sum to measurements.

    The units, the noise, the start states, the penalty and the network's size all come from the
    data. The result's `findings` hold its R² in a full simulation, and any cautions.

    Args:
        data: One `Trajectory` or a list: at most 1,000,000 rows, and 20 states and inputs.
        seed: Fixes the start weights and the restarts.
        known: Formulas by state, such as ``{"x": "-a*x/(K + x)"}``. A formula for a name that
            the data lack makes that a hidden state.
        constants: Optional guesses for the constants, and for the start of a hidden state.
        learn: Whether to add a learned term to every state. By default only the states without
            a formula get one.
        hidden: The number of unmeasured states to add, named h1, h2, ...
        time_dependent: Whether the learned term may depend on the time.
        exact_starts: Whether each run's first row is exact. By default it is fitted like any
            other measurement. But when only constants are fitted, a first row with an exact
            zero is taken as prepared, and held, unless the data speak against that.
        progress: Whether to show a progress bar.
    """
    check_count("seed", seed, least=0)
    check_count("hidden", hidden, least=0)
    if not isinstance(constants, Mapping | None):
        raise KanodeError('constants must map names to guesses, such as {"k": 0.1}.')
    runs, guesses = as_runs(data), dict(constants or {})
    measured, input_names = runs[0].names, runs[0].input_names
    if isinstance(known, str) and len(measured) == 1:
        known = {measured[0]: known}
    if not isinstance(known, Mapping | None):
        raise KanodeError('known must map states to formulas, such as {"x": "a*x - b*x*y"}.')
    known = dict(known or {})
    names = measured + [name for name in known if name not in measured]
    check_limits(runs, len(names) + hidden)
    names += hidden_names(hidden, names + input_names)
    hidden_starts = {name: guesses.pop(name) for name in names[len(measured) :] if name in guesses}
    _check_hidden_are_used(known, measured)

    at_rest = _at_rest(runs)
    learned = [name for name in names if name not in at_rest and (learn or name not in known)]
    if learn is False and learned:
        raise KanodeError(f"With learn=False, {', '.join(learned)} must have a formula too.")
    physics = ODEModel(
        known=known or {names[0]: 0}, constants=guesses, names=names, input_names=input_names
    )
    _check_spelling(physics, set(physics.constants) - set(guesses))
    with one_thread():
        whole = survey_of(physics, runs, exact_starts)
        survey = whole.for_search()
        paths = (
            search_constants(physics, survey, hidden_starts, seed) if physics.constants else None
        )
        if learned:
            held = np.full((len(runs), len(names)), np.nan)
            options = seed, time_dependent, exact_starts
            settings = Settings(
                known, names, learned, {}, {}, held, [], *options, progress=progress
            )
            model = fit_learned(physics, runs, settings)
        else:
            model = physics
            guess = paths if paths and survey is whole else whole.paths
            prepared = exact_starts is None and all((run.y[0] == 0).any() for run in runs)
            whole = _finish_physics(model, whole, guess, prepared)
    notes = {**model.findings.notes, **time_notes(runs), "exact_starts": whole.exact_starts}
    model.result = model.result.with_findings(r2=simulated_r_squared(model, runs), notes=notes)
    cautions = cautions_for(model, "network" if learned else "formula")
    model.result = model.result.with_findings(cautions=cautions)
    return model


def _finish_physics(model: ODEModel, whole: Survey, paths: list[Array], prepared: bool) -> Survey:
    """Fit the constants to all the data. If the starts look `prepared`, try holding them."""
    whole, paths = finish_constants(model, whole, paths)
    if prepared:
        whole, paths = try_exact_starts(model, whole, paths)
    model.result = model.result.with_findings(standard_errors=standard_errors(model, whole, paths))
    return whole


def _at_rest(runs: list[Trajectory]) -> set[str]:
    """The states that are seen never to change. Their rate is zero, and need not be learned."""
    moves = np.any([np.diff(range_of(run.y), axis=0)[0] > 0 for run in runs], axis=0)
    watched = np.any([np.isfinite(run.y).sum(axis=0) > 1 for run in runs], axis=0)
    return {runs[0].names[i] for i in np.flatnonzero(watched & ~moves)}


def _check_hidden_are_used(known: Mapping[str, Any], measured: list[str]) -> None:
    """Formulas that name none of the columns are a slip of spelling, not hidden states."""
    for name in known:
        twins = [column for column in measured if column.casefold() == str(name).casefold()]
        if name not in measured and (not set(known) & set(measured) or set(twins) - set(known)):
            raise KanodeError(f"There is a formula for {name!r}, but the states are {measured}.")


def _check_spelling(model: ODEModel, undeclared: set[str]) -> None:
    """Any unknown name is a constant, so a column in the wrong case would quietly become one."""
    for column in model.names + model.input_names:
        unused = not any(column in map(str, each.free_symbols) for each in model.formulas.values())
        for name in undeclared:
            if name.casefold() == column.casefold() and (unused or len(name) > 1):
                raise KanodeError(
                    f"{name!r} would be fitted as a constant. Write {column!r} if you mean that "
                    "column, or give the constant a guess."
                )

"""One call from measurements to a model, with nothing to tune."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
lazy import sympy

from kanode.data.trajectory import Data, Trajectory, as_runs
from kanode.engines.seam import Solver
from kanode.fitting.mechanism.fit import fit_mechanism, guess_constants
from kanode.fitting.network import fit_learned
from kanode.fitting.outliers import outlier_cautions, without_outliers
from kanode.fitting.polish import cautions_for
from kanode.fitting.settings import Constant, Settings, checked_settings
from kanode.model.findings import time_notes
from kanode.model.ode_model import ODEModel
from kanode.training.linearised import one_thread
from kanode.training.scores import simulated_r_squared
lazy from kanode.fitting.fields.fit import fit_field


def fit(
    data: Data,
    seed: int = 0,
    *,
    known: Mapping[str, Any] | str | None = None,
    constants: Mapping[str, float | Constant] | None = None,
    starts: Mapping[str, Any] | None = None,
    learn: bool | None = None,
    hidden: int = 0,
    time_dependent: bool = False,
    exact_starts: bool | None = None,
    noise: str | None = None,
    interpolate: str | Mapping[str, str] | None = None,
    solver: Solver | None = None,
    progress: bool = True,
) -> ODEModel:
    """Fit a KAN-ODE, known physics, or their sum to measurements.

    The units, the noise, the start states, the penalty and the network's size all come from the
    data. The result's `findings` hold its R² in a full simulation, and any cautions. With a
    formula for every state they also hold an interval for each constant, and the noise model.

    Args:
        data: One `Trajectory` or a list: at most 1,000,000 rows, and 20 states and inputs.
        seed: Fixes the start weights and the restarts.
        known: Formulas by state, such as ``{"x": "-a*x/(K + x)"}``. A formula for a name that
            the data lack makes that a hidden state.
        constants: For any constant, or the start of a hidden state, a guess or a `Constant`. No
            guess is needed. A constant is positive, or has the sign of its guess, unless the
            data clearly say otherwise; and of fits that are about as good, the nearest to the
            guesses is taken.
        starts: The starts to hold, by state: a number, one for each run, or the name of an input
            whose first value it is.
        learn: Whether to add a learned term to every state. By default only the states without
            a formula get one.
        hidden: The number of unmeasured states to add, named h1, h2, ...
        time_dependent: Whether the learned term may depend on the time.
        exact_starts: Whether each run's first row is exact. By default it is fitted like any
            other measurement. But when only constants are fitted, the zeros of a first row and
            the round values beside them are taken as prepared, and held, unless the data speak
            against that. So is a state that is measured only there.
        noise: When only constants are fitted: "equal" for plain least squares, "by-state" or
            "proportional". By default the residuals choose, or the data's own `sigma` is used.
        interpolate: Whether inputs are "held" until their next sample, or "smooth"; or a dict, by
            input. By default only the switches between level stretches are held.
        solver: For the last fit. The search uses its method, at a looser tolerance.
        progress: Whether to show a progress bar.
    """
    runs = as_runs(data)
    settings = checked_settings(
        runs,
        known,
        constants,
        starts,
        learn,
        hidden,
        seed=seed,
        time_dependent=time_dependent,
        exact_starts=exact_starts,
        noise=noise,
        interpolate=interpolate or "auto",
        solver=solver,
        progress=progress,
    )
    if runs[0].grid is not None:
        return fit_field(runs, settings)
    with one_thread():
        return (fit_with_network if settings.learned else fit_mechanism)(runs, settings)


def fit_with_network(runs: list[Trajectory], settings: Settings) -> ODEModel:
    """Fit a learned term, beside any known physics."""
    runs, outliers = without_outliers(runs)
    model = _within_bounds(runs, settings)
    notes = {**model.findings.notes, **time_notes(runs)}
    notes["exact_starts"] = bool(settings.exact_starts)
    r2 = simulated_r_squared(model, runs)
    model.result = model.result.with_findings(r2=r2, notes=notes, outliers=outliers)
    cautions = outlier_cautions(outliers, runs) + settings.doubts + model.findings.cautions
    model.result = model.result.with_findings(cautions=cautions + cautions_for(model, "network"))
    return model


def _within_bounds(runs: list[Trajectory], settings: Settings) -> ODEModel:
    """Fixed constants go into the formulas as numbers. So does one that would pass a bound."""
    constants = settings.constants
    fixed = {sympy.Symbol(name): sympy.Float(c.value) for name, c in constants.items() if c.fixed}
    known = {name: rate.xreplace(fixed) for name, rate in settings.known.items()}
    free = {name: each for name, each in constants.items() if not each.fixed}
    settings = replace(settings, known=known, constants=free)
    physics = ODEModel(
        known=known or {settings.names[0]: 0},
        constants=guess_constants(runs, settings) if free else None,
        names=settings.names,
        input_names=runs[0].input_names,
        interpolate=settings.interpolate,
    )
    model = fit_learned(physics, runs, settings)
    at_bounds = {
        name: Constant(nearest, fixed=True)
        for name, value in model.constants.items()
        if (nearest := float(np.clip(value, *free[name].bounds))) != value
    }
    if not at_bounds:
        return model
    return _within_bounds(runs, replace(settings, constants=free | at_bounds))

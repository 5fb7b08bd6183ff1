"""The ways in: a fit from nothing, the last fit of a formula, and a guess to go with a network."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.mechanism.descent import descend
from kanode.fitting.mechanism.estimate import estimate, from_near
from kanode.fitting.mechanism.excerpt import excerpt_of
from kanode.fitting.mechanism.measurements import compressed
from kanode.fitting.mechanism.solution import Solution, refuse_if_limited, with_values_restored
from kanode.fitting.mechanism.task import Freedom, Task
from kanode.fitting.mechanism.verdict import findings_of, misfit_caution
from kanode.fitting.outliers import outlier_cautions, without_outliers
from kanode.fitting.polish import cautions_for
from kanode.fitting.settings import Constant, Settings
from kanode.fitting.thresholds.mechanism import DESCENT, SEARCH
from kanode.model.findings import time_notes
from kanode.model.ode_model import ODEModel
from kanode.model.outlier import Outlier, with_gaps
from kanode.model.ranges import range_of
from kanode.model.result import FitResult, RunKey
from kanode.training.scores import r_squared, simulated_r_squared


def fit_mechanism(runs: list[Trajectory], settings: Settings) -> ODEModel:
    """Find the constants and the starts of formulas for every state."""
    cleaned, outliers = without_outliers(runs)
    with np.errstate(all="ignore"):  # An overflow only makes a step or a start fail.
        solution, rivals = estimate(Task(cleaned, settings))
        if outliers and (restored := with_values_restored(solution, Task(runs, settings))):
            solution, outliers = restored, []
        refuse_if_limited(solution)
        return _fitted_model(solution, rivals, outliers)


def refine(
    model: ODEModel,
    runs: list[Trajectory],
    exact_starts: bool | None = None,
    held: Array | None = None,
) -> ODEModel:
    """A formula whose constants and starts are nearly right, fitted and judged as `fit` would."""
    assert model.starts is not None
    names = runs[0].names + [name for name in model.names if name not in runs[0].names]
    order = [model.names.index(name) for name in names]
    settings = Settings(
        known=model.formulas,
        names=names,
        learned=[],
        constants={name: Constant(value) for name, value in model.constants.items()},
        hidden_starts={},
        held=np.full((len(runs), len(names)), np.nan) if held is None else held[:, order],
        doubts=[],
        exact_starts=bool(exact_starts),
        interpolate=model.interpolate,
    )
    with np.errstate(all="ignore"):
        unknowns = np.append([*model.constants.values()], model.starts[:, order])
        return _fitted_model(from_near(Task(runs, settings), unknowns), [], [], model.names)


def guess_constants(runs: list[Trajectory], settings: Settings) -> dict[str, float]:
    """Constants for a network to start beside. The data guide the states that lack a formula."""
    task, rng = excerpt_of(Task(runs, settings))[0], np.random.default_rng(settings.seed)
    has_formula = np.isin(task.states, list(settings.known))[task.data.states]
    score, fits = compressed(task.data, has_formula, False), []
    with np.errstate(all="ignore"):
        problem, draws = task.rough(SEARCH.weakening), task.draws(1, True, rng)
        for draw in draws:
            with suppress(SolveError):
                for freedom in Freedom(starts=True), Freedom(signs=True, starts=True):
                    draw, loss, _ = descend(problem, score, task.box(freedom), draw, DESCENT.quick)
                fits.append((loss, draw))
    best = min(fits, key=lambda fit: fit[0])[1] if fits else draws[0]
    return dict(zip(task.shared, best.tolist(), strict=False))


def _fitted_model(
    solution: Solution,
    rivals: list[Solution],
    outliers: list[Outlier],
    names: list[str] | None = None,
) -> ODEModel:
    task, data, settings = solution.task, solution.task.data, solution.task.settings
    findings, names = findings_of(solution, rivals), names or settings.names
    values = dict(zip(task.shared, solution.unknowns.tolist(), strict=False))
    values |= {name: float(np.mean(each)) for name, each in findings.per_run.items()}
    model = task.model_with({name: values[name] for name in settings.constants}, names)

    places = [(int(data.runs[i]), int(data.rows[i]), i) for i in solution.strays]
    strays = [
        Outlier(
            run, row - int(data.bounds[run]), task.states[data.states[i]], data.values[i].item()
        )
        for run, row, i in places
    ]
    runs, outliers = with_gaps(task.runs, strays), sorted(outliers + strays)
    starts = task.starts(solution.unknowns)[task.opening]
    model.result = FitResult(
        starts=starts[:, [task.states.index(name) for name in names]],
        runs=tuple(map(RunKey.of, runs)),
        seen=range_of(np.vstack([np.hstack(model.columns(run)) for run in runs])),
        hidden=tuple(settings.names[task.measured :]),
    )
    if task.is_whole:
        paths = solution.problem.paths(solution.unknowns)[:, : task.measured]
        r2 = r_squared(runs, np.split(paths, data.bounds[1:-1]))
    else:
        r2 = simulated_r_squared(model, runs)
    model.result = model.result.with_findings(r2=r2)
    cautions = misfit_caution(findings.misfit) + outlier_cautions(outliers, runs) + settings.doubts
    cautions += findings.cautions + cautions_for(model, "formula")
    is_exact = np.array_equal(starts[:, : task.measured], task.first_rows)
    notes = time_notes(runs) | {"exact_starts": is_exact}
    findings = replace(findings, r2=r2, outliers=outliers, cautions=cautions, notes=notes)
    model.result = replace(model.result, findings=findings)
    return model

"""A network for a driven system with hidden states, as the consensus of a committee.

Networks that fit one record equally well can differ wildly under another input, and held-out rows
do not tell which will. But each goes wild in its own way. So many are trained and driven with
made-up inputs, and the last one learns the median of their answers along with the data.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.hidden import guess_paths, trailing_paths
from kanode.fitting.polish import descend, fit_whole
from kanode.fitting.ridge import Trial, first_ridge, optimiser
from kanode.fitting.start import Task, first_model, match_slopes
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.network import COMMITTEE, NETWORK


def members(task: Task, survey: Survey) -> Iterator[Trial]:
    """They take turns with each design, guess at the hidden states, and ridge."""
    guesses = trailing_paths(survey), guess_paths(survey, 0)
    turns = map(cycle, (COMMITTEE.designs, guesses, COMMITTEE.ridges))
    for attempt, design, paths, factor in zip(range(COMMITTEE.size), *turns, strict=False):
        with suppress(SolveError):
            trial = first_model(task, survey, design, paths, attempt)
            match_slopes(trial, survey)
            steps = optimiser(factor * first_ridge(survey), NETWORK.final_epochs)
            paths = fit_whole(trial.model, survey, paths, steps, trial.solver, trial.prior)
            yield trial._replace(paths=paths, ridge=steps.ridge, error=survey.loss(paths))


def consensus(trials: list[Trial], survey: Survey) -> Trial:
    """The member that is nearest to the data and to the median answer, trained on both."""
    least = min(trial.error for trial in trials)
    trials = [trial for trial in trials if trial.error <= COMMITTEE.worst_fit * least]
    probes = [*_probes(survey)]
    answers = np.array([np.vstack([_answer(each, *probe) for probe in probes]) for each in trials])
    median = np.where(survey.is_hidden, np.nan, np.median(answers, axis=0))
    distances = np.nanmean(((answers - median) / survey.spread) ** 2, axis=(1, 2))
    chosen = trials[np.argmin(distances + [trial.error for trial in trials])]
    if not np.isfinite(distances.min()):
        return chosen

    ends, measured = np.cumsum([len(run) for _, run in probes])[:-1], ~survey.is_hidden
    names, numbers = np.compress(measured, survey.names).tolist(), [each for each, _ in probes]
    made_up = [
        Trajectory(run.t, y[:, measured], names, run.inputs, run.input_names)
        for (_, run), y in zip(probes, np.split(median, ends), strict=True)
    ]
    both = replace(
        survey,
        runs=survey.runs + made_up,
        weights=survey.weights + [COMMITTEE.probe_weight * survey.weights[i] for i in numbers],
        held=survey.held
        if survey.held is None
        else survey.held[[*range(len(survey.runs)), *numbers]],
    )
    guesses, result = chosen.paths + [chosen.paths[i] for i in numbers], chosen.model.result
    with suppress(SolveError):
        objective = both.objective(chosen.model, guesses, None, chosen.solver)
        steps = optimiser(chosen.ridge * len(survey.values) / (len(survey.values) + len(median)))
        paths = descend(objective, steps, chosen.prior)[0][: len(survey.runs)]
        chosen.model.result = replace(result, starts=np.array([path[0] for path in paths]))
        return chosen._replace(paths=paths)
    return chosen


def _probes(survey: Survey) -> Iterator[tuple[int, Trajectory]]:
    """Each run's number, with its inputs played backwards, upside down, or from their middle."""
    inputs = np.vstack([run.inputs for run in survey.runs])
    extremes = np.nanmin(inputs, axis=0) + np.nanmax(inputs, axis=0)
    for number, run in enumerate(survey.runs):
        u, half = run.inputs, len(run) // 2
        for each in (
            u[::-1],
            extremes - u,
            np.roll(extremes - u[::-1], half, axis=0),
            np.roll(u, half, axis=0),
        ):
            yield number, Trajectory(run.t, run.y, run.names, each, run.input_names)


def _answer(trial: Trial, number: int, probe: Trajectory) -> Array:
    """A member's states under a probe's inputs. If it goes wild they are infinite."""
    model, start = trial.model, trial.paths[number][0]
    try:
        return model.solve(start, probe.t, model.columns(probe)[1], trial.solver)
    except SolveError:
        return np.full((len(probe), len(start)), np.inf)

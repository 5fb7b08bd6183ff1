"""Train KANs whose edges may take any shape, and keep the best."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from tqdm import tqdm

from kanode.data.trajectory import Array, Trajectory
from kanode.errors import SolveError
from kanode.fitting.finishing import finish
from kanode.fitting.hidden import guess_paths, trailing_paths
from kanode.fitting.polish import descend
from kanode.fitting.ridge import (
    Trial,
    choose_ridge,
    first_ridge,
    optimiser,
)
from kanode.fitting.start import Task, first_model
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.network import NETWORK, Design
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting


def with_free_edges(task: Task, survey: Survey) -> Trial:
    """The best of several networks whose edges may take any shape."""
    trials = (_driven_trials if survey.has_driven_hidden else _trials)(task, survey)
    hide = None if task.settings.progress else True
    bar = tqdm(trials, "fitting", unit="network", delay=1, leave=False, disable=hide)
    best = min(bar, key=lambda trial: trial.total_error, default=None)
    if best is None:
        raise SolveError("No network could be solved along the data.")
    return best


def _trials(task: Task, survey: Survey) -> Iterator[Trial]:
    """Networks of one design after another, until one fits to the noise."""
    near_noise = min(NETWORK.near_noise * survey.noise**2, NETWORK.most_noise) + NETWORK.slack
    least = np.inf
    for attempt, design in enumerate(NETWORK.designs):
        with suppress(SolveError):
            yield (trial := _train(task, survey, design, guess_paths(survey, attempt), attempt))
            least = min(least, trial.total_error)
        if least < (near_noise if attempt else NETWORK.good_enough**2):
            return


def _driven_trials(task: Task, survey: Survey) -> Iterator[Trial]:
    """A sum of curves for stages in series, and a network from each guess at the hidden states."""
    trailing, slopes = trailing_paths(survey), guess_paths(survey, 0)
    plan = [(NETWORK.additive, trailing), (NETWORK.driven, trailing), (NETWORK.driven, slopes)]
    for attempt, (design, paths) in enumerate(plan):
        with suppress(SolveError):
            yield _train(task, survey, design, paths, attempt)


def _train(task: Task, survey: Survey, design: Design, paths: list[Array], attempt: int) -> Trial:
    start = first_model(task, survey, design, paths, attempt)
    _match_slopes(start, survey)
    trial = choose_ridge(start, survey)
    return finish(trial, survey, optimiser(trial.ridge, NETWORK.final_epochs))


def _match_slopes(start: Trial, survey: Survey) -> None:
    """Teach the network to step from each smoothed state to the next: their slope, in effect."""
    runs = [
        Trajectory(run.t, path, survey.names, run.inputs, run.input_names)
        for run, path in zip(survey.runs, start.paths, strict=True)
    ]
    weights = [each / min(survey.pace, 1) for each in survey.weights]
    objective = Objective(start.model, runs, start.solver, Shooting(window=1), weights)
    descend(objective, optimiser(first_ridge(survey), NETWORK.slope_epochs), start.prior)

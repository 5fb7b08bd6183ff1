"""Train KANs whose edges may take any shape, and keep the best."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from tqdm import tqdm

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.committee import consensus, members
from kanode.fitting.finishing import finish
from kanode.fitting.hidden import guess_paths
from kanode.fitting.ridge import (
    Trial,
    choose_ridge,
    optimiser,
)
from kanode.fitting.start import Task, first_model, match_slopes
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.network import NETWORK, Design


def with_free_edges(task: Task, survey: Survey) -> Trial:
    """The best of several networks whose edges may take any shape."""
    trials = (members if survey.has_driven_hidden else _trials)(task, survey)
    hide = None if task.settings.progress else True
    bar = tqdm(trials, "fitting", unit="network", delay=1, leave=False, disable=hide)
    if not (trained := list(bar)):
        raise SolveError("No network could be solved along the data.")
    if survey.has_driven_hidden:
        return consensus(trained, survey)
    return min(trained, key=lambda trial: trial.total_error)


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


def _train(task: Task, survey: Survey, design: Design, paths: list[Array], attempt: int) -> Trial:
    start = first_model(task, survey, design, paths, attempt)
    match_slopes(start, survey)
    trial = choose_ridge(start, survey)
    return finish(trial, survey, optimiser(trial.ridge, NETWORK.final_epochs))

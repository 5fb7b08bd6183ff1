"""Samples of the term that a formula must replace: its arguments, and its values there."""

import copy
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array, Data, as_runs
from kanode.errors import KanodeError, SolveError
from kanode.fitting.polish import descend
from kanode.fitting.rates import inputs_at_rows
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE
from kanode.model.arguments import argument_names, channel_names, network_arguments
from kanode.model.ode_model import ODEModel


class Samples(NamedTuple):
    arguments: Array  # One row for each sample, in the user's units.
    argument_names: list[str]
    rates: Array
    rate_names: list[str]


def sample_learned_term(model: ODEModel, data: Data) -> Samples:
    """The network's term at the measured states. On a grid, each point is a sample."""
    if model.network is None:
        raise KanodeError("The model has no network, so there is no learned term to sample.")
    arguments = network_arguments(model, as_runs(data))
    names = [channel_names(model)[i] for i in model.learned_channels]
    return Samples(arguments, argument_names(model), model.learned_rate(arguments), names)


def arguments_along(model: ODEModel, survey: Survey, paths: list[Array]) -> Array:
    """What the network sees along the paths: by default the states, the inputs and any time."""
    times = np.concatenate([run.t for run in survey.runs])
    inputs = inputs_at_rows(model, survey.runs)
    columns = {"t": times} | dict(zip(model.input_names, inputs.T, strict=True))
    columns |= zip(model.names, np.vstack(paths).T, strict=True)
    return np.column_stack([columns[name] for name in argument_names(model)])


def own_paths(model: ODEModel, survey: Survey) -> list[Array]:
    """The model's solutions that stay closest to the data: the data with the noise taken out."""
    frozen, guesses = copy.deepcopy(model).requires_grad_(False), survey.paths
    if survey.is_hidden.any():  # Only a simulation can guess a hidden state.
        with suppress(SolveError):
            guesses = survey.by_run(network_arguments(model, survey.runs)[:, : model.channels])
    try:
        return descend(
            survey.objective(frozen, guesses, CHOICE.following_continuity), CHOICE.follow
        )[0]
    except SolveError:
        return survey.filled(guesses)

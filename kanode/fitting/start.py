"""The KAN-ODE that a fit starts from: in the data's units, and close to the best linear model."""

from typing import NamedTuple

import numpy as np
import torch

from kanode.data.trajectory import Array, Trajectory
from kanode.dynamics.field import Scaling
from kanode.fitting.polish import descend
from kanode.fitting.ridge import Trial, first_ridge, optimiser
from kanode.fitting.settings import Settings
from kanode.fitting.survey import Survey, centre_and_spread, root_mean_square
from kanode.fitting.thresholds.network import COMMITTEE, NETWORK, Design
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN, KANLayer
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting


class Task(NamedTuple):
    """What a network is wanted for."""

    physics: ODEModel  # It names the states and inputs, even if its formulas are all zero.
    settings: Settings

    @property
    def channels(self) -> list[int]:
        return [self.physics.names.index(name) for name in self.settings.learned]

    def model(self, network: KAN, scaling: Scaling) -> ODEModel:
        physics, settings = self
        return ODEModel(
            network,
            known=physics.formulas if settings.known else None,
            constants=physics.constants,
            names=physics.names,
            input_names=physics.input_names,
            learned=None if settings.learned == physics.names else settings.learned,
            time_dependent=settings.time_dependent,
            interpolate=physics.interpolate,
            scaling=scaling,
        )


def first_model(
    task: Task, survey: Survey, design: Design, paths: list[Array], attempt: int
) -> Trial:
    """A network of this design near the linear model along the paths, which is its prior."""
    states, channels = len(survey.names), task.channels
    middles, slopes = _secants(task.physics, survey, paths)
    arguments = middles if task.settings.time_dependent else middles[:, :-1]
    shift, spread = centre_and_spread(arguments)
    span = max(run.t[-1] - run.t[0] for run in survey.runs)
    rate = np.maximum(root_mean_square(slopes), NETWORK.slowest_rate * spread[:states] / span)
    if task.settings.known:
        u, inputs, times = np.split(middles, [states, -1], axis=1)
        slopes -= np.nan_to_num(task.physics.rate(u, times[:, 0], inputs if inputs.size else None))
        rate = np.maximum(rate, root_mean_square(slopes))

    grid = NETWORK.time_grid if task.settings.time_dependent and attempt else design.grid
    affordable = max(1, NETWORK.most_parameters // ((len(shift) + len(channels)) * (grid + 1)))
    nodes = min(design.per_argument * len(shift) + design.extra, affordable)
    widths = [len(shift), nodes, len(channels)] if nodes else [len(shift), len(channels)]
    attempts = COMMITTEE.size if survey.has_driven_hidden else len(NETWORK.designs)
    seed = attempts * task.settings.seed + attempt
    network = KAN(widths, grid, init_scale=NETWORK.scatter, seed=seed)
    scaling = Scaling(shift, design.reach * spread, rate[channels])
    model = task.model(network, scaling)
    scatter = model.get_vector()
    make_linear(network, (arguments - shift) / scaling.spread, (slopes / rate)[:, channels])
    prior = model.get_vector()
    count = sum(each.numel() for each in network.parameters())
    model.set_vector(np.concatenate([prior[:count] + scatter[:count], prior[count:]]))
    return Trial(model, paths, prior, task.settings.solver or NETWORK.solver)


def match_slopes(start: Trial, survey: Survey) -> None:
    """Teach the network to step from each smoothed state to the next: their slope, in effect."""
    runs = [
        Trajectory(run.t, path, survey.names, run.inputs, run.input_names)
        for run, path in zip(survey.runs, start.paths, strict=True)
    ]
    weights = [each / min(survey.pace, 1) for each in survey.weights]
    objective = Objective(start.model, runs, start.solver, Shooting(window=1), weights)
    descend(objective, optimiser(first_ridge(survey), NETWORK.slope_epochs), start.prior)


def _secants(physics: ODEModel, survey: Survey, paths: list[Array]) -> tuple[Array, Array]:
    """Halfway between each two samples: the states, inputs and time, and the states' slopes."""
    middles, slopes = [], []
    for run, path in zip(survey.runs, paths, strict=True):
        gaps = np.diff(run.t)[:, None]
        cubics, apart = physics.input_cubics(run.t, run.inputs)[:-1], gaps[:, 0] > 0
        inputs = (cubics * (gaps[..., None] / 2) ** np.arange(4)).sum(axis=-1)
        middle = np.hstack([(path[1:] + path[:-1]) / 2, inputs, run.t[:-1, None] + gaps / 2])
        middles.append(middle[apart])
        slopes.append(np.diff(path, axis=0)[apart] / gaps[apart])
    return np.vstack(middles), np.vstack(slopes)


def make_linear(network: KAN, x: Array, y: Array) -> None:
    """Set a KAN of one or two layers to the linear regression of y on x: every edge is straight.

    A ridge towards zero would flatten the field wherever there are no data, and so invent
    resting points there. A ridge towards this carries the data's trend on.
    """
    damped = x.T @ x / len(x) + NETWORK.regression_ridge * x.var() * np.eye(x.shape[1])
    matrix = np.linalg.solve(damped, x.T @ y / len(x)).T
    points = np.linspace(-1, 1, 61) * max(1, NETWORK.straight_margin * np.abs(x).max())
    level, straight = power_curves(network, points, degree=1)
    width = network.widths[-2]
    if len(network.layers) == 2:
        is_wide = width >= x.shape[1]
        inner = np.eye(width, x.shape[1]) if is_wide else np.linalg.svd(matrix)[2][:width]
        set_edges(network.layers[0], inner[..., None] * straight)
        matrix = matrix @ inner.T
    offsets = y.mean(axis=0)[:, None, None] / width
    set_edges(network.layers[-1], matrix[..., None] * straight + offsets * level)


def power_curves(network: KAN, points: Array, degree: int, weights: Array | float = 1.0) -> Array:
    """An edge's weights for each of 1, x, x², ..., by weighted least squares at the points."""
    x = torch.tensor(points)
    features = torch.column_stack([network.basis(x), torch.nn.functional.silu(x)]).numpy()
    powers = np.vander(points, degree + 1, increasing=True)
    return np.linalg.lstsq((features.T * weights).T, (powers.T * weights).T)[0].T


@torch.no_grad()
def set_edges(layer: KANLayer, weights: Array) -> None:
    """The shape is (outputs, inputs, basis functions and then Swish)."""
    layer.basis_weight.copy_(torch.tensor(weights[..., :-1]))
    layer.swish_weight.copy_(torch.tensor(weights[..., -1]))

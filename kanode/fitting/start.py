"""The KAN-ODE that a fit starts from: in the data's units, and close to the best linear model."""

from typing import NamedTuple

import numpy as np
import torch

from kanode.data.trajectory import Array
from kanode.dynamics.field import Scaling
from kanode.dynamics.inputs import input_cubics
from kanode.fitting.hidden import guess_paths
from kanode.fitting.survey import Survey, centre_and_spread, root_mean_square
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN

MOST_PARAMETERS = 1500
# For each attempt: how many standard deviations map to 1, and the hidden nodes for n arguments.
# The first network is narrow and can bend only gently. Later ones have the theorem's 2n + 1.
DESIGNS = (
    (5, lambda n: n + 1),
    (2, lambda n: 2 * n + 3),
    (3, lambda n: 2 * n + 1),
    (1.5, lambda n: 2 * n + 1),
)


class Start(NamedTuple):
    model: ODEModel
    paths: list[Array]
    prior: Array  # The parameters of the linear model, which the ridge pulls towards.


def first_model(
    physics: ODEModel | None,
    survey: Survey,
    learned: list[str],
    time_dependent: bool,
    seed: int,
    attempt: int,
) -> Start:
    names, runs, paths = survey.names, survey.runs, guess_paths(survey, attempt)
    middles, slopes = _secants(survey, paths)
    arguments = middles if time_dependent else middles[:, :-1]
    shift, spread = centre_and_spread(arguments)
    span = max(run.t[-1] - run.t[0] for run in runs)
    rate = np.maximum(root_mean_square(slopes), 0.1 * spread[: len(names)] / span)
    if physics:
        states, inputs, times = np.split(middles, [len(names), -1], axis=1)
        slopes -= np.nan_to_num(physics.rate(states, times[:, 0], inputs if inputs.size else None))
        rate = np.maximum(rate, root_mean_square(slopes))

    (reach, nodes), columns = DESIGNS[attempt], [names.index(name) for name in learned]
    scaling = Scaling(shift, reach * spread, rate[columns])
    grid = 10 if time_dependent and attempt else 5
    affordable = MOST_PARAMETERS // ((len(shift) + len(learned)) * (grid + 1))
    widths = [len(shift), max(1, min(nodes(len(shift)), affordable)), len(learned)]
    network = KAN(widths, grid, init_scale=0.2, seed=len(DESIGNS) * seed + attempt)
    model = ODEModel(
        network,
        known=physics.formulas if physics else None,
        constants=physics.constants if physics else None,
        names=names,
        input_names=runs[0].input_names,
        learned=None if learned == names else learned,
        time_dependent=time_dependent,
        scaling=scaling,
    )
    scatter = model.get_vector()
    make_linear(network, (arguments - shift) / scaling.spread, (slopes / rate)[:, columns])
    prior = model.get_vector()
    count = sum(each.numel() for each in network.parameters())
    model.set_vector(np.concatenate([prior[:count] + scatter[:count], prior[count:]]))
    return Start(model, paths, prior)


def _secants(survey: Survey, paths: list[Array]) -> tuple[Array, Array]:
    """Halfway between each two samples: the states, inputs and time, and the states' slopes."""
    middles, slopes = [], []
    for run, path in zip(survey.runs, paths, strict=True):
        gaps = np.diff(run.t)[:, None]
        cubics, apart = input_cubics(run.t, run.inputs)[:-1], gaps[:, 0] > 0
        inputs = (cubics * (gaps[..., None] / 2) ** np.arange(4)).sum(axis=-1)
        middle = np.hstack([(path[1:] + path[:-1]) / 2, inputs, run.t[:-1, None] + gaps / 2])
        middles.append(middle[apart])
        slopes.append(np.diff(path, axis=0)[apart] / gaps[apart])
    return np.vstack(middles), np.vstack(slopes)


@torch.no_grad()
def make_linear(network: KAN, x: Array, y: Array) -> None:
    """Set a two-layer KAN to the linear regression of y on x, by making every edge straight.

    A ridge towards zero would flatten the field wherever there are no data, and so invent
    resting points there. A ridge towards this carries the data's trend on.
    """
    first, second = network.layers
    damped = x.T @ x / len(x) + 1e-3 * x.var() * np.eye(x.shape[1])
    matrix = np.linalg.solve(damped, x.T @ y / len(x)).T
    width = network.widths[1]
    inner = np.eye(width, x.shape[1]) if width >= x.shape[1] else np.linalg.svd(matrix)[2][:width]

    points = torch.linspace(-1, 1, 61, dtype=torch.float64) * max(1, 1.2 * np.abs(x).max())
    features = torch.column_stack([network.basis(points), torch.nn.functional.silu(points)])
    wanted = torch.stack([points, points**0], 1)
    # The default driver's last digits change from call to call, and a seed must repeat.
    straight, level = torch.linalg.lstsq(features, wanted, driver="gelsd").solution.T
    offsets = np.outer(y.mean(axis=0), np.ones(width) / width)
    for layer, slopes, heights in ((first, inner, 0 * inner), (second, matrix @ inner.T, offsets)):
        weights = (
            torch.tensor(slopes)[..., None] * straight + torch.tensor(heights)[..., None] * level
        )
        layer.basis_weight.copy_(weights[..., :-1])
        layer.swish_weight.copy_(weights[..., -1])

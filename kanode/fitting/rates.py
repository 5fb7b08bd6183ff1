"""A model's rates along paths through the data, without solving anything."""

from collections.abc import Callable

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.model.ode_model import ODEModel


def rates_along(model: ODEModel, runs: list[Trajectory]) -> Callable[[list[Array]], Array]:
    """A function from a path for each run to the model's rates on those paths, end to end."""
    times = np.concatenate([run.t for run in runs])
    inputs = inputs_at_rows(model, runs) if model.input_names else None
    return lambda paths: model.rate(np.vstack(paths), times, inputs)


def inputs_at_rows(model: ODEModel, runs: list[Trajectory]) -> Array:
    """The inputs of all the runs, end to end, with their gaps filled as the solver fills them."""
    return np.vstack([model.input_cubics(run.t, model.columns(run)[1])[..., 0] for run in runs])

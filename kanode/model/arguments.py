"""What a model's network is given along the data."""

import numpy as np
from torch import Tensor

from kanode.data.gaps import filled
from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.dynamics.inputs import input_cubics
from kanode.errors import KanodeError
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN


def kan_of(model: ODEModel) -> KAN:
    """The model's network, for the tools that work only on a KAN."""
    if not isinstance(model, ODEModel) or not isinstance(model.network, KAN):
        raise KanodeError("This needs an ODEModel whose network is a KAN.")
    return model.network


def channel_names(model: ODEModel) -> list[str]:
    """The states or, if they are complex, their real and then their imaginary parts."""
    if not model.complex_states:
        return list(model.names)
    return [f"{part}({name})" for part in ("re", "im") for name in model.names]


def argument_names(model: ODEModel) -> list[str]:
    return channel_names(model) + model.input_names + ["t"] * model.time_dependent


def network_arguments(model: ODEModel, data: Data) -> Array:
    """The states, inputs and time, in the user's units: a row for each time and grid point."""
    blocks = []
    for number, run in enumerate(as_runs(data)):
        states, inputs = _whole_run(model, run, number)
        fields = states.reshape(len(run), model.channels, model.cells).swapaxes(1, 2)
        drives = np.column_stack([inputs, *[run.t] * model.time_dependent])
        blocks.append(np.hstack([np.vstack(list(fields)), drives.repeat(model.cells, axis=0)]))
    return np.vstack(blocks)


def in_network_units(model: ODEModel, arguments: Array) -> Tensor:
    if model.scaling:
        arguments = (arguments - model.scaling.shift) / model.scaling.spread
    return next(kan_of(model).parameters()).new_tensor(arguments)


def _whole_run(model: ODEModel, run: Trajectory, number: int) -> tuple[Array, Array]:
    """Gaps are interpolated. If a state is never measured, the model's simulation stands in."""
    states, inputs = model.columns(run)
    real = model.to_real(states)
    if np.isnan(real).all(axis=0).any():
        if model.starts is None:
            raise KanodeError("The data lack a state, and the model has no start for it: train it.")
        start = model.starts[min(number, len(model.starts) - 1)]
        real = model.to_real(model.solve(start, run.t, inputs))
    return filled(run.t, real, np.zeros(real.shape[1])), input_cubics(run.t, inputs)[..., 0]

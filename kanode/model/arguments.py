"""What a model's network is given along the data."""

import numpy as np
import torch
from torch import Tensor

from kanode.data.gaps import filled
from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.dynamics.algebra import TorchAlgebra
from kanode.dynamics.variables import variables_in
from kanode.errors import KanodeError
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN, KANLayer


def kan_of(model: ODEModel) -> KAN:
    """The model's network, for the tools that work only on a KAN."""
    if not isinstance(model, ODEModel) or not isinstance(model.network, KAN):
        raise KanodeError("This needs an ODEModel whose network is a KAN.")
    if not all(isinstance(layer, KANLayer) for layer in model.network.layers):
        raise KanodeError("This needs a KAN whose layers are all kanode's own.")
    return model.network


def channel_names(model: ODEModel) -> list[str]:
    """The states or, if they are complex, their real and then their imaginary parts."""
    if not model.complex_states:
        return list(model.names)
    return [f"{part}({name})" for part in ("re", "im") for name in model.names]


def argument_names(model: ODEModel) -> list[str]:
    every = channel_names(model) + model.input_names + ["t"] * model.time_dependent
    return model.arguments or every


def network_arguments(model: ODEModel, data: Data) -> Array:
    """What the network sees, in the user's units: a row for each time and grid point."""
    blocks = []
    for run in as_runs(data):
        states, inputs, time = model.split(*map(torch.tensor, (run.t, *_whole_run(model, run))))
        variables = variables_in(TorchAlgebra(states[0]), model.grid, states, inputs, time)
        blocks.append(torch.stack(model.network_arguments(variables), -1).flatten(0, 1).numpy())
    return np.vstack(blocks)


def in_network_units(model: ODEModel, arguments: Array) -> Tensor:
    if model.scaling:
        arguments = (arguments - model.scaling.shift) / model.scaling.spread
    return next(kan_of(model).parameters()).new_tensor(arguments)


def _whole_run(model: ODEModel, run: Trajectory) -> tuple[Array, Array]:
    """Gaps are interpolated. If a state is never measured, the model's simulation stands in."""
    states, inputs = model.columns(run)
    real = model.to_real(states)
    if np.isnan(real).all(axis=0).any():
        if model.starts is None:
            raise KanodeError("The data lack a state, and the model has no start for it: train it.")
        start = model.result.start_of(run)
        if start is None:  # It is another run, so the usual hidden start is only a guess.
            start = filled(run.t, states, model.starts.mean(axis=0))[0]
        real = model.to_real(model.solve(start, run.t, inputs))
    return filled(run.t, real, np.zeros(real.shape[1])), model.input_cubics(run.t, inputs)[..., 0]

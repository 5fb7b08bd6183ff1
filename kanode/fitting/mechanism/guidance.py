"""Pull a solve towards the data, by adding gain * (data - state) to each measured state's rate.

With wrong constants a free solve soon leaves the data, or falls out of step with them, and then
says little about what to change. A guided solve stays near them, and carries the hidden states
along. Its loss has far fewer valleys.
"""

import numpy as np
lazy import sympy

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.measurements import Measurements
from kanode.fitting.mechanism.normal_equations import stretches
from kanode.model.ode_model import ODEModel


def guided_model(model: ODEModel, measured: int) -> ODEModel:
    """The model with two more inputs for each of its first states: a gain and a target."""
    formulas, inputs = model.formulas, list(model.input_names)
    for name in model.names[:measured]:
        inputs += [f"\0gain of {name}", f"\0target of {name}"]
        gain, target, state = map(sympy.Symbol, [*inputs[-2:], name])
        formulas[name] = formulas.get(name, 0) + gain * (target - state)
    constants = dict(model.constants)
    return ODEModel(known=formulas, constants=constants, names=model.names, input_names=inputs)


def guiding_cubics(data: Measurements, strength: float) -> Array:
    """Those inputs. At a strength of one, an error is forgotten in about `data.window` rows."""
    rows, states = data.table.shape
    cubics, order = np.zeros((rows, states, 2, 4)), data.in_series_order
    for series, part in stretches(data.series[order]):
        values, state = order[part], series % states
        first, last = data.rows[values[[0, -1]]]
        t = data.times[first : last + 1]
        target = np.interp(t, data.times[data.rows[values]], data.values[values])
        per_time = 1 / np.where(np.diff(t) > 0, np.diff(t), np.inf)
        cubics[first:last, state, 0, 0] = strength / data.window * per_time
        cubics[first:last, state, 1, :2] = np.transpose([target[:-1], np.diff(target) * per_time])
    return cubics.reshape(rows, -1, 4)

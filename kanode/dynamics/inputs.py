"""Measured inputs between their samples."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.interpolate import PchipInterpolator

from kanode.data.trajectory import Array
from kanode.errors import KanodeError

INTERPOLATIONS = ("auto", "held", "smooth")


def input_cubics(t: Array, inputs: Array, interpolations: Sequence[str] | None = None) -> Array:
    """For each time and input, the cubic in (time - t[row]) that holds until the next time.

    The shape is (times, inputs, 4), with the lowest power first. A "smooth" input is interpolated
    without overshoot, across any gaps. A "held" one keeps each value until the time of the sample
    that shows the next. By default an input is smooth, but a change next to a level stretch is a
    switch, and is held.
    """
    cubics = np.zeros((*inputs.shape, 4))
    for column, values in enumerate(inputs.T):
        measured = ~np.isnan(values)
        if not measured.any():
            raise KanodeError(f"Input {column + 1} has no measured value.")
        how = interpolations[column] if interpolations else "auto"
        cubics[:, column] = _cubics(t, t[measured], values[measured], how)
    return cubics


def _cubics(t: Array, times: Array, values: Array, how: str) -> Array:
    last_at_its_time = np.append(np.diff(times) > 0, True)
    times, values = times[last_at_its_time], values[last_at_its_time]
    cubics = np.zeros((len(t), 4))
    cubics[:, 0] = np.where(t < times[0], values[0], values[-1])
    if len(times) > 1:
        curve = PchipInterpolator(times, values)
        level = np.diff(values) == 0
        before, after = np.append(True, level[:-1]), np.append(level[1:], True)
        # In a signal that is mostly level, every change is a switch.
        switch = (before & after) | (level.mean() > 0.5 and before | after)
        curve.c[
            :3, switch & level.any() if how == "auto" else np.full(len(level), how == "held")
        ] = 0
        inside = (times[0] <= t) & (t < times[-1])
        for power, factorial in enumerate((1, 1, 2, 6)):
            cubics[inside, power] = curve(t[inside], nu=power) / factorial
    return cubics

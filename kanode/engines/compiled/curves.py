"""The networks' fixed functions and their slopes, four inputs at a time.

These mirror `kanode.networks`. Each writes feature k of input i to features[k * count + i], and
the derivative of that feature to the same place in `slopes`.
"""

import math

from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    load,
    low_bits_as_exponent,
    store,
    where_less,
)

_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding this rounds to an integer, and biases it as an exponent.
_LOG2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12))
_RESTART = 12  # Gaussians made from one exponential, before the recurrence could underflow.


@inlined
def clip(x: Lanes, limit: float) -> Lanes:
    """x held within ±limit. NaN stays NaN."""
    x = where_less(limit, x, limit, x)
    return where_less(x, -limit, -limit, x)


@inlined
def exp(x: Lanes) -> Lanes:
    """e**x as 2**k * e**r with |r| < 0.35, good to 14 digits for |x| < 700."""
    rounded = x * (1 / _LOG2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LOG2
    c, r2 = _TAYLOR, r * r
    r4 = r2 * r2  # Three short polynomials run side by side; one long one would not.
    low = (c[0] + c[1] * r) + (c[2] + c[3] * r) * r2
    middle = (c[4] + c[5] * r) + (c[6] + c[7] * r) * r2
    high = (c[8] + c[9] * r) + (c[10] + c[11] * r) * r2
    return (low + (middle + high * r4) * r4) * low_bits_as_exponent(rounded)


@inlined
def tanh_from(decay: Lanes) -> tuple[Lanes, Lanes]:
    """tanh(x) and its slope, given decay = e**(-2x)."""
    z = (1.0 - decay) / (1.0 + decay)
    return z, 1.0 - z * z


@inlined
def normalise_and_swish(
    x: Pointer, count: int, softsign: bool, features: Pointer, slopes: Pointer
) -> None:
    """Feature 0 becomes Swish, and feature 1 the normalised input, for a basis to replace."""
    for i in range(0, count, LANES):
        value = load(x, i)
        decay = exp(0.0 - clip(value, 300.0))  # One exponential serves Swish and tanh.
        sigmoid = 1.0 / (1.0 + decay)
        swish = value * sigmoid
        store(features, i, swish)
        store(slopes, i, sigmoid + swish * (1.0 - sigmoid))
        if softsign:
            shrink = 1.0 / (1.0 + where_less(value, 0.0, 0.0 - value, value))
            z, z_slope = value * shrink, shrink * shrink
        else:
            z, z_slope = tanh_from(decay * decay)
        store(features, count + i, z)
        store(slopes, count + i, z_slope)


@inlined
def gaussians(count: int, grid: int, sharpness: float, features: Pointer, slopes: Pointer) -> None:
    """Replace the normalised inputs by their Gaussians.

    On an even grid each Gaussian is its neighbour times a ratio, and each ratio is the last one
    times a constant. So two exponentials give a dozen Gaussians.
    """
    per_unit = (grid - 1) / 2
    ratio_step = math.exp(-2.0) if sharpness == 1.0 else math.exp(-2 * sharpness)
    for i in range(0, count, LANES):
        position = load(features, i) * per_unit + per_unit
        steepness = load(slopes, i) * (-2 * sharpness * per_unit)
        for first in range(0, grid, _RESTART):
            distance = clip(position - first, 2.0 * _RESTART)
            bump = exp(distance * distance * -sharpness)
            ratio = exp(distance * (2 * sharpness) - sharpness)
            for k in range(first, min(first + _RESTART, grid)):
                store(features, k * count + i, bump)
                store(slopes, k * count + i, bump * distance * steepness)
                bump, ratio, distance = bump * ratio, ratio * ratio_step, distance - 1.0


@inlined
def bsplines(count: int, grid: int, features: Pointer, slopes: Pointer) -> None:
    """Replace the normalised inputs by their cubic B-splines."""
    per_unit = (grid - 1) / 2
    for i in range(0, count, LANES):
        distance = load(features, i) * per_unit + (per_unit + 1)
        steepness = load(slopes, i) * per_unit
        for k in range(grid + 2):
            size = where_less(distance, 0.0, 0.0 - distance, distance)
            outer = where_less(2.0, size, 0.0, 2.0 - size)
            inner = where_less(1.0, size, 0.0, 1.0 - size)
            outer2, inner2 = outer * outer, inner * inner
            falling = (2.0 * inner2 - 0.5 * outer2) * steepness
            store(features, k * count + i, outer2 * outer * (1 / 6) - inner2 * inner * (2 / 3))
            store(slopes, k * count + i, where_less(distance, 0.0, 0.0 - falling, falling))
            distance -= 1.0


@inlined
def activations(x: Pointer, count: int, bend: bool, features: Pointer, slopes: Pointer) -> None:
    """The one feature of an MLP's node: its tanh or, in the input layer, itself."""
    for i in range(0, count, LANES):
        if bend:
            value, slope = tanh_from(exp(clip(load(x, i), 300.0) * -2.0))
            store(features, i, value)
            store(slopes, i, slope)
        else:
            store(features, i, load(x, i))
            store(slopes, i, 1.0)

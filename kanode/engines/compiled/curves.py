"""The networks' fixed functions and their slopes, four inputs at a time.

These mirror `kanode.networks`. Each *block* of four inputs gets `kinds` features, one after the
other: Swish, and then each basis function. `slopes` gets their derivatives, in the same layout.
"""

import math

from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    load,
    low_bits_as_exponent,
    magnitude,
    spread,
    store,
    where_less,
)

_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding this rounds to an integer, and biases it as an exponent.
_BITS = 1 / math.log(2)  # e**x is 2**(x * _BITS).
_TAYLOR = tuple(_BITS**-power / math.factorial(power) for power in range(12))
_RESTART = 12  # Gaussians made from one exponential, before the recurrence could underflow.


@inlined
def clip(x: Lanes, limit: float) -> Lanes:
    """x held within ±limit. NaN stays NaN."""
    x = where_less(limit, x, limit, x)
    return where_less(x, -limit, -limit, x)


@inlined
def exp2(x: Lanes) -> Lanes:
    """2**x, as 2**k * 2**r with whole k and |r| <= 1/2. Good to 14 digits for |x| < 1000."""
    rounded = x + _ROUNDER
    r = x - (rounded - _ROUNDER)
    c, r2 = _TAYLOR, r * r
    r4 = r2 * r2  # Three short polynomials run side by side; one long one would not.
    low = (c[0] + c[1] * r) + (c[2] + c[3] * r) * r2
    middle = (c[4] + c[5] * r) + (c[6] + c[7] * r) * r2
    high = (c[8] + c[9] * r) + (c[10] + c[11] * r) * r2
    return (low + middle * r4 + high * (r4 * r4)) * low_bits_as_exponent(rounded)


@inlined
def tanh_from(decay: Lanes) -> tuple[Lanes, Lanes]:
    """tanh(x) and its slope, given decay = e**(-2x)."""
    z = (1.0 - decay) / (1.0 + decay)
    return z, 1.0 - z * z


@inlined
def swish_and_normalise(
    x: Pointer, blocks: int, kinds: int, softsign: bool, features: Pointer, slopes: Pointer
) -> None:
    """The first feature becomes Swish, and the second the normalised input, for a basis to use."""
    for block in range(blocks):
        value, first = load(x, block * LANES), block * kinds * LANES
        decay = exp2(clip(value, 300.0) * -_BITS)  # One exponential serves Swish and tanh.
        if softsign:
            shrink = 1.0 / (1.0 + magnitude(value))
            z, z_slope = value * shrink, shrink * shrink
        else:
            z, z_slope = tanh_from(decay * decay)
        store(features, first + LANES, z)
        store(slopes, first + LANES, z_slope)
        sigmoid = 1.0 / (1.0 + decay)
        swish = value * sigmoid
        store(features, first, swish)
        store(slopes, first, sigmoid + swish * (1.0 - sigmoid))


@inlined
def gaussians(
    blocks: int, grid: int, sharpness: float, ratio_step: float, features: Pointer, slopes: Pointer
) -> None:
    """Replace the normalised inputs by their Gaussians.

    On an even grid each Gaussian is its neighbour times a ratio, and each ratio is the last one
    times `ratio_step`, exp(-2 sharpness). So two exponentials give a dozen Gaussians.
    """
    per_unit, falloff = (grid - 1) / 2, -sharpness * _BITS
    for block in range(blocks):
        place = (block * (grid + 1) + 1) * LANES
        distance = position = load(features, place) * per_unit + per_unit
        steepness = load(slopes, place) * (-2 * sharpness * per_unit)
        left = grid
        while True:
            if grid > _RESTART:
                distance = clip(position, 2.0 * _RESTART)
            bump = exp2(distance * falloff * distance)
            ratio = exp2(distance * (-2 * falloff) + falloff)
            relative_slope, end = distance * steepness, place + min(left, _RESTART) * LANES
            while place < end:
                store(features, place, bump)
                store(slopes, place, bump * relative_slope)
                bump, ratio = bump * ratio, ratio * ratio_step
                relative_slope, place = relative_slope - steepness, place + LANES
            if left <= _RESTART:
                break
            position, left = position - _RESTART, left - _RESTART


@inlined
def bsplines(blocks: int, grid: int, features: Pointer, slopes: Pointer) -> None:
    """Replace the normalised inputs by their cubic B-splines."""
    per_unit = (grid - 1) / 2
    for block in range(blocks):
        place = (block * (grid + 3) + 1) * LANES
        distance = load(features, place) * per_unit + (per_unit + 1)
        steepness = load(slopes, place) * per_unit
        for _ in range(grid + 2):
            size = magnitude(distance)
            outer = where_less(2.0, size, 0.0, 2.0 - size)
            inner = where_less(1.0, size, 0.0, 1.0 - size)
            outer2, inner2 = outer * outer, inner * inner
            falling = (2.0 * inner2 - 0.5 * outer2) * steepness
            store(features, place, outer2 * outer * (1 / 6) - inner2 * inner * (2 / 3))
            store(slopes, place, where_less(distance, 0.0, 0.0 - falling, falling))
            distance, place = distance - 1.0, place + LANES


@inlined
def activations(x: Pointer, blocks: int, bend: bool, features: Pointer, slopes: Pointer) -> None:
    """The one feature of an MLP's node: its tanh or, in the input layer, itself."""
    for block in range(blocks):
        value, slope = load(x, block * LANES), spread(1.0)
        if bend:
            value, slope = tanh_from(exp2(clip(value, 300.0) * (-2 * _BITS)))
        store(features, block * LANES, value)
        store(slopes, block * LANES, slope)

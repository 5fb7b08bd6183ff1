"""The networks' fixed functions and their slopes, on a tile of inputs at a time.

These mirror `kanode.networks`. A basis writes its values and slopes as `features` lays them out.
"""

import math
from typing import Any

import numpy as np

from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    at,
    low_bits_as_exponent,
    magnitude,
    store_apart,
    where_less,
)

_LOG_2 = math.log(2)
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding this rounds to an integer, and biases it as an exponent.
_NODES = np.polynomial.chebyshev.chebpts1(11) * _LOG_2 / 2
_SERIES = tuple(np.polynomial.polynomial.polyfit(_NODES, np.expm1(_NODES), 10).tolist())
_RESTART = 12  # Gaussians made from one exponential, before the recurrence could underflow.


@inlined
def clip(x: Lanes, limit: float) -> Lanes:
    """x held within ±limit. NaN stays NaN."""
    x = where_less(limit, x, limit, x)
    return where_less(x, -limit, -limit, x)


@inlined
def reduced(x: Lanes) -> tuple[Lanes, Lanes]:
    """2**k and r, where e**x = 2**k * e**r with whole k and |r| < 0.35. For |x| < 700."""
    rounded = x * (1 / _LOG_2) + _ROUNDER
    return low_bits_as_exponent(rounded), x - (rounded - _ROUNDER) * _LOG_2


@inlined
def exp(x: Lanes) -> Lanes:
    """e**x to 15 digits, by a polynomial that meets it at eleven Chebyshev points."""
    (power, r), c = reduced(x), _SERIES
    r2 = r * r  # Two short polynomials run side by side; one long one would not.
    even = 1.0 + r2 * (c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * c[10]))))
    odd = c[1] + r2 * (c[3] + r2 * (c[5] + r2 * (c[7] + r2 * c[9])))
    return (even + r * odd) * power


@inlined
def exp_as_fraction(x: Lanes) -> tuple[Lanes, Lanes]:
    """e**x as the top and bottom of Padé's fraction: half the work, where a division follows."""
    power, r = reduced(x)
    r2 = r * r
    even, odd = 1008.0 + r2 * (112.0 + r2), 504.0 + r2 * (14.0 + r2 * (1 / 30))
    return (even + r * odd) * power, even - r * odd


@inlined
def tanh(x: Lanes) -> Lanes:
    top, bottom = exp_as_fraction(clip(x + x, 600.0))
    return (top - bottom) / (top + bottom)


@inlined
def swish_and_normalised(x: Lanes, softsign: bool) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Swish and its slope, and then the normalised input and its slope."""
    top, bottom = exp_as_fraction(clip(x, 300.0))  # One exponential serves Swish and tanh.
    if softsign:
        shrink = 1.0 / (1.0 + magnitude(x))
        z, z_slope = x * shrink, shrink * shrink
    else:
        top2, bottom2 = top * top, bottom * bottom
        z = (top2 - bottom2) / (top2 + bottom2)
        z_slope = 1.0 - z * z
    sigmoid = top / (top + bottom)
    swish = x * sigmoid
    return swish, sigmoid + swish * (1.0 - sigmoid), z, z_slope


@inlined
def gaussians(op: Any, z: Lanes, z_slope: Lanes, features: Pointer, slopes: Pointer) -> None:
    distance = z * op.per_unit + op.per_unit
    steepness = z_slope * (-2 * op.sharpness * op.per_unit)
    if op.grid <= _RESTART:
        run_of_gaussians(op, op.grid, distance, steepness, features, slopes)
        return
    for first in range(0, op.grid, _RESTART):
        count, place = min(op.grid - first, _RESTART), first * LANES
        near = clip(distance - float(first), 2.0 * _RESTART)
        run_of_gaussians(op, count, near, steepness, at(features, place), at(slopes, place))


@inlined
def run_of_gaussians(
    op: Any, count: int, distance: Lanes, steepness: Lanes, features: Pointer, slopes: Pointer
) -> None:
    """On an even grid each Gaussian is its neighbour times a ratio, and each ratio is the last one
    times `ratio_step`, exp(-2 sharpness). So two exponentials give a dozen Gaussians.
    """
    stride, sharpness, ratio_step = op.feature_count * LANES, op.sharpness, op.ratio_step
    bump = exp(distance * -sharpness * distance)
    ratio = exp(distance * (2 * sharpness) - sharpness)
    relative_slope, place = distance * steepness, 0
    while True:
        store_apart(at(features, place), stride, bump)
        store_apart(at(slopes, place), stride, bump * relative_slope)
        place += LANES
        if place == count * LANES:
            return
        bump, ratio = bump * ratio, ratio * ratio_step
        relative_slope = relative_slope - steepness


@inlined
def bsplines(op: Any, z: Lanes, z_slope: Lanes, features: Pointer, slopes: Pointer) -> None:
    stride, per_unit = op.feature_count * LANES, op.per_unit
    distance, steepness = z * per_unit + (per_unit + 1), z_slope * per_unit
    for place in range(0, stride - LANES, LANES):
        size = magnitude(distance)
        outer = where_less(2.0, size, 0.0, 2.0 - size)
        inner = where_less(1.0, size, 0.0, 1.0 - size)
        outer2, inner2 = outer * outer, inner * inner
        falling = (2.0 * inner2 - 0.5 * outer2) * steepness
        store_apart(
            at(features, place), stride, outer2 * outer * (1 / 6) - inner2 * inner * (2 / 3)
        )
        store_apart(at(slopes, place), stride, where_less(distance, 0.0, 0.0 - falling, falling))
        distance = distance - 1.0

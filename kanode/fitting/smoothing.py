"""A smooth curve through noisy samples, with the amount of smoothing chosen by the data."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg.lapack import dpbsv

from kanode.data.trajectory import Array
from kanode.fitting.thresholds.survey import SMOOTHING


class Smoothed(NamedTuple):
    values: Array
    slopes: Array
    errors: Array  # The samples less the curve, scaled up to the size of the noise. NaN in gaps.


def smooth(t: Array, y: Array, weights: Array | None = None) -> Smoothed:
    """A spline with a penalty on its third derivative, at the times t. `y` may have gaps.

    The penalty is the one of greatest restricted likelihood (REML). For clean data that is
    nearly none, and the spline interpolates. REML can take a few sharp peaks for noise, so a
    smaller penalty wins if cross-validation (GCV) clearly prefers it. Every matrix is banded,
    so the cost is linear.
    """
    known = ~np.isnan(y)
    distinct = np.unique(t[known])
    if len(distinct) < 2 or np.ptp(y[known]) == 0:
        level = np.full(len(t), y[known].mean() if known.any() else np.nan)
        return Smoothed(level, 0 * level, y - level)
    unit, mean = np.median(np.diff(distinct)), y[known].mean()
    sites = (distinct - distinct[0]) / unit
    x = np.clip((t - distinct[0]) / unit, 0, sites[-1])

    degree = 5 if len(sites) > SMOOTHING.quintic_times else min(3, len(sites) - 1)
    order = (degree + 1) // 2
    inner = sites[order : len(sites) - order] if degree > 2 else sites[:0]
    inner = inner[np.diff(inner, prepend=0) > SMOOTHING.closest_knots]
    knots = np.concatenate([[0] * (degree + 1), inner, [sites[-1]] * (degree + 1)])
    weights = np.ones(len(t)) if weights is None else weights / np.median(weights)
    design = sparse.diags_array(weights[known]) @ BSpline.design_matrix(x[known], knots, degree)
    roughness = _roughness(knots, degree, order)
    penalties = np.array(SMOOTHING.penalties)
    targets = weights[known] * (y[known] - mean)
    coefficients, inflation = _most_likely(design, roughness, targets, degree, penalties)
    if inflation < SMOOTHING.stiff and _rings(design @ coefficients - targets):
        light = penalties[: SMOOTHING.light_penalties]
        coefficients, inflation = _most_likely(design, roughness, targets, degree, light)

    curve = BSpline(knots, coefficients, degree)
    values = curve(x) + mean
    return Smoothed(values, curve(x, 1) / unit, (y - values) * inflation)


def _rings(residuals: Array) -> bool:
    """Whether these are not noise, but an oscillation too fast for a stiff spline to follow."""
    lags = range(1, SMOOTHING.echo_lags + 1)
    echo = max(abs(residuals[lag:] @ residuals[:-lag]) for lag in lags)
    chance = SMOOTHING.echo_errors / np.sqrt(len(residuals))
    return echo > max(SMOOTHING.echo, chance) * (residuals @ residuals)


def _roughness(knots: Array, degree: int, order: int) -> sparse.sparray:
    """R such that |R c|² is about the integral of the spline's squared `order`-th derivative."""
    matrix = sparse.eye_array(len(knots) - degree - 1, format="csr")
    for k in range(degree, degree - order, -1):
        knots = knots[1:-1]
        matrix = sparse.diags_array(k / (knots[k:] - knots[:-k])) @ (matrix[1:] - matrix[:-1])
    support = degree - order + 1
    return sparse.diags_array(np.sqrt((knots[support:] - knots[:-support]) / support)) @ matrix


def _most_likely(
    design: sparse.sparray, roughness: sparse.sparray, targets: Array, bands: int, penalties: Array
) -> tuple[Array, float]:
    """The spline's coefficients, and how much larger the noise is than its residuals."""

    def banded(matrix: sparse.sparray) -> Array:
        square = matrix.T @ matrix
        return np.stack([np.pad(square.diagonal(-k), (0, k)) for k in range(bands + 1)])

    fit, rough, right = banded(design), banded(roughness), design.T @ targets
    penalised, count = roughness.shape
    freedom, tiny = len(targets) - (count - penalised), 1e-28 * targets @ targets
    rows = []
    if freedom <= 2:  # Nothing is left to choose by.
        penalties = penalties[:1]
    for penalty in penalties:
        factor, coefficients, failed = dpbsv(fit + penalty * rough, right, lower=True)
        if not failed:
            misfit = np.square(design @ coefficients - targets).sum() + tiny
            total = misfit + penalty * np.square(roughness @ coefficients).sum()
            rows.append((coefficients, np.log(penalty), 2 * np.log(factor[0]).sum(), misfit, total))
    solutions, *columns = zip(*rows, strict=True)
    log_penalty, log_determinant, misfit, total = map(np.array, columns)

    best = np.argmin(freedom * np.log(total) + log_determinant - penalised * log_penalty)
    variance = total[best] / max(freedom, 1)
    if best > 1:
        # The degrees of freedom that each penalty leaves.
        left = np.maximum(len(targets) - count + np.gradient(log_determinant, log_penalty), 1e-9)
        predicted = np.where(
            left > len(targets) * SMOOTHING.least_freedom, misfit / left**2, np.inf
        )
        other = np.argmin(predicted)
        if other < best and predicted[other] < SMOOTHING.validation_gain * predicted[best]:
            best, variance = other, misfit[other] / left[other]
    return solutions[best], np.sqrt(variance * len(targets) / misfit[best])

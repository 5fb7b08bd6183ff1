"""The range of the data: it sets the solver's tolerances, and tells when a model extrapolates."""

import warnings

import numpy as np

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.errors import ExtrapolationWarning

MOST_SEPARATE_RANGES = 32  # More states than this are taken to be samples of one field.


def range_of(values: Array) -> Array:
    """The lowest and highest value in each column; NaN for a column that has none."""
    return np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])


def pooled_cells(field: Field) -> int:
    """How many neighbouring columns are samples of one quantity, and so share a size."""
    is_a_wide_network = field.physics is None and field.channels > MOST_SEPARATE_RANGES
    return field.channels if is_a_wide_network and not field.grid else field.cells


def typical_sizes(values: Array, cells: int = 1, otherwise: Array | None = None) -> Array:
    """The largest size in each column, or in each field of `cells` columns.

    One that is zero or unmeasured takes `otherwise`, or else the smallest of the others.
    """
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(values)))
    sizes = sizes.reshape(-1, cells).max(axis=1).repeat(cells)
    least = sizes[sizes > 0].min() if sizes.any() else 1.0
    return np.where(sizes > 0, sizes, least if otherwise is None else otherwise)


def warn_if_outside(seen: Array, t: Array, values: Array, names: list[str], pooled: bool) -> None:
    """Warn if a column strays from the range that was seen by more than half of that range."""
    if pooled:
        seen = np.broadcast_to(range_of(seen.reshape(-1, 1)), seen.shape)
    low, high = seen
    sizes = typical_sizes(seen, otherwise=typical_sizes(seen).max())
    margin = np.where(high > low, high - low, sizes) / 2
    if (outside := (values < low - margin) | (values > high + margin)).any():
        row, column = np.argwhere(outside)[0]
        warnings.warn(
            f"This simulation extrapolates: {names[column]} is {values[row, column]:.3g} at "
            f"t = {t[row]:.6g}, but the data ran from {low[column]:.3g} to {high[column]:.3g}.",
            ExtrapolationWarning,
            stacklevel=4,
        )


def warn_if_other_times(span: tuple[float, float] | None, t: Array) -> None:
    """For rates that depend on the time, which are known only while the data ran."""
    if span and (t[0] < span[0] or t[-1] > span[1]):
        warnings.warn(
            "This simulation extrapolates: the rates depend on the time, and the data ran from "
            f"t = {span[0]:.10g} to {span[1]:.10g}.",
            ExtrapolationWarning,
            stacklevel=3,
        )

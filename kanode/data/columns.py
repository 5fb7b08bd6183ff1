"""Values that come with names, as in a DataFrame, a Series or a dict, go by those names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kanode.data.trajectory import Array, as_array, as_columns, numbered
from kanode.errors import KanodeError


def labels_of(values: Any) -> list[str]:
    """The names along the last axis. There are none if the values are only numbered."""
    labels = list(values.keys()) if hasattr(values, "keys") else []
    return labels if all(isinstance(label, str) for label in labels) else []


def in_order(values: Any, names: Sequence[str], what: str, prefix: str) -> Array:
    """An array whose last axis follows `names`. Default names, from `prefix`, match any."""
    labels = labels_of(values)
    if labels and set(names) <= set(labels):
        labels = list(names)
    elif labels and not match_by_position(labels, list(names), prefix):
        raise KanodeError(f"{what} has the names {labels}, but the model needs {list(names)}.")
    if not labels:
        return as_array(list(values.values()) if isinstance(values, Mapping) else values, what)
    try:
        return np.stack(np.broadcast_arrays(*(as_array(values[n], what) for n in labels)), axis=-1)
    except ValueError:
        raise KanodeError(f"The columns of {what} must be of one length.") from None


def match_by_position(these: list[str], those: list[str], prefix: str) -> bool:
    """Columns of the same number match by position if either side has only default names."""
    return len(these) == len(those) and numbered(prefix, len(these)) in (these, those)


def input_table(inputs: Any, names: list[str], rows: int) -> Array:
    """A row for each time, and a column for each of a model's inputs."""
    if labels_of(inputs) and names:
        inputs = in_order(inputs, names, "inputs", "input")
    table = np.empty((rows, 0)) if inputs is None else as_columns(inputs, "inputs", rows)
    if table.shape[1] != len(names):
        raise KanodeError(f"The model's inputs are {names}, but {table.shape[1]} were given.")
    return table

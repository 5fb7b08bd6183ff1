"""One run of measurements."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kanode.data.grid import Grid
from kanode.errors import KanodeError

Array = NDArray[Any]


class Trajectory:
    """The states of one run, measured at known times.

    Args:
        t: The times, in order. They may be irregular, and a repeated time is a replicate.
        y: The states, of shape (times, states); NaN means not measured. May be complex.
        names: One name for each state. The default is a DataFrame's columns, or u1, u2, ...
        inputs: Measured inputs that drive the system, of shape (times, inputs).
        input_names: One name for each input.
        label: What to call this run in reports.
        time_label: What `t` measures, such as "days since 1978-01-22".
        sigma: The standard deviation of each measurement's error, if it is known: one number,
            one for each state, or one for each value. NaN means not known.
        grid: A `Grid`, which makes each state a field. `y` is then (times, points), or
            (times, nx, ny), with a last axis if there are several fields, and there is one name
            for each field. `fields` gives that array back, and `y` holds it flat: a column for
            each cell of the first field, then of the second, and so on.
    """

    def __init__(
        self,
        t: ArrayLike,
        y: ArrayLike,
        names: Sequence[str] | None = None,
        inputs: ArrayLike | None = None,
        input_names: Sequence[str] | None = None,
        label: str = "",
        time_label: str = "",
        *,
        sigma: ArrayLike | None = None,
        grid: Grid | None = None,
    ) -> None:
        self.t, self.grid = as_times(t), grid
        if grid is not None:
            y, sigma = _flat_fields(grid, len(self.t), as_array(y, "y"), sigma, names)
        self.y = as_columns(y, "y", len(self.t))
        self.inputs = as_columns(
            np.empty((len(self.t), 0)) if inputs is None else inputs, "inputs", len(self.t)
        )
        self.names = _column_names(names, y, self.y.shape[1] // (grid.cells if grid else 1), "u")
        self.input_names = _column_names(input_names, inputs, self.inputs.shape[1], "input")
        self.label, self.time_label = label, time_label
        self.sigma = None if sigma is None else _as_errors(sigma, self.y)
        if np.isnan(self.y).all():
            raise KanodeError("y holds no measured value.")
        check_distinct(self.names + self.input_names)

    @property
    def fields(self) -> Array:
        """`y` in the shape of the grid, with a last axis if there are several fields."""
        return self.grid.unflatten(self.y) if self.grid else self.y

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: slice | Array) -> Trajectory:
        """The chosen rows, as in ``data[data.t <= 3.5]``."""
        t, y, inputs = self.t[rows], self.y[rows], self.inputs[rows]
        labels = self.input_names, self.label, self.time_label
        sigma = None if self.sigma is None else self.sigma[rows]
        return Trajectory(t, y, self.names, inputs, *labels, sigma=sigma, grid=self.grid)

    def __repr__(self) -> str:
        states = ", ".join(self.names) if len(self.names) <= 8 else f"{len(self.names)} states"
        if self.grid:
            states += f" on {' x '.join(map(str, self.grid.shape))} points"
        unit = f" [{self.time_label}]" if self.time_label else ""
        return f"Trajectory({len(self)} times from {self.t[0]:g} to {self.t[-1]:g}{unit}; {states})"


Data = Trajectory | Sequence[Trajectory]


def as_runs(data: Data) -> list[Trajectory]:
    """One trajectory or several, as a list of runs that measure the same things."""
    runs = list(data) if isinstance(data, list | tuple) else [data]
    trajectories = [run for run in runs if isinstance(run, Trajectory)]
    if not runs or len(trajectories) < len(runs):
        raise KanodeError("The data must be a kanode.Trajectory or a list of them.")
    columns = [run.names + run.input_names for run in trajectories]
    for number, these in enumerate(columns, start=1):
        if these != columns[0]:
            raise KanodeError(f"Run {number} has the columns {these}, but run 1 has {columns[0]}.")
    for number, run in enumerate(trajectories, start=1):
        if run.grid != trajectories[0].grid:
            raise KanodeError(
                f"Run {number} has the grid {run.grid}, but run 1 has {trajectories[0].grid}."
            )
    return trajectories


def as_array(values: Any, what: str) -> Array:
    """A float64 or complex128 copy of a list, array, tensor or DataFrame."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    try:
        if np.asarray(values).dtype.kind in "mM":
            raise TypeError("dates and durations need a unit; kanode.read_csv converts them")
        if np.iscomplexobj(values):
            return np.array(values, dtype=complex, order="C")
        if hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        return np.array(np.ma.filled(np.ma.asarray(values, dtype=float), np.nan), order="C")
    except (TypeError, ValueError) as error:
        raise KanodeError(f"{what} must hold only numbers: {error}.") from None


def as_times(t: ArrayLike) -> Array:
    """Finite times that never run backwards."""
    times = as_array(t, "t")
    if times.ndim == 2 and times.shape[1] == 1:
        times = times[:, 0].copy()
    if times.ndim != 1 or not times.size or np.iscomplexobj(times):
        raise KanodeError(f"t must be a list of real times; it has the shape {times.shape}.")
    if not np.isfinite(times).all():
        row = np.argmin(np.isfinite(times))
        raise KanodeError(f"The time in row {row} (counting from 0) is {times[row]}.")
    if (np.diff(times) < 0).any():
        row = np.argmax(np.diff(times) < 0) + 1
        raise KanodeError(
            f"Time runs backwards in row {row} (counting from 0), from {times[row - 1]:g} to "
            f"{times[row]:g}. Sort the rows or, if a new run starts there, split the data."
        )
    return times


def as_columns(values: ArrayLike, what: str, rows: int) -> Array:
    """A table with one row for each time."""
    table = as_array(values, what)
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or len(table) != rows:
        raise KanodeError(
            f"{what} must have one row for each of the {rows} times; its shape is {table.shape}."
        )
    if np.isinf(table).any():
        row, column = np.argwhere(np.isinf(table))[0]
        raise KanodeError(f"{what} is infinite in row {row}, column {column} (counting from 0).")
    return table


def _flat_fields(
    grid: Grid, times: int, y: Array, sigma: ArrayLike | None, names: Sequence[str] | None
) -> tuple[Array, ArrayLike | None]:
    """Fields and their errors, with a column for each cell of each field."""
    if not isinstance(grid, Grid):
        raise KanodeError(f"grid must be a kanode.Grid; got a {type(grid).__name__}.")
    one = (times, *grid.shape)
    named = 1 if names is None or isinstance(names, str) else len(names)
    if y.shape == (times, named * grid.cells) != one:  # They are flat already.
        if sigma is not None and np.shape(sigma) == (named,):
            sigma = np.repeat(sigma, grid.cells)
        return y, sigma
    if y.shape[: len(one)] != one or y.ndim > len(one) + 1 or not y.size:
        hint = " Put time first." if sorted(y.shape[: len(one)]) == sorted(one) else ""
        raise KanodeError(
            f"With {times} times on this grid, y must have the shape {one}, and a last axis if "
            f"there are several fields; its shape is {y.shape}.{hint}"
        )
    count = y.size // (times * grid.cells)
    if names is not None and named != count:
        raise KanodeError(f"y holds {count} field(s), but there are {named} names: {names}.")

    def flat(values: Array) -> Array:
        return grid.flatten(values.reshape(one if count == 1 else y.shape), count)

    return flat(y), None if sigma is None else flat(_as_errors(sigma, y))


def _as_errors(sigma: ArrayLike, y: Array) -> Array:
    errors = as_array(sigma, "sigma")
    if errors.shape == (len(y),) and y.shape[1:] == (1,):
        errors = errors[:, None]
    try:
        errors = np.broadcast_to(errors, y.shape).copy()
    except ValueError:
        raise KanodeError(f"sigma has the shape {errors.shape}, but y has {y.shape}.") from None
    if np.iscomplexobj(errors) or ((errors <= 0) | np.isinf(errors))[~np.isnan(y)].any():
        raise KanodeError("sigma must be positive and finite, or NaN where it is not known.")
    return errors


def check_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise KanodeError(f"The name {name!r} is used twice.")
        seen.add(name)


def numbered(prefix: str, count: int) -> list[str]:
    """Default names: the prefix alone for one column, and numbered from 1 for more."""
    return [prefix] if count == 1 else [f"{prefix}{i + 1}" for i in range(count)]


def _column_names(given: Sequence[str] | None, table: Any, count: int, prefix: str) -> list[str]:
    if given is None:
        labels = list(getattr(table, "columns", [getattr(table, "name", None)]))
        named = all(isinstance(label, str) for label in labels)
        return labels if named else numbered(prefix, count)
    names = [given] if isinstance(given, str) else [str(name) for name in given]
    if len(names) != count:
        raise KanodeError(f"There are {count} columns but {len(names)} names: {names}.")
    return names

"""Read snapshots of a field: from a table with a row for each time and point, or an .npz file."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kanode.data.csv import Reading, read_csv
from kanode.data.grid import DIRECTIONS, Grid
from kanode.data.trajectory import Array, Trajectory, as_array
from kanode.errors import KanodeError
from kanode.files import PathLike

MOST_VALUES = 25_000_000  # As many as a table may have.
UNEVEN = 0.02  # Of a spacing: more than the rounding of printed positions.


def read_fields(
    path: PathLike | pd.DataFrame,
    space: str | Sequence[str] | None = None,
    boundary: str | Sequence[Any] | None = None,
    *,
    time: str | None = None,
    states: str | Sequence[str] | None = None,
    **table: Any,
) -> Reading:
    """One run of fields on an even grid, in a list whose `notes` say how it was read.

    A table has a row for each time and point, in any order; a row that is left out is a gap. An
    .npz file has the times, the positions along each axis, and an array of shape (times, points)
    or (times, nx, ny) for each field. Either may hold 25 million values.

    Args:
        path: An .npz file, or a table as `read_csv` takes it.
        space: The names of the positions. The default is "x", and "y" too if an .npz file has it.
        boundary: As for `Grid`. The default is "periodic", if the two ends of the data join up.
        time: The name of the times. In an .npz file the default is "t".
        states: The fields. The default is everything else.
        table: More options of `read_csv`.
    """
    axes = [space] if isinstance(space, str) else list(space or [])
    names = [states] if isinstance(states, str) else list(states or [])
    if len(axes) > len(DIRECTIONS):
        raise KanodeError(f"A grid has one dimension or two; space (--space) names {axes}.")
    if not isinstance(path, pd.DataFrame) and Path(path).suffix.lower() == ".npz":
        t, positions, fields = _from_arrays(_arrays_in(path), time or "t", axes, names)
        notes, label = [], time or ""
    else:
        axes = axes or ["x"]
        reading = read_csv(path, time, names and axes + names or None, one_run=True, **table)
        t, positions, fields = _from_rows(reading[0], axes)
        notes, label = reading.notes, reading[0].time_label
    y = np.stack(list(fields.values()), axis=-1)
    grid = _grid(positions, boundary or "periodic")
    if boundary is None:
        _check_ends_join(y, list(positions))
    sizes = " x ".join(map(str, grid.shape))
    notes.append(f"{', '.join(positions)}: a grid of {sizes} points, with {grid.boundary} ends.")
    return Reading([Trajectory(t, y, list(fields), time_label=label, grid=grid)], notes)


type _Parts = tuple[Array, dict[str, Array], dict[str, Array]]  # Times, positions and fields.


def _arrays_in(path: PathLike) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > 16 * MOST_VALUES:
            raise KanodeError(f"{os.fspath(path)} holds more than {MOST_VALUES:,} values.")
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise KanodeError(f"Cannot read {os.fspath(path)} as NumPy arrays: {error}") from None


def _from_arrays(
    arrays: Mapping[str, Array], time: str, axes: list[str], names: list[str]
) -> _Parts:
    axes = axes or ["x", "y"][: 1 + ("y" in arrays and arrays["y"].ndim == 1)]
    names = names or [
        name for name, each in arrays.items() if name not in (time, *axes) and each.ndim > 1
    ]
    if missing := [name for name in (time, *axes, *names) if name not in arrays]:
        raise KanodeError(
            f"The file has no array {missing[0]!r}; it has {list(arrays)}. Name the times, the "
            "positions and the fields with time=, space= and states= (--time, --space, --states)."
        )
    t, *positions = (as_array(arrays[name], name).ravel() for name in (time, *axes))
    shape = (len(t), *map(len, positions))
    if not names:
        raise KanodeError(f"The file has no field: an array of the shape {shape}.")
    for name in names:
        if arrays[name].shape != shape:
            wanted = f"{', '.join([time, *axes])} need {shape}"
            raise KanodeError(f"{name} has the shape {arrays[name].shape}, but {wanted}.")
    rising = np.ix_(np.arange(len(t)), *map(np.argsort, positions))
    fields = {name: as_array(arrays[name], name)[rising] for name in names}
    return t, dict(zip(axes, map(np.sort, positions), strict=True)), fields


def _from_rows(rows: Trajectory, axes: list[str]) -> _Parts:
    columns = dict(zip(rows.names, rows.y.T, strict=True))
    if not set(axes) < set(columns):
        raise KanodeError(
            f"A table of fields needs the positions {axes} and at least one more column; it has "
            f"{rows.names}. Name the positions with space= (--space)."
        )
    keys = [rows.t, *map(columns.pop, axes)]
    if np.isnan(keys).any():
        raise KanodeError(f"Every row needs its {' and '.join(axes)}.")
    values, places = zip(*(np.unique(key, return_inverse=True) for key in keys), strict=True)
    shape = tuple(map(len, values))
    if prod(shape) * len(columns) > MOST_VALUES:
        raise KanodeError(f"These times and positions make a grid of {shape}, which is too large.")
    cells, counts = np.unique(np.ravel_multi_index(places, shape), return_counts=True)
    if counts.max() > 1:
        twice = np.unravel_index(cells[counts.argmax()], shape)
        where = ", ".join(
            f"{name} = {each[i]:g}"
            for name, each, i in zip(["t", *axes], values, twice, strict=True)
        )
        raise KanodeError(
            f"There are {counts.max()} rows at {where}. A file holds one run; in two dimensions, "
            "name both positions with space= (--space)."
        )
    fields = {name: np.full(shape, np.nan) for name in columns}
    for name, field in fields.items():
        field[places] = columns[name]
    return values[0], dict(zip(axes, values[1:], strict=True)), fields


def _grid(positions: Mapping[str, Array], boundary: str | Sequence[Any]) -> Grid:
    extents = []
    for name, x in positions.items():
        if len(x) < 3 or np.iscomplexobj(x):
            raise KanodeError(f"{name} must have at least 3 real positions.")
        spacing = (x[-1] - x[0]) / (len(x) - 1)
        if not np.abs(x - np.linspace(x[0], x[-1], len(x))).max() <= UNEVEN * spacing:
            raise KanodeError(
                f"The positions {name} are not evenly spaced: their steps run from "
                f"{np.diff(x).min():g} to {np.diff(x).max():g}. List every point of an even grid, "
                "and leave empty what was not measured."
            )
        extents.append((x[0], x[-1], len(x)))

    def build() -> Grid:
        return Grid(*(extents[0] if len(extents) == 1 else zip(*extents, strict=True)), boundary)  # type: ignore

    # A periodic grid stops one spacing after its last point.
    extents = [
        (start, stop + periodic * (stop - start) / (points - 1), points)
        for (start, stop, points, _), periodic in ((axis, axis.periodic) for axis in build().axes)
    ]
    return build()


def _check_ends_join(y: Array, axes: list[str]) -> None:
    """On a periodic grid, the step from the last point to the first is like those beside it."""
    for number, name in enumerate(axes, start=1):
        edge = np.moveaxis(y, number, 0)[[-2, -1, 0, 1]]
        before, across, after = np.nansum(np.abs(np.diff(edge, axis=0)).reshape(3, -1), axis=1)
        held = np.ptp(edge[1:3], axis=1).max() < 1e-9 * (before + after)
        if across > 2 * (before + after) or across < 0.01 * (before + after) or held:
            raise KanodeError(
                f"The field does not look periodic in {name}, so give its boundary= (--boundary): "
                "dirichlet if its ends are held, neumann if nothing flows through them, or "
                "periodic. A periodic grid leaves out the last point if that repeats the first."
            )

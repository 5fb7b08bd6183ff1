"""Refuse at once a field that `fit` cannot learn from, or could not finish."""

import numpy as np

from kanode.data.grid import DIRECTIONS, Grid
from kanode.data.trajectory import Trajectory
from kanode.errors import KanodeError
from kanode.fitting.thresholds.fields import FIELDS


def check_field_limits(runs: list[Trajectory], grid: Grid) -> None:
    first, most_points = runs[0], FIELDS.most_points[len(grid.shape) - 1]
    sizes = {
        "fields (a complex one counts as two)": (
            len(first.names) * (1 + any(np.iscomplexobj(run.y) for run in runs)),
            FIELDS.most_fields,
        ),
        "points along an axis": (max(grid.shape), most_points),
        "snapshots": (sum(map(len, runs)), FIELDS.most_snapshots),
        "runs": (len(runs), FIELDS.most_runs),
        "values": (sum(run.y.size for run in runs), FIELDS.most_values),
    }
    for what, (size, most) in sizes.items():
        if size > most:
            raise KanodeError(
                f"A fit to a field takes at most {most:,} {what}; there are {size:,}."
            )
    if min(grid.shape) < FIELDS.fewest_points:
        raise KanodeError(
            f"The grid is too coarse: derivatives in space need at least {FIELDS.fewest_points} "
            f"points along each axis, and it has {min(grid.shape)}."
        )
    if first.input_names:
        raise KanodeError("A fit to a field takes no inputs. Write them into known=, in x and t.")
    if taken := sorted({"t", *DIRECTIONS[: len(grid.shape)]} & set(first.names)):
        raise KanodeError(f"In a PDE, {taken[0]} is a position or the time, so rename that field.")
    for number, run in enumerate(runs, start=1):
        measured = ~np.isnan(run.y).reshape(len(run), len(run.names), -1).all(axis=2)
        for name, rows in zip(run.names, measured.T, strict=True):
            if len(np.unique(run.t[rows])) < 2:
                raise KanodeError(
                    f"Run {number} must measure {name} at two different times or more."
                )
    values = np.vstack([run.y for run in runs]).reshape(-1, len(first.names), grid.cells)
    if not np.nanstd(values, axis=(0, 2)).any():
        raise KanodeError("The field has the same value everywhere, so it holds no law.")

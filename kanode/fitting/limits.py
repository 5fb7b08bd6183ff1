"""What the automatic fits can take."""

import numpy as np

from kanode.data.trajectory import Trajectory
from kanode.errors import KanodeError

MOST_ROWS = 1_000_000
MOST_COLUMNS = 20


def check_limits(runs: list[Trajectory], states: int) -> None:
    """Refuse data that the automatic fits cannot use, before any work is done."""
    rows, columns = sum(map(len, runs)), states + len(runs[0].input_names)
    if rows > MOST_ROWS:
        raise KanodeError(f"There are {rows:,} rows; the limit is {MOST_ROWS:,}. Thin the data.")
    if columns > MOST_COLUMNS:
        raise KanodeError(
            f"There are {columns} states and inputs; the limit is {MOST_COLUMNS}. Choose fewer, "
            "or for a field on a grid use ODEModel and train."
        )
    if any(np.iscomplexobj(run.y) for run in runs):
        raise KanodeError("This needs real states: give real and imaginary parts as two columns.")
    intervals = sum(len(np.unique(run.t)) - 1 for run in runs)
    if intervals < 3:
        raise KanodeError(f"A fit needs at least 4 different times; there are {intervals + 1}.")
    never_measured = np.all([np.isnan(run.y).all(axis=0) for run in runs], axis=0)
    for name in np.array(runs[0].names)[never_measured]:
        raise KanodeError(f"{str(name)!r} has no values. Leave it out, and add a hidden state.")

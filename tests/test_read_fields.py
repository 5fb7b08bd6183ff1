"""Fields from tables and .npz files."""

import numpy as np
import pandas as pd
import pytest

from kanode import Grid, KanodeError
from kanode.data.fields import read_fields

T, X = np.arange(4) / 2, np.arange(16) / 8
U = np.sin(np.pi * (X - T[:, None] / 3))


def long_table():
    return pd.DataFrame({"t": np.repeat(T, 16), "x": np.tile(X, 4), "u": U.ravel()})


def test_a_table_in_any_order_with_a_row_left_out(tmp_path):
    long_table().drop(index=21).sample(frac=1, random_state=0).to_csv(
        tmp_path / "u.csv", index=False
    )
    (run,) = read_fields(tmp_path / "u.csv", "x")
    assert (run.grid, run.names) == (Grid(0, 2, 16), ["u"])
    assert np.argwhere(np.isnan(run.y)).tolist() == [[1, 5]]
    assert np.nanmax(np.abs(run.y - U)) < 1e-12


def test_arrays_in_two_dimensions(tmp_path):
    u = np.random.default_rng(0).random((4, 16, 5))
    np.savez(tmp_path / "u.npz", t=T, x=X, y=np.arange(5)[::-1], u=u, v=2 * u)
    (run,) = read_fields(tmp_path / "u.npz", boundary=("periodic", "neumann"))
    assert run.grid == Grid((0, 0), (2, 4), (16, 5), ("periodic", "neumann"))
    assert (run.fields[..., 1] == 2 * u[..., ::-1]).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"u": U.T}, r"shape \(16, 4\), but t, x need \(4, 16\)"),
        ({"x": X**2}, "not evenly spaced"),
        ({"u": U + 5 * X}, "does not look periodic"),
        ({"u": np.hstack([U[:, :-1], U[:, :1]])}, "repeats the first"),
        ({"u": np.array([{}], object)}, "Cannot read"),
    ],
)
def test_wrong_arrays_are_refused(tmp_path, changes, cause):
    np.savez(tmp_path / "u.npz", **{"t": T, "x": X, "u": U} | changes)
    with pytest.raises(KanodeError, match=cause):
        read_fields(tmp_path / "u.npz")


def test_a_repeated_point_is_refused():
    with pytest.raises(KanodeError, match="2 rows at t = 0, x = 0"):
        read_fields(pd.concat([long_table(), long_table()[:1] * 1.0]))

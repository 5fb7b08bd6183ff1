"""Grids, their differences, and fields as data."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from kanode import Grid, KanodeError, Trajectory
from kanode.data.trajectory import as_runs

# For each pair of ends on [0, 1], the wavenumber and phase of a sine that fits them.
WAVES = {
    "periodic": (4 * np.pi, 0.3),
    "neumann": (3 * np.pi, np.pi / 2),
    "dirichlet": (3 * np.pi, 0),
    ("dirichlet", "neumann"): (2.5 * np.pi, 0),
}


@pytest.mark.parametrize("order", [2, 4, 8])
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
@pytest.mark.parametrize("boundary", WAVES, ids=str)
def test_differences_have_the_order_asked_for(boundary, degree, order):
    (k, phase), errors, spacings = WAVES[boundary], [], []
    for points in (24, 48):
        grid = Grid(0, 1, points, boundary, order)
        ours = grid.derivative("x" * degree) @ (2 + np.sin(k * grid.x + phase))
        error = ours - k**degree * np.sin(k * grid.x + phase + degree * np.pi / 2)
        narrowed = "dirichlet" in grid.ends and degree <= 2
        errors.append(np.abs(error[4:-4] if narrowed else error * grid.moving).max())
        spacings.append(grid.spacing)
    assert np.diff(np.log(errors)) / np.diff(np.log(spacings)) == pytest.approx(order, abs=0.3)


def test_the_default_is_the_three_point_stencil():
    second = Grid(0, 3, 4, ("dirichlet", "neumann")).derivative("xx").toarray()
    assert second.tolist() == [[-2, 2, 0, 0], [1, -2, 1, 0], [0, 1, -2, 1], [0, 0, 2, -2]]


def test_stencils_narrow_towards_a_fixed_end():
    grid = Grid(0, 1, 12, "dirichlet", order=8)
    assert (grid.derivative("xx") @ grid.x**3)[1:-1] == pytest.approx(6 * grid.x[1:-1])


@pytest.mark.parametrize("boundary", WAVES, ids=str)
def test_a_stencil_may_be_wider_than_its_grid(boundary):
    grid = Grid(0, 1, 3, boundary, order=12)
    assert grid.derivative("xxxx") @ np.ones(3) == pytest.approx(0, abs=1e-9)


def test_two_dimensions():
    grid = Grid((0, 0), (2 * np.pi, np.pi), (32, 24), ("periodic", "neumann"), order=8)
    x, y = grid.positions.values()
    u = np.sin(x) * np.cos(2 * y)
    assert (grid.shape, grid.cells, len(grid.derivatives)) == ((32, 24), 768, 14)
    assert grid.derivative("xy") @ u == pytest.approx(-2 * np.cos(x) * np.sin(2 * y), abs=1e-6)
    assert grid.derivative("yy") @ u == pytest.approx(-4 * u, abs=1e-6)
    assert Grid((0, 0), (1, 1), (4, 5), "dirichlet").moving.sum() == 2 * 3


def test_a_grid_survives_json():
    grid = Grid(np.zeros(2), (1, 2), np.array([4, 5]), ["periodic", ["dirichlet", "neumann"]], 6)
    assert {Grid(**json.loads(json.dumps(asdict(grid))))} == {grid}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((0, 0), (1, 1), 8), "each a pair"),
        (((0,) * 3, (1,) * 3, (8,) * 3), "one dimension or two"),
        (((0, 1), (1, 1), (8, 8)), "start < stop"),
        ((0, 1, 8, "periodic", 3), "order"),
        ((0, 1, 8, None), "boundary"),
    ],
)
def test_a_wrong_grid_is_refused(arguments, cause):
    with pytest.raises(KanodeError, match=cause):
        Grid(*arguments)


def test_fields_are_held_flat_and_given_back_in_shape():
    grid, y = Grid((0, 0), (1, 1), (4, 5)), np.random.default_rng(0).random((3, 4, 5, 2))
    data = Trajectory([0, 1, 2], y, ["u", "v"], grid=grid, sigma=[0.1, 0.2])[1:]
    assert (data.fields == y[1:]).all()
    assert (data.y[:, 20:] == y[1:, :, :, 1].reshape(2, 20)).all()
    assert data.sigma[0].tolist() == [0.1] * 20 + [0.2] * 20
    assert repr(data).endswith("u, v on 4 x 5 points)")
    assert Trajectory([0, 1, 2], y[..., :1], grid=grid).names == ["u"]


@pytest.mark.parametrize(
    ("shape", "names", "cause"),
    [
        ((8, 3), None, "Put time first"),
        ((3, 16), None, r"must have the shape \(3, 8\)"),
        ((3, 8, 2), ["u"], "2 field"),
        ((3, 8), ["u", "v"], "1 field"),
    ],
)
def test_a_wrong_shape_is_refused(shape, names, cause):
    with pytest.raises(KanodeError, match=cause):
        Trajectory([0, 1, 2], np.ones(shape), names, grid=Grid(0, 1, 8))


def test_runs_share_one_grid():
    with pytest.raises(KanodeError, match="Run 2 has the grid"):
        as_runs([Trajectory([0], np.ones((1, 8)), grid=Grid(0, stop, 8)) for stop in (1, 2)])

"""The method of lines against exact solutions, and learning on a grid."""

import numpy as np
import pytest
import torch
from systems import relative_error

import kanode
from kanode import KAN, Grid, LevenbergMarquardt, ODEModel, Solver, Trajectory

T = np.linspace(0, 0.2, 5)

# For each pair of ends on [0, 1]: a steady part, and a mode with its wavenumber.
HEAT = {
    "periodic": (lambda x: 1 + 0 * x, np.sin, 2 * np.pi),
    "dirichlet": (lambda x: 2 - 3 * x, np.sin, np.pi),
    "neumann": (lambda x: 1 + 0 * x, np.cos, np.pi),
    ("dirichlet", "neumann"): (lambda x: 2 + 0 * x, np.sin, np.pi / 2),
    ("neumann", "dirichlet"): (lambda x: 2 + 0 * x, np.cos, np.pi / 2),
}


def heat_error(boundary, points, solver=None):
    grid, (steady, wave, k) = Grid(0, 1, points, boundary), HEAT[boundary]
    exact = steady(grid.x) + np.outer(np.exp(-0.1 * k**2 * T), wave(k * grid.x))
    ours = ODEModel(known="0.1*u_xx", grid=grid).simulate(exact[0], T, solver=solver)
    return np.abs(ours - exact).max(), grid.spacing


@pytest.mark.parametrize("boundary", HEAT, ids=str)
def test_heat_converges_at_second_order(boundary):
    (coarse, wide), (fine, narrow) = heat_error(boundary, 21), heat_error(boundary, 41)
    assert fine < 1e-3
    assert np.log(coarse / fine) / np.log(wide / narrow) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("boundary", HEAT, ids=str)
def test_the_torch_engine_has_the_same_ends(boundary):
    with_torch = heat_error(boundary, 11, Solver(engine="torch", rtol=1e-9, atol=1e-11))
    assert with_torch == pytest.approx(heat_error(boundary, 11), rel=1e-4)


def test_a_wave_travels_to_the_right():
    grid = Grid(0, 1, 200)
    exact = np.sin(2 * np.pi * (grid.x - T[:, None]))
    assert relative_error(ODEModel(known="-u_x", grid=grid).simulate(exact[0], T), exact) < 1e-3


def test_nothing_flows_through_neumann_ends():
    grid = Grid(0, 1, 30, "neumann")
    start = np.random.default_rng(0).random(30)
    totals = np.trapezoid(ODEModel(known="u_xx", grid=grid).simulate(start, T), grid.x)
    assert totals == pytest.approx(totals[0], rel=1e-9)


def test_a_learned_source_leaves_dirichlet_ends_alone():
    model = ODEModel(KAN([1, 1], init_scale=1), known="u_xx", grid=Grid(0, 1, 9, "dirichlet"))
    field = model.simulate(np.linspace(1, 2, 9), T)
    assert (field[:, [0, -1]] == [1, 2]).all()
    assert np.abs(field[-1] - field[0]).max() > 1e-3


def plane_wave(grid, amplitude, t):
    """An exact solution of the Schrödinger equation after central differences."""
    dispersion = (np.cos(grid.spacing) - 1) / grid.spacing**2
    return amplitude * np.exp(1j * (grid.x + (amplitude**2 + dispersion) * t[:, None]))


def test_complex_states_in_a_formula():
    grid = Grid(0, 2 * np.pi, 16)
    model = ODEModel(known="0.5j*u_xx + 1j*abs(u)**2*u", grid=grid, complex_states=True)
    exact = plane_wave(grid, 1.5, 5 * T)
    assert relative_error(model.simulate(exact[0], 5 * T), exact) < 1e-8


def test_constants_are_fitted_to_complex_data():
    grid = Grid(0, 2 * np.pi, 16)
    runs = [Trajectory(T, plane_wave(grid, amplitude, T)) for amplitude in (1, 1.5)]
    known, guesses = "1j*a*u_xx + 1j*b*abs(u)**2*u", {"a": 1, "b": 2}
    model = ODEModel(known=known, constants=guesses, grid=grid, complex_states=True)
    kanode.train(model, runs, LevenbergMarquardt(epochs=30))
    assert model.constants == pytest.approx({"a": 0.5, "b": 1}, rel=1e-4)


def test_a_known_term_in_torch_trains_as_its_formula_does():
    grid = Grid(0, 1, 8)
    start = 0.5 + 0.4 * np.sin(2 * np.pi * grid.x)
    data = Trajectory(T, ODEModel(known="0.02*u_xx + u*(1 - u)", grid=grid).simulate(start, T))

    def diffusion(t, u):
        return 0.02 * (torch.roll(u, 1, -1) - 2 * u + torch.roll(u, -1, -1)) / grid.spacing**2

    losses = []
    for known in (diffusion, "0.02*u_xx"):
        model = ODEModel(KAN([1, 1]), known=known, grid=grid)
        tight = Solver(rtol=1e-9, atol=1e-11)
        losses.append(kanode.train(model, data, kanode.Adam(0.02, epochs=6), solver=tight).loss)
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    assert losses[0][-1] < losses[0][0] / 2


def test_a_users_own_source_term_in_ten_lines():
    grid = Grid(0, 1, 30, "neumann")
    t, start = np.linspace(0, 4, 21), 0.5 + 0.45 * np.cos(np.pi * grid.x)
    truth = ODEModel(known="0.005*u_xx + 4*u*(1 - u)*(u - 0.3)", grid=grid)
    data = Trajectory(t, truth.simulate(start, t))

    model = ODEModel(KAN([1, 1], grid=10), known="0.005*u_xx", grid=grid)
    kanode.train(model, data, LevenbergMarquardt(epochs=50))
    law = kanode.find_formula(model, data)

    source = law.equations["u"].subs("u_xx", 0).as_poly()
    assert np.array(source.all_coeffs(), float) == pytest.approx([-4, 5.2, -1.2, 0], rel=1e-4)
    other = 0.5 + 0.3 * np.cos(2 * np.pi * grid.x)
    assert relative_error(model.simulate(other, t), truth.simulate(other, t)) < 1e-2

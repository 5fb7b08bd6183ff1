"""The paper's PDEs against exact solutions, and what the stored runs must show."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from systems import relative_error

from kanode import Grid
from kanode.dynamics.formula import parse_formula
from kanode.paper.pde import controls, formulas, surrogates
from kanode.paper.pde.problems import (
    ALLEN_CAHN,
    ALLEN_CAHN_SOURCE,
    BURGERS,
    BURGERS_AS_PRINTED,
    FISHER,
    SCHRODINGER,
    SLOW_FISHER,
    exact_burgers,
)
from kanode.paper.pde.sources import coefficient_error
from kanode.paper.results import obtain

SEEDS = range(3)


def name(problem):
    return problem.name


def test_fisher_carries_the_exact_travelling_wave():
    """The front of Ablowitz and Zeppetella, on a domain wide enough to hide its ends."""
    width, speed = math.sqrt(6 * 0.2), 5 * math.sqrt(0.2 / 6)
    wide = Grid(-20, 20, 801, "neumann")
    problem = replace(FISHER, profile=f"(1 + exp(x/{width}))**-2", grid=wide)
    exact = (1 + np.exp((wide.x - speed * problem.times[:, None]) / width)) ** -2
    assert np.abs(problem.data.y - exact).max() < 2e-4


def test_allen_cahn_without_diffusion_is_exact():
    data = replace(ALLEN_CAHN, operator="0").data
    start, decay = data.y[0], np.exp(-10 * data.t[:, None])
    assert relative_error(data.y, start / np.sqrt(decay + start**2 * (1 - decay))) < 1e-8


def test_allen_cahn_holds_the_exact_interface_still():
    """With the wrong sign or size of diffusion, it would move."""
    profile, narrow = f"tanh(x*{math.sqrt(5 / 2e-4)})", Grid(-0.05, 0.05, 201, "neumann")
    field = replace(ALLEN_CAHN_SOURCE, profile=profile, grid=narrow).solve([0, 1])
    assert np.abs(field[1] - field[0]).max() < 1e-3


def test_burgers_converges_to_the_cole_hopf_solution():
    fine, t = replace(BURGERS, operator=BURGERS_AS_PRINTED), [0, 0.3, 0.6]
    errors = []
    for points in (801, 1601):
        problem = replace(fine, grid=Grid(-1, 1, points, "dirichlet"))
        errors.append(relative_error(problem.solve(t)[1:], exact_burgers(problem.x, t[1:])))
    assert errors[1] < 1e-3
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.2)


def test_the_burgers_data_are_upwind_differences():
    def upwind(t, u):
        behind, ahead = np.diff(u)[:-1] / 0.05, np.diff(u)[1:] / 0.05
        carried = u[1:-1] * np.where(u[1:-1] > 0, behind, ahead)
        return np.pad(0.01 / np.pi * (ahead - behind) / 0.05 - carried, 1)

    data = BURGERS.data
    scipy = solve_ivp(upwind, (0, 0.9), data.y[0], t_eval=data.t.round(9), rtol=1e-10, atol=1e-12)
    assert relative_error(data.y, scipy.y.T) < 1e-7


def test_schrodinger_converges_to_the_exact_breather():
    """The two-soliton solution of Satsuma and Yajima, on a domain wide enough to hide its ends."""
    errors, t = [], np.array([[0], [0.4], [0.8]])
    for points in (200, 400):
        problem = replace(SCHRODINGER, grid=Grid(-10, 10, points))
        x = problem.x
        above = 4 * np.exp(0.5j * t) * (np.cosh(3 * x) + 3 * np.exp(4j * t) * np.cosh(x))
        exact = above / (np.cosh(4 * x) + 4 * np.cosh(2 * x) + 3 * np.cos(4 * t))
        errors.append(relative_error(problem.solve(t.ravel()), exact))
    assert errors[1] < 2e-2
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize(
    "problem, inputs, snapshots", [(BURGERS, 41, 5), (SCHRODINGER, 402, 8), (ALLEN_CAHN, 41, 5)]
)
def test_snapshots_have_the_papers_size_and_times(problem, inputs, snapshots):
    assert problem.inputs == inputs
    assert problem.data.t[1:] == pytest.approx(0.1 + 0.2 * np.arange(snapshots))
    assert set(problem.data.t) & set(problem.unseen.t) == {0}


@pytest.mark.parametrize(
    "formula, error",
    [
        ("u*(1 - u)", 0),
        ("1.01*u - 0.98*u**2", 0.02),
        ("u", math.inf),
        ("u - u**2 + 1e-9", math.inf),
    ],
)
def test_a_formula_must_have_just_the_true_terms(formula, error):
    assert coefficient_error(parse_formula(formula), FISHER) == pytest.approx(error)


@pytest.mark.parametrize("problem", [FISHER, SLOW_FISHER, ALLEN_CAHN_SOURCE], ids=name)
def test_our_recipe_finds_each_coefficient_within_a_ten_thousandth(problem):
    runs = [formulas.recipes(problem, seed)[formulas.OURS] for seed in SEEDS]
    for result in obtain(runs).of(runs):
        assert coefficient_error(parse_formula(result.details["after"]), problem) < 1e-4


@pytest.mark.parametrize("problem", controls.TITLES, ids=name)
def test_our_recipe_halves_the_error_of_cubic_interpolation(problem):
    runs = [surrogates.our_run(problem, seed) for seed in SEEDS]
    stored = obtain(runs).items()
    for run, result in [*stored, (runs[0], runs[0].compute())]:
        assert run.unseen_error(result) <= surrogates.cubic_error(problem) / 2


@pytest.mark.parametrize("problem", controls.TITLES, ids=name)
def test_the_reach_is_the_one_that_the_rehearsal_chooses(problem):
    runs = surrogates.rehearsal_runs(problem)
    assert problem not in [run.problem for run in runs]
    table = controls.rehearsal_table(problem, obtain(runs))
    assert table["mean"].idxmin() == surrogates.our_run(problem, 0).reach

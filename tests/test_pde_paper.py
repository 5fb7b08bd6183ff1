"""The paper's PDEs against exact solutions, and what the stored runs must show."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from systems import relative_error

from kanode import Grid
from kanode.paper.laws import FormulaRun, coefficient_error, parsed
from kanode.paper.pde import controls, sources, surrogates
from kanode.paper.pde.problems import (
    ALLEN_CAHN,
    ALLEN_CAHN_SOURCE,
    BURGERS,
    BURGERS_AS_PRINTED,
    FISHER,
    SCHRODINGER,
    exact_burgers,
)
from kanode.paper.results import obtain
from kanode.paper.seeds import SEEDS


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


@pytest.mark.parametrize("problem", [FISHER, ALLEN_CAHN_SOURCE], ids=name)
def test_our_refit_finds_each_coefficient_within_a_ten_thousandth(problem):
    runs = [FormulaRun(trained=sources.paper_run(problem, s), seed=s) for s in SEEDS]
    for result in obtain(runs).of(runs):
        assert coefficient_error(parsed(result.details["after"]), runs[0].trained.truth.law) < 1e-4


@pytest.mark.parametrize("problem", controls.TITLES, ids=name)
def test_our_recipe_halves_the_error_of_cubic_interpolation(problem):
    run = surrogates.our_run(problem, 0)
    for result in (obtain([run])[run], run.compute()):
        assert run.unseen_error(result) <= surrogates.cubic_error(problem) / 2


@pytest.mark.parametrize("problem", controls.TITLES, ids=name)
def test_our_recipes_setting_is_the_one_that_other_starts_choose(problem):
    runs = surrogates.tuning_runs(problem)
    assert problem not in [run.problem for run in runs]
    means = controls.tuning_table(problem, obtain(runs)).groupby("largest coordinate").mean()
    assert means["error over the spline's"].idxmin() == surrogates.our_run(problem, 0).reach

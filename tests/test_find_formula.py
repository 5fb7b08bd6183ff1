"""The formula search, on systems whose laws are known."""

import itertools

import numpy as np
import pytest
import sympy
from systems import lotka_volterra_run, relative_error, solved

import kanode
from kanode import KAN, ODEModel, Trajectory
from kanode.fitting.subsets import best_subsets
from kanode.symbolic.doubts import hidden_doubts
from kanode.symbolic.refit import Refitter
from kanode.symbolic.sparse import sparse_front

pytestmark = pytest.mark.filterwarnings("ignore::kanode.ExtrapolationWarning")

# The rates, their number of constants, a start to fit, and a start to predict.
SYSTEMS = {
    "pendulum": (["y", "-1.7*sin(x) - 0.2*y"], 3, [2.4, 0], [-1, 1.5]),
    "saturating": (["0.2 - 1.3*x/(0.8 + x)"], 3, [6], [0.05]),
    "exponential": (["1.5 - exp(0.6*x)"], 3, [-4], [2]),
    "rigid body": (["-0.8*y*z", "1.5*x*z", "-0.6*x*y"], 3, [1, 0.4, 1.2], [0.3, 1.5, -0.7]),
}


def simulate(rates, start):
    names, t = list("xyz"[: len(start)]), np.linspace(0, 10, 100)
    rate = sympy.lambdify(names, sympy.sympify(rates))
    return Trajectory(t, solved(lambda _, u: rate(*u), np.array(start, float), t), names)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_law_is_recovered_and_predicts_a_new_start(name):
    rates, size, start, other = SYSTEMS[name]
    run, new = simulate(rates, start), simulate(rates, other)
    law = kanode.find_formula(kanode.fit(run), run)
    assert len(law.constants) == size and not law.findings.cautions
    assert relative_error(law.simulate(other, new.t), new.y) < 1e-4


def test_a_network_trained_by_hand_gives_the_papers_four_coefficients():
    run, model = lotka_volterra_run(), ODEModel(KAN([2, 10, 2]))
    kanode.train(model, run, kanode.LevenbergMarquardt(target_loss=1e-6))
    before = model.get_vector()
    law = kanode.find_formula(model, run)
    assert np.array_equal(model.get_vector(), before)
    (chosen,) = [candidate for candidate in law.front if candidate.chosen]

    def error(equations):
        found = [c for rate in equations.values() for c in rate.as_coefficients_dict().values()]
        return np.abs(np.sort(np.array(found, float)) / [-3, -1, 1, 1.5] - 1).max()

    assert error(law.equations) < 1e-6 < error(chosen.before_refit) < 0.03
    sizes, errors = zip(*[(each.size, each.error) for each in law.front], strict=True)
    assert len(sizes) > 1 and list(sizes) == sorted(set(sizes)) and errors[0] > 0.1


def test_under_noise_the_constants_lie_within_their_standard_errors():
    run = lotka_volterra_run(10, 150)
    run.y *= 1 + 0.05 * np.random.default_rng(0).normal(size=run.y.shape)
    law = kanode.find_formula(kanode.fit(run), run)
    values = np.array(list(law.constants.values()))
    errors = np.array(list(law.findings.standard_errors.values()))
    assert (np.abs(values - [1.5, -1, 1, -3]) < 3 * errors).all() or (
        np.abs(values - [1.5, -1, -3, 1]) < 3 * errors
    ).all()
    assert (errors < 0.03 * np.abs(values)).all()


def test_a_short_noisy_stretch_does_not_pin_down_the_law():
    t = np.linspace(0, 1, 30)
    run = Trajectory(t, np.exp(-0.3 * t) + 0.01 * np.random.default_rng(0).normal(size=30))
    cautions = kanode.find_formula(kanode.fit(run), run).findings.cautions
    assert any("do not pin down" in caution for caution in cautions)


def test_proposals_from_elsewhere_are_refitted_and_credited():
    run = lotka_volterra_run()
    proposals = {"mine": {"x": ["1.4*x", "x*(1.4 - 0.9*y)"], "y": ["-2.8*y + x*y"]}}
    law = kanode.find_formula(kanode.fit(run), run, proposals)
    assert {each.search for each in law.front} == {"mine"}
    assert relative_error(law.simulate([1, 1], run.t), run.y) < 1e-6
    with pytest.raises(kanode.KanodeError, match="uses.*'w'"):
        kanode.find_formula(None, run, {"mine": {"x": ["w"]}})


def test_the_subset_search_matches_an_exhaustive_one():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(30, 9)) + 2 * rng.normal(size=(30, 1))
    columns, target = columns / np.linalg.norm(columns, axis=0), rng.normal(size=30)
    problem = columns.T @ columns, target @ columns / np.linalg.norm(target)
    search = best_subsets(*problem, np.arange(9), np.zeros(9), lambda share, _: share, beam=40)
    for size, subsets in zip((1, 2, 3), search, strict=False):
        every = itertools.combinations(range(9), size)
        best = min(every, key=lambda s: np.linalg.lstsq(columns[:, s], target)[1][0])
        assert tuple(sorted(subsets[0])) == best


def test_a_constant_inside_a_term_is_found_between_the_guesses():
    x = np.linspace(0.1, 5, 80)
    formula = sparse_front(x[:, None], ["x"], 2 * x / (0.7 + x) - 0.3 * x)[-1]
    assert float(formula.subs("x", 40)) == pytest.approx(80 / 40.7 - 12, rel=1e-5)


@pytest.mark.parametrize("walks", [0, 1])
def test_noise_and_random_walks_have_no_law(walks):
    y = np.random.default_rng(walks).normal(size=(30, 2))
    run = Trajectory(np.arange(30), y.cumsum(axis=0) if walks else y + 5)
    law = kanode.find_formula(None, run)
    assert law.findings.no_law and law.findings.cautions[0] == law.findings.no_law
    assert set(law.equations.values()) == {0} and len(law.front) == 1


def test_a_law_that_is_only_approximate_is_still_a_law():
    t = np.linspace(0, 3, 200)
    run = Trajectory(t, 1 / (1 + t), ["x"])
    law = kanode.find_formula(None, run, {"mine": {"x": ["-0.5*x"]}})
    assert not law.findings.no_law and "does not fit" in " ".join(law.findings.cautions)


@pytest.mark.parametrize(("known", "is_free"), [("h1", False), ("k*h1", True)])
def test_a_hidden_state_is_free_to_rescale_unless_a_formula_ties_it(known, is_free):
    run = simulate(SYSTEMS["pendulum"][0], [2.4, 0])
    angle = Trajectory(run.t, run.y[:, 0], ["x"])
    model = kanode.fit(angle, known={"x": known}, hidden=1)
    assert any("rescaling" in each for each in hidden_doubts(model)) == is_free


def test_a_gross_outlier_is_named_and_does_not_change_the_law():
    t = np.linspace(0, 5, 40)
    run = Trajectory(t, 3 * np.exp(-0.7 * t), ["x"])
    run.y[17] = -999
    law = kanode.find_formula(None, run)
    assert law.rate([1.0]) == pytest.approx(-0.7, rel=1e-4)
    assert "row 17" in " ".join(law.findings.cautions)


def test_a_rare_input_in_a_long_series_is_found():
    t = 0.1 * np.arange(6000)
    w, u = np.sin(0.3 * t) + np.sin(0.71 * t), 1.0 * (np.abs(np.arange(6000) - 1234.5) < 15)
    truth = ODEModel(known={"x": "-0.5*x + w + 2*u"}, input_names=["w", "u"])
    x = truth.simulate([0], t, np.c_[w, u]) + 0.01 * np.random.default_rng(0).normal(size=(6000, 1))
    law = kanode.find_formula(None, Trajectory(t, x, ["x"], np.c_[w, u], ["w", "u"]))
    terms = {str(term): c for term, c in law.equations["x"].as_coefficients_dict().items()}
    assert terms == pytest.approx({"x": -0.5, "w": 1, "u": 2}, rel=0.01)


def test_a_long_coarse_oscillation_takes_only_a_few_refits(monkeypatch):
    t = np.arange(1000) * 2 * np.pi / 7
    y = np.c_[np.cos(t), -np.sin(t)] + 0.02 * np.random.default_rng(0).normal(size=(1000, 2))
    run, built, build = Trajectory(t, y, ["x", "v"]), [], Refitter.build
    monkeypatch.setattr(Refitter, "build", lambda *given: built.append(1) or build(*given))
    law = kanode.find_formula(kanode.fit(run), run)
    assert len(law.constants) == 2 and len(built) < 20
    assert law.rate([3.0, 2.0]) == pytest.approx([2, -3], rel=0.01)

"""The one-call fit: its first look at the data, known physics, and what it reports."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from systems import lotka_volterra_run, relative_error, solved

import kanode
from benchmarks import driven
from kanode import KanodeError, Trajectory
from kanode.dynamics.inputs import input_cubics
from kanode.fitting.smoothing import smooth

LYNX_HARE = next(Path(__file__).parents[1].glob("book/your-data/*hare*.csv"))


@pytest.mark.parametrize(("noise", "slope_error"), [(0, 1e-4), (0.05, 0.1)])
def test_the_smoother_finds_the_slope_and_the_noise(noise, slope_error):
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 10, 300))
    smoothed = smooth(t, np.sin(t) + noise * rng.normal(size=300))
    assert relative_error(smoothed.slopes, np.cos(t)) < slope_error
    assert smoothed.errors.std() == pytest.approx(noise, rel=0.15, abs=1e-5)


def test_inputs_are_smooth_between_samples_but_switches_hold():
    t = np.linspace(0, 3, 31)
    halfway = input_cubics(t, np.column_stack([np.exp(t), t >= 1]))[:-1] @ 0.05 ** np.arange(4)
    assert halfway[:, 0] == pytest.approx(np.exp(t[:-1] + 0.05), rel=1e-3)
    assert np.array_equal(halfway[:, 1], t[:-1] >= 1)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(powers=st.tuples(*[st.integers(-9, 9)] * 3), origin=st.integers(-100, 100))
def test_the_fit_is_indifferent_to_units(powers, origin):
    run, (a, b, unit) = lotka_volterra_run(), 10.0 ** np.array(powers)
    other = Trajectory(unit * (run.t + origin), run.y * [a, b])
    converted = kanode.fit(other).simulate(other.y[0], other.t) / [a, b]
    assert relative_error(converted, kanode.fit(run).simulate(run.y[0], run.t)) < 2e-3


@pytest.mark.parametrize("seed", range(5))
def test_lynx_and_hare_are_simulated_from_their_first_row(seed):
    (run,) = kanode.read_csv(LYNX_HARE)
    simulated = kanode.fit(run, seed).simulate(run.y[0], run.t)
    assert (np.mean((simulated - run.y) ** 2, axis=0) / run.y.var(axis=0)).mean() < 0.1


def test_constants_and_their_errors_are_those_of_least_squares():
    t = np.linspace(0, 4e4, 60)
    y = 5 * np.exp(-6e-5 * t) + 0.05 * np.random.default_rng(1).normal(size=60)
    (_, k), covariance = curve_fit(lambda t, a, k: a * np.exp(-k * t), t, y, p0=[5, 6e-5])
    model = kanode.fit(Trajectory(t, y), known="-k*u")
    assert model.constants["k"] == pytest.approx(k, rel=1e-6)
    assert model.findings.standard_errors["k"] == pytest.approx(covariance[1, 1] ** 0.5, rel=0.2)


def test_a_prepared_start_is_held():
    t = np.linspace(0, 3, 12)
    y = np.column_stack([np.exp(-t), t * np.exp(-t), 1 - (1 + t) * np.exp(-t)])
    y[1:] += 0.02 * np.random.default_rng(0).normal(size=(11, 3))
    model = kanode.fit(
        Trajectory(t, y, list("abc")), known={"a": "-k*a", "b": "k*a - m*b", "c": "m*b"}
    )
    assert model.starts.tolist() == [[1, 0, 0]]
    assert model.constants == pytest.approx({"k": 1, "m": 1}, rel=0.05)


def test_a_count_that_was_rounded_to_zero_is_not_held():
    t = np.arange(20.0)
    counts = np.round(100 / (1 + 250 * np.exp(-0.6 * t)))
    model = kanode.fit(Trajectory(t, counts, ["n"]), known="r*n*(1 - n/K)")
    assert counts[0] == 0
    assert model.constants == pytest.approx({"r": 0.6, "K": 100}, rel=0.02)


def test_a_state_that_was_measured_once_is_not_taken_to_be_at_rest():
    t = np.linspace(0, 6, 30)
    y = np.column_stack([np.where(t == 0, 1, np.nan), t * np.exp(-t)])
    assert kanode.fit(Trajectory(t, y)).findings.r2 > 0.99


def test_constants_that_only_appear_together_are_called_loose():
    t = np.linspace(0, 3, 20)
    findings = kanode.fit(Trajectory(t, np.exp(-t)), known="-a*b*u").findings
    assert findings.standard_errors == {"a": np.inf, "b": np.inf}
    assert "do not pin down a, b" in findings.cautions[0]


def test_known_physics_with_a_state_that_was_not_measured():
    t = np.linspace(0, 14, 29)
    sir = solved(lambda _, u: [-2e-3 * u[0] * u[1], 2e-3 * u[0] * u[1] - 0.45 * u[1]], [760, 3], t)
    model = kanode.fit(Trajectory(t, sir[:, 1], ["I"]), known={"S": "-b*S*I", "I": "b*S*I - g*I"})
    assert model.constants == pytest.approx({"b": 2e-3, "g": 0.45}, rel=1e-3)
    assert model.starts[0] == pytest.approx([3, 760], rel=1e-3)


def test_time_dependence_on_request():
    t = np.linspace(0, 12, 120)
    run = Trajectory(t, solved(lambda t, u: -0.5 * u + np.sin(1.3 * t), [1.0], t), ["x"])
    model = kanode.fit(run, time_dependent=True)
    assert model.findings.r2 > 0.99
    later = np.linspace(0, 20, 30)
    expected = solved(lambda t, u: -0.5 * u + np.sin(1.3 * t), [0.0], later)
    assert relative_error(kanode.find_formula(model, run).simulate([0], later), expected) < 1e-3


def test_a_long_series_is_searched_in_part_and_finished_whole():
    run = lotka_volterra_run(10, 5000)
    run.y += 0.1 * np.random.default_rng(0).normal(size=run.y.shape)
    law = kanode.find_formula(kanode.fit(run), run)
    assert sorted(np.abs(list(law.constants.values()))) == pytest.approx([1, 1, 1.5, 3], rel=0.01)
    assert max(law.findings.standard_errors.values()) < 0.01


def table(rows, columns):
    return Trajectory(np.arange(rows), np.ones((rows, columns)))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (lambda: table(1_000_001, 1), {}, "limit is 1,000,000"),
        (lambda: table(10, 21), {}, "limit is 20"),
        (lambda: table(10, 2), {"hidden": 10**9}, "limit is 20"),
        (lambda: table(3, 2), {}, "at least 4 different times"),
        (lotka_volterra_run, {"known": {"X": "a*X", "y": "y"}}, "formula for 'X'"),
        (lotka_volterra_run, {"known": {"x": "a*x"}, "learn": False}, "y must have a formula"),
        (lotka_volterra_run, {"known": {"x": "a*x*Y"}}, "'Y'.*'y'"),
    ],
)
def test_what_cannot_be_fitted_is_refused(data, options, cause):
    with pytest.raises(KanodeError, match=cause):
        kanode.fit(data(), **options)


def test_a_polynomial_field_gets_a_product_network_that_holds_at_a_new_start(tmp_path):
    run = lotka_volterra_run()
    model = kanode.fit(run)
    assert model.findings.notes["network"] == "products" and model.network.multiply[0] == 2
    far = np.array([[15.0, 0.1], [0.1, 12.0]])
    x, y = far.T
    assert model.rate(far) == pytest.approx(np.c_[1.5 * x - x * y, x * y - 3 * y], rel=1e-2)
    model.save(tmp_path / "model.safetensors")
    assert np.array_equal(kanode.load(tmp_path / "model.safetensors").rate(far), model.rate(far))


def test_a_field_that_is_no_polynomial_gets_free_edges():
    t = np.linspace(0, 10, 60)
    run = Trajectory(t, solved(lambda _, u: 0.2 - np.sin(u), [-2.7], t))
    model = kanode.fit(run)
    assert "network" not in model.findings.notes and model.findings.r2 > 0.9999


def test_a_driven_hidden_state_predicts_a_new_input_better_than_a_linear_model():
    data, test = (run[:200] for run in driven.records("drug response", 100))
    predicted = kanode.fit(data, hidden=1).simulate(test.y[0], test.t, test.inputs)
    linear = driven.linear_prediction(data, test, order=2)[:, None]
    assert np.linalg.norm(predicted - test.y) < 0.5 * np.linalg.norm(linear - test.y)

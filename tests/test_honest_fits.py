"""A fit says how far its constants can be trusted, and says first when they cannot."""

import warnings

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import curve_fit
from systems import lotka_volterra_run, solved

import kanode
from benchmarks import intervals
from kanode import Constant, KanodeError, Trajectory
from kanode.training.scores import simulated_r_squared

LOTKA_VOLTERRA = {"x": "a*x - b*x*y", "y": "d*x*y - c*y"}
COUNTS = [45, 62, 121, 198, 291, 440, 571, 830, 1287, 1975, 2744, 4515]
SIR = {"S": "-beta*S*I/1.4e9", "I": "beta*S*I/1.4e9 - gamma*I"}


def noise(size, shape, seed=0):
    return size * np.random.default_rng(seed).normal(size=shape)


def test_a_wrong_form_is_the_first_thing_said():
    t = np.linspace(0, 10, 60)
    run = Trajectory(t, 10 / (1 + t) + noise(0.02, 60), ["x"])
    wrong, right = (kanode.fit(run, known=form) for form in ("-k*x", "-k*x^2"))
    assert str(wrong).startswith("# The form does not fit") and 20 < wrong.findings.misfit < 50
    assert right.findings.misfit is None and not right.findings.cautions
    assert all(part in str(right) for part in ("k = 0.1", "95%", "Noise: ±0.0", "R² = "))


@pytest.mark.parametrize("options", [{}, {"constants": {"S": 1.4e9}}, {"starts": {"S": 1.4e9}}])
def test_early_in_an_epidemic_only_the_growth_rate_is_pinned_down(options):
    model = kanode.fit(Trajectory(range(12), COUNTS, ["I"]), known=SIR, **options)
    [(combination, (rate, error))] = model.findings.combinations.items()
    assert combination.endswith("beta - gamma") and abs(rate - 0.42) < 3 * error < 0.2
    assert "do not pin down beta, gamma" in "".join(model.findings.cautions)
    assert min(model.constants.values()) >= 0


@pytest.mark.parametrize(
    ("form", "combination"), [("-a*b*x", "a*b"), ("-a*x/b", "a/b"), ("-(a + b)*x", "a + b")]
)
def test_the_combination_that_is_pinned_down_is_named(form, combination):
    t = np.linspace(0, 3, 20)
    findings = kanode.fit(Trajectory(t, np.exp(-t) + noise(0.01, 20), ["x"]), known=form).findings
    assert list(findings.combinations) == [combination]
    assert findings.combinations[combination][0] == pytest.approx(1, abs=0.03)


def test_an_interval_has_no_upper_end_where_the_data_set_none():
    t = np.linspace(0, 3, 20)
    run = Trajectory(t, np.exp(-t) + noise(0.01, 20), ["x"])
    findings = kanode.fit(run, known="-V*x/(K + x)").findings
    low, high = findings.intervals["K"]
    assert 2 < low < 100 and high == np.inf == findings.standard_errors["K"]


def test_the_interval_of_a_straight_line_is_students():
    t = np.arange(6.0)
    y = 1 + 0.5 * t + noise(0.1, 6)
    line = stats.linregress(t, y)
    expected = stats.t.interval(0.95, 4, line.slope, line.stderr)
    model = kanode.fit(Trajectory(t, y), known="c", constants={"c": 1})
    assert model.findings.intervals["c"] == pytest.approx(expected, abs=0.05 * line.stderr)


def test_errors_that_come_with_the_data_weigh_them_and_set_the_intervals():
    t = np.linspace(0, 4, 30)
    sigma = np.where(np.arange(30) % 3, 0.01, 0.3)
    y = 2 * np.exp(-t) + sigma * noise(1, 30)
    (_, k), covariance = curve_fit(
        lambda t, a, k: a * np.exp(-k * t), t, y, sigma=sigma, absolute_sigma=True
    )
    model = kanode.fit(Trajectory(t, y, sigma=sigma), known="-k*u")
    assert model.constants["k"] == pytest.approx(k, rel=1e-5)
    assert model.findings.standard_errors["k"] == pytest.approx(covariance[1, 1] ** 0.5, rel=0.03)
    understated = kanode.fit(Trajectory(t, y, sigma=sigma / 10), known="-k*u").findings
    assert understated.misfit and understated.standard_errors["k"] > covariance[1, 1] ** 0.5 / 2


def six_rows(rng):
    t = np.arange(6.0)
    return Trajectory(t, 5 * np.exp(-0.5 * t) + 0.1 * rng.normal(size=6)), "-k*u"


def six_decades(rng):
    t = np.linspace(0, 28, 29)
    return Trajectory(t, np.exp(0.5 * t) * (1 + 0.05 * rng.normal(size=29))), "k*u"


def random_walk(rng):
    return Trajectory(range(100), np.cumsum(0.5 + rng.normal(size=100))), "k"


@pytest.mark.parametrize("experiment", [six_rows, six_decades, random_walk])
def test_two_standard_errors_cover_the_truth(experiment):
    distances = []
    for seed in range(30):
        run, form = experiment(np.random.default_rng(seed))
        model = kanode.fit(run, known=form)
        distances.append(abs(model.constants["k"] - 0.5) / model.findings.standard_errors["k"])
    assert np.sum(np.array(distances) < 1.96) >= 26 and np.median(distances) > 0.3


def test_the_noisy_first_row_of_a_field_does_not_bias_its_constants():
    truth, data, options = intervals.EXPERIMENTS["Reaction and diffusion on a grid"]
    distances = []
    for seed in range(8):
        model = kanode.fit(data(seed), **options)
        errors = model.findings.standard_errors
        distances += [abs(model.constants[name] - truth[name]) / errors[name] for name in truth]
    assert max(distances) < 3.5 and np.median(distances) > 0.2


@pytest.mark.parametrize("wild", [-999, 9.9e37, 3.0])
def test_an_outlier_is_left_out_and_its_row_is_named(wild):
    run = lotka_volterra_run(7, 71)
    run.y += noise(0.02, run.y.shape)
    run.y[40, 1] = wild
    model = kanode.fit(run, known=LOTKA_VOLTERRA)
    assert dict(model.constants) == pytest.approx({"a": 1.5, "b": 1, "c": 3, "d": 1}, rel=0.02)
    assert model.findings.outliers == [(0, 40, "y", wild)] and "row 40" in str(model)
    assert np.array_equal(kanode.estimate_start(model, run), model.starts[0])


def test_a_network_survives_an_outlier_too():
    run = lotka_volterra_run()
    clean = Trajectory(run.t, run.y.copy(), run.names)
    run.y[20, 0] = -999
    model = kanode.fit(run)
    assert "row 20" in model.findings.cautions[0] and simulated_r_squared(model, [clean]) > 0.99


def test_a_spike_that_the_mechanism_explains_is_kept():
    t = np.arange(30.0)
    u = np.where(t == 14, 100.0, 0.0)
    y = np.where(t > 14, 100 / 6 * -np.expm1(-6) * np.exp(-6 * abs(t - 15)), 0) + noise(0.01, 30)
    run = Trajectory(t, y, ["x"], u, ["u"])
    model = kanode.fit(run, known="u - k*x", interpolate="held")
    assert not model.findings.outliers and model.constants["k"] == pytest.approx(6, rel=0.01)


def test_a_run_that_was_fitted_never_extrapolates():
    t = np.linspace(0, 10, 80)
    swing = solved(lambda _, u: [u[1], -2 * np.sin(u[0]) - 0.2 * u[1]], [2.0, 0], t)
    run = Trajectory(t, swing[:, 0] + noise(0.01, 80), ["x"])
    model = kanode.fit(run, known={"x": "h1"}, hidden=1)
    for each in model, kanode.find_formula(model, run):
        with warnings.catch_warnings(action="error"):
            each.simulate(each.starts[0], t)
        assert "rescal" not in str(each)


def decay(**options):
    t = np.linspace(0, 3, 20)
    return Trajectory(t, np.column_stack([np.exp(-t), np.exp(-2 * t)]), ["x", "mass"], **options)


KNOWN = {"x": "-k*x", "mass": "-m*mass"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"known": {"x": "-time*x"}}, "time as t"),
        ({"known": {"x": "v"}}, "'v' is not measured"),
        ({"known": {"x": "D*x_xx"}}, "'x_xx' reads as a derivative"),
        ({"known": {"x": "-k*x", "mas": "-m*mas"}}, "'mas'.*Did you mean 'mass'"),
        ({"known": {"x": "-k*x", "weight": "-m*weight"}}, "formula for 'weight'"),
        ({"known": {"x": "-k*msas"}}, "'msas'.*'mass'"),
        ({"constants": {"q": 1}}, "'q' is not a constant"),
        ({"constants": {"x": 1}}, "use starts"),
        ({"constants": {"k": "fast"}}, "'k' must hold only numbers"),
        ({"constants": {"k": np.nan}}, "'k' must be one real number"),
        ({"constants": {"k": Constant(5, bounds=(0, 1))}}, "'k' is 5, outside its bounds"),
        ({"constants": {"k": Constant(bounds=(2, 1))}}, "bounds of 'k'"),
        ({"constants": {"k": Constant(bounds=3)}}, "bounds of 'k'"),
        ({"constants": {"k": Constant(fixed=True)}}, "'k' is fixed, so it needs a value"),
        ({"constants": {"k": Constant(1, fixed=True, per_run=True)}}, "'k' cannot be both"),
        ({"constants": {"k": Constant(per_run=True)}, "learn": True}, "per_run for 'k'"),
        ({"starts": {"z": 0}}, "start for 'z'"),
        ({"starts": {"x": "dose"}}, "'dose', which is neither"),
        ({"starts": {"x": [1, 2]}}, "start of 'x' must be"),
        ({"starts": {"x": 2}, "exact_starts": True}, "'x' is held at one value"),
        ({"noise": "pink"}, "noise must be one of"),
        ({"interpolate": "held"}, "interpolate is for inputs"),
        ({"solver": "implicit"}, "solver must be"),
    ],
)
def test_a_wrong_or_contradictory_setting_is_named(options, cause):
    with pytest.raises(KanodeError, match=cause):
        kanode.fit(decay(), **{"known": KNOWN} | options)


def test_a_derivative_that_the_grid_lacks_is_named():
    run = Trajectory(range(5), np.ones((5, 8)), grid=kanode.Grid(0, 1, 8))
    with pytest.raises(KanodeError, match="'u_yy' reads as a derivative"):
        kanode.fit(run, known="D*u_yy")


def test_a_lone_name_as_a_rate_is_doubted_unless_it_is_declared():
    run = Trajectory(range(8), np.arange(8) + noise(0.01, 8), ["x"])
    assert "'y' was fitted as a constant" in kanode.fit(run, known="y").findings.cautions[0]
    assert not kanode.fit(run, known="y", constants={"y": Constant()}).findings.cautions

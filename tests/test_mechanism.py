"""Constants of any size are found with no guesses, and what a modeller says is honoured."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from systems import lotka_volterra_run, solved

import kanode
from kanode import Constant, Solver, Trajectory
from kanode.training.scores import simulated_r_squared

ROBERTSON = {"a": "-k1*a + k3*b*c", "b": "k1*a - k2*b^2 - k3*b*c", "c": "k2*b^2"}
CHAIN = {"A": "-k1*A", "B": "k1*A - k2*B"}
ORAL = {"gut": "-ka*gut", "c": "ka*gut/V - ke*c"}


def noise(size, shape, seed=0):
    return size * np.random.default_rng(seed).normal(size=shape)


def chain(t, k1, k2):
    return np.column_stack([np.exp(-k1 * t), k1 / (k1 - k2) * (np.exp(-k2 * t) - np.exp(-k1 * t))])


def oral(t, dose=4.0, volume=0.5):
    return dose / volume * chain(t, 1.5, 0.08)[:, 1]


@pytest.mark.parametrize(("end", "share"), [(40, 0), (100, 0.01), (1e5, 0), (1e5, 0.01)])
def test_robertson_is_stiff_and_spans_nine_decades(end, share):
    def rate(_, u):
        slow, fast = 0.04 * u[0] - 1e4 * u[1] * u[2], 3e7 * u[1] ** 2
        return [-slow, slow - fast, fast]

    t = np.append(0, np.geomspace(1e-4, end, 40))
    y = solved(rate, [1.0, 0, 0], t, "LSODA") * (1 + noise(share, (41, 3)))
    model = kanode.fit(Trajectory(t, y, list("abc")), known=ROBERTSON)
    truth = {"k1": 0.04, "k2": 3e7, "k3": 1e4}
    assert dict(model.constants) == pytest.approx(truth, rel=3 * share + 1e-5)
    assert not model.findings.cautions


@pytest.mark.parametrize("fast", [100, 300])
def test_a_fast_rate_is_the_one_of_least_squares(fast):
    t = np.append(0, np.geomspace(1e-3, 1e3, 60))
    y = chain(t, fast, 0.01) + noise(0.005, (61, 2))
    expected = least_squares(lambda k: (chain(t, *k) - y).ravel(), [fast, 0.01], x_scale="jac").x
    model = kanode.fit(Trajectory(t, y, ["A", "B"]), known=CHAIN, starts={"A": 1, "B": 0})
    assert list(model.constants.values()) == pytest.approx(expected, rel=1e-4)


def test_a_limit_of_the_solver_is_never_reported_as_the_fit():
    t = np.append(0, np.geomspace(1e-3, 30, 15))
    run = Trajectory(t, chain(t, 300, 0.1) + noise(0.005, (16, 2)), ["A", "B"])
    with pytest.raises(kanode.SolveError, match="out of steps"):
        kanode.fit(run, known=CHAIN, solver=Solver(method="explicit", max_steps=1500))


def test_nine_constants_of_a_cell_culture_over_twenty_decades():
    truth = {"mumax": 0.035, "Kg": 1, "Kl": 43, "kdmax": 0.01, "kmu": 0.01, "lysis": 0.04}
    truth |= {"Y": 9.23e7, "m": 8e-13, "Yl": 1.6}

    def rate(_, u):
        cells, dead, sugar, acid = u
        mu = 0.035 * sugar / (1 + sugar) * 43 / (43 + acid)
        death, use = 1e-4 / (mu + 0.01), (mu / 9.23e7 + 8e-13) * cells
        return [(mu - death) * cells, death * cells - 0.04 * dead, -use, 1.6 * use]

    rng, t = np.random.default_rng(0), np.linspace(0, 120, 41)
    starts = [[rng.uniform(1e8, 4e8), 0, rng.uniform(20, 40), 0] for _ in range(10)]
    runs = [Trajectory(t, solved(rate, start, t), list("XDGL")) for start in starts]
    mu = "(mumax*G/(Kg + G)*Kl/(Kl + L))"
    death, use = f"kdmax*kmu/({mu} + kmu)", f"({mu}/Y + m)*X"
    known = {"X": f"({mu} - {death})*X", "D": f"{death}*X - lysis*D", "G": f"-{use}"}
    model = kanode.fit(runs, known=known | {"L": f"Yl*{use}"})
    assert dict(model.constants) == pytest.approx(truth, rel=1e-3, abs=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("guess", [(1.2, 0.1, 0.6), (0.1, 1.2, 0.03)])
def test_a_guess_chooses_between_twins_and_the_other_is_named(guess, seed):
    t = np.append(0, np.geomspace(0.25, 24, 12))
    y = np.column_stack([np.where(t == 0, 4, np.nan), oral(t) * (1 + noise(0.05, 13, seed))])
    guesses = dict(zip(["ka", "ke", "V"], guess, strict=True))
    model = kanode.fit(Trajectory(t, y, ["gut", "c"]), known=ORAL, constants=guesses)
    [twin], found = model.findings.twins, model.constants
    assert (found["ka"] > found["ke"]) == (guess[0] > guess[1])
    assert (twin["ka"], twin["ke"]) == pytest.approx((found["ke"], found["ka"]), rel=0.01)
    assert model.starts.tolist() == [[4, 0]] and "twin" in str(model)


def test_a_guess_gives_way_to_a_clearly_better_fit():
    t = np.linspace(0, 20, 100)
    run = Trajectory(t, np.cos(3 * t) + noise(0.05, 100), ["x"])
    model = kanode.fit(run, known={"x": "v", "v": "-k*x"}, constants={"k": 0.1})
    assert model.constants["k"] == pytest.approx(9, rel=0.01)


def test_switching_times_end_in_an_ordinary_fit_and_keep_their_bounds():
    y = [[92, 57, 24, 13, 11, 7], [0, 2, 4, 5, 5, 7], [0, 38, 72, 82, 84, 86]]
    run = Trajectory([0, 1, 2, 3, 4, 7], np.transpose(y), list("fpq"))
    p, q = (f"k{n}*{n}*f^2/(1 + exp(-100*(t - t{n})))" for n in "pq")
    known, within = {"p": p, "q": q, "f": f"-{p} - {q}"}, Constant(bounds=(0, 7))
    for constants in {}, {"tp": within, "tq": within}:
        model = kanode.fit(run, known=known, constants=constants)
        assert np.isfinite(model.findings.r2) and model.findings.cautions
        assert all(abs(model.constants[name]) <= 1e3 for name in ("tp", "tq"))
    assert all(0 <= model.constants[name] <= 7 for name in ("tp", "tq"))


def test_constants_take_a_negative_sign_when_the_data_ask_for_it():
    known = {"x": "a*x + b*x*y", "y": "c*y + d*x*y"}
    model = kanode.fit(lotka_volterra_run(7, 71), known=known)
    assert dict(model.constants) == pytest.approx({"a": 1.5, "b": -1, "c": -3, "d": 1}, rel=1e-5)


@pytest.mark.parametrize("power", [-12, 9])
def test_units_of_any_size_need_no_guess(power):
    unit, run = 10.0**power, lotka_volterra_run(7, 71)
    scaled = Trajectory(run.t / unit, run.y * [unit, 1 / unit], run.names)
    model = kanode.fit(scaled, known={"x": "a*x - b*x*y", "y": "d*x*y - c*y"})
    expected = {"a": 1.5 * unit, "b": unit**2, "c": 3 * unit, "d": 1}
    assert dict(model.constants) == pytest.approx(expected, rel=1e-5, abs=0)


def test_a_long_chaotic_run_is_fitted_in_pieces():
    def lorenz(_, u):
        return [10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]]

    t = np.linspace(0, 40, 1201)
    run = Trajectory(t, solved(lorenz, [-8.0, 7, 27], t) + noise(0.3, (1201, 3)), list("xyz"))
    model = kanode.fit(run, known={"x": "s*(y - x)", "y": "x*(r - z) - y", "z": "x*y - b*z"})
    assert dict(model.constants) == pytest.approx({"s": 10, "r": 28, "b": 8 / 3}, rel=0.01)
    assert "chaotic" in model.findings.cautions[0]


def test_many_cycles_of_long_data_are_fitted_whole():
    run = lotka_volterra_run(100, 5000)
    run.y += noise(0.1, run.y.shape)
    model = kanode.fit(run, known={"x": "a*x - b*x*y", "y": "d*x*y - c*y"})
    assert dict(model.constants) == pytest.approx({"a": 1.5, "b": 1, "c": 3, "d": 1}, rel=0.01)
    assert model.findings.r2 > 0.99


def test_a_threshold_a_fixed_constant_and_a_bound():
    t = np.linspace(0, 30, 121)
    u = 2 + 2 * np.sin(t / 2)
    y = solved(lambda t, x: 0.7 * max(2 * np.sin(t / 2), 0) - x / 4, [0.0], t)
    run = Trajectory(t, y + noise(0.01, y.shape), ["x"], u, ["u"])
    known, said = {"x": "k*max(u - c, 0) - x/tau"}, {"k": 0.1, "tau": Constant(5, bounds=(0, 60))}
    for c in Constant(), Constant(2, fixed=True):
        model = kanode.fit(run, known=known, constants=said | {"c": c}, starts={"x": 0})
        assert dict(model.constants) == pytest.approx({"k": 0.7, "tau": 4, "c": 2}, rel=0.02)
    assert model.constants["c"] == 2 and "c = 2 (fixed)" in str(model)
    bounded = kanode.fit(run, known=known, constants={"tau": Constant(bounds=(None, 3))})
    assert bounded.constants["tau"] == 3 == bounded.findings.intervals["tau"][1]
    assert bounded.findings.at_bound == ["tau"]


def test_the_moment_of_a_step_is_found():
    t = np.linspace(2000, 2020, 41)
    y = np.where(t > 2007.3, 3 - 2 * np.exp(-0.5 * (t - 2007.3)), 1) + noise(0.01, 41)
    model = kanode.fit(Trajectory(t, y, ["x"]), known="k*(1 + a*step(t - when) - x)")
    assert dict(model.constants) == pytest.approx({"k": 0.5, "a": 2, "when": 2007.3}, abs=0.05)


def test_each_run_has_its_own_volume_and_starts_from_its_dose(tmp_path):
    t, volumes = np.append(0, np.geomspace(0.25, 24, 12)), [0.4, 0.5, 0.6, 0.7, 0.8]
    runs = [
        Trajectory(t, oral(t, dose, volume) + noise(0.02, 13, dose), ["c"], dose + 0 * t, ["dose"])
        for dose, volume in enumerate(volumes, 2)
    ]
    constants = {"ka": 1, "V": Constant(per_run=True)}
    model = kanode.fit(runs, known=ORAL, constants=constants, starts={"c": 0, "gut": "dose"})
    model.save(tmp_path / "model")
    loaded = kanode.load(tmp_path / "model")
    assert loaded.findings == model.findings
    assert loaded.findings.per_run["V"] == pytest.approx(volumes, rel=0.02)
    assert loaded.starts[:, 1].tolist() == [2, 3, 4, 5, 6]
    assert simulated_r_squared(loaded, runs[::-1]) == pytest.approx(model.findings.r2, abs=1e-6)
    low, high = loaded.findings.intervals["V[2]"]
    assert low < loaded.for_run(1).constants["V"] < high < 0.52


def test_one_start_is_held_while_another_is_fitted():
    t = np.linspace(0, 5, 30)
    run = Trajectory(t, chain(t, 2, 0.5) + noise(0.01, (30, 2)), ["A", "B"])
    [[a, b]] = kanode.fit(run, known=CHAIN, starts={"B": 0}).starts
    assert b == 0 and a != run.y[0, 0] and a == pytest.approx(1, abs=0.02)


def test_an_input_is_held_or_smooth_as_asked():
    t = np.arange(40.0)
    u, y = noise(1, 40), np.zeros(40)
    for i in range(39):
        y[i + 1] = u[i] + (y[i] - u[i]) * np.exp(-0.5)
    run = Trajectory(t, y, ["x"], u, ["u"])
    held, smooth = (kanode.fit(run, known="k*(u - x)", interpolate=i) for i in ("held", "smooth"))
    assert held.constants["k"] == pytest.approx(0.5, rel=1e-6) and smooth.findings.r2 < 0.99
    assert held.simulate([0], t, u)[:, 0] == pytest.approx(y, abs=1e-6)


def test_beside_a_network_constants_are_fixed_and_bounded_too():
    run = lotka_volterra_run()
    constants = {"a": Constant(1.5, fixed=True), "b": Constant(bounds=(0, 0.9))}
    model = kanode.fit(run, known={"x": "a*x - b*x*y"}, constants=constants, starts={"y": 1})
    assert model.rate([1, 1])[0] == pytest.approx(0.6) and model.starts[0, 1] == 1

"""Where users of similar tools get hurt. Each test is one kind of fault, and its right outcome."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
import torch
from systems import lotka_volterra, lotka_volterra_run, relative_error, solved

import kanode
from kanode import KAN, Adam, KanodeError, LevenbergMarquardt, ODEModel, Shooting, Trajectory
from kanode.dynamics.formula import parse_formula
from kanode.training.objective import Objective

pytestmark = pytest.mark.filterwarnings("ignore::kanode.ExtrapolationWarning")
x, y = sympy.symbols("x y")


def fitted_law(data, **options):
    model = kanode.fit(data, **options)
    return model, kanode.find_formula(model, data)


def assert_equations(law, expected, rel=1e-3):
    """The same terms, and coefficients within `rel`."""
    for ours, theirs in zip(law.equations.values(), expected, strict=True):
        ours, theirs = (sympy.expand(e).as_coefficients_dict() for e in (ours, theirs))
        ours, theirs = ({str(k): float(v) for k, v in d.items()} for d in (ours, theirs))
        assert ours == pytest.approx(theirs, rel=rel)


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def lv():
    run = lotka_volterra_run(7, 71)
    return run, *fitted_law(run)


@pytest.mark.parametrize("optimiser", [Adam(lr=0.5, epochs=300), LevenbergMarquardt(epochs=100)])
def test_training_survives_solves_that_blow_up(optimiser):
    t = np.linspace(0, 0.95, 20)
    run, model = Trajectory(t, 1 / (1 - t)), ODEModel(known="c*u**2", constants={"c": 0.1})
    history = kanode.train(model, run, optimiser)
    assert history.failed_steps > 0 and np.isfinite(history.loss).all()
    assert kanode.loss(model, run) == pytest.approx(history.loss.min(), abs=1e-12)
    assert model.constants["c"] == pytest.approx(1, abs=0.01)


def test_a_run_that_nearly_blows_up_is_fitted():
    t = np.linspace(0, 0.95, 40)
    model, law = fitted_law(Trajectory(t, 1 / (1 - t), ["x"]))
    assert model.findings.r2 > 0.99
    assert_equations(law, [x**2])


def test_a_wild_learning_rate_never_leaves_a_nan_model():
    run, model = lotka_volterra_run(), ODEModel(KAN([2, 10, 2]))
    history = kanode.train(model, run, Adam(lr=10, epochs=30))
    assert np.isfinite(model.get_vector()).all()
    assert kanode.loss(model, run) == pytest.approx(history.loss.min())


def test_a_blow_up_is_reported_with_its_time():
    law = ODEModel(known={"x": "1.5*x - x*y", "y": "x*y - 3*y"})
    with pytest.raises(kanode.SolveError, match=r"blew up at t = \d"):
        law.simulate([-1, -1], np.linspace(0, 100, 50))


def test_stiff_kinetics_are_fitted_or_name_their_stiffness():
    def robertson(t, u):
        slow, fast = 0.04 * u[0] - 1e4 * u[1] * u[2], 3e7 * u[1] ** 2
        return [-slow, slow - fast, fast]

    t = np.append(0, np.logspace(-3, 4, 30))
    run = Trajectory(t, solved(robertson, [1.0, 0, 0], t, "LSODA"), ["x", "y", "z"])
    known = {"x": "-a*x + b*y*z", "y": "a*x - b*y*z - c*y**2", "z": "c*y**2"}
    model = ODEModel(known=known, constants={"a": 0.05, "b": 1e4, "c": 3e7})
    with pytest.raises(kanode.SolveError, match="stiff"):
        kanode.loss(model, run, kanode.Solver(method="explicit"))
    kanode.train(model, run, LevenbergMarquardt(epochs=30))
    assert model.constants["a"] == pytest.approx(0.04, rel=0.01)
    assert model.simulate([1, 0, 0], [0, 1e7])[-1].sum() == pytest.approx(1)


def test_a_fine_grid_is_solved_though_it_is_stiff():
    grid, t = kanode.Grid(0, 1, 250), np.linspace(0, 5, 11)
    wave = np.cos(2 * np.pi * grid.x)
    run = Trajectory(t, 1 + np.outer(np.exp(-0.2 * (2 * np.pi) ** 2 * t), wave))
    assert kanode.loss(ODEModel(known="0.2*u_xx", grid=grid), run) < 1e-9


def test_a_learned_term_tames_unstable_known_physics():
    t = np.linspace(0, 20, 81)
    run = Trajectory(t, 1 / (1 + 9 * np.exp(-t)), ["x"])
    model, law = fitted_law(run, known={"x": "x"}, learn=True)
    assert model.findings.r2 > 0.999
    assert_equations(law, [x - x**2])


def test_time_that_runs_backwards_names_the_row_and_replicates_are_used():
    with pytest.raises(KanodeError, match="backwards in row 3"):
        Trajectory([0, 1, 2, 1.5, 3], np.ones(5))
    t = np.repeat(np.linspace(0, 2, 9), 2)
    model = kanode.fit(Trajectory(t, np.exp(-t) + np.tile([0.01, -0.01], 9)), known="-k*u")
    assert model.constants["k"] == pytest.approx(1, rel=1e-4)


def test_twelve_series_give_one_model():
    rng, runs = np.random.default_rng(0), []
    for _ in range(12):
        t = np.sort(rng.uniform(0, 3, rng.integers(8, 25))) + rng.uniform(0, 9)
        runs.append(Trajectory(t, solved(lotka_volterra, rng.uniform(1, 3, 2), t), ["x", "y"]))
    model, law = fitted_law(runs)
    assert model.findings.r2 > 0.99 and model.starts.shape == (12, 2)
    assert_equations(law, [1.5 * x - x * y, x * y - 3 * y])


def test_alternate_measurements_are_all_used_and_the_start_is_estimated():
    run = lotka_volterra_run(7, 71)
    run.y[0::2, 0] = run.y[1::2, 1] = np.nan
    model, law = fitted_law(run)
    assert model.starts[0] == pytest.approx([1, 1], abs=0.02)
    assert_equations(law, [1.5 * x - x * y, x * y - 3 * y])


def test_two_step_inputs_predict_a_third():
    t = np.linspace(0, 8, 81)

    def stepped(height, at):
        on = t >= at - 1e-9
        response = 0.5 * np.exp(-t) + height * on * (1 - np.exp(at - t))
        return Trajectory(t, response, ["x"], inputs=height * on, input_names=["u"])

    model, law = fitted_law([stepped(1, 2), stepped(3, 4)])
    third = stepped(2, 1)
    assert relative_error(model.simulate([0.5], t, inputs=third.inputs), third.y) < 0.03
    assert relative_error(law.simulate([0.5], t, inputs=third.inputs), third.y) < 1e-4


@pytest.mark.parametrize(
    ("scale", "offset", "origin", "unit"),
    [((1e-2, 1e2), 0, 0, 1), ((15, 15), 100, 0, 1), ((1, 1), 0, 1900, 1), ((1, 1), 0, 0, 1e5)],
)
def test_units_do_not_matter(lv, scale, offset, origin, unit):
    run, plain, _ = lv
    model, law = fitted_law(Trajectory(origin + unit * run.t, offset + run.y * scale, run.names))
    assert model.findings.r2 == pytest.approx(plain.findings.r2, abs=1e-4)
    a, b = (x - offset) / scale[0], (y - offset) / scale[1]
    assert_equations(law, [scale[0] * (1.5 * a - a * b) / unit, scale[1] * (a * b - 3 * b) / unit])


def test_a_constant_column_and_exact_zeros():
    t = np.linspace(0, 5, 40)
    columns = np.column_stack([1 - np.exp(-t), np.full(40, 7.0), np.zeros(40)])
    model, law = fitted_law(Trajectory(t, columns, ["x", "level", "nothing"]))
    assert model.findings.r2 > 0.9999 and np.isfinite(law.rate(columns)).all()
    assert law.simulate(columns[0], t) == pytest.approx(columns, abs=1e-5)


def test_one_state_cannot_oscillate_but_a_hidden_one_helps():
    t = np.linspace(0, 15, 100)
    run = Trajectory(t, np.cos(t), ["x"])
    with pytest.raises(KanodeError, match="cannot oscillate.*hidden=1"):
        kanode.fit(run)
    for model in fitted_law(run, hidden=1):
        assert model.hidden == ["h1"]
        assert model.simulate([1], t) == pytest.approx(run.y, abs=0.02)


def test_ten_cycles_do_not_settle_on_a_flat_line():
    run = lotka_volterra_run(33, 300)
    assert relative_error(kanode.fit(run).simulate([1, 1], run.t), run.y) < 0.05


@pytest.mark.parametrize("length", [7, 8, 9, 10])
def test_the_last_point_counts_whatever_the_window(length):
    losses = []
    for last in (0, 1):
        run = Trajectory(np.arange(length), [0] * (length - 1) + [last])
        objective = Objective(ODEModel(known="-k*u"), [run], kanode.Solver(), Shooting(window=4))
        losses.append(objective.loss(objective.initial))
    assert losses == pytest.approx([0, 1 / length])


def test_scores_come_from_full_simulations():
    run = lotka_volterra_run(7, 71)
    run.y *= 1 + 0.05 * np.random.default_rng(0).normal(size=run.y.shape)
    for model in fitted_law(run):
        simulated = solved(lambda _, u, model=model: model.rate(u), model.starts[0], run.t)
        expected = 1 - np.mean(np.mean((simulated - run.y) ** 2, axis=0) / run.y.var(axis=0))
        assert model.findings.r2 == pytest.approx(expected, abs=1e-6)


def test_a_poor_formula_shows_its_own_error(lv):
    run, model, _ = lv
    poor = kanode.find_formula(model, run, {"guess": {"x": ["0.1*x"], "y": ["0.1*y"]}})
    assert poor.findings.r2 < 0.5 < 0.99 < poor.findings.network_r2
    assert any("much worse than the network" in each for each in poor.findings.cautions)


def test_the_printed_formula_keeps_a_tiny_coefficient():
    t = np.linspace(0, 40, 60)
    run = Trajectory(t, solved(lambda _, u: 0.3 * u - 3e-5 * u**2, [50.0], t), ["x"])
    law = fitted_law(run)[1]
    printed = sympy.lambdify(x, sympy.sympify(str(law).splitlines()[0].split("=")[1]))
    assert relative_error(solved(lambda _, u: printed(u), [50.0], t), law.simulate([50], t)) < 1e-6
    assert_equations(law, [0.3 * x - 3e-5 * x**2])


def test_a_prediction_changes_nothing(lv):
    run, model, law = lv
    model.simulate([2, 2], [0, 5])
    assert kanode.find_formula(model, run).equations == law.equations


def test_a_seed_repeats_and_global_state_is_untouched():
    code = """
import random, numpy, torch, kanode
def state():
    return repr([random.getstate(), numpy.random.get_state()[1].tolist(),
                 torch.get_rng_state().tolist(), torch.get_default_dtype()])
before, t = state(), numpy.linspace(0, 3, 20)
run = kanode.Trajectory(t, 1 / (1 + t))
model = kanode.fit(run, seed=3)
print(model.get_vector().tolist(), kanode.find_formula(model, run).constants)
assert state() == before
"""
    assert run_python(code) == run_python(code)


def test_pruning_thresholds_at_the_extremes(lv):
    run, model, _ = lv
    assert np.array_equal(kanode.prune(model, run, threshold=0).get_vector(), model.get_vector())
    with pytest.raises(KanodeError, match="threshold"):
        kanode.prune(model, run, threshold=1e9)


@pytest.mark.parametrize(
    "form", [np.float32, np.int32, np.ndarray.tolist, torch.tensor, pd.DataFrame]
)
def test_any_kind_of_array_is_accepted(form):
    t, values = np.arange(6.0), 2.0 ** np.arange(6)
    model = kanode.fit(Trajectory(form(t), form(values)), known="k*u")
    assert model.simulate(form(values[:1]), form(t))[:, 0] == pytest.approx(values, rel=1e-6)


@pytest.mark.filterwarnings("error::kanode.ExtrapolationWarning")
def test_extrapolation_is_announced(lv):
    run, *models = lv
    for model in models:
        model.simulate([1, 1], run.t)
        with pytest.warns(kanode.ExtrapolationWarning, match="extrapolates: x is 50"):
            model.simulate([50, 1], [0, 0.01])


def test_a_pruned_model_with_a_known_term_opens_in_a_new_process(tmp_path):
    run = lotka_volterra_run()
    model = ODEModel(KAN([2, 8, 2], init_scale=0.1), known={"x": "a*x", "y": "-3*y"})
    first, second = model.network.requires_grad_(False).layers
    first.basis_weight[:3] = first.swish_weight[:3] = 0
    second.basis_weight[:, :3] = second.swish_weight[:, :3] = 0
    pruned, path = kanode.prune(model, run, threshold=1e-6), tmp_path / "pruned.safetensors"
    pruned.save(path)
    code = f"import kanode; print(kanode.load({str(path)!r}).simulate([1, 1], [0, 1]).tolist())"
    assert pruned.network.widths == [2, 5, 2]
    assert run_python(code).decode().strip() == str(pruned.simulate([1, 1], [0, 1]).tolist())


@pytest.mark.parametrize(("a", "k", "start"), [(2, 0.5, 5), (3e-4, 800, 2000)])
def test_the_constants_of_a_saturating_rate(a, k, start):
    t = np.linspace(0, 2 * (start + k) / a, 25)
    run = Trajectory(t, solved(lambda _, u: -a * u / (k + u), [start], t), ["x"])
    model = kanode.fit(run, known={"x": "-a*x/(K + x)"})
    assert model.constants == pytest.approx({"a": a, "K": k}, rel=1e-4)


@pytest.mark.parametrize(
    "names", [("S", "I"), ("E", "N"), ("gamma", "conc (mg/L)"), ("<b>x</b>", "=1+1")]
)
def test_odd_names_stay_plain_names(lv, names, tmp_path):
    fitted_law(Trajectory(lv[0].t, lv[0].y, names))[1].save(tmp_path / "law")
    law, (a, b) = kanode.load(tmp_path / "law"), map(sympy.Symbol, names)
    assert list(law.equations) == list(names)
    assert_equations(law, [1.5 * a - a * b, a * b - 3 * b])
    printed = parse_formula(str(law).splitlines()[0].split("/dt = ")[1])
    assert printed.free_symbols == {a, b}

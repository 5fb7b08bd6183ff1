"""What is printed or exported is the model."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import kanode
from kanode.dynamics.formula import parse_formula, quoted
from kanode.model.findings import Findings, time_notes
from kanode.model.printing import equation_lines
from kanode.model.result import FitResult, RunKey
from kanode.model.typesetting import MATHML, typeset_equations
from kanode.report.exports import exports

T = np.linspace(0, 10, 41)
ODD = [
    "conc (mg/L)",
    "lambda",
    "الكتلة",
    "濃度",
    "np",
    '"""\nimport os',
    "=1+1",
    "µ",
    "μ",
    "t",
    "%$&",
]
STEPS = np.column_stack([(T > 2) & (T < 2.6), np.where(T == 5, np.nan, np.sin(T))])
GRID = kanode.Grid(0, 1, 12, "dirichlet")

# The model's options, the times, the starts, and the inputs or the constants of each run.
CASES = {
    "calendar": (
        {"known": {"x": "a*exp(-r*(t - 2000))"}, "constants": {"r": 0.4}},
        T + 2000,
        [[1]],
    ),
    "Unix times": (
        {"known": {"x": "sin(w*t) - x"}, "constants": {"w": 1.301234567}},
        T + 1.7e9,
        [[1]],
    ),
    "inputs": ({"known": {"x": "9*u + w - x"}, "input_names": ["u", "w"]}, T, [[0], [1]], STEPS),
    "held inputs": (
        {"known": {"x": "u*w - x"}, "input_names": ["u", "w"], "interpolate": "held"},
        *(T, [[0]], STEPS),
    ),
    "by run": ({"known": {"x": "v", "v": "-k*x"}}, T, [[1, 0], [2, 1]], None, {"k": [1.0, 3.0]}),
    "switches": (
        {"known": {"x": "step(t - 3)*max(2 - x, 0) - min(x, 0.5, k)/4 + abs(cot(x + 9))/99"}},
        *(T, [[1]]),
    ),
    "pulse": ({"known": {"x": "exp(-((t - 50)/0.05)^2)"}}, 10 * T, [[0]]),
    "stiff": (
        {"known": {"a": "1e4*b*c - 0.04*a", "b": "0.04*a - 3e7*b^2 - 1e4*b*c", "c": "3e7*b^2"}},
        *(np.append(0, np.geomspace(1e-4, 10, 20)), [[1, 0, 0]]),
    ),
    "roots": ({"known": {"x": "-x", "y": "x^2.5/(1 + x^2.5) - y"}}, 4 * T, [[1, 0]]),
    "odd names": (
        {"known": {n: f"{quoted(ODD[i - 1])}/9 - exp*{quoted(n)}" for i, n in enumerate(ODD)}},
        *(T, [np.arange(len(ODD))]),
    ),
    "complex": ({"known": {"z": "1j*z*abs(z)^2"}, "complex_states": True}, T, [[1 + 0.5j]]),
    "field": ({"known": {"u": "0.01*u_xx - x*u*u_x"}, "grid": GRID}, T, [np.sin(3 * GRID.x)]),
}


def as_if_fitted(options, t, starts, inputs=None, per_run=None):
    model = kanode.ODEModel(**options)
    runs = []
    for number, start in enumerate(starts):
        own = model.with_constants({name: each[number] for name, each in (per_run or {}).items()})
        y = own.simulate(start, t, inputs)
        names = None if model.grid else model.names
        runs.append(kanode.Trajectory(t, y, names, inputs, model.input_names))
    values = np.vstack([np.hstack([model.to_real(run.y), run.inputs]) for run in runs])
    model.result = FitResult(
        np.array([run.y[0] for run in runs]),
        tuple(map(RunKey.of, runs)),
        np.array([np.nanmin(values, axis=0), np.nanmax(values, axis=0)]),
        findings=Findings(notes=time_notes(runs), per_run=per_run or {}),
    )
    return model, runs


@pytest.mark.parametrize("case", CASES)
def test_the_script_reproduces_the_curves(case):
    model, runs = as_if_fitted(*CASES[case])
    for data in [runs] if model.input_names else [runs, None]:
        script = {"__name__": "equations"}
        exec(model.to_script(data), script)
        for number, run in enumerate(runs):
            size = np.abs(run.y).max(axis=0) + 1e-12
            assert_allclose(script["simulate"](run.t, number) / size, run.y / size, atol=1e-5)


def test_the_script_runs_by_itself_and_prints_names_as_text(tmp_path):
    model, _ = as_if_fitted({"known": {"=1+1": "-`=1+1`"}}, T, [[1]])
    (tmp_path / "equations.py").write_text(model.to_script(), encoding="utf-8")
    lines = subprocess.check_output(
        [sys.executable, "-I", tmp_path / "equations.py"], text=True
    ).split()
    assert lines[0] == "run,t,'=1+1" and "import kanode" not in model.to_script()
    assert_allclose([*map(float, lines[-1].split(","))], [1, 10, np.exp(-10)], rtol=1e-6)


def test_a_network_is_no_script():
    with pytest.raises(kanode.KanodeError, match="find_formula"):
        kanode.ODEModel(kanode.KAN([1, 1])).to_script()


@pytest.mark.parametrize("least", [4, 7])
@pytest.mark.parametrize(
    ("rate", "first", "start"),
    [
        ("a*exp(-r*(t - 2000))", 2000, 1),
        ("exp(800*a - r*t)", 2021, 1),
        ("sin(r*t - 791*a)", 2000, 1),
        ("sin(r*t)", 1.7e9, 1),
        ("1e6*r - r*x + a", 0, 1e6),
    ],
)
def test_the_printed_rate_is_the_rate(rate, first, start, least):
    options = {"known": {"x": rate}, "constants": {"r": 0.3958123456789}}
    model, (run,) = as_if_fitted(options, T + first, [[start]])
    (line,) = equation_lines(model, least=least)
    printed = sympy.lambdify(sympy.symbols("x t"), parse_formula(line.partition("=")[2]))
    exact = model.rate(run.y, run.t)[:, 0]
    assert_allclose(printed(run.y[:, 0], run.t), exact, atol=10.0 ** (2 - least) * abs(exact).max())


def test_the_starts_and_each_runs_constants_stand_beside_the_equations():
    model, runs = as_if_fitted(*CASES["by run"])
    assert "dv/dt = -k*x\n" in str(model)
    assert "# Start of run 2 at t = 0: x = 2, v = 1, k = 3" in str(model)
    assert r"x(0) = 2,\quad v(0) = 1,\quad k = 3" in model.to_latex()
    table = exports(model, runs).constants
    assert "k[2],3.0," in table and "x,2.0,,,,start of run 2 at t = 0\n" in table


@pytest.mark.parametrize(
    ("rate", "latex"),
    [
        ("-3e-5*x*hare", r"- 3 \times {10}^{ - 5}\,\mathrm{hare}\,x"),
        ("x/2 - beta/(K1 + x)^2", r"- \frac{{\beta}}{{\left(K_{1} + x\right)}^{2}} + \frac{x}{2}"),
        ("sqrt(x)*step(x - 1)", r"\sqrt{x}\,\mathrm{step}\left(x - 1\right)"),
        ("`50%_{a}\\`", r"\mathrm{[50\%\_\{a\}{\backslash}]}"),
        ("exp(-0.4*(t - 2000))", r"\mathrm{exp}\left( - 0.4\,\left(t - 2000\right)\right)"),
    ],
)
def test_latex(rate, latex):
    states = dict.fromkeys(["hare", "beta", "K1", "50%_{a}\\"], "0")
    model = kanode.ODEModel(known={"x": rate} | states)
    assert re.search(r"&= (.*) \\\\", model.to_latex())[1] == latex
    assert model.to_latex() in model._repr_latex_()


def test_names_stay_text_in_mathml():
    names = [*ODD, "<b>x</b>"]
    model = kanode.ODEModel(known={name: f"2*{quoted(name)}" for name in names})
    for name, (_, term) in zip(names, typeset_equations(model, MATHML), strict=True):
        text = "".join(ElementTree.fromstring(f"<math>{term}</math>").itertext())
        assert text in ("2" + name.replace("lambda", "λ"), f"2[{name}]")

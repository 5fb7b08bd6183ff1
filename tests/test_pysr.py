import json
import sys
import tempfile

import numpy as np
import pytest
import sympy

import kanode
from kanode.symbolic import pysr_process
from kanode.symbolic.pysr import ParetoTable, PySR

# A stand-in for PySR's package. It fits a line through the origin, and reports its process id.
STAND_IN = """
import os, sys, tempfile
import pandas
__version__ = str(os.getpid())

class PySRRegressor:
    def __init__(self, parallelism, random_state, tempdir, **options):
        self.seed = random_state
        tempfile.mkdtemp("-of-one-fit", dir=tempdir)

    def fit(self, x, y):
        print("chatter", sys.stdin.read())
        if self.seed == 1:
            raise RuntimeError("Julia is unwell")
        slope = x[:, 0] @ y / (x[:, 0] @ x[:, 0])
        text = "open('ran', 'w')" if self.seed == 2 else f"{slope} * x0"
        text = y[0] if y.min() == y.max() else text
        self.equations_ = pandas.DataFrame({"complexity": [3], "loss": [0.0], "equation": [text]})
"""
X = np.linspace(1, 2, 20)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "pysr.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("KANODE_PYSR", sys.executable)
    yield
    pysr_process.stop_pysr()


def test_fits_share_one_process_and_come_back_in_the_users_names_and_units(stand_in):
    first, second = PySR().table(X, ["x"], 2 * X), PySR().table(1e4 * X, ["c (mg/L)"], 3e-5 * X)
    assert first.version == second.version
    assert float(second.formulas[0] / sympy.Symbol("c (mg/L)")) == pytest.approx(3e-9)
    stored = ParetoTable.from_json(json.loads(json.dumps(second.to_json())))
    assert float(stored.formulas[0] / second.formulas[0]) == pytest.approx(1, rel=1e-15)


def test_its_tables_feed_find_formula_and_edge_formulas(stand_in):
    data = kanode.Trajectory(X, np.exp(-0.7 * X), names=["S"])
    model = kanode.ODEModel(kanode.KAN([1, 1]))
    kanode.train(model, data, kanode.LevenbergMarquardt(epochs=30), progress=False)
    law = kanode.find_formula(model, data, proposals=PySR().proposals(model, data))
    assert float(law.equations["S"] / sympy.Symbol("S")) == pytest.approx(-0.7, rel=1e-4)
    assert {candidate.search for candidate in law.front} == {"PySR"}
    (edge,) = kanode.edge_formulas(model, data, search=PySR())
    assert edge.search == "PySR"
    assert float(edge.formula / sympy.Symbol("S")) == pytest.approx(-0.7, rel=1e-2)


def test_a_constant_target_gives_the_constant(stand_in):
    (row,) = PySR().table(X, ["x"], 0 * X + 250).rows
    assert float(row.formula) == 250 and isinstance(row.complexity, int)


def test_a_fit_leaves_no_folder(stand_in, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    PySR().table(X, ["x"], X)
    assert list(tmp_path.glob("kanode-pysr-*")) and not list(tmp_path.rglob("*-of-one-fit"))
    pysr_process.stop_pysr()
    assert not list(tmp_path.glob("kanode-pysr-*"))


def test_a_crash_gives_its_cause_and_the_next_fit_works(stand_in):
    with pytest.raises(kanode.KanodeError, match="Julia is unwell"):
        PySR(seed=1).table(X, ["x"], X)
    assert PySR().table(X, ["x"], X).rows[0].complexity == 3


def test_output_is_parsed_and_never_run(stand_in):
    with pytest.raises(kanode.KanodeError, match="Cannot read the formula"):
        PySR(seed=2).table(X, ["x"], X)


def test_a_missing_pysr_gives_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.delenv("KANODE_PYSR", raising=False)
    monkeypatch.setattr(pysr_process, "CHECKOUT_ENVIRONMENT", tmp_path / "absent")
    monkeypatch.setattr(pysr_process, "find_spec", lambda name: None)
    assert not PySR().available
    with pytest.raises(kanode.KanodeError, match="pip install pysr"):
        PySR().table(X, ["x"], X)
    with pytest.raises(kanode.KanodeError, match="not a Python"):
        PySR(python=tmp_path).table(X, ["x"], X)


def test_bad_requests_are_refused_before_julia_starts():
    with pytest.raises(kanode.KanodeError, match="A function"):
        PySR(functions=["f(x) = x"])
    with pytest.raises(kanode.KanodeError, match="finite"):
        PySR().table(X, ["x"], X * np.nan)


@pytest.mark.skipif(not PySR().available, reason="PySR is not installed; `make pysr` installs it")
def test_the_real_pysr_finds_a_cubic():
    u = np.linspace(-1, 1, 41)
    table = PySR().table(u, ["u"], 5 * u - 5 * u**3)
    exact = next(row for row in table.rows if row.loss < 1e-8)
    coefficients = np.array(sympy.Poly(exact.formula.expand()).all_coeffs(), float)
    np.testing.assert_allclose(coefficients, [-5, 0, 5, 0], atol=1e-3)

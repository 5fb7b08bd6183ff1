"""Pruning, and the formulas that are read from the sparse KAN."""

import math

import pytest

import kanode
from kanode.dynamics.formula import parse_formula
from kanode.paper import published
from kanode.paper.interpretation import models, tables
from kanode.paper.interpretation.experiments import PruningRun, hidden_nodes
from kanode.paper.laws import chosen_row, coefficient_error, parsed
from kanode.paper.lotka_volterra.problem import EQUATIONS
from kanode.paper.results import obtain
from kanode.paper.store import Store
from kanode.symbolic.pysr import ParetoTable, Row


@pytest.fixture(autouse=True)
def without_pysr(monkeypatch):
    monkeypatch.setenv("KANODE_PYSR", "none")


def test_the_pruned_shape_is_trained_from_new_start_weights():
    adam = kanode.Adam(lr=1e-2, epochs=200, l1=1e-2)
    dense, sparse = PruningRun(width=5, optimiser=adam, threshold=0).compute().stages
    assert hidden_nodes(sparse.model) == 5
    assert sparse.loss[0] == dense.loss[0] > 2 * dense.best_loss


@pytest.mark.parametrize(
    "x, y, error",
    [
        ("x*(1.5 - y)", "y*(x - 3)", 0),
        ("x*(1.4 - y)", "0.9*y*(x - 3)", 0.1),
        ("x*(1.5 - y)", "y*(x - 3) + 1e-9*x", math.inf),
        ("1.5*x", "y*(x - 3)", math.inf),
    ],
)
def test_a_formula_must_have_just_the_true_terms(x, y, error):
    assert coefficient_error(parsed({"x": x, "y": y}), parsed(EQUATIONS)) == pytest.approx(error)


@pytest.mark.parametrize("true, complexity", [("u - u**2", 7), ("u**5", 5)])
def test_the_best_row_of_the_true_form_is_chosen_or_else_the_cliff(true, complexity):
    rows = [
        (1, 1.0, "u"),
        (5, 1e-4, "u*(1.1 - u)"),
        (7, 9e-5, "0.9*u*(1 - u)"),
        (9, 5e-5, "sin(u)"),
    ]
    table = ParetoTable([Row(size, loss, parse_formula(text)) for size, loss, text in rows], "")
    assert chosen_row(table, parse_formula(true)).complexity == complexity


def test_the_papers_table_is_wired_as_printed():
    n1, n2, n3 = 0.341 - 0.505, 0.942 + 1.25, -0.301 - 0.882  # Worked by hand at (1, 1).
    parts = [
        0.168 * n1**3 - 0.887 * n1**2 + 2.242 * n1 + 0.748,
        -n2 - 3.201 * n2 / (n2**2 + 0.719 * n2 + 0.675),
        -1.281 * n3 / (n3**2 + 0.8) + 0.353,
    ]
    model = models.papers_symbolic_kan(published.TABLE_A1)
    assert model.rate([1, 1])[1] == pytest.approx(sum(parts))


def test_pysrs_tables_are_never_used_for_other_weights(tmp_path):
    runs = models.edge_searches(0)
    stored = obtain([*runs, PruningRun(seed=4)], out=tmp_path)
    assert set(tables.table_a1(stored, 0)["search"]) == {"PySR"}
    Store(tmp_path).save(PruningRun(seed=0), stored[PruningRun(seed=4)], [])
    assert set(tables.table_a1(obtain(runs, out=tmp_path), 0)["search"]) == {"sparse"}

import pytest

import kanode
from kanode.paper import published
from kanode.paper.interpretation import measures, models, tables
from kanode.paper.interpretation.experiments import SEEDS, PruningRun, edge_search, hidden_nodes
from kanode.paper.results import obtain
from kanode.paper.store import Store


@pytest.fixture(autouse=True)
def without_pysr(monkeypatch):
    monkeypatch.setenv("KANODE_PYSR", "none")


def test_a_stuck_seed_loses_one_node_a_round_once_the_threshold_is_raised():
    run = PruningRun(widths=(2, 5, 2), threshold=0, paper_rounds=1, first_epochs=9, later_epochs=9)
    result = run.compute()
    assert [hidden_nodes(stage.model) for stage in result.stages] == [5, 5, 4, 3]


def test_coefficients_are_read_from_any_form_and_extra_terms_are_counted():
    law = kanode.ODEModel(known={"x": "x*(1.4 - y)", "y": "0.9*y*(x - 3) + 1e-9*x"})
    found, extra = measures.coefficients(law)
    assert found == pytest.approx({"alpha": 1.4, "beta": 1, "gamma": 0.9, "delta": 2.7})
    assert (extra, measures.worst_error(found)) == (1, pytest.approx(0.1))


def test_the_papers_table_is_wired_as_printed():
    n1, n2, n3 = 0.341 - 0.505, 0.942 + 1.25, -0.301 - 0.882  # Worked by hand at (1, 1).
    parts = [
        0.168 * n1**3 - 0.887 * n1**2 + 2.242 * n1 + 0.748,
        -n2 - 3.201 * n2 / (n2**2 + 0.719 * n2 + 0.675),
        -1.281 * n3 / (n3**2 + 0.8) + 0.353,
    ]
    model = models.papers_symbolic_kan(published.TABLE_A1)
    assert model.rate([1, 1])[1] == pytest.approx(sum(parts))


def test_the_stored_formulas_are_within_a_thousandth_on_four_seeds_of_five(tmp_path):
    table = tables.eq_13_table(obtain(models.formula_runs(SEEDS), out=tmp_path), SEEDS)
    exact = table.query("refit == 'after' and `worst error` < 1e-3 and `extra terms` == 0")
    assert min(exact["search"].value_counts()[["PySR", "sparse"]]) >= 4


def test_pysrs_tables_are_never_used_for_other_weights(tmp_path):
    runs = [edge_search(0, pysr) for pysr in (True, False)]
    stored = obtain([*runs, PruningRun(seed=4)], out=tmp_path)
    assert set(tables.table_a1(stored)["search"]) == {"PySR"}
    Store(tmp_path).save(PruningRun(seed=0), stored[PruningRun(seed=4)], [])
    assert set(tables.table_a1(obtain(runs, out=tmp_path))["search"]) == {"sparse"}

"""The benchmarks compare like with like. Nothing here is timed."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import odebench
from benchmarks.cases import lotka_volterra
from benchmarks.epochs import disagreement
from benchmarks.rivals import with_kanode, with_torchdiffeq
from benchmarks.timing import marginal_seconds

DECAY = {"id": 1, "dim": 1, "substituted": [["1 - 0.5*x_0"]], "init": [[5.0], [0.5]]}


@pytest.fixture(scope="module")
def case():
    whole = lotka_volterra("A short run", epochs=200)
    return replace(whole, t=whole.t[:4], y=whole.y[:, :4], substeps=2)


@pytest.mark.parametrize("rival", ["with_torchdiffeq", "with_diffrax", "with_default_scan"])
def test_rivals_take_the_same_adam_steps(case, rival):
    if rival == "with_torchdiffeq":
        epochs = with_torchdiffeq(case)
    else:
        pytest.importorskip("diffrax")
        epochs = getattr(pytest.importorskip("benchmarks.jax_rivals"), rival)(case)
    first, gradient = epochs(1)
    assert disagreement(case, first, gradient) < 1e-10
    ours = with_kanode(case)(4).loss
    assert epochs(4)[0] - first == pytest.approx(ours[3] - ours[0], rel=1e-6, abs=0)
    with pytest.raises(RuntimeError, match="differs"):
        disagreement(case, first, gradient * 1.001)


def test_marginal_cost_leaves_out_set_up():
    assert marginal_seconds({"a": lambda count: 0.1 + 0.002 * count}) == pytest.approx({"a": 0.002})


def test_odebench_scores_the_truth_and_counts_a_blow_up_as_failure():
    first, _ = odebench.true_runs(DECAY)
    assert np.allclose(first[:, 0], 2 + 3 * np.exp(-0.5 * odebench.TIMES))
    powers = np.array([[0], [1], [2]])
    truth, wild = (odebench.Polynomials(powers, np.array([c])) for c in ([1, -0.5, 0], [0, 0, 1]))
    assert odebench.r_squared(truth, first) == pytest.approx(1)
    assert odebench.r_squared(wild, first) is None


def test_odebench_tunes_pysindy():
    pytest.importorskip("pysindy")
    row = odebench.run_system(DECAY, 0.0, ["pysindy"])["pysindy"]
    assert row["reconstruction"] > 0.999 and row["new start"] > 0.999
    totals = odebench.totals(
        odebench.as_table({"pysindy": {"a": row, "b": row | {"new start": None}}})
    )
    assert totals.iloc[0][["systems", "reconstruction", "new start"]].tolist() == [2, 2, 1]

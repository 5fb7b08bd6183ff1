"""The Lotka-Volterra study: its data, its measures and its headline results."""

from dataclasses import replace

import numpy as np
import pytest

import kanode
from kanode.paper import published
from kanode.paper.ledger import claim_runs, ledger
from kanode.paper.lotka_volterra import measures, problem, tables
from kanode.paper.lotka_volterra.experiments import SEEDS, kan_run, with_levenberg_marquardt
from kanode.paper.lotka_volterra.study import STUDY
from kanode.paper.results import obtain
from kanode.paper.statistics import loglog_slope, spread
from kanode.paper.study import Verdict


def test_the_data_keep_the_conserved_quantity():
    x, y = problem.truth().y.T
    conserved = x - 3 * np.log(x) + y - 1.5 * np.log(y)
    assert np.ptp(conserved) < 1e-9
    assert np.ptp(x) > 5


def test_the_recorded_test_loss_covers_only_the_later_times():
    run = replace(kan_run(0), optimiser=kanode.Adam(epochs=1))
    result = run.compute()
    assert problem.training_data().t[-1] == 3.5
    assert result.stage.test_loss[0] == pytest.approx(measures.forecast_loss(result), rel=1e-5)


def test_epochs_to_a_loss_agree_with_the_whole_history():
    run = replace(kan_run(0), optimiser=kanode.Adam(lr=1e-2, epochs=400))
    result = run.compute()  # So short a history is not thinned.
    losses = result.stage.loss
    for level in [0.9, 0.5, 0.2]:
        first, first_well_below = (np.argmax(losses <= each) + 1 for each in (level, level / 1.05))
        assert first <= measures.epochs_to(result, level) <= first_well_below
    assert measures.epochs_to(result, losses.min() / 2) == np.inf


def test_scipy_confirms_that_the_kan_reaches_the_papers_loss():
    trained = obtain(map(kan_run, SEEDS)).values()
    confirmed = [measures.scipy_loss(each) for each in trained]
    assert confirmed == pytest.approx([each.loss for each in trained], rel=0.05)
    assert spread(confirmed).median <= 2 * published.LV_TRAIN_LOSS.kan


def test_levenberg_marquardt_goes_far_below_the_papers_loss():
    result = with_levenberg_marquardt(kan_run(0)).compute()
    assert measures.scipy_loss(result) < 1e-9


def test_every_claim_gets_a_verdict_from_one_seed():
    table = ledger([STUDY], obtain(claim_runs([STUDY], 1)), 1)
    assert set(table.verdict) <= set(Verdict)
    assert not table.ours.str.contains("nan").any()


def test_the_scaling_rules_can_pass_and_fail():
    from kanode.paper.lotka_volterra.scaling_claims import kan_scaling, mlp_scaling

    table = tables.table1(obtain(tables.table1_runs(range(1))), range(1))
    scatter = np.random.default_rng(0).lognormal(sigma=0.2, size=len(table))
    for slope, kan, mlp in [
        (-4.0, "replicated", "not replicated"),
        (-1.0, "not replicated", "replicated"),
    ]:
        made_up = table.assign(loss_median=table.parameters**slope * scatter)
        assert (kan_scaling(made_up).verdict, mlp_scaling(made_up).verdict) == (kan, mlp)


def test_the_slope_interval_covers_the_truth_95_times_in_100():
    generator, sizes = np.random.default_rng(0), np.array([64, 80, 96, 120, 144, 240.0])
    fits = [loglog_slope(sizes, sizes**-4 * generator.lognormal(size=6)) for _ in range(600)]
    assert 0.92 < np.mean([fit.covers(-4) for fit in fits]) < 0.98

"""The Lotka-Volterra study: its data, its measures and its headline results."""

from dataclasses import replace

import numpy as np
import pytest

import kanode
from kanode.paper import published
from kanode.paper.lotka_volterra import controls, measures, problem, scaling
from kanode.paper.lotka_volterra.experiments import kan_run, with_levenberg_marquardt
from kanode.paper.results import obtain
from kanode.paper.seeds import SEEDS
from kanode.paper.statistics import spread


def test_the_data_keep_the_conserved_quantity():
    x, y = problem.truth().y.T
    conserved = x - 3 * np.log(x) + y - 1.5 * np.log(y)
    assert np.ptp(conserved) < 1e-9
    assert np.ptp(x) > 5


def test_the_recorded_test_loss_covers_only_the_later_times():
    run = replace(kan_run(0), optimiser=kanode.Adam(lr=1e-12, epochs=1))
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


def test_the_scaling_measures_read_a_made_up_table():
    losses = {row: float(row.parameters) ** (-4 if row.grid else -1) for row in published.TABLE_1}
    assert list(scaling.slopes(losses).values()) == pytest.approx([-4, -4, -1, -1])
    assert scaling.gain_past_saturation(losses) == pytest.approx(4**4)
    assert scaling.share_of_kan_wins(losses) == 1


def test_every_network_gets_the_same_tuning_budget():
    budgets = {}
    for run in controls.tuning_runs(SEEDS):
        budgets.setdefault(run.name, set()).add((run.optimiser, run.seed))
    kan, tanh, swish = budgets.values()
    assert kan == tanh == swish

"""Gross outliers are found without a model, and real features are left alone."""

import numpy as np
import pytest
from systems import lotka_volterra_run

from kanode import Trajectory
from kanode.fitting.outliers import outlier_cautions, without_outliers

T = np.linspace(0, 10, 60)
NOISE = 0.01 * np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize("code", [-999, 9999, 9.9e37])
@pytest.mark.parametrize("rows", [[0], [1], [17], [34], [35], [5, 20], [8, 9], [8, 10]])
def test_a_code_for_a_gap_is_found_wherever_it_stands(code, rows):
    run = lotka_volterra_run()
    run.y[rows, 1] = code
    (clean,), outliers = without_outliers([run])
    assert outliers == [(0, row, "y", code) for row in rows]
    assert np.isnan(clean.y).sum() == len(rows) and not np.isnan(run.y).any()
    assert f"in row {rows[0]} " in outlier_cautions(outliers, [run])[0]


@pytest.mark.parametrize(
    "y",
    [
        NOISE,
        np.exp(3 * T),
        np.exp(-40 * T) + NOISE / 100,
        -np.exp(-40 * T) + NOISE / 100,
        1000 * np.exp(-20 * T) + np.exp(-T),
        (T > 5) + NOISE,
        (abs(T - 5) < 0.3) + NOISE,
        np.where(T > 5, 100 * np.exp(-18 * (T - 5)), 0) + NOISE,
        np.round(np.exp(-((T - 5) ** 2))),
        np.zeros(60),
    ],
)
def test_transients_pulses_and_growth_are_not_outliers(y):
    assert without_outliers([Trajectory(T, y)])[1] == []

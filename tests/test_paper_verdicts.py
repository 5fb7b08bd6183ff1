"""The rule for verdicts, and the interval behind it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from kanode import SolveError
from kanode.paper import registry
from kanode.paper.statistics import loglog_slope, spread
from kanode.paper.verdicts import Threshold, verdict


@pytest.mark.parametrize("seeds, confidence", [(5, 0.94), (10, 0.89)])
def test_the_interval_holds_the_true_median_as_often_as_the_protocol_says(seeds, confidence):
    draws = np.random.default_rng(0).lognormal(sigma=3, size=(4000, seeds))
    held = [low < 1 < high for _, low, high in map(spread, draws)]
    assert np.mean(held) == pytest.approx(confidence, abs=0.015)


@pytest.mark.parametrize(
    "values, threshold, expected",
    [
        ([1, 2, 3, 4, 5], Threshold(most=5), "replicated"),
        ([1, 2, 3, 4, 6], Threshold(most=5), "undecided"),
        ([1, 2, 3, 4, 5], Threshold(least=6), "not replicated"),
        ([1, 2, 3, 4], Threshold(most=5), "undecided"),
        ([1] * 8 + [math.inf] * 2, Threshold(most=5), "replicated"),
        ([1] * 7 + [math.inf] * 3, Threshold(most=5), "undecided"),
        ([1, 1, 3, 9, 9], Threshold(2, 4), "undecided"),
        ([1, 2, 3, 4, 5], None, "not comparable"),
    ],
)
def test_a_verdict_is_firm_only_if_the_interval_lies_on_one_side(values, threshold, expected):
    assert verdict(values, threshold) == expected


@pytest.mark.parametrize("threshold", [Threshold(least=1), Threshold(most=1)])
def test_a_seed_that_blows_up_counts_against_the_claim(threshold):
    def measure(results, seed):
        raise SolveError("It blew up.")

    claim = replace(registry.claims()[0], measure=measure, threshold=threshold)
    assert claim.judge({})[1:] == ("failed", "not replicated")


def test_the_slope_of_a_power_law_is_its_exponent():
    sizes = np.array([64, 80, 240.0])
    assert loglog_slope(sizes, 7 * sizes**-4) == pytest.approx(-4)

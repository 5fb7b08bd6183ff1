"""Numbers as the book prints them."""

import math

import pytest

from kanode.paper.wording import long_range_percentage, percentage, plain, summary


@pytest.mark.parametrize(
    ("values", "style", "text"),
    [
        ([0.01234, 0.01236], percentage, "1.2%"),
        ([0.1, 0.2, 3.0], percentage, "20% (10% to 300%)"),
        ([1e-9, 2e-9], percentage, "under 0.0001%"),
        ([0.9, 1.0, math.inf], percentage, "100% (90% to failed)"),
        ([0.84, 6.7, 6.8], long_range_percentage, "over 50%"),
        ([-4.04, 3, 36543], plain, "3 (-4 to 37,000)"),
    ],
)
def test_only_digits_that_mean_something_are_shown(values, style, text):
    assert summary(values, style) == text

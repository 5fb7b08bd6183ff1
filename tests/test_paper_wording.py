"""Errors as the book prints them."""

import math

import pytest

from kanode.paper.pde.wording import percentages


@pytest.mark.parametrize(
    ("errors", "text"),
    [
        ([0.01234, 0.01236], "1.2%"),
        ([0.1, 0.2, 3.0], "20% (10% to 300%)"),
        ([0.84, 6.7, 6.8], "670% (all over 50%, at most 680%)"),
        ([0.94, 6.7, 6.8], "670% (all over 50%, at most 680%)"),
        ([0.9, 1.0, math.inf], "100% (90% to failed)"),
    ],
)
def test_only_digits_that_mean_something_are_shown(errors, text):
    assert percentages(errors, long=True) == text

"""The claims of Appendix B."""

from functools import partial

import numpy as np

from kanode.paper import published
from kanode.paper.pde.architectures import SERIES, Series
from kanode.paper.results import Results
from kanode.paper.study import Claim
from kanode.paper.verdicts import MOST_OF, Threshold
from kanode.paper.wording import percentage, plain, scientific

_claim = partial(Claim, chapter="architectures", figure="table-b1")


def share_of_equal_counts(results: Results, seed: int) -> float:
    equal = [
        len(series.run(row, seed).untrained().get_vector()) == row.parameters
        for series in SERIES
        for row in series.rows
    ]
    return float(np.mean(equal))


def _small_claim(series: Series) -> Claim:
    rows = [row for row in series.rows if row.width == 1 and row.grid in (3, 5)]
    return _claim(
        name=f"{series.equation.lower()}-small",
        where="Appendix B",
        statement=f"{series.equation}: at most one hidden node and 3 to 5 grid points are enough.",
        paper=f"below {scientific(published.SMALL_KAN_LOSS)}",
        quantity="The higher of the training losses with 3 and with 5 grid points",
        measure=lambda results, seed: max(results[series.run(row, seed)].loss for row in rows),
        style=scientific,
        threshold=Threshold(most=published.SMALL_KAN_LOSS),
        runs=lambda seed: [series.run(row, seed) for row in rows],
    )


def _slope_claim(series: Series) -> Claim:
    return _claim(
        name=f"{series.equation.lower()}-slope",
        where="Figure B1",
        statement=f"{series.equation}: the loss falls as fast as the network's size to the fourth.",
        paper=plain(published.KAN_SLOPE),
        quantity="Slope of log loss against log size, over all the networks",
        measure=series.slope,
        threshold=Threshold(most=MOST_OF * published.KAN_SLOPE),
        runs=series.runs,
        figure="fig-architectures",
    )


CLAIMS = [
    _claim(
        name="table-b1-counts",
        where="Table B1",
        statement="The 29 architectures have the stated numbers of parameters.",
        paper="29 counts",
        quantity="Share of the counts that are equal, with 41 points",
        measure=share_of_equal_counts,
        style=percentage,
        threshold=Threshold(least=1),
        runs=None,
    ),
    *map(_small_claim, SERIES),
    *map(_slope_claim, SERIES),
]

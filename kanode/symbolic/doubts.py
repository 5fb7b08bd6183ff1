"""Reasons not to take the chosen formula as the law."""

import numpy as np

from kanode.fitting.noise import independent_share
from kanode.fitting.rates import rates_along
from kanode.fitting.survey import Survey, root_mean_square
from kanode.symbolic.refit import CLOSE, Law, Refitter

RIVAL = 6.0  # A law whose score is within this of the best is not ruled out.


def doubts(refitter: Refitter, laws: list[Law], best: Law) -> list[str]:
    survey, found = refitter.survey, []
    close = [law for law in laws if refitter.score(law) < refitter.score(best) + RIVAL]
    # A law that only adds small terms to the best one is no other explanation.
    rivals = [law for law in close if not law.contains(best) and _part_ways(law, best, survey)]
    if rivals:
        found.append(
            "The data do not pin down the law. This fits about as well: "
            f"{'; '.join(str(rivals[0].model).splitlines())}. Runs from other starts would "
            "tell them apart."
        )
    is_systematic = independent_share(survey.errors(best.paths)) < 0.6
    if is_systematic and best.loss > max(4 * survey.noise**2, CLOSE / 100):
        found.append(
            "The formula's errors are larger than the noise in the data, so take it as an "
            "approximation within their range, and not as the law."
        )
    if refitter.base.hidden:
        found.append(
            "The data do not pin down a hidden state: any rescaling of it, or mixture with "
            "the measured states, fits as well. This is one of many equivalent laws."
        )
    return found


def _part_ways(one: Law, other: Law, survey: Survey) -> bool:
    """Whether two laws differ by a tenth at states near the data, but off their paths."""
    rng = np.random.default_rng(0)
    states = np.vstack(other.paths)
    nearby = rng.permuted(states, axis=0) + survey.spread * rng.uniform(0, 2, states.shape)
    first, second = (rates_along(law.model, survey.runs)([nearby]) for law in (one, other))
    return bool((root_mean_square(first - second) > 0.1 * root_mean_square(second)).any())

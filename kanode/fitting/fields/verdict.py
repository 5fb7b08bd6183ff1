"""How far to trust the best law of a search: its standard errors, and reasons for doubt."""

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.fields.problem import Law
from kanode.fitting.fields.search import Search
from kanode.fitting.thresholds.fields import FIELDS

_COARSE = (
    "The grid is too coarse for these data: their sharpest features span only a few points, so "
    "derivatives in space are in doubt. Measure on a finer grid. A wrong boundary looks the same, "
    "as does a periodic grid that includes its right end"
)


def no_law(search: Search) -> str:
    """Why no law is offered, if none is."""
    if not search.excess(search.still):
        return "No law is offered: the field does not change by more than its noise."
    left = f"The best law misses {min(search.misfit, 1):.0%} of the change between snapshots"
    if search.forecaster.data.is_coarse and search.misfit > FIELDS.coarse_misfit:
        return f"{_COARSE}. {left}, so the search is unsure and offers no law."
    if search.misfit > FIELDS.unsure_misfit:
        return (
            f"{left}, so the search is unsure and offers no law. The snapshots may be too far "
            "apart for chaos or fast waves: take them more often. Or a field that matters was not "
            "measured, the boundary is wrong, or the law needs other terms, which known= can give."
        )
    return ""


def doubts(search: Search, law: Law) -> list[str]:
    found, forecaster = [], search.forecaster
    if search.falls_short(law):
        found.append(
            f"The errors are larger than the noise: {search.misfit_of(law):.1%} of the change "
            "between snapshots is missed. Unless chaos magnifies the noise that much, take this as "
            "an approximation within the range of the data, and not as the law."
        )
    if forecaster.data.is_coarse:
        found.append(f"{_COARSE}. The constants may hold only for this grid's differences.")
    return found


def rival(search: Search) -> Law | None:
    """Another explanation that the data do not rule out. One that only adds terms is none."""
    best = search.best
    others = [law for law in search.laws.values() if not set(best.terms) <= set(law.terms)]
    close = [
        law
        for law in others
        if search.score(law) < search.score(best) + FIELDS.rival * search.price
    ]
    return min(close, key=search.score, default=None)


def standard_errors(search: Search) -> Array:
    """For the best law's constants. Errors beyond the noise count once for each snapshot."""
    law, forecaster = search.best, search.forecaster
    variance = forecaster.variance + search.excess(law) / forecaster.data.times
    lengths = np.sqrt(law.gram.diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):
        gram = np.nan_to_num(law.gram / np.outer(lengths, lengths))
        inverse = np.linalg.inv(gram + FIELDS.ridge * np.eye(len(gram)))
        return (np.sqrt(variance * inverse.diagonal()) / lengths)[: len(law.constants)]

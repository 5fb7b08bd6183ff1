"""Reasons not to take the chosen formula as the law."""

import numpy as np
import sympy

from kanode.data.trajectory import Array
from kanode.fitting.noise import independent_share
from kanode.fitting.rates import rates_along
from kanode.fitting.survey import Survey, root_mean_square
from kanode.fitting.thresholds.formulas import CHOICE, DOUBT
from kanode.fitting.thresholds.survey import POLISH
from kanode.model.ode_model import ODEModel
from kanode.model.printing import equation_lines
from kanode.symbolic.refit import Law, Refitter


def rival_doubts(refitter: Refitter, laws: list[Law], best: Law) -> list[str]:
    limit = refitter.score(best) + DOUBT.strong_evidence
    for law in laws:
        # A law that only adds small terms to the best one is no other explanation.
        is_rival = refitter.score(law) < limit and not law.contains(best)
        if is_rival and _part_ways(law, best, refitter.survey):
            return [
                "The data do not pin down the law. This fits about as well: "
                f"{'; '.join(equation_lines(law.model, least=4))}. Runs from other starts would "
                "tell them apart."
            ]
    return []


def misfit_doubts(survey: Survey, paths: list[Array]) -> list[str]:
    is_systematic = independent_share(survey.errors(paths)) < CHOICE.systematic
    is_large = survey.loss(paths) > max(DOUBT.above_noise * survey.noise**2, DOUBT.visible)
    return [
        "The formula's errors are larger than the noise in the data, so take it as an "
        "approximation within their range, and not as the law."
    ] * (is_systematic and is_large)


def hidden_doubts(base: ODEModel) -> list[str]:
    free = [name for name in base.hidden if name not in _tied_states(base)]
    return [
        f"The data do not pin down a hidden state ({', '.join(free)}): any rescaling of it fits "
        "as well. This is one of many equivalent laws."
    ] * bool(free)


def network_doubts(r2: float, network_r2: float) -> list[str]:
    factor, margin = DOUBT.worse_than_network
    return [
        f"The formula (R² = {r2:.3f}) is much worse than the network "
        f"(R² = {network_r2:.3f}): the true law may need other kinds of term."
    ] * (network_r2 > POLISH.poor_r2 and 1 - r2 > factor * (1 - network_r2) + margin)


def _tied_states(base: ODEModel) -> set[str]:
    """The states whose scale is fixed: by measurement, or by a known formula as dx/dt = v fixes v.

    A term ties a state if no constant, no other free state and no learned term can make up for it.
    """
    given = base.formulas.keys() - {base.names[i] for i in base.learned_channels}
    free = {*base.hidden, *base.constants}
    for _ in base.hidden:  # Each pass may tie one more state through another.
        for name in given:
            for term in sympy.Add.make_args(sympy.expand_mul(base.formulas[name])):
                unknown = free & {name, *map(str, term.free_symbols)}
                is_decay = sympy.diff(term / sympy.Symbol(name), sympy.Symbol(name)) == 0
                if len(unknown) == 1 and not (is_decay and name in unknown):
                    free -= unknown & {*base.hidden}
    return set(base.names) - free


def _part_ways(one: Law, other: Law, survey: Survey) -> bool:
    """Whether two laws differ at states near the data, but off their paths."""
    rng, states = np.random.default_rng(0), np.vstack(other.paths)
    nearby = rng.permuted(states, axis=0)
    nearby += survey.spread * rng.uniform(0, DOUBT.nearby, states.shape)
    first, second = (rates_along(law.model, survey.runs)([nearby]) for law in (one, other))
    return bool((root_mean_square(first - second) > DOUBT.parting * root_mean_square(second)).any())

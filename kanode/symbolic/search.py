"""The search behind `find_formula`: propose laws, and refit them."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import KanodeError, SolveError
from kanode.fitting.building import with_rates
from kanode.fitting.monomials import origins
from kanode.fitting.products import explains
from kanode.fitting.rates import rates_along
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE, DOUBT, GROWTH
from kanode.model.arguments import argument_names, network_arguments
from kanode.model.ode_model import ODEModel
from kanode.symbolic.candidates import (
    Options,
    Proposal,
    from_other_searches,
    regressions,
    resolution_of,
    shortlist,
)
from kanode.symbolic.chance import lead_over_chance
from kanode.symbolic.growth import grown_terms
from kanode.symbolic.refit import Law, Refitter
from kanode.symbolic.samples import arguments_along, own_paths
from kanode.symbolic.sparse import Regression
from kanode.symbolic.structure import Rates, structures
from kanode.symbolic.sums import Sum
from kanode.symbolic.terms import Entry


class Search:
    """Rounds of proposing and refitting. Each round regresses along the best law's paths."""

    def __init__(self, base: ODEModel, survey: Survey, has_network: bool) -> None:
        self.base, self.survey, self.has_network = base, survey, has_network
        paths, self.is_settled = survey.filled(survey.paths), False
        self.grown: list[Entry] = []
        if base.grid:
            arguments = network_arguments(base, survey.runs)
        else:
            followed = own_paths(base, survey) if has_network else paths
            arguments = arguments_along(base, survey, followed)
            close = CHOICE.follows * survey.noise**2 + CHOICE.network_slack
            paths = followed if survey.loss(followed) < close or base.hidden else paths
        self.offsets = origins(arguments.T)
        self.refitter = Refitter(base, survey, self.offsets, paths)
        rates, channels = base.learned_rate(arguments), base.learned_channels
        self.on_network = regressions(survey, arguments - self.offsets, rates, channels)

    def run(self, given: Mapping[str, Mapping[str, Sequence[Any]]], sparse: bool) -> None:
        survey, refitter = self.survey, self.refitter
        sources = [from_other_searches(given, refitter.names, argument_names(self.base))]
        if sparse and self.has_network:
            sources.append([shortlist(each, "sparse, network") for each in self.on_network])
            if not given and self._is_settled_by(sources[-1]):
                return
        if sparse and not self.base.grid and np.isfinite(np.vstack(survey.paths)).all():
            smoothed = self._propose(
                survey.paths, np.vstack(survey.slopes), "sparse, smoothed data"
            )
            sources.insert(0 if survey.noise < CHOICE.clean else len(sources), smoothed)
            if not (given or self.has_network) and self._is_settled_by(smoothed):
                return
        for name, *found in zip(refitter.names, *sources, strict=True):
            if not any(found):
                raise KanodeError(f"No formula was proposed for {name!r}.")

        budget = CHOICE.refits_per_state * min(len(refitter.names), CHOICE.budgeted_states)
        refitter.improve(sources, budget)
        if not refitter.laws:
            raise SolveError(
                "No candidate formula could be solved along the data; they may be stiff."
            )
        if sparse and not self.base.grid:
            self._refine(budget // 2)
            best = refitter.laws[0]
            refitter.improve(self._with_grown_terms(best), budget // 2)
            if refitter.laws[0] is not best:
                self._refine(budget // 2)

    def _refine(self, budget: int) -> None:
        for _ in range(CHOICE.rounds - 1):
            best = self.refitter.laws[0]
            self.refitter.improve([self._propose_from(best)], budget)
            if self.refitter.laws[0] is best:
                break

    def _with_grown_terms(self, law: Law) -> list[Options]:
        """Proposals with compound terms, if the fixed list may only have approximated a rate."""
        survey, rates = self.survey, [rate for rate, _ in law.refitted]
        is_exact = law.loss < CHOICE.close_range[0] * CHOICE.exact
        is_at_noise = survey.noise > CHOICE.clean and explains(law.paths, law.loss, survey)
        doubtful = [i for i, rate in enumerate(rates) if not _is_plain(rate, is_exact, is_at_noise)]
        if not doubtful or lead_over_chance(law, survey) < DOUBT.over_chance:
            return []
        variables, slopes = self._samples(*self._corrected(law), law)
        models: list[Rates] = [partial(_values, rates)]
        targets = {"compound, refined": slopes}
        if self.has_network:
            models.append(lambda points: self.base.learned_rate(points + self.offsets))
            if survey.noise > CHOICE.clean:
                targets["compound, network"] = models[-1](variables)
        rows = np.linspace(0, len(slopes) - 1, min(len(slopes), GROWTH.rows)).astype(int)
        shown, weights = structures(models, variables[rows]), resolution_of(survey)[rows, 0]
        grown = {
            (label, i): grown_terms(
                variables[rows].T, target[rows, i], weights, shown[i], survey.noise
            )
            for (label, target), i in product(targets.items(), doubtful)
        }
        self.grown = [*chain.from_iterable(grown.values())]
        found = {label: self._regressions(variables, each, law) for label, each in targets.items()}
        if not is_exact and survey.noise > CHOICE.clean:
            # Rates from noisy data cannot tell these terms apart, but the solver can.
            for (label, i), entries in grown.items():
                for completed in map(found[label][i].completed, entries):
                    self.refitter.swap(i, Proposal(completed, label))
        return [[shortlist(each, label) for each in found[label]] for label in found]

    def _is_settled_by(self, options: Options) -> bool:
        """Whether the measurements are many, and the favourites already explain them.

        If so, only what regression along that law's paths likes best is tried as well.
        """
        refitter, survey = self.refitter, self.survey
        if survey.count < CHOICE.many_values or self.base.grid:
            return False
        refitter.improve([options], budget=0)
        if not (refitter.laws and explains(refitter.laws[0].paths, refitter.laws[0].loss, survey)):
            return False
        for index, proposals in enumerate(self._propose_from(refitter.laws[0])):
            refitter.swap(index, proposals[0])
        self.is_settled = True
        return True

    def _propose(
        self, paths: list[Array], slopes: Array, label: str, near: Law | None = None
    ) -> Options:
        found = self._regressions(*self._samples(paths, slopes, near), near)
        return [shortlist(each, label) for each in found]

    def _regressions(self, variables: Array, rates: Array, near: Law | None) -> list[Regression]:
        channels, present = self.base.learned_channels, near.proposals if near else ()
        return regressions(self.survey, variables, rates, channels, present, self.grown)

    def _samples(self, paths: list[Array], slopes: Array, near: Law | None) -> tuple[Array, Array]:
        """The variables along the paths, and what the known physics leaves of these slopes."""
        base, survey = self.base, self.survey
        if base.physics:
            physics = with_rates(base, {}, self.refitter.known_constants(near))
            slopes = slopes - rates_along(physics, survey.runs)(paths)
        variables = arguments_along(base, survey, paths) - self.offsets
        return variables, np.nan_to_num(slopes[:, base.learned_channels])

    def _propose_from(self, law: Law) -> Options:
        return self._propose(*self._corrected(law), "sparse, refined", law)

    def _corrected(self, law: Law) -> tuple[list[Array], Array]:
        """A law's paths and rates, corrected by whatever is smooth in their errors."""
        survey = self.survey
        errors = [states - path for states, path in zip(survey.states, law.paths, strict=True)]
        corrections, slopes, _ = survey.smoothed(errors)
        paths = [
            path + np.nan_to_num(each) for path, each in zip(law.paths, corrections, strict=True)
        ]
        rates = rates_along(law.model, survey.runs)(law.paths) + np.nan_to_num(np.vstack(slopes))
        return paths, rates


def _is_plain(rate: Any, is_exact: bool, is_at_noise: bool) -> bool:
    """Whether a rate is too simple to be an approximation that fits so well."""
    if is_exact:
        return rate.intricacy < 2 or rate.size <= GROWTH.plain_constants
    return is_at_noise and rate.intricacy < 2 and len(rate.terms) <= GROWTH.plain_terms


@np.errstate(all="ignore")
def _values(rates: list[Any], points: Array) -> Array:
    """Each rate at the points. The formula of another search shows no structure."""
    table = np.zeros((len(rates), len(points)))
    for row, rate in zip(table, rates, strict=True):
        if isinstance(rate, Sum):
            for term, (coefficient, *inner) in zip(rate.terms, rate.constants, strict=True):
                row += coefficient * term.apply(np, points.T, inner)
    return table.T

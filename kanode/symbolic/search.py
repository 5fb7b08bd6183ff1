"""The search behind `find_formula`: propose, refit, and choose."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import KanodeError, SolveError
from kanode.fitting.building import with_rates
from kanode.fitting.mechanism.fit import refine
from kanode.fitting.monomials import origins
from kanode.fitting.polish import PRECISE, cautions_for, join_segments, standard_errors
from kanode.fitting.products import explains
from kanode.fitting.rates import rates_along
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE, DOUBT, GROWTH
from kanode.fitting.thresholds.survey import POLISH, SURVEY
from kanode.model.arguments import argument_names, network_arguments
from kanode.model.findings import Candidate
from kanode.model.ode_model import ODEModel
from kanode.symbolic.candidates import (
    Options,
    Proposal,
    from_other_searches,
    regressions,
    resolution_of,
    shortlist,
)
from kanode.symbolic.chance import NO_LAW, lead_over_chance
from kanode.symbolic.doubts import hidden_doubts, misfit_doubts, rival_doubts
from kanode.symbolic.growth import grown_terms
from kanode.symbolic.refit import Law, Refitter
from kanode.symbolic.samples import arguments_along, own_paths
from kanode.symbolic.sparse import Regression
from kanode.symbolic.structure import Rates, structures
from kanode.symbolic.sums import Sum
from kanode.symbolic.terms import Entry
from kanode.training.scores import simulated_r_squared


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

    def conclude(self, whole: Survey, sparse: bool) -> ODEModel:
        """Fit the front and the closest rivals in whole solves, and choose among them."""
        refitter, survey = self.refitter, self.survey
        refitter.settle()
        laws = refitter.laws
        by_size: dict[int, Law] = {}
        for law in laws:
            by_size.setdefault(law.size, law)
        front = [law for size, law in by_size.items() if size <= laws[0].size + CHOICE.larger_sizes]
        rivals = [law for law in laws if not law.contains(laws[0])]
        leading = laws[: CHOICE.finalists] + rivals[: CHOICE.rival_finalists]
        finalists = list({id(law): law for law in leading + front}.values())
        if self.is_settled:  # No other could overtake the first, so the segments' losses stand.
            polished = [self._polish(laws[0])._replace(loss=laws[0].loss), *finalists[1:]]
        else:
            polished = list(map(self._polish, finalists))
        polished.sort(key=refitter.score)
        scores = {id(law): simulated_r_squared(law.model, survey.runs) for law in polished}
        best = next((law for law in polished if scores[id(law)] > -np.inf), polished[0])
        # If a user's formulas fail on smooth data, the fault is theirs and not that of the data.
        is_testable = not self.base.grid and (sparse or survey.noise > DOUBT.smooth)
        if is_testable and lead_over_chance(best, survey) < DOUBT.over_chance:
            return self._no_law(whole)

        paths = best.paths
        if survey is not whole:
            paths = join_segments(best.model, whole, whole.paths, CHOICE.polish, PRECISE)
        model = _judged(best.model, whole, paths)
        cautions = [
            *model.findings.cautions,
            *rival_doubts(refitter, polished, best),
            *([] if model.findings.misfit else misfit_doubts(whole, paths)),
            *hidden_doubts(self.base),
        ]
        error = 1 - (model.findings.r2 or 0)
        candidates = [
            replace(each, equations=model.equations, error=error) if each.chosen else each
            for each in self._front(polished, scores, best)
        ]
        model.result = model.result.with_findings(front=candidates, cautions=cautions)
        return model

    def _no_law(self, whole: Survey) -> ODEModel:
        """The known physics alone, with the reason."""
        model = with_rates(self.base, {}, self.base.constants)
        join_segments(model, whole, whole.paths, CHOICE.polish, PRECISE)
        r2, equations = simulated_r_squared(model, whole.runs), model.equations
        only = Candidate(equations, equations, 0, 1 - r2, "none", chosen=True)
        model.result = model.result.with_findings(
            r2=r2, front=[only], cautions=[NO_LAW], no_law=NO_LAW
        )
        return model

    def _polish(self, law: Law) -> Law:
        is_contender = law.loss < self.refitter.contending_loss
        care = (CHOICE.polish, PRECISE) if is_contender else (CHOICE.follow, SURVEY.solver)
        with suppress(SolveError):
            paths = join_segments(law.model, self.survey, law.paths, *care)
            return law._replace(paths=paths, loss=self.survey.loss(paths))
        return law._replace(loss=np.inf)

    def _front(self, laws: list[Law], scores: dict[int, float], best: Law) -> list[Candidate]:
        """The best law of each size, if it beats all the smaller ones."""
        by_size = {law.size: law for law in [*reversed(laws), best]}
        front, least = [], np.inf
        for size, law in sorted(by_size.items()):
            error = 1 - scores[id(law)]
            if error < least or law is best:
                searches = " + ".join(dict.fromkeys(each.search for each in law.proposals))
                before = self._before_refit(law).equations
                front.append(
                    Candidate(law.model.equations, before, size, error, searches, law is best)
                )
                least = min(least, error)
        return front

    def _before_refit(self, law: Law) -> ODEModel:
        """The law with the constants that the network alone gives its terms."""
        proposals = []
        for (rate, search), regression in zip(law.proposals, self.on_network, strict=True):
            if isinstance(rate, Sum) and self.has_network:
                again = regression.fit(rate.entries)
                rate = again if again.terms == rate.terms else rate
            proposals.append(Proposal(rate, search))
        return self.refitter.build(proposals, self.base.constants)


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


def _judged(model: ODEModel, survey: Survey, paths: list[Array]) -> ODEModel:
    """The law with its score, standard errors and cautions, as `fit` gives them to a known form."""
    r2 = simulated_r_squared(model, survey.runs)
    is_followed = r2 > POLISH.poor_r2 and not model.grid  # Chaos keeps the fit to joined segments.
    if is_followed and 0 < len(model.constants) <= CHOICE.most_profiled:
        with suppress(SolveError):
            return refine(model, survey.runs, survey.exact_starts, survey.held)
    errors = standard_errors(model, survey, paths)
    model.result = model.result.with_findings(r2=r2, standard_errors=errors)
    model.result = model.result.with_findings(cautions=cautions_for(model, "formula"))
    return model

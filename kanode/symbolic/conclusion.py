"""From the laws that a search has tried to the one that a user gets, with its doubts."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.building import with_rates
from kanode.fitting.mechanism.fit import refine
from kanode.fitting.polish import PRECISE, cautions_for, join_segments, standard_errors
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE, DOUBT
from kanode.fitting.thresholds.survey import POLISH, SURVEY
from kanode.model.findings import Candidate
from kanode.model.ode_model import ODEModel
from kanode.symbolic.candidates import Proposal
from kanode.symbolic.chance import NO_LAW, lead_over_chance
from kanode.symbolic.doubts import hidden_doubts, misfit_doubts, rival_doubts
from kanode.symbolic.refit import Law
from kanode.symbolic.search import Search
from kanode.symbolic.sums import Sum
from kanode.training.scores import simulated_r_squared


class Conclusion:
    def __init__(self, search: Search) -> None:
        self.search, self.refitter = search, search.refitter
        self.base, self.survey = search.base, search.survey

    def law(self, whole: Survey, sparse: bool) -> ODEModel:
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
        if self.search.is_settled:  # None could overtake the first, so the segments' losses stand.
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
        for (rate, search), regression in zip(law.proposals, self.search.on_network, strict=True):
            if isinstance(rate, Sum) and self.search.has_network:
                again = regression.fit(rate.entries)
                rate = again if again.terms == rate.terms else rate
            proposals.append(Proposal(rate, search))
        return self.refitter.build(proposals, self.base.constants)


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

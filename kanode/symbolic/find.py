"""From a trained network to a formula that has been checked against the data."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.errors import KanodeError, SolveError
from kanode.model.arguments import argument_names, network_arguments
from kanode.model.findings import Candidate, Findings, time_notes
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import range_of
from kanode.networks.mlp import MLP
from kanode.symbolic.candidates import (
    Options,
    Proposal,
    from_other_searches,
    regressions,
    shortlist,
)
from kanode.symbolic.refit import EXACT, Law, Refitter
from kanode.symbolic.samples import arguments_along, own_paths
from kanode.symbolic.sums import Sum
from kanode.symbolic.terms import origins, variable_formulas
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.limits import check_limits
from kanode.training.linearised import one_thread
from kanode.training.polish import PRECISE, cautions_for, join_segments, standard_errors
from kanode.training.rates import rates_along
from kanode.training.scores import simulated_r_squared
from kanode.training.survey import Survey

ROUNDS = 4
REFITS_PER_STATE = 60
FINALISTS = 3
RIVAL = 6.0  # A law whose score is within this of the best is not ruled out.
POLISH = LevenbergMarquardt(epochs=20, tolerance=1e-4, patience=2, damping=1e-6)


def find_formula(
    model: ODEModel | None,
    data: Data,
    proposals: Mapping[str, Mapping[str, Sequence[Any]]] | None = None,
    sparse: bool | None = None,
) -> ODEModel:
    """A model whose learned term is replaced by a formula, fitted to the data through the solver.

    Sparse regression on the network, and on the smoothed data, proposes sums of polynomial,
    rational, trigonometric and exponential terms. Each is refitted through the solver, and the
    choice weighs simulated error against size. The result has `equations`, the `front` of the
    best formula of each size, and `findings` with scores, standard errors and cautions.

    Args:
        model: The trained model. With None, the search has only the smoothed data to go on.
        data: The runs that the model was trained on.
        proposals: Formulas for the learned term from other searches, by search and by state, as
            `PySR.proposals` gives them. They go through the same refit and choice.
        sparse: Whether to run the sparse regression. By default it runs if nothing is proposed.
    """
    runs = as_runs(data)
    if isinstance(model, ODEModel) and model.network is None:
        return copy.deepcopy(model)  # It is a formula already.
    base = _checked_copy(model, runs)
    with one_thread():
        whole = Survey(base, runs, base.findings.notes.get("exact_starts"))
        search = Search(base, whole.for_search(), has_network=model is not None)
        search.run(proposals or {}, not proposals if sparse is None else sparse)
        law = search.conclude(whole)
    findings = law.findings
    findings.notes = time_notes(runs)
    if model is not None:
        findings.network_r2 = simulated_r_squared(base, runs)
        if 1 - (findings.r2 or 0) > 2 * (1 - findings.network_r2) + 0.02:
            findings.cautions.append(
                f"The formula (R² = {findings.r2:.3f}) is much worse than the network "
                f"(R² = {findings.network_r2:.3f}): the true law may need other kinds of term."
            )
    return law


def _checked_copy(model: ODEModel | None, runs: list[Trajectory]) -> ODEModel:
    if model is None:  # A network of zeros stands in, to say that every rate is sought.
        states = len(runs[0].names)
        model = ODEModel(MLP([states + len(runs[0].input_names), states], init_scale=0))
    if not isinstance(model, ODEModel):
        raise KanodeError("find_formula takes a trained ODEModel, and then its data.")
    if model.torch_term is not None or model.complex_states:
        raise KanodeError("find_formula needs real states, and any known term as a formula.")
    base = copy.deepcopy(model)
    base.adopt(runs)
    if base.seen is not None and not base.grid:
        values = np.vstack([base.columns(run)[0] for run in runs])
        if not np.array_equal(base.seen[:, : len(base.names)], range_of(values), equal_nan=True):
            base.starts = base.starts if base.hidden else None  # They were fitted to other runs.
    check_limits(runs, len(base.names))
    if base.time_dependent and "t" in base.names + base.input_names:
        raise KanodeError("In a formula t is the time, so rename the column 't'.")
    return base


class Search:
    """Rounds of proposing and refitting. Each round regresses along the best law's paths."""

    def __init__(self, base: ODEModel, survey: Survey, has_network: bool) -> None:
        self.base, self.survey, self.has_network = base, survey, has_network
        paths = survey.filled(survey.paths)
        if base.grid:
            arguments = network_arguments(base, survey.runs)
        else:
            followed = own_paths(base, survey) if has_network else paths
            arguments = arguments_along(base, survey, followed)
            is_close = np.nanmean(survey.errors(followed) ** 2) < 2 * survey.noise**2 + 1e-4
            paths = followed if is_close or base.hidden else paths
        self.offsets = origins(arguments.T)
        variables = variable_formulas(argument_names(base), self.offsets)
        self.refitter = Refitter(base, survey, variables, paths)
        rates, channels = base.learned_rate(arguments), base.learned_channels
        self.on_network = regressions(survey, arguments - self.offsets, rates, channels)

    def run(self, given: Mapping[str, Mapping[str, Sequence[Any]]], sparse: bool) -> None:
        survey, refitter = self.survey, self.refitter
        sources = [from_other_searches(given, refitter.names, argument_names(self.base))]
        if sparse and self.has_network:
            sources.append([shortlist(each, "sparse, network") for each in self.on_network])
        if sparse and not self.base.grid and np.isfinite(np.vstack(survey.paths)).all():
            smoothed = self._propose(
                survey.paths, np.vstack(survey.slopes), "sparse, smoothed data"
            )
            sources.insert(0 if survey.noise < 1e-4 else len(sources), smoothed)
        for name, *found in zip(refitter.names, *sources, strict=True):
            if not any(found):
                raise KanodeError(f"No formula was proposed for {name!r}.")

        budget = REFITS_PER_STATE * min(len(refitter.names), 5)
        refitter.improve(sources, budget)
        if not refitter.laws:
            raise SolveError(
                "No candidate formula could be solved along the data; they may be stiff."
            )
        for _ in range(ROUNDS - 1 if sparse and not self.base.grid else 0):
            best = refitter.laws[0]
            refitter.improve([self._propose_from(best)], budget // 2)
            if refitter.laws[0] is best:
                break

    def _propose(
        self, paths: list[Array], slopes: Array, label: str, near: Law | None = None
    ) -> Options:
        """Regress what the known physics leaves of these slopes."""
        base, survey, channels = self.base, self.survey, self.base.learned_channels
        if base.physics:
            nothing = [Proposal(Sum((), ()), "")] * len(channels)
            physics = self.refitter.build(nothing, self.refitter.known_constants(near))
            slopes = slopes - rates_along(physics, survey.runs)(paths)
        variables = arguments_along(base, survey, paths) - self.offsets
        present = near.proposals if near else ()
        found = regressions(
            survey, variables, np.nan_to_num(slopes[:, channels]), channels, present
        )
        return [shortlist(each, label) for each in found]

    def _propose_from(self, law: Law) -> Options:
        """Regress along a law's paths, corrected by whatever is smooth in their errors."""
        survey = self.survey
        errors = [states - path for states, path in zip(survey.states, law.paths, strict=True)]
        corrections, slopes, _ = survey.smoothed(errors)
        paths = [
            path + np.nan_to_num(each) for path, each in zip(law.paths, corrections, strict=True)
        ]
        rates = rates_along(law.model, survey.runs)(law.paths) + np.nan_to_num(np.vstack(slopes))
        return self._propose(paths, rates, "sparse, refined", law)

    def conclude(self, whole: Survey) -> ODEModel:
        """Fit the front and the closest rivals in whole solves, and choose among them."""
        refitter, survey = self.refitter, self.survey
        laws = refitter.laws
        by_size: dict[int, Law] = {}
        for law in laws:
            by_size.setdefault(law.size, law)
        front = [law for size, law in by_size.items() if size <= laws[0].size + 3]
        rivals = [law for law in laws if not law.contains(laws[0])]
        finalists = {id(law): law for law in laws[:FINALISTS] + rivals[:2] + front}.values()
        polished = sorted(map(self._polish, finalists), key=refitter.score)
        scores = {id(law): simulated_r_squared(law.model, survey.runs) for law in polished}
        best = next((law for law in polished if scores[id(law)] > -np.inf), polished[0])

        model, paths = best.model, best.paths
        if survey is not whole:
            paths = join_segments(model, whole, whole.paths, POLISH, PRECISE)
        model.findings = Findings(
            r2=simulated_r_squared(model, whole.runs),
            standard_errors=standard_errors(model, whole, paths),
            front=self._front(polished, scores, best),
        )
        model.findings.cautions = cautions_for(model, "formula") + self._doubts(polished, best)
        return model

    def _polish(self, law: Law) -> Law:
        with suppress(SolveError):
            paths = join_segments(law.model, self.survey, law.paths, POLISH, PRECISE)
            return law._replace(paths=paths, loss=float(np.nanmean(self.survey.errors(paths) ** 2)))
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

    def _doubts(self, laws: list[Law], best: Law) -> list[str]:
        doubts, limit = [], self.refitter.score(best) + RIVAL
        # A law that only adds small terms to the best one is no other explanation.
        rivals = [
            law for law in laws if self.refitter.score(law) < limit and not law.contains(best)
        ]
        if rivals:
            doubts.append(
                "The data do not pin down the law. This fits about as well: "
                f"{'; '.join(str(rivals[0].model).splitlines())}. Runs from other starts would "
                "tell them apart."
            )
        if best.loss > max(4 * self.survey.noise**2, 1e4 * EXACT):
            doubts.append(
                "The formula's errors are larger than the noise in the data, so take it as an "
                "approximation within their range, and not as the law."
            )
        if self.base.hidden:
            doubts.append(
                "The data do not pin down a hidden state: any rescaling of it, or mixture with "
                "the measured states, fits as well. This is one of many equivalent laws."
            )
        return doubts

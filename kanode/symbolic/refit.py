"""Refit candidate laws through the solver, and search among them one equation at a time."""

from collections.abc import Iterable, Mapping
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
import sympy

from kanode.data.trajectory import Array
from kanode.errors import KanodeError
from kanode.fitting.building import with_rates
from kanode.fitting.criterion import crowding, information
from kanode.fitting.monomials import variable_formulas
from kanode.fitting.noise import independent_share
from kanode.fitting.polish import descend
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import CHOICE
from kanode.model.arguments import argument_names
from kanode.model.ode_model import ODEModel
from kanode.symbolic.candidates import Options, Proposal, interleaved
from kanode.symbolic.samples import arguments_along
from kanode.symbolic.sums import Sum


class Law(NamedTuple):
    """A proposal for each learned rate, refitted to the data."""

    proposals: tuple[Proposal, ...]  # As they were proposed.
    refitted: tuple[Proposal, ...]
    model: ODEModel
    paths: list[Array]
    loss: float
    size: int  # The number of its constants.
    cost: float  # That of its terms.

    def contains(self, other: Law) -> bool:
        pairs = zip(self.proposals, other.proposals, strict=True)
        return all(set(ours.rate.terms) >= set(theirs.rate.terms) for ours, theirs in pairs)


class Refitter:
    """Keeps every law that it has tried. `base` gives the states, and any known physics."""

    def __init__(self, base: ODEModel, survey: Survey, offsets: Array, paths: list[Array]) -> None:
        self.base, self.survey, self.offsets, self.paths = base, survey, offsets, paths
        self.variables = variable_formulas(argument_names(base), offsets)
        self.names = [base.names[i] for i in base.learned_channels]
        self.tried: dict[Any, Law | None] = {}
        self.evidence, self.floor = float(survey.count), CHOICE.exact

    @property
    def laws(self) -> list[Law]:
        return sorted(filter(None, self.tried.values()), key=self.score)

    @property
    def contending_loss(self) -> float:
        """A law with a greater loss cannot be chosen, so it is not worth fitting closely."""
        least = min((law.loss for law in self.tried.values() if law), default=np.inf)
        return CHOICE.contending * least + CHOICE.close_range[1] * CHOICE.close

    def score(self, law: Law) -> float:
        """The Bayesian information criterion, with each term's own cost added. Low is good."""
        fitted = crowding(law.size + len(self.names), self.survey.count)
        return information(law.loss + self.floor, self.evidence, law.size) + law.cost + fitted

    def _size_and_cost(self, proposals: Iterable[Proposal]) -> tuple[int, float]:
        size, cost, seen = 0, 0.0, set()
        for rate, _ in proposals:
            size += rate.size
            if isinstance(rate, Sum):
                cost += sum(term.cost(len(self.variables), term in seen) for term in rate.terms)
            else:
                cost += CHOICE.operation_cost * sympy.count_ops(rate.template)
            seen.update(rate.terms)
        return size, cost

    def known_constants(self, near: Law | None) -> dict[str, float]:
        """The constants of the known physics, as a law has refitted them."""
        return {
            name: (near.model if near else self.base).constants[name]
            for name in self.base.constants
        }

    def build(
        self, proposals: Iterable[Proposal], known_constants: Mapping[str, float]
    ) -> ODEModel:
        """The known physics plus these rates, whose constants are named c1, c2, ..."""
        base, rates, constants = self.base, {}, dict(known_constants)
        taken = {*base.names, *base.input_names, *constants}
        fresh = (name for name in map("c{}".format, count(1)) if name not in taken)
        for name, (rate, _) in zip(self.names, proposals, strict=True):
            labels = list(islice(fresh, rate.size))
            constants |= zip(labels, rate.values, strict=True)
            rates[name] = rate.formula(self.variables, [*map(sympy.Symbol, labels)])
        return with_rates(base, rates, constants)

    def refit(
        self, proposals: tuple[Proposal, ...], near: Law | None = None, changed: int = -1
    ) -> None:
        """Try a law. All but its `changed` equation start from their values in a law `near` it."""
        key = tuple(proposal.rate.terms for proposal in proposals)
        if key in self.tried:
            return
        self.tried[key] = None
        starts = [near.refitted[i] if near and i != changed else p for i, p in enumerate(proposals)]
        known = self.known_constants(near)
        fits = near and near.loss < CHOICE.follows * self.survey.noise**2 + CHOICE.close
        try:
            model = self.build(starts, known)
            objective = self.survey.objective(
                model, near.paths if near and fits else self.paths, CHOICE.continuity
            )
            paths, loss = descend(objective, CHOICE.refit, rival=self.contending_loss)
        except KanodeError:  # It cannot be solved along the data.
            return
        values = iter(list(model.constants.values())[len(known) :])
        refitted = tuple(Proposal(r.with_values(islice(values, r.size)), s) for r, s in proposals)
        if all(self._is_sound(rate, paths) for rate, _ in refitted):
            size, cost = self._size_and_cost(proposals)
            self.tried[key] = Law(proposals, refitted, model, paths, loss, size, cost)

    @np.errstate(all="ignore")
    def _is_sound(self, rate: Any, paths: list[Array]) -> bool:
        """Whether no tuned shape has gained a pole, or shrunk to a patch for a noisy row or two."""
        tuned = [entry for entry in rate.entries if entry[1]] if isinstance(rate, Sum) else []
        if not all(term.allows(inner) for term, inner in tuned):
            return False
        if not tuned or self.survey.noise < CHOICE.clean or self.base.grid:
            return True
        variables = (arguments_along(self.base, self.survey, paths) - self.offsets).T
        values = np.array([term.apply(np, variables, inner) for term, inner in tuned])
        squares = (values - np.median(values, axis=1, keepdims=True)) ** 2
        return bool((squares.sum(axis=1) > CHOICE.fewest_rows * squares.max(axis=1)).all())

    def improve(self, sources: list[Options], budget: int) -> None:
        """Swap in other proposals, and drop terms, while that lowers the best law's score."""
        limit = len(self.tried) + budget
        for start in chain.from_iterable(map(self._starts, sources)):
            self.refit(start)
        options = [interleaved(lists) for lists in zip(*sources, strict=True)]
        while self.laws and len(self.tried) < limit:
            before = self._weigh_evidence()
            for index, proposals in enumerate(options):
                for proposal in proposals[: max(CHOICE.fewest_swaps, budget // len(options) // 2)]:
                    self.swap(index, proposal)
                while self._drop_a_term(index):
                    pass
            if self.laws[0] is before:
                break

    def settle(self) -> None:
        """End the hunt for an exact law. If it failed, ask only for a close one."""
        best = self._weigh_evidence()
        factor, widest = CHOICE.close_range
        is_systematic = independent_share(self.survey.errors(best.paths)) < CHOICE.systematic
        if best.loss > factor * CHOICE.exact and is_systematic:
            self.floor = float(np.clip(factor * best.loss, CHOICE.close, widest * CHOICE.close))

    def _starts(self, options: Options) -> list[tuple[Proposal, ...]]:
        """Each state's favourite; its favourite polynomial; and its plainest sum of each length."""

        def of_length(length: int) -> Any:
            return lambda p: (p.rate.intricacy, abs(len(p.rate.terms) - length))

        lengths = map(of_length, range(CHOICE.start_lengths))
        rules = [lambda _: 0, lambda p: p.rate.intricacy > 1, *lengths]
        return [tuple(min(each, key=rule) for each in options) for rule in rules if all(options)]

    def swap(self, index: int, proposal: Proposal) -> None:
        """Try the best law with this equation, unless it could not win even by being exact."""
        best = self.laws[0]
        proposals = (*best.proposals[:index], proposal, *best.proposals[index + 1 :])
        size, cost = self._size_and_cost(proposals)
        if information(CHOICE.exact, self.evidence, size) + cost < self.score(best):
            self.refit(proposals, best, index)

    def _drop_a_term(self, index: int) -> bool:
        best = self.laws[0]
        rate, search = best.refitted[index]
        for i in range(len(rate.terms) if isinstance(rate, Sum) else 0):
            rest = Sum(*(part[:i] + part[i + 1 :] for part in rate[:2]))
            self.swap(index, Proposal(rest, search))
            if self.laws[0] is not best:
                return True
        return False

    def _weigh_evidence(self) -> Law:
        """Count the data for less if the closest fit's errors are smooth, and not noise."""
        closest = min(self.laws, key=lambda law: law.loss)
        share = independent_share(self.survey.errors(closest.paths))
        share = 1.0 if share > CHOICE.independent else share
        is_smooth = closest.loss < CHOICE.close or self.base.grid
        least = min(CHOICE.least_evidence, self.survey.count)
        self.evidence = least if is_smooth else max(least, share * self.survey.count)
        return self.laws[0]

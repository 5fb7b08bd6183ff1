"""Refit candidate laws through the solver, and search among them one equation at a time."""

from collections.abc import Iterable
from itertools import chain, count, islice
from math import log
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.errors import KanodeError
from kanode.fitting.noise import independent_share
from kanode.fitting.polish import descend
from kanode.fitting.survey import Survey
from kanode.model.ode_model import ODEModel
from kanode.symbolic.candidates import Options, Proposal, interleaved
from kanode.symbolic.sums import Sum
from kanode.training.levenberg_marquardt import LevenbergMarquardt

CONTINUITY = 5.0
EXACT = 1e-10  # A mean squared error, in units of the spread, that only rounding could explain.
CLOSE = 1e-6  # With no exact law at hand, more terms are not worth an error below this.
LEAST_EVIDENCE = 16.0
OPTIMISER = LevenbergMarquardt(
    epochs=25, target_loss=EXACT / 100, tolerance=3e-3, patience=2, damping=1e-5
)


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

    def __init__(
        self, base: ODEModel, survey: Survey, variables: list[Expr], paths: list[Array]
    ) -> None:
        self.base, self.survey, self.variables, self.paths = base, survey, variables, paths
        self.names = [base.names[i] for i in base.learned_channels]
        self.tried: dict[Any, Law | None] = {}
        self.evidence, self.floor = float(survey.count), EXACT

    @property
    def laws(self) -> list[Law]:
        return sorted(filter(None, self.tried.values()), key=self.score)

    def score(self, law: Law) -> float:
        """The Bayesian information criterion, with each term's own cost added. Low is good."""
        fitted = law.size + len(self.names)  # With few data, each of these counts for more (AICc).
        crowding = 2 * fitted * (fitted + 1) / max(self.survey.count - fitted - 1, 1e-3)
        return self._criterion(law.loss + self.floor, law.size, law.cost) + crowding

    def _criterion(self, loss: float, size: int, cost: float) -> float:
        return self.evidence * log(loss) + size * log(self.evidence) + cost

    def _size_and_cost(self, proposals: Iterable[Proposal]) -> tuple[int, float]:
        size, cost, seen = 0, 0.0, set()
        for rate, _ in proposals:
            size += rate.size
            if isinstance(rate, Sum):
                cost += sum(term.cost(len(self.variables), term in seen) for term in rate.terms)
            else:
                cost += 2.0 * sympy.count_ops(rate.template)
            seen.update(rate.terms)
        return size, cost

    def known_constants(self, near: Law | None) -> dict[str, float]:
        """The constants of the known physics, as a law has refitted them."""
        return {
            name: (near.model if near else self.base).constants[name]
            for name in self.base.constants
        }

    def build(self, proposals: Iterable[Proposal], known_constants: dict[str, float]) -> ODEModel:
        """The known physics plus these rates, whose constants are named c1, c2, ..."""
        base, formulas, constants = self.base, self.base.formulas, dict(known_constants)
        taken = {*base.names, *base.input_names, *constants}
        fresh = (name for name in map("c{}".format, count(1)) if name not in taken)
        for name, (rate, _) in zip(self.names, proposals, strict=True):
            values = rate.values
            labels = list(islice(fresh, len(values)))
            constants |= zip(labels, values, strict=True)
            formula = rate.formula(self.variables, [*map(sympy.Symbol, labels)])
            formulas[name] = formulas.get(name, 0) + formula
        return ODEModel(
            known=formulas,
            constants=constants,
            names=base.names,
            input_names=base.input_names,
            grid=base.grid,
        )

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
        fits = near and near.loss < 2 * self.survey.noise**2 + 1e-6
        try:
            model = self.build(starts, known)
            objective = self.survey.objective(
                model, near.paths if near and fits else self.paths, CONTINUITY
            )
            paths, loss = descend(objective, OPTIMISER)
        except KanodeError:  # It cannot be solved along the data.
            return
        values = iter(list(model.constants.values())[len(known) :])
        refitted = tuple(Proposal(r.with_values(islice(values, r.size)), s) for r, s in proposals)
        if all(_has_no_pole(rate) for rate, _ in refitted):
            size, cost = self._size_and_cost(proposals)
            self.tried[key] = Law(proposals, refitted, model, paths, loss, size, cost)

    def improve(self, sources: list[Options], budget: int) -> None:
        """Swap in other proposals, and drop terms, while that lowers the best law's score."""
        limit = len(self.tried) + budget
        for start in chain.from_iterable(map(self._starts, sources)):
            self.refit(start)
        options = [interleaved(lists) for lists in zip(*sources, strict=True)]
        while self.laws and len(self.tried) < limit:
            before = self._weigh_evidence()
            for index, proposals in enumerate(options):
                for proposal in proposals[: max(4, budget // len(options) // 2)]:
                    self._swap(index, proposal)
                while self._drop_a_term(index):
                    pass
            if self.laws[0] is before:
                break

    def settle(self) -> None:
        """End the hunt for an exact law. If it failed, ask only for a close one."""
        best = self._weigh_evidence()
        if best.loss > 10 * EXACT and independent_share(self.survey.errors(best.paths)) < 0.6:
            self.floor = float(np.clip(10 * best.loss, CLOSE, 100 * CLOSE))

    def _starts(self, options: Options) -> list[tuple[Proposal, ...]]:
        """Each state's favourite; its favourite polynomial; and its plainest sum of each length."""

        def of_length(length: int) -> Any:
            return lambda p: (p.rate.intricacy, abs(len(p.rate.terms) - length))

        rules = [lambda _: 0, lambda p: p.rate.intricacy > 1, *map(of_length, range(5))]
        return [tuple(min(each, key=rule) for each in options) for rule in rules if all(options)]

    def _swap(self, index: int, proposal: Proposal) -> None:
        best = self.laws[0]
        proposals = (*best.proposals[:index], proposal, *best.proposals[index + 1 :])
        if self._criterion(EXACT, *self._size_and_cost(proposals)) < self.score(best):
            self.refit(proposals, best, index)

    def _drop_a_term(self, index: int) -> bool:
        best = self.laws[0]
        rate, search = best.refitted[index]
        for i in range(len(rate.terms) if isinstance(rate, Sum) else 0):
            rest = Sum(*(part[:i] + part[i + 1 :] for part in rate[:2]))
            self._swap(index, Proposal(rest, search))
            if self.laws[0] is not best:
                return True
        return False

    def _weigh_evidence(self) -> Law:
        """Count the data for less if the closest fit's errors are smooth, and not noise."""
        closest = min(self.laws, key=lambda law: law.loss)
        share = independent_share(self.survey.errors(closest.paths))
        share = 1.0 if share > 0.75 else share
        is_smooth = closest.loss < CLOSE or self.base.grid
        least = min(LEAST_EVIDENCE, self.survey.count)
        self.evidence = least if is_smooth else max(least, share * self.survey.count)
        return self.laws[0]


def _has_no_pole(rate: Any) -> bool:
    return not isinstance(rate, Sum) or all(term.allows(inner) for term, inner in rate.entries)

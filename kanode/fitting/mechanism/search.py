"""Many descents from plausible starts, until several agree on a fit that leaves only noise."""

from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.fitting.mechanism.descent import Box, Descent, descend
from kanode.fitting.mechanism.measurements import Residuals, compressed
from kanode.fitting.mechanism.misfit import is_close, misfit_of
from kanode.fitting.mechanism.noise_model import Noise, likeliest_noise, resolution_of
from kanode.fitting.mechanism.problem import Problem
from kanode.fitting.mechanism.task import Freedom, Task
from kanode.fitting.thresholds.mechanism import DESCENT, SEARCH, VERDICT


class Candidate(NamedTuple):
    unknowns: Array
    freedom: Freedom
    price: float  # The deviance that it must gain, for the presumptions that it gives up.
    deviance: float  # With that price.
    fits: bool  # Whether its residuals are small, and look like noise.


class Search:
    """
    Attributes:
        starts: Where each attempt began.
        reached: The best candidate of each attempt that gave one.
        guided: The best guided fit, which is all there is for a long chaotic run.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.rng = task, np.random.default_rng(task.settings.seed)
        self.starts: list[Array] = []
        self.reached: list[Candidate] = []
        self.candidates: list[Candidate] = []
        self.guided: Descent | None = None
        self.failure = SolveError()
        self.counted = task.counted(Freedom())
        self.resolution = resolution_of(task.data, task.rough_tolerance)
        self._seen: list[tuple[tuple[Freedom, bool, bool], Descent, Candidate]] = []
        seen_states = np.unique(task.data.states[self.counted])
        self.has_hidden = len(seen_states) < len(task.settings.names)

    def run(self) -> list[Candidate]:
        """The distinct fits that are not ruled out, best first."""
        task, effort = self.task, SEARCH.hidden_effort if self.has_hidden else 1
        count = sum(not each.fixed for each in task.settings.constants.values())
        fewest = effort * (SEARCH.fewest_attempts + count) // 2
        for number in range(effort * (SEARCH.most_attempts + 4 * count)):
            self._attempt(number, is_stuck=number >= fewest and not self._best_fits())
            agreeing = SEARCH.agreeing if self._best_fits() else SEARCH.agreeing_on_misfit
            if number >= fewest and (self._agreeing() >= effort * agreeing or self._is_lost()):
                break
        if self.candidates and self.has_hidden:
            self._try_swaps(self._best())
        return self._finalists()

    def _attempt(self, number: int, is_stuck: bool) -> None:
        """The attempts take turns with each choice, in cycles that do not share a period."""
        task, rng = self.task, self.rng
        freedom = self._best().freedom if self.candidates and number % 3 == 1 else Freedom()
        if is_stuck:
            frees_starts = number % 7 in (2, 5) and not np.isnan(task.prepared).all()
            freedom = Freedom(freedom.signs or number % 3 == 0, freedom.starts or frees_starts)
        is_guided, in_logarithms = number % 2 == 1, number // 2 % 2 == 1
        breadth = SEARCH.breadths[number % len(SEARCH.breadths)]
        draws = task.draws(breadth, number < 2 or number % 11 == 0, rng)
        if freedom.signs and rng.random() < 0.5:
            for draw in draws:
                draw[: len(task.shared)] *= rng.choice([-1, 1], len(task.shared))
        box = task.box(freedom)
        score = compressed(task.data, task.counted(freedom), in_logarithms)
        problem = task.rough(float(is_guided))
        with suppress(SolveError):
            self.starts.append(start := self._best_draw(problem, score, box, draws))
            self._follow(start, freedom, is_guided, in_logarithms)

    def _best_draw(self, problem: Problem, score: Residuals, box: Box, draws: list[Array]) -> Array:
        solved = []
        for draw in map(box.clip, draws):
            try:
                solved.append((problem.loss(draw, score), draw))
            except SolveError as error:
                self.failure = error
        if not solved:
            raise self.failure
        return min(solved, key=lambda pair: pair[0])[1]

    def _follow(self, start: Array, freedom: Freedom, is_guided: bool, in_logarithms: bool) -> None:
        task, way = self.task, (freedom, is_guided, in_logarithms)
        box, score = task.box(freedom), compressed(task.data, task.counted(freedom), in_logarithms)
        first = last = descend(task.rough(float(is_guided)), score, box, start, DESCENT.quick)
        if is_guided and not in_logarithms and (not self.guided or first.loss < self.guided.loss):
            self.guided = first
        for other_way, other, candidate in self._seen:
            if other_way == way and not self._differ(other.unknowns, first.unknowns):
                return self.reached.append(candidate)
        if is_guided:
            last = withdraw_guidance(task, score, box, first)
        candidate = self._finish(last.unknowns, freedom)
        self._seen.append((way, first, candidate))
        return self.reached.append(candidate)

    def _finish(self, unknowns: Array, freedom: Freedom) -> Candidate:
        """Fit with the weights that the noise calls for, and let a constant at zero cross it."""
        task, count = self.task, len(self.task.shared)
        candidate, noise = self._judged(unknowns, freedom)
        margin = 2 * self.counted.sum() * np.log(SEARCH.promising)
        if self.candidates and candidate.deviance > self._best().deviance + margin:
            return candidate
        candidate = self._reweighted(candidate, noise)
        self.candidates.append(candidate)
        released, before = freedom._replace(signs=True), candidate.unknowns
        if not freedom.signs and ((before == 0) & task.box(freedom).free).any():
            other = self._reweighted(*self._judged(before, released))
            moves = abs(other.unknowns - before) > VERDICT.nearby * abs(before)
            if not (moves & (before != 0))[:count].any():
                saving = other.price - candidate.price - VERDICT.worth_crossing
                other = other._replace(price=other.price - saving, deviance=other.deviance - saving)
            self.candidates.append(other)
            return min(candidate, other, key=lambda each: each.deviance)
        return candidate

    def _reweighted(self, candidate: Candidate, noise: Noise) -> Candidate:
        task, freedom = self.task, candidate.freedom
        for _ in range(2):
            before = candidate.deviance
            score = noise.weighted(task.data, task.counted(freedom), self.resolution)
            found = descend(
                task.rough(), score, task.box(freedom), candidate.unknowns, DESCENT.close
            )
            candidate, noise = self._judged(found.unknowns, freedom)
            if abs(candidate.deviance - before) < SEARCH.same:
                break
        return candidate

    def _judged(self, unknowns: Array, freedom: Freedom) -> tuple[Candidate, Noise]:
        task, data = self.task, self.task.data
        solved = task.rough().solved(unknowns)
        noise = likeliest_noise(data, solved, self.counted, self.resolution, task.settings.noise)
        residuals = (solved - data.values) / noise.sizes
        fits = not noise.is_resolved or misfit_of(data, residuals, self.counted) is None
        fits = fits and is_close(data, solved, self.counted)
        price = price_of(task, unknowns, freedom)
        return Candidate(unknowns, freedom, price, noise.deviance + price, fits), noise

    def _try_swaps(self, best: Candidate) -> None:
        """A twin solution often has two rates exchanged, as in absorption and elimination."""
        task = self.task
        free = np.flatnonzero(task.box(best.freedom).free[: len(task.shared)])
        pairs = sorted(combinations(free, 2), key=lambda ij: np.ptp(np.log(task.typical[[*ij]])))
        for i, j in pairs[: SEARCH.swaps]:
            start = best.unknowns.copy()
            start[[i, j]] = start[[j, i]]
            with suppress(SolveError):
                self._follow(start, best.freedom, is_guided=False, in_logarithms=False)

    def _best(self) -> Candidate:
        return min(self.candidates, key=lambda each: each.deviance)

    def _best_fits(self) -> bool:
        return bool(self.candidates) and self._best().fits

    def _agreeing(self) -> int:
        least = self._best().deviance if self.candidates else -np.inf
        return sum(each.deviance < least + SEARCH.same for each in self.reached)

    def _is_lost(self) -> bool:
        """Whether guided fits agree on a chaotic run, which no free solve can follow."""
        if self._best_fits() or not self.guided:
            return False
        count, best = len(self.task.shared), self.guided.unknowns
        alike = [
            first
            for (_, is_guided, _), first, _ in self._seen
            if is_guided and not self._differ(first.unknowns[:count], best[:count])
        ]
        return len(alike) >= SEARCH.agreeing and is_chaotic(self.task, best)

    def _differ(self, one: Array, other: Array) -> bool:
        return bool((abs(one - other) > SEARCH.distinct * abs(other)).any())

    def _finalists(self) -> list[Candidate]:
        ranked, count = sorted(self.candidates, key=lambda c: c.deviance), len(self.task.shared)
        distinct: list[Candidate] = []
        for each in ranked:
            is_new = all(self._differ(each.unknowns[:count], c.unknowns[:count]) for c in distinct)
            if is_new and each.deviance < ranked[0].deviance + VERDICT.clearly_better:
                distinct.append(each)
        return distinct


def price_of(task: Task, unknowns: Array, freedom: Freedom) -> float:
    flipped = (unknowns * task.unknowns(task.signs) < 0) & task.box(freedom).free
    task.starts(flipped)[:, : task.measured] = False  # A measured start may be what it seems.
    freed = freedom.starts * np.isfinite(task.prepared).sum()
    return (
        VERDICT.clearly_better * (int(flipped.any()) + freedom.starts) + VERDICT.per_start * freed
    )


def is_chaotic(task: Task, unknowns: Array) -> bool:
    """Whether a small relative change grows far more than growth or a drift of phase explains."""
    nudge, free = 0.1 / SEARCH.chaotic_growth, task.rough()
    with suppress(SolveError):
        change = abs(free.solved(unknowns * (1 + nudge)) - free.solved(unknowns))
        return (change / task.data.sizes[task.data.states]).max() > SEARCH.chaotic_growth * nudge
    return False


def withdraw_guidance(task: Task, score: Residuals, box: Box, guided: Descent) -> Descent:
    """From a fit at full guidance to a free one, by degrees if the free solve loses its way."""
    strength, free = 1.0, task.rough()
    while (strength := strength / SEARCH.weakening) * np.diff(task.bounds).max() > task.data.window:
        with suppress(SolveError):
            if free.loss(guided.unknowns, score) < SEARCH.let_go * guided.loss:
                break
        guided = descend(task.rough(strength), score, box, guided.unknowns, DESCENT.quick)
    return descend(free, score, box, guided.unknowns, DESCENT.quick)

"""From snapshots to a law: a rough search from many guesses, and then a fine one."""

from collections.abc import Iterator
from copy import copy
from itertools import product

import numpy as np

from kanode.fitting.fields.forecast import Forecaster
from kanode.fitting.fields.modes import Modes
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.fields.regression import balanced, regressed
from kanode.fitting.fields.search import Search
from kanode.fitting.fields.snapshots import Snapshots
from kanode.fitting.fields.stepper import Effort
from kanode.fitting.thresholds.fields import FIELDS


class Discovery:
    """The searches for one problem, which share a budget of effort."""

    def __init__(self, problem: Problem, data: Snapshots, exact_starts: bool) -> None:
        self.problem, self.data, self.exact_starts = problem, data, exact_starts
        self.effort, self.budget = Effort(), FIELDS.budgets[len(data.grid.shape) - 1]
        self.orders = (data.grid.order,) if data.grid.order else FIELDS.orders

    def run(self) -> Search:
        """The last search. It has no laws if none could be solved."""
        searches = []
        if self.data.is_coarse and len(self.orders) > 1:
            # The data may have been made on this very grid, with differences of second order.
            share = FIELDS.coarse_budget * self.budget
            searches.append(self.refine(self.explore(2, share), share))
        if not searches or not searches[0].is_exact:
            searches.append(self.refine(self.explore(self.orders[0], self.budget), self.budget))
        return min(reversed(searches), key=lambda search: search.misfit)

    def explore(self, order: int, budget: float) -> Search:
        """Search on few modes, from filtered starts, with loose steps."""
        problem, budget = self.problem, self.effort.spent + budget
        modes = Modes(self.data.grid, self.data.modes_needed(FIELDS.rough_share), order)
        search = Search(
            problem,
            Forecaster(self.data, modes, False, self.exact_starts, self.effort),
            False,
            budget,
        )
        guesses = _plausible(problem, [*regressed(problem, search.forecaster)])
        is_dense = self.data.times > FIELDS.dense_rows * len(self.data.series)
        if is_dense and self.data.is_noisy:
            search.nudge(FIELDS.dense_drift)
        search.start_from(guesses, FIELDS.first_guesses)
        if problem.known.size and not search.has_found or not search.laws:
            search.refit(Law((), problem.guesses))
        if is_dense and search.laws and self.data.is_noisy:
            search.tune()  # From one close snapshot to the next, there is little but noise.
            plainest = sorted(guesses, key=lambda law: problem.cost(law.terms))
            for law in plainest[: FIELDS.more_guesses]:
                search.refit(law)
        if not search.has_found:
            search.start_from(_faster(problem, [*search.laws.values()]), FIELDS.first_guesses)
        # Under chaos a good guess forecasts no better than a poor one, so each balance is refitted.
        for speeds in () if search.has_found else balanced(problem, search.forecaster):
            search.start_from(speeds, FIELDS.balance_tries)
        for breadth in range(1, FIELDS.breadth + 1):
            if not search.has_found:
                search.improve(breadth)
        if self.data.is_noisy and any(law.constants.size for law in search.laws.values()):
            search.tune()
        search.improve()
        return self._less_nudged(search) if is_dense and self.data.is_noisy else search

    def _less_nudged(self, search: Search) -> Search:
        """Nudges can hide a wrong law, so search again with weaker ones for as long as it pays."""
        while search.laws and search.forecaster.drift and search.has_time:
            forecaster, law = copy(search.forecaster), search.best
            forecaster.drift *= FIELDS.weaker_drift
            other = Search(self.problem, forecaster, False, search.budget)
            other.refit(law)
            other.improve()
            if not other.laws or other.best.terms == law.terms:
                break
            other.tune()
            other.improve()
            if search.score(other.best) >= search.score(law):
                break
            search = other
        return search

    def refine(self, search: Search, budget: float) -> Search:
        """Refit with all the modes that matter, fitted starts, and the order that suits best."""
        self.limit = self.effort.spent + budget
        for _ in range(FIELDS.refinements):
            if search.misfit > FIELDS.hopeless_misfit:
                break
            law, old = search.best, search.forecaster
            data = old.data.revised(old.forecasts(self.problem.parts(law), law.starts))
            fine = self.settled(law._replace(starts=np.empty(0)), data, old.modes.order, old.drift)
            if not fine.laws:
                break
            search = self._with_best_order(fine)
            is_same = (search.best.terms, search.forecaster.modes.order) == (
                law.terms,
                old.modes.order,
            )
            is_settled = is_same and (data.noise >= FIELDS.same_noise * old.data.noise).all()
            if is_settled or search.is_exact or not search.has_time:
                break
        return search

    def settled(self, law: Law, data: Snapshots, order: int, drift: float) -> Search:
        """The fine search from one law."""
        search = self._fine(data, order, drift)
        if np.isfinite((law := search.tried(law)).squares):
            search.set_price(law)
        search.refit(law, rival=np.inf)
        if search.laws and data.is_noisy:
            search.tune()
        search.improve()
        return search

    def _with_best_order(self, search: Search) -> Search:
        forecaster = search.forecaster
        for order in self.orders:
            law, price = search.best, search.price
            # Extra terms can mimic second-order differences. The other orders show as an excess.
            is_in_doubt = order == 2 or (search.excess(law) and not search.is_exact)
            if order == forecaster.modes.order or not is_in_doubt or not search.has_time:
                continue
            other = self._fine(forecaster.data, order, forecaster.drift)
            other.price, other.forecaster.variance = price, forecaster.variance
            other.forecaster.tolerance = forecaster.tolerance
            if abs(other.tried(law).squares - law.squares) > price / 2:
                other.refit(law, rival=law.squares + price)
            if other.laws and other.best.squares < law.squares + price:
                other.prune()
                if other.score(other.best, price) < search.score(law) - price / 2:
                    search = other
        return search

    def _fine(self, data: Snapshots, order: int, drift: float) -> Search:
        modes = Modes(data.grid, data.modes_needed(FIELDS.fine_share), order)
        has_gaps = any(not run.weights[0].all() for run in data.series)
        is_remembered = data.is_noisy and not self.exact_starts and drift < FIELDS.forgetful_drift
        is_free = len(modes.shape) == 1 and (has_gaps or is_remembered)
        forecaster = Forecaster(data, modes, is_free, self.exact_starts, self.effort)
        forecaster.drift = drift
        return Search(self.problem, forecaster, True, self.limit)


def _faster(problem: Problem, laws: list[Law]) -> Iterator[Law]:
    for law, speed in product(laws, FIELDS.speeds):
        known, own = np.split(law.constants * speed, [problem.known.size])
        if law.constants.size:
            yield Law(law.terms, np.append(np.clip(known, *problem.bounds), own))


def _plausible(problem: Problem, laws: list[Law]) -> list[Law]:
    """The laws that are best at some price for a term, and their closest rivals."""
    chosen: dict[tuple[int, ...], Law] = {}
    if not laws:
        return []
    least = min(law.squares for law in laws) + FIELDS.least_gain * laws[0].squares
    for price in FIELDS.guess_prices:
        ranked = sorted(
            laws, key=lambda law: np.log(law.squares + least) + price * problem.cost(law.terms)
        )
        chosen |= {law.terms: law for law in ranked[: FIELDS.tries]}
    return list(chosen.values())

"""Choose the terms of a law: a term stays if it lowers the forecasts' errors by its price."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from kanode.errors import SolveError
from kanode.fitting.fields.descent import descend
from kanode.fitting.fields.forecast import Forecaster
from kanode.fitting.fields.problem import Law, Problem
from kanode.fitting.thresholds.fields import FIELDS


class Search:
    """Laws that were fitted to the same forecasts, and so can be compared.

    The errors of a law have two parts: noise from point to point, and an *excess* from a wrong
    law, a coarse grid, or noise that chaos has magnified.

    Args:
        is_fine: Whether to solve closely, and be strict with terms. A rough search is neither.
        budget: The effort at which no new law is tried.

    Attributes:
        change: The excess of the law that nothing changes. Other excesses are judged against it.
        price: What a term must take off the squared errors.
    """

    def __init__(
        self, problem: Problem, forecaster: Forecaster, is_fine: bool, budget: float
    ) -> None:
        self.price: float
        care = FIELDS.fine_care if is_fine else FIELDS.rough_care
        self.excess_price, self.echo_price = FIELDS.excess_price, FIELDS.excess_price * is_fine
        if is_fine:
            self.excess_price = max(self.excess_price, FIELDS.few_rows / forecaster.data.times)
        self.problem, self.forecaster, self.care, self.budget = problem, forecaster, care, budget
        self.laws: dict[tuple[int, ...], Law] = {}
        self.deadline = budget + FIELDS.overtime * max(0, budget - forecaster.effort.spent)
        self.explored: set[tuple[int, ...]] = set()
        self._measure_change()

    @property
    def best(self) -> Law:
        return min(self.laws.values(), key=self.score)

    @property
    def misfit(self) -> float:
        return self.misfit_of(self.best) if self.laws else np.inf

    @property
    def is_exact(self) -> bool:
        """Whether the best law leaves neither an excess nor any noise."""
        return bool(self.laws) and self.best.squares < FIELDS.exact_misfit**2 * self.change

    @property
    def has_found(self) -> bool:
        """Whether the best law is near enough that more guesses are not needed."""
        return self.misfit < FIELDS.found_misfit

    @property
    def has_time(self) -> bool:
        return self.forecaster.effort.spent < self.budget

    def excess(self, law: Law) -> float:
        noise = self.forecaster.noise_squares
        return max(0.0, law.squares - noise * (1 + FIELDS.chance / np.sqrt(self.forecaster.count)))

    def misfit_of(self, law: Law) -> float:
        """What a law leaves of the change between snapshots, beyond the noise."""
        return float(np.sqrt(self.excess(law) / self.change))

    def falls_short(self, law: Law) -> bool:
        """Whether a law's errors are plainly more than the noise and the solver's own."""
        is_more_than_noise = (
            self.excess(law) > FIELDS.notable_excess * self.forecaster.noise_squares
        )
        return is_more_than_noise and self.misfit_of(law) > FIELDS.notable_misfit

    @property
    def least_price(self) -> float:
        return self.price_near(Law((), np.empty(0), squares=0.0))

    def score(self, law: Law, price: float | None = None) -> float:
        return law.squares + (price or self.price) * self.problem.cost(law.terms)

    def price_near(self, law: Law) -> float:
        """The gain that a term must bring, if this is the closest law."""
        excess, count = self.excess(law), self.forecaster.count
        chance = self.forecaster.variance * (
            np.log(count) + FIELDS.chance_price + self.forecaster.unfitted_modes
        )
        # A law that is nearly exact gets no small terms to patch the errors of the grid.
        patch = min(FIELDS.patch_price * excess, FIELDS.patch_gain * self.change)
        # Nor may a term stay for damping the noise that the nudges bring in.
        easy = max(self.excess_price * excess, self.echo_price * self.forecaster.echo_squares)
        return chance + max(easy, patch) + FIELDS.least_gain * self.change

    def tried(self, law: Law, ceiling: float = np.inf, problem: Problem | None = None) -> Law:
        """The law with its squares, which are infinite if it cannot be solved."""
        law = self._started(law)
        try:
            errors = self.forecaster.errors(
                (problem or self.problem).parts(law), law.starts, None, ceiling
            )
        except SolveError:
            return law._replace(squares=np.inf)
        return law._replace(squares=errors.squares)

    def nudge(self, drift: float) -> None:
        """Change the strength of the nudge. Laws that were fitted before are forgotten."""
        self.forecaster.drift, self.laws, self.explored = drift, {}, set()
        self._measure_change()

    def tune(self) -> None:
        """Nudge as strongly as suits the closest law. Only that and the best one are kept.

        Strong nudges let even no law follow dense data, so the best law may not be the closest.
        """
        forecaster, leader = self.forecaster, self.best
        law = min(self.laws.values(), key=lambda each: each.squares)
        best, drift, old_drift = law._replace(squares=np.inf), forecaster.drift, forecaster.drift
        for forecaster.drift in FIELDS.drifts:
            trial = self.tried(law, best.squares + self.price)
            if np.isinf(trial.squares):
                break
            if trial.squares < best.squares + forecaster.variance:
                best, drift = trial, forecaster.drift
        forecaster.drift = drift
        if drift != old_drift:
            self.nudge(drift)
            self.set_price(best)
            self.laws[best.terms] = best
            self.refit(best, rival=np.inf)
            if leader is not law:
                self.refit(leader)

    def refit(self, law: Law, rival: float | None = None) -> None:
        """Fit a law's constants, and keep it. By default, give up if it cannot be the best."""
        law = self._started(law)
        if rival is None:
            best = self.score(self.best) if self.laws else np.inf
            rival = best + self.price * (1 - self.problem.cost(law.terms))
        with suppress(SolveError):
            law = descend(
                self.problem,
                self.forecaster,
                law,
                self.care**2 * self.least_price,
                rival,
                self.deadline,
            )
            old = self.laws.get(law.terms)
            is_news = old is None or law.squares < old.squares + self.care * self.price
            if is_news and self._is_well_posed(law):
                if all(law.squares < each.squares for each in self.laws.values()):
                    self.set_price(law)
                self.laws[law.terms] = law

    def start_from(self, guesses: Iterable[Law], count: int) -> None:
        """Refit those of the guesses that forecast best as they are."""
        ceiling = self.forecaster.noise_squares + FIELDS.wild_guess * self.change
        posed = filter(self._is_well_posed, guesses)
        laws = [self.tried(law, ceiling) for law in posed if self.has_time and not self.has_found]
        laws = [law for law in laws if np.isfinite(law.squares)]
        price = self.price_near(min(laws, key=lambda law: law.squares)) if laws else 0
        for law in sorted(laws, key=lambda law: self.score(law, price))[:count]:
            if not self.laws or self.has_time and not self.has_found:
                self.refit(law, rival=np.inf)

    def improve(self, breadth: int = 1) -> None:
        """Add, drop and swap terms, until that does not help any of the `breadth` best laws."""
        while self.problem.terms and self.has_time:
            leaders = sorted(self.laws.values(), key=self.score)[:breadth]
            law = next((law for law in leaders if law.terms not in self.explored), None)
            if law is None:
                return
            self.explored.add(law.terms)
            with suppress(SolveError):
                self._explore(law)

    def prune(self) -> None:
        """Drop terms from the best law, which is far cheaper than to try every candidate."""
        if self.laws and self.best.terms:
            with suppress(SolveError):
                self._explore(self.best, wide=False)

    def _explore(self, law: Law, wide: bool = True) -> None:
        """Try the laws that look best from this one, by the slopes of its forecasts."""
        problem = self.problem
        varied = problem.widened(law, problem.everything) if wide else law
        errors = self.forecaster.errors(problem.parts(law), law.starts, problem.parts(varied))
        proposed = filter(self._is_well_posed, problem.proposals(law, varied.terms, errors))
        proposals = {each.terms: each for each in proposed}
        hoped = self.price_near(min([law, *proposals.values()], key=lambda each: each.squares))
        for price in (self.price, hoped):
            for each in sorted(proposals.values(), key=lambda each: self.score(each, price))[
                : FIELDS.tries
            ]:
                old = self.laws.get(each.terms)
                is_news = old is None or each.squares < old.squares - self.price / 2
                if (
                    is_news
                    and self.has_time
                    and self.score(each, price)
                    < self.score(self.best, price) + FIELDS.rival * price
                ):
                    del proposals[each.terms]
                    self.refit(self._on_the_way(law, each))

    def _on_the_way(self, law: Law, proposal: Law) -> Law:
        """A proposal that only adds terms can start from the old law, if it overshoots."""
        if not set(law.terms) < set(proposal.terms) or np.isfinite(
            self.tried(proposal, law.squares).squares
        ):
            return proposal
        return self.problem.widened(law, proposal.terms)

    def _is_well_posed(self, law: Law) -> bool:
        return self.forecaster.is_well_posed(self.problem.parts(law))

    def _started(self, law: Law) -> Law:
        starts = self.forecaster.start_values
        return law if len(law.starts) == len(starts) else law._replace(starts=starts)

    def _measure_change(self) -> None:
        forecaster = self.forecaster
        forecaster.tolerance = (
            FIELDS.loosest_tolerance * self.care * (forecaster.scale * forecaster.data.spread).min()
        )
        squares = forecaster.errors([], forecaster.start_values).squares
        self.change = max(squares - forecaster.noise_squares, FIELDS.rounding * squares, 1e-300)
        self._loosest = forecaster.tolerance
        self.still = Law((), np.empty(0), squares=squares)
        self.price = self.price_near(self.still)

    def set_price(self, closest: Law) -> None:
        """Judge the noise, the price of a term and the solver's tolerance by the closest law."""
        forecaster = self.forecaster
        forecaster.variance = forecaster.noise_variance(
            forecaster.forecasts(self.problem.parts(closest), closest.starts)
        )
        self.price = self.price_near(closest)
        forecaster.tolerance = min(
            self._loosest, self.care * np.sqrt(self.price / forecaster.count)
        )

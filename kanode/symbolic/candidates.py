"""Propose formulas for each state's rate, by sparse regression along paths through the data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.dynamics.formula import as_formula
from kanode.errors import KanodeError
from kanode.fitting.survey import Survey
from kanode.fitting.thresholds.formulas import REGRESSION
from kanode.symbolic.sparse import Regression
from kanode.symbolic.sums import Library, Sum
from kanode.symbolic.terms import Entry


class Written(NamedTuple):
    """A formula from another search. Like a `Sum`, it has constants that can be refitted."""

    template: Expr  # With a placeholder for each constant.
    values: tuple[float, ...]

    @classmethod
    def of(cls, formula: Expr) -> Written:
        """Multiply out the formula if that needs no more constants, and name each of those."""
        options = [cls._named(formula)]
        if sympy.count_ops(formula) < REGRESSION.expanded_operations:
            options.insert(0, cls._named(sympy.expand(formula, power_exp=False, log=False)))
        return min(options, key=lambda option: option.size)

    @classmethod
    def _named(cls, formula: Expr) -> Written:
        values: list[float] = []

        def constant(value: Expr) -> Expr:
            values.append(float(value))
            return _placeholder(len(values) - 1)

        def named(part: Expr) -> Expr:
            if part.is_Float:
                return constant(part)
            return part.func(*map(named, part.args)) if part.args else part

        # A term whose coefficient happens to be 1 has a constant too.
        terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(formula) if term != 0]
        return cls(sympy.Add(*(constant(c) * named(rest) for c, rest in terms)), tuple(values))

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def intricacy(self) -> int:
        return 0

    @property
    def terms(self) -> tuple[Expr, ...]:
        return sympy.Add.make_args(self.template)

    def formula(self, variables: Sequence[Expr], constants: Iterable[Expr] | None = None) -> Expr:
        given = constants or map(sympy.Float, self.values)
        return self.template.xreplace({_placeholder(i): each for i, each in enumerate(given)})

    def with_values(self, values: Iterable[float]) -> Written:
        return self._replace(values=tuple(values))


def _placeholder(number: int) -> Expr:
    return sympy.Symbol(f"constant{number}", real=True)  # No column's symbol is marked real.


class Proposal(NamedTuple):
    rate: Any  # A `Sum` or `Written`.
    search: str


Options = list[list[Proposal]]  # For each rate that is sought, its proposals, best first.


def from_other_searches(
    proposals: Mapping[str, Mapping[str, Sequence[Any]]], names: list[str], arguments: list[str]
) -> Options:
    """For each of the named states, its formulas from every search, largest first."""
    found: dict[str, list[Proposal]] = {name: [] for name in names}
    for search, by_state in proposals.items():
        for name, formulas in by_state.items():
            if name not in found:
                raise KanodeError(
                    f"{search} proposes a rate for {name!r}, but only {names} are sought."
                )
            for given in formulas:
                formula = as_formula(given, arguments)
                if strange := {symbol.name for symbol in formula.free_symbols} - set(arguments):
                    raise KanodeError(f"{search} proposes {given}, which uses {sorted(strange)}.")
                found[name].append(Proposal(Written.of(formula), search))
    return [sorted(each, key=lambda proposal: -proposal.rate.size) for each in found.values()]


def regressions(
    survey: Survey,
    variables: Array,
    rates: Array,
    channels: list[int],
    present: Sequence[Proposal] = (),
    grown: Sequence[Entry] = (),
) -> list[Regression]:
    """A regression for each column of `rates`, which are sampled at the survey's rows.

    `present` has the equations of the best law so far, whose terms the others may share.
    The `grown` terms join the fixed list.
    """
    if survey.window is None:
        rows = np.linspace(0, len(rates) - 1, min(len(rates), REGRESSION.field_samples)).astype(int)
        rows = np.argsort(variables[:, 0], kind="stable")[rows]
        terms = Library(variables[rows].T)
        return [Regression(terms, target) for target in rates[rows].T]
    terms, found, resolution = Library(variables.T, grown), [], resolution_of(survey)
    for i, (target, channel) in enumerate(zip(rates.T, channels, strict=True)):
        shared = {term for j, (rate, _) in enumerate(present) if j != i for term in rate.terms}
        if survey.noise > REGRESSION.noisy:
            weigh = _accumulator(survey, channel, resolution)
            evidence = max(REGRESSION.least_evidence, len(rates))
            found.append(Regression(terms, target, weigh, survey.noise**2, evidence, shared))
        else:
            found.append(
                Regression(terms, target, partial(np.multiply, resolution), familiar=shared)
            )
    return found


def resolution_of(survey: Survey) -> Array:
    """A weight for each row: low where the states turn too sharply for the samples to show it."""
    bends = []
    for path in survey.paths:
        fourth = np.abs(np.diff(np.nan_to_num(path) / survey.spread, 4, axis=0)).max(axis=1)
        padded = np.pad(fourth, 2, mode="edge") if len(fourth) else np.zeros(len(path))
        bends.append(maximum_filter1d(padded, 3))
    bend = np.concatenate(bends)[:, None]
    usual = REGRESSION.sharp_turn * np.median(bend) + REGRESSION.sharp_over_noise * survey.noise
    return 1 / np.hypot(1, bend / (usual + REGRESSION.slightest_turn))


def _accumulator(survey: Survey, channel: int, resolution: Array) -> Callable[[Array], Array]:
    """Turns errors in a rate into errors in its state, which are weighted like the measurements.

    Rates that err to and fro do a state no harm, so errors add up over about one shooting window.
    """
    gaps = np.concatenate([np.gradient(run.t) if len(run) > 1 else [0] for run in survey.runs])
    before, after = gaps[:, None] * resolution, np.vstack(survey.weights)[:, [channel]]
    leak = [1.0, 1 / (survey.window or 1) - 1]
    return lambda rates: after * lfilter([1.0], leak, before * rates, axis=0)


def shortlist(regression: Regression, search: str) -> list[Proposal]:
    """The best few sums, and the best of each length and intricacy."""
    sums = regression.search()
    leaders: dict[tuple[int, int], Sum] = {}
    for each in sums:
        leaders.setdefault((len(each.terms), each.intricacy), each)
    chosen = {each.terms: each for each in [*sums[: REGRESSION.favourites], *leaders.values()]}
    return [Proposal(each, search) for each in chosen.values()]


def interleaved(lists: Iterable[list[Proposal]]) -> list[Proposal]:
    """The lists' first proposals, then their second ones, and so on, without repeats."""
    merged: dict[Any, Proposal] = {}
    for proposal in filter(None, chain.from_iterable(zip_longest(*lists))):
        merged.setdefault(proposal.rate.terms, proposal)
    return list(merged.values())

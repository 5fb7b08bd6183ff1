"""Where constants are loose one by one, the combinations of them that the data do pin down."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product

import numpy as np
lazy import sympy
lazy from sympy import Expr

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.intervals import NORMAL, Profiles
from kanode.fitting.thresholds.mechanism import VERDICT
lazy from kanode.dynamics.formula import format_formula

Function = Callable[[Array], Array]  # From rows of unknowns.
NUDGE = 1e-20  # The derivatives are taken by a complex step, which loses no digits.


def pinned_combinations(
    profiles: Profiles, names: dict[int, str], loose: list[int], widening: float
) -> dict[str, tuple[float, float]]:
    """The value and the standard error of the simplest independent ones, by their formulas.

    A combination must be steady both near the best fit and at the far ends of the profiles.
    """
    solution, loose = profiles.solution, loose[: VERDICT.most_combined]
    best, free = solution.unknowns, profiles.box.free
    units = np.array([np.arange(len(best)) == index for index in loose])
    covariance = np.array([solution.equations.inverse_times(unit, free)[loose] for unit in units])
    points, nudged = np.array(profiles.visited), best + 1j * NUDGE * abs(best) * units
    found, directions = {}, list[Array]()
    for text, function in _proposals(profiles, names, loose):
        values = function(points)
        value, wander = values[0], abs(values - values[0]).max() / NORMAL
        if not (value > 0 and wander < VERDICT.pinned * value):
            continue
        by_logarithms = function(nudged).imag / NUDGE
        gradient = np.nan_to_num(by_logarithms / abs(best[loose]))
        if gradient @ covariance @ gradient > (VERDICT.flat * value) ** 2:
            continue
        variance = (gradient @ units) @ solution.equations.inverse_times(gradient @ units, free)
        error = max(widening * profiles.critical * np.sqrt(abs(variance)) / NORMAL, wander)
        direction = by_logarithms / np.linalg.norm(by_logarithms)
        is_pinned = error < VERDICT.pinned * value and np.isfinite(direction).all()
        if is_pinned and np.linalg.matrix_rank([*directions, direction], 0.1) > len(directions):
            found[text()] = float(value), float(error)
            directions.append(direction)
    return found


def _proposals(
    profiles: Profiles, names: dict[int, str], loose: list[int]
) -> Iterator[tuple[Callable[[], str], Function]]:
    """Products, ratios, sums and differences, and then the coefficients in the formulas."""

    def written(indices: tuple[int, ...], formula: Callable[..., Expr]) -> Callable[[], str]:
        symbols = [sympy.Symbol(names[index]) for index in indices]
        return lambda: _plain(formula(*symbols))

    def monomial(*powers: int) -> Callable[..., Expr]:
        return lambda *parts: np.prod([a**n for a, n in zip(parts, powers, strict=True)], axis=0)

    pairs = [monomial(1, 1), monomial(1, -1), lambda a, b: a + b, lambda a, b: a - b]
    pairs += [lambda a, b: b - a]
    rarer = [monomial(*powers) for powers in [(1, 2), (2, 1), (1, -2), (2, -1)]]
    triples = [monomial(1, *powers) for powers in product((1, -1), repeat=2)]
    for size, formulas in [(2, pairs), (2, rarer), (3, triples)]:
        for indices, formula in product(combinations(loose, size), formulas):
            yield written(indices, formula), partial(_applied, formula, [*indices])

    symbols = {index: sympy.Symbol(name) for index, name in names.items()}
    for coefficient in _coefficients(profiles, set(symbols.values())):
        function = sympy.lambdify([*symbols.values()], coefficient, "numpy", dummify=True)
        yield partial(_plain, coefficient), partial(_applied, function, [*symbols])


def _applied(formula: Callable[..., Array], indices: list[int], rows: Array) -> Array:
    return formula(*rows[:, indices].T)


def _coefficients(profiles: Profiles, symbols: set[Expr]) -> Iterator[Expr]:
    """What multiplies each term of a measured state's rate, with hidden states at their start."""
    task = profiles.solution.task
    best = dict(zip(task.shared, profiles.solution.unknowns.tolist(), strict=False))
    starts = dict(zip(task.states, task.starts(profiles.solution.unknowns)[0], strict=True))
    values = {sympy.Symbol(name): sympy.Float(x) for name, x in best.items()}
    values = {symbol: x for symbol, x in values.items() if symbol not in symbols}
    for name in task.settings.names[task.measured :]:
        start = sympy.Symbol(f"{name}(0)")
        values[sympy.Symbol(name)] = start if start in symbols else sympy.Float(starts[name])
    for name in task.states[: task.measured]:
        rate = task.settings.known.get(name, sympy.Integer(0)).xreplace(values)
        by_term: dict[Expr, Expr] = {}
        for term in sympy.Add.make_args(rate):
            coefficient, rest = term.as_independent(*rate.free_symbols - symbols, as_Add=False)
            by_term[rest] = by_term.get(rest, 0) + coefficient
        for coefficient in by_term.values():
            if len(coefficient.free_symbols) > 1 and not coefficient.atoms(sympy.Function):
                yield from (coefficient, -coefficient)


def _plain(expression: Expr) -> str:
    return format_formula(expression, 3).replace("`", "")

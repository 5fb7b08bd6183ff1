"""A model's equations as text: with digits enough to be the model, and with their starts."""

from collections.abc import Mapping

import numpy as np
import sympy
from sympy import Expr
from sympy.core.function import AppliedUndef

from kanode.dynamics.formula import format_formula, quoted
from kanode.dynamics.substitution import LARGEST_SPLIT, exp, substituted
lazy from kanode.model.ode_model import ODEModel

Rates = Mapping[str, Expr]

DIGITS, ALL_DIGITS = 7, 17
TRIAL_POINTS = 6
MOST_STARTS = 12  # More runs than this would bury the equations.


def printed_rates(
    model: ODEModel, rates: Rates | None = None, least: int = DIGITS
) -> tuple[Rates, int]:
    """The rates to show, and the digits that they need. The default is the model's own rates.

    In those, a constant that differs from run to run keeps its name.
    """
    shown = {name: _with_time_shifted(rate) for name, rate in (rates or _rates(model)).items()}
    return shown, max(
        (_digits_needed(rate, model, least) for rate in shown.values()), default=least
    )


def equation_lines(model: ODEModel, rates: Rates | None = None, least: int = DIGITS) -> list[str]:
    """One line for each state, such as ``dx/dt = -0.5*x``. `parse_formula` reads the right side."""
    rates, digits = printed_rates(model, rates, least)
    return [f"d{quoted(name)}/dt = {format_formula(rate, digits)}" for name, rate in rates.items()]


def run_values(model: ODEModel) -> list[tuple[float | None, dict[str, float], dict[str, float]]]:
    """For each run that was fitted: its first time, if known, its start and its own constants."""
    if model.starts is None or model.grid or model.complex_states:
        return []
    spans, per_run = model.findings.run_spans, model.findings.per_run
    return [
        (
            spans[number][0] if number < len(spans) else None,
            dict(zip(model.names, start.tolist(), strict=True)),
            {name: values[number] for name, values in per_run.items()},
        )
        for number, start in enumerate(model.starts)
    ]


def start_digits(model: ODEModel) -> int:
    """Seven, or more if a state varies little about a high level."""
    if model.seen is None:
        return DIGITS
    low, high = model.seen[:, model.seen[1] > model.seen[0]]
    offset = (np.maximum(-low, high) / (high - low)).max(initial=1.0)
    return min(ALL_DIGITS, DIGITS + int(np.log10(offset)))


def start_lines(model: ODEModel, most: int | None = MOST_STARTS) -> list[str]:
    """One line for each run, such as ``Start at t = 1900: hare = 34.9, lynx = 3.86``."""
    runs, digits, lines = run_values(model), start_digits(model), []
    for number, (time, start, constants) in enumerate(runs[:most], 1):
        values = (
            f"{quoted(name)} = {value:.{digits}g}{' (hidden)' * (name in model.hidden)}"
            for name, value in (start | constants).items()
        )
        when = "" if time is None else f" at t = {time:.15g}"
        lines.append(f"Start{f' of run {number}' * (len(runs) > 1)}{when}: {', '.join(values)}")
    return lines + [f"model.starts has all {len(runs)} runs."] * (len(lines) < len(runs))


def _rates(model: ODEModel) -> Rates:
    shared = {k: value for k, value in model.constants.items() if k not in model.findings.per_run}
    return {
        name: substituted(model.formulas.get(name, sympy.S.Zero), shared)
        + sum(rate.atoms(AppliedUndef))
        for name, rate in model.equations.items()
    }


def _with_time_shifted(rate: Expr) -> Expr:
    """sin(1.3*t - 2600) as sin(1.3*(t - 2000)), and exp likewise, as one would write them."""
    t = sympy.Symbol("t")

    def is_shifted(part: Expr) -> bool:
        if not part.is_Function or not part.args[0].is_Add:
            return False
        offset, rest = part.args[0].as_coeff_Add()
        return abs(offset) > LARGEST_SPLIT and rest.as_coeff_Mul()[1] == t != rest

    def shifted(part: Expr) -> Expr:
        offset, rest = part.args[0].as_coeff_Add()
        inner = sympy.Mul(rest / t, t + offset * t / rest, evaluate=False)
        return (
            exp(inner)
            if isinstance(part, sympy.exp)
            else part.func(inner, *part.args[1:], evaluate=False)
        )

    return rate.xreplace({p: shifted(p) for p in rate.atoms(sympy.Function) if is_shifted(p)})


def _digits_needed(rate: Expr, model: ODEModel, least: int) -> int:
    """The fewest that keep the rate as exact, over the data's range, as `least` digits suggest."""
    rate = rate.xreplace(dict.fromkeys(rate.atoms(AppliedUndef), sympy.S.Zero))
    numbers, points = rate.atoms(sympy.Float), _trial_points(rate, model)

    def values(digits: int) -> np.ndarray:
        rounded = {each: sympy.Float(f"{float(each):.{digits}g}", 20) for each in numbers}
        trials = (rate.xreplace(rounded | point) for point in points)
        return np.array([complex(each) if each.is_finite else np.nan for each in trials])

    if not numbers:
        return least
    exact = values(ALL_DIGITS)
    finite = np.isfinite(exact)
    allowed = 10.0 ** (1 - least) * np.abs(exact[finite]).max(initial=0)
    for digits in range(least, ALL_DIGITS):
        if (np.abs(values(digits)[finite] - exact[finite]) <= allowed).all():
            return digits
    return ALL_DIGITS


def _trial_points(rate: Expr, model: ODEModel) -> list[dict[Expr, Expr]]:
    ranges = {"t": model.findings.time_span or (0, 1)}
    if model.seen is not None and not model.grid and not model.complex_states:
        ranges |= zip(model.names + model.input_names, np.nan_to_num(model.seen.T), strict=False)
    ranges |= {name: (min(each), max(each)) for name, each in model.findings.per_run.items()}
    random, symbols = np.random.default_rng(0), sorted(rate.free_symbols, key=str)
    return [
        {each: sympy.Float(random.uniform(*ranges.get(each.name, (0, 1)))) for each in symbols}
        for _ in range(TRIAL_POINTS)
    ]

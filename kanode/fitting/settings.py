"""What a user may say about a fit, and the one check of it, for Python and the command line."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
lazy from sympy import Expr

from kanode.data.trajectory import Array, Trajectory, as_array
from kanode.engines.seam import Solver
from kanode.errors import KanodeError, check_choice, check_count
from kanode.fitting.hidden import hidden_names
from kanode.fitting.limits import check_limits
from kanode.fitting.spelling import check_spelling, reserved_names, symbols_in
from kanode.model.ranges import range_of
lazy from kanode.dynamics.formula import as_formula

UNBOUNDED = (-math.inf, math.inf)
NOISE_MODELS = ("equal", "by-state", "proportional")


@dataclass(frozen=True)
class Constant:
    """What is known about a constant of the formulas, or about the start of a hidden state.

    Args:
        value: A first guess or, if `fixed`, the value.
        bounds: The least and the greatest value allowed. None leaves that side open.
        fixed: Whether to keep the value as it is given.
        per_run: Whether each run has a value of its own.
    """

    value: float | None = None
    bounds: tuple[Any, Any] = UNBOUNDED
    fixed: bool = False
    per_run: bool = False


@dataclass(frozen=True)
class Settings:
    """The arguments of `fit`, checked against each other and against the data."""

    known: dict[str, Expr]
    names: list[str]  # The measured states, and then the hidden ones.
    learned: list[str]
    constants: dict[str, Constant]  # Every constant of the formulas.
    hidden_starts: dict[str, Constant]  # Only those that the user spoke of.
    held: Array  # By run and state, the starts that the user holds; NaN elsewhere.
    doubts: list[str]
    seed: int = 0
    time_dependent: bool = False
    exact_starts: bool | None = None
    noise: str | None = None
    interpolate: str | Mapping[str, str] = "auto"
    solver: Solver | None = None
    progress: bool = False


def checked_settings(
    runs: list[Trajectory],
    known: Any = None,
    constants: Any = None,
    starts: Any = None,
    learn: bool | None = None,
    hidden: int = 0,
    **options: Any,
) -> Settings:
    """Refuse a wrong or contradictory setting by name, before any work is done."""
    first = runs[0]
    if isinstance(known, str) and len(first.names) == 1:
        known = {first.names[0]: known}
    known = _as_dict(known, "known must map states to formulas", '{"x": "a*x - b*x*y"}')
    constants = _as_dict(constants, "constants must map names to guesses", '{"k": 0.1}')
    starts = _as_dict(starts, "starts must map states to values", '{"x": 0}')

    check_count("hidden", hidden, least=0)
    names = first.names + [name for name in known if name not in first.names]
    if first.grid is None:
        check_limits(runs, len(names) + hidden)
    names += hidden_names(hidden, names + first.input_names)
    formulas = {name: as_formula(each, names + first.input_names) for name, each in known.items()}
    free = symbols_in(formulas.values()) - reserved_names(names, first)
    doubts = check_spelling(formulas, free - set(constants), names, first)

    at_rest = _at_rest(runs)
    learned = [name for name in names if name not in at_rest and (learn or name not in known)]
    if learn is False and learned:
        raise KanodeError(f"With learn=False, {', '.join(learned)} must have a formula too.")

    unmeasured = names[len(first.names) :]
    for name in constants:
        if name not in free and name not in unmeasured:
            hint = " To hold the start of a state, use starts (--start)." * (name in names)
            raise KanodeError(
                f"{name!r} is not a constant of the formulas; they are {sorted(free)}.{hint}"
            )
    given = {name: _checked_constant(name, each) for name, each in constants.items()}
    hidden_starts = {name: given.pop(name) for name in unmeasured if name in given}
    settings = Settings(
        known=formulas,
        names=names,
        learned=learned,
        constants=given | {name: Constant() for name in sorted(free - set(given))},
        hidden_starts=hidden_starts,
        held=_held_starts(runs, names, starts, hidden_starts),
        doubts=doubts,
        **options,
    )
    _check_options(settings)
    _check_together(settings, runs)
    return settings


def _as_dict(given: Any, rule: str, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping | None) or not all(isinstance(k, str) for k in given or {}):
        raise KanodeError(f"{rule}, such as {example}.")
    return dict(given or {})


def _checked_constant(name: str, given: Any) -> Constant:
    """The constant with plain numbers for its value and its bounds."""
    constant = given if isinstance(given, Constant) else Constant(given)
    value = None
    if constant.value is not None:
        number = as_array(constant.value, f"The value of {name!r}")
        if number.ndim or np.iscomplexobj(number) or not np.isfinite(number):
            raise KanodeError(f"The value of {name!r} must be one real number; got {number}.")
        value = float(number)
    match constant.bounds if constant.bounds is None else tuple(np.ravel(constant.bounds)):
        case None:
            low, high = UNBOUNDED
        case (Real() | None as least, Real() | None as most):
            low = -math.inf if least is None else float(least)
            high = math.inf if most is None else float(most)
        case _:
            low = high = math.nan
    if not low < high:
        raise KanodeError(
            f"The bounds of {name!r} must be a lower and a higher number; got {constant.bounds}."
        )
    if value is not None and not low <= value <= high:
        raise KanodeError(f"{name!r} is {value:g}, outside its bounds of {low:g} to {high:g}.")
    if constant.fixed and value is None:
        raise KanodeError(f"{name!r} is fixed, so it needs a value.")
    if constant.fixed and constant.per_run:
        raise KanodeError(
            f"{name!r} cannot be both fixed and fitted for each run. Give known values for "
            "each run as an input."
        )
    return replace(constant, value=value, bounds=(low, high))


def _held_starts(
    runs: list[Trajectory], names: list[str], starts: dict[str, Any], hidden: dict[str, Constant]
) -> Array:
    for name in starts:
        if name not in names:
            raise KanodeError(f"There is a start for {name!r}, but the states are {names}.")
        if name in hidden:
            raise KanodeError(f"The start of {name!r} is held, and has a guess or bounds too.")
    fixed = {name: each.value for name, each in hidden.items() if each.fixed}
    held = np.full((len(runs), len(names)), np.nan)
    for name, start in (starts | fixed).items():
        held[:, names.index(name)] = _start_in_each_run(name, start, runs)
    return held


def _start_in_each_run(name: str, start: Any, runs: list[Trajectory]) -> Array:
    inputs = runs[0].input_names
    if isinstance(start, str):
        if start not in inputs:
            raise KanodeError(
                f"The start of {name!r} is {start!r}, which is neither a number nor one of the "
                f"inputs {inputs}."
            )
        start = [run.inputs[0, inputs.index(start)] for run in runs]
    values = as_array(start, f"The start of {name!r}")
    is_real = np.isfinite(values).all() and not np.iscomplexobj(values)
    if values.shape not in ((), (len(runs),)) or not is_real:
        raise KanodeError(
            f"The start of {name!r} must be a number, one for each run, or an input that has a "
            f"value in each run's first row; got {values}."
        )
    return values


def _check_options(settings: Settings) -> None:
    check_count("seed", settings.seed, least=0)
    if settings.noise is not None:
        check_choice("noise", settings.noise, NOISE_MODELS)
    if not isinstance(settings.solver, Solver | None):
        raise KanodeError(f"solver must be a kanode.Solver; got {settings.solver!r}.")


def _check_together(settings: Settings, runs: list[Trajectory]) -> None:
    first, is_held = runs[0], ~np.isnan(settings.held)
    if settings.interpolate != "auto" and not first.input_names:
        raise KanodeError("interpolate is for inputs, and the data have none.")
    if settings.noise and all(run.sigma is not None for run in runs):
        raise KanodeError("noise cannot be chosen when the data come with their errors, sigma.")
    asked = [f"per_run for {name!r}" for name, each in settings.constants.items() if each.per_run]
    asked += ["noise"] * bool(settings.noise)
    starts = settings.hidden_starts.items()
    asked += [f"A bound on the start of {name!r}" for name, c in starts if c.bounds != UNBOUNDED]
    if first.grid is not None and (asked := asked + ["starts"] * bool(is_held.any())):
        raise KanodeError(f"{asked[0]} is not available for fields on a grid.")
    if settings.learned and asked:
        raise KanodeError(
            f"{asked[0]} needs a formula for every state and no learned term, but the rate of "
            f"{', '.join(settings.learned)} is to be learned."
        )
    if settings.exact_starts and is_held.any():
        gaps = np.array([run.y[0] for run in runs]) - settings.held[:, : len(first.names)]
        if (clashes := np.flatnonzero((abs(gaps) > 0).any(axis=0))).size:
            raise KanodeError(
                f"The start of {first.names[clashes[0]]!r} is held at one value, but "
                "exact_starts says that the first row has another."
            )


def _at_rest(runs: list[Trajectory]) -> set[str]:
    """The states that are seen never to change. Their rate is zero, and need not be learned."""
    if runs[0].grid is not None:
        return set()
    moves = np.any([np.diff(range_of(run.y), axis=0)[0] > 0 for run in runs], axis=0)
    watched = np.any([np.isfinite(run.y).sum(axis=0) > 1 for run in runs], axis=0)
    return {runs[0].names[i] for i in np.flatnonzero(watched & ~moves)}

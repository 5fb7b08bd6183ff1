"""Which kind of noise the residuals show, and so how much each measurement should weigh."""

from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.measurements import Measurements, Weighted
from kanode.fitting.thresholds.mechanism import VERDICT


class Form(NamedTuple):
    """Variance = amount * ((|value| / size)^power + floor^power), by state or for all alike."""

    power: int = 0
    floor: float = 1.0
    by_state: bool = False

    @property
    def kind(self) -> str:
        """One of `NOISE_MODELS`."""
        return "proportional" if self.power else "by-state" if self.by_state else "equal"


FORMS = [Form(), Form(by_state=True)] + [
    Form(power, floor, by_state)
    for power in (2, 1)  # In proportion to the value, or to its root, as for counts.
    for floor in VERDICT.noise_floors
    for by_state in (False, True)
]


class Noise(NamedTuple):
    form: Form | None  # None if every error came with the data.
    amounts: Array  # For each state.
    sizes: Array  # The standard deviation of each value.
    deviance: float  # With a price for the form's parameters.
    is_resolved: bool  # Whether the errors are larger than the solver's.

    def weighted(self, data: Measurements, counted: Array, resolution: Array) -> Weighted:
        weights = counted / self.sizes
        floor = np.sum((weights * resolution / VERDICT.unresolved) ** 2)
        return Weighted(data.values, weights, float(floor))


def resolution_of(data: Measurements, rtol: float) -> Array:
    """For each value, the error that cannot be told from the solver's own."""
    return VERDICT.unresolved * rtol * (abs(data.values) + data.floors[data.states])


def likeliest_noise(
    data: Measurements,
    solved: Array,
    counted: Array,
    resolution: Array,
    kind: str | None = None,
    leverages: Array | float = 0.0,
) -> Noise:
    """The noise model that best explains these residuals, of the `kind` if one is asked for.

    A fit bends towards a value by its leverage, so the residual understates the noise by as much.
    """
    errors = (solved - data.values) ** 2 / np.maximum(1 - leverages, 0.1)
    squares, is_given = errors + resolution**2, ~np.isnan(data.sigma)
    is_resolved = bool((errors > resolution**2)[counted].mean() > 0.5)
    sizes, deviance = data.sigma.copy(), 0.0
    if (given := counted & is_given).any():
        deviance = given.sum() * np.log(np.mean(squares[given] / sizes[given] ** 2))
    # A zero that the solution meets exactly, as before a dose, says nothing about the noise.
    telling = np.flatnonzero(counted & ~is_given & ((solved != 0) | (data.values != 0)))
    if not len(telling):
        sizes[~is_given] = data.spreads[data.states[~is_given]]
        return Noise(None, np.empty(0), sizes, float(deviance), is_resolved)

    forms = [form for form in FORMS if kind in (None, form.kind)]
    if len(forms) > 1 and not is_resolved:
        forms = [Form(by_state=True)]
    some = telling[:: 1 + len(telling) // VERDICT.noise_values]
    deviances, prices, amounts = _deviances(forms, data, solved, squares, some)
    # Errors that repeat each other, as a wrong form's do, are less evidence for any noise model.
    best = np.argmin(deviances + prices)
    residuals = counted * (solved - data.values) / _sizes(forms[best], amounts[best], data, solved)
    echo = max(0.0, data.correlation(residuals))
    form = forms[np.argmin(deviances * (1 - echo) / (1 + echo) + prices)]

    [own], [price], [amounts] = _deviances([form], data, solved, squares, telling)
    sizes = np.where(is_given, sizes, _sizes(form, amounts, data, solved))
    return Noise(form, amounts, sizes, float(deviance + own + price), is_resolved)


def _sizes(form: Form, amounts: Array, data: Measurements, solved: Array) -> Array:
    return np.sqrt(amounts[data.states] * _shapes([form], data, solved, slice(None))[0])


def _shapes(forms: list[Form], data: Measurements, solved: Array, part: Array | slice) -> Array:
    """By form and value, the variance for an amount of one."""
    powers, floors, _ = np.array(forms).T[..., None]
    sizes = data.sizes[data.states[part]]
    levels = abs(solved[part]) / sizes
    growing = np.where(powers == 2, levels * levels, levels) + floors**powers
    return np.where(powers > 0, sizes**2 * growing, 1.0)


def _deviances(
    forms: list[Form], data: Measurements, solved: Array, squares: Array, part: Array
) -> tuple[Array, Array, Array]:
    """By form: the deviance, the price of its parameters, and each state's amount."""
    powers, _, by_state = np.array(forms).T
    shapes, states = _shapes(forms, data, solved, part), data.states[part]
    counts, ratios = np.bincount(states, minlength=len(data.sizes)), squares[part] / shapes
    own = np.column_stack([ratios[:, states == j].sum(axis=1) for j in range(len(counts))])
    own /= np.maximum(counts, 1)
    units = np.where(powers[:, None] > 0, 1.0, data.sizes**2)
    is_few = counts < np.minimum(VERDICT.few_values, counts.max())
    own = np.where(is_few, units * (own / units).max(axis=1, keepdims=True), own)
    amounts = np.where(by_state[:, None] > 0, own, ratios.mean(axis=1, keepdims=True))

    fit = np.log(shapes * amounts[:, states]) + ratios / amounts[:, states]
    parameters = (powers > 0) + by_state * (np.count_nonzero(counts) - 1)
    evidence = VERDICT.noise_evidence * (parameters > 0)
    return fit.sum(axis=1), parameters * np.log(len(part)) + evidence, amounts


def describe_noise(noise: Noise, data: Measurements, names: list[str]) -> str:
    """A phrase, such as "2% of the value"."""
    if noise.form is None:
        return "as given with the data"
    if not noise.is_resolved:
        return "too small to measure"
    power, floor, by_state = noise.form

    def phrase(state: int) -> str:
        root, size = np.sqrt(noise.amounts[state]), data.sizes[state]
        if not power:
            return f"±{root:.2g}"
        if power == 1:
            return f"{root * np.sqrt(size):.2g} times the root of the value"
        return f"{100 * root:.2g}% of the value"

    estimated = np.unique(data.states[np.isnan(data.sigma)])
    if len(estimated) == 1 == len(names) or (not by_state and power != 1):
        text = phrase(estimated[0]) + ("" if power else " in every value")
    else:
        text = ", ".join(f"{phrase(state)} for {names[state]}" for state in estimated)
    has_floor = power and floor > min(VERDICT.noise_floors)
    if has_floor and (abs(data.values) < floor * data.sizes[data.states]).any():
        text += f", levelling off below {floor:g} of the largest"
    return text + ", where no error was given" * bool(np.isfinite(data.sigma).any())

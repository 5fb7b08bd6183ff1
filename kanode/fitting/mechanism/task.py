"""What is to be fitted: the unknowns, where they may lie, and the problems that solve for them."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Segments, Solver
from kanode.fitting.mechanism.descent import Box
from kanode.fitting.mechanism.guidance import guided_model, guiding_cubics
from kanode.fitting.mechanism.measurements import Measurements
from kanode.fitting.mechanism.plausible import Sizes
from kanode.fitting.mechanism.problem import Problem
from kanode.fitting.settings import Constant, Settings
from kanode.fitting.spelling import symbols_in
from kanode.fitting.thresholds.mechanism import SEARCH, VERDICT
from kanode.model.ode_model import ODEModel


class Freedom(NamedTuple):
    """The presumptions that a fit has given up."""

    signs: bool = False  # That each constant has the sign it was written or guessed with.
    starts: bool = False  # That a first row with an exact zero was prepared, not measured.


class Task:
    """
    Attributes:
        shared: The constants that all the runs share.
        states: The measured states, the hidden ones, and the constants that differ by run.
        bounds: The first row of each solve, and then the number of rows.
        held, prepared: By solve and state, the starts that are given or presumed exact, or NaN.
    """

    def __init__(self, runs: list[Trajectory], settings: Settings) -> None:
        self.runs, self.settings, self.data = runs, settings, Measurements(runs)
        self.measured, self.bounds = len(runs[0].names), self.data.bounds
        per_run = [name for name, each in settings.constants.items() if each.per_run]
        self.shared = [name for name in settings.constants if name not in per_run]
        self.states = settings.names + per_run
        said = settings.constants | settings.hidden_starts
        self.given = {name: said.get(name, Constant()) for name in self.shared + self.states}
        self.model = self.model_with(dict.fromkeys(self.shared, 1.0), self.states)
        self.cubics = np.concatenate([self.model.input_cubics(run.t, run.inputs) for run in runs])
        self.held = self._held_starts()
        self.prepared = self._prepared_starts()
        self._problems: dict[float, Problem] = {}

    def model_with(self, constants: dict[str, float], states: list[str]) -> ODEModel:
        return ODEModel(
            known=self.settings.known or {states[0]: 0},
            constants=constants,
            names=states,
            input_names=self.runs[0].input_names,
            interpolate=self.settings.interpolate,
        )

    def unknowns(self, by_name: Array, starts: Array | None = None) -> Array:
        """The unknowns, from a value for each name in `given`. `starts` overrule those."""
        constants, start = np.split(by_name, [len(self.shared)])
        table = np.tile(start, (len(self.held), 1))
        return np.append(constants, table if starts is None else _or(starts, table))

    def starts(self, unknowns: Array) -> Array:
        return unknowns[len(self.shared) :].reshape(len(self.held), -1)

    def box(self, freedom: Freedom) -> Box:
        limits = [(c.value, c.value) if c.fixed else c.bounds for c in self.given.values()]
        low, high = np.array(limits, float).T
        if not freedom.signs:
            low = np.where(self.signs > 0, np.maximum(low, 0), low)
            high = np.where(self.signs < 0, np.minimum(high, 0), high)
        held = self.held if freedom.starts else _or(self.held, self.prepared)
        return Box(self.unknowns(low, held), self.unknowns(high, held), self.unknowns(self.typical))

    def counted(self, freedom: Freedom) -> Array:
        """Which values are evidence. One that a held start stands for is not."""
        data, held = self.data, self.held if freedom.starts else _or(self.held, self.prepared)
        solves = np.searchsorted(self.bounds, data.rows, side="right") - 1
        start, first = held[solves, data.states], self.bounds[solves]
        is_repeat = (data.values == start) & (data.times[data.rows] == data.times[first])
        return ~(is_repeat | (data.rows == first) & ~np.isnan(start))

    @cached_property
    def signs(self) -> Array:
        """For each name in `given`, the sign that is presumed, or 0."""
        unsaid = np.ones(len(self.given))
        measured = slice(len(self.shared), len(self.shared) + self.measured)
        unsaid[measured] = self.data.is_positive
        unsaid[measured.stop : len(self.shared) + len(self.settings.names)] = unsaid[measured].all()
        return np.array([*map(_presumed_sign, self.given.values(), unsaid, strict=True)])

    @cached_property
    def guesses(self) -> dict[str, float]:
        return {name: c.value for name, c in self.given.items() if c.value is not None}

    @cached_property
    def typical(self) -> Array:
        """A plausible size for each name in `given`."""
        draws = self._draw_sizes(2 * SEARCH.draws + 1, 1, True, np.random.default_rng(0))
        return np.median(draws, axis=0)

    def draws(self, breadth: float, guessed: bool, rng: np.random.Generator) -> list[Array]:
        """Plausible values for the unknowns. If `guessed`, the user's guesses are among them."""
        values = self._draw_sizes(SEARCH.draws, breadth, guessed, rng)
        values *= np.where(self.signs, self.signs, rng.choice([-1, 1], values.shape))
        for column, constant in zip(values.T, self.given.values(), strict=True):
            if guessed and constant.value is not None:
                column[:] = constant.value
            column[:] = _within(column, *constant.bounds, rng)
        return [self.unknowns(each, self.first_values) for each in values]

    @cached_property
    def first_values(self) -> Array:
        """By solve and state, the earliest measurement; NaN if there is none."""
        table, data = np.full(self.held.shape, np.nan), self.data
        solves = np.searchsorted(self.bounds, data.rows, side="right") - 1
        places, earliest = np.unique(solves * table.shape[1] + data.states, return_index=True)
        values = data.values[earliest]
        table.flat[places] = np.where(data.is_positive[data.states[earliest]], abs(values), values)
        return table

    def rough(self, guidance: float = 0.0) -> Problem:
        """The problem for the search, pulled towards the data with this strength."""
        if guidance not in self._problems:
            model, cubics = self.model, self.cubics
            if guidance:
                model = self._guided_model
                cubics = np.hstack([cubics, guiding_cubics(self.data, guidance)])
            solver = self._solver(SEARCH.solver, self.rough_tolerance)
            sizes = self.typical[len(self.shared) :]
            self._problems[guidance] = self._problem(model, cubics, sizes, solver)
        return self._problems[guidance]

    @cached_property
    def rough_tolerance(self) -> float:
        """Tighter if a state varies little about its level."""
        return SEARCH.solver.rtol * min(1, 4 * (self.data.spreads / self.data.sizes).min())

    def exact(self, sizes: Array, noise: float) -> Problem:
        """The problem for the last fit, given the states' sizes and the noise relative to them."""
        rtol = float(np.clip(VERDICT.accuracy * noise, VERDICT.solver.rtol, VERDICT.loosest))
        solver = self.settings.solver or self._solver(VERDICT.solver, rtol)
        sizes = np.where(sizes > 0, sizes, self.typical[len(self.shared) :])
        return self._problem(self.model, self.cubics, sizes, solver)

    def in_pieces(self, rows: int) -> Task:
        """The same task, with a fresh solve from a free start after about so many rows."""
        firsts = [
            np.linspace(first, end, max(1, (end - first) // rows), endpoint=False).astype(int)
            for first, end in zip(self.bounds[:-1], self.bounds[1:], strict=True)
        ]
        task = copy.copy(self)
        vars(task).pop("first_values", None)
        task.bounds, task._problems = np.concatenate([*firsts, self.bounds[-1:]]), {}
        task.held, task.prepared = np.full((2, len(task.bounds) - 1, len(self.states)), np.nan)
        task.held[task.opening], task.prepared[task.opening] = self.held, self.prepared
        return task

    @property
    def is_whole(self) -> bool:
        """Whether each run is one solve."""
        return len(self.held) == len(self.runs)

    @property
    def per_run(self) -> list[str]:
        return self.states[len(self.settings.names) :]

    @property
    def opening(self) -> Array:
        """For each run, the solve that it begins with."""
        return self.bounds.searchsorted(self.data.bounds[:-1])

    def _solver(self, preset: Solver, rtol: float) -> Solver:
        """The user's choice of method, at our accuracy."""
        atol, chosen = preset.atol * rtol / preset.rtol, self.settings.solver
        return replace(chosen or preset, rtol=rtol, atol=atol, max_steps=preset.max_steps)

    def _problem(self, model: ODEModel, cubics: Array, sizes: Array, solver: Solver) -> Problem:
        data, sizes = self.data, sizes.copy()
        # The absolute tolerance must resolve the smallest values that were measured.
        sizes[: self.measured] = np.minimum(data.sizes, data.floors * solver.rtol / solver.atol)
        span = max(run.t[-1] - run.t[0] for run in self.runs)
        return Problem(model, data, Segments(data.times, cubics, self.bounds, sizes, span), solver)

    @cached_property
    def _guided_model(self) -> ODEModel:
        return guided_model(self.model, self.measured)

    @cached_property
    def _sizes(self) -> Sizes:
        columns = dict(zip(self.states, self.data.table.T, strict=False))
        columns |= dict(zip(self.runs[0].input_names, self.cubics[..., 0].T, strict=True))
        if "t" not in self.given:
            columns.setdefault("t", self.data.times)
        unknown, hidden = self.shared + self.states[self.measured :], self.settings.names
        return Sizes(self.settings.known, unknown, hidden[self.measured :], columns, self.data)

    def _draw_sizes(
        self, count: int, breadth: float, guessed: bool, rng: np.random.Generator
    ) -> Array:
        anchors = {n: x for n, x in self.guesses.items() if guessed or self.given[n].fixed}
        largest = np.nan_to_num(np.fmax.reduce(abs(self.held)))
        anchors |= {name: size for name, size in zip(self.states, largest, strict=True) if size}
        drawn = self._sizes.draw(count, breadth, anchors, rng)
        return np.insert(drawn, [len(self.shared)] * self.measured, self.data.sizes, axis=1)

    def _held_starts(self) -> Array:
        settings = self.settings
        held = np.full((len(self.runs), len(self.states)), np.nan)
        held[:, : len(settings.names)] = settings.held
        if settings.exact_starts:
            held[:, : self.measured] = _or(held[:, : self.measured], self.first_rows)
        used = symbols_in(settings.known.values())
        for column, name in enumerate(settings.names[self.measured :], self.measured):
            if name not in used:  # A running total: no measurement can tell its start.
                given = self.given[name]
                held[:, column] = _or(held[:, column], np.clip(given.value or 0.0, *given.bounds))
        return held

    def _prepared_starts(self) -> Array:
        """Beside an exact zero, the round values; and a state that was recorded only at first."""
        prepared, first, data = np.full(self.held.shape, np.nan), self.first_rows, self.data
        if self.settings.exact_starts is None:
            digits = VERDICT.round_digits
            is_round = np.vectorize(lambda x: float(f"{x:.{digits}g}") == x)(first)
            is_measured = ~np.isin(data.rows, data.bounds) | ~np.isnan(data.sigma)
            is_lone = ~np.isin(np.arange(self.measured), data.states[is_measured])
            is_exact = is_lone | is_round & (first == 0).any(axis=1, keepdims=True)
            prepared[:, : self.measured] = np.where(is_exact, first, np.nan)
        return np.where(np.isnan(self.held), prepared, np.nan)

    @property
    def first_rows(self) -> Array:
        return self.data.table[self.data.bounds[:-1]]


def _or(values: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(values), otherwise, values)


def _presumed_sign(constant: Constant, unsaid: float) -> float:
    low, high = constant.bounds
    if low >= 0 or high <= 0:
        return 1.0 if low >= 0 else -1.0
    if low > -np.inf:  # The user has said that either sign will do.
        return 0.0
    return unsaid if constant.value is None else float(np.sign(constant.value))


def _within(draws: Array, low: float, high: float, rng: np.random.Generator) -> Array:
    """The draws, with those outside the bounds drawn again."""
    is_inside = (low <= draws) & (draws <= high)
    if is_inside.all():
        return draws
    shares = rng.random(len(draws))
    if np.isinf(high - low):
        nearest = draws.clip(low, high)
        others = nearest + shares * (nearest - draws)
    else:
        others = low * (high / low) ** shares if low * high > 0 else low + shares * (high - low)
    return np.where(is_inside, draws, others)

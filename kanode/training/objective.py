"""The loss: the mean squared error of the simulation, over the values that were measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kanode.data.gaps import filled
from kanode.data.trajectory import Array, Trajectory
from kanode.engines.choice import engine_for
from kanode.engines.seam import Segments, Solver, aligned_zeros, as_numpy
from kanode.errors import KanodeError
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import pooled_cells, range_of, typical_sizes
from kanode.model.result import RunKey
from kanode.training.shooting import Shooting

BLOCK_NUMBERS = 1 << 18  # A block of the Jacobian holds about this many numbers,
BLOCK_STARTS = 96  # and touches about this many start values.


class JacobianBlock(NamedTuple):
    """Some residuals, and their derivatives."""

    residuals: Array
    by_parameters: Array
    by_starts: Array  # For the free start values from `first_start` on; the rest are zero.
    first_start: int


class Objective:
    """The loss as a function of the *unknowns*: the parameters, then the free start values.

    Args:
        weights: For each run, a factor on each residual; it broadcasts to the model's states.
        guesses: For each run, the model's states at every time, for free starts to begin from.
        exact_starts: Hold the values in each run's first row, even if other starts are fitted.
        first_states: For each run, a start that takes the place of its first row, or None.
        held: For each run, start values that are neither fitted nor taken from the data. NaN
            marks the others.
    """

    def __init__(
        self,
        model: ODEModel,
        runs: list[Trajectory],
        solver: Solver,
        shooting: Shooting,
        weights: Sequence[ArrayLike] | None = None,
        guesses: Sequence[Array] | None = None,
        exact_starts: bool = False,
        first_states: Sequence[Array | None] = (),
        held: Array | None = None,
    ) -> None:
        self.model, self.runs, self.lengths = model, runs, [len(run) for run in runs]
        states, inputs = zip(*map(model.columns, runs), strict=True)
        real = [model.to_real(each) for each in states]
        values = np.concatenate(real)
        self.seen = range_of(np.hstack([values, np.concatenate(inputs)]))
        self.cuts = samples, bounds, joins = shooting.cut(self.lengths)
        self.segment_of_row = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        self.joined_segments = self.segment_of_row[joins] + 1

        measured = ~np.isnan(values)
        factors = self._factors(weights, states) / np.sqrt(measured.sum())
        self.targets, self.weights = np.nan_to_num(values)[samples], (factors * measured)[samples]
        self.weights[joins] = shooting.continuity * factors[samples[joins]]
        self.residual_count = int(np.count_nonzero(self.weights))

        if guesses is None:
            usual = np.nan_to_num(self.seen.mean(axis=0))
            guess = np.vstack([filled(r.t, y, usual) for r, y in zip(runs, real, strict=True)])
        else:
            guess = model.to_real(np.concatenate(guesses))
        first = samples[bounds[:-1]]
        self.free = np.full(values[first].shape, shooting.fit_starts)
        self.first_segments = np.delete(np.arange(len(first)), self.joined_segments)
        self.free[self.first_segments] &= not exact_starts
        self.free |= ~measured[first]
        self.starts = np.where(self.free, guess[first], values[first])
        for segment, state in zip(self.first_segments, first_states, strict=False):
            if state is not None:
                self.starts[segment] = model.to_real(state)
        if held is not None:
            is_open, firsts = np.isnan(held), self.first_segments
            self.starts[firsts] = np.where(is_open, self.starts[firsts], held)
            self.free[firsts] &= is_open
        self.targets[joins] = self.starts[self.joined_segments]
        self.free_count = int(self.free.sum())
        self.start_columns = np.where(
            self.free, np.cumsum(self.free).reshape(self.free.shape) - 1, -1
        )

        parameters = model.get_vector()
        self.parameter_count = len(parameters)
        self.initial = np.concatenate([parameters, self.starts[self.free]])
        self.prior = np.zeros(len(self.initial))  # What a ridge pulls the weights towards.
        # Penalties apply to the network, not to the physics.
        self.is_weight = np.append(model.weight_mask(), np.zeros(self.free_count, bool))
        times = np.concatenate([run.t for run in runs])
        cubics = np.concatenate(
            list(map(model.input_cubics, [r.t for r in runs], inputs, strict=True))
        )
        sizes = typical_sizes(np.vstack([values, self.starts]), pooled_cells(model))
        span = max(run.t[-1] - run.t[0] for run in runs)
        segments = Segments(times[samples], cubics[samples], bounds, sizes, span)
        self.engine = engine_for(model, segments, solver)
        after_coefficients = len(self.engine.coefficients) + np.arange(self.free_count)
        self.parameter_slots = np.concatenate(
            [self.engine.parameter_slots, after_coefficients]
        )  # See `pack`.

    def _factors(self, weights: Sequence[ArrayLike] | None, states: Sequence[Array]) -> Array:
        try:
            given = zip([1.0] * len(states) if weights is None else weights, states, strict=True)
            factors = np.concatenate([np.broadcast_to(each, y.shape) for each, y in given])
        except ValueError, TypeError:
            raise KanodeError("weights needs one array for each run, to fit its states.") from None
        if not np.isfinite(factors).all():
            raise KanodeError("weights must be finite.")
        return np.tile(factors, 1 + self.model.complex_states)

    def pack(self, unknowns: Array) -> Any:
        """The unknowns in the engine's own layout: its coefficients, then the free starts."""
        packed = aligned_zeros(len(self.engine.coefficients) + self.free_count)
        packed[: len(self.engine.coefficients)] = self.engine.coefficients
        packed[self.parameter_slots] = unknowns
        return self.engine.array(packed)

    def unpack(self, packed: Any) -> Array:
        return as_numpy(packed)[self.parameter_slots]

    def _split(self, unknowns: Array) -> tuple[Array, Array]:
        if not self.free_count:
            return unknowns, self.starts
        self.starts[self.free] = unknowns[-self.free_count :]
        self.targets[self.cuts.joins] = self.starts[self.joined_segments]
        return unknowns[: -self.free_count], self.starts

    def residuals(self, unknowns: Array) -> Array:
        """The weighted errors, one row for each output time. The loss is the sum of squares."""
        return self.weights * (self.engine.trajectories(*self._split(unknowns)) - self.targets)

    def loss(self, unknowns: Array) -> float:
        residuals = self.residuals(unknowns).ravel()
        return float(np.einsum("i,i", residuals, residuals))

    def loss_and_gradient(self, unknowns: Array) -> tuple[float, Array]:
        loss, gradient = self.differentiator(self.pack(unknowns))()
        return loss, self.unpack(gradient)

    def differentiator(self, packed: Any) -> Callable[[], tuple[float, Any]]:
        """A function that gives the loss and its packed gradient, for what `packed` then holds."""
        count, array = len(self.engine.coefficients), self.engine.array
        starts, targets, weights = map(array, (self.starts, self.targets, self.weights))
        free, joins, joined = map(array, (self.free, self.cuts.joins, self.joined_segments))
        differentiate = self.engine.differentiator(packed[:count], starts, targets, weights)
        gradient = array(np.zeros(len(packed)))

        def loss_and_gradient() -> tuple[float, Any]:
            if not self.free_count:
                loss, _, by_coefficients, _ = differentiate()
                return loss, by_coefficients
            starts[free] = packed[count:]
            targets[joins] = starts[joined]  # There the target is itself an unknown.
            loss, states, gradient[:count], by_starts = differentiate()
            by_starts[joined] -= 2 * weights[joins] ** 2 * (states[joins] - targets[joins])
            gradient[count:] = by_starts[free]
            return loss, gradient

        return loss_and_gradient

    def jacobian(self, unknowns: Array) -> Iterator[JacobianBlock]:
        """The residuals that count and their Jacobian, a block of rows at a time."""
        (total, count), parameters = self.targets.shape, self.parameter_count
        rows = BLOCK_NUMBERS // (count * (parameters + count))
        rows = max(1, min(rows, BLOCK_STARTS * total // max(1, self.free_count)))
        blocks = self.engine.sensitivities(*self._split(unknowns), rows, bool(self.free_count))
        for first, (states, slopes) in zip(range(0, total, rows), blocks, strict=True):
            weights = self.weights[first : first + rows]
            counts = weights.ravel() != 0
            residuals = (weights * (states - self.targets[first : first + rows])).ravel()
            slopes *= weights[..., None]
            by_parameters = slopes.reshape(len(residuals), -1)[counts, :parameters]
            by_starts, first_start = self._by_starts(first, slopes[..., parameters:])
            yield JacobianBlock(residuals[counts], by_parameters, by_starts[counts], first_start)

    def _by_starts(self, first: int, slopes: Array) -> tuple[Array, int]:
        """Spread slopes on each row's own start into one column for each free start value."""
        rows, count = slopes.shape[:2]
        if not self.free_count:
            return np.empty((rows * count, 0)), 0
        segments = self.segment_of_row[first : first + rows]
        nearby = self.start_columns[segments[0] : segments[-1] + 2]
        nearby = nearby[nearby >= 0]
        offset = int(nearby[0]) if len(nearby) else 0

        def columns(chosen: Array) -> Array:  # Fixed starts go to a spare last column.
            return np.where(self.free[chosen], self.start_columns[chosen] - offset, -1)

        spread, states = np.zeros((rows, count, len(nearby) + 1)), np.arange(count)
        spread[np.arange(rows)[:, None, None], states[:, None], columns(segments)[:, None]] = slopes
        within = slice(*np.searchsorted(self.cuts.joins, [first, first + rows]))
        joins, following = self.cuts.joins[within], self.joined_segments[within]
        spread[joins[:, None] - first, states, columns(following)] = -self.weights[joins]
        return spread.reshape(rows * count, -1)[:, :-1], offset

    def paths(self, unknowns: Array) -> list[Array]:
        """For each run, the model's states at its times, as the segments have them."""
        states = np.delete(
            self.engine.trajectories(*self._split(unknowns)), self.cuts.joins, axis=0
        )
        return np.split(self.model.from_real(states), np.cumsum(self.lengths)[:-1])

    def install(self, unknowns: Array) -> None:
        """Give the model these parameters and starts, and tell it what data it has seen."""
        model, (parameters, starts) = self.model, self._split(unknowns)
        model.set_vector(parameters)
        unmeasured = np.isnan(self.seen[0, : len(model.names) * model.cells])
        hidden = unmeasured.reshape(len(model.names), -1).all(axis=1)
        model.result = replace(
            model.result,
            starts=model.from_real(starts[self.first_segments]),
            runs=self.run_keys,
            hidden=tuple(model.names[i] for i in np.flatnonzero(hidden)),
            seen=self.seen if model.seen is None else range_of(np.vstack([model.seen, self.seen])),
        )

    @cached_property
    def run_keys(self) -> tuple[RunKey, ...]:
        return tuple(map(RunKey.of, self.runs))

"""A first look at the data: their scales, noise and pace, which set up every fit to them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.fitting.noise import noise_sizes
from kanode.fitting.smoothing import smooth
from kanode.fitting.thresholds.survey import SURVEY
from kanode.model.ode_model import ODEModel
from kanode.model.ranges import range_of
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting


@dataclass(frozen=True, eq=False)
class Survey:
    """A summary of the runs, as a model's states. `survey_of` makes one.

    Attributes:
        values: The measurements of all the runs, end to end. Hidden states are NaN.
        spread: The standard deviation of each state.
        weights: For each run, 1 / (each measurement's noise), times `noise`.
        paths: For each run, the smoothed states.
        slopes: Their derivatives.
        noise: The noise as a share of the spread. A fit down to the noise has this RMS error.
        pace: The change from one row to the next in the fastest state, as a share of its spread.
        window: The intervals in one segment of multiple shooting. A field has no segments.
        exact_starts: Whether the first rows are exact. If not, the starts are fitted.
        held: By run and state, the starts that the user holds; NaN elsewhere.
    """

    runs: list[Trajectory]
    names: list[str]
    values: Array
    centre: Array
    spread: Array
    weights: list[Array]
    paths: list[Array]
    slopes: list[Array]
    noise: float = 0.0
    pace: float = 0.0
    window: int | None = None
    exact_starts: bool = False
    held: Array | None = None

    @property
    def states(self) -> list[Array]:
        """The measurements of each run."""
        return self.by_run(self.values)

    @property
    def count(self) -> int:
        """The number of measurements."""
        return int(np.isfinite(self.values).sum())

    @property
    def is_hidden(self) -> Array:
        """For each state, whether it is never measured."""
        return np.isnan(self.values).all(axis=0)

    @property
    def has_driven_hidden(self) -> bool:
        """Whether there are both inputs and hidden states."""
        return bool(self.runs[0].input_names and self.is_hidden.any())

    def by_run(self, table: Array) -> list[Array]:
        """Split a table that has a row for each row of the data."""
        return np.split(table, np.cumsum([len(run) for run in self.runs])[:-1])

    def smoothed(self, tables: list[Array]) -> list[list[Array]]:
        """Smooth a table for each run. Returns the values, slopes and errors, each by run."""
        by_run = [
            np.stack([smooth(run.t, *column) for column in zip(y.T, weights.T, strict=True)], -1)
            for run, y, weights in zip(self.runs, tables, self.weights, strict=True)
        ]
        return [list(part) for part in zip(*by_run, strict=True)]

    def with_noise(self, errors: Array, levels: Array) -> Survey:
        """A survey weighted by the runs' `sigma`, or else by what errors at these levels show."""
        sizes = noise_sizes(errors, levels, self.spread)
        for run, own in zip(self.runs, self.by_run(sizes), strict=True):
            if run.sigma is not None:
                named = set(run.names) <= set(self.names)
                columns = [*map(self.names.index, run.names)] if named else slice(None)
                own[:, columns] = np.where(run.sigma > 0, run.sigma, own[:, columns])
        typical = np.exp(np.log(sizes / self.spread)[np.isfinite(self.values)].mean())
        noise = float(np.sqrt(np.nanmean((errors * typical / sizes) ** 2)))
        return replace(self, weights=self.by_run(typical / sizes), noise=noise)

    def along(self, paths: list[Array], slopes: list[Array]) -> Survey:
        """A survey with these paths, and the pace and the window that they show."""
        steps = [np.diff(path, axis=0) / self.spread for path in paths]
        pace = float(root_mean_square(np.vstack(steps)).max()) or 1e-9
        longest = max(2, max(map(len, self.runs)) // SURVEY.fewest_windows)
        window = int(np.clip(SURVEY.window_change / pace, 2, longest))
        return replace(self, paths=paths, slopes=slopes, pace=pace, window=window)

    def objective(
        self,
        model: ODEModel,
        guesses: list[Array],
        continuity: float | None,
        solver: Solver = SURVEY.solver,
    ) -> Objective:
        """The weighted loss, by multiple shooting or, with no `continuity`, by whole solves."""
        window = self.window if continuity else None
        shooting = Shooting(window, fit_starts=True, continuity=continuity or 0)
        guesses = self.filled(guesses)
        return Objective(
            model,
            self.runs,
            solver,
            shooting,
            self.weights,
            guesses,
            self.exact_starts,
            held=self.held,
        )

    def filled(self, paths: list[Array]) -> list[Array]:
        """The paths, with each state's centre wherever they have no value."""
        return [np.where(np.isnan(path), self.centre, path) for path in paths]

    def errors(self, paths: list[Array]) -> Array:
        """The weighted errors of all the runs' paths. NaN where nothing was measured."""
        return (np.vstack(paths) - self.values) * np.vstack(self.weights)

    def loss(self, paths: list[Array]) -> float:
        """The mean of the squared, weighted errors."""
        return float(np.nanmean(self.errors(paths) ** 2))

    def for_search(self) -> Survey:
        """Itself or, if the data are long, a survey of thinned excerpts from them."""
        total = len(self.values)
        if total <= SURVEY.search_rows or self.window is None:
            return self
        stride = int(min(SURVEY.thinned_pace / self.pace, total / SURVEY.thinned_rows))
        is_sparse = any(np.isnan(run.y).mean() > SURVEY.sparse_share for run in self.runs)
        if is_sparse or self.runs[0].input_names:  # Thinning would change the inputs.
            stride = 1
        pieces = [
            (number, np.arange(0, size, max(1, min(stride, size // SURVEY.shortest_excerpt))))
            for number, size in enumerate(map(len, self.runs))
        ]
        if sum(len(rows) for _, rows in pieces) > SURVEY.search_rows:
            length, spare = SURVEY.excerpt_rows, SURVEY.shortest_excerpt - 1
            pieces = [
                (number, rows[i : i + length])
                for number, rows in pieces
                for i in range(0, max(1, len(rows) - spare), length)
            ]
            count = max(1, len(pieces) * SURVEY.search_rows // sum(len(r) for _, r in pieces))
            pairs = zip(self.filled(self.paths), self.runs, strict=True)
            tables = [np.hstack([path, run.inputs]) for path, run in pairs]
            ranges = np.stack([range_of(tables[number][rows]) for number, rows in pieces])
            pieces = [pieces[i] for i in _varied(ranges, count)]
        states = self.states
        runs = [self.runs[number][rows] for number, rows in pieces]
        return _smoothed(_unsmoothed(runs, self.names, [states[n][rows] for n, rows in pieces]))


def survey_of(
    model: ODEModel,
    runs: list[Trajectory],
    exact_starts: bool | None = None,
    held: Array | None = None,
) -> Survey:
    """Look at the runs. The model only gives the order of the states, and any grid."""
    survey = _unsmoothed(runs, model.names, [model.columns(run)[0] for run in runs])
    if not model.grid:
        return replace(_smoothed(survey), exact_starts=bool(exact_starts), held=held)
    # All the cells share one unit, and the first snapshot is the start.
    spread = np.full_like(survey.spread, np.nanstd(survey.values) or 1)
    weights = [each / spread for each in survey.weights]
    return replace(survey, spread=spread, weights=weights, exact_starts=True)


def _varied(ranges: Array, count: int) -> list[int]:
    """Choose among pieces of the data, given the lowest and highest value of each column in each.

    Half are evenly spaced. Each of the rest is the piece least like any so far, so that a rare
    event, such as one pulse of an input, is not left out.
    """
    centre, spread = centre_and_spread(np.vstack(list(ranges)))
    points = np.nan_to_num((ranges - centre) / spread).reshape(len(ranges), -1)
    chosen = np.linspace(0, len(points) - 1, (count + 1) // 2).astype(int).tolist()
    distances = cdist(points, points[chosen], "chebyshev").min(axis=1)
    while len(chosen) < count:
        distances[chosen] = -1
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.abs(points - points[chosen[-1]]).max(axis=1))
    return sorted(chosen)


def _unsmoothed(runs: list[Trajectory], names: list[str], states: list[Array]) -> Survey:
    values, weights = np.vstack(states), [np.ones_like(each) for each in states]
    return Survey(runs, list(names), values, *centre_and_spread(values), weights, states, [])


def _smoothed(survey: Survey) -> Survey:
    for _ in range(SURVEY.passes):
        paths, slopes, errors = survey.smoothed(survey.states)
        survey = survey.with_noise(np.vstack(errors), np.vstack(paths))
    return survey.along(paths, slopes)


def root_mean_square(values: Array) -> Array:
    """By column, over the values that are not NaN. Zero if there are none."""
    counts = np.maximum(np.isfinite(values).sum(axis=0), 1)
    return np.sqrt(np.nansum(values**2, axis=0) / counts)


def centre_and_spread(values: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. If it never varies, its size stands in."""
    centre = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
    spread, size = root_mean_square(values - centre), np.abs(centre)
    return centre, np.where(spread > 1e-14 * size, spread, np.where(size > 0, size, 1.0))

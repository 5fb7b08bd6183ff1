"""A first look at the data: their scales, noise and pace, which set up every fit to them."""

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.fitting.noise import noise_sizes
from kanode.fitting.smoothing import smooth
from kanode.model.ode_model import ODEModel
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting

SEARCH_ROWS = 1200  # A search among many models sees at most about this many rows.
EXCERPTS = 8
SEARCH_SOLVER = Solver(rtol=1e-7, atol=1e-8, max_steps=2000)


class Survey:
    """The runs, as a model's states.

    Attributes:
        states: For each run, the measurements in the model's order. Hidden states are NaN.
        paths: The smoothed states.
        slopes: Their derivatives.
        spread: The standard deviation of each state.
        weights: For each run, 1 / (each measurement's noise), times `noise`.
        noise: The noise as a share of the spread. A fit down to the noise has this RMS error.
        window: The intervals in which the states change about twice their spread.
        exact_starts: Whether the first rows are exact. If not, the starts are fitted.
    """

    def __init__(
        self, model: ODEModel, runs: list[Trajectory], exact_starts: bool | None = None
    ) -> None:
        self.model, self.runs = model, runs
        self.states = [model.columns(run)[0] for run in runs]
        self.values = np.vstack(self.states)
        self.centre, self.spread = centre_and_spread(self.values)
        self.count = int(np.isfinite(self.values).sum())
        self.exact_starts = bool(exact_starts)
        if model.grid:  # All the cells share one unit, and the first snapshot is the start.
            self.spread = np.full_like(self.spread, np.nanstd(self.values) or 1)
            self.weights = [np.ones_like(each) / self.spread for each in self.states]
            self.paths, self.noise, self.window, self.exact_starts = self.states, 0.0, None, True
            return

        self.weights = [np.ones_like(each) for each in self.states]
        for _ in range(2):  # Smooth, weigh by the noise that this shows, and smooth again.
            self.paths, self.slopes, errors = self.smoothed(self.states)
            self.set_noise(np.vstack(errors), np.vstack(self.paths))
        steps = [np.diff(path, axis=0) / self.spread for path in self.paths]
        self.pace = float(root_mean_square(np.vstack(steps)).max()) or 1e-9
        self.window = int(np.clip(2 / self.pace, 2, max(2, max(map(len, runs)) // 6)))

    def smoothed(self, tables: list[Array]) -> list[list[Array]]:
        """Smooth a table for each run. Returns the values, slopes and errors, each by run."""
        by_run = [
            np.stack([smooth(run.t, *column) for column in zip(y.T, weights.T, strict=True)], -1)
            for run, y, weights in zip(self.runs, tables, self.weights, strict=True)
        ]
        return [list(part) for part in zip(*by_run, strict=True)]

    def set_noise(self, errors: Array, levels: Array) -> None:
        sizes, measured = noise_sizes(errors, levels, self.spread), np.isfinite(self.values)
        typical = np.exp(np.log(sizes / self.spread)[measured].mean())
        self.weights = np.split(typical / sizes, np.cumsum([len(run) for run in self.runs])[:-1])
        self.noise = float(np.sqrt(np.nanmean((errors * typical / sizes) ** 2)))

    def objective(
        self,
        model: ODEModel,
        guesses: list[Array],
        continuity: float | None,
        runs: list[Trajectory] | None = None,
        solver: Solver = SEARCH_SOLVER,
    ) -> Objective:
        """The weighted loss, by multiple shooting or, with no `continuity`, by whole solves."""
        window = self.window if continuity else None
        shooting = Shooting(window, fit_starts=True, continuity=continuity or 0)
        guesses = self.filled(guesses)
        return Objective(
            model, runs or self.runs, solver, shooting, self.weights, guesses, self.exact_starts
        )

    def filled(self, paths: list[Array]) -> list[Array]:
        """The paths, with each state's centre wherever they have no value."""
        return [np.where(np.isnan(path), self.centre, path) for path in paths]

    def errors(self, paths: list[Array]) -> Array:
        """The weighted errors of all the runs' paths. NaN where nothing was measured."""
        return (np.vstack(paths) - self.values) * np.vstack(self.weights)

    def for_search(self) -> Survey:
        """Itself or, if the data are long, a survey of thinned excerpts from them."""
        total = len(self.values)
        if total <= SEARCH_ROWS or self.model.grid:
            return self
        # Thinning would change the inputs, and could drop a sparsely measured state.
        gaps = any(np.isnan(run.y).mean() > 0.2 for run in self.runs)
        stride = 1 if self.model.input_names or gaps else int(min(0.15 / self.pace, total / 400))
        runs = [run[:: max(1, min(stride, len(run) // 10))] for run in self.runs]
        if sum(map(len, runs)) > SEARCH_ROWS:
            length = SEARCH_ROWS // EXCERPTS
            pieces = [
                run[i : i + length] for run in runs for i in range(0, max(1, len(run) - 9), length)
            ]
            count = max(1, len(pieces) * SEARCH_ROWS // sum(map(len, pieces)))
            runs = [pieces[i] for i in np.linspace(0, len(pieces) - 1, count).astype(int)]
        return Survey(self.model, runs)


def root_mean_square(values: Array) -> Array:
    """By column, over the values that are not NaN. Zero if there are none."""
    counts = np.maximum(np.isfinite(values).sum(axis=0), 1)
    return np.sqrt(np.nansum(values**2, axis=0) / counts)


def centre_and_spread(values: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. If it never varies, its size stands in."""
    centre = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
    spread, size = root_mean_square(values - centre), np.abs(centre)
    return centre, np.where(spread > 1e-14 * size, spread, np.where(size > 0, size, 1.0))

"""Runs that learn a whole PDE from snapshots (Eq. 22), and the scores of such a surrogate."""

import math
import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.errors import ExtrapolationWarning, SolveError
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.paper import published
from kanode.paper.pde.problems import ALLEN_CAHN, BURGERS, SCHRODINGER, Snapshots
from kanode.paper.runs import Result, Run, Stage
from kanode.paper.seeds import FIVE_SEEDS, SEEDS
from kanode.paper.solvers import ACCURATE, LOOSE, RECORDING, TRAINING
from kanode.plots.fields import relative_error
from kanode.training.adam import Adam
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import loss, train
from kanode.training.reduced import faint_ridge, leading_modes, train_reduced
from kanode.training.shooting import Shooting

HIDDEN = 10
GRIDS = {
    BURGERS.name: published.BURGERS_GRID,
    SCHRODINGER.name: published.SCHRODINGER_GRID,
    ALLEN_CAHN.name: published.ALLEN_CAHN_SURROGATE_GRID,
}
ADAM = {  # The paper gives the first, and the others are the scripts'.
    BURGERS.name: Adam(lr=published.BURGERS_LEARNING_RATE, epochs=published.BURGERS_EPOCHS),
    SCHRODINGER.name: Adam(lr=1e-3, epochs=100_000),
    ALLEN_CAHN.name: Adam(lr=1e-2, epochs=100_000),
}

# Our recipe has one setting: the largest value of a coordinate, which `train_reduced` calls the
# reach. It is chosen on the same equations from other starts, by `controls.tuning_table`.
REACHES = (0.1, 0.3, 1.0, 3.0)
TUNING_AMPLITUDES = {
    BURGERS.name: (0.8, 1.2),
    SCHRODINGER.name: (0.95, 1.05),
    ALLEN_CAHN.name: (0.8, 1.2),
}
REACH = {BURGERS.name: 0.1, SCHRODINGER.name: 0.1, ALLEN_CAHN.name: 1.0}


@dataclass(frozen=True, kw_only=True)
class Surrogate(Run):
    """A softsign KAN in place of a problem's whole right-hand side."""

    problem: Snapshots
    grid: int
    solver: Solver = TRAINING

    @abstractmethod
    def untrained(self) -> ODEModel: ...

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, self.problem.data, RECORDING)

    def predict(self, result: Result, start: Array, t: Array) -> Array:
        """The field at the times `t`. We leave the range of the data on purpose, so no warning."""
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            return result.model.simulate(start, t, solver=ACCURATE)

    def training_error(self, result: Result) -> float:
        return self.error(result, self.problem.data)

    def unseen_error(self, result: Result) -> float:
        return self.error(result, self.problem.unseen)

    def error(self, result: Result, truth: Trajectory) -> float:
        """The relative L2 error of a simulation from the first row. A blow-up's is infinite."""
        try:
            return relative_error(self.predict(result, truth.y[0], truth.t)[1:], truth.y[1:])
        except SolveError:
            return math.inf

    def _full_size(self, hidden: int, **start: Any) -> ODEModel:
        widths = [self.problem.inputs, hidden, self.problem.inputs]
        network = KAN(widths, self.grid, normaliser="softsign", seed=self.seed, **start)
        return ODEModel(network, complex_states=self.problem.is_complex)


@dataclass(frozen=True, kw_only=True)
class WholeRun(Surrogate):
    """Train every weight from a Glorot start, as the paper does."""

    hidden: int = HIDDEN
    optimiser: Adam | LevenbergMarquardt
    shooting: Shooting = Shooting()
    multiply: tuple[int, int] = (0, 0)  # As in `KAN`.

    @property
    def name(self) -> str:
        how = "adam" if isinstance(self.optimiser, Adam) else "lm"
        network = "leankan" if any(self.multiply) else "kan"
        return f"{self.problem.name}/{network}-{self.hidden}-grid{self.grid}-{how}"

    @property
    def cost(self) -> float:
        weights = 2 * self.problem.inputs * self.hidden * (self.grid + 1)
        return self.optimiser.epochs * (1e-4 + 8e-8 * weights)

    def untrained(self) -> ODEModel:
        return self._full_size(self.hidden, init_scale=1, multiply=self.multiply)

    def compute(self, *earlier: Result) -> Result:
        model, data = self.untrained(), self.problem.data
        options: Any = {"solver": self.solver, "shooting": self.shooting, "progress": False}
        history = train(model, data, self.optimiser, **options)
        return Result(loss(model, data, RECORDING), [Stage.of(model, history)])


@dataclass(frozen=True, kw_only=True)
class ReducedRun(Surrogate):
    """Our recipe: the paper's network, with its first layer set to the snapshots' modes."""

    reach: float

    @property
    def name(self) -> str:
        return f"{self.problem.name}/kan-{HIDDEN}-grid{self.grid}-reduced"

    @property
    def cost(self) -> float:
        return 1.0

    def untrained(self) -> ODEModel:
        return self._full_size(HIDDEN)

    def compute(self, *earlier: Result) -> Result:
        model, data = self.untrained(), self.problem.data
        options: Any = {"seed": self.seed, "solver": self.solver, "progress": False}
        history = train_reduced(model, data, self.reach, **options)
        return Result(loss(model, data, RECORDING), [Stage.of(model, history)])


@dataclass(frozen=True, kw_only=True)
class ModeRun(Surrogate):
    """The small KAN-ODE inside our recipe, alone: for choosing its setting."""

    reach: float

    @property
    def name(self) -> str:
        return f"{self.problem.name}/modes-amplitude{self.problem.amplitude:g}-reach{self.reach:g}"

    @property
    def cost(self) -> float:
        return 0.5

    def untrained(self) -> ODEModel:
        widths = [len(self.problem.data)] * 2
        return ODEModel(KAN(widths, self.grid, normaliser="softsign", seed=self.seed))

    def compute(self, *earlier: Result) -> Result:
        modes = leading_modes(as_real(self.problem.data.y), HIDDEN, self.reach)
        model, data = self.untrained(), self._coordinates(modes)
        history = train(model, data, faint_ridge(self.reach), solver=self.solver, progress=False)
        stages = [Stage.of(model, history)]
        return Result(loss(model, data, RECORDING), stages, arrays={"modes": modes})

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, self._coordinates(result.arrays["modes"]), RECORDING)

    def predict(self, result: Result, start: Array, t: Array) -> Array:
        modes = result.arrays["modes"]
        field = super().predict(result, as_real(start) @ np.linalg.pinv(modes), t) @ modes
        return field.view(complex) if self.problem.is_complex else field

    def _coordinates(self, modes: Array) -> Trajectory:
        data = self.problem.data
        return Trajectory(data.t, as_real(data.y) @ np.linalg.pinv(modes))


def as_real(field: Array) -> Array:
    """Real and imaginary parts side by side, if there are both."""
    return np.ascontiguousarray(field).view(float)


def seeds_of(problem: Snapshots) -> range:
    return FIVE_SEEDS if problem == SCHRODINGER else SEEDS


def paper_run(problem: Snapshots, seed: int) -> WholeRun:
    name = problem.name
    solver = LOOSE if problem == SCHRODINGER else TRAINING
    return WholeRun(
        problem=problem, grid=GRIDS[name], optimiser=ADAM[name], solver=solver, seed=seed
    )


def our_run(problem: Snapshots, seed: int) -> ReducedRun:
    return ReducedRun(
        problem=problem, grid=GRIDS[problem.name], reach=REACH[problem.name], seed=seed
    )


def tuning_runs(problem: Snapshots) -> list[ModeRun]:
    return [
        ModeRun(
            problem=replace(problem, amplitude=amplitude), grid=GRIDS[problem.name], reach=reach
        )
        for reach in REACHES
        for amplitude in TUNING_AMPLITUDES[problem.name]
    ]


def cubic(problem: Snapshots, t: Array) -> Array:
    """The baseline: a cubic spline in time through the snapshots, at each point."""
    data = problem.data
    return CubicSpline(data.t, data.y)(t)


def cubic_error(problem: Snapshots) -> float:
    unseen = problem.unseen[1:]
    return relative_error(cubic(problem, unseen.t), unseen.y)


def span_error(problem: Snapshots) -> float:
    """The least error at the unseen times that any mixture of the snapshots can have."""
    snapshots, unseen = as_real(problem.data.y), as_real(problem.unseen.y[1:])
    return relative_error(unseen @ np.linalg.pinv(snapshots) @ snapshots, unseen)

"""Runs that learn a whole PDE from snapshots (Eq. 22), and the scores of such a surrogate."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.errors import ExtrapolationWarning
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.paper import published
from kanode.paper.pde.problems import ALLEN_CAHN, BURGERS, RECORDING, SCHRODINGER, Snapshots
from kanode.paper.runs import Result, Run, Stage
from kanode.plots.fields import relative_error
from kanode.training.adam import Adam
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import loss, train
from kanode.training.reduced import RIDGE, faint_ridge, leading_modes, train_reduced
from kanode.training.shooting import Shooting

HIDDEN = 10
GRIDS = {
    BURGERS.name: published.BURGERS_GRID,
    SCHRODINGER.name: published.SCHRODINGER_GRID,
    ALLEN_CAHN.name: published.ALLEN_CAHN_SURROGATE_GRID,
}
ADAM = {  # The paper gives the first. The other rates are the scripts', and the epochs ours.
    BURGERS.name: Adam(lr=published.BURGERS_LEARNING_RATE, epochs=published.BURGERS_EPOCHS),
    # At a constant rate this loss wanders, so the rate falls as training goes on.
    SCHRODINGER.name: Adam(lr=1e-3, epochs=12_000, final_lr=2e-5),
    ALLEN_CAHN.name: Adam(lr=1e-2, epochs=20_000, target_loss=1e-9),
}
WIDE_SOLVER = Solver(rtol=1e-3, atol=1e-4)  # For training only: a tight one takes minutes more.

# Our recipe's one setting is chosen on the same equations from other starts. It is the
# reach with the least mean error in `controls.rehearsal_table`.
REACHES = (0.1, 0.3, 1.0, 3.0)
REHEARSALS = {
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
    solver: Solver = Solver()

    @abstractmethod
    def untrained(self) -> ODEModel: ...

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, self.problem.data, RECORDING)

    def predict(self, result: Result, start: Array, t: Array) -> Array:
        """The field at the times `t`. We leave the range of the data on purpose, so no warning."""
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            return result.model.simulate(start, t)

    def unseen_error(self, result: Result) -> float:
        return self.error(result, self.problem.unseen)

    def error(self, result: Result, truth: Trajectory) -> float:
        """The relative L2 error of a simulation from the first row, over the other rows."""
        return relative_error(self.predict(result, truth.y[0], truth.t)[1:], truth.y[1:])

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

    @property
    def name(self) -> str:
        how = "adam" if isinstance(self.optimiser, Adam) else "lm"
        return f"{self.problem.name}/kan-{self.hidden}-grid{self.grid}-{how}"

    @property
    def cost(self) -> float:
        weights = 2 * self.problem.inputs * self.hidden * (self.grid + 1)
        return (
            self.optimiser.epochs * (1e-4 + 1e-7 * weights) * (2 - isinstance(self.optimiser, Adam))
        )

    def untrained(self) -> ODEModel:
        return self._full_size(self.hidden, init_scale=1)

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
    """The small KAN-ODE inside our recipe, alone: for choosing its settings and varying them."""

    reach: float
    ridge: float = RIDGE
    hidden: tuple[int, ...] = ()
    init_scale: float = 1e-5
    shooting: Shooting = Shooting()

    @property
    def name(self) -> str:
        return f"{self.problem.name}/modes-amplitude{self.problem.amplitude:g}-reach{self.reach:g}"

    @property
    def cost(self) -> float:
        return 0.5

    def untrained(self) -> ODEModel:
        count, scale = len(self.problem.data), self.init_scale
        widths = [count, *self.hidden, count]
        return ODEModel(
            KAN(widths, self.grid, normaliser="softsign", init_scale=scale, seed=self.seed)
        )

    def compute(self, *earlier: Result) -> Result:
        modes = leading_modes(as_real(self.problem.data.y), HIDDEN, self.reach)
        model, data = self.untrained(), self._coordinates(modes)
        options: Any = {"solver": self.solver, "shooting": self.shooting, "progress": False}
        history = train(model, data, faint_ridge(self.reach, self.ridge), **options)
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


def paper_run(problem: Snapshots, seed: int) -> WholeRun:
    name = problem.name
    solver = WIDE_SOLVER if problem == SCHRODINGER else Solver()
    return WholeRun(
        problem=problem, grid=GRIDS[name], optimiser=ADAM[name], solver=solver, seed=seed
    )


def our_run(problem: Snapshots, seed: int) -> ReducedRun:
    return ReducedRun(
        problem=problem, grid=GRIDS[problem.name], reach=REACH[problem.name], seed=seed
    )


def rehearsal_runs(problem: Snapshots) -> list[ModeRun]:
    return [
        ModeRun(
            problem=replace(problem, amplitude=amplitude), grid=GRIDS[problem.name], reach=reach
        )
        for reach in REACHES
        for amplitude in REHEARSALS[problem.name]
    ]


def variations() -> dict[str, Surrogate]:
    """Other ways to the Schrödinger surrogate, each with seed 0. They choose nothing."""
    restarts = Shooting(window=1)
    whole, brief = paper_run(SCHRODINGER, 0), replace(ADAM[SCHRODINGER.name], epochs=6_000)
    small = ModeRun(problem=SCHRODINGER, grid=whole.grid, reach=REACH[SCHRODINGER.name])
    return {
        "the paper's recipe": whole,
        f"the paper's, with multiple shooting, for {brief.epochs:,} epochs": replace(
            whole, optimiser=brief, shooting=restarts
        ),
        "modes, two layers, no scaling down": replace(
            small, hidden=(HIDDEN,), reach=3, init_scale=1
        ),
        "modes, one layer, no scaling down": replace(small, reach=3),
        "ours, before lifting": small,
        "ours, with multiple shooting": replace(small, shooting=restarts),
        "ours, with no ridge": replace(small, ridge=0),
        "ours, with 10,000 times the ridge": replace(small, ridge=1e4 * RIDGE),
    }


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

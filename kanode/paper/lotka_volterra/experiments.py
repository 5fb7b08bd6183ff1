"""The runs: each network of Table 1 under Adam, and the two of Figure 3 under other recipes."""

import time
from dataclasses import dataclass, replace

import numpy as np

from kanode.engines.seam import Solver
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.networks.mlp import MLP
from kanode.paper import published
from kanode.paper.lotka_volterra.problem import forecast_data, training_data
from kanode.paper.published import Architecture
from kanode.paper.runs import Result, Run, Stage
from kanode.training.adam import Adam
from kanode.training.history import History
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import loss, train

SEEDS = range(5)
KAN_RATE, SCRIPTS_KAN_RATE, MLP_RATE = 2e-3, 5e-4, 1e-2
LEAST_LOSS = 1e-10  # Levenberg-Marquardt stops here.
LEVELS = 10 ** (-np.arange(701) / 50)  # A run records when it first reached each of these losses.


@dataclass(frozen=True, kw_only=True)
class LotkaVolterraRun(Run):
    """Train one network on the samples up to t = 3.5. With no grid, it is an MLP."""

    widths: tuple[int, ...]
    grid: int | None
    optimiser: Adam | LevenbergMarquardt
    rbf_width: str = "scripts"
    normaliser: str = "tanh"
    init_scale: float = 1e-5
    solver: Solver = Solver()
    test_every: int = 25

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.widths[1:-1]))
        network = f"kan-{shape}-grid{self.grid}" if self.grid else f"mlp-{shape}"
        return f"lotka-volterra/{network}-{'adam' if isinstance(self.optimiser, Adam) else 'lm'}"

    @property
    def cost(self) -> float:
        if not isinstance(self.optimiser, Adam):
            return 5e-4 * self.optimiser.epochs
        nodes = sum(self.widths) * (4 if self.grid else 1)
        return self.optimiser.epochs * (6e-5 + 1.5e-6 * nodes)

    def untrained(self) -> ODEModel:
        start: dict = {"init_scale": self.init_scale, "seed": self.seed}
        if self.grid is None:
            return ODEModel(MLP(self.widths, **start))
        basis: dict = {"normaliser": self.normaliser, "rbf_width": self.rbf_width}
        return ODEModel(KAN(self.widths, self.grid, **basis, **start))

    def compute(self, *earlier: Result) -> Result:
        data = training_data()
        options: dict = {"solver": self.solver, "test": forecast_data(), "progress": False}
        # Load the kernels before the clock starts.
        warm_up = self.untrained()
        Stage.of(warm_up, train(warm_up, data, replace(self.optimiser, epochs=2), **options))

        model, began = self.untrained(), time.process_time()
        history = train(model, data, self.optimiser, test_every=self.test_every, **options)
        seconds = time.process_time() - began

        first_epochs = np.searchsorted(-np.minimum.accumulate(history.loss), -LEVELS)
        return Result(
            history.best_loss,
            [Stage.of(model, history)],
            details=_statistics(history),
            arrays={"first_epochs": first_epochs[history.loss.min() <= LEVELS].astype(np.int32)},
            cpu_seconds=seconds,
        )

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, training_data(), self.solver)


def _statistics(history: History) -> dict[str, float]:
    """The numbers that the paper quotes, which need the history before it is thinned."""
    epochs, tested = history.test_epochs, history.test_loss
    if len(history.loss) <= published.LV_EARLY_STOP_EPOCHS:
        return {}
    late = tested[epochs >= 0.9 * len(history.loss)]
    early = tested[
        (epochs >= published.LV_EARLY_EPOCHS) & (epochs < published.LV_EARLY_STOP_EPOCHS)
    ]
    return {
        "early_best_loss": history.loss[: published.LV_EARLY_EPOCHS].min(),
        "early_test_mean": early.mean(),
        "late_loss_median": float(np.median(history.loss[-len(history.loss) // 10 :])),
        "late_test_mean": late.mean(),
        "late_test_least": late.min(),
    }


def table_run(row: Architecture, seed: int) -> LotkaVolterraRun:
    """A row of Table 1, trained as in the paper."""
    widths = (2, *[row.width] * (row.depth - 1), 2)
    adam = Adam(lr=KAN_RATE if row.grid else MLP_RATE, epochs=published.LV_EPOCHS)
    return LotkaVolterraRun(widths=widths, grid=row.grid, optimiser=adam, seed=seed)


def kan_run(seed: int) -> LotkaVolterraRun:
    """The 240-parameter KAN-ODE of Figure 3, [2,10,5],[10,2,5]."""
    return table_run(next(row for row in published.TABLE_1 if row.parameters == 240), seed)


def mlp_run(seed: int) -> LotkaVolterraRun:
    """The 252-parameter neural ODE of Figure 3."""
    return table_run(next(row for row in published.TABLE_1 if row.parameters == 252), seed)


def with_levenberg_marquardt(run: LotkaVolterraRun, target: float = LEAST_LOSS) -> LotkaVolterraRun:
    """The same network and start weights, under the package's second-order optimiser."""
    return replace(run, optimiser=LevenbergMarquardt(target_loss=target))


def timed(run: LotkaVolterraRun) -> LotkaVolterraRun:
    """The beginning of a run, to measure what an epoch costs. It is quick to measure again."""
    epochs = 10_000 if isinstance(run.optimiser, Adam) else 250
    return replace(run, optimiser=replace(run.optimiser, epochs=epochs), test_every=epochs)


def control_runs(seed: int) -> dict[str, LotkaVolterraRun]:
    """Figure 3's two runs, and each with one disputed setting changed."""
    kan, mlp = kan_run(seed), mlp_run(seed)
    return {
        "KAN, as in this book": kan,
        "KAN, width of Eq. 5": replace(kan, rbf_width="paper"),
        "KAN, the scripts' rate": replace(
            kan, optimiser=Adam(SCRIPTS_KAN_RATE, published.LV_EPOCHS)
        ),
        "MLP, as in this book": mlp,
        "MLP, the KAN's rate": replace(mlp, optimiser=kan.optimiser),
    }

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
from kanode.paper.solvers import TRAINING
from kanode.training.adam import Adam
from kanode.training.history import History
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import loss, train

KAN_RATE, MLP_RATE = 5e-4, 1e-2  # the scripts'
TUNING_RATES = (5e-4, 2e-3, 1e-2)  # Every control gets these.
KAN_NAME, TANH_MLP, SWISH_MLP = NETWORKS = "KAN", "tanh MLP", "Swish MLP"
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
    solver: Solver = TRAINING
    test_every: int = 25
    activation: str = "tanh"  # of an MLP

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.widths[1:-1]))
        network = f"kan-{shape}-grid{self.grid}" if self.grid else f"mlp-{shape}"
        network += f"-{self.activation}" * (self.activation != "tanh")
        return f"lotka-volterra/{network}-{'adam' if isinstance(self.optimiser, Adam) else 'lm'}"

    @property
    def cost(self) -> float:
        if not isinstance(self.optimiser, Adam):
            return 5e-4 * self.optimiser.epochs
        nodes = sum(self.widths) * (4 if self.grid else 1)
        return self.optimiser.epochs * (5e-5 + 1e-6 * nodes)

    def untrained(self) -> ODEModel:
        start: dict = {"init_scale": self.init_scale, "seed": self.seed}
        if self.grid is None:
            return ODEModel(MLP(self.widths, activation=self.activation, **start))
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
    tenth = len(history.loss) // 10
    early, late = tested[(tenth <= epochs) & (epochs < 2 * tenth)], tested[epochs >= 9 * tenth]
    if not (early.size and late.size):
        return {}
    return {
        "early_best_loss": history.loss[:tenth].min(),
        "early_test_mean": early.mean(),
        "late_loss_median": float(np.median(history.loss[-tenth:])),
        "late_test_mean": late.mean(),
        "late_test_least": late.min(),
    }


def table_run(row: Architecture, seed: int) -> LotkaVolterraRun:
    """A row of Table 1, trained as the authors' scripts train it."""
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


def contender(network: str, seed: int, rate: float | None = None) -> LotkaVolterraRun:
    """One of the three `NETWORKS` of nearly equal size, at this rate or else the scripts'."""
    mlp = mlp_run(seed)
    runs = {KAN_NAME: kan_run(seed), TANH_MLP: mlp, SWISH_MLP: replace(mlp, activation="swish")}
    run = runs[network]
    return replace(run, optimiser=Adam(rate, published.LV_EPOCHS)) if rate else run


def printed_width_run(seed: int) -> LotkaVolterraRun:
    """The KAN of Figure 3 with the Gaussians of Eq. 5, which are wider than the scripts'."""
    return replace(kan_run(seed), rbf_width="paper")

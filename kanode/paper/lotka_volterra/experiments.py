"""The runs: each network of Table 1 under Adam, and the two of Figure 3 under other recipes."""

from dataclasses import dataclass

from kanode.engines.seam import Solver
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.networks.mlp import MLP
from kanode.paper import published
from kanode.paper.lotka_volterra.problem import forecast_data, training_data
from kanode.paper.published import Architecture
from kanode.paper.runs import Result, Run, Stage
from kanode.training.adam import Adam
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import loss, train

SEEDS = range(5)
KAN_RATE, MLP_RATE = 2e-3, 1e-2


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
    test_every: int = 100

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.widths[1:-1]))
        network = f"kan-{shape}-grid{self.grid}" if self.grid else f"mlp-{shape}"
        return f"lotka-volterra/{network}-{'adam' if isinstance(self.optimiser, Adam) else 'lm'}"

    @property
    def cost(self) -> float:
        if not isinstance(self.optimiser, Adam):
            return 2e-3 * self.optimiser.epochs
        nodes = sum(self.widths) * (4 if self.grid else 1)
        return self.optimiser.epochs * (6e-5 + 1.5e-6 * nodes)

    def untrained(self) -> ODEModel:
        start = {"init_scale": self.init_scale, "seed": self.seed}
        if self.grid is None:
            return ODEModel(MLP(self.widths, **start))
        basis = {"normaliser": self.normaliser, "rbf_width": self.rbf_width}
        return ODEModel(KAN(self.widths, self.grid, **basis, **start))

    def compute(self, *earlier: Result) -> Result:
        model = self.untrained()
        options = {"test": forecast_data(), "test_every": self.test_every, "progress": False}
        history = train(model, training_data(), self.optimiser, solver=self.solver, **options)
        return Result(history.best_loss, [Stage.of(model, history)])

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, training_data(), self.solver)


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

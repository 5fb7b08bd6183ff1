"""Runs that learn a hidden source term (Eqs. 17 and C4)."""

from dataclasses import dataclass

from kanode.data.trajectory import Array
from kanode.engines.seam import Solver
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.paper import published
from kanode.paper.laws import LawSearch, Learner, Truth, parsed
from kanode.paper.pde.problems import (
    ALLEN_CAHN_SOURCE,
    FISHER,
    SLOW_FISHER,
    HiddenSource,
)
from kanode.paper.pysr_runs import ITERATIONS
from kanode.paper.runs import Result, Stage
from kanode.paper.solvers import ACCURATE, RECORDING, TRAINING
from kanode.plots.fields import relative_error
from kanode.symbolic.pysr import PySR
from kanode.training.adam import Adam
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import loss, train

ADAM = {  # The rates are the scripts', and so are the epochs that go with their diffusion.
    FISHER.name: Adam(lr=1e-2, epochs=published.FISHER_EPOCHS),
    SLOW_FISHER.name: Adam(lr=1e-2, epochs=20_000),
    ALLEN_CAHN_SOURCE.name: Adam(
        lr=1e-2, epochs=published.ALLEN_CAHN_EPOCHS, target_loss=published.ALLEN_CAHN_TARGET_LOSS
    ),
}
# Converged: ten steps gain less than 1%, or the error is down to the solver's tolerance.
TO_CONVERGENCE = LevenbergMarquardt(epochs=300, target_loss=1e-12, tolerance=1e-2)
PUBLISHED = {FISHER: {"u": published.EQ_18}, ALLEN_CAHN_SOURCE: {"u": published.EQ_C5}}


@dataclass(frozen=True, kw_only=True)
class SourceRun(Learner):
    """The problem's known operator, plus a softsign KAN that acts at each point."""

    problem: HiddenSource
    optimiser: Adam | LevenbergMarquardt
    hidden: tuple[int, ...] = ()
    grid: int = 10
    solver: Solver = TRAINING

    @property
    def name(self) -> str:
        how = "adam" if isinstance(self.optimiser, Adam) else "lm"
        return f"{self.problem.name}/kan-{sum(self.hidden)}-grid{self.grid}-{how}"

    @property
    def cost(self) -> float:
        if not isinstance(self.optimiser, Adam):
            return 0.5
        return self.optimiser.epochs * (3e-3 if self.problem == FISHER else 5e-4)

    @property
    def truth(self) -> Truth:
        return Truth(self.problem.data, parsed({"u": self.problem.source}))

    def untrained(self) -> ODEModel:
        widths = [1, *self.hidden, 1]
        network = KAN(widths, self.grid, normaliser="softsign", init_scale=1, seed=self.seed)
        return ODEModel(network, known=self.problem.operator, grid=self.problem.grid)

    def compute(self, *earlier: Result) -> Result:
        model, data = self.untrained(), self.problem.data
        history = train(model, data, self.optimiser, solver=self.solver, progress=False)
        return Result(loss(model, data, RECORDING), [Stage.of(model, history)])

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, self.problem.data, RECORDING)

    def field(self, result: Result) -> Array:
        data = self.problem.data
        return result.model.simulate(data.y[0], data.t, solver=ACCURATE)

    def field_error(self, result: Result) -> float:
        return relative_error(self.field(result)[1:], self.problem.data.y[1:])


def paper_run(problem: HiddenSource, seed: int) -> SourceRun:
    return SourceRun(problem=problem, optimiser=ADAM[problem.name], seed=seed)


def our_run(problem: HiddenSource, seed: int) -> SourceRun:
    return SourceRun(problem=problem, optimiser=TO_CONVERGENCE, seed=seed)


def law_search(problem: HiddenSource, seed: int) -> LawSearch:
    """PySR on the learned curve, with the operators that the paper lists for this problem."""
    functions = () if problem == ALLEN_CAHN_SOURCE else ("sin", "cos", "exp")
    search = PySR(functions=functions, iterations=ITERATIONS, seed=seed)
    return LawSearch(trained=paper_run(problem, seed), search=search, seed=seed)


def law_searches(problem: HiddenSource, seeds: range) -> list[LawSearch]:
    return [law_search(problem, seed) for seed in seeds]

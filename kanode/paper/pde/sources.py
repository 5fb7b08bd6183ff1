"""Runs that learn a hidden source term (Eqs. 17 and C4)."""

import math
from dataclasses import dataclass

import sympy
from sympy import Expr

from kanode.data.trajectory import Array
from kanode.dynamics.formula import parse_formula
from kanode.engines.seam import Solver
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.paper import published
from kanode.paper.pde.problems import (
    ALLEN_CAHN_SOURCE,
    FISHER,
    RECORDING,
    SLOW_FISHER,
    HiddenSource,
)
from kanode.paper.runs import Result, Run, Stage
from kanode.plots.fields import relative_error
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


@dataclass(frozen=True, kw_only=True)
class SourceRun(Run):
    """The problem's known operator, plus a softsign KAN that acts at each point."""

    problem: HiddenSource
    optimiser: Adam | LevenbergMarquardt
    hidden: tuple[int, ...] = ()
    grid: int = 10
    solver: Solver = Solver()

    @property
    def name(self) -> str:
        how = "adam" if isinstance(self.optimiser, Adam) else "lm"
        return f"{self.problem.name}/kan-{sum(self.hidden)}-grid{self.grid}-{how}"

    @property
    def cost(self) -> float:
        if not isinstance(self.optimiser, Adam):
            return 15 if self.hidden else 2
        return self.optimiser.epochs * (5e-3 if self.problem == FISHER else 5e-4)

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
        return result.model.simulate(data.y[0], data.t)

    def field_error(self, result: Result) -> float:
        return relative_error(self.field(result)[1:], self.problem.data.y[1:])


def paper_run(problem: HiddenSource, seed: int) -> SourceRun:
    return SourceRun(problem=problem, optimiser=ADAM[problem.name], seed=seed)


def our_run(problem: HiddenSource, seed: int) -> SourceRun:
    return SourceRun(problem=problem, optimiser=TO_CONVERGENCE, seed=seed)


def coefficients(formula: Expr) -> dict[Expr, float]:
    """The factor on each term, once the formula is multiplied out."""
    terms = sympy.expand(formula).as_coefficients_dict()
    return {term: float(factor) for term, factor in terms.items()}


def coefficient_error(formula: Expr, problem: HiddenSource) -> float:
    """The largest relative error of a coefficient. A missing or extra term makes it infinite."""
    found, true = coefficients(formula), coefficients(parse_formula(problem.source))
    if set(found) != set(true):
        return math.inf
    return max(abs(found[term] / true[term] - 1) for term in true)

"""The runs: prune a Lotka-Volterra KAN, and then search it for formulas."""

from dataclasses import dataclass

import torch

from kanode.model.arguments import kan_of
from kanode.model.edge_curves import Curve, edge_curves
from kanode.model.ode_model import ODEModel
from kanode.model.pruning import prune
from kanode.networks.kan import KAN
from kanode.paper import published
from kanode.paper.laws import LawSearch, Learner, Truth, parsed
from kanode.paper.lotka_volterra.experiments import KAN_RATE
from kanode.paper.lotka_volterra.problem import EQUATIONS, training_data
from kanode.paper.pysr_runs import ITERATIONS, BuiltInSearch, Problem, PySRRun
from kanode.paper.runs import Result, Stage
from kanode.paper.solvers import TRAINING
from kanode.symbolic.pysr import PySR
from kanode.training.adam import Adam
from kanode.training.loop import loss, train

SCRIPTS_THRESHOLD = 0.1  # The text has `published.PRUNING_THRESHOLD`.
EDGE_SIZE = 20  # The most symbols in an edge's formula: enough for the longest of Table A1.


@dataclass(frozen=True, kw_only=True)
class PruningRun(Learner):
    """As the scripts do: train with the L1 penalty, prune, and train that shape afresh."""

    width: int = 10
    optimiser: Adam = Adam(KAN_RATE, published.LV_EPOCHS, l1=published.SPARSITY_PENALTY)
    threshold: float = SCRIPTS_THRESHOLD
    rule: str = "both"

    name = "interpretation/sparse-kan"

    @property
    def cost(self) -> float:
        return 2e-4 * self.optimiser.epochs

    @property
    def truth(self) -> Truth:
        return Truth(training_data(), parsed(EQUATIONS))

    def compute(self, *earlier: Result) -> Result:
        dense = self._trained(self.width)
        kept = hidden_nodes(prune(dense.model, training_data(), self.threshold, self.rule))
        sparse = self._trained(kept)
        return Result(sparse.best_loss, [dense, sparse])

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, training_data(), TRAINING)

    def _trained(self, width: int) -> Stage:
        model = ODEModel(KAN([2, width, 2], seed=self.seed))
        history = train(model, training_data(), self.optimiser, solver=TRAINING, progress=False)
        return Stage.of(model, history)


@dataclass(frozen=True, kw_only=True)
class EdgeSearch(PySRRun):
    """A search on each edge of the sparse KAN, at the values that the training samples give it."""

    @property
    def name(self) -> str:
        return f"interpretation/{self.search.label.lower()}-edges"

    @property
    def cost(self) -> float:
        return 20 * super().cost  # About that many edges.

    @torch.no_grad()
    def problems(self, model: ODEModel) -> dict[str, Problem]:
        network, data, problems = kan_of(model), training_data(), {}
        nodes = network.nodes(torch.tensor(data.y))
        for curve in edge_curves(model, data):
            x = nodes[curve.layer][:, curve.source]
            y = network.edge(curve.layer, curve.source, curve.target, x)
            problems[edge_label(curve)] = Problem(
                x.numpy()[:, None], [curve.source_name], y.numpy()
            )
        return problems


def edge_search(seed: int, pysr: bool = True) -> EdgeSearch:
    theirs = PySR(iterations=ITERATIONS, max_size=EDGE_SIZE, seed=seed)
    search = theirs if pysr else BuiltInSearch()
    return EdgeSearch(trained=PruningRun(seed=seed), search=search, seed=seed)


def law_search(seed: int) -> LawSearch:
    """PySR on the two outputs of the sparse KAN (Eq. 13)."""
    search = PySR(iterations=ITERATIONS, seed=seed)
    return LawSearch(trained=PruningRun(seed=seed), search=search, seed=seed)


def hidden_nodes(model: ODEModel) -> int:
    return kan_of(model).widths[1]


def edge_label(curve: Curve) -> str:
    return f"{curve.source_name} to {curve.target_name}"

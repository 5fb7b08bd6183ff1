"""The runs: prune a Lotka-Volterra KAN, and then search it for formulas."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import torch
from pandas import DataFrame, Series

from kanode.data.trajectory import Array, Data
from kanode.dynamics.formula import format_formula
from kanode.model.arguments import kan_of
from kanode.model.edge_curves import POINTS, Curve, edge_curves
from kanode.model.ode_model import ODEModel
from kanode.model.pruning import prune
from kanode.networks.kan import KAN
from kanode.networks.pruning import RULES, node_traffic
from kanode.paper import published
from kanode.paper.lotka_volterra.problem import NAMES, training_data, true_rate
from kanode.paper.pysr_runs import BuiltInSearch, FieldSearch, Problem, PySRRun, pareto_tables
from kanode.paper.runs import Result, Run, Stage
from kanode.symbolic.find import find_formula
from kanode.symbolic.pysr import PySR, as_proposals
from kanode.training.adam import Adam
from kanode.training.loop import loss, train

SEEDS = range(5)


@dataclass(frozen=True, kw_only=True)
class PruningRun(Run):
    """Train with the L1 penalty; then prune and retrain, round after round, down to `width` nodes.

    The first `paper_rounds` use the paper's threshold. Each later one raises it just enough to
    remove the quietest node, so that every seed ends at the paper's size.
    """

    widths: tuple[int, ...] = (2, 10, 2)
    width: int = published.PRUNED_WIDTH
    penalty: float = published.SPARSITY_PENALTY
    threshold: float = published.PRUNING_THRESHOLD
    rule: str = "both"
    paper_rounds: int = 4
    lr: float = 2e-3
    first_epochs: int = 100_000
    later_epochs: int = 50_000

    name = "interpretation/sparse-kan"
    cost = 45.0

    def compute(self, *earlier: Result) -> Result:
        model, data, stages = ODEModel(KAN(self.widths, seed=self.seed)), training_data(), []
        for rounds in count():
            adam = Adam(self.lr, self.later_epochs if rounds else self.first_epochs, self.penalty)
            stages.append(Stage.of(model, train(model, data, adam, progress=False)))
            if hidden_nodes(model) <= self.width:
                break
            second_quietest = float(np.sort(node_scores(model, self.rule))[1])
            threshold = self.threshold if rounds < self.paper_rounds else second_quietest
            model = prune(model, data, threshold, self.rule)
        return Result(stages[-1].best_loss, stages)

    def evaluate(self, result: Result, *earlier: Result) -> float:
        return loss(result.model, training_data())


@dataclass(frozen=True, kw_only=True)
class EdgeSearch(PySRRun):
    """A search on each edge of the sparse KAN (Table A1)."""

    search: PySR | BuiltInSearch = PySR(iterations=25, max_size=17)
    points: int = 50  # A smooth curve needs few, and the choice is then checked on all of them.

    @property
    def name(self) -> str:
        return f"interpretation/{self.search.label.lower()}-edges"

    @property
    def cost(self) -> float:
        return 65.0 if isinstance(self.search, PySR) else 3.0

    def problems(self, model: ODEModel) -> dict[str, Problem]:
        some = np.linspace(0, POINTS - 1, self.points).astype(int)
        return {
            edge_label(curve): Problem(curve.x[some, None], [curve.source_name], curve.y[some])
            for curve in edge_curves(model, training_data())
        }


@dataclass(frozen=True, kw_only=True)
class WholeFieldSearch(FieldSearch):
    """PySR on the two outputs of the sparse KAN (Eq. 13)."""

    name = "interpretation/pysr-field"

    def data(self) -> Data:
        return training_data()


@dataclass(frozen=True, kw_only=True)
class FormulaRun(Run):
    """`find_formula` on the sparse KAN, with PySR's candidates or else with its own search.

    The loss is the mean squared error of the formula's rates on the training samples.
    """

    trained: PruningRun
    tables: WholeFieldSearch | None = None

    cost = 5.0

    @property
    def name(self) -> str:
        return f"interpretation/formula-{'pysr' if self.tables else 'built-in'}"

    def compute(self, *earlier: Result) -> Result:
        proposals = as_proposals(pareto_tables(earlier[1])) if self.tables else None
        law = find_formula(earlier[0].model, training_data(), proposals=proposals)
        rows = [
            {"search": each.search, "size": each.size, "error": each.error, "chosen": each.chosen}
            | {f"{name} before": format_formula(each.before_refit[name], 17) for name in NAMES}
            | {f"{name} after": format_formula(each.equations[name], 17) for name in NAMES}
            for each in law.front
        ]
        result = Result(0.0, table=DataFrame(rows))
        result.loss = self.evaluate(result)
        return result

    def evaluate(self, result: Result, *earlier: Result) -> float:
        states = training_data().y
        return float(np.mean((law_of(result, "after").rate(states) - true_rate(states)) ** 2))


def edge_search(seed: int, pysr: bool) -> EdgeSearch:
    run = EdgeSearch(trained=PruningRun(seed=seed), seed=seed)
    return run if pysr else replace(run, search=BuiltInSearch(), points=POINTS)


def field_search(seed: int) -> WholeFieldSearch:
    return WholeFieldSearch(trained=PruningRun(seed=seed), seed=seed)


def formula_run(seed: int, pysr: bool) -> FormulaRun:
    tables = field_search(seed) if pysr else None
    return FormulaRun(trained=PruningRun(seed=seed), tables=tables, seed=seed)


def chosen_row(result: Result) -> Series:
    """The candidate that a `FormulaRun` chose from its front."""
    assert result.table is not None
    return result.table[result.table["chosen"]].iloc[0]


def law_of(result: Result, refit: str) -> ODEModel:
    """The chosen formula, "before" or "after" the refit."""
    return ODEModel(known={name: chosen_row(result)[f"{name} {refit}"] for name in NAMES})


def hidden_nodes(model: ODEModel) -> int:
    return kan_of(model).widths[1]


def node_scores(model: ODEModel, rule: str) -> Array:
    """What `prune` compares with its threshold, for each hidden node."""
    traffic = node_traffic(kan_of(model), torch.tensor(training_data().y))[0]
    return RULES[rule](*traffic).numpy()


def edge_label(curve: Curve) -> str:
    return f"{curve.source_name} to {curve.target_name}"

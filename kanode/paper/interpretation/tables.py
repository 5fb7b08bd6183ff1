"""Table A1, and the numbers behind Figure 4."""

from pandas import DataFrame

from kanode.dynamics.formula import format_formula
from kanode.model.pruning import prune
from kanode.paper import published
from kanode.paper.interpretation import models
from kanode.paper.interpretation.experiments import PruningRun, hidden_nodes
from kanode.paper.lotka_volterra.measures import REGIONS, field_error
from kanode.paper.lotka_volterra.problem import training_data
from kanode.paper.results import Results


def pruning_table(results: Results, seeds: range) -> DataFrame:
    """The nodes that each rule keeps, and the losses before the cut and after the new start."""
    rows = []
    for seed in seeds:
        dense, sparse = results[PruningRun(seed=seed)].stages
        by_text = prune(dense.model, training_data(), published.PRUNING_THRESHOLD, "either")
        nodes = hidden_nodes(by_text), hidden_nodes(sparse.model)
        rows.append((seed, *nodes, dense.best_loss, sparse.best_loss))
    columns = ["nodes, text's rule", "nodes, scripts' rule", "loss before", "loss after"]
    return DataFrame(rows, columns=["seed", *columns])


def table_a1(results: Results, seed: int) -> DataFrame:
    rows = [
        (curve.layer + 1, curve.source_name, curve.target_name, format_formula(formula, 5), *rest)
        for curve, formula, *rest in models.chosen_edges(results, models.best_search(results, seed))
    ]
    return DataFrame(rows, columns=["layer", "from", "to", "formula", "relative error", "search"])


def generalisation_table(results: Results, seeds: range) -> DataFrame:
    """Each model's field error on the training orbit, inside it, and over the whole map."""
    return DataFrame(
        {"model": name, "seed": seed} | {region: field_error(model, region) for region in REGIONS}
        for seed in seeds
        for name, model in models.papers_models(results, seed).items()
    )

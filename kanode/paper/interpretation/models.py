"""The five models of Figure 4(C), from stored runs, and the paper's own symbolic KAN."""

from collections.abc import Callable, Mapping

import sympy

from kanode.dynamics.formula import parse_formula
from kanode.model.edge_curves import edge_curves
from kanode.model.ode_model import ODEModel
from kanode.paper import published
from kanode.paper.interpretation.experiments import (
    EdgeSearch,
    PruningRun,
    edge_label,
    edge_search,
    law_search,
)
from kanode.paper.laws import law_runs
from kanode.paper.lotka_volterra.experiments import kan_run, mlp_run
from kanode.paper.lotka_volterra.problem import NAMES, training_data
from kanode.paper.pysr_runs import pareto_tables
from kanode.paper.results import Results
from kanode.paper.runs import Run
from kanode.paper.seeds import FIVE_SEEDS
from kanode.symbolic.edges import Edge, choose_formulas, symbolic_kan

MLP, DENSE, SPARSE, SYMBOLIC, FORMULA = MODELS = published.GENERALISATION_ORDER
RUNS: dict[str, Callable[[int], Run]] = {
    MLP: mlp_run,
    DENSE: kan_run,
    SPARSE: lambda seed: PruningRun(seed=seed),
    SYMBOLIC: edge_search,
    FORMULA: law_search,
}


def all_runs(seeds: range) -> list[Run]:
    """The five models. The first seed, which is drawn, also gets the searches that need no PySR."""
    chosen = dict.fromkeys(MODELS, seeds) | {SYMBOLIC: seeds[: len(FIVE_SEEDS)]}
    stand_ins = [*edge_searches(seeds[0]), *law_runs([law_search(seeds[0])])]
    return [RUNS[name](seed) for name in MODELS for seed in chosen[name]] + stand_ins


def model_of(name: str, results: Results, seed: int) -> ODEModel:
    """One of the five `MODELS`. As in the paper, no formula is refitted to the data."""
    if name == SYMBOLIC:
        return symbolic_model(results, edge_search(seed))
    if name == FORMULA:
        return ODEModel(known=dict(law_search(seed).law(results)))
    return results[RUNS[name](seed)].model


def papers_models(results: Results, seed: int) -> dict[str, ODEModel]:
    """The five by name, but for any that lacks PySR's tables for this seed."""
    return {name: model_of(name, results, seed) for name in MODELS if RUNS[name](seed) in results}


def edge_searches(seed: int) -> list[EdgeSearch]:
    return [edge_search(seed, pysr) for pysr in (True, False)]


def best_search(results: Results, seed: int) -> EdgeSearch:
    """PySR's, if it has tables for these weights, and else the built-in one."""
    return next(run for run in edge_searches(seed) if run in results)


def chosen_edges(results: Results, run: EdgeSearch) -> list[Edge]:
    tables = pareto_tables(results[run])
    curves = edge_curves(results[run.trained].model, training_data())
    candidates = [tables[edge_label(curve)].formulas for curve in curves]
    return choose_formulas(curves, candidates, run.search.label)


def symbolic_model(results: Results, run: EdgeSearch) -> ODEModel:
    return symbolic_kan(results[run.trained].model, chosen_edges(results, run))


def papers_symbolic_kan(table: Mapping[tuple[str, str], str]) -> ODEModel:
    """The model that a table like `published.TABLE_A1` spells out."""

    def total(node: str) -> sympy.Expr:
        if node in NAMES:
            return sympy.Symbol(node)
        edges = [(source, text) for (source, target), text in table.items() if target == node]
        return sum(
            parse_formula(text).xreplace({sympy.Symbol(source): total(source)})
            for source, text in edges
        )

    return ODEModel(known={name: total(f"d{name}/dt") for name in NAMES})

"""The five models of Figure 4(C), from stored runs, and the paper's own symbolic KAN."""

from collections.abc import Mapping

import sympy

from kanode.dynamics.formula import parse_formula
from kanode.model.edge_curves import edge_curves
from kanode.model.ode_model import ODEModel
from kanode.paper import published
from kanode.paper.interpretation.experiments import (
    PruningRun,
    edge_label,
    edge_search,
    formula_run,
    law_of,
)
from kanode.paper.lotka_volterra.experiments import kan_run, mlp_run
from kanode.paper.lotka_volterra.problem import NAMES, training_data
from kanode.paper.pysr_runs import pareto_tables
from kanode.paper.results import Results
from kanode.paper.runs import Run
from kanode.paper.store import fingerprint
from kanode.symbolic.edges import Edge, choose_formulas, symbolic_kan

MODELS = published.GENERALISATION_ORDER

_chosen: dict[str, list[Edge]] = {}  # Many claims ask for the same edges, which are slow to read.


def pruning_runs(seeds: range) -> list[Run]:
    return [PruningRun(seed=seed) for seed in seeds]


def edge_runs(seeds: range) -> list[Run]:
    return [edge_search(seed, pysr) for pysr in (True, False) for seed in seeds]


def formula_runs(seeds: range) -> list[Run]:
    return [formula_run(seed, pysr) for pysr in (True, False) for seed in seeds]


def all_runs(seeds: range) -> list[Run]:
    networks = [run(seed) for run in (mlp_run, kan_run) for seed in seeds]
    return [*networks, *edge_runs(seeds), *formula_runs(seeds)]


def sparse_kan(results: Results, seed: int) -> ODEModel:
    return results[PruningRun(seed=seed)].model


def chosen_edges(results: Results, seed: int, pysr: bool = True) -> list[Edge]:
    """From PySR's tables if there are any for these weights, and else from the built-in search."""
    run = edge_search(seed, pysr and edge_search(seed, pysr) in results)
    key = fingerprint(results[run.trained]) + fingerprint(results[run])
    if key not in _chosen:
        curves = edge_curves(sparse_kan(results, seed), training_data())
        tables = pareto_tables(results[run])
        fronts = [tables[edge_label(curve)].formulas for curve in curves]
        _chosen[key] = choose_formulas(curves, fronts, run.search.label)
    return _chosen[key]


def symbolic_model(results: Results, seed: int, pysr: bool = True) -> ODEModel:
    return symbolic_kan(sparse_kan(results, seed), chosen_edges(results, seed, pysr))


def whole_formula(results: Results, seed: int, refit: str = "before") -> ODEModel:
    """From PySR's candidates or else the built-in search, as in `chosen_edges`."""
    result = results.get(formula_run(seed, pysr=True)) or results[formula_run(seed, pysr=False)]
    return law_of(result, refit)


def searches(results: Results, seed: int) -> dict[str, str]:
    """The search behind each of the two models that are made of formulas."""
    runs = {"symbolic KAN": edge_search(seed, pysr=True), "formula": formula_run(seed, pysr=True)}
    return {name: "PySR" if run in results else "sparse" for name, run in runs.items()}


def five_models(results: Results, seed: int) -> dict[str, ODEModel]:
    """By name, in the paper's order. As in the paper, no formula is refitted to the data."""
    networks = [results[run].model for run in (mlp_run(seed), kan_run(seed), PruningRun(seed=seed))]
    formulas = [symbolic_model(results, seed), whole_formula(results, seed)]
    return dict(zip(MODELS, networks + formulas, strict=True))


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

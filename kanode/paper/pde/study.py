"""The targets and claims of the PDE sections."""

from collections.abc import Callable

from matplotlib.figure import Figure
from pandas import DataFrame, concat

from kanode.dynamics.formula import format_formula
from kanode.paper import published
from kanode.paper.laws import law_runs, law_table
from kanode.paper.pde import (
    architecture_claims,
    architectures,
    controls,
    figures,
    source_claims,
    sources,
    surrogate_claims,
    surrogates,
)
from kanode.paper.pde.problems import (
    ALLEN_CAHN,
    ALLEN_CAHN_SOURCE,
    BURGERS,
    FISHER,
    SCHRODINGER,
    HiddenSource,
    Snapshots,
)
from kanode.paper.pysr_runs import pareto_tables
from kanode.paper.results import Results
from kanode.paper.study import Outputs, Study, Target


def table_c1(results: Results, seeds: range) -> DataFrame:
    """PySR's table for each seed, and then the paper's."""
    tables = {s: pareto_tables(results[sources.law_search(ALLEN_CAHN_SOURCE, s)]) for s in seeds}
    rows = [
        (f"PySR, seed {seed}", size, loss, format_formula(formula, 6))
        for seed in seeds
        for size, loss, formula in tables[seed]["u"].rows
    ]
    rows += [("SymbolicRegression.jl, as published", *row) for row in published.TABLE_C1]
    return DataFrame(rows, columns=["search", "complexity", "loss", "equation"])


def _source_target(name: str, problem: HiddenSource) -> Target:
    return Target(
        name=name,
        runs=lambda seeds: figures.source_runs(problem, seeds),
        make=lambda results, seeds: {f"{name}.png": figures.source_figure(problem, results, seeds)},
    )


def _formula_target(name: str, problem: HiddenSource) -> Target:
    def make(results: Results, seeds: range) -> Outputs:
        searches = sources.law_searches(problem, seeds)
        return {f"{name}.csv": law_table(searches, results, sources.PUBLISHED[problem])}

    return Target(
        name=name,
        runs=lambda seeds: law_runs(sources.law_searches(problem, seeds)),
        make=make,
    )


def _surrogate_target(
    name: str, problem: Snapshots, draw: Callable[[Results, range], Figure]
) -> Target:
    return Target(
        name=name,
        runs=lambda seeds: controls.runs(problem, seeds),
        make=lambda results, seeds: {
            f"{name}.png": draw(results, seeds),
            f"{name}-errors.csv": controls.error_table(problem, results, seeds),
        },
        seeds=surrogates.seeds_of(problem),
    )


def _control_outputs(results: Results, seeds: range) -> Outputs:
    tunings = {title: controls.tuning_table(p, results) for p, title in controls.TITLES.items()}
    return {
        "surrogates.png": controls.error_figure(list(controls.TITLES), results, seeds),
        "surrogates-tuning.csv": concat(tunings, names=["equation"]).reset_index("equation"),
    }


STUDY = Study(
    section="III.2",
    claims=[*source_claims.CLAIMS, *surrogate_claims.CLAIMS, *architecture_claims.CLAIMS],
    targets=[
        _source_target("fig5", FISHER),
        _formula_target("eq18", FISHER),
        _surrogate_target("fig6", BURGERS, figures.figure6),
        _surrogate_target("fig7", SCHRODINGER, figures.figure7),
        Target(
            name="tableB1",
            runs=architectures.all_runs,
            make=lambda results, seeds: {"tableB1.csv": architectures.table_b1(results, seeds)},
        ),
        Target(
            name="figB1",
            runs=architectures.all_runs,
            make=lambda results, seeds: {
                "figB1.png": architectures.figure_b1(results, seeds),
                "figB1-slopes.csv": architectures.slope_table(results, seeds),
            },
        ),
        _source_target("figC1", ALLEN_CAHN_SOURCE),
        Target(
            name="tableC1",
            runs=lambda seeds: sources.law_searches(ALLEN_CAHN_SOURCE, seeds),
            make=lambda results, seeds: {"tableC1.csv": table_c1(results, seeds)},
        ),
        _formula_target("eqC5", ALLEN_CAHN_SOURCE),
        _surrogate_target("figC2", ALLEN_CAHN, figures.figure_c2),
        Target(
            name="surrogates",
            runs=lambda seeds: [
                run
                for problem in controls.TITLES
                for run in [*controls.runs(problem, seeds), *surrogates.tuning_runs(problem)]
            ],
            make=_control_outputs,
            seeds=min(map(surrogates.seeds_of, controls.TITLES), key=len),
        ),
    ],
)

"""The targets and claims of the PDE sections."""

from pandas import concat

from kanode.paper.pde import architectures, claims, controls, figures, formula_claims, formulas
from kanode.paper.pde.problems import (
    ALLEN_CAHN,
    ALLEN_CAHN_SOURCE,
    BURGERS,
    FISHER,
    SCHRODINGER,
    SLOW_FISHER,
)
from kanode.paper.pde.surrogates import rehearsal_runs, variations
from kanode.paper.results import Results
from kanode.paper.runs import Run
from kanode.paper.study import Outputs, Study, Target

SOURCES = "replication/hidden-sources"


def _control_runs(seeds: range) -> list[Run]:
    each = [
        [*controls.runs(problem, seeds), *rehearsal_runs(problem)] for problem in controls.TITLES
    ]
    return [run for runs in [*each, variations().values()] for run in runs]


def _control_outputs(results: Results, seeds: range) -> Outputs:
    rehearsals = {
        title: controls.rehearsal_table(problem, results).stack().rename("error over the spline's")
        for problem, title in controls.TITLES.items()
    }
    return {
        "surrogates.png": controls.error_figure(list(controls.TITLES), results, seeds),
        "surrogates.csv": controls.error_table(results, seeds),
        "surrogates-rehearsal.csv": concat(rehearsals, names=["equation"]).reset_index(),
        "surrogates-schrodinger.csv": controls.variation_table(results),
    }


TARGETS = [
    Target(
        name="fig5",
        item="Figure 5",
        title="The hidden source of the Fisher-KPP equation, with the paper's D and the scripts'",
        chapter=SOURCES,
        runs=lambda seeds: formulas.formula_runs([FISHER, SLOW_FISHER], seeds),
        make=lambda results, seeds: {
            "fig5.png": figures.source_figure(FISHER, results, seeds),
            "fig5-scripts.png": figures.source_figure(SLOW_FISHER, results, seeds),
        },
    ),
    Target(
        name="eq18",
        item="Eq. 18",
        title="A formula for that source, before and after the refit",
        chapter=SOURCES,
        runs=lambda seeds: formulas.formula_runs([FISHER, SLOW_FISHER], seeds),
        make=lambda results, seeds: {
            "eq18.csv": formulas.formula_table([FISHER, SLOW_FISHER], results, seeds)
        },
    ),
    Target(
        name="fig6",
        item="Figure 6",
        title="A surrogate for Burgers' equation",
        chapter="replication/burgers",
        runs=lambda seeds: controls.runs(BURGERS, seeds),
        make=lambda results, seeds: {"fig6.png": figures.figure6(results, seeds)},
    ),
    Target(
        name="fig7",
        item="Figure 7",
        title="A surrogate for the Schrödinger equation",
        chapter="replication/schrodinger",
        runs=lambda seeds: controls.runs(SCHRODINGER, seeds),
        make=lambda results, seeds: {"fig7.png": figures.figure7(results, seeds)},
    ),
    Target(
        name="tableB1",
        item="Table B1",
        title="The 29 architectures and their losses",
        chapter="replication/architectures",
        runs=architectures.all_runs,
        make=lambda results, seeds: {"tableB1.csv": architectures.table_b1(results, seeds)},
    ),
    Target(
        name="figB1",
        item="Figure B1",
        title="Loss against size for those architectures, with fitted slopes",
        chapter="replication/architectures",
        runs=architectures.all_runs,
        make=lambda results, seeds: {
            "figB1.png": architectures.figure_b1(results, seeds),
            "figB1-slopes.csv": architectures.slope_table(results, seeds),
        },
    ),
    Target(
        name="figC1",
        item="Figure C1",
        title="The hidden source of the Allen-Cahn equation",
        chapter=SOURCES,
        runs=lambda seeds: formulas.formula_runs([ALLEN_CAHN_SOURCE], seeds),
        make=lambda results, seeds: {
            "figC1.png": figures.source_figure(ALLEN_CAHN_SOURCE, results, seeds)
        },
    ),
    Target(
        name="tableC1",
        item="Table C1",
        title="PySR's front of formulas for that source",
        chapter=SOURCES,
        runs=lambda seeds: [formulas.search(ALLEN_CAHN_SOURCE, seed) for seed in seeds],
        make=lambda results, seeds: {"tableC1.csv": formulas.table_c1(results, seeds)},
    ),
    Target(
        name="eqC5",
        item="Eq. C5",
        title="The chosen formula, before and after the refit",
        chapter=SOURCES,
        runs=lambda seeds: formulas.formula_runs([ALLEN_CAHN_SOURCE], seeds),
        make=lambda results, seeds: {
            "eqC5.csv": formulas.formula_table([ALLEN_CAHN_SOURCE], results, seeds)
        },
    ),
    Target(
        name="figC2",
        item="Figure C2",
        title="A surrogate for the Allen-Cahn equation",
        chapter="replication/allen-cahn",
        runs=lambda seeds: controls.runs(ALLEN_CAHN, seeds),
        make=lambda results, seeds: {"figC2.png": figures.figure_c2(results, seeds)},
    ),
    Target(
        name="surrogates",
        title="The surrogates beside cubic interpolation, from another start and at later times",
        chapter="replication/burgers",
        runs=_control_runs,
        make=_control_outputs,
    ),
]

STUDY = Study(
    section="III.2",
    seeds=3,
    targets=TARGETS,
    claims=[
        claims.FISHER_FIELD,
        formula_claims.EQ_18,
        *claims.SURROGATES,
        *claims.ARCHITECTURES,
        *claims.ALLEN_CAHN_FIELD,
        formula_claims.TABLE_C1,
        formula_claims.EQ_C5,
        *claims.ALLEN_CAHN_SURROGATE,
    ],
)

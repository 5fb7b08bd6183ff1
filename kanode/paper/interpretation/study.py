"""The targets of Section III.1.2 and Appendix A."""

from kanode.paper import published
from kanode.paper.interpretation import models, tables
from kanode.paper.interpretation.claims import CLAIMS
from kanode.paper.interpretation.experiments import law_search
from kanode.paper.interpretation.figures import figure4
from kanode.paper.laws import law_runs, law_table
from kanode.paper.study import Study, Target

STUDY = Study(
    section="III.1.2",
    claims=CLAIMS,
    targets=[
        Target(
            name="fig4",
            runs=models.all_runs,
            make=lambda results, seeds: {
                "fig4.png": figure4(results, seeds[0]),
                "fig4-errors.csv": tables.generalisation_table(results, seeds),
            },
        ),
        Target(
            name="pruning",
            runs=lambda seeds: map(models.RUNS[models.SPARSE], seeds),
            make=lambda results, seeds: {"fig4-pruning.csv": tables.pruning_table(results, seeds)},
        ),
        Target(
            name="tableA1",
            runs=lambda seeds: models.edge_searches(seeds[0]),
            make=lambda results, seeds: {"tableA1.csv": tables.table_a1(results, seeds[0])},
            seeds=range(1),
        ),
        Target(
            name="eq13",
            runs=lambda seeds: law_runs([*map(law_search, seeds)]),
            make=lambda results, seeds: {
                "eq13.csv": law_table([*map(law_search, seeds)], results, published.EQ_13)
            },
        ),
    ],
)

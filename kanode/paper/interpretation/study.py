"""The targets of Section III.1.2 and Appendix A."""

from kanode.paper.interpretation import models, tables
from kanode.paper.interpretation.claims import CLAIMS
from kanode.paper.interpretation.experiments import SEEDS
from kanode.paper.interpretation.figures import figure4
from kanode.paper.results import Results
from kanode.paper.study import Outputs, Study, Target


def figure4_outputs(results: Results, seeds: range) -> Outputs:
    return {
        "fig4.png": figure4(results),
        "fig4-pruning.csv": tables.pruning_table(results, seeds),
        "fig4-errors.csv": tables.generalisation_table(results, seeds),
    }


STUDY = Study(
    section="III.1.2",
    seeds=len(SEEDS),
    targets=[
        Target(
            name="fig4",
            item="Figure 4",
            title="The sparse KAN, the symbolic KAN and the error maps",
            chapter="replication/generalisation",
            runs=models.all_runs,
            make=figure4_outputs,
        ),
        Target(
            name="tableA1",
            item="Table A1",
            title="A formula for each edge",
            chapter="replication/formulas",
            runs=lambda seeds: models.edge_runs(seeds[:1]),
            make=lambda results, seeds: {"tableA1.csv": tables.table_a1(results)},
        ),
        Target(
            name="eq13",
            item="Eq. 13",
            title="A formula for the whole field",
            chapter="replication/formulas",
            runs=models.formula_runs,
            make=lambda results, seeds: {"eq13.csv": tables.eq_13_table(results, seeds)},
        ),
    ],
    claims=CLAIMS,
)

"""The targets and claims of Section III.1.1."""

from kanode.paper.lotka_volterra import claims, figures, scaling_claims, tables
from kanode.paper.lotka_volterra.experiments import SEEDS
from kanode.paper.results import Results
from kanode.paper.study import Outputs, Study, Target


def table1_outputs(results: Results, seeds: range) -> Outputs:
    table = tables.table1(results, seeds)
    return {"table1.csv": table, "table1-slopes.csv": tables.slope_table(table)}


def optimiser_outputs(results: Results, seeds: range) -> Outputs:
    return {
        "optimisers.png": figures.race_figure(results, seeds),
        "optimisers.csv": tables.race_table(results, seeds),
    }


STUDY = Study(
    section="III.1.1",
    seeds=len(SEEDS),
    claims=claims.CLAIMS + scaling_claims.CLAIMS,
    targets=[
        Target(
            name="fig3",
            item="Figure 3",
            title="Lotka-Volterra: forecast, losses and scaling",
            chapter="replication/lotka-volterra",
            runs=tables.table1_runs,
            make=lambda results, seeds: {"fig3.png": figures.figure3(results, seeds)},
        ),
        Target(
            name="table1",
            item="Table 1",
            title="Training losses of 16 architectures",
            chapter="replication/scaling",
            runs=tables.table1_runs,
            make=table1_outputs,
        ),
        Target(
            name="optimisers",
            title="Both networks under Levenberg-Marquardt",
            chapter="replication/optimiser",
            runs=tables.race_runs,
            make=optimiser_outputs,
        ),
        Target(
            name="timings",
            title="What an epoch costs, for each network and optimiser",
            chapter="replication/optimiser",
            runs=tables.timing_runs,
            make=lambda results, seeds: {"timings.csv": tables.timing_table(results, seeds)},
        ),
        Target(
            name="controls",
            title="The RBF width and the learning rate",
            chapter="replication/differences",
            runs=tables.all_control_runs,
            make=lambda results, seeds: {"controls.csv": tables.control_table(results, seeds)},
        ),
    ],
)

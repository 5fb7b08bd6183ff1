"""The targets and claims of Section III.1.1."""

from kanode.paper.lotka_volterra import claims, controls, figures, scaling
from kanode.paper.seeds import FIVE_SEEDS
from kanode.paper.study import Study, Target

STUDY = Study(
    section="III.1.1",
    claims=claims.CLAIMS,
    targets=[
        Target(
            name="fig3",
            runs=scaling.table1_runs,
            make=lambda results, seeds: {"fig3.png": figures.figure3(results, seeds)},
        ),
        Target(
            name="table1",
            runs=scaling.table1_runs,
            make=lambda results, seeds: {
                "table1.csv": scaling.table1(results, seeds),
                "table1-slopes.csv": scaling.slope_table(results, seeds),
            },
        ),
        Target(
            name="controls",
            runs=controls.tuning_runs,
            make=lambda results, seeds: {
                "controls.png": figures.tuning_figure(controls.tuning_table(results, seeds)),
                "controls-leads.csv": controls.lead_table(results, seeds),
                "controls.csv": controls.tuning_table(results, seeds),
            },
        ),
        Target(
            name="gaussians",
            runs=controls.width_runs,
            make=lambda results, seeds: {"gaussians.csv": controls.width_table(results, seeds)},
            seeds=FIVE_SEEDS,
        ),
        Target(
            name="optimisers",
            runs=controls.race_runs,
            make=lambda results, seeds: {
                "optimisers.png": figures.race_figure(results, seeds),
                "optimisers.csv": controls.race_table(results, seeds),
            },
            seeds=FIVE_SEEDS,
        ),
        Target(
            name="timings",
            runs=controls.timing_runs,
            make=lambda results, seeds: {"timings.csv": controls.timing_table(results, seeds)},
            seeds=FIVE_SEEDS,
        ),
    ],
)

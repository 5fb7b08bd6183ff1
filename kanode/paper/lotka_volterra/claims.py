"""The claims of Section III.1.1 about the two networks of Figure 3."""

from collections.abc import Callable

import numpy as np

from kanode.paper import published
from kanode.paper.lotka_volterra import measures
from kanode.paper.lotka_volterra.experiments import LotkaVolterraRun, kan_run, mlp_run, timed
from kanode.paper.lotka_volterra.problem import truth
from kanode.paper.published import LV_LATE_TEST_LEAST, LV_LATE_TEST_MEAN, LV_TRAIN_LOSS, Pair
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.statistics import Spread, spread
from kanode.paper.study import Claim, Finding, verdict

Trained = list[Result]  # one for each seed
Judge = Callable[[Trained, Trained], Finding]  # given the KANs and the MLPs

CLAIMS: list[Claim] = []


def pair_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [run(seed) for run in (kan_run, mlp_run) for seed in seeds]


def pair(results: Results, seeds: range) -> tuple[Trained, Trained]:
    return results.of(map(kan_run, seeds)), results.of(map(mlp_run, seeds))


def claim(
    statement: str, paper: str, rule: str, where: str = "III.1.1"
) -> Callable[[Judge], Judge]:
    def register(judge: Judge) -> Judge:
        CLAIMS.append(
            Claim(
                where=where,
                statement=statement,
                paper=paper,
                rule=rule,
                runs=pair_runs,
                judge=lambda results, seeds: judge(*pair(results, seeds)),
            )
        )
        return judge

    return register


def best_loss(trained: Trained) -> Spread:
    return spread([each.loss for each in trained])


def detail(trained: Trained, name: str) -> Spread:
    return spread([each.details[name] for each in trained])


def epoch_savings(kans: Trained, mlps: Trained) -> list[float]:
    """The MLP's epochs, over those that each KAN needs to match the MLPs' median best loss."""
    level = best_loss(mlps).median
    return [mlps[0].stage.epoch_count / measures.epochs_to(each, level) for each in kans]


def epoch_cost_ratios(results: Results, seeds: range) -> list[float]:
    usual = spread([measures.epoch_seconds(results, mlp_run(seed)) for seed in seeds]).median
    return [measures.epoch_seconds(results, kan_run(seed)) / usual for seed in seeds]


_AS_LOW = "The median is at most twice the paper's value. Partly: at most ten times."
_KAN_LOWER = (
    "The KAN's median is below the MLP's, and at most twice the paper's value. "
    "Partly: only below the MLP's."
)


def _as_low(ours: Spread, paper: float) -> Finding:
    return Finding(f"{ours:.1e}", verdict(ours.median <= 2 * paper, ours.median <= 10 * paper))


def _kan_lower(kan: Spread, mlp: Spread, paper: Pair) -> Finding:
    lower = kan.median < mlp.median
    both = f"KAN {kan:.1e}; MLP {mlp:.1e}"
    return Finding(both, verdict(lower and kan.median <= 2 * paper.kan, lower))


@claim(
    "The KAN-ODE's forecast can hardly be told from the truth.",
    "a picture",
    "The largest error after t = 3.5, as a share of that state's range, has a median of at most "
    "1%. Partly: 5%.",
    where="III.1, Figure 3(A)",
)
def forecast(kans: Trained, mlps: Trained) -> Finding:
    ranges = np.ptp(truth().y, axis=0)
    ours = spread([np.max(np.abs(measures.forecast_errors(each)) / ranges) for each in kans])
    return Finding(f"{ours:.2%}", verdict(ours.median <= 0.01, ours.median <= 0.05))


@claim(
    "The 240-parameter KAN-ODE reaches this training loss in 100,000 epochs.",
    f"{LV_TRAIN_LOSS.kan:.1e}",
    _AS_LOW,
)
def kan_loss(kans: Trained, mlps: Trained) -> Finding:
    return _as_low(best_loss(kans), LV_TRAIN_LOSS.kan)


@claim(
    "The 252-parameter neural ODE reaches only this training loss.",
    f"{LV_TRAIN_LOSS.mlp:.1e}",
    "The median is within a factor of 2 of the paper's value, either way. Partly: a factor of 10.",
)
def mlp_loss(kans: Trained, mlps: Trained) -> Finding:
    ours = best_loss(mlps)
    factor = max(ours.median / LV_TRAIN_LOSS.mlp, LV_TRAIN_LOSS.mlp / ours.median)
    return Finding(f"{ours:.1e}", verdict(factor <= 2, factor <= 10))


@claim(
    "The KAN-ODE's training loss is far below the neural ODE's.",
    f"{LV_TRAIN_LOSS.mlp / LV_TRAIN_LOSS.kan:.0f} times lower",
    "The median KAN is at least 10 times below the median MLP. Partly: below it at all.",
)
def lead(kans: Trained, mlps: Trained) -> Finding:
    ours = spread([best_loss(mlps).median / each.loss for each in kans])
    return Finding(f"{ours:.0f} times lower", verdict(ours.median >= 10, ours.median > 1))


@claim(
    "Over the last tenth of training, the KAN-ODE's mean test loss is the lower.",
    f"KAN {LV_LATE_TEST_MEAN.kan:.1e}; MLP {LV_LATE_TEST_MEAN.mlp:.1e}",
    _KAN_LOWER,
)
def mean_test_loss(kans: Trained, mlps: Trained) -> Finding:
    name = "late_test_mean"
    return _kan_lower(detail(kans, name), detail(mlps, name), LV_LATE_TEST_MEAN)


@claim(
    "Over the last tenth of training, the KAN-ODE's least test loss is the lower.",
    f"KAN {LV_LATE_TEST_LEAST.kan:.1e}; MLP {LV_LATE_TEST_LEAST.mlp:.1e}",
    _KAN_LOWER,
)
def least_test_loss(kans: Trained, mlps: Trained) -> Finding:
    name = "late_test_least"
    return _kan_lower(detail(kans, name), detail(mlps, name), LV_LATE_TEST_LEAST)


@claim(
    "The KAN-ODE overfits: stopping early would give a lower test loss.",
    f"rises after {published.LV_EARLY_STOP_EPOCHS:,} epochs",
    "On most seeds the mean test loss is higher in the last tenth than in epochs 10,000 to "
    "20,000. Partly: on at least one.",
)
def overfitting(kans: Trained, mlps: Trained) -> Finding:
    ratios = [each.details["late_test_mean"] / each.details["early_test_mean"] for each in kans]
    rising = sum(ratio > 1 for ratio in ratios)
    ours = f"rises on {rising} of {len(kans)} seeds; late over early is {spread(ratios):.2g}"
    return Finding(ours, verdict(rising > len(kans) / 2, rising))


@claim(
    f"The KAN-ODE reaches this training loss in {published.LV_EARLY_EPOCHS:,} epochs.",
    f"{published.LV_KAN_EARLY_LOSS:.1e}",
    _AS_LOW,
)
def early_loss(kans: Trained, mlps: Trained) -> Finding:
    return _as_low(detail(kans, "early_best_loss"), published.LV_KAN_EARLY_LOSS)


@claim(
    "The KAN-ODE matches the neural ODE's final loss in far fewer epochs.",
    f"{published.LV_FEWER_EPOCHS} times fewer",
    "The median is at least 8 times fewer than the MLP's 100,000. Partly: at least 2 times.",
)
def fewer_epochs(kans: Trained, mlps: Trained) -> Finding:
    ours = spread(epoch_savings(kans, mlps))
    return Finding(f"{ours:.1f} times fewer", verdict(ours.median >= 8, ours.median >= 2))


def epoch_cost(results: Results, seeds: range) -> Finding:
    ours = spread(epoch_cost_ratios(results, seeds))
    return Finding(f"{ours:.2f} times", verdict(2 <= ours.median <= 3.6, ours.median > 1))


def speed_up(results: Results, seeds: range) -> Finding:
    savings = epoch_savings(*pair(results, seeds))
    ours = spread(np.divide(savings, epoch_cost_ratios(results, seeds)))
    return Finding(f"{ours:.1f} times faster", verdict(ours.median >= 3, ours.median > 1))


CLAIMS += [
    Claim(
        where="III.1.1",
        statement="An epoch of the KAN-ODE costs more than one of the neural ODE.",
        paper="{:g} to {:g} times".format(*published.LV_EPOCH_COST_RATIO),
        rule="The median ratio of processor times is from 2 to 3.6. Partly: above 1.",
        runs=lambda seeds: map(timed, pair_runs(seeds)),
        judge=epoch_cost,
    ),
    Claim(
        where="III.1.1",
        statement="The KAN-ODE reaches the neural ODE's final loss in less time.",
        paper="{:g} to {:g} times faster".format(*published.LV_SPEED_UP),
        rule="The median ratio of processor times is at least 3. Partly: above 1.",
        runs=lambda seeds: [*pair_runs(seeds), *map(timed, pair_runs(seeds))],
        judge=speed_up,
    ),
]

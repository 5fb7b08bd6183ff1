"""The claims of Section III.1.1: about the two networks of Figure 3, and about Table 1."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kanode.paper import published
from kanode.paper.lotka_volterra import measures, scaling
from kanode.paper.lotka_volterra.experiments import (
    LotkaVolterraRun,
    kan_run,
    mlp_run,
    table_run,
    timed,
)
from kanode.paper.published import LV_TRAIN_LOSS, TABLE_1, Pair
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.seeds import FIVE_SEEDS
from kanode.paper.study import Claim
from kanode.paper.verdicts import AGREES, LOSS_FACTOR, MOST_OF, Threshold
from kanode.paper.wording import percentage, plain, scientific


def pair(seed: int) -> list[LotkaVolterraRun]:
    return [kan_run(seed), mlp_run(seed)]


def of_pair(measure: Callable[[Result, Result], float]) -> Callable[[Results, int], float]:
    """A measure of one seed's KAN and MLP."""
    return lambda results, seed: measure(*results.of(pair(seed)))


def epoch_saving(kan: Result, mlp: Result) -> float:
    """The MLP's epochs, over those that the KAN needs to match its best loss."""
    return mlp.stage.epoch_count / measures.epochs_to(kan, mlp.loss)


def epoch_cost(results: Results, seed: int) -> float:
    kan, mlp = (measures.epoch_seconds(results, run) for run in pair(seed))
    return kan / mlp


def speed_up(results: Results, seed: int) -> float:
    return epoch_saving(*results.of(pair(seed))) / epoch_cost(results, seed)


def share_as_low(results: Results, seed: int) -> float:
    losses = scaling.losses(results, seed)
    return float(np.mean([losses[row] <= LOSS_FACTOR * (row.train_loss or 0) for row in TABLE_1]))


def share_of_equal_counts(results: Results, seed: int) -> float:
    sizes = [len(table_run(row, seed).untrained().get_vector()) for row in TABLE_1]
    return float(np.mean(np.equal(sizes, [row.parameters for row in TABLE_1])))


_pair_claim = partial(
    Claim, where="III.1.1", runs=pair, chapter="lotka-volterra", figure="fig-lv-losses"
)
_time_claim = partial(
    _pair_claim,
    runs=lambda seed: [*pair(seed), *map(timed, pair(seed))],
    seeds=FIVE_SEEDS,
    threshold=None,
)
_table_claim = partial(
    Claim,
    where="III.1.1, Figure 3(C)",
    runs=lambda seed: [table_run(row, seed) for row in TABLE_1],
    chapter="scaling",
    figure="fig-lv-scaling",
)


def _test_loss_claim(kind: str, paper: Pair) -> Claim:
    detail = f"late_test_{kind}"
    return _pair_claim(
        name=f"{kind}-test-loss",
        statement=f"Over the last tenth of training, the KAN-ODE's {kind} test loss is the lower.",
        paper=plain(paper.mlp / paper.kan),
        quantity=f"The MLP's {kind} test loss over the KAN's",
        measure=of_pair(lambda kan, mlp: mlp.details[detail] / kan.details[detail]),
        threshold=Threshold(least=1),
    )


CLAIMS = [
    _pair_claim(
        name="forecast",
        where="III.1, Figure 3(A)",
        statement="The KAN-ODE's forecast can hardly be told from the truth.",
        paper="a plot",
        quantity="Largest error after t = 3.5, as a share of that state's range",
        measure=of_pair(lambda kan, mlp: measures.worst_forecast_error(kan)),
        style=percentage,
        threshold=Threshold(most=AGREES),
        figure="fig-lv-forecast",
    ),
    _pair_claim(
        name="kan-loss",
        statement="The 240-parameter KAN-ODE reaches this training loss in 100,000 epochs.",
        paper=scientific(LV_TRAIN_LOSS.kan),
        quantity="The KAN's best training loss",
        measure=of_pair(lambda kan, mlp: kan.loss),
        style=scientific,
        threshold=Threshold(most=LOSS_FACTOR * LV_TRAIN_LOSS.kan),
    ),
    _pair_claim(
        name="mlp-loss",
        statement="The 252-parameter neural ODE reaches only this training loss.",
        paper=scientific(LV_TRAIN_LOSS.mlp),
        quantity="The MLP's best training loss",
        measure=of_pair(lambda kan, mlp: mlp.loss),
        style=scientific,
        threshold=Threshold(LV_TRAIN_LOSS.mlp / LOSS_FACTOR, LV_TRAIN_LOSS.mlp * LOSS_FACTOR),
    ),
    _pair_claim(
        name="lead",
        statement="The KAN-ODE's training loss is far below the neural ODE's.",
        paper=plain(LV_TRAIN_LOSS.mlp / LV_TRAIN_LOSS.kan),
        quantity="The MLP's training loss over the KAN's",
        measure=of_pair(lambda kan, mlp: mlp.loss / kan.loss),
        threshold=Threshold(least=LV_TRAIN_LOSS.mlp / LV_TRAIN_LOSS.kan / LOSS_FACTOR),
    ),
    _test_loss_claim("mean", published.LV_LATE_TEST_MEAN),
    _test_loss_claim("least", published.LV_LATE_TEST_LEAST),
    _pair_claim(
        name="overfitting",
        statement="The KAN-ODE overfits: stopping early would give a lower test loss.",
        paper=f"rises after {published.LV_EARLY_STOP_EPOCHS:,} epochs",
        quantity="Mean test loss in the last tenth of training, over that in the second tenth",
        measure=of_pair(
            lambda kan, mlp: kan.details["late_test_mean"] / kan.details["early_test_mean"]
        ),
        threshold=Threshold(least=1),
    ),
    _pair_claim(
        name="early-loss",
        statement=f"The KAN-ODE reaches this loss in {published.LV_EARLY_EPOCHS:,} epochs.",
        paper=scientific(published.LV_KAN_EARLY_LOSS),
        quantity="The KAN's best training loss by then",
        measure=of_pair(lambda kan, mlp: kan.details["early_best_loss"]),
        style=scientific,
        threshold=Threshold(most=LOSS_FACTOR * published.LV_KAN_EARLY_LOSS),
    ),
    _pair_claim(
        name="fewer-epochs",
        statement="The KAN-ODE matches the neural ODE's final loss in a tenth of the epochs.",
        paper=plain(published.LV_FEWER_EPOCHS),
        quantity="The MLP's epochs over the KAN's",
        measure=of_pair(epoch_saving),
        threshold=Threshold(least=MOST_OF * published.LV_FEWER_EPOCHS),
    ),
    _time_claim(
        name="epoch-cost",
        statement="An epoch of the KAN-ODE costs more than one of the neural ODE.",
        paper="{:g} to {:g}, in Julia".format(*published.LV_EPOCH_COST_RATIO),
        quantity="The KAN's time for an epoch over the MLP's",
        measure=epoch_cost,
    ),
    _time_claim(
        name="speed-up",
        statement="The KAN-ODE reaches the neural ODE's final loss in less time.",
        paper="{:g} to {:g}, in Julia".format(*published.LV_SPEED_UP),
        quantity="The MLP's time over the KAN's",
        measure=speed_up,
    ),
    _table_claim(
        name="table-1-counts",
        where="III.1.1, Table 1",
        statement="The 16 architectures have the stated numbers of parameters.",
        paper="16 counts",
        quantity="Share of the counts that are equal",
        measure=share_of_equal_counts,
        style=percentage,
        threshold=Threshold(least=1),
        runs=None,
        figure="table-1",
    ),
    _table_claim(
        name="table-1-losses",
        where="III.1.1, Table 1",
        statement="The architectures reach the stated training losses.",
        paper="16 losses",
        quantity=f"Share of our losses that are at most {LOSS_FACTOR} times the paper's",
        measure=share_as_low,
        style=percentage,
        threshold=Threshold(least=MOST_OF),
        figure="table-1",
    ),
    _table_claim(
        name="kan-slope",
        statement="The KAN-ODE's loss falls as fast as its size to the fourth, until it saturates.",
        paper=plain(published.KAN_SLOPE),
        quantity=f"Slope of log loss against log size, up to {scaling.SATURATED} parameters",
        measure=lambda results, seed: scaling.slopes(scaling.losses(results, seed))[scaling.SMALL],
        threshold=Threshold(most=MOST_OF * published.KAN_SLOPE),
    ),
    _table_claim(
        name="mlp-slope",
        statement="The neural ODE's loss falls more slowly than the square of its size.",
        paper=f"above {published.MLP_SLOPE}",
        quantity="The steeper of the slopes at the two depths",
        measure=lambda results, seed: scaling.steeper_mlp_slope(scaling.losses(results, seed)),
        threshold=Threshold(least=published.MLP_SLOPE),
    ),
    _table_claim(
        name="saturation",
        statement=f"KANs of more than {scaling.SATURATED} parameters gain little.",
        paper=plain(scaling.gain_past_saturation(scaling.PAPER_LOSSES)),
        quantity="The loss at that size over the lower of the two larger KANs'",
        measure=lambda results, seed: scaling.gain_past_saturation(scaling.losses(results, seed)),
        threshold=Threshold(most=LOSS_FACTOR),
    ),
    _table_claim(
        name="every-size",
        statement="KAN-ODEs fit better than neural ODEs over a broad range of sizes.",
        paper=f"{percentage(scaling.share_of_kan_wins(scaling.PAPER_LOSSES))} in its Table 1",
        quantity="Share of the KANs whose loss is below that of the MLP nearest in size",
        measure=lambda results, seed: scaling.share_of_kan_wins(scaling.losses(results, seed)),
        style=percentage,
        threshold=Threshold(least=MOST_OF),
    ),
]

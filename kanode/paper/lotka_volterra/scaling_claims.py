"""The claims of Section III.1.1 about Table 1 and Figure 3(C)."""

from collections.abc import Callable

import numpy as np
from pandas import DataFrame

from kanode.data.trajectory import Array
from kanode.paper.lotka_volterra.tables import (
    MLP_FAMILIES,
    UNSATURATED,
    slopes,
    table1,
    table1_runs,
)
from kanode.paper.published import KAN_SLOPE, LV_SATURATION_PARAMETERS, MLP_SLOPE, TABLE_1
from kanode.paper.statistics import spread
from kanode.paper.study import Claim, Finding, verdict


def parameter_counts(table: DataFrame) -> Finding:
    equal = np.equal(table.parameters, [row.parameters for row in TABLE_1])
    return Finding(f"{equal.sum()} of {len(equal)} equal", verdict(equal.all(), equal.mean() > 0.5))


def table_losses(table: DataFrame) -> Finding:
    ratios = table.loss_median / table.paper_loss
    close = ratios.between(1 / 3, 3)
    ours = f"{close.sum()} of {len(close)} agree; ours over the paper's is {spread(ratios):.2f}"
    return Finding(ours, verdict(close.mean() >= 0.75, close.mean() >= 0.5))


def kan_scaling(table: DataFrame) -> Finding:
    slope = slopes(table)[UNSATURATED]
    fits = slope.covers(KAN_SLOPE)
    return Finding(
        f"{slope:.1f}",
        verdict(fits and not slope.covers(MLP_SLOPE), fits or slope.value < MLP_SLOPE),
    )


def mlp_scaling(table: DataFrame) -> Finding:
    fits = slopes(table)
    slower = [fits[name].value > MLP_SLOPE for name in MLP_FAMILIES]
    ours = "; ".join(f"{name}: {fits[name]:.1f}" for name in MLP_FAMILIES)
    return Finding(ours, verdict(all(slower), any(slower)))


def saturation(table: DataFrame) -> Finding:
    losses = table[table.network == "KAN"].set_index("parameters").loss_median
    gains = losses[LV_SATURATION_PARAMETERS] / losses[losses.index > LV_SATURATION_PARAMETERS]
    ours = " and ".join(f"{gain:.1f}" for gain in gains)
    return Finding(f"gains of {ours} times", verdict(gains.max() <= 2, gains.max() <= 4))


def kan_wins(table: DataFrame) -> Array:
    """For each KAN, whether its median loss is below that of the MLP nearest in size."""
    kans, mlps = table[table.network == "KAN"], table[table.network == "MLP"]
    size_ratios = np.divide.outer(kans.parameters.to_numpy(), mlps.parameters.to_numpy())
    nearest = np.abs(np.log(size_ratios)).argmin(axis=1)
    return kans.loss_median.to_numpy() < mlps.loss_median.to_numpy()[nearest]


def lead_at_every_size(table: DataFrame) -> Finding:
    wins = kan_wins(table)
    return Finding(f"{wins.sum()} of {len(wins)} KANs win", verdict(wins.all(), wins.mean() > 0.5))


def _claim(
    judge: Callable[[DataFrame], Finding], where: str, statement: str, paper: str, rule: str
) -> Claim:
    return Claim(
        where=f"III.1.1, {where}",
        statement=statement,
        paper=paper,
        rule=rule,
        runs=table1_runs,
        judge=lambda results, seeds: judge(table1(results, seeds)),
    )


_PAPER_LOSSES = spread([row.train_loss for row in TABLE_1])  # type: ignore[arg-type]
_LARGE = [row.train_loss or 0 for row in TABLE_1 if row.grid][-3:]

CLAIMS = [
    _claim(
        parameter_counts,
        "Table 1",
        "The architectures have the stated numbers of parameters.",
        f"{len(TABLE_1)} counts",
        "All are equal. Partly: most.",
    ),
    _claim(
        table_losses,
        "Table 1",
        "The architectures reach the stated training losses.",
        f"{_PAPER_LOSSES.low:.1e} to {_PAPER_LOSSES.high:.1e}",
        "Three quarters of the medians are within a factor of 3 of the paper's. Partly: half.",
    ),
    _claim(
        kan_scaling,
        "Figure 3(C)",
        "The KAN-ODE's loss falls as the fourth power of its size, until it saturates.",
        f"slope {KAN_SLOPE}",
        "Up to 240 parameters, the slope's interval holds -4 and not -2. Partly: it holds both, "
        "or the slope is steeper than -2.",
    ),
    _claim(
        mlp_scaling,
        "Figure 3(C)",
        "The neural ODE's loss falls more slowly than the square of its size.",
        f"slopes shallower than {MLP_SLOPE}",
        "The fitted slope is shallower than -2 at both depths. Partly: at one.",
    ),
    _claim(
        saturation,
        "Figure 3(C)",
        f"KANs of more than {LV_SATURATION_PARAMETERS} parameters gain little.",
        "gains of " + " and ".join(f"{_LARGE[0] / loss:.1f}" for loss in _LARGE[1:]) + " times",
        "Neither larger KAN lowers the median loss by more than 2 times. Partly: 4 times.",
    ),
    _claim(
        lead_at_every_size,
        "Figure 3(C)",
        "KAN-ODEs fit better than neural ODEs over a broad range of sizes.",
        "a picture",
        "Each KAN's median loss is below that of the MLP nearest in size. Partly: most are.",
    ),
]

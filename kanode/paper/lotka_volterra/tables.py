"""Table 1 with its scaling laws, the race of the optimisers, and the controls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pandas import DataFrame

from kanode.paper import published
from kanode.paper.lotka_volterra import measures
from kanode.paper.lotka_volterra.experiments import (
    LotkaVolterraRun,
    control_runs,
    kan_run,
    mlp_run,
    table_run,
    timed,
    with_levenberg_marquardt,
)
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.statistics import Slope, Spread, loglog_slope, spread

UNSATURATED = f"KAN, up to {published.LV_SATURATION_PARAMETERS} parameters"
MLP_FAMILIES = ["MLP, depth 2", "MLP, depth 3"]
RECIPES = ["Adam", "LM", "LM, full-size start"]  # LM is Levenberg-Marquardt.
PAPER_LOSS = published.LV_TRAIN_LOSS.kan


def table1_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [table_run(row, seed) for row in published.TABLE_1 for seed in seeds]


def table1(results: Results, seeds: range) -> DataFrame:
    """Each architecture's best training loss over the seeds, beside the paper's one value."""
    rows = []
    for row in published.TABLE_1:
        trained = results.of(table_run(row, seed) for seed in seeds)
        rows.append(
            {
                "network": "KAN" if row.grid else "MLP",
                "depth": row.depth,
                "width": row.width,
                "grid": row.grid,
                "parameters": measures.parameter_count(trained[0]),
                "paper_loss": row.train_loss,
                **_columns(trained, loss=_best_loss, last_loss=lambda each: each.stage.last_loss),
                "seeds": len(seeds),
            }
        )
    return DataFrame(rows).astype({"grid": "Int64"})


def families(table: DataFrame) -> dict[str, DataFrame]:
    """The groups of rows of Table 1 that get a scaling law each."""
    kans, mlps = table[table.network == "KAN"], table[table.network == "MLP"]
    return {
        UNSATURATED: kans[kans.parameters <= published.LV_SATURATION_PARAMETERS],
        "KAN, all": kans,
        **{name: mlps[mlps.depth == depth] for depth, name in enumerate(MLP_FAMILIES, start=2)},
    }


def slopes(table: DataFrame, column: str = "loss_median") -> dict[str, Slope]:
    groups = families(table).items()
    return {name: loglog_slope(rows.parameters, rows[column]) for name, rows in groups}


def slope_table(table: DataFrame) -> DataFrame:
    """Our slopes, the same fit to the paper's Table 1, and the paper's reference slopes."""
    fits = {"slope": slopes(table), "paper_table_slope": slopes(table, "paper_loss")}
    rows = []
    for name in families(table):
        reference = published.MLP_SLOPE if name in MLP_FAMILIES else published.KAN_SLOPE
        row: dict[str, object] = {"family": name, "paper_reference_slope": reference}
        for column, fit in fits.items():
            value, low, high, _ = fit[name]
            row |= {column: value, f"{column}_low_95": low, f"{column}_high_95": high}
        rows.append(row)
    return DataFrame(rows)


def race(seed: int) -> dict[tuple[str, str], LotkaVolterraRun]:
    """Figure 3's two networks under both optimisers, by network and recipe.

    The third recipe checks whether the scripts' tiny start weights decide the result.
    """
    runs: dict[tuple[str, str], LotkaVolterraRun] = {}
    for network, adam in {"KAN": kan_run(seed), "MLP": mlp_run(seed)}.items():
        newton = with_levenberg_marquardt(adam)
        entrants = zip(RECIPES, [adam, newton, replace(newton, init_scale=1.0)], strict=True)
        runs |= {(network, recipe): run for recipe, run in entrants}
    return runs


def sprint(seed: int) -> LotkaVolterraRun:
    """The KAN under Levenberg-Marquardt, stopped and timed at the paper's final loss."""
    return with_levenberg_marquardt(kan_run(seed), PAPER_LOSS)


def timing_runs(seeds: range) -> list[LotkaVolterraRun]:
    """All the runs whose times we quote."""
    return [run for seed in seeds for run in [*map(timed, race(seed).values()), sprint(seed)]]


def timing_table(results: Results, seeds: range) -> DataFrame:
    rows = []
    for network, recipe in race(0):
        runs = [race(seed)[network, recipe] for seed in seeds]
        columns = _columns(runs, epoch_seconds=partial(measures.epoch_seconds, results))
        rows.append({"network": network, "recipe": recipe, **columns, "seeds": len(seeds)})
    return DataFrame(rows)


def race_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [run for seed in seeds for run in race(seed).values()] + timing_runs(seeds)


def race_table(results: Results, seeds: range) -> DataFrame:
    """Times are processor seconds. One is infinite where a run never reached the paper's loss."""
    rows = []
    for network, recipe in race(0):
        runs = [race(seed)[network, recipe] for seed in seeds]
        to_paper_loss = partial(measures.seconds_to, results, loss=PAPER_LOSS)
        columns = _columns(results.of(runs), loss=_best_loss, test_loss=measures.forecast_loss)
        columns |= _columns(runs, seconds_to_paper_loss=to_paper_loss)
        rows.append({"network": network, "recipe": recipe, **columns, "seeds": len(seeds)})
    return DataFrame(rows)


def all_control_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [run for seed in seeds for run in control_runs(seed).values()]


def control_table(results: Results, seeds: range) -> DataFrame:
    rows = []
    for name in control_runs(0):
        columns = _columns(
            results.of(control_runs(seed)[name] for seed in seeds),
            early_loss=lambda each: each.details["early_best_loss"],
            loss=_best_loss,
            test_loss=measures.forecast_loss,
        )
        rows.append({"recipe": name, **columns, "seeds": len(seeds)})
    return DataFrame(rows)


def spreads(table: DataFrame, name: str) -> list[Spread]:
    """A measure's three columns, put together again."""
    columns = [f"{name}_{part}" for part in Spread._fields]
    return [Spread(*row) for row in table[columns].to_numpy()]


def _best_loss(result: Result) -> float:
    return result.loss


def _columns(by_seed: list[Any], **measured: Callable[[Any], float]) -> dict[str, float]:
    """For each measure, its median, lowest and highest value over the seeds."""
    return {
        f"{name}_{part}": value
        for name, measure in measured.items()
        for part, value in spread([measure(each) for each in by_seed])._asdict().items()
    }

"""Table 1, and how its losses fall with size: for one seed of ours, or for the paper's values."""

import math

import numpy as np
from pandas import DataFrame

from kanode.paper import published
from kanode.paper.lotka_volterra.experiments import LotkaVolterraRun, table_run
from kanode.paper.published import TABLE_1, Architecture
from kanode.paper.results import Results
from kanode.paper.statistics import loglog_slope, spread

Losses = dict[Architecture, float]

SATURATED = published.LV_SATURATION_PARAMETERS
PAPER_LOSSES = {row: row.train_loss for row in TABLE_1 if row.train_loss}
KANS, MLPS = [row for row in TABLE_1 if row.grid], [row for row in TABLE_1 if not row.grid]
SMALL, SHALLOW, DEEP = f"KAN, up to {SATURATED} parameters", "MLP, depth 2", "MLP, depth 3"
FAMILIES = {
    SMALL: [row for row in KANS if row.parameters <= SATURATED],
    "KAN, all": KANS,
    SHALLOW: [row for row in MLPS if row.depth == 2],
    DEEP: [row for row in MLPS if row.depth == 3],
}


def table1_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [table_run(row, seed) for row in TABLE_1 for seed in seeds]


def losses(results: Results, seed: int) -> Losses:
    return {row: results[table_run(row, seed)].loss for row in TABLE_1}


def slopes(by_row: Losses) -> dict[str, float]:
    return {
        name: loglog_slope([row.parameters for row in rows], [by_row[row] for row in rows])
        for name, rows in FAMILIES.items()
    }


def steeper_mlp_slope(by_row: Losses) -> float:
    return min(slopes(by_row)[name] for name in (SHALLOW, DEEP))


def gain_past_saturation(by_row: Losses) -> float:
    last, *larger = (by_row[row] for row in KANS if row.parameters >= SATURATED)
    return last / min(larger)


def share_of_kan_wins(by_row: Losses) -> float:
    def nearest(kan: Architecture) -> Architecture:
        return min(MLPS, key=lambda mlp: abs(math.log(mlp.parameters / kan.parameters)))

    return float(np.mean([by_row[kan] < by_row[nearest(kan)] for kan in KANS]))


def table1(results: Results, seeds: range) -> DataFrame:
    """Each architecture's best training loss over the seeds, beside the paper's one value."""
    by_seed = [losses(results, seed) for seed in seeds]
    return (
        DataFrame(
            {"network": "KAN" if row.grid else "MLP", **row._asdict()}
            | spread([each[row] for each in by_seed])._asdict()
            | {"seeds": len(seeds)}
            for row in TABLE_1
        )
        .astype({"grid": "Int64"})
        .rename(columns={"train_loss": "paper"})
    )


def slope_table(results: Results, seeds: range) -> DataFrame:
    """The slopes of our seeds, beside the same fit to the paper's Table 1."""
    by_seed = [slopes(losses(results, seed)) for seed in seeds]
    return DataFrame(
        {"family": name, "paper": paper, **spread([each[name] for each in by_seed])._asdict()}
        for name, paper in slopes(PAPER_LOSSES).items()
    )

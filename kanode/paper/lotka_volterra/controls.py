"""Our controls: one tuning budget for three networks, Eq. 5's Gaussians, and another optimiser."""

from dataclasses import replace

import numpy as np
from pandas import DataFrame

from kanode.paper import published
from kanode.paper.lotka_volterra import measures
from kanode.paper.lotka_volterra.experiments import (
    NETWORKS,
    TUNING_RATES,
    LotkaVolterraRun,
    contender,
    kan_run,
    printed_width_run,
    timed,
    with_levenberg_marquardt,
)
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.wording import summary

RECIPES = ["Adam", "LM", "LM, full-size start"]  # LM is Levenberg-Marquardt.
PAPER_LOSS = published.LV_TRAIN_LOSS.kan


def tuning_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [contender(name, s, rate) for s in seeds for name in NETWORKS for rate in TUNING_RATES]


def tuned_rate(network: str, results: Results, seeds: range) -> float:
    """The rate with the lowest median training loss."""
    return min(
        TUNING_RATES,
        key=lambda rate: np.median([results[contender(network, s, rate)].loss for s in seeds]),
    )


def tuning_table(results: Results, seeds: range) -> DataFrame:
    """A row for each network, rate and seed."""
    return DataFrame(
        {"network": name, "rate": rate, "chosen": rate == tuned_rate(name, results, seeds)}
        | {"seed": seed, **scores(results[contender(name, seed, rate)])}
        for name in NETWORKS
        for rate in TUNING_RATES
        for seed in seeds
    )


def lead_table(results: Results, seeds: range) -> DataFrame:
    """Each MLP's scores over the KAN's, seed by seed, with every network at its chosen rate."""
    table = tuning_table(results, seeds).query("chosen").set_index(["network", "seed"])
    table = table[["training loss", "test loss", "field error"]]
    kan, *rivals = NETWORKS
    return DataFrame(
        {"rival": rival, **(table.loc[rival] / table.loc[kan]).apply(summary)} for rival in rivals
    )


def width_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [run(seed) for run in (kan_run, printed_width_run) for seed in seeds]


def width_table(results: Results, seeds: range) -> DataFrame:
    return DataFrame(
        {"width": run.rbf_width, "seed": run.seed, **scores(results[run])}
        for run in width_runs(seeds)
    )


def scores(result: Result) -> dict[str, float]:
    return {
        "early loss": result.details.get("early_best_loss", np.nan),
        "training loss": result.loss,
        "test loss": measures.forecast_loss(result),
        "field error": measures.field_error(result.model),
    }


def race(seed: int) -> dict[tuple[str, str], LotkaVolterraRun]:
    """The three networks under both optimisers, by network and recipe.

    The third recipe checks whether the scripts' tiny start weights decide the result.
    """
    runs: dict[tuple[str, str], LotkaVolterraRun] = {}
    for network in NETWORKS:
        adam = contender(network, seed)
        newton = with_levenberg_marquardt(adam)
        entrants = zip(RECIPES, [adam, newton, replace(newton, init_scale=1.0)], strict=True)
        runs |= {(network, recipe): run for recipe, run in entrants}
    return runs


def timing_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [timed(run) for seed in seeds for run in race(seed).values()]


def timing_table(results: Results, seeds: range) -> DataFrame:
    rows = [
        (*entrant, seed, measures.epoch_seconds(results, run))
        for seed in seeds
        for entrant, run in race(seed).items()
    ]
    return DataFrame(rows, columns=["network", "recipe", "seed", "seconds for an epoch"])


def race_runs(seeds: range) -> list[LotkaVolterraRun]:
    return [run for seed in seeds for run in race(seed).values()] + timing_runs(seeds)


def race_table(results: Results, seeds: range) -> DataFrame:
    """The processor seconds are infinite where a run never reached the paper's loss."""
    return DataFrame(
        {"network": network, "recipe": recipe, "seed": seed}
        | {"training loss": results[run].loss, "test loss": measures.forecast_loss(results[run])}
        | {"seconds to the paper's loss": measures.seconds_to(results, run, PAPER_LOSS)}
        for seed in seeds
        for (network, recipe), run in race(seed).items()
    )

"""`kanode reproduce`: the paper's figures and tables."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kanode.cli.options import Jobs, Scheduler
lazy from kanode.paper import reproduce as paper


def reproduce(
    targets: Annotated[
        list[str] | None,
        Argument(metavar="[TARGETS]", help="Such as fig3 or table1. Default: all of them."),
    ] = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Train afresh instead of using the stored runs.")
    ] = False,
    seeds: Annotated[
        int | None, Option(min=1, metavar="N", help="Use N seeds. Default: as in the book.")
    ] = None,
    first_seed: Annotated[int, Option(min=0, metavar="K", help="Use the seeds from K on.")] = 0,
    quick: Annotated[
        bool, Option("--quick", help="One seed, with every run cut short. Judges no claim.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("figures"),
) -> None:
    """Make the paper's figures and tables."""
    paper.reproduce(
        targets,
        retrain=retrain,
        seeds=seeds,
        first_seed=first_seed,
        quick=quick,
        jobs=jobs,
        scheduler=scheduler,
        out=out,
    )

"""Make the paper's figures and tables: what ``kanode reproduce`` does."""

from collections.abc import Sequence
from pathlib import Path

from kanode.errors import check_choice, check_count
from kanode.files import PathLike
from kanode.paper import registry
from kanode.paper.ledger import claim_runs, ledger
from kanode.paper.outputs import write_outputs
from kanode.paper.results import Say, Unavailable, obtain, say_on_stderr

CLAIMS = "claims"


def reproduce(
    targets: Sequence[str] | None = None,
    *,
    retrain: bool = False,
    seeds: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: PathLike = "figures",
    say: Say = say_on_stderr,
) -> list[Path]:
    """Write the targets' figures and tables to `out`, and return their paths.

    Args:
        targets: Names such as "fig3", "table1" or "claims". The default is the whole paper.
        retrain: Train afresh, even where a run is stored.
        seeds: Use the seeds from 0 up to this. The default is as many as the book uses.
        jobs: The number of runs to train at once. The default is one for each core.
        scheduler: The address of a Dask cluster to train on.
        out: The folder for the outputs. New runs are stored in its ``runs`` folder.
        say: Is given each line of progress.
    """
    known = registry.targets()
    names = list(dict.fromkeys([targets] if isinstance(targets, str) else targets or []))
    for name in names:
        check_choice("The target", name, [*known, CLAIMS])
    for option, count in {"seeds": seeds, "jobs": jobs}.items():
        if count is not None:
            check_count(option, count)
    names = names or [*known, CLAIMS]
    pairs = [known[name] for name in names if name != CLAIMS]
    chosen = [(target, study.seed_range(seeds)) for study, target in pairs]
    judged = registry.studies() if CLAIMS in names else []

    runs = [run for target, each in chosen for run in target.runs(each)] + claim_runs(judged, seeds)
    results = obtain(runs, retrain=retrain, jobs=jobs, scheduler=scheduler, out=out, say=say)

    written = []
    for target, each in chosen:
        try:
            written += write_outputs(target.make(results, each), out, force=True)
        except Unavailable as obstacle:
            say(f"Skipped {target.name}. {obstacle}")
    if judged:
        written += write_outputs({"claims.csv": ledger(judged, results, seeds)}, out, force=True)
    for path in written:
        say(f"Wrote {path}")
    return written

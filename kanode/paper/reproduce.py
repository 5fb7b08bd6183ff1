"""Make the paper's figures and tables: what ``kanode reproduce`` does."""

from collections.abc import Sequence
from pathlib import Path

from kanode.errors import KanodeError, check_choice, check_count
from kanode.files import PathLike
from kanode.paper import registry
from kanode.paper.ledger import claim_runs, ledger
from kanode.paper.outputs import write_outputs
from kanode.paper.quick import LABEL, labelled, obtain_quickly
from kanode.paper.results import Say, Unavailable, obtain, say_on_stderr
from kanode.paper.seeds import seed_range

CLAIMS = "claims"


def reproduce(
    targets: Sequence[str] | None = None,
    *,
    retrain: bool = False,
    seeds: int | None = None,
    first_seed: int = 0,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: PathLike = "figures",
    say: Say = say_on_stderr,
) -> list[Path]:
    """Write the targets' figures and tables to `out`, and return their paths.

    Args:
        targets: Names such as "fig3", "table1" or "claims". The default is the whole paper.
        retrain: Train afresh, even where a run is stored.
        seeds: How many seeds to use. The default is as many as the book uses.
        first_seed: The first of them. The book's is 0.
        quick: Cut every run short, use one seed, label the outputs so, and judge no claim.
        jobs: The number of runs to train at once. The default is one for each core.
        scheduler: The address of a Dask cluster to train on.
        out: The folder for the outputs. New runs are stored in its ``runs`` folder.
        say: Is given each line of progress.
    """
    known = registry.targets()
    names = list(dict.fromkeys([targets] if isinstance(targets, str) else targets or []))
    for name in names:
        check_choice("The target", name, [*known, CLAIMS])
    check_count("first_seed", first_seed, least=0)
    for option, count in {"seeds": seeds, "jobs": jobs}.items():
        if count is not None:
            check_count(option, count)
    if quick and CLAIMS in names:
        raise KanodeError("The quick setting judges no claim. Leave out --quick, or claims.")
    claims = registry.claims() if CLAIMS in names or not (names or quick) else []
    count = seeds or (1 if quick else None)
    named = [known[name] for name in names or known if name != CLAIMS]
    chosen = [(target, seed_range(target.seeds, first_seed, count)) for target in named]

    runs = [run for target, each in chosen for run in target.runs(each)]
    runs += claim_runs(claims, first_seed, count)
    if quick:
        say(LABEL)
    get = obtain_quickly if quick else obtain
    results = get(runs, retrain=retrain, jobs=jobs, scheduler=scheduler, out=out, say=say)

    written = []
    for target, each in chosen:
        try:
            outputs = target.make(results, each)
            written += write_outputs(labelled(outputs) if quick else outputs, out, force=True)
        except Unavailable as obstacle:
            say(f"Skipped {target.name}. {obstacle}")
    if claims:
        table = ledger(claims, results, first_seed, count)
        written += write_outputs({"claims.csv": table}, out, force=True)
        say(", ".join(f"{n} {word}" for word, n in table.verdict.value_counts().items()) + ".")
    for path in written:
        say(f"Wrote {path}")
    return written

"""The ledger: every checkable claim of the paper, with a computed verdict."""

from collections.abc import Iterable

from pandas import DataFrame

from kanode.paper.results import Results, Unavailable
from kanode.paper.runs import Run
from kanode.paper.study import Study

NOT_JUDGED = "not judged"


def claim_runs(studies: Iterable[Study], seeds: int | None = None) -> list[Run]:
    pairs = ((claim, study.seed_range(seeds)) for study in studies for claim in study.claims)
    return [run for claim, chosen in pairs for run in claim.runs(chosen)]


def ledger(studies: Iterable[Study], results: Results, seeds: int | None = None) -> DataFrame:
    """One row for each claim. One whose runs this machine cannot make is not judged."""
    rows = []
    for study in studies:
        chosen = study.seed_range(seeds)
        for claim in study.claims:
            try:
                ours, verdict = map(str, claim.judge(results, chosen))
            except Unavailable as obstacle:
                ours, verdict = str(obstacle), NOT_JUDGED
            row = claim.where, claim.statement, claim.paper, ours, claim.rule, verdict, len(chosen)
            rows.append(row)
    return DataFrame(rows, columns=["where", "claim", "paper", "ours", "rule", "verdict", "seeds"])

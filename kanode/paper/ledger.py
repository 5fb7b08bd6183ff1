"""The ledger: every checkable claim of the paper, with a computed verdict."""

from collections.abc import Iterable

from pandas import DataFrame

from kanode.paper.results import Results, Unavailable
from kanode.paper.runs import Run
from kanode.paper.seeds import seed_range
from kanode.paper.statistics import spread
from kanode.paper.study import Claim
from kanode.paper.verdicts import Verdict

COLUMNS = [
    *("where", "claim", "paper", "quantity", "ours", "threshold", "verdict", "seeds"),
    *("median", "low", "high", "values", "name", "chapter", "figure"),
]


def claim_runs(claims: Iterable[Claim], first: int = 0, count: int | None = None) -> list[Run]:
    return [run for each in claims for run in each.runs_for(seed_range(each.seeds, first, count))]


def ledger(
    claims: Iterable[Claim], results: Results, first: int = 0, count: int | None = None
) -> DataFrame:
    """One row for each claim, judged on `count` seeds from `first`, or on as many as usual."""
    rows = [_row(claim, results, seed_range(claim.seeds, first, count)) for claim in claims]
    return DataFrame(rows, columns=COLUMNS)


def _row(claim: Claim, results: Results, seeds: range) -> dict[str, object]:
    threshold = claim.threshold.describe(claim.style) if claim.threshold else "none"
    row = vars(claim) | {"claim": claim.statement, "threshold": threshold}
    try:
        values, ours, verdict = claim.judge(results, seeds)
    except Unavailable as obstacle:
        return row | {"ours": str(obstacle), "verdict": str(Verdict.NOT_JUDGED), "seeds": 0}
    return (row | spread(values)._asdict()) | {
        "ours": ours,
        "verdict": str(verdict),
        "seeds": len(values) if claim.runs else 0,
        "values": "; ".join(map(claim.style, values)),
    }

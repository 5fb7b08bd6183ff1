"""Would other seeds give the same verdicts? We judge five at a time of those that are stored."""

from collections.abc import Iterable

import numpy as np
from pandas import DataFrame

from kanode.paper.results import Results
from kanode.paper.seeds import SEEDS
from kanode.paper.study import Claim
from kanode.paper.verdicts import FEWEST_SEEDS, FIRM, Verdict, verdict

DRAWS = 200


def subsets() -> dict[str, list[int]]:
    """The two halves of the seeds, and then seeds drawn with replacement."""
    halves = {"first half": SEEDS[:FEWEST_SEEDS], "second half": SEEDS[FEWEST_SEEDS:]}
    drawn = np.random.default_rng(0).choice(SEEDS, (DRAWS, FEWEST_SEEDS))
    named = halves | {f"draw {number}": seeds for number, seeds in enumerate(drawn)}
    return {name: list(seeds) for name, seeds in named.items()}


def changes(claims: Iterable[Claim], results: Results) -> DataFrame:
    """For each subset, how many firm verdicts it reverses, and how many it leaves undecided.

    Only claims with all the seeds take part: no draw from five could change their verdict.
    """
    findings = [(c, c.judge(results)) for c in claims if c.runs and c.seeds == SEEDS]
    firm = [(claim, finding) for claim, finding in findings if finding.verdict in FIRM]
    rows = {}
    for name, seeds in subsets().items():
        again = [verdict([f.values[seed] for seed in seeds], c.threshold) for c, f in firm]
        same = sum(new == old.verdict for new, (_, old) in zip(again, firm, strict=True))
        undecided = again.count(Verdict.UNDECIDED)
        rows[name] = same, undecided, len(firm) - same - undecided
    return DataFrame(rows.values(), list(rows), ["unchanged", "undecided", "reversed"])

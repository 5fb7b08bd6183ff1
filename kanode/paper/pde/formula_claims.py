"""The paper's claims about the formulas for source terms. They are judged before any refit."""

import math

from kanode.dynamics.formula import parse_formula
from kanode.paper import published
from kanode.paper.pde.formulas import PUBLISHED, front, of_right_form, search
from kanode.paper.pde.problems import ALLEN_CAHN_SOURCE, FISHER, HiddenSource
from kanode.paper.pde.sources import coefficient_error
from kanode.paper.results import Results
from kanode.paper.statistics import spread
from kanode.paper.study import Claim, Finding, verdict


def _formula_claim(problem: HiddenSource, where: str, statement: str) -> Claim:
    theirs = coefficient_error(parse_formula(PUBLISHED[problem]), problem)

    def judge(results: Results, seeds: range) -> Finding:
        rows = [of_right_form(front(problem, results, seed), problem) for seed in seeds]
        errors = [coefficient_error(row.formula, problem) if row else math.inf for row in rows]
        median, found = spread(errors).median, [each for each in errors if each < math.inf]
        ours = f"the true form on {len(found)} of {len(seeds)} seeds"
        ours += f", off by {spread(found):.3%}" if found else ""
        return Finding(ours, verdict(median <= 2 * theirs, median <= 0.05))

    return Claim(
        where=where,
        statement=statement,
        paper=f"{PUBLISHED[problem]}, off by {theirs:.3%}",
        rule=(
            "PySR's front holds a formula with just the true terms, and the median of its largest "
            "coefficient error is at most twice the paper's; partly at most 5%."
        ),
        runs=lambda seeds: [search(problem, seed) for seed in seeds],
        judge=judge,
    )


def _judge_knee(results: Results, seeds: range) -> Finding:
    drops, gains = [], []
    for seed in seeds:
        rows = front(ALLEN_CAHN_SOURCE, results, seed).rows
        up_to_7, up_to_9, up_to_13 = (
            min(row.loss for row in rows if row.complexity <= most) for most in (7, 9, 13)
        )
        drops.append(up_to_7 / up_to_9)
        gains.append(up_to_9 / up_to_13)
    drop, gain = spread(drops), spread(gains)
    tests = drop.median >= 1000, gain.median <= 2
    ours = f"falls {drop:,.0f} times, then {gain:.2f} times"
    return Finding(ours, verdict(all(tests), any(tests)))


_LOSSES = {size: loss for size, loss, _ in published.TABLE_C1}
EQ_18 = _formula_claim(FISHER, "Eq. 18", "Symbolic regression recovers the logistic source term.")
EQ_C5 = _formula_claim(
    ALLEN_CAHN_SOURCE, "Eq. C5", "Symbolic regression recovers the cubic source."
)
TABLE_C1 = Claim(
    where="Table C1",
    statement="The front's loss collapses at complexity 9, and longer formulas add nothing.",
    paper=f"falls {_LOSSES[7] / _LOSSES[9]:,.0f} times, then {_LOSSES[9] / _LOSSES[13]:.2f} times",
    rule=(
        "The median loss falls at least 1,000 times from complexity 7 to 9, and at most 2 times "
        "from 9 to 13; partly if one of these holds."
    ),
    runs=lambda seeds: [search(ALLEN_CAHN_SOURCE, seed) for seed in seeds],
    judge=_judge_knee,
)

"""The claims about hidden source terms: Section III.2 and Appendix C.1."""

from functools import partial

from kanode.paper import published
from kanode.paper.laws import coefficient_error, parsed
from kanode.paper.pde.problems import ALLEN_CAHN_SOURCE, FISHER, HiddenSource
from kanode.paper.pde.sources import PUBLISHED, law_search, paper_run
from kanode.paper.pysr_runs import pareto_tables
from kanode.paper.results import Results
from kanode.paper.study import Claim
from kanode.paper.verdicts import AGREES, FAR, FITS, LOSS_FACTOR, Threshold
from kanode.paper.wording import percentage, plain, scientific

_claim = partial(Claim, chapter="hidden-sources")


def _field_claim(problem: HiddenSource, **words: str) -> Claim:
    def error(results: Results, seed: int) -> float:
        return paper_run(problem, seed).field_error(results[paper_run(problem, seed)])

    return _claim(
        paper="a plot",
        quantity="Relative error of the field",
        measure=error,
        style=percentage,
        threshold=Threshold(most=FITS),
        runs=lambda seed: [paper_run(problem, seed)],
        **words,  # type: ignore[arg-type]
    )


def _formula_claim(problem: HiddenSource, **words: str) -> Claim:
    return _claim(
        paper=percentage(
            coefficient_error(parsed(PUBLISHED[problem]), parsed({"u": problem.source}))
        ),
        quantity="Largest error of a coefficient",
        measure=lambda results, seed: law_search(problem, seed).error(results),
        style=percentage,
        threshold=Threshold(most=AGREES),
        runs=lambda seed: [law_search(problem, seed)],
        **words,  # type: ignore[arg-type]
    )


def collapse(losses: dict[int, float]) -> float:
    """The least loss up to complexity 7, over the least up to 9."""
    up_to_7, up_to_9 = (min(x for size, x in losses.items() if size <= most) for most in (7, 9))
    return up_to_7 / up_to_9


def our_collapse(results: Results, seed: int) -> float:
    rows = pareto_tables(results[law_search(ALLEN_CAHN_SOURCE, seed)])["u"].rows
    return collapse({row.complexity: row.loss for row in rows})


CLAIMS = [
    _field_claim(
        FISHER,
        name="fisher-field",
        where="Figure 5",
        statement=f"One curve fits Fisher-KPP's field in {published.FISHER_EPOCHS:,} epochs.",
        figure="fig-fisher",
    ),
    _formula_claim(
        FISHER,
        name="eq-18",
        where="Eq. 18",
        statement="Symbolic regression recovers the logistic source term.",
        figure="eq-18-table",
    ),
    _field_claim(
        ALLEN_CAHN_SOURCE,
        name="allen-cahn-field",
        where="Figure C1",
        statement="One curve reconstructs Allen-Cahn's field.",
        figure="fig-allen-cahn-source",
    ),
    _claim(
        name="allen-cahn-loss",
        where="Appendix C.1",
        statement=f"Adam takes that model to this loss in {published.ALLEN_CAHN_EPOCHS:,} epochs.",
        paper=scientific(published.ALLEN_CAHN_TARGET_LOSS),
        quantity="Best training loss",
        measure=lambda results, seed: results[paper_run(ALLEN_CAHN_SOURCE, seed)].loss,
        style=scientific,
        threshold=Threshold(most=LOSS_FACTOR * published.ALLEN_CAHN_TARGET_LOSS),
        runs=lambda seed: [paper_run(ALLEN_CAHN_SOURCE, seed)],
        figure="fig-allen-cahn-source",
    ),
    _claim(
        name="table-c1",
        where="Table C1",
        statement="The loss of the best formula collapses at complexity 9.",
        paper=plain(collapse({size: loss for size, loss, _ in published.TABLE_C1})),
        quantity="The loss at complexity 7 over that at 9",
        measure=our_collapse,
        threshold=Threshold(least=FAR),
        runs=lambda seed: [law_search(ALLEN_CAHN_SOURCE, seed)],
        figure="table-c1",
    ),
    _formula_claim(
        ALLEN_CAHN_SOURCE,
        name="eq-c5",
        where="Eq. C5",
        statement="Symbolic regression recovers the cubic source.",
        figure="eq-c5-table",
    ),
]

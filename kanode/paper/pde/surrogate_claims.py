"""The claims about surrogates: Section III.3 and Appendix C.2."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kanode.data.trajectory import Trajectory
from kanode.paper.pde.problems import ALLEN_CAHN, BURGERS, SCHRODINGER, Snapshots
from kanode.paper.pde.surrogates import Surrogate, paper_run, seeds_of
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.study import Claim
from kanode.paper.verdicts import AGREES, FAR, FITS, Threshold
from kanode.paper.wording import long_range_percentage, percentage, plain
from kanode.plots.fields import relative_error

SHOCK_WIDTH = 0.11  # Five points lie this near to the shock.


def worst_time_error(run: Surrogate, result: Result) -> float:
    t = run.problem.fine_times
    truth = run.problem.solve(t)
    return relative_error(run.predict(result, truth[0], t), truth, axis=1).max()


def shock_error(run: Surrogate, result: Result) -> float:
    unseen, near = run.problem.unseen, np.abs(run.problem.x) < SHOCK_WIDTH
    return relative_error(run.predict(result, unseen.y[0], unseen.t)[1:, near], unseen.y[1:, near])


def late_error(run: Surrogate, result: Result) -> float:
    t = np.array([0, 1.5, 2.0])
    return run.error(result, Trajectory(t, run.problem.solve(t)))


def _claims_on(problem: Snapshots) -> Callable[..., Claim]:
    def claim(score: Callable[[Surrogate, Result], float], **settings: object) -> Claim:
        def measure(results: Results, seed: int) -> float:
            return score(paper_run(problem, seed), results[paper_run(problem, seed)])

        return partial(
            Claim,
            paper="a plot",
            measure=measure,
            style=percentage,
            threshold=Threshold(most=AGREES),
            runs=lambda seed: [paper_run(problem, seed)],
            seeds=seeds_of(problem),
            chapter=problem.name,
            figure=f"fig-{problem.name}",
        )(**settings)  # type: ignore[arg-type]

    return claim


_burgers, _schrodinger, _allen_cahn = map(_claims_on, [BURGERS, SCHRODINGER, ALLEN_CAHN])

CLAIMS = [
    _burgers(
        Surrogate.training_error,
        name="burgers-fit",
        where="Figure 6(C)",
        statement="The Burgers surrogate fits its five snapshots.",
        quantity="Relative error at the training times",
        threshold=Threshold(most=FITS),
    ),
    _burgers(
        Surrogate.unseen_error,
        name="burgers-unseen",
        where="Figure 6(D)",
        statement="The Burgers surrogate infers the profiles at the unseen times.",
        quantity="Relative error at t = 0.2, 0.4, ..., 1",
    ),
    _burgers(
        shock_error,
        name="burgers-shock",
        where="Figure 6(D)",
        statement="The Burgers surrogate infers the shock too.",
        quantity="Relative error at the unseen times, within 0.1 of the shock",
    ),
    _schrodinger(
        Surrogate.training_error,
        name="schrodinger-fit",
        where="III.3.2",
        statement="The Schrödinger surrogate fits its eight snapshots.",
        quantity="Relative error at the training times",
        threshold=Threshold(most=FITS),
    ),
    _schrodinger(
        worst_time_error,
        name="schrodinger-always",
        where="Figure 7",
        statement="The Schrödinger surrogate agrees with the true wave field at all times.",
        quantity="Relative error at the worst time",
        figure="fig-schrodinger-errors",
    ),
    _allen_cahn(
        Surrogate.unseen_error,
        name="allen-cahn-unseen",
        where="Figure C2(C)",
        statement="From five snapshots, the Allen-Cahn surrogate matches the field.",
        quantity="Relative error at t = 0.2, 0.4, ..., 1",
    ),
    _allen_cahn(
        lambda run, result: run.unseen_error(result) / run.training_error(result),
        name="allen-cahn-pattern",
        where="Figure C2(D)",
        statement="Its error is near zero at the snapshots, and grows between them.",
        quantity="The error at the unseen times over that at the snapshots",
        style=plain,
        threshold=Threshold(least=FAR),
    ),
    _allen_cahn(
        late_error,
        name="allen-cahn-late",
        where="Appendix C.2",
        statement="It cannot be relied on at t = 1.5 or 2.",
        paper="inferred, not measured",
        quantity="Relative error at those times",
        style=long_range_percentage,
        threshold=Threshold(least=AGREES),
        figure="fig-allen-cahn-structure",
    ),
]

"""The paper's claims about PDEs, and the rules that judge them. All use the paper's recipe.

Where the paper says only "accurate" or "strong agreement", we ask for a relative L2 error of 1% on
the training data and 5% elsewhere, which is about what the eye can see in a plot. Four times as
much counts as partly. Every rule applies to the median over the seeds.
"""

from collections.abc import Callable

import numpy as np

from kanode.data.trajectory import Trajectory
from kanode.paper import published
from kanode.paper.pde import sources, surrogates
from kanode.paper.pde.architectures import BURGERS_ADAM, FISHER_LM, Sweep
from kanode.paper.pde.problems import (
    ALLEN_CAHN,
    ALLEN_CAHN_SOURCE,
    BURGERS,
    FISHER,
    SCHRODINGER,
    Snapshots,
)
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.statistics import spread
from kanode.paper.study import Claim, Finding, verdict
from kanode.plots.fields import relative_error

FITS, AGREES, PARTLY = 0.01, 0.05, 4

Score = Callable[[surrogates.Surrogate, Result], float]


def _within(errors: list[float], limit: float) -> Finding:
    error = spread(errors)
    return Finding(f"{error:.2%}", verdict(error.median <= limit, error.median <= PARTLY * limit))


def _rule(what: str, limit: float) -> str:
    return f"{what} at most {limit:.0%}; partly at most {PARTLY * limit:.0%}."


def _scores(problem: Snapshots, score: Score, results: Results, seeds: range) -> list[float]:
    runs = [surrogates.paper_run(problem, seed) for seed in seeds]
    return [score(run, results[run]) for run in runs]


def _surrogate_claim(
    problem: Snapshots, where: str, statement: str, what: str, score: Score, limit: float
) -> Claim:
    def judge(results: Results, seeds: range) -> Finding:
        ours, outcome = _within(_scores(problem, score, results, seeds), limit)
        if problem == SCHRODINGER:
            ours += f" after {surrogates.ADAM[problem.name].epochs:,} epochs, and still improving"
        return Finding(ours, outcome)

    return Claim(
        where=where,
        statement=statement,
        paper="shown in a plot",
        rule=_rule(what, limit),
        runs=lambda seeds: [surrogates.paper_run(problem, seed) for seed in seeds],
        judge=judge,
    )


def _training_error(run: surrogates.Surrogate, result: Result) -> float:
    return run.error(result, run.problem.data)


def _errors_in_time(run: surrogates.Surrogate, result: Result) -> np.ndarray:
    t = run.problem.fine_times
    truth = run.problem.solve(t)
    return relative_error(run.predict(result, truth[0], t), truth, axis=1)


def _shock_error(run: surrogates.Surrogate, result: Result) -> float:
    unseen, near = run.problem.unseen, np.abs(run.problem.x) < 0.11
    return relative_error(run.predict(result, unseen.y[0], unseen.t)[1:, near], unseen.y[1:, near])


def _late_error(run: surrogates.Surrogate, result: Result) -> float:
    t = np.array([0, 1.5, 2.0])
    return run.error(result, Trajectory(t, run.problem.solve(t)))


def _field_claim(problem: sources.HiddenSource, where: str, statement: str) -> Claim:
    def runs(seeds: range) -> list[sources.SourceRun]:
        return [sources.paper_run(problem, seed) for seed in seeds]

    return Claim(
        where=where,
        statement=statement,
        paper="shown in a plot",
        rule=_rule("Relative L2 error of the field", FITS),
        runs=runs,
        judge=lambda results, seeds: _within(
            [r.field_error(results[r]) for r in runs(seeds)], FITS
        ),
    )


def _judge_early_stop(results: Results, seeds: range) -> Finding:
    stages = [results[sources.paper_run(ALLEN_CAHN_SOURCE, seed)].stage for seed in seeds]
    losses, epochs = spread([s.best_loss for s in stages]), spread([s.epoch_count for s in stages])
    ratio = losses.median / published.ALLEN_CAHN_TARGET_LOSS
    return Finding(f"{losses:.1e} after {epochs:,.0f} epochs", verdict(ratio <= 2, ratio <= 10))


def _judge_error_pattern(results: Results, seeds: range) -> Finding:
    runs = [surrogates.paper_run(ALLEN_CAHN, seed) for seed in seeds]
    ratio = spread([r.unseen_error(results[r]) / _training_error(r, results[r]) for r in runs])
    worst = spread([ALLEN_CAHN.fine_times[_errors_in_time(r, results[r]).argmax()] for r in runs])
    tests = ratio.median >= 5, worst.median >= 0.7
    ours = f"{ratio:,.0f} times as large between snapshots; largest at t = {worst:.2f}"
    return Finding(ours, verdict(all(tests), any(tests)))


def _judge_extrapolation(results: Results, seeds: range) -> Finding:
    error = spread(_scores(ALLEN_CAHN, _late_error, results, seeds))
    return Finding(f"{error:.0%}", verdict(error.median > AGREES))


def _judge_counts(results: Results, seeds: range) -> Finding:
    rows = [(sweep, row) for sweep in (FISHER_LM, BURGERS_ADAM) for row in sweep.rows]
    equal = sum(len(s.run(row, 0).untrained().get_vector()) == row.parameters for s, row in rows)
    return Finding(f"{equal} of {len(rows)} equal, with 41 points", verdict(equal == len(rows)))


def _small_claim(sweep: Sweep) -> Claim:
    rows = [row for row in sweep.rows if row.width == 1 and row.grid in (3, 5)]

    def judge(results: Results, seeds: range) -> Finding:
        losses = {row.grid: sweep.losses(row, results, seeds) for row in rows}
        below = [each.median < published.SMALL_KAN_LOSS for each in losses.values()]
        ours = "; ".join(f"grid {grid}: {each:.1e}" for grid, each in losses.items())
        return Finding(f"{ours} ({sweep.method})", verdict(all(below), any(below)))

    return Claim(
        where="Appendix B",
        statement=f"{sweep.equation}: at most one hidden node and 3 to 5 grid points are enough.",
        paper=f"loss below {published.SMALL_KAN_LOSS:.0e}",
        rule="Grids 3 and 5 both get below the paper's loss; partly if one does.",
        runs=lambda seeds: [run for row in rows for run in sweep.runs_of(row, seeds)],
        judge=judge,
    )


def _slope_claim(sweep: Sweep) -> Claim:
    def judge(results: Results, seeds: range) -> Finding:
        slopes = [sweep.slope(rows, results, seeds).value for rows in sweep.families().values()]
        near = np.abs(np.array(slopes) - published.KAN_SLOPE) <= 1
        steep = np.array(slopes) <= published.MLP_SLOPE
        each = ", ".join(f"{slope:.1f}" for slope in slopes)
        overall = sweep.slope(sweep.rows, results, seeds)
        ours = f"by family {each}; overall {overall:.1f} ({sweep.method})"
        return Finding(ours, verdict(near.mean() > 0.5, steep.mean() >= 0.5))

    return Claim(
        where="Figure B1",
        statement=f"{sweep.equation}: the loss mostly falls as the fourth power of the size.",
        paper=f"slope {published.KAN_SLOPE}",
        rule=(
            "A family is one depth and width, with growing grid. Most families have a slope from "
            "-5 to -3; partly if at least half are -2 or steeper."
        ),
        runs=sweep.runs,
        judge=judge,
    )


FISHER_FIELD = _field_claim(
    FISHER,
    "Figure 5",
    f"Fisher-KPP: one curve reconstructs the field after {published.FISHER_EPOCHS:,} epochs.",
)
SURROGATES = [
    _surrogate_claim(
        BURGERS,
        "Figure 6(C)",
        "The Burgers surrogate fits its five snapshots.",
        "Relative L2 error at the training times",
        _training_error,
        FITS,
    ),
    _surrogate_claim(
        BURGERS,
        "Figure 6(D)",
        "It infers the profiles at the unseen times.",
        "Relative L2 error at t = 0.2, 0.4, ..., 1",
        surrogates.Surrogate.unseen_error,
        AGREES,
    ),
    _surrogate_claim(
        BURGERS,
        "Figure 6(D)",
        "It does so at the shock too.",
        "Relative L2 error at the unseen times, within 0.1 of the shock,",
        _shock_error,
        AGREES,
    ),
    _surrogate_claim(
        SCHRODINGER,
        "Section III.3.2",
        "The Schrödinger surrogate fits its eight snapshots.",
        "Relative L2 error at the training times",
        _training_error,
        FITS,
    ),
    _surrogate_claim(
        SCHRODINGER,
        "Figure 7",
        "It agrees with the true wave field at all times.",
        "Relative L2 error at the worst time",
        lambda run, result: _errors_in_time(run, result).max(),
        AGREES,
    ),
]
ARCHITECTURES = [
    Claim(
        where="Table B1",
        statement="The 29 architectures have these numbers of parameters.",
        paper=f"{FISHER_LM.rows[0].parameters} to {BURGERS_ADAM.rows[-1].parameters:,}",
        rule="Every count is equal.",
        runs=lambda seeds: [],
        judge=_judge_counts,
    ),
    *(make(sweep) for make in (_small_claim, _slope_claim) for sweep in (FISHER_LM, BURGERS_ADAM)),
]
ALLEN_CAHN_FIELD = [
    _field_claim(
        ALLEN_CAHN_SOURCE, "Figure C1", "One learned curve reconstructs Allen-Cahn's field."
    ),
    Claim(
        where="Appendix C.1",
        statement="Adam brings that model down to the loss at which it is stopped.",
        paper=f"{published.ALLEN_CAHN_TARGET_LOSS:.0e} after about "
        f"{published.ALLEN_CAHN_EPOCHS:,} epochs",
        rule="By the paper's epoch, the best loss is within 2 times its loss; partly 10 times.",
        runs=lambda seeds: [sources.paper_run(ALLEN_CAHN_SOURCE, seed) for seed in seeds],
        judge=_judge_early_stop,
    ),
]
ALLEN_CAHN_SURROGATE = [
    _surrogate_claim(
        ALLEN_CAHN,
        "Figure C2(C)",
        "From five snapshots, the Allen-Cahn surrogate matches the field.",
        "Relative L2 error at t = 0.2, 0.4, ..., 1",
        surrogates.Surrogate.unseen_error,
        AGREES,
    ),
    Claim(
        where="Figure C2(D)",
        statement="Its error vanishes at the snapshots, grows between them and peaks late.",
        paper="shown in a plot",
        rule=(
            "The error at the unseen times is at least 5 times that at the snapshots, and it is "
            "largest at t = 0.7 or later; partly if one of these holds."
        ),
        runs=lambda seeds: [surrogates.paper_run(ALLEN_CAHN, seed) for seed in seeds],
        judge=_judge_error_pattern,
    ),
    Claim(
        where="Appendix C.2",
        statement="It cannot be relied on at t = 1.5 or 2.",
        paper="inferred, not measured",
        rule=f"Relative L2 error at those times above {AGREES:.0%}.",
        runs=lambda seeds: [surrogates.paper_run(ALLEN_CAHN, seed) for seed in seeds],
        judge=_judge_extrapolation,
    ),
]

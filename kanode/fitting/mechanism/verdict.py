"""What a fit of constants has found, and what it must confess."""

from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.mechanism.combinations import pinned_combinations
from kanode.fitting.mechanism.correlation import widenings
from kanode.fitting.mechanism.intervals import NORMAL, Profiles
from kanode.fitting.mechanism.noise_model import describe_noise
from kanode.fitting.mechanism.solution import Solution
from kanode.fitting.mechanism.task import Task
from kanode.fitting.thresholds.mechanism import SEARCH, VERDICT
from kanode.model.findings import Findings, label_in_run


class Reported(NamedTuple):
    """An unknown that the user hears about."""

    position: int  # Among the unknowns.
    value: float
    low: float
    high: float

    @property
    def error(self) -> float:
        """A standard error such that 1.96 of them, each way, span the whole interval."""
        return max(self.value - self.low, self.high - self.value) / NORMAL

    @property
    def is_loose(self) -> bool:
        return self.error > VERDICT.loose * abs(self.value)


def findings_of(solution: Solution, rivals: list[Solution]) -> Findings:
    task, profiles = solution.task, Profiles(solution)
    labels = _labels(task, profiles.box.free)
    own = [index for index in labels if index >= len(task.shared)]
    is_many = len(task.runs) > VERDICT.profiled_runs
    widths = _widths(solution, labels, own[len(task.states) :] if is_many else [])
    reported = {
        label: Reported(
            index,
            float(solution.unknowns[index]),
            *profiles.interval(index, widths[index], follow=not (is_many and index in own)),
        )
        for index, label in labels.items()
    }
    fixed = [name for name in task.shared if task.given[name].fixed]
    starts = task.starts(solution.unknowns)[task.opening]
    hidden_starts = {
        label_in_run(f"{name}(0)", run, len(task.runs))
        for name in task.settings.names
        for run in range(len(task.runs))
    }
    constants = {name: each for name, each in reported.items() if name not in hidden_starts}

    loose = [name for name, each in constants.items() if each.is_loose]
    combinations = {}
    if loose and np.isfinite(solution.variance):
        names = {i: label for i, label in labels.items() if not (is_many and i in own)}
        indices = [
            each.position for each in reported.values() if each.is_loose and each.position in names
        ]
        combinations = pinned_combinations(profiles, names, indices, max(widths.values()))
    twins = _twins(rivals, {name: reported[name] for name in task.shared if name in reported})
    limits = task.box(solution.freedom._replace(signs=True))
    at_bound = [
        name
        for name, each in reported.items()
        if each.value in (limits.low[each.position], limits.high[each.position])
    ]
    noise = describe_noise(solution.noise, task.data, task.runs[0].names)
    if max(widths.values(), default=1) > 1:
        noise += ", and correlated from row to row"
    return Findings(
        standard_errors={name: each.error for name, each in constants.items()}
        | dict.fromkeys(fixed, 0.0),
        intervals={name: (each.low, each.high) for name, each in reported.items()},
        noise=noise,
        misfit=solution.misfit,
        twins=twins,
        combinations=combinations,
        fixed=fixed,
        at_bound=at_bound,
        per_run={name: starts[:, task.states.index(name)].tolist() for name in task.per_run},
        cautions=[
            *_on_the_solve(solution),
            *_on_loose([name for name in loose if name not in at_bound], combinations),
            *_on_twins(twins),
            *_on_bounds(at_bound),
        ],
    )


def misfit_caution(ratio: float | None) -> list[str]:
    return [
        f"The form does not fit the data: the residuals are about {ratio:.0f} times the noise. "
        "A term, a state or an input is missing or wrong, or the noise drifts. The constants "
        "describe only the nearest curve of this form."
    ] if ratio else []  # fmt: skip


def _labels(task: Task, free: Array) -> dict[int, str]:
    """By index, the fitted constants, and then each run's hidden starts and own constants."""
    labels, indices = dict(enumerate(task.shared)), task.starts(np.arange(len(free)))
    for run, row in enumerate(indices[task.opening]):
        for index, name in list(zip(row, task.states, strict=True))[task.measured :]:
            label = f"{name}(0)" if name in task.settings.names else name
            labels[int(index)] = label_in_run(label, run, len(task.runs))
    return {index: label for index, label in labels.items() if free[index]}


def _widths(solution: Solution, labels: dict[int, str], skipped: list[int]) -> dict[int, float]:
    """The widening for correlated errors. The `skipped` unknowns take the largest of the rest."""
    judged = sorted(set(labels) - set(skipped))
    factors = widenings(solution, np.array(judged)).tolist() if judged else []
    return dict.fromkeys(skipped, max(factors, default=1.0)) | dict(
        zip(judged, factors, strict=True)
    )


def _twins(rivals: list[Solution], best: dict[str, Reported]) -> list[dict[str, float]]:
    """The rivals that lie outside the intervals, and so in another valley."""
    twins: list[dict[str, float]] = []
    for rival in rivals:
        values = {name: float(rival.unknowns[each.position]) for name, each in best.items()}
        outside = [
            name
            for name, each in best.items()
            if not each.low <= values[name] <= each.high and _differ(values[name], each.value)
        ]
        if outside and all(any(_differ(values[n], twin[n]) for n in outside) for twin in twins):
            twins.append(values)
    return twins


def _differ(one: float, other: float) -> bool:
    return abs(one - other) > SEARCH.distinct * abs(other)


def _on_the_solve(solution: Solution) -> list[str]:
    if solution.task.is_whole:
        return []
    return [
        "The solution is chaotic, so the constants were fitted to short pieces of the data, each "
        "from its own start. No single simulation can follow the whole run."
    ]


def _on_loose(loose: list[str], combinations: dict[str, tuple[float, float]]) -> list[str]:
    if not loose:
        return []
    shown = ", ".join(loose[: VERDICT.most_combined]) + ", ..." * (
        len(loose) > VERDICT.most_combined
    )
    text = f"The data do not pin down {shown}: the standard error is more than half the value."
    if not combinations:
        return [f"{text} Fix what you know, or measure more states or other runs."]
    pinned = [f"{name} = {x:.4g} ± {error:.2g}" for name, (x, error) in combinations.items()]
    return [f"{text} They pin down only {'; '.join(pinned)}."]


def _on_twins(twins: list[dict[str, float]]) -> list[str]:
    return [
        "A twin solution fits about as well: "
        + ", ".join(f"{name} = {value:.4g}" for name, value in twin.items())
        + ". The data cannot tell them apart; guesses or bounds choose between them."
        for twin in twins
    ]


def _on_bounds(names: list[str]) -> list[str]:
    if not names:
        return []
    return [f"The fit of {', '.join(names)} ended at a bound; the data pull beyond it."]

"""The last fit: whole solves at full accuracy, weighted by the noise that the residuals show."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from kanode.data.trajectory import Array
from kanode.errors import OutOfSteps, SolveError
from kanode.fitting.mechanism.descent import Box, descend
from kanode.fitting.mechanism.measurements import Weighted
from kanode.fitting.mechanism.misfit import exceeds_given_errors, is_close, misfit_of
from kanode.fitting.mechanism.noise_model import Noise, likeliest_noise, resolution_of
from kanode.fitting.mechanism.normal_equations import NormalEquations, stretches
from kanode.fitting.mechanism.problem import Problem
from kanode.fitting.mechanism.task import Freedom, Task
from kanode.fitting.thresholds.mechanism import DESCENT, VERDICT


@dataclass(frozen=True)
class Solution:
    task: Task
    problem: Problem
    unknowns: Array
    freedom: Freedom
    strays: tuple[int, ...]  # The values that are left out as outliers.
    noise: Noise
    obstacle: SolveError | None = None

    @cached_property
    def box(self) -> Box:
        return self.task.box(self.freedom)

    @cached_property
    def counted(self) -> Array:
        counted = self.task.counted(self.freedom)
        counted[list(self.strays)] = False
        return counted

    @cached_property
    def resolution(self) -> Array:
        return resolution_of(self.task.data, self.problem.solver.rtol)

    @cached_property
    def score(self) -> Weighted:
        return self.noise.weighted(self.task.data, self.counted, self.resolution)

    @cached_property
    def solved(self) -> Array:
        return self.problem.solved(self.unknowns)

    @cached_property
    def residuals(self) -> Array:
        """In units of the noise, even for the values that do not count."""
        return (self.solved - self.task.data.values) / self.noise.sizes

    @cached_property
    def loss(self) -> float:
        return float(np.sum(self.residuals[self.counted] ** 2)) + self.score.floor

    @cached_property
    def equations(self) -> NormalEquations:
        return self.problem.linearised(self.unknowns, self.score)

    @cached_property
    def degrees(self) -> int:
        """Of freedom: the values that are left over to judge the noise by."""
        return int(self.counted.sum() - self.box.free.sum())

    @cached_property
    def leverages(self) -> Array:
        """For each value, how far the fit would follow it if it moved by one."""
        covariances = self.equations.covariances(self.box.free)
        return np.concatenate(
            [
                np.einsum("ij,ij->i", jacobian[part] @ covariances[run], jacobian[part])
                for runs, _, jacobian in self.problem.blocks(self.unknowns, self.score)
                for run, part in stretches(runs)
            ]
        ).clip(0, 1)

    @cached_property
    def trusts_given_errors(self) -> bool:
        return self.noise.form is None and not exceeds_given_errors(self.loss, max(self.degrees, 1))

    @cached_property
    def variance(self) -> float:
        """Of the residuals. It would be one if the sizes of the noise were exact."""
        if self.trusts_given_errors or not self.noise.is_resolved:
            return 1.0
        return self.loss / self.degrees if self.degrees > 0 else np.inf

    @cached_property
    def misfit(self) -> float | None:
        """How many times the noise the residuals are, if the form does not fit."""
        data = self.task.data
        if is_close(data, self.solved, self.counted, VERDICT.negligible):
            return None
        if self.noise.form is None and VERDICT.misfit**2 < self.variance < np.inf:
            return float(np.sqrt(self.variance))
        return misfit_of(data, self.residuals, self.counted)

    @property
    def is_convincing(self) -> bool:
        return not self.misfit and is_close(self.task.data, self.solved, self.counted)

    def deviance(self, counted: Array) -> float:
        """On these values, for comparing fits that count different ones."""
        data, kind = self.task.data, self.task.settings.noise
        return likeliest_noise(data, self.solved, counted, self.resolution, kind).deviance


def first_solution(task: Task, unknowns: Array, freedom: Freedom) -> Solution:
    """These unknowns as they are, on a problem that is accurate enough for their noise."""
    data, paths = task.data, task.rough().paths(unknowns)
    sizes, solved = abs(paths).max(axis=0), paths[data.rows, data.states]
    resolution = resolution_of(data, VERDICT.solver.rtol)
    noise = likeliest_noise(data, solved, task.counted(freedom), resolution, task.settings.noise)
    relative = noise.sizes / np.maximum(abs(data.values), data.floors[data.states])
    problem = task.exact(sizes, float(np.quantile(relative, 0.1)))
    return Solution(task, problem, unknowns, freedom, (), noise)


def settle(solution: Solution) -> Solution:
    """Fit, judge the noise, and fit again until the weights stand still."""
    task, problem = solution.task, solution.problem
    for _ in range(VERDICT.reweightings):
        found = descend(problem, solution.score, solution.box, solution.unknowns, DESCENT.final)
        solution = replace(solution, unknowns=found.unknowns, obstacle=found.obstacle)
        judged = solution.solved, solution.counted, solution.resolution
        noise = likeliest_noise(task.data, *judged, task.settings.noise, solution.leverages)
        changes = np.log(noise.sizes / solution.noise.sizes)[solution.counted]
        solution = replace(solution, noise=noise)
        if np.ptp(changes) < VERDICT.settled:
            break
    return solution


def with_starts_freed(solution: Solution) -> Solution:
    """The solution with its prepared starts fitted too, if the data clearly speak against them."""
    count = np.isfinite(solution.task.prepared).sum()
    if solution.freedom.starts or not count:
        return solution
    freed = replace(solution, freedom=solution.freedom._replace(starts=True))
    price, gradient = (
        VERDICT.clearly_better + VERDICT.per_start * count,
        solution.equations.gradient,
    )
    foretold = gradient @ solution.equations.inverse_times(gradient, freed.box.free)
    if foretold < solution.variance * price / 4:
        return solution
    freed = settle(freed)
    gain = solution.deviance(solution.counted) - freed.deviance(solution.counted)
    return freed if gain * solution.degrees / solution.counted.sum() > price else solution


def with_values_restored(solution: Solution, task: Task) -> Solution | None:
    """The solution to data that still have their spikes, if the mechanism explains those."""
    if not solution.task.is_whole:
        return None
    with suppress(SolveError):
        restored = settle(first_solution(task, solution.unknowns, solution.freedom))
        rise = solution.problem.loss(restored.unknowns, solution.score) - solution.loss
        is_harmless = rise < VERDICT.outlier**2 * solution.variance and not restored.misfit
        errors = (restored.solved - task.data.values) / task.data.sizes[task.data.states]
        is_met = abs(errors).max() < VERDICT.pinned
        return restored if is_harmless and is_met else None
    return None


def refuse_if_limited(solution: Solution) -> None:
    """A fit that stopped only because the solver gave up is the solver's answer, not the data's."""
    if not isinstance(solution.obstacle, OutOfSteps):
        return
    gradient, box, unknowns = solution.equations.gradient, solution.box, solution.unknowns
    free = (box.low < unknowns) & (unknowns < box.high)
    if gradient @ solution.equations.inverse_times(gradient, free) > solution.variance:
        raise SolveError(
            f"The best constants lie beyond what this solver can solve. {solution.obstacle}"
        )


def without_strays(solution: Solution) -> Solution:
    """The solution without the few values that lie far outside the noise, if that mends it."""
    trial, shrinkages = solution, dict[int, float]()
    most = min(VERDICT.most_suspects, max(1, VERDICT.outlier_share * solution.counted.sum()))
    while len(shrinkages) < most and (suspect := _most_suspect(trial)) is not None:
        shrinkages[suspect] = np.sqrt(1 - trial.leverages[suspect])
        trial = settle(replace(trial, strays=(*trial.strays, suspect)))
    if trial is solution or trial.misfit:
        return solution
    chance = VERDICT.outlier_chance / (2 * len(trial.counted))
    limit = max(VERDICT.outlier, -stdtrit(trial.degrees, chance)) * np.sqrt(trial.variance)
    strays = [i for i, share in shrinkages.items() if share * abs(trial.residuals[i]) > limit]
    if len(strays) == len(shrinkages):
        return trial
    return settle(replace(trial, strays=(*solution.strays, *strays))) if strays else solution


def _most_suspect(solution: Solution) -> int | None:
    """The value that is furthest out, in units of the noise of the other values of its state."""
    counted, states = solution.counted, solution.task.data.states
    if not solution.noise.is_resolved or solution.degrees < VERDICT.few_values:
        return None
    squares = counted * solution.residuals**2
    others = np.bincount(states, counted)[states] - 1
    rest = (np.bincount(states, squares)[states] - squares) / others
    distances = np.where(others >= VERDICT.few_values, squares / rest, squares)
    distances = np.nan_to_num(distances / (1 - solution.leverages).clip(0.1))
    by_chance = ndtri((1 - VERDICT.confidence) / (2 * len(counted)))
    worst = int(distances.argmax())
    return worst if distances[worst] > max(VERDICT.suspect, -by_chance) ** 2 else None

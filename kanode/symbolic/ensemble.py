"""Many fits to resampled data: a band on the forecast, and how often each term appears."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy
from numpy.typing import ArrayLike
from scipy.special import ndtri
from tqdm import tqdm

from kanode.data.trajectory import Array, Data, Trajectory, as_runs, as_times
from kanode.dynamics.formula import format_formula
from kanode.dynamics.substitution import substituted
from kanode.errors import ExtrapolationWarning, KanodeError, SolveError, check_count
from kanode.fitting.outliers import without_outliers
from kanode.fitting.survey import root_mean_square, survey_of
from kanode.fitting.thresholds.formulas import DOUBT
from kanode.model.ode_model import ODEModel
from kanode.sweeps import sweep
from kanode.symbolic.discovery import discover

FEWEST_MEMBERS = 2


class Band(NamedTuple):
    """Limits on the noise-free state, each of shape (times, measured states)."""

    lower: Array
    median: Array
    upper: Array
    blown_up: int  # The members whose solve failed. From then on each is outside on both sides.


@dataclass
class Ensemble:
    """What `fit_ensemble` returns.

    Attributes:
        members: One formula for each resampling of the data.
        failures: Why each of the other resamplings could not be fitted.
        names: The measured states, in the data's order.
        first_times: When each run of the data began.
        known: The formulas that every member was given.
    """

    members: list[ODEModel]
    failures: list[str]
    names: list[str]
    first_times: list[float]
    known: dict[str, sympy.Expr] = field(default_factory=dict)

    @property
    def range_level(self) -> float:
        """The chance that one more member would fall inside the range of these.

        A band of a higher level is that range, widened as a normal distribution would have it.
        """
        return 1 - 2 / (len(self.members) + 1)

    def band(
        self,
        t: ArrayLike,
        u0: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
        run: int = 0,
        level: float = 0.9,
    ) -> Band:
        """The range that should hold the true state, at each time, with probability `level`.

        Every member starts from `u0` at ``t[0]``. Without `u0`, each continues run number `run`
        from its own estimate of that run's start.
        """
        times = as_times(t)
        if not 0 < level < 1:
            raise KanodeError(f"level must lie between 0 and 1, such as 0.9; got {level!r}.")
        if run not in range(len(self.first_times)):
            raise KanodeError(f"run must be from 0 to {len(self.first_times) - 1}; got {run!r}.")
        if u0 is None and times[0] != self.first_times[run]:
            raise KanodeError(
                f"Give u0, or let t begin with the run, at {self.first_times[run]:g}."
            )
        paths = [self._path(member, times, u0, inputs, run) for member in self.members]
        return percentile_band(np.stack(paths), level)

    def terms(self) -> pd.DataFrame:
        """For each term: the share of the members that found it, and its median coefficient.

        Terms that were given as known physics are left out, since no member could do without them.
        """
        found = defaultdict(list)
        for member in self.members:
            for state, formula in member.formulas.items():
                rate = substituted(formula - self.known.get(state, 0), member.constants)
                for term, coefficient in split_terms(rate).items():
                    found[state, term].append(coefficient)
        states = self.members[0].names
        rows = [
            (*key, len(each) / len(self.members), np.median(each)) for key, each in found.items()
        ]
        rows.sort(key=lambda row: (states.index(row[0]), -row[2], row[1]))
        return pd.DataFrame(rows, columns=["state", "term", "share", "coefficient"])

    def __str__(self) -> str:
        if self.terms().empty:
            return "No member found a term beyond those that were given."
        formats = {"share": "{:.0%}".format, "coefficient": "{:.4g}".format}
        return self.terms().to_string(index=False, formatters=formats)

    def _path(self, member: ODEModel, t: Array, u0: Any, inputs: Any, run: int) -> Array:
        """One member's simulation of the measured states. It is NaN from where the solve fails."""
        assert member.starts is not None
        start = member.starts[run] if u0 is None else np.ravel(u0)
        given = [
            n for n in member.names if len(start) == len(member.names) or n not in member.hidden
        ]
        path = np.full((len(t), len(given)), np.nan)
        good, bad, rows = 0, len(t) + 1, len(t)
        while good < rows:  # Try all the times, and then bisect for the last that is reached.
            try:
                with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
                    drives = inputs if inputs is None or rows == len(t) else inputs[:rows]
                    path[:rows], good = member.simulate(start, t[:rows], drives), rows
            except SolveError:
                bad = rows
            rows = (good + bad) // 2
        return path[:, [given.index(name) for name in self.names]]


def fit_ensemble(
    data: Data,
    members: int = 20,
    *,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Ensemble:
    """Run `fit` and `find_formula` on many resamplings of the data, each with its own seed.

    A resampling is the data plus fresh, independent noise, as large as the errors of a first fit.
    Fits to these scatter about that fit much as it scatters about the truth. Every time is kept,
    which short series need, and no member is drawn towards the first fit's formula.

    Args:
        data: One `Trajectory` or a list.
        members: The number of fits.
        seed: Fixes all the resamplings and all the members' seeds.
        jobs: The local processes; see `sweep`.
        scheduler: The address of a Dask scheduler; see `sweep`.
        progress: Whether to show a progress bar.
        options: Passed to `fit`, such as ``known=`` or ``hidden=``.
    """
    runs = as_runs(data)
    check_count("members", members, least=FEWEST_MEMBERS)
    check_count("seed", seed, least=0)

    runs, _ = without_outliers(runs)
    first = discover(runs, seed=seed, progress=False, **options)
    options["exact_starts"] = first.model.findings.notes["exact_starts"]  # It may have decided.
    noise = measurement_noise(first.formula, runs, options["exact_starts"])

    def fit_member(number: int) -> ODEModel | str:
        # A spawned stream cannot repeat the noise of data that were simulated with this seed.
        random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[number]))
        copies = [run[:] for run in runs]
        for run, sizes in zip(copies, noise, strict=True):
            run.y += sizes * random.standard_normal(sizes.shape)
        try:
            own_seed = int(random.integers(2**24))
            return discover(copies, seed=own_seed, progress=False, **options).formula
        except KanodeError as error:
            return str(error)

    fits = sweep(fit_member, range(members), jobs=jobs, scheduler=scheduler, ordered=True)
    bar = tqdm(
        fits, total=members, unit="member", delay=1, leave=False, disable=not progress or None
    )
    outcomes = [outcome for _, outcome in bar]
    laws = [each for each in outcomes if isinstance(each, ODEModel)]
    failures = [each for each in outcomes if isinstance(each, str)]
    if len(laws) < max(FEWEST_MEMBERS, members / 2):
        raise KanodeError(f"{len(failures)} of {members} members failed. {failures[0]}")
    first_times = [float(run.t[0]) for run in runs]
    return Ensemble(laws, failures, runs[0].names, first_times, first.model.formulas)


def measurement_noise(
    law: ODEModel, runs: list[Trajectory], exact_starts: bool | None = None
) -> list[Array]:
    """For each run, the standard deviation of each value: the size of the law's errors near it.

    If the law cannot follow the runs, as in chaos, the errors of smoothing stand in for its own.
    """
    survey = survey_of(law, runs, exact_starts)
    if law.starts is not None and (law.findings.r2 or 0) > DOUBT.measures_noise:
        pairs = zip(law.starts, runs, strict=True)
        paths = np.vstack([law.solve(start, run.t, law.columns(run)[1]) for start, run in pairs])
        # Each fitted number has absorbed a share of the noise.
        fitted = len(law.constants) + law.starts.size * (not survey.exact_starts)
        left = max(1 - fitted / survey.count, 0.5)
        errors = (paths - survey.values) / np.sqrt(left)
    else:
        paths, _, errors = map(np.vstack, survey.smoothed(survey.states))
    shapes = 1 / np.vstack(survey.with_noise(errors, paths).weights)
    varies = np.fmax.reduce(survey.values) > np.fmin.reduce(survey.values)
    whole = varies * shapes * root_mean_square(errors / shapes)
    columns = [law.names.index(name) for name in runs[0].names]
    noise = survey.by_run(whole[:, columns])
    if survey.exact_starts:
        for sizes in noise:
            sizes[0] = 0
    return noise


def percentile_band(paths: Array, level: float) -> Band:
    """The band from simulations of shape (members, times, states), where NaN marks a failure.

    One more member would fall between the k-th lowest and the k-th highest of n with probability
    1 - 2k/(n + 1). We take the first such pair that reaches `level`. If even the extremes fall
    short, they are moved apart as a normal distribution would have it.
    """
    count, failed = len(paths), np.isnan(paths).any(axis=(1, 2))
    if failed.all():
        raise SolveError("Every member of the ensemble blew up. Try a shorter span of time.")
    rank = max(1, int((count + 1) * (1 - level) / 2 + 1e-9))
    stretch = max(1.0, ndtri((1 + level) / 2) / ndtri(1 - rank / (count + 1)))
    median = np.nanmedian(paths, axis=0)
    lower = np.sort(np.where(np.isnan(paths), -np.inf, paths), axis=0)[rank - 1]
    upper = np.sort(np.where(np.isnan(paths), np.inf, paths), axis=0)[-rank]
    lower, upper = (median + stretch * (edge - median) for edge in (lower, upper))
    return Band(lower, median, upper, int(failed.sum()))


def split_terms(rate: sympy.Expr) -> dict[str, float]:
    """Each term's form and its coefficient. Constants inside a term are all written as #."""
    terms: dict[str, float] = defaultdict(float)
    for term in sympy.Add.make_args(rate):
        coefficient, form = term.as_coeff_Mul()
        if coefficient:
            inner = sympy.Symbol("#")
            general = form.xreplace(dict.fromkeys(form.atoms(sympy.Float), inner))
            terms[format_formula(general).replace("`#`", "#")] += float(coefficient)
    return dict(terms)

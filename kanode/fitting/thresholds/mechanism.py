"""The thresholds of a fit of constants.

A *deviance* is twice a negative log-likelihood. Chance alone lowers it by about one for each
unknown that is fitted.
"""

from dataclasses import dataclass
from typing import NamedTuple

from kanode.engines.seam import Solver


class Effort(NamedTuple):
    """When a descent ends. Gains are shares of the loss."""

    steps: int
    stalled: float  # The last few steps together gained less than this,
    converged: float  # or the next one promises less than this.


@dataclass(frozen=True)
class DescentThresholds:
    quick: Effort = Effort(60, 1e-2, 1e-3)  # noqa: RUF009
    """Enough to see which valley a start leads to."""
    close: Effort = Effort(60, 1e-3, 1e-4)  # noqa: RUF009
    """Enough to compare valleys."""
    final: Effort = Effort(200, 1e-5, 1e-9)  # noqa: RUF009
    """Far inside the noise. A constant that runs off to infinity stalls after a few decades."""
    patience: int = 4
    """The steps over which a stall is judged."""
    first_damping: float = 0.1
    """In units of the loss. The first step then changes no constant more than fivefold."""
    longest_step: float = 2.5
    """In logarithms: about a decade, beyond which a linear model means nothing."""
    knee: float = 0.1
    """An unknown moves in logarithms down to the size that shifts the residuals by this share."""
    ridge: float = 1e-13
    """A share of each curvature, so that flat directions do not make the equations singular."""
    block_numbers: int = 1 << 18
    """The Jacobian is made in blocks of about this many numbers, so memory does not grow."""


@dataclass(frozen=True)
class SearchThresholds:
    solver: Solver = Solver(rtol=1e-5, atol=1e-9, max_steps=1000)  # noqa: RUF009
    """Close enough to rank valleys, and quick to give up on a wild start."""
    rows: int = 1000
    """The search sees about this many rows; more would only slow it."""
    runs: int = 12
    """And at most this many runs."""
    rows_per_window: int = 10
    """Thinning leaves this many rows for the time in which the states change by their spread."""
    fewest_rows: int = 200
    """Thinning leaves this many rows, so that noise still averages out."""
    switch: float = 0.1
    """Thinning keeps the rows where an input jumps by this share of its range."""
    fewest_windows: int = 8
    """Guidance forgets an error within this share of a run, however slow the run is."""
    weakening: float = 4.0
    """Guidance is withdrawn by this factor at a time,"""
    let_go: float = 4.0
    """and altogether once a free solve's loss is within this factor. So too for longer pieces."""
    decades_range: float = 30.0
    """A state whose values span this factor is also matched in logarithms."""
    draws: int = 8
    """An attempt starts from the best of this many draws; a solve is cheaper than a descent."""
    breadths: tuple[float, ...] = (1, 2, 1, 3, 1)
    """In turn, how widely the draws scatter, as a multiple of the scatters below."""
    term_scatter: float = 0.4
    """In decades: how far the terms of a sum, or of a rate, are drawn from balance."""
    hidden_scatter: float = 0.7
    """In decades: how far a hidden state is drawn from the size of a measured one."""
    conflict: float = 1.5
    """In decades: how unequal their weights are drawn, so conflicts are settled in many ways."""
    exponents: tuple[float, float] = (0.7, 6.0)
    """The range that an unknown exponent is drawn from."""
    fewest_attempts: int = 4
    """Plus one for each constant: a first good fit need not be the best one."""
    most_attempts: int = 40
    """Plus four for each constant: the effort spent on a form that never fits."""
    convincing: float = 0.2
    """Residuals above this share of the spread may look like noise, and yet be missed signal."""
    agreeing: int = 2
    """A fit down to the noise is believed once this many attempts reach it,"""
    agreeing_on_misfit: int = 8
    """and a worse one after this many."""
    hidden_effort: int = 2
    """Unmeasured states make more valleys, so they multiply the four counts above."""
    same: float = 1.0
    """Attempts agree if their deviances are this close."""
    promising: float = 2.0
    """An attempt is finished only if its errors are within this factor of the best one's."""
    swaps: int = 6
    """The pairs of like constants that are exchanged, in search of a twin solution."""
    finalists: int = 4
    """The distinct fits that are finished at full accuracy."""
    distinct: float = 0.05
    """Two fits are distinct if some constant differs by this share."""
    chaotic_growth: float = 1e3
    """A run that magnifies a relative error this much is fitted in pieces, if whole solves fail."""
    piece_windows: int = 2
    """The first pieces are this many windows long: too short to lose their way,"""
    shortest_piece: int = 3
    """and have at least this many rows, since one goes to fix the start."""
    close_enough: float = 1e-2
    """Longer pieces have not lost their way while errors stay below this share of the spread."""


@dataclass(frozen=True)
class VerdictThresholds:
    confidence: float = 0.95
    clearly_better: float = 10.0
    """The deviance that overrules a guess, a written sign or a prepared start: p = 0.002."""
    per_start: float = 2.0
    """What chance could add to that for each prepared value that is freed."""
    rival: float = 6.0
    """Another fit within this deviance is not ruled out."""
    nearby: float = 0.5
    """A constant may cross zero unchallenged if no other moves by more than this share."""
    worth_crossing: float = 0.01
    """And if it gains this deviance, so that rounding on a flat ridge never flips a sign."""
    round_digits: int = 4
    """A first value with no more digits than this may have been prepared, not measured."""
    solver: Solver = Solver(rtol=1e-9, atol=1e-12, max_steps=50_000)  # noqa: RUF009
    """For the last fit of clean data."""
    accuracy: float = 1e-5
    """For noisy data, its tolerance is this share of the noise,"""
    loosest: float = 1e-6
    """up to this."""
    unresolved: float = 30.0
    """Errors within this multiple of the solver's tolerance are not told apart from none."""
    reweightings: int = 5
    """The most times that the noise is judged and the fit repeated."""
    settled: float = 0.03
    """That ends when no weight changes by more than this share."""
    noise_evidence: float = 4.0
    """The deviance, beyond its parameters' price, that overrules plain least squares."""
    noise_floors: tuple[float, ...] = (0.3, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-9)
    """Noise that grows with the value levels off below one of these shares of a state's size."""
    noise_values: int = 4000
    """The values that a noise model is chosen from; they are ample."""
    few_values: int = 5
    """A state with fewer values cannot show its own noise, and takes the others' worst."""
    outlier: float = 6.0
    """No value within this many standard deviations is an outlier,"""
    suspect: float = 4.0
    """But one this far out is tried without, since it may have pulled the fit towards itself."""
    most_suspects: int = 10
    """Each costs a fit."""
    outlier_chance: float = 1e-4
    """nor one that chance would give in this share of data sets."""
    outlier_share: float = 0.05
    """More outliers than this share are a fault of the form."""
    misfit: float = 1.5
    """Residuals this many times the noise show that the form does not fit,"""
    misfit_chance: float = 1e-3
    """unless chance would give them this often."""
    negligible: float = 1e-3
    """Errors below this share of the spread are no misfit: rounding or sampling can cause them."""
    correlated: float = 1.5
    """Neighbouring residuals repeat each other if their correlation is this many errors high."""
    memories: tuple[float, ...] = (0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1.0)
    """The correlations from row to row that are tried then; 1 is a random walk."""
    white_parts: tuple[float, ...] = (0.0, 1.0, 10.0)
    """And the variances of independent noise on top, in units of a step's."""
    plausible_memory: float = 1.0
    """Of the correlations within this deviance of the best, the most harmful is assumed."""
    plausible_walk: float = 5.0
    """A random walk is assumed within this one. A fit absorbs so much of it that it hides well."""
    correlation_numbers: int = 2_000_000
    """A larger Jacobian is thinned for that, which errs towards wider intervals."""
    flat: float = 1e10
    """If freeing the others multiplies a variance by this, they make up for it completely."""
    linear: float = 1e-3
    """Over an interval this narrow, relative to the value, the curvature is exact."""
    profile_accuracy: float = 0.05
    """An interval's end is interpolated once it is bracketed or met to within this share."""
    profile_steps: int = 12
    """The most points on one side of a profile."""
    profile_reach: float = 10.0
    """In logarithms: a profile that is still flat after these four decades has no end."""
    profiled_runs: int = 3
    """With more runs, each run's own unknowns get intervals from the curvature alone."""
    loose: float = 0.5
    """A constant whose standard error is above this share of its value is not pinned down."""
    pinned: float = 0.25
    """A combination of such constants is pinned down if its error is below this share."""
    most_combined: int = 12
    """The loose unknowns among which combinations are sought; the work grows as the cube."""


DESCENT, SEARCH, VERDICT = DescentThresholds(), SearchThresholds(), VerdictThresholds()

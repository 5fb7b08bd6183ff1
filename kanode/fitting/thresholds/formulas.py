"""The thresholds of the search for a formula. Losses are mean squares, in units of the spread.

The library of terms, with each term's cost and first guesses, is the table in `symbolic/shapes.py`.
"""

from dataclasses import dataclass

from kanode.training.levenberg_marquardt import LevenbergMarquardt


@dataclass(frozen=True)
class LibraryThresholds:
    """Which terms are offered."""

    degree_costs: tuple[float, ...] = (1, 0, 1, 3, 7, 8)
    """For products of each degree: laws are most often linear, and seldom go beyond cubes."""
    cubic_variables: int = 10
    """With more variables, products stop at degree two: the library stays near a few thousand."""
    multiplied_variables: int = 5
    """With more variables, only saturations come multiplied by another, for the same reason."""
    still: float = 1e-9
    """A variable whose range is below this share of its size is a constant."""
    far: float = 10.0
    """A variable this many ranges from zero gets a nearer origin, or its powers would cancel."""
    angle_span: float = 0.5
    """Over fewer radians, a sine is a straight line."""
    angle_size: float = 20.0
    """A variable that never comes this near to zero is unlikely to be in radians."""
    angle_step: float = 1.2
    """Most steps of an angle must be smaller than this, or the samples cannot show its sine."""
    below_zero: float = 0.02
    """Noise may take a positive quantity this share of its largest value below zero."""


@dataclass(frozen=True)
class RegressionThresholds:
    """The sparse regression that proposes sums of terms."""

    most_terms: int = 7
    """Few laws have more in one equation, and a longer sum can fit any curve."""
    beam: int = 80
    """The subsets of each size that are kept: the best pair seldom holds the best single term."""
    tuned_subsets: int = 5
    """Of the subsets of each size, this many have their inner constants tuned, which is slow."""
    tuned_shapes: int = 40
    """The most promising shapes are also tuned one by one, since their guesses are coarse."""
    simplified: int = 3
    """This many of the best sums are made simpler, each by this many swaps for each term."""
    favourites: int = 8
    """Of a regression's sums, these are refitted whatever their size."""
    rounding: float = 1e-13
    """A share of the variance left unexplained that is only rounding."""
    below_floor: float = 0.02
    """Once a sum errs by this share of what noise accounts for, longer ones are not tried."""
    least_evidence: float = 20.0
    """The independent values that a smooth curve is worth, however finely it is sampled."""
    tuning_steps: int = 10
    """Gauss-Newton steps on inner constants. The refit through the solver finishes the work."""
    tuning_gain: float = 0.97
    """Tuning ends when a step does not cut the error to this share."""
    longest_step: float = 0.7
    """No step changes an inner constant by more than this share, so none changes its sign."""
    field_samples: int = 1500
    """A field's points are thinned to this many, which is plenty for a pointwise term."""
    noisy: float = 3e-3
    """Above this noise, errors in a rate are added up along the path before they are judged."""
    sharp_turn: float = 3.0
    """A row counts for less where the path turns this many times more sharply than usual,"""
    sharp_over_noise: float = 10.0
    """and this many times the noise, which a fourth difference magnifies about as much."""
    slightest_turn: float = 1e-5
    """Turns below this are resolved in any case."""
    expanded_operations: int = 40
    """A longer formula from another search is not multiplied out, as that can take minutes."""


@dataclass(frozen=True)
class GrowthThresholds:
    """Growing compound terms, where the fixed list falls short."""

    plain_terms: int = 3
    """A polynomial of no more terms is not grown on, if the law is down to the noise."""
    plain_constants: int = 4
    """Nor is any rate with no more constants, if the law is exact."""
    rate_noise: float = 3.0
    """A rate is known this many times less closely than its state, so no closer match counts."""
    nudge: float = 0.05
    """A rate's structure is read by moving its variables this share of their spread."""
    slight: float = 0.03
    """A slope or a bend below this share of the rate's steepest slope does not count."""
    most_variables: int = 4
    """Those that matter most may multiply a shape. The work grows as their square."""
    most_pairs: int = 3
    """Those that are least separate may share a shape."""
    rows: int = 100
    """The rates are smooth, so these are plenty to tune three constants on."""
    steps: int = 7
    """Gauss-Newton steps from the best guess. Each changes a constant by a factor of e at most."""
    kept: int = 12
    """For each rate, and for each polynomial beside which they were tuned, the best terms."""


@dataclass(frozen=True)
class ChoiceThresholds:
    """Refitting laws through the solver, and choosing among them."""

    many_values: int = 1500
    """With more measurements, regression ranks laws well and each refit is dear. So once a law is
    down to the noise, only what the regression prefers to it is refitted."""
    rounds: int = 4
    """Of proposing and refitting. Later ones seldom change the choice."""
    refits_per_state: int = 60
    """The first round's budget. Later rounds have half."""
    budgeted_states: int = 5
    """The budget stops growing here, since each refit grows dearer."""
    fewest_swaps: int = 4
    """Each equation may try this many proposals, however small the budget."""
    start_lengths: int = 5
    """The search starts from the plainest sums of each length below this."""
    operation_cost: float = 2.0
    """The cost of each operation in a formula from another search: about that of a plain term."""
    continuity: float = 5.0
    """A jump between segments counts as this many errors, so a wrong law cannot hide in jumps."""
    following_continuity: float = 10.0
    """Tighter, when the model is fixed and only its paths are sought."""
    exact: float = 1e-10
    """A loss that only the solver's rounding explains."""
    close: float = 1e-6
    """With no exact law at hand, more terms are not worth a loss below this."""
    close_range: tuple[float, float] = (10.0, 100.0)
    """That limit rises to the first multiple of the best loss, up to the second of `close`."""
    clean: float = 1e-4
    """With less noise than this, the smoothed slopes are better than a network's."""
    follows: float = 2.0
    """A path within this many noise variances of the data is a better guess than the smoothed."""
    network_slack: float = 1e-4
    """A network's path may be that good with this much more loss, as no network is exact."""
    least_evidence: float = 16.0
    """The independent values that smooth errors are worth."""
    independent: float = 0.75
    """Errors that are each worth this share of an independent one are taken as noise."""
    systematic: float = 0.6
    """Errors that are each worth less than this are taken as a fault of the law."""
    contending: float = 4.0
    """No saving in terms makes up for this multiple of the least loss."""
    finalists: int = 3
    """This many of the best laws are fitted in whole solves, where the order can change,"""
    rival_finalists: int = 2
    """and this many that do not merely add terms to the best,"""
    larger_sizes: int = 3
    """and the best of each size, up to this many constants more than the best law has."""
    fewest_rows: float = 2.0
    """A tuned shape that acts on fewer noisy rows is a patch for them, and wild elsewhere."""
    most_profiled: int = 12
    """With more constants, errors come from the curvature alone: profiles would take minutes."""

    refit: LevenbergMarquardt = LevenbergMarquardt(
        25, target_loss=1e-12, tolerance=3e-3, patience=2, damping=1e-5
    )
    """Hundreds of laws are refitted, each from near its optimum, and only to be ranked."""
    polish: LevenbergMarquardt = LevenbergMarquardt(20, tolerance=1e-4, patience=2, damping=1e-6)
    """For finalists, whose constants are printed."""
    follow: LevenbergMarquardt = LevenbergMarquardt(10, tolerance=0.01, patience=1, damping=1e-4)
    """For the paths of a fixed model, which is nearly a linear problem, and for also-rans."""


@dataclass(frozen=True)
class DoubtThresholds:
    """When to caution, and when to say that there is no law."""

    strong_evidence: float = 6.0
    """A lead in the information criterion that rules out a rival: odds of 20 to 1."""
    parting: float = 0.1
    """Two laws differ if their rates do by this share,"""
    nearby: float = 2.0
    """at states up to this many spreads from the data."""
    above_noise: float = 4.0
    """A loss of this many noise variances is twice the noise, and plain in a plot."""
    visible: float = 1e-8
    """A smaller loss is never worth a caution."""
    worse_than_network: tuple[float, float] = (2.0, 0.05)
    """A formula is much worse if it leaves this multiple of the network's 1 - R², plus this."""
    walk_shares: tuple[float, ...] = (0.0, 0.003, 0.02, 0.1, 0.3, 0.6, 0.9, 0.999)
    """Chance is noise on top of a random walk, whose share of the variance is one of these."""
    over_chance: float = 10.0
    """The lead that a law needs: very strong evidence, as it is the best of thousands tried."""
    smooth: float = 0.01
    """Data with less noise than this are no random walk, however poor a formula for them is."""
    measures_noise: float = 0.9
    """Above this R², an ensemble takes a formula's errors as the noise."""


LIBRARY = LibraryThresholds()
REGRESSION = RegressionThresholds()
GROWTH = GrowthThresholds()
CHOICE = ChoiceThresholds()
DOUBT = DoubtThresholds()

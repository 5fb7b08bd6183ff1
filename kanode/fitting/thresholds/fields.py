"""The thresholds of `fit` and `find_formula` on a field."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FieldThresholds:
    """A pair is for one dimension and for two.

    The *excess* is the part of a law's squared errors that is not noise. The *change* is the
    excess of the law that nothing changes, and the *misfit* is the root of their ratio.
    """

    # Limits
    most_points: tuple[int, int] = (16_384, 256)
    """Along an axis. The tables of modes then take some hundreds of megabytes."""
    fewest_points: int = 12
    """Along an axis. With fewer, noise cannot be told from the field."""
    most_fields: int = 4
    """The candidate terms number about 300 there, and grow as the fourth power."""
    most_snapshots: int = 2000
    """In all the runs. Each costs a step in every solve, so these take some minutes."""
    most_runs: int = 20
    """Each brings the unknown modes of its start."""
    most_values: int = 10_000_000
    """The search holds about ten copies of the data."""

    # The spectrum
    rounding: float = 1e-9
    """Noise below this share of a field's spread is rounding."""
    clean_noise: float = 1e-3
    """Below this share of the spread, noise in a start is not worth fitting away."""
    noise_difference: int = 6
    """A difference of this degree between neighbours leaves the noise, and little of the field."""
    spectrum_window: int = 6
    """The spectrum is averaged over this many neighbouring modes along each axis."""
    spectrum_rows: int = 200
    """More snapshots do not make it surer: the noise itself is known only so well."""
    sure_signal: float = 5.0
    """A mode stands above the noise if it does so by this many standard deviations."""
    bridged_gap: float = 3.0
    """A measurement speaks for unmeasured points this many spacings away."""
    short_waves: float = 0.6
    """Past this share of a grid's modes, even differences of a high order are off by percents."""
    coarse_share: float = 0.01
    """A grid is too coarse if those waves hold more than this share of the spread."""

    # Modes
    first_modes: int = 128
    """Along each axis, the spectrum is taken this far, and doubled until it has died away."""
    fewest_modes: tuple[int, int] = (64, 24)
    """Along each axis. Fewer would save no time."""
    most_modes: int = 1026
    """Along each axis: those of 1,024 points. The cost of a step grows as their square."""
    modes_under_noise: float = 1.75
    """Where noise hides the spectrum's tail, this many times the visible modes are solved."""
    free_modes: float = 1.4
    """And this many times are fitted in the start. A start cut shorter looks like diffusion."""
    most_free_modes: int = 240
    """In one run's start: each is a column of the Jacobian."""
    rough_share: float = 3e-3
    """The modes of the rough search leave out this share of the spread: enough to pick terms."""
    fine_share: float = 1e-6
    """The modes of the fine search leave out this share."""
    orders: tuple[int, ...] = (8, 2, 4, 12)
    """Of the differences. The first stands unless the data prefer another."""

    # Steps
    rough_care: float = 0.3
    """In the rough search, a step's error as a share of the least error that decides a term."""
    fine_care: float = 0.03
    """The same in the fine search."""
    loosest_tolerance: float = 1e-2
    """Times the care: the greatest error of a step, as a share of the spread."""
    most_steps: int = 3000
    """A law that needs more steps than this for one run, plus `steps_per_row`, is given up."""
    steps_per_row: int = 8
    """See `most_steps`."""
    hopeless_steps: float = 4.0
    """So is one that asks for this many times as many in a single interval."""
    doubling_error: float = 0.04
    """The error grows 16-fold when a step doubles, so it doubles below this share of its limit."""
    slope_tolerance: float = 0.03
    """The relative error of a step in a derivative, which only points the way."""
    eigenvalue_gap: float = 1e-6
    """Equal eigenvalues are moved this far apart, relative to their size."""
    short_wave_growth: float = 2.0
    """A law is ill-posed if the grid's shortest waves grow by e to this power during a run."""

    # Effort, which is counted and not timed, so that results repeat. Its unit is about a second.
    step_effort: float = 2.5e-4
    """The overhead of a step."""
    term_effort: float = 2e-5
    """What a term adds to that. Its slopes add twice as much again."""
    network_effort: float = 2.5e-3
    """The same for a network."""
    product_effort: float = 6e-10
    """A step's effort for each multiplication in one transform of its stack."""
    sample_effort: int = 100
    """The work at each point, as a number of such multiplications."""
    budgets: tuple[float, float] = (10.0, 50.0)
    """For the rough search, and again for the fine one. No new law is tried after that."""
    coarse_budget: float = 0.3
    """The share of that for a first search with second-order differences, on a coarse grid."""
    overtime: float = 0.5
    """A fit that has begun may overrun the budget by this share."""
    weight_effort: float = 0.02
    """What each weight adds to a solve, as a share. No Jacobian may cost a whole budget."""
    network_budgets: tuple[float, float] = (3.0, 20.0)
    """For training the network on from the sum of terms."""

    # Forecasts
    least_weighed_noise: float = 0.01
    """Fields are weighed by their noise, but as if it were at least this share of their spread."""
    start_prior: float = 4.0
    """A mode of the start may have this many times the variance that the data show in it."""
    forgotten: float = 0.02
    """A change in the start no longer matters once it has shrunk to this share."""
    forgetful_drift: float = 0.05
    """A nudge this strong erases the start at once, so fitting the start would gain nothing."""
    drifts: tuple[float, ...] = (1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 0.0)
    """The strengths of nudging that are tried, from a restart at each snapshot to none."""
    weaker_drift: float = 0.01
    """A search is repeated with this share of its drift: nudges a tenth as strong."""

    # Levenberg-Marquardt
    descent_steps: int = 14
    """A law with the right terms needs under half of these."""
    first_damping: float = 1e-5
    """Nearly none: the guesses come from a linear model already."""
    damping_change: float = 10.0
    """After each step, down if it succeeded and up if it failed."""
    damping_after_failure: float = 1e-2
    """The least that changes a failed step much."""
    least_stretch: float = 1.5
    """Steps are lengthened only if they were too short by this factor,"""
    most_stretch: float = 3.0
    """and by no more than this from one step to the next."""
    small_gain: float = 0.02
    """A step that foretells less than this share of the excess is not taken."""
    hope: float = 4.0
    """A fit is left once this many times the foretold gain would not make it the best."""
    ridge: float = 1e-13
    """Keeps the normal equations solvable when two terms are alike."""

    # Guesses
    windows: int = 20
    """The weak form integrates over this many spells of a run, so that noise averages out."""
    regression_rounds: int = 4
    """The weak form is linearised this often, since known constants may enter nonlinearly."""
    guess_prices: tuple[float, ...] = (1.0, 0.3, 0.1)
    """What a term must take off the weak form's log error. Each price gives some guesses."""
    wild_guess: float = 3.0
    """A guess is dropped once its excess is this many times the change."""
    first_guesses: int = 2
    """So many are refitted, and then so many of their faster copies."""
    dense_rows: int = 15
    """With more snapshots in a run, the nudge is tuned to the first guess at once."""
    dense_drift: float = 1e-2
    """Until then it is this, which averages the noise of some snapshots."""
    speeds: tuple[float, ...] = (1.4, 2.0, 3.0, 5.0)
    """Far snapshots show the balance of the terms but hide their speed, so these are tried."""
    balance_sizes: tuple[int, ...] = (2, 3, 4)
    """The numbers of plain terms among which a balance is sought."""
    balance_price: float = 1.0
    """What each of those terms must take off the log of what is left uncancelled."""
    balance_speeds: tuple[float, ...] = (1.5, -1.5, 2.2, -2.2, 3.3, -3.3)
    """Its rate is tried at these multiples of the mean rate between snapshots."""
    balance_tries: int = 3
    """So many of those are refitted. The other sign is usually ill-posed."""
    more_guesses: int = 4
    """So many balances are refitted."""
    found_misfit: float = 0.15
    """Above this misfit the search goes on from more guesses, and from lesser laws."""
    breadth: int = 5
    """The most laws that it then goes on from."""

    # The choice of terms
    most_terms: int = 9
    """In the rate of one field."""
    beam: int = 30
    """The subsets of each size that forward selection keeps."""
    proposals_of_a_size: int = 3
    """The best of those that are proposed."""
    tries: int = 2
    """The proposals that are refitted, at each price."""
    factor_cost: float = 0.1
    """Of two terms that fit alike, the one with fewer factors wins."""
    chance: float = 4.0
    """Noise alone moves the squared errors of M values by less than this times √M variances."""
    chance_price: float = 6.0
    """A term must gain log M plus this many variances, since it is the best of some dozens."""
    excess_price: float = 0.15
    """It must also remove this share of the excess: errors that are not noise are easy to patch."""
    few_rows: float = 6.0
    """In the end, at least this many snapshots' share: chaos puts the excess in a few shapes."""
    patch_price: float = 10.0
    """Where the excess is tiny, it must bring this many times the excess that it leaves,"""
    patch_gain: float = 1e-5
    """or this share of the change."""
    least_gain: float = 1e-8
    """A term that gains less than this share of the change is lost in the solver's error."""
    refinements: int = 4
    """The most rounds of the fine search. Each judges the noise by the law of the last."""
    same_noise: float = 0.5
    """Another round follows if the noise turned out less than this share of what was thought."""

    # The verdict
    exact_misfit: float = 1e-4
    """Nothing is left to find below this."""
    notable_misfit: float = 3e-3
    """Above this misfit a law is called an approximation,"""
    notable_excess: float = 0.5
    """if its excess is also more than this share of the noise."""
    coarse_misfit: float = 0.05
    """On a grid that is too coarse, no law is offered above this misfit."""
    unsure_misfit: float = 0.25
    """On any other grid, above this."""
    hopeless_misfit: float = 0.4
    """Above this, a fine search is not worth its time."""
    rival: float = 0.4
    """A law within this many prices of the best is not ruled out."""
    parting_r2: float = 0.1
    """A whole simulation parts from the data if its R² is this far below the forecasts'."""
    interval: float = 1.96
    """Standard errors to each side, for 95%."""

    # The network
    network_grid: int = 10
    """An edge with this many Gaussians copies a cubic to about a part in 100,000."""
    network_tolerance: float = 1e-4
    """The least error of a step, as a share of the spread: closer solves would be too slow."""
    seen_range: float = 0.25
    """The data's arguments are scaled to lie within this,"""
    copied_range: float = 0.5
    """and the terms are copied out to this, for starts that go further."""
    copy_precision: float = 1e-7
    """A closer copy would need large weights that cancel, and could not be trained on."""


FIELDS = FieldThresholds()

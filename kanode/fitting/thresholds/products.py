"""The thresholds of the product network. Losses are mean squares, in units of the spread."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProductThresholds:
    cubic_variables: int = 4
    """With more variables, products stop at degree two: cubes would be most of the candidates."""
    candidates: int = 140
    """The slopes whose effect is traced through the solver at once: all those of four states."""
    spare_candidates: int = 3
    """But each state may try at least this many products beyond those that it has."""
    terms_per_state: int = 5
    """On average. With more, a polynomial can follow any one curve, and is no longer a law."""
    beam: int = 30
    """The sets of products of each size that are kept."""
    rounds: int = 6
    """Of choosing products and refitting. From poor slopes it takes several to reach the data."""
    roughest_rates: float = 0.1
    """First terms are chosen as if the rates were no noisier: a spare term is dropped later."""
    exact: float = 1e-9
    """Only a true polynomial gets this close, with so few terms."""
    at_noise: float = 3.0
    """Within this many noise variances nothing is left to learn; the noise is known no better."""
    coarse: float = 0.4
    """Above this change from row to row, smoothing can take the signal for noise,"""
    doubtful_noise: float = 0.06
    """and if it reports more noise than this it may have,"""
    at_coarse_noise: float = 0.2
    """so the loss must then be far below what smoothing leaves."""
    tie: float = 1.25
    """Held-out errors within this factor are a tie, which goes to the sparse network."""
    reach: float = 64.0
    """So many standard deviations map to 1 that an edge keeps its shape far beyond the data."""
    fitted_reach: float = 12.0
    """Edges are matched to powers out to this many standard deviations, best near the data."""


PRODUCTS = ProductThresholds()

"""How noisy each measurement is, judged from residuals."""

import numpy as np

from kanode.data.trajectory import Array
from kanode.fitting.thresholds.survey import NOISE


def noise_sizes(errors: Array, levels: Array, spread: Array) -> Array:
    """The standard deviation of each measurement, given its error and the level it was made at.

    Each column has its own amount of noise: partly constant, and partly in proportion to the
    level.
    """
    measured = ~np.isnan(errors)
    counts, squares = np.maximum(measured.sum(axis=0), 1), np.nan_to_num(errors / spread) ** 2
    power = np.nan_to_num(levels / spread) ** 2
    power = (power + 1e-12) / (power.mean(axis=0) + 1e-12)

    def variances(share: float) -> Array:
        shape = 1 - share + share * power
        amounts = (squares / shape).sum(axis=0) / counts
        return shape * np.maximum(amounts, max(amounts.max() / NOISE.most_trust**2, NOISE.clean**2))

    def deviance(share: float) -> float:
        return np.log(variances(share))[measured].sum() + (NOISE.evidence if share else 0)

    is_noisy = (squares.sum(axis=0) / counts).max() > NOISE.noisy**2
    share = min((0, *NOISE.proportional_shares), key=deviance) if is_noisy else 0
    return spread * np.sqrt(variances(share))


def independent_share(errors: Array) -> float:
    """How many independent errors each of these is worth. Smooth errors repeat each other."""
    pairs = [column[~np.isnan(column)] for column in errors.T]
    total = sum(column @ column for column in pairs)
    correlation = sum(column[1:] @ column[:-1] for column in pairs) / total if total else 0.0
    return float(min(1.0, (1 - correlation) / (1 + correlation + 1e-9)))

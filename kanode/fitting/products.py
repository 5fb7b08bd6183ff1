"""A KAN whose hidden nodes multiply, and whose edges are held to powers.

Such a network is a polynomial near the data and far beyond them. Only the slopes of its last edges
are trained, and most are pruned, so one run can teach it rates at states that it never saw.
"""

import numpy as np

from kanode.data.trajectory import Array
from kanode.dynamics.field import Scaling
from kanode.fitting.noise import independent_share
from kanode.fitting.polynomial import Polynomial, PolynomialSearch
from kanode.fitting.start import Task, power_curves, set_edges
from kanode.fitting.survey import Survey, centre_and_spread
from kanode.fitting.thresholds.formulas import CHOICE
from kanode.fitting.thresholds.products import PRODUCTS
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN


def explains(paths: list[Array], loss: float, survey: Survey) -> bool:
    """Whether a fit leaves nothing for a freer one to learn: only rounding, or only noise."""
    is_noise = independent_share(survey.errors(paths)) > CHOICE.independent
    is_coarse = survey.pace > PRODUCTS.coarse and survey.noise > PRODUCTS.doubtful_noise
    variances = PRODUCTS.at_coarse_noise if is_coarse else PRODUCTS.at_noise
    is_small = loss < variances * survey.noise**2
    return loss < PRODUCTS.exact or (is_noise and is_small)


def product_network(task: Task, search: PolynomialSearch, fitted: Polynomial) -> ODEModel:
    """The polynomial as a KAN, with a hidden node for each product that it uses."""
    used = np.flatnonzero(fitted.present.any(axis=0)) if fitted.present.any() else np.array([0])
    slopes = np.zeros_like(fitted.slopes)
    slopes[fitted.present] = fitted.model.get_vector()
    table = np.hstack([np.vstack(fitted.paths), search.inputs])
    (shift, spread), width = centre_and_spread(table), table.shape[1]
    network = KAN([width, len(used), len(slopes)], multiply=[width, 0])

    # The curves 1, z, z² and z³, where z counts standard deviations from the centre.
    z = np.linspace(-1, 1, 241) * PRODUCTS.fitted_reach
    curves = power_curves(network, z / PRODUCTS.reach, 3, weights=(4 + z**2) ** -3.0)
    curves *= PRODUCTS.reach ** np.arange(4)[:, None]
    centre = shift - search.origins
    sizes = np.hypot(centre, spread)
    powers = np.array([np.bincount(search.products[i], minlength=width) for i in used])
    first = np.empty((*powers.shape, curves.shape[1]))
    for (node, i), power in np.ndenumerate(powers):
        factor = (np.polynomial.Polynomial([centre[i], spread[i]]) / sizes[i]) ** power
        first[node, i] = factor.coef @ curves[: len(factor)]
    # A node too must stay where edges keep their shape, so its steepest edge shrinks it.
    first[np.arange(len(used)), powers.argmax(axis=1)] /= PRODUCTS.reach**2
    slopes = slopes[:, used] * (sizes**powers).prod(axis=1)
    largest = np.abs(slopes).max(axis=1)
    rate = np.where(largest > 0, largest, 1.0)
    set_edges(network.layers[0], first)
    set_edges(network.layers[1], (PRODUCTS.reach * slopes / rate[:, None])[..., None] * curves[1])
    model = task.model(network, Scaling(shift, PRODUCTS.reach * spread, rate))
    model.result = fitted.model.result.with_findings(notes={"network": "products"})
    return model

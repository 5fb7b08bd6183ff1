"""The numbers by which the models are judged."""

import numpy as np
import sympy
from matplotlib.path import Path

from kanode.data.trajectory import Array
from kanode.model.edge_curves import Curve
from kanode.model.ode_model import ODEModel
from kanode.paper.interpretation.experiments import PruningRun, hidden_nodes
from kanode.paper.lotka_volterra import problem
from kanode.paper.runs import Result

# The states of Figure 4(C), of shape (y, x, 2).
MAP = np.stack(np.meshgrid(np.linspace(0.25, 7.5, 88), np.linspace(0.1, 5, 60)), axis=-1)
REGIONS = ("orbit", "inside", "map")

X, Y = sympy.symbols("x y")
TRUE_TERMS = {  # Each coefficient's equation, its term and its true value.
    "alpha": ("x", X, problem.ALPHA),
    "beta": ("x", -X * Y, problem.BETA),
    "gamma": ("y", X * Y, problem.GAMMA),
    "delta": ("y", -Y, problem.DELTA),
}


def rate_errors(model: ODEModel, states: Array) -> Array:
    return model.rate(states) - problem.true_rate(states)


def states_of(region: str) -> Array:
    """The training samples, the part of the map that they enclose, or the whole map."""
    orbit, everywhere = problem.training_data().y, MAP.reshape(-1, 2)
    inside = everywhere[Path(orbit).contains_points(everywhere)]
    return {"orbit": orbit, "inside": inside, "map": everywhere}[region]


def field_error(model: ODEModel, region: str = "map") -> float:
    """The median length of the error in (dx/dt, dy/dt). A mean would be ruled by any pole."""
    return float(np.median(np.linalg.norm(rate_errors(model, states_of(region)), axis=-1)))


def orbit_rms(model: ODEModel) -> Array:
    """The RMS error of each rate on the training samples."""
    return np.sqrt(np.mean(rate_errors(model, states_of("orbit")) ** 2, axis=0))


def widths_by_round(result: Result) -> list[int]:
    """The hidden nodes at the start, and after each round of a `PruningRun`."""
    return [hidden_nodes(stage.model) for stage in result.stages]


def got_there(result: Result) -> bool:
    """Whether a `PruningRun` reached its size without raising the threshold."""
    return len(result.stages) - 1 <= PruningRun.paper_rounds


def is_straight(curve: Curve) -> bool:
    return bool(np.corrcoef(curve.x, curve.y)[0, 1] ** 2 >= 0.99)


def coefficients(law: ODEModel) -> tuple[dict[str, float], int]:
    """The four coefficients of Eq. 11 in a formula, and how many other terms it has."""
    terms = {
        name: sympy.expand(rate).as_coefficients_dict() for name, rate in law.equations.items()
    }
    found = {}
    for name, (state, term, _) in TRUE_TERMS.items():
        sign, monomial = term.as_coeff_Mul()
        found[name] = float(sign * terms[state].pop(monomial, 0))
    return found, sum(map(len, terms.values()))


def worst_error(found: dict[str, float]) -> float:
    """The largest relative error among the four coefficients."""
    return max(abs(found[name] / true - 1) for name, (*_, true) in TRUE_TERMS.items())

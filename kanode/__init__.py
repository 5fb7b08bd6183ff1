"""Learn differential equations from time series with Kolmogorov-Arnold networks."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `kanode --help` does not wait for torch.
_HOMES = {
    "KanodeError": "errors",
    "SolveError": "errors",
    "ExtrapolationWarning": "errors",
    "Trajectory": "data.trajectory",
    "read_csv": "data.csv",
    "KAN": "networks.kan",
    "MLP": "networks.mlp",
    "Grid": "dynamics.grid",
    "Solver": "engines.seam",
    "ODEModel": "model.ode_model",
    "load": "model.ode_model",
    "Adam": "training.adam",
    "LevenbergMarquardt": "training.levenberg_marquardt",
    "Shooting": "training.shooting",
    "History": "training.history",
    "train": "training.loop",
    "loss": "training.loop",
    "train_reduced": "training.reduced",
    "compare_fields": "plots.fields",
    "sweep": "sweeps",
    "SweepError": "sweeps",
    "fit": "fitting.fit",
    "fit_ensemble": "fitting.ensemble",
    "prune": "model.pruning",
    "draw_network": "plots.network",
    "edge_formulas": "symbolic.edges",
    "symbolic_kan": "symbolic.edges",
    "PySR": "symbolic.pysr",
    "find_formula": "symbolic.find",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kanode' has no attribute {name!r}")
    return getattr(import_module(f"kanode.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

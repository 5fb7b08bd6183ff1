"""Learn differential equations from time series with Kolmogorov-Arnold networks."""

# Names load on first use, so that `kanode --help` does not wait for torch.
lazy from kanode.data.csv import read_csv
lazy from kanode.data.fields import read_fields
lazy from kanode.data.grid import Grid
lazy from kanode.data.trajectory import Trajectory
lazy from kanode.engines.odeint import odeint
lazy from kanode.engines.seam import Solver
lazy from kanode.errors import ExtrapolationWarning, KanodeError, SolveError
lazy from kanode.fitting.fit import fit
lazy from kanode.fitting.settings import Constant
lazy from kanode.model.ode_model import ODEModel, load
lazy from kanode.model.pruning import prune
lazy from kanode.networks.kan import KAN
lazy from kanode.networks.mlp import MLP
lazy from kanode.plots.fields import compare_fields
lazy from kanode.plots.network import draw_network
lazy from kanode.sweeps import SweepError, sweep
lazy from kanode.symbolic.edges import edge_formulas, symbolic_kan
lazy from kanode.symbolic.ensemble import fit_ensemble
lazy from kanode.symbolic.find import find_formula
lazy from kanode.symbolic.pysr import PySR
lazy from kanode.training.adam import Adam
lazy from kanode.training.history import History
lazy from kanode.training.levenberg_marquardt import LevenbergMarquardt
lazy from kanode.training.loop import loss, train
lazy from kanode.training.reduced import train_reduced
lazy from kanode.training.shooting import Shooting
lazy from kanode.training.starts import estimate_start

__version__ = "0.1.0"
__all__ = [
    "KanodeError",
    "SolveError",
    "ExtrapolationWarning",
    "Trajectory",
    "read_csv",
    "read_fields",
    "KAN",
    "MLP",
    "Grid",
    "Solver",
    "ODEModel",
    "load",
    "Adam",
    "LevenbergMarquardt",
    "Shooting",
    "History",
    "train",
    "loss",
    "odeint",
    "estimate_start",
    "train_reduced",
    "compare_fields",
    "sweep",
    "SweepError",
    "fit",
    "Constant",
    "fit_ensemble",
    "prune",
    "draw_network",
    "edge_formulas",
    "symbolic_kan",
    "PySR",
    "find_formula",
]

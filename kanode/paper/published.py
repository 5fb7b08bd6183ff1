"""The paper's values. None of these is our result.

They are from Koenig, Kim and Deng (2024), "KAN-ODEs: Kolmogorov-Arnold network ordinary
differential equations for learning dynamical systems and hidden physics", as printed.
"""

from typing import NamedTuple


class Architecture(NamedTuple):
    """A row of Table 1 or B1. Depth counts layers of edges, and an MLP has no grid."""

    depth: int
    width: int
    grid: int | None
    parameters: int
    train_loss: float | None = None


class Pair(NamedTuple):
    """A value for the 240-parameter KAN-ODE, and one for the 252-parameter neural ODE."""

    kan: float
    mlp: float


# Section III.1.1: Lotka-Volterra

TABLE_1 = [
    Architecture(2, 10, None, 52, 4.7e-4),
    Architecture(2, 50, None, 252, 4.1e-5),
    Architecture(2, 100, None, 502, 1.6e-5),
    Architecture(3, 3, None, 29, 2.0e-4),
    Architecture(3, 5, None, 57, 2.6e-4),
    Architecture(3, 8, None, 114, 4.6e-5),
    Architecture(3, 10, None, 162, 3.7e-5),
    Architecture(3, 20, None, 522, 3.0e-5),
    Architecture(2, 4, 3, 64, 1.4e-4),
    Architecture(2, 4, 4, 80, 5.2e-5),
    Architecture(2, 4, 5, 96, 1.2e-4),
    Architecture(2, 6, 4, 120, 1.9e-5),
    Architecture(2, 6, 5, 144, 1.6e-5),
    Architecture(2, 10, 5, 240, 8.3e-7),
    Architecture(2, 20, 5, 480, 6.6e-7),
    Architecture(2, 40, 5, 960, 6.1e-7),
]
LV_EPOCHS = 100_000
LV_TRAIN_LOSS = Pair(8.3e-7, 3.0e-5)  # The text's values; Table 1 gives the MLP 4.1e-5.
LV_EARLY_EPOCHS, LV_KAN_EARLY_LOSS = 10_000, 2.6e-5
LV_LATE_TEST_MEAN = Pair(6.8e-3, 1.4e-2)  # over the last tenth of the epochs
LV_LATE_TEST_LEAST = Pair(1.9e-5, 5.4e-5)
LV_EARLY_STOP_EPOCHS = 20_000  # where the KAN's test loss is said to begin to rise
LV_MINUTES_PER_10_000_EPOCHS = Pair(19, 7)
LV_EPOCH_COST_RATIO = (2.5, 3.0)
LV_FEWER_EPOCHS = 10
LV_SPEED_UP = (3.0, 4.0)
LV_SATURATION_PARAMETERS = 240
KAN_SLOPE = -4  # also Appendix B
MLP_SLOPE = -2  # The MLPs are said to converge more slowly than this.

# Section III.1.2 and Appendix A: pruning, formulas and generalisation

SPARSITY_PENALTY, PRUNING_THRESHOLD = 5e-4, 1e-2
PRUNED_WIDTH = 3
STRAIGHT_EDGES = 3  # in the first layer of Table A1
EQ_13 = {"x": "1.495*x - 0.986*x*y", "y": "0.970*x*y - 2.929*y"}
GENERALISATION_ORDER = ["MLP", "dense KAN", "sparse KAN", "symbolic KAN", "formula"]  # worst first
TABLE_A1 = {  # by (source, target)
    ("x", "n1"): "0.545*x - 0.204",
    ("x", "n2"): "-0.277*x + 0.425 + 0.794/x",
    ("x", "n3"): "0.334*x - 0.635",
    ("y", "n1"): "-0.605*y + 0.220 - 0.120/y",
    ("y", "n2"): "-0.506*y + 1.864 - 0.108/y",
    ("y", "n3"): "-0.780*y - 0.102",
    ("n1", "dx/dt"): "0.090*n1**3 + 0.520*n1**2 + 0.890*n1 - 0.411",
    ("n1", "dy/dt"): "0.168*n1**3 - 0.887*n1**2 + 2.242*n1 + 0.748",
    ("n2", "dx/dt"): "-n2**2 + 4.990*n2 + 0.439*n2/(n2**2 + 0.0695) - 1.652",
    ("n2", "dy/dt"): "-n2 - 3.201*n2/(n2**2 + 0.719*n2 + 0.675)",
    ("n3", "dx/dt"): "0.684*n3 + 2.929*n3/(n3**2 + 1.307*n3 + 1.41) - 0.490",
    ("n3", "dy/dt"): "-1.281*n3/(n3**2 + 0.800) + 0.353",
}
# The authors' scripts have the opposite sign on one cubic term.
TABLE_A1_CORRECTED = TABLE_A1 | {("n1", "dx/dt"): "-" + TABLE_A1["n1", "dx/dt"]}

# Sections III.2 and III.3: Fisher-KPP, Burgers and Schrödinger

FISHER_EPOCHS = 5_000
EQ_18 = "0.995311*u*(1.002448 - u)"
BURGERS_EPOCHS, BURGERS_LEARNING_RATE = 20_000, 0.01
BURGERS_GRID = 5
SCHRODINGER_GRID = 10

# Appendix B


def _rows(depth: int, width: int, parameters: list[int]) -> list[Architecture]:
    pairs = zip([2, 3, 5, 10, 20], parameters, strict=False)
    return [Architecture(depth, width, grid, count) for grid, count in pairs]


TABLE_B1_FISHER = [*_rows(1, 1, [3, 4, 6, 11, 21]), *_rows(2, 3, [18, 24, 36, 66])]
TABLE_B1_BURGERS = [
    *_rows(2, 1, [246, 328, 492, 902]),
    *_rows(2, 3, [738, 984, 1476, 2706]),
    *_rows(2, 5, [1230, 1640, 2460, 4510]),
    *_rows(2, 10, [2460, 3280, 4920, 9020]),
    *_rows(2, 20, [4920, 6560, 9840, 18040]),
]
SMALL_KAN_LOSS = 1e-6  # said to be beaten with at most one hidden node and a grid of 3 to 5

# Appendix C: Allen-Cahn

ALLEN_CAHN_TARGET_LOSS, ALLEN_CAHN_EPOCHS = 1e-7, 65_000
ALLEN_CAHN_SURROGATE_GRID = 10
EQ_C5 = "(5.0015 - 5.0021*u**2)*u"
TABLE_C1 = [  # complexity, loss, equation
    (1, 9.1219e-1, "u"),
    (3, 6.5775e-1, "1.8526*u"),
    (5, 6.5775e-1, "u/0.5398 + 8.3105e-4"),
    (7, 4.2106e-1, "(2.4821 - u**2)*u"),
    (9, 1.1523e-5, EQ_C5),
    (11, 1.0832e-5, "5.0021*(0.9999 - u**2)*u"),
    (13, 1.0493e-5, "5.0021*u*(0.9999 - u*(u + 3.7283e-4))"),
]

# The follow-up: Koenig, Kim and Deng (2025), "LeanKAN", and the losses stored in its repository

LEAN_PARAMETERS, LEAN_RATE, LEAN_EPOCHS = 14_472, 5e-4, 100_000
LEAN_LOSSES = {12_000: 4.0e-4, LEAN_EPOCHS: 1.24e-5}  # the best so far, by epoch

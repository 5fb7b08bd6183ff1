"""The least time that an epoch could take on this core, from its arithmetic and memory speeds."""

from functools import cache

import numba
import numpy as np

from benchmarks.cases import Case
from benchmarks.timing import marginal_seconds, seconds
from kanode.data.trajectory import Array
from kanode.engines.compiled.tape import STAGES
from kanode.networks.mlp import MLP

EXPONENTIAL = 28  # The operations in a double-precision exp: 14 multiply-adds.
ADAM = 12  # The operations for each parameter.


@cache
def operations_per_second() -> float:
    """The rate of a large matrix product in BLAS, which is close to the core's peak."""
    matrix, out = np.ones((600, 600)), np.empty((600, 600))
    other = matrix.copy()

    def products(count: int) -> None:
        for _ in range(count):
            np.matmul(matrix, other, out=out)

    return 2 * 600**3 / marginal_seconds({"": lambda count: seconds(products, count)})[""]


@numba.njit
def _read(words: Array, passes: int) -> int:
    total = 0
    for salt in range(passes):
        for i in range(len(words)):
            total += words[i] ^ salt
    return total


def bytes_per_second(size: int) -> float:
    """How fast the core reads `size` bytes over and over, from whichever cache holds them."""
    words = np.ones(max(size // 8, 2048), np.int64)
    _read(words, 1)
    return words.nbytes / marginal_seconds({"": lambda count: seconds(_read, words, count)})[""]


def limit(case: Case) -> dict[str, float]:
    """A floor on the seconds for arithmetic, and one for memory. Latency is left out."""
    network, (runs, _, states) = case.model.network, case.y.shape
    parameters, stages = len(case.model.get_vector()), STAGES * case.steps
    if isinstance(network, MLP):
        curves = sum(network.widths[1:-1]) * EXPONENTIAL
    else:
        # Even Gaussians follow by recurrence from two exponentials. Swish takes one more.
        exponentials = 3 if network.basis.basis == "rbf" else 1
        nodes = sum(network.widths[:-1])
        curves = nodes * (exponentials * EXPONENTIAL + 4 * network.basis.size)
    # Each weight takes three multiply-adds: forward, back, and for its own gradient.
    evaluation = case.model.cells * (6 * parameters + curves)
    combining = 2 * (STAGES + 1) * states
    operations = runs * stages * (evaluation + combining) + ADAM * parameters
    # Stages follow one another, so on the way forward each reads all the weights.
    weights = 8 * parameters
    return {
        "arithmetic": operations / operations_per_second(),
        "memory": stages * weights / bytes_per_second(weights),
    }

"""The instructions that a field is made of, and the layout of one evaluation.

One evaluation of a field fills one *row* of numbers: the state, the inputs, the rate and the
nodes between them; then the features and slopes that the reverse sweep will need. Instructions
name their operands by offsets into that row. On a grid, every value is an array of cells.
"""

from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Array

# Layers. The first four turn nodes into features; MIX is the weighted sum of those.
GAUSSIANS, BSPLINES, TANH_NODES, PLAIN_NODES, MIX, MIX_CELLS = range(6)
# Values that come from the program's numbers, and finite differences.
NUMBER, PROFILE, STENCIL = range(6, 9)
# Arithmetic on one or two values.
COPY, ADD, MULTIPLY, DIVIDE, POWER, SIN, COS, EXP, LOG, TANH, ABS, ATAN = range(9, 21)

INSTRUCTION = np.dtype(
    [
        ("code", "i8"),
        ("out", "i8"),  # Where the result goes.
        ("a", "i8"),  # The operands.
        ("b", "i8"),
        ("kept", "i8"),  # Where slopes are kept or, for MIX, the adjoint of the result.
        ("numbers", "i8"),  # Where its weights or constants start among the program's numbers.
        ("count", "i8"),  # How many values it works on at once.
        ("rows", "i8"),  # Features for each node or, when mixing, the number of outputs.
        ("width", "i8"),  # When mixing, the length of a row of weights.
        ("features", "i8"),  # When mixing cells, how much of that row is used.
        ("grid", "i8"),
        ("softsign", "i8"),
        ("sharpness", "f8"),
    ],
    align=True,
)


class Program(NamedTuple):
    """A field, in the form that the kernels run."""

    instructions: Array
    numbers: Array  # Weights and constants, padded to whole lanes.
    slots: Array  # Where each state lies in a row. The states come first, and then their rates.
    size: int  # The length of the padded state.
    cells: int  # The length of one padded value. The inputs follow the rates, one value each.
    nodes: int  # The length of the part of a row before the features and slopes.
    row: int


def aligned_zeros(count: int) -> Array:
    """Zeros that start on a cache line, so that no load of four lanes straddles two."""
    spare = np.zeros(count + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + count]

"""The instructions that a field is made of, and the layout of one evaluation.

One evaluation of a field fills one *row* of numbers: the state, the inputs, the rate and the
nodes between them; then the features and slopes that the reverse sweep will need. Instructions
name their operands by offsets into that row. On a grid, every value is an array of cells.
Weights and constants are in one more array, the *coefficients*, padded to whole lanes.
"""

from typing import Annotated, NamedTuple

import numba
import numpy as np

from kanode.data.trajectory import Array
from kanode.engines.compiled.jit import Indices

# Layers, named after the features that their weights multiply.
GAUSSIANS, BSPLINES, TANH_NODES, PLAIN_NODES = range(4)
# Values that come from the program's coefficients; finite differences; a whole layer's Swish.
NUMBER, PROFILE, STENCIL, SWISH = range(4, 8)
# Arithmetic on one or two values.
COPY, ADD, MULTIPLY, DIVIDE, POWER, MINIMUM, MAXIMUM = range(8, 15)
SIN, COS, EXP, LOG, TANH, ABS, ATAN, STEP = range(15, 23)

INSTRUCTION = np.dtype(
    [
        ("code", "i8"),
        ("out", "i8"),  # Where the result goes.
        ("a", "i8"),  # The operands.
        ("b", "i8"),
        ("slopes", "i8"),  # Where the derivatives of the results by the operands are kept.
        ("coefficients", "i8"),  # Where its weights or constants start among the coefficients.
        ("cells", "i8"),
        ("in_lanes", "i8"),  # Whether its arithmetic goes four cells at a time.
        ("diagonals", "i8"),  # Of a stencil,
        ("reach", "i8"),  # and how far the farthest lies from the middle.
        # The rest describe a layer.
        ("blocks", "i8"),  # The inputs to expand, in fours; none if the last instruction did it.
        ("feature_count", "i8"),  # The features of each input.
        ("features", "i8"),  # Where those are kept.
        ("bias", "i8"),  # Where the biases are among the coefficients; -1 adds to `out` instead.
        ("row_stride", "i8"),  # The length of a row.
        # Its basis.
        ("grid", "i8"),
        ("per_unit", "f8"),  # The grid's spacings in one unit.
        ("softsign", "i8"),
        ("sharpness", "f8"),
        ("ratio_step", "f8"),
        # At a single point.
        ("pairs", "i8"),  # Its inputs, in twos.
        ("tiles", "i8"),  # Its outputs go in this many tiles,
        ("tile", "i8"),  # of this many pairs each.
        ("output_adjoints", "i8"),  # Where those are kept, among all those of one row.
        ("adjoint_stride", "i8"),  # The length of those.
        # On a grid.
        ("outputs", "i8"),
        ("width", "i8"),  # The padded number of weights for one output.
    ],
    align=True,
)
Instructions = Annotated[Array, numba.from_dtype(INSTRUCTION)[::1]]


class Program(NamedTuple):
    """A field, in the form that the kernels run."""

    instructions: Instructions
    parameter_slots: Indices  # Where each trainable parameter lies among the coefficients.
    fixed: Indices  # Where the other coefficients lie.
    slots: Indices  # Where each state lies in a row. The states come first, and then their rates.
    banded_slots: Indices  # The same, in an order that keeps the Jacobian near its diagonal,
    band: int  # and how near.
    implicit_cost: float  # Of one implicit step, in explicit ones.
    size: int  # The length of the padded state.
    cells: int  # The length of one padded value. The inputs follow the rates, one value each.
    nodes: int  # The length of the part of a row before the features and slopes.
    row: int
    output_adjoints: int  # The room for the output adjoints of one row.
    spare: int  # The room for the slopes of one layer's features, and then a grid's features.

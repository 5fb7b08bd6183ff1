"""The gradient of a layer's weights, at a single point.

Each row of the tape adds (its features) x (the adjoints of its outputs). The reverse
sweep does not need the result, so it waits for a batch of rows and makes one matrix product.
"""

from typing import Any

from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    add_to,
    at,
    filled,
    load_tile,
    prefetch,
    registers,
)
from kanode.engines.compiled.pairs import all_products, for_its_tile, input_pairs, sum_by_output


@for_its_tile
def add(
    zeros: Lanes, op: Any, tape: Pointer, output_adjoints: Pointer, rows: int, gradient: Pointer
) -> None:
    # A run of features is evenly spaced: a KAN has one for each pair, and an MLP one in all.
    runs, length, spacing = (
        (1, op.pairs, 2) if op.feature_count == 1 else (op.pairs, op.feature_count, LANES)
    )
    count, out = registers(zeros), at(gradient, op.coefficients)
    for tile in range(op.tiles):
        pull = at(output_adjoints, op.output_adjoints + tile * count * LANES)
        for pair in range(runs):
            features = at(
                tape, op.features + (pair >> 1) * op.feature_count * LANES + (pair & 1) * 2
            )
            left = length
            while left:  # Take as many features at once as there are registers for their sums.
                if count == 1 and left >= 6:
                    done = add_products(6, zeros, op, features, spacing, pull, rows, out)
                elif left >= 2:
                    done = add_products(2, zeros, op, features, spacing, pull, rows, out)
                else:
                    done = add_products(1, zeros, op, features, spacing, pull, rows, out)
                features, out = at(features, done * spacing), at(out, done * count * LANES)
                left -= done
        if op.feature_count == 1 and op.bias >= 0:
            total = zeros
            for row in range(rows):
                total += load_tile(at(pull, row * op.adjoint_stride), count)
            add_to(at(gradient, op.bias + tile * 2 * count), 0.5 * sum_by_output(total))


@inlined
def add_products(
    taken: int,
    zeros: Lanes,
    op: Any,
    features: Pointer,
    spacing: int,
    pull: Pointer,
    rows: int,
    out: Pointer,
) -> int:
    """Add the gradient from `taken` features into one tile of outputs, and return that number."""
    total, count = all_products(filled(0.0, taken), zeros), registers(zeros)
    stride, adjoint_stride = op.row_stride, op.adjoint_stride
    prefetch(out, registers(total))
    while True:
        prefetch(at(features, 2 * LANES), 1)
        total += all_products(input_pairs(features, spacing, taken), load_tile(pull, count))
        features, pull, rows = at(features, stride), at(pull, adjoint_stride), rows - 1
        if rows == 0:
            break
    add_to(out, total)
    return taken

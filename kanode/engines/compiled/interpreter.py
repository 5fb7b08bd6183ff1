"""Run a field's instructions: for its value, and backwards or forwards for its derivatives.

An `adjoint` or a `tangent` is laid out like the nodes of a row, and a `gradient` like the
coefficients.
"""

from kanode.engines.compiled import features, formulas, grid_layers, layers, weight_gradients
from kanode.engines.compiled.instructions import NUMBER, Instructions
from kanode.engines.compiled.jit import kernel
from kanode.engines.compiled.lanes import Pointer, loops_as_written


@kernel
def evaluate(
    instructions: Instructions, coefficients: Pointer, row: Pointer, spare: Pointer
) -> None:
    """Fill in a row, given the state and the inputs at its start."""
    loops_as_written()
    for op in instructions:
        if op.code >= NUMBER:
            formulas.evaluate(op, coefficients, row)
            continue
        features.expand(op, row, spare)
        if op.cells > 1:
            grid_layers.mix(op, coefficients, row, spare)
        elif op.feature_count > 1:
            layers.mix_kan(op, coefficients, row, spare)
        else:
            layers.mix_mlp(op, coefficients, row)


@kernel
def restore_features(instructions: Instructions, row: Pointer, spare: Pointer) -> None:
    """On a grid, make the features of a row again."""
    loops_as_written()
    for op in instructions:
        if op.feature_count > 1:
            features.expand(op, row, spare)


@kernel
def reverse(
    instructions: Instructions,
    coefficients: Pointer,
    row: Pointer,
    adjoint: Pointer,
    spare: Pointer,
    gradient: Pointer,
) -> None:
    """Pull the adjoint of a row's rate back to its state, and add to the gradient.

    On a grid, `spare` must have the row's features. Off one it gets the row's output adjoints,
    and the layers' weights are left to `add_weight_gradients`.
    """
    loops_as_written()
    for index in range(len(instructions) - 1, -1, -1):
        op = instructions[index]
        if op.code >= NUMBER:
            formulas.reverse(op, coefficients, row, adjoint, gradient)
        elif op.cells == 1:
            layers.reverse(op, coefficients, row, adjoint, spare)
        else:
            grid_layers.reverse(op, row, adjoint, spare, gradient)


@kernel
def add_weight_gradients(
    instructions: Instructions,
    tape: Pointer,
    output_adjoints: Pointer,
    rows: int,
    gradient: Pointer,
) -> None:
    loops_as_written()
    for op in instructions:
        if op.code < NUMBER and op.cells == 1:
            weight_gradients.add(op, tape, output_adjoints, rows, gradient)


@kernel
def push(
    instructions: Instructions,
    coefficients: Pointer,
    row: Pointer,
    tangent: Pointer,
    spare: Pointer,
    place: int,
) -> None:
    """On a grid, carry d(state)/d(the coefficient at `place`) forward to d(rate)."""
    loops_as_written()
    for op in instructions:
        if op.code >= NUMBER:
            formulas.push(op, coefficients, row, tangent, place)
        else:
            grid_layers.push(op, row, tangent, spare, place)

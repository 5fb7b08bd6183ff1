"""Run a field's instructions: for its value, and backwards or forwards for its derivatives.

An `adjoint` or a `tangent` is laid out like the nodes of a row, and a `gradient` like the numbers.
"""

from kanode.engines.compiled import features, formulas, grid_layers, layers, weight_gradients
from kanode.engines.compiled.instructions import NUMBER, Instructions
from kanode.engines.compiled.jit import kernel
from kanode.engines.compiled.lanes import Pointer, loops_as_written


@kernel
def evaluate(instructions: Instructions, numbers: Pointer, row: Pointer, spare: Pointer) -> None:
    """Fill in a row, given the state and the inputs at its start."""
    loops_as_written()
    for op in instructions:
        if op.code >= NUMBER:
            formulas.evaluate(op, numbers, row)
            continue
        features.expand(op, row, spare)
        if op.cells > 1:
            grid_layers.mix(op, numbers, row, spare)
        elif op.kinds > 1:
            layers.mix_kan(op, numbers, row, spare)
        else:
            layers.mix_mlp(op, numbers, row)


@kernel
def restore_features(instructions: Instructions, row: Pointer, spare: Pointer) -> None:
    """On a grid, make the features of a row again."""
    loops_as_written()
    for op in instructions:
        if op.kinds > 1:
            features.expand(op, row, spare)


@kernel
def reverse(
    instructions: Instructions,
    numbers: Pointer,
    row: Pointer,
    adjoint: Pointer,
    spare: Pointer,
    gradient: Pointer,
) -> None:
    """Pull the adjoint of a row's rate back to its state, and add to the gradient.

    On a grid, `spare` must have the row's features. Off one it gets the row's pulls, and the
    layers' weights are left to `add_weight_gradients`.
    """
    loops_as_written()
    for index in range(len(instructions) - 1, -1, -1):
        op = instructions[index]
        if op.code >= NUMBER:
            formulas.reverse(op, numbers, row, adjoint, gradient)
        elif op.cells == 1:
            layers.reverse(op, numbers, row, adjoint, spare)
        else:
            grid_layers.reverse(op, row, adjoint, spare, gradient)


@kernel
def add_weight_gradients(
    instructions: Instructions, tape: Pointer, pulls: Pointer, rows: int, gradient: Pointer
) -> None:
    loops_as_written()
    for op in instructions:
        if op.code < NUMBER and op.cells == 1:
            weight_gradients.add(op, tape, pulls, rows, gradient)


@kernel
def push(
    instructions: Instructions,
    numbers: Pointer,
    row: Pointer,
    tangent: Pointer,
    spare: Pointer,
    place: int,
) -> None:
    """On a grid, carry d(state)/d(the number at `place`) forward to d(rate)."""
    loops_as_written()
    for op in instructions:
        if op.code >= NUMBER:
            formulas.push(op, numbers, row, tangent, place)
        else:
            grid_layers.push(op, row, tangent, spare, place)

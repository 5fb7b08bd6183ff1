"""Run a field's instructions: forwards for its value, backwards for its derivatives."""

import math
from typing import Any

from kanode.data.trajectory import Array
from kanode.engines.compiled import curves
from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.jit import inlined, kernel
from kanode.engines.compiled.lanes import LANES, Pointer, at, load, spread, store
from kanode.engines.compiled.products import (
    add_outer_products,
    add_row_dots,
    clear,
    combine_rows,
    copy,
)


@inlined
def arithmetic(code: int, a: float, b: float) -> tuple[float, float, float]:
    """The result of one operation, and its derivatives with respect to a and b."""
    if code == codes.MULTIPLY:
        return a * b, b, a
    if code == codes.ADD:
        return a + b, 1.0, 1.0
    if code == codes.COPY:
        return a, 1.0, 0.0
    if code == codes.DIVIDE:
        return a / b, 1 / b, -a / (b * b)
    if code == codes.POWER:
        power = a**b
        slope = b * power / a if a != 0 else (1.0 if b == 1 else 0.0)
        return power, slope, power * math.log(a) if a > 0 else 0.0
    if code == codes.SIN:
        return math.sin(a), math.cos(a), 0.0
    if code == codes.COS:
        return math.cos(a), -math.sin(a), 0.0
    if code == codes.EXP:
        return math.exp(a), math.exp(a), 0.0
    if code == codes.LOG:
        return math.log(a), 1 / a, 0.0
    if code == codes.TANH:
        return math.tanh(a), 1 - math.tanh(a) ** 2, 0.0
    if code == codes.ABS:
        return abs(a), math.copysign(1.0, a) if a != 0 else 0.0, 0.0
    return math.atan(a), 1 / (1 + a * a), 0.0


@inlined
def neighbours(cell: int, count: int) -> tuple[int, int]:
    """The cells on either side. They wrap round; at a wall the stencil's weight is zero."""
    return cell - 1 if cell else count - 1, cell + 1 if cell + 1 < count else 0


@kernel
def evaluate_formula(op: Any, numbers: Pointer, row: Pointer) -> None:
    out, a, b, kept = at(row, op.out), at(row, op.a), at(row, op.b), at(row, op.kept)
    code, count = op.code, op.count
    for i in range(count):
        if code >= codes.COPY:
            out[i], kept[2 * i], kept[2 * i + 1] = arithmetic(code, a[i], b[i])
        elif code == codes.STENCIL:
            left, right = neighbours(i, count)
            weight = at(numbers, 3 * i)
            out[i] = weight[0] * a[left] + weight[1] * a[i] + weight[2] * a[right]
        else:
            out[i] = numbers[i if code == codes.PROFILE else 0]


@kernel
def reverse_formula(
    op: Any, numbers: Pointer, row: Pointer, adjoint: Pointer, gradient: Pointer
) -> None:
    out, a, b, kept = at(adjoint, op.out), at(adjoint, op.a), at(adjoint, op.b), at(row, op.kept)
    code, count = op.code, op.count
    for i in range(count):
        pull = out[i]
        if code >= codes.COPY:
            a[i] += pull * kept[2 * i]
            b[i] += pull * kept[2 * i + 1]
        elif code == codes.STENCIL:
            left, right = neighbours(i, count)
            weight = at(numbers, 3 * i)
            a[left] += pull * weight[0]
            a[i] += pull * weight[1]
            a[right] += pull * weight[2]
        elif code == codes.NUMBER:
            gradient[0] += pull


@kernel
def evaluate(instructions: Array, all_numbers: Pointer, row: Pointer) -> None:
    """Fill in a row, given the state and the inputs at its start."""
    for index in range(len(instructions)):
        op = instructions[index]
        out, a, numbers = at(row, op.out), at(row, op.a), at(all_numbers, op.numbers)
        slopes, count = at(row, op.kept), op.count
        if op.code == codes.MIX:
            clear(out, op.rows)
            add_row_dots(out, numbers, op.rows, op.width, a)
        elif op.code <= codes.BSPLINES:
            curves.normalise_and_swish(a, count, op.softsign != 0, out, slopes)
            if op.code == codes.GAUSSIANS:
                curves.gaussians(count, op.grid, op.sharpness, at(out, count), at(slopes, count))
            else:
                curves.bsplines(count, op.grid, at(out, count), at(slopes, count))
        elif op.code <= codes.PLAIN_NODES:
            curves.activations(a, count, op.code == codes.TANH_NODES, out, slopes)
            for i in range(count, count + op.width, LANES):
                store(out, i, 1.0)  # The feature that the bias multiplies.
        elif op.code == codes.MIX_CELLS:
            for node in range(op.rows):
                weights = at(numbers, node * op.width)
                combine_rows(at(out, node * count), weights, 1, a, op.features, count)
        else:
            evaluate_formula(op, numbers, row)


@kernel
def reverse(
    instructions: Array, all_numbers: Pointer, row: Pointer, adjoint: Pointer, gradient: Pointer
) -> None:
    """Pull the adjoint of a row's rate back to its state. `adjoint` is laid out like a row.

    This adds to the gradient, but leaves the weights of MIX to `add_weight_gradients`.
    """
    for index in range(len(instructions) - 1, -1, -1):
        op = instructions[index]
        out, a, numbers = at(adjoint, op.out), at(adjoint, op.a), at(all_numbers, op.numbers)
        kept, count = at(row, op.kept), op.count
        if op.code == codes.MIX:
            copy(kept, out, op.rows)
            combine_rows(a, out, 1, numbers, op.rows, op.width)
        elif op.code <= codes.PLAIN_NODES:
            for i in range(0, count, LANES):
                pull = spread(0.0)
                for k in range(op.rows):
                    pull += load(out, k * count + i) * load(kept, k * count + i)
                store(a, i, load(a, i) + pull)
        elif op.code == codes.MIX_CELLS:
            for k in range(op.features):
                combine_rows(at(a, k * count), at(numbers, k), op.width, out, op.rows, count)
            for node in range(op.rows):
                weights = at(gradient, op.numbers + node * op.width)
                add_row_dots(weights, at(row, op.a), op.features, count, at(out, node * count))
        else:
            reverse_formula(op, numbers, row, adjoint, at(gradient, op.numbers))


@kernel
def add_weight_gradients(
    instructions: Array, rows: Pointer, stride: int, count: int, gradient: Pointer
) -> None:
    """Add the gradients of the layers' weights over many reversed rows, as one matrix product."""
    for index in range(len(instructions)):
        op = instructions[index]
        if op.code == codes.MIX:
            weights, pulls, features = at(gradient, op.numbers), at(rows, op.kept), at(rows, op.a)
            add_outer_products(weights, op.rows, op.width, pulls, features, stride, count)

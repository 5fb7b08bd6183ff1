"""The instructions that formulas and finite differences are made of."""

import math
from typing import Any

from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.activations import swish_and_normalised
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    at,
    clear,
    copy,
    filled,
    load,
    store,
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
    if code == codes.MINIMUM or code == codes.MAXIMUM:
        if not (a < b or b < a):  # A tie, or NaN.
            return (a + b) / 2, 0.5, 0.5
        return (a, 1.0, 0.0) if (a < b) == (code == codes.MINIMUM) else (b, 0.0, 1.0)
    if code == codes.STEP:
        return 1.0 if a >= 0 else 0.0 * abs(a), 0.0, 0.0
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
def slopes_in_lanes(op: Any, row: Pointer, i: int) -> tuple[Lanes, Lanes]:
    if op.code == codes.SWISH:
        return load(row, op.slopes + i), filled(0.0, 1)
    if op.code != codes.MULTIPLY:
        return filled(1.0, 1), filled(1.0 if op.code == codes.ADD else 0.0, 1)
    return load(row, op.b + i), load(row, op.a + i)


@inlined
def add_differences(op: Any, out: Pointer, stencil: Pointer, values: Pointer) -> None:
    """Apply a stencil, which holds the offset of each diagonal and then the weights along each."""
    cells, reach = op.cells, op.reach
    end = reach + max(0, cells - 2 * reach) // LANES * LANES
    for k in range(op.diagonals):
        offset, weights = int(stencil[k]), at(stencil, op.diagonals + k * cells)
        shifted = at(values, offset)
        for i in range(reach, end, LANES):
            store(out, i, load(out, i) + load(weights, i) * load(shifted, i))
        # The ends wrap round; at a wall the weight is zero.
        for i in range(reach):
            out[i] += weights[i] * shifted[i + cells if i + offset < 0 else i]
        for i in range(end, cells):
            out[i] += weights[i] * shifted[i - cells if i + offset >= cells else i]


@inlined
def evaluate(op: Any, coefficients: Pointer, row: Pointer) -> None:
    code, cells, out, a = op.code, op.cells, at(row, op.out), at(row, op.a)
    if op.in_lanes and code == codes.COPY:
        store(out, (cells - 1) // LANES * LANES, 0.0)  # The padding of a rate must be zero.
        copy(out, a, cells - cells % LANES)
        for i in range(cells - cells % LANES, cells):
            out[i] = a[i]
    elif code == codes.SWISH:
        for i in range(0, cells, LANES):
            swish, slope, _, _ = swish_and_normalised(load(a, i), True)
            store(out, i, swish)
            store(row, op.slopes + i, slope)
    elif op.in_lanes:
        for i in range(0, cells, LANES):
            x, y = load(a, i), load(row, op.b + i)
            store(out, i, x + y if code == codes.ADD else x * y)
    elif code >= codes.COPY:
        b, slopes = at(row, op.b), at(row, op.slopes)
        for i in range(cells):
            out[i], slopes[2 * i], slopes[2 * i + 1] = arithmetic(code, a[i], b[i])
    elif code == codes.STENCIL:
        clear(out, cells)
        add_differences(op, out, at(coefficients, op.coefficients), a)
    elif code == codes.PROFILE:
        copy(out, at(coefficients, op.coefficients), cells)
    else:
        for i in range(cells):
            out[i] = coefficients[op.coefficients]


@inlined
def reverse(
    op: Any, coefficients: Pointer, row: Pointer, adjoint: Pointer, gradient: Pointer
) -> None:
    code, cells, out, a = op.code, op.cells, at(adjoint, op.out), at(adjoint, op.a)
    if op.in_lanes:
        for i in range(0, cells, LANES):
            output_adjoints, (by_a, by_b) = load(out, i), slopes_in_lanes(op, row, i)
            store(a, i, load(a, i) + output_adjoints * by_a)
            store(adjoint, op.b + i, load(adjoint, op.b + i) + output_adjoints * by_b)
    elif code >= codes.COPY:
        b, slopes = at(adjoint, op.b), at(row, op.slopes)
        for i in range(cells):
            pull = out[i]
            a[i] += pull * slopes[2 * i]
            b[i] += pull * slopes[2 * i + 1]
    elif code == codes.STENCIL:
        transposed = op.coefficients + op.diagonals * (cells + 1)
        add_differences(op, a, at(coefficients, transposed), out)
    elif code == codes.NUMBER:
        total = 0.0
        for i in range(cells):
            total += out[i]
        gradient[op.coefficients] += total


@inlined
def push(op: Any, coefficients: Pointer, row: Pointer, tangent: Pointer, place: int) -> None:
    code, cells, out, a = op.code, op.cells, at(tangent, op.out), at(tangent, op.a)
    if op.in_lanes:
        for i in range(0, cells, LANES):
            by_a, by_b = slopes_in_lanes(op, row, i)
            store(out, i, by_a * load(a, i) + by_b * load(tangent, op.b + i))
    elif code >= codes.COPY:
        b, slopes = at(tangent, op.b), at(row, op.slopes)
        for i in range(cells):
            out[i] = slopes[2 * i] * a[i] + slopes[2 * i + 1] * b[i]
    elif code == codes.STENCIL:
        add_differences(op, out, at(coefficients, op.coefficients), a)
    elif op.coefficients == place:
        for i in range(cells):
            out[i] = 1.0

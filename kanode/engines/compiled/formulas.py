"""The instructions that formulas and finite differences are made of."""

import math
from typing import Any

from kanode.engines.compiled import instructions as codes
from kanode.engines.compiled.jit import inlined
from kanode.engines.compiled.lanes import (
    LANES,
    Lanes,
    Pointer,
    add_to,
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
def in_lanes(op: Any) -> bool:
    """On a grid, copies, sums and products go four cells at a time, padding and all."""
    return op.cells > 1 and codes.COPY <= op.code <= codes.MULTIPLY


@inlined
def slopes_in_lanes(op: Any, row: Pointer, i: int) -> tuple[Lanes, Lanes]:
    if op.code != codes.MULTIPLY:
        return filled(1.0, 1), filled(1.0 if op.code == codes.ADD else 0.0, 1)
    return load(row, op.b + i), load(row, op.a + i)


@inlined
def add_differences(out: Pointer, weights: Pointer, values: Pointer, cells: int) -> None:
    """Apply a stencil, whose weights are those on all the left neighbours, the cells, the right."""
    left, middle, right = weights, at(weights, cells), at(weights, 2 * cells)
    end = 1 + (cells - 2) // LANES * LANES
    for i in range(1, end, LANES):
        sides = load(left, i) * load(values, i - 1) + load(right, i) * load(values, i + 1)
        add_to(at(out, i), sides + load(middle, i) * load(values, i))
    for past in range(end, cells + 1):  # The ends wrap round; at a wall the weight is zero.
        i = past if past < cells else 0
        sides = left[i] * values[past - 1] + right[i] * values[i + 1 if i + 1 < cells else 0]
        out[i] += sides + middle[i] * values[i]


@inlined
def evaluate(op: Any, numbers: Pointer, row: Pointer) -> None:
    code, cells, out, a = op.code, op.cells, at(row, op.out), at(row, op.a)
    if in_lanes(op) and code == codes.COPY:
        store(out, (cells - 1) // LANES * LANES, 0.0)  # The padding of a rate must be zero.
        copy(out, a, cells - cells % LANES)
        for i in range(cells - cells % LANES, cells):
            out[i] = a[i]
    elif in_lanes(op):
        for i in range(0, cells, LANES):
            x, y = load(a, i), load(row, op.b + i)
            store(out, i, x + y if code == codes.ADD else x * y)
    elif code >= codes.COPY:
        b, slopes = at(row, op.b), at(row, op.slopes)
        for i in range(cells):
            out[i], slopes[2 * i], slopes[2 * i + 1] = arithmetic(code, a[i], b[i])
    elif code == codes.STENCIL:
        clear(out, cells)
        add_differences(out, at(numbers, op.numbers), a, cells)
    elif code == codes.PROFILE:
        copy(out, at(numbers, op.numbers), cells)
    else:
        for i in range(cells):
            out[i] = numbers[op.numbers]


@inlined
def reverse(op: Any, numbers: Pointer, row: Pointer, adjoint: Pointer, gradient: Pointer) -> None:
    code, cells, out, a = op.code, op.cells, at(adjoint, op.out), at(adjoint, op.a)
    if in_lanes(op):
        for i in range(0, cells, LANES):
            pulls, (by_a, by_b) = load(out, i), slopes_in_lanes(op, row, i)
            store(a, i, load(a, i) + pulls * by_a)
            store(adjoint, op.b + i, load(adjoint, op.b + i) + pulls * by_b)
    elif code >= codes.COPY:
        b, slopes = at(adjoint, op.b), at(row, op.slopes)
        for i in range(cells):
            pull = out[i]
            a[i] += pull * slopes[2 * i]
            b[i] += pull * slopes[2 * i + 1]
    elif code == codes.STENCIL:
        add_differences(a, at(numbers, op.numbers + 3 * cells), out, cells)
    elif code == codes.NUMBER:
        total = 0.0
        for i in range(cells):
            total += out[i]
        gradient[op.numbers] += total


@inlined
def push(op: Any, numbers: Pointer, row: Pointer, tangent: Pointer, place: int) -> None:
    code, cells, out, a = op.code, op.cells, at(tangent, op.out), at(tangent, op.a)
    if in_lanes(op):
        for i in range(0, cells, LANES):
            by_a, by_b = slopes_in_lanes(op, row, i)
            store(out, i, by_a * load(a, i) + by_b * load(tangent, op.b + i))
    elif code >= codes.COPY:
        b, slopes = at(tangent, op.b), at(row, op.slopes)
        for i in range(cells):
            out[i] = slopes[2 * i] * a[i] + slopes[2 * i + 1] * b[i]
    elif code == codes.STENCIL:
        add_differences(out, at(numbers, op.numbers), a, cells)
    elif op.numbers == place:
        for i in range(cells):
            out[i] = 1.0

"""Tiles of edges, and the moves between their lanes.

A layer's register holds four edges: those from two inputs (a, b) into two outputs (p, q), in the
order (a→p, b→p, a→q, b→q). Layers of even widths then waste no lane, whichever side is wide.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kanode.engines.compiled.jit import inlined, kernel
from kanode.engines.compiled.lanes import (
    FUSE,
    LANES,
    REGISTER,
    LanesType,
    address,
    as_registers,
    as_vectors,
    counted,
    filled,
    loops_as_written,
    repeated,
    shuffle,
    with_vectors,
)


def for_its_tile(job: Callable[..., None]) -> Any:
    """Compile job(zeros, op, ...) for each size of tile. Calling it picks the size that `op` has.

    A KAN keeps a value and a slope for each register, so five of them fill the sixteen of AVX2.
    """
    job = inlined(job)

    @kernel
    def choose(op: Any, *arguments: Any) -> None:
        loops_as_written()
        if op.tile == 1:
            job(filled(0.0, 1), op, *arguments)
        elif op.tile == 2:
            job(filled(0.0, 2), op, *arguments)
        elif op.tile == 3:
            job(filled(0.0, 3), op, *arguments)
        elif op.tile == 4:
            job(filled(0.0, 4), op, *arguments)
        else:
            job(filled(0.0, 5), op, *arguments)

    return choose


def _add_lanes(builder: Any, a: Any, b: Any, these: list[int], those: list[int]) -> Any:
    return builder.fadd(shuffle(builder, a, b, these), shuffle(builder, a, b, those))


@counted
def input_pairs(_: Any, pointer: Any, stride: Any, count: Any) -> Any:
    """(a, b, a, b) for each of `count` pairs of numbers, which lie `stride` numbers apart."""

    def emit(builder: Any, start: Any, stride: Any, _: Any) -> list[Any]:
        half = ir.VectorType(ir.DoubleType(), 2)
        addresses = [address(builder, start, stride, i, half) for i in range(count.literal_value)]
        pairs = [builder.load(place, align=8) for place in addresses]
        return as_vectors(builder, [repeated(builder, pair, LANES) for pair in pairs])

    return LanesType(count.literal_value)(pointer, types.intp, count), with_vectors(emit)


@counted
def output_pairs(_: Any, pointer: Any, count: Any) -> Any:
    """(p, p, q, q) for each of `count` pairs of numbers, which lie side by side."""

    def emit(builder: Any, start: Any, _: Any) -> list[Any]:
        tile = []
        for i in range(count.literal_value):
            four = builder.load(address(builder, start, ir.IntType(64)(LANES), i // 2), align=8)
            tile.append(shuffle(builder, four, four, [2, 2, 3, 3] if i % 2 else [0, 0, 1, 1]))
        return as_vectors(builder, tile)

    return LanesType(count.literal_value)(pointer, count), with_vectors(emit)


@intrinsic
def sum_by_output(_: Any, tile: Any) -> Any:
    """Add the two lanes of each output. That gives four outputs to a register."""

    def emit(builder: Any, tile: list[Any]) -> list[Any]:
        tile = as_registers(builder, tile)
        twos = zip(tile[::2], [*tile[1::2], REGISTER(None)], strict=False)
        sums = [_add_lanes(builder, a, b, [0, 2, 4, 6], [1, 3, 5, 7]) for a, b in twos]
        return as_vectors(builder, sums)

    return LanesType((tile.count + 1) // 2)(tile), with_vectors(emit)


@intrinsic
def sum_by_input(_: Any, first: Any, second: Any) -> Any:
    """Add all the lanes of each input, for two pairs of inputs. That gives one register."""

    def emit(builder: Any, *both: list[Any]) -> list[Any]:
        tiles = [as_registers(builder, tile) for tile in both]
        for tile in tiles:
            while len(tile) > 1:
                tile.append(builder.fadd(tile.pop(0), tile.pop(0), flags=FUSE))
        return [_add_lanes(builder, tiles[0][0], tiles[1][0], [0, 1, 4, 5], [2, 3, 6, 7])]

    return LanesType()(first, second), with_vectors(emit)


@intrinsic
def all_products(_: Any, first: Any, second: Any) -> Any:
    """Each register of the first tile, in turn, times the whole of the second."""

    def emit(builder: Any, first: list[Any], second: list[Any]) -> list[Any]:
        first, second = as_registers(builder, first), as_registers(builder, second)
        these = as_vectors(builder, [a for a in first for _ in second])
        those = as_vectors(builder, second * len(first))
        return [builder.fmul(a, b, flags=FUSE) for a, b in zip(these, those, strict=True)]

    return LanesType(first.count * second.count)(first, second), with_vectors(emit)

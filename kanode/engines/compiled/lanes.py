"""Arithmetic on many numbers at once, for Numba.

A small network has loops of ten or so turns, too short for a compiler to vectorise well. So the
kernels say it themselves: `load` gives a register of four *lanes*, and `load_tile` a *tile* of
several registers. Both add, multiply and divide like a float. A tile is held in *vectors* as wide
as the processor has: with AVX-512, two registers to each. No lane's arithmetic depends on that.
Only this file and `pairs` talk to LLVM; read the docstrings and skip the rest.
"""

import operator
from collections.abc import Callable
from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from kanode.engines.compiled.jit import inlined

LANES = 4
Pointer = Any  # The address of a float64; pointer[i] reads and writes like an array.
Lanes = Any  # One register, or a tile. A tile's count of registers is fixed when it is compiled.

REGISTER = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(64)
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_WIDEST = (
    8 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else LANES
)
FUSE = ("contract",)  # Lets a multiplication and an addition become one instruction.

counted = intrinsic(prefer_literal=True)  # For a function whose `count` must be a constant.


class LanesType(types.Type):
    def __init__(self, count: int = 1) -> None:
        self.count, self.firsts = count, range(0, count * LANES, _WIDEST)
        self.vectors = [
            ir.VectorType(ir.DoubleType(), min(_WIDEST, count * LANES - i)) for i in self.firsts
        ]
        super().__init__(name=f"Lanes{count}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, ir.LiteralStructType(numba_type.vectors))


def shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(order))


def repeated(builder: Any, vector: Any, width: int) -> Any:
    """The lanes of a vector, over and over."""
    count = vector.type.count
    order = [i % count for i in range(width)]
    return vector if count == width else shuffle(builder, vector, vector, order)


def as_registers(builder: Any, vectors: list[Any]) -> list[Any]:
    return [
        shuffle(builder, vector, vector, list(range(i, i + LANES)))
        for vector in vectors
        for i in range(0, vector.type.count, LANES)
    ]


def as_vectors(builder: Any, registers: list[Any]) -> list[Any]:
    return [
        shuffle(builder, group[0], group[1], [*range(_WIDEST)]) if len(group) > 1 else group[0]
        for group in batched(registers, _WIDEST // LANES, strict=False)
    ]


def with_vectors(emit: Callable[..., list[Any]]) -> Callable[..., Any]:
    """A code generator in which `emit` takes and returns each tile as a list of vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def unpack(value: Any, numba_type: Any) -> Any:
            if isinstance(numba_type, LanesType):
                return cgutils.unpack_tuple(builder, value, len(numba_type.vectors))
            if not isinstance(numba_type, types.Float):
                return value
            first = builder.insert_element(REGISTER(None), value, ir.IntType(32)(0))
            return [shuffle(builder, first, first, [0] * LANES)]  # One number in every lane.

        tile = emit(builder, *map(unpack, values, signature.args, strict=True))
        return cgutils.pack_struct(builder, tile) if tile else None

    return generate


def _lane_by_lane(emit: Callable[..., Any], *operands: Any) -> tuple[Any, Any]:
    """An intrinsic that applies `emit` to each vector. A lone register serves a whole tile."""
    result = LanesType(max(each.count if isinstance(each, LanesType) else 1 for each in operands))

    def emit_all(builder: Any, *tiles: list[Any]) -> list[Any]:
        return [
            emit(builder, *(repeated(builder, tile[i % len(tile)], kind.count) for tile in tiles))
            for i, kind in enumerate(result.vectors)
        ]

    return result(*operands), with_vectors(emit_all)


def _leave_loops(builder: Any) -> None:
    set.update(builder.function.attributes, ["optsize", '"no-builtins"'])


def address(builder: Any, start: Any, step: Any, steps: int = 1, of: Any = REGISTER) -> Any:
    """The address `step * steps` numbers past `start`."""
    _leave_loops(builder)
    return builder.bitcast(builder.gep(start, [builder.mul(step, _WORD(steps))]), of.as_pointer())


@intrinsic
def loops_as_written(_: Any) -> Any:
    """Stop LLVM from unrolling this function's loops, or calling memset in their place.

    On a loop of three turns that costs more than the loop. Using a pointer has the same effect.
    """
    return types.void(), lambda context, builder, signature, values: _leave_loops(builder)


@intrinsic
def at(_: Any, source: Any, offset: Any) -> Any:
    """A pointer `offset` numbers into a contiguous array, or past another pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = values[0]
        if isinstance(source, types.Array):
            start = context.make_array(source)(context, builder, start).data
        return address(builder, start, values[1], of=ir.DoubleType())

    return types.CPointer(types.float64)(source, types.intp), generate


def _load(builder: Any, start: Any, tile: LanesType) -> list[Any]:
    return [
        builder.load(address(builder, start, _WORD(first), of=kind), align=8)
        for first, kind in zip(tile.firsts, tile.vectors, strict=True)
    ]


@intrinsic
def load(_: Any, pointer: Any, offset: Any) -> Any:
    """The four numbers from pointer[offset] on."""

    def emit(builder: Any, start: Any, offset: Any) -> list[Any]:
        return _load(builder, builder.gep(start, [offset]), LanesType())

    return LanesType()(pointer, types.intp), with_vectors(emit)


@counted
def load_tile(_: Any, pointer: Any, count: Any) -> Any:
    """`count` registers, from pointer[0] on."""
    tile = LanesType(count.literal_value)
    return tile(pointer, count), with_vectors(lambda builder, start, _: _load(builder, start, tile))


@intrinsic
def store(_: Any, pointer: Any, offset: Any, value: Any) -> Any:
    """Write a register or a tile from pointer[offset] on."""

    def emit(builder: Any, start: Any, offset: Any, tile: list[Any]) -> list[Any]:
        start = builder.gep(start, [offset])
        for i, vector in enumerate(tile):
            builder.store(vector, address(builder, start, _WORD(_WIDEST), i, vector.type), align=8)
        return []

    return types.void(pointer, types.intp, value), with_vectors(emit)


@intrinsic
def store_apart(_: Any, pointer: Any, stride: Any, tile: Any) -> Any:
    """Write a tile's registers `stride` numbers apart."""

    def emit(builder: Any, start: Any, stride: Any, tile: list[Any]) -> list[Any]:
        for i, register in enumerate(as_registers(builder, tile)):
            builder.store(register, address(builder, start, stride, i), align=8)
        return []

    return types.void(pointer, types.intp, tile), with_vectors(emit)


@intrinsic
def registers(_: Any, tile: Any) -> Any:
    """The count of a tile's registers, as a constant."""
    return types.literal(tile.count)(tile), lambda *_: _WORD(tile.count)


@counted
def filled(_: Any, number: Any, count: Any) -> Any:
    """`count` registers with one number in every lane."""
    tile = LanesType(count.literal_value)

    def emit(builder: Any, one: list[Any], _: Any) -> list[Any]:
        return [repeated(builder, one[0], kind.count) for kind in tile.vectors]

    return tile(types.float64, count), with_vectors(emit)


@counted
def prefetch(_: Any, pointer: Any, count: Any) -> Any:
    """Ask the cache for `count` registers, without waiting for them. Any address is safe."""

    def emit(builder: Any, start: Any, _: Any) -> list[Any]:
        for i in range(0, count.literal_value, 2):  # Two registers fill a cache line.
            place, small = address(builder, start, _WORD(LANES), i, ir.IntType(8)), ir.IntType(32)
            shape = ir.FunctionType(ir.VoidType(), [place.type, small, small, small])
            hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
            builder.call(hint, [place, small(0), small(3), small(1)])
        return []

    return types.void(pointer, count), with_vectors(emit)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a < b, and `otherwise` if not."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lane_by_lane(emit, a, b, then, otherwise)


def _on_bits(builder: Any, instruction: Any, vector: Any, number: int) -> Any:
    integers = ir.VectorType(_WORD, vector.type.count)
    bits = instruction(builder.bitcast(vector, integers), integers([number] * integers.count))
    return builder.bitcast(bits, vector.type)


@intrinsic
def magnitude(_: Any, value: Any) -> Any:
    """The absolute value of each lane."""

    def emit(builder: Any, value: Any) -> Any:
        return _on_bits(builder, builder.and_, value, 2**63 - 1)

    return _lane_by_lane(emit, value)


@intrinsic
def low_bits_as_exponent(_: Any, value: Any) -> Any:
    """2**k, where k + 1023 is the integer in the lowest bits of each lane."""

    def emit(builder: Any, value: Any) -> Any:
        return _on_bits(builder, builder.shl, value, 52)

    return _lane_by_lane(emit, value)


def _define(instruction: str, *operators: Any) -> None:
    """Make Python's operators work between lanes, and between lanes and floats."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=FUSE)

    class Typing(AbstractTemplate):
        def generic(self, operands: Any, _: Any) -> Any:
            on_lanes = any(isinstance(each, LanesType) for each in operands)
            return _lane_by_lane(emit, *operands)[0] if on_lanes else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lane_by_lane(emit, *signature.args)[1](context, builder, signature, values)

    for python_operator in operators:
        infer_global(python_operator)(Typing)
        for kinds in (LanesType, LanesType), (LanesType, types.Float), (types.Float, LanesType):
            lower_builtin(python_operator, *kinds)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


@inlined
def add_to(out: Pointer, tile: Lanes) -> None:
    store(out, 0, load_tile(out, registers(tile)) + tile)


@inlined
def clear(out: Pointer, count: int) -> None:
    for i in range(0, count, LANES):
        store(out, i, 0.0)


@inlined
def copy(out: Pointer, source: Pointer, count: int) -> None:
    for i in range(0, count, LANES):
        store(out, i, load(source, i))


def padded(count: int, multiple: int = LANES) -> int:
    """`count`, rounded up to fill whole lanes."""
    return -(-count // multiple) * multiple

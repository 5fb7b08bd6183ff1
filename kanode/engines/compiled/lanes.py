"""Arithmetic on many numbers at once, for Numba.

A small network has loops of ten or so turns, too short for a compiler to vectorise well. So the
kernels say it themselves: `load` gives a register of four *lanes*, and `load_tile` a *tile* of
several registers. Both add, multiply and divide like a float, and LLVM maps them onto whatever
vector unit the processor has. Only this file and `pairs` talk to LLVM; read the docstrings and
skip the rest.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from kanode.engines.compiled.jit import inlined

LANES = 4
Pointer = Any  # The address of a float64; pointer[i] reads and writes like an array.
Lanes = Any  # One register, or a tile. A tile's count of registers is fixed when it is compiled.

REGISTER = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(64)
_INTEGERS = ir.VectorType(_WORD, LANES)
FUSE = ("contract",)  # Lets a multiplication and an addition become one instruction.

counted = intrinsic(prefer_literal=True)  # For a function whose `count` must be a constant.


class LanesType(types.Type):
    def __init__(self, count: int = 1) -> None:
        self.count = count
        super().__init__(name=f"Lanes{count}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(REGISTER, numba_type.count))


def shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def with_registers(emit: Callable[..., list[Any]]) -> Callable[..., Any]:
    """A code generator in which `emit` takes and returns each tile as a list of registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def unpack(value: Any, numba_type: Any) -> Any:
            if isinstance(numba_type, LanesType):
                return cgutils.unpack_tuple(builder, value, numba_type.count)
            if not isinstance(numba_type, types.Float):
                return value
            first = builder.insert_element(REGISTER(None), value, ir.IntType(32)(0))
            return [shuffle(builder, first, first, [0] * LANES)]  # One number in every lane.

        tile = emit(builder, *map(unpack, values, signature.args, strict=True))
        return cgutils.pack_array(builder, tile) if tile else None

    return generate


def _lane_by_lane(emit: Callable[..., Any], *operands: Any) -> tuple[Any, Any]:
    """An intrinsic that applies `emit` to each register. A lone one serves a whole tile."""
    count = max(each.count if isinstance(each, LanesType) else 1 for each in operands)

    def emit_all(builder: Any, *tiles: list[Any]) -> list[Any]:
        whole = [tile * count if len(tile) == 1 else tile for tile in tiles]
        return [emit(builder, *each) for each in zip(*whole, strict=True)]

    return LanesType(count)(*operands), with_registers(emit_all)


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


@intrinsic
def load(_: Any, pointer: Any, offset: Any) -> Any:
    """The four numbers from pointer[offset] on."""

    def emit(builder: Any, start: Any, offset: Any) -> list[Any]:
        return [builder.load(address(builder, start, offset), align=8)]

    return LanesType()(pointer, types.intp), with_registers(emit)


@intrinsic
def store(_: Any, pointer: Any, offset: Any, value: Any) -> Any:
    """Write four numbers from pointer[offset] on."""

    def emit(builder: Any, start: Any, offset: Any, value: list[Any]) -> list[Any]:
        builder.store(*value, address(builder, start, offset), align=8)
        return []

    return types.void(pointer, types.intp, value), with_registers(emit)


@counted
def load_tile(_: Any, pointer: Any, count: Any) -> Any:
    """`count` registers, from pointer[0] on."""

    def emit(builder: Any, start: Any, _: Any) -> list[Any]:
        addresses = [address(builder, start, _WORD(LANES), i) for i in range(count.literal_value)]
        return [builder.load(place, align=8) for place in addresses]

    return LanesType(count.literal_value)(pointer, count), with_registers(emit)


@intrinsic
def store_tile(_: Any, pointer: Any, stride: Any, tile: Any) -> Any:
    """Write a tile's registers `stride` numbers apart."""

    def emit(builder: Any, start: Any, stride: Any, tile: list[Any]) -> list[Any]:
        for i, register in enumerate(tile):
            builder.store(register, address(builder, start, stride, i), align=8)
        return []

    return types.void(pointer, types.intp, tile), with_registers(emit)


@intrinsic
def registers(_: Any, tile: Any) -> Any:
    """The count of a tile's registers, as a constant."""
    return types.literal(tile.count)(tile), lambda *_: _WORD(tile.count)


@counted
def filled(_: Any, number: Any, count: Any) -> Any:
    """`count` registers with one number in every lane."""
    size = count.literal_value
    return LanesType(size)(types.float64, count), with_registers(lambda _, one, count: one * size)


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

    return types.void(pointer, count), with_registers(emit)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a < b, and `otherwise` if not."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lane_by_lane(emit, a, b, then, otherwise)


@intrinsic
def magnitude(_: Any, value: Any) -> Any:
    """The absolute value of each lane."""

    def emit(builder: Any, value: Any) -> Any:
        bits = builder.and_(builder.bitcast(value, _INTEGERS), _INTEGERS([2**63 - 1] * LANES))
        return builder.bitcast(bits, REGISTER)

    return _lane_by_lane(emit, value)


@intrinsic
def low_bits_as_exponent(_: Any, value: Any) -> Any:
    """2**k, where k + 1023 is the integer in the lowest bits of each lane."""

    def emit(builder: Any, value: Any) -> Any:
        bits = builder.shl(builder.bitcast(value, _INTEGERS), _INTEGERS([52] * LANES))
        return builder.bitcast(bits, REGISTER)

    return _lane_by_lane(emit, value)


def _define(instruction: str, *operators: Any) -> None:
    """Make Python's operators work between lanes, and between lanes and floats."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(builder: Any, a: Any, b: Any) -> Any:
            return getattr(builder, instruction)(a, b, flags=FUSE)

        return _lane_by_lane(emit, a, b)

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        on_lanes = isinstance(a, LanesType) or isinstance(b, LanesType)
        return (lambda a, b: apply(a, b)) if on_lanes else None

    for python_operator in operators:
        overload(python_operator, jit_options={"forceinline": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


@inlined
def add_to(out: Pointer, tile: Lanes) -> None:
    store_tile(out, LANES, load_tile(out, registers(tile)) + tile)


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

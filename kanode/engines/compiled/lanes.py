"""Arithmetic on four numbers at once, for Numba.

A small network has loops of ten or so turns, too short for a compiler to vectorise well. So the
kernels say it themselves: `load` gives four *lanes*, which add, multiply and divide like a float.
LLVM maps them onto whatever vector unit the processor has. This file is the only one that talks
to LLVM; read the docstrings and skip the rest.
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
Lanes = Any

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(64)
_INTEGERS = ir.VectorType(_WORD, LANES)
_FUSE = ("contract",)  # Lets a multiplication and an addition become one instruction.


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _spread(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """Lanes as they are, or a plain number copied into every lane."""
    if numba_type == _lanes:
        return value
    number = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _on_lanes(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that calls `emit` with every argument spread into lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in typed))

    return generate


def _leave_loops(builder: Any) -> None:
    set.update(builder.function.attributes, ["optsize", '"no-builtins"'])


def _address(builder: Any, start: Any, offset: Any) -> Any:
    _leave_loops(builder)
    return builder.gep(start, [offset])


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
        return _address(builder, start, values[1])

    return types.CPointer(types.float64)(source, types.intp), generate


@intrinsic
def load(_: Any, pointer: Any, offset: Any) -> Any:
    """The four numbers from pointer[offset] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(builder, *values[:2]), _FLOATS.as_pointer())
        return builder.load(address, align=8)

    return _lanes(pointer, types.intp), generate


@intrinsic
def store(_: Any, pointer: Any, offset: Any, value: Any) -> Any:
    """Write four numbers from pointer[offset] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(builder, *values[:2]), _FLOATS.as_pointer())
        builder.store(_spread(context, builder, values[2], value), address, align=8)

    return types.void(pointer, types.intp, value), generate


@intrinsic
def snapshot(_: Any, record: Any) -> Any:
    """A private copy of a record. LLVM then knows that no `store` can change its fields."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        private = cgutils.alloca_once(builder, _WORD, record.size // 8)
        source = builder.bitcast(values[0], _WORD.as_pointer())
        for word in map(_WORD, range(record.size // 8)):
            builder.store(builder.load(builder.gep(source, [word])), builder.gep(private, [word]))
        return builder.bitcast(private, values[0].type)

    return record(record), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    return _lanes(number), _on_lanes(lambda builder, value: value)


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The lanes (sum of a, sum of b, sum of c, sum of d)."""

    def emit(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        def fold(x: Any, y: Any, left: list[int], right: list[int]) -> Any:
            return builder.fadd(_shuffle(builder, x, y, left), _shuffle(builder, x, y, right))

        pairs = [0, 4, 2, 6], [1, 5, 3, 7]
        return fold(fold(a, b, *pairs), fold(c, d, *pairs), [0, 1, 4, 5], [2, 3, 6, 7])

    return _lanes(a, b, c, d), _on_lanes(emit)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a < b, and `otherwise` if not."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanes(a, b, then, otherwise), _on_lanes(emit)


@intrinsic
def low_bits_as_exponent(_: Any, value: Any) -> Any:
    """2**k, where k + 1023 is the integer in the lowest bits of each lane."""

    def emit(builder: Any, value: Any) -> Any:
        bits = builder.shl(builder.bitcast(value, _INTEGERS), _INTEGERS([52] * LANES))
        return builder.bitcast(bits, _FLOATS)

    return _lanes(value), _on_lanes(emit)


def _define(instruction: str, *operators: Any) -> None:
    """Make Python's operators work between lanes, and between lanes and numbers."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(builder: Any, a: Any, b: Any) -> Any:
            return getattr(builder, instruction)(a, b, flags=_FUSE)

        return _lanes(a, b), _on_lanes(emit)

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda a, b: apply(a, b)) if _lanes in (a, b) else None

    for python_operator in operators:
        overload(python_operator, jit_options={"forceinline": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


@inlined
def magnitude(x: Lanes) -> Lanes:
    negated = 0.0 - x
    return where_less(x, negated, negated, x)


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

"""Vectors of 32 signed 16-bit *lanes*, and spans of such numbers. A *mask* has a bit for each lane, as a run does."""

from typing import Any

from llvmlite import ir
from numba import int64, void

from dbgen.kernel.emit import I32, I64, SimdType, call_llvm, operation, repeated
from dbgen.kernel.spans import RUNS, SHORTS

Lanes = Any
LANES = 32
TRANSPOSED_ROWS = 8

_I16 = ir.IntType(16)
_VECTOR, _FLAGS = ir.VectorType(_I16, LANES), ir.VectorType(ir.IntType(1), LANES)
_LANES = SimdType("Lanes", _VECTOR)


def _load(builder: Any, shorts: Any) -> Any:
    return builder.load(builder.bitcast(shorts, _VECTOR.as_pointer()), align=2)


def _shuffled(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(order)), order))


def _mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, I32), I64)


@operation(SHORTS(RUNS))
def as_shorts(builder: Any, runs: Any) -> Any:
    return builder.bitcast(runs, _I16.as_pointer())


load_lanes = operation(_LANES(SHORTS))(_load)


@operation(void(SHORTS, _LANES))
def store_lanes(builder: Any, shorts: Any, lanes: Any) -> None:
    builder.store(lanes, builder.bitcast(shorts, _VECTOR.as_pointer()), align=2)


@operation(_LANES(int64))
def in_every_lane(builder: Any, number: Any) -> Any:
    return repeated(builder, builder.trunc(number, _I16), LANES)


@operation(_LANES(_LANES, _LANES))
def larger(builder: Any, left: Any, right: Any) -> Any:
    return call_llvm(builder, "llvm.smax.v32i16", _VECTOR, left, right)


@operation(_LANES(_LANES, _LANES))
def smaller(builder: Any, left: Any, right: Any) -> Any:
    return call_llvm(builder, "llvm.smin.v32i16", _VECTOR, left, right)


@operation(_LANES(_LANES, _LANES))
def minus(builder: Any, left: Any, right: Any) -> Any:
    return builder.sub(left, right)


@operation(_LANES(int64, _LANES, _LANES))
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(builder.bitcast(builder.trunc(mask, I32), _FLAGS), chosen, otherwise)


@operation(int64(_LANES, _LANES))
def exceeding(builder: Any, left: Any, right: Any) -> Any:
    """The mask of the lanes in which `left` is the greater."""
    return _mask(builder, builder.icmp_signed(">", left, right))


@operation(int64(_LANES, _LANES))
def differing(builder: Any, left: Any, right: Any) -> Any:
    return _mask(builder, builder.icmp_signed("!=", left, right))


@operation(int64(_LANES))
def largest_lane(builder: Any, lanes: Any) -> Any:
    return builder.sext(call_llvm(builder, "llvm.vector.reduce.smax.v32i16", _I16, lanes), I64)


def _interleaving(size: int, half: int) -> list[int]:
    """Within every 8 lanes, takes `size` lanes at a time from each of two vectors in turn, out of one half."""
    return [
        source + eighth + 4 * half + start + lane
        for eighth in range(0, LANES, 8)
        for start in range(0, 4, size)
        for source in (0, LANES)
        for lane in range(size)
    ]


@operation(void(SHORTS, SHORTS))
def store_transposed(builder: Any, target: Any, source: Any) -> None:
    """Turn 8 consecutive vectors into the first 8 lanes of each of 32 consecutive ones."""
    rows = [_load(builder, builder.gep(source, [I64(row * LANES)])) for row in range(TRANSPOSED_ROWS)]
    for size in (1, 2, 4):
        pairs = [(rows[row], rows[row + size]) for row in range(TRANSPOSED_ROWS) if not row & size]
        rows = [_shuffled(builder, *pair, _interleaving(size, half)) for pair in pairs for half in (0, 1)]
    for column in range(LANES):
        first = column - column % 8
        part = _shuffled(builder, rows[column % 8], rows[column % 8], list(range(first, first + 8)))
        builder.store(
            part, builder.bitcast(builder.gep(target, [I64(column * LANES)]), part.type.as_pointer()), align=2
        )

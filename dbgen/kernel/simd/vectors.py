"""256-bit vectors for kernels, with `&`, `|`, `^` and `~`. LLVM lowers them to AVX2, SSE or NEON.

A vector is 8 *runs* of 32 bits, or 4 words. Bit n of a vector in memory is bit n % 32 of run n // 32.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import boolean, int64, void

from dbgen.kernel.emit import I8, I32, I64, SimdType, call_llvm, define_bitwise, operation, repeated
from dbgen.kernel.spans import RUNS, WORDS

Vector = Any
VECTOR_RUNS = 8

_FOUR_WORDS = ir.VectorType(I64, 4)
VECTOR = SimdType("Vector", _FOUR_WORDS)

define_bitwise(VECTOR)


@operation(RUNS(WORDS))
def as_runs(builder: Any, words: Any) -> Any:
    return builder.bitcast(words, I32.as_pointer())


@operation(VECTOR(RUNS))
def load(builder: Any, runs: Any) -> Any:
    return builder.load(builder.bitcast(runs, _FOUR_WORDS.as_pointer()), align=4)


@operation(void(RUNS, VECTOR))
def store(builder: Any, runs: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(runs, _FOUR_WORDS.as_pointer()), align=4)


@operation(VECTOR(int64))
def repeat(builder: Any, word: Any) -> Any:
    """The word four times."""
    return repeated(builder, word, 4)


@operation(VECTOR(int64))
def widen(builder: Any, word: Any) -> Any:
    """The word, then zeros."""
    return builder.insert_element(_FOUR_WORDS(None), word, I32(0))


@operation(int64(VECTOR))
def first_word(builder: Any, vector: Any) -> Any:
    return builder.extract_element(vector, I32(0))


@operation(int64(VECTOR, int64))
def word_of(builder: Any, vector: Any, index: Any) -> Any:
    return builder.extract_element(vector, index)


@operation(VECTOR(VECTOR, int64, int64))
def with_word(builder: Any, vector: Any, index: Any, word: Any) -> Any:
    return builder.insert_element(vector, word, index)


@operation(boolean(VECTOR))
def any_set(builder: Any, vector: Any) -> Any:
    return builder.icmp_unsigned("!=", call_llvm(builder, "llvm.vector.reduce.or.v4i64", I64, vector), I64(0))


def _nonzero(item: ir.IntType) -> Callable[[Vector], int]:
    """Gives a bit for each item of a vector."""
    items = ir.VectorType(item, 256 // item.width)

    @operation(int64(VECTOR))
    def nonzero(builder: Any, vector: Any) -> Any:
        flags = builder.icmp_unsigned("!=", builder.bitcast(vector, items), items(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(items.count)), I64)

    return nonzero


nonzero_bytes, nonzero_words = _nonzero(I8), _nonzero(I64)


@operation(int64(VECTOR))
def count_set(builder: Any, vector: Any) -> Any:
    counts = call_llvm(builder, "llvm.ctpop.v4i64", _FOUR_WORDS, vector)
    return call_llvm(builder, "llvm.vector.reduce.add.v4i64", I64, counts)


def _shuffle(order: list[int]) -> Callable[..., Vector]:
    """Picks four of the eight words of two vectors."""

    @operation(VECTOR(VECTOR, VECTOR))
    def shuffle(builder: Any, left: Any, right: Any) -> Any:
        return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, 4), order))

    return shuffle


even_words, odd_words = _shuffle([0, 4, 2, 6]), _shuffle([1, 5, 3, 7])
low_halves, high_halves = _shuffle([0, 1, 4, 5]), _shuffle([2, 3, 6, 7])


@operation(VECTOR(VECTOR, int64))
def words_up(builder: Any, vector: Any, count: Any) -> Any:
    """Each word shifted towards its high end."""
    return builder.shl(vector, repeated(builder, count, 4))


@operation(VECTOR(VECTOR, int64))
def words_down(builder: Any, vector: Any, count: Any) -> Any:
    return builder.lshr(vector, repeated(builder, count, 4))

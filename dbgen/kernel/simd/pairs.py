"""*Pairs* of vectors: 512 bits, or 8 words, with `&`, `|`, `^`, `~`, and `+` word by word.

AVX-512 has a pair in one register. Elsewhere LLVM splits it, so that it costs no more than its two vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import int64, void

from dbgen.kernel.emit import I32, I64, SimdType, call_llvm, define_bitwise, define_operator, operation, repeated
from dbgen.kernel.simd.vectors import VECTOR, VECTOR_RUNS, Vector
from dbgen.kernel.spans import RUNS
from dbgen.kernel.words import emit_mix

Pair = Any
PAIR_RUNS, PAIR_WORDS = 2 * VECTOR_RUNS, VECTOR_RUNS

_WORDS, _RUNS = ir.VectorType(I64, PAIR_WORDS), ir.VectorType(I32, VECTOR_RUNS)
_PAIR = SimdType("Pair", _WORDS)

define_bitwise(_PAIR)
define_operator(_PAIR, "add", operator.add, operator.iadd)


def _picked(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(I32, len(order))(order))


@operation(_PAIR(RUNS))
def load_pair(builder: Any, runs: Any) -> Any:
    return builder.load(builder.bitcast(runs, _WORDS.as_pointer()), align=4)


@operation(void(RUNS, _PAIR))
def store_pair(builder: Any, runs: Any, pair: Any) -> None:
    builder.store(pair, builder.bitcast(runs, _WORDS.as_pointer()), align=4)


@operation(_PAIR(int64))
def in_every_word(builder: Any, word: Any) -> Any:
    return repeated(builder, word, PAIR_WORDS)


@operation(_PAIR(VECTOR, VECTOR))
def pair_of(builder: Any, first: Any, second: Any) -> Any:
    return _picked(builder, first, second, list(range(PAIR_WORDS)))


def _vector_from(word: int) -> Callable[[Pair], Vector]:
    @operation(VECTOR(_PAIR))
    def vector(builder: Any, pair: Any) -> Any:
        return _picked(builder, pair, pair, list(range(word, word + PAIR_WORDS // 2)))

    return vector


first_vector, second_vector = _vector_from(0), _vector_from(PAIR_WORDS // 2)


@operation(_PAIR(VECTOR, VECTOR))
def joined_runs(builder: Any, low: Any, high: Any) -> Any:
    """Word n has run n of each."""
    order = [run + half for run in range(VECTOR_RUNS) for half in (0, VECTOR_RUNS)]
    return builder.bitcast(_picked(builder, builder.bitcast(low, _RUNS), builder.bitcast(high, _RUNS), order), _WORDS)


@operation(_PAIR(_PAIR))
def popcounts(builder: Any, pair: Any) -> Any:
    return call_llvm(builder, "llvm.ctpop.v8i64", _WORDS, pair)


@operation(_PAIR(_PAIR, int64))
def shifted_up(builder: Any, pair: Any, count: Any) -> Any:
    """Each word by itself."""
    return builder.shl(pair, repeated(builder, count, PAIR_WORDS))


mixed = operation(_PAIR(_PAIR))(emit_mix)


@operation(_PAIR(_PAIR, _PAIR))
def where_set(builder: Any, test: Any, pair: Any) -> Any:
    """The words of `pair` where those of `test` are not zero, and elsewhere zeros."""
    return builder.select(builder.icmp_unsigned("!=", test, _WORDS(None)), pair, _WORDS(None))


@operation(_PAIR(_PAIR, _PAIR))
def smaller_words(builder: Any, left: Any, right: Any) -> Any:
    return call_llvm(builder, "llvm.smin.v8i64", _WORDS, left, right)


@operation(int64(_PAIR))
def least_word(builder: Any, pair: Any) -> Any:
    return call_llvm(builder, "llvm.vector.reduce.smin.v8i64", I64, pair)


@operation(int64(_PAIR))
def sum_of_words(builder: Any, pair: Any) -> Any:
    """It may wrap."""
    return call_llvm(builder, "llvm.vector.reduce.add.v8i64", I64, pair)

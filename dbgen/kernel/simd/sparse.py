"""Keeps only those bytes of a vector that are not zero. Its *mark* is its `nonzero_bytes`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, void

from dbgen.kernel.bounds import IS_CHECKED
from dbgen.kernel.emit import I8, I32, call_llvm, operation, target_has
from dbgen.kernel.jit import inline
from dbgen.kernel.simd.vectors import VECTOR, Vector, repeat, with_word, word_of
from dbgen.kernel.spans import BYTES, Span, load_bytes, store_bytes
from dbgen.kernel.words import deposit, extract, popcount

_BYTES, _FLAGS = ir.VectorType(I8, 32), ir.VectorType(ir.IntType(1), 32)

if target_has("avx512vbmi2") and target_has("avx512vl"):

    def _flags(builder: Any, mark: Any) -> Any:
        return builder.bitcast(builder.trunc(mark, I32), _FLAGS)

    @operation(void(BYTES, VECTOR, int64))
    def store_marked(builder: Any, kept: Any, vector: Any, mark: Any) -> None:
        """It may write all 32 bytes: to compress straight into memory is very slow on Zen 4."""
        arguments = builder.bitcast(vector, _BYTES), _BYTES(None), _flags(builder, mark)
        packed = call_llvm(builder, "llvm.x86.avx512.mask.compress.v32i8", _BYTES, *arguments)
        builder.store(packed, builder.bitcast(kept, _BYTES.as_pointer()), align=1)

    @operation(VECTOR(BYTES, int64))
    def load_marked(builder: Any, kept: Any, mark: Any) -> Any:
        """It may read up to 8 bytes more than it needs."""
        first = builder.address(kept, builder.ctpop(mark)) if IS_CHECKED else kept
        spread = call_llvm(builder, "llvm.masked.expandload.v32i8", _BYTES, first, _flags(builder, mark), _BYTES(None))
        return builder.bitcast(spread, VECTOR.llvm_type)

else:
    # For each of 256 choices of a word's bytes, the mask of their bits.
    _MASKS = (255 * ((np.arange(256)[:, None] >> np.arange(8)) & 1)).astype(np.uint8).view("<i8").reshape(-1)

    @inline
    def store_marked(kept: Span, vector: Vector, mark: int) -> None:
        for word in range(4):
            chosen = (mark >> (8 * word)) & 255
            store_bytes(kept, extract(word_of(vector, word), _MASKS[chosen]))
            kept += popcount(chosen)

    @inline
    def load_marked(kept: Span, mark: int) -> Vector:
        vector = repeat(0)
        for word in range(4):
            chosen = (mark >> (8 * word)) & 255
            vector = with_word(vector, word, deposit(load_bytes(kept), _MASKS[chosen]))
            kept += popcount(chosen)
        return vector

"""Operations on 64-bit words. Kernels use int64 throughout: mixing it with uint64 gives Numba a float."""

from typing import Any

import numba
from llvmlite import binding, ir
from numba import int64

from dbgen.kernel.emit import I32, I64, call_llvm, operation, target_has
from dbgen.kernel.jit import inline

# These processors have pext and pdep, but in microcode that is slower than the loops below.
_SLOW_BMI2 = ("znver1", "znver2", "bdver4")
FAST_BMI2 = target_has("bmi2") and (numba.config.CPU_NAME or binding.get_host_cpu_name()) not in _SLOW_BMI2


@operation(int64(int64))
def popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@operation(int64(int64))
def lowest_bit(builder: Any, word: Any) -> Any:
    """The number of the lowest set bit; 64 for zero."""
    return builder.cttz(word, ir.IntType(1)(0))


@operation(int64(int64))
def highest_bit(builder: Any, word: Any) -> Any:
    """The number of the highest set bit; -1 for zero."""
    return builder.sub(I64(63), builder.ctlz(word, ir.IntType(1)(0)))


@operation(int64(int64, int64))
def shift_down(builder: Any, word: Any, count: Any) -> Any:
    """`word >> count`, filling with zeros. The count is below 64."""
    return builder.lshr(word, count)


@operation(int64(int64))
def turn(builder: Any, mask: Any) -> Any:
    """Reverse the low 32 bits: the same squares in the other side's frame."""
    return builder.zext(call_llvm(builder, "llvm.bitreverse.i32", I32, builder.trunc(mask, I32)), I64)


def emit_mix(builder: Any, word: Any) -> Any:
    """The bijective finaliser of SplitMix64. Numba's own multiplication may assume that it does not overflow."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = builder.mul(builder.xor(word, builder.lshr(word, word.type(shift))), word.type(factor))
    return builder.xor(word, builder.lshr(word, word.type(31)))


mix = operation(int64(int64))(emit_mix)


@operation(int64(int64, int64))
def wrapping_add(builder: Any, left: Any, right: Any) -> Any:
    return builder.add(left, right)


@operation(int64(int64, int64))
def wrapping_multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.mul(left, right)


if FAST_BMI2:

    @operation(int64(int64, int64))
    def extract(builder: Any, word: Any, mask: Any) -> Any:
        """Gather the bits of `word` under `mask` at the low end."""
        return call_llvm(builder, "llvm.x86.bmi.pext.64", I64, word, mask)

    @operation(int64(int64, int64))
    def deposit(builder: Any, word: Any, mask: Any) -> Any:
        """Spread the low bits of `word` over the set bits of `mask`."""
        return call_llvm(builder, "llvm.x86.bmi.pdep.64", I64, word, mask)

else:

    @inline
    def _lowest_run(mask: int) -> int:
        return mask & ~wrapping_add(mask, mask & (mask ^ wrapping_add(mask, -1)))

    @inline
    def extract(word: int, mask: int) -> int:
        gathered, count = 0, 0
        while word & mask:
            run = _lowest_run(mask)
            gathered |= shift_down(word & run, lowest_bit(run)) << count
            count += popcount(run)
            mask ^= run
        return gathered

    @inline
    def deposit(word: int, mask: int) -> int:
        spread = 0
        while word and mask:
            run = _lowest_run(mask)
            spread |= (word << lowest_bit(run)) & run
            word = shift_down(shift_down(word, popcount(run) - 1), 1)
            mask ^= run
        return spread


@inline
def without_lowest(word: int) -> int:
    return word & wrapping_add(word, -1)

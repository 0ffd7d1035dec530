"""zlib's CRC-32 for kernels, eight bytes at a step."""

import zlib

import numpy as np

from dbgen.kernel.jit import routine
from dbgen.kernel.spans import Span, load_bytes
from dbgen.kernel.words import shift_down
from dbgen.store.layout import CHECKSUM_BYTES, SEALED_CRC

_ONES = 0xFFFFFFFF
# [n, byte]: what a byte adds to the register when n more follow it.
_TERMS = np.array(
    [[zlib.crc32(bytes([byte]) + bytes(later), _ONES) ^ _ONES for byte in range(256)] for later in range(8)], np.uint32
)


@routine
def passes_checksum(data: Span, size: int, number: int) -> bool:
    """As `layout.is_sealed`."""
    register, whole = ~number & _ONES, size & ~7
    for at in range(0, whole, 8):
        word, register = load_bytes(data + at) ^ register, 0
        for byte in range(8):
            register ^= _TERMS[7 - byte, shift_down(word, 8 * byte) & 255]
    for at in range(whole, size):
        register = (register >> 8) ^ _TERMS[0, (register ^ data[at]) & 255]
    return size > CHECKSUM_BYTES and register ^ _ONES == SEALED_CRC

"""Lists of numbers in exponential Golomb codes.

In the code of order k, `number + 2**k` has a top bit and `width` bits below it. Its *prefix* is `width - k` zeros and a
one, and its *suffix* is those lower bits. All prefixes of a list come before all its suffixes, so that reading one
number need not wait for the length of the last. Bits fill each byte from its low end.
"""

from typing import NamedTuple

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span, load_bytes, store_bytes
from dbgen.kernel.words import deposit, highest_bit, lowest_bit, popcount, shift_down, without_lowest

# The position after a read that failed. Every read from there fails too.
OVERRUN = 1 << 40

_COUNT_ORDER, _ORDER_BITS, _MOST_WIDTH = 4, 4, 16
# One load gives so many from any position.
_WINDOW_BITS = 56


class BitString(NamedTuple):
    data: Span  # with eight bytes after it that may be read
    size: int  # in bits


@inline
def _bits_at(data: Span, position: int, count: int) -> int:
    return shift_down(load_bytes(data + (position >> 3)), position & 7) & ~(-1 << count)


@inline
def _end_of_prefixes(bits: BitString, position: int, count: int) -> int:
    while position < bits.size:
        ones = _bits_at(bits.data, position, _WINDOW_BITS)
        if popcount(ones) >= count:
            return position + lowest_bit(deposit(1 << (count - 1), ones)) + 1
        position, count = position + _WINDOW_BITS, count - popcount(ones)
    return OVERRUN


@routine
def _read_numbers(bits: BitString, position: int, count: int, order: int, numbers: Span) -> int:
    suffix = _end_of_prefixes(bits, position, count)
    zeros = suffix - position - count
    if max(suffix, suffix + zeros + count * order) > bits.size:
        return OVERRUN
    window, last_one, prefixes_end = position, position - 1, suffix
    while window < prefixes_end:
        ones = _bits_at(bits.data, window, min(prefixes_end - window, _WINDOW_BITS))
        while ones:
            one = window + lowest_bit(ones)
            width = one - last_one + (order - 1)
            if width > _MOST_WIDTH:
                return OVERRUN
            numbers[0] = (_bits_at(bits.data, suffix, width) | (1 << width)) - (1 << order)
            ones, last_one, suffix, numbers = without_lowest(ones), one, suffix + width, numbers + 1
        window += _WINDOW_BITS
    return suffix


@inline
def read_count(bits: BitString, position: int, most: int, scratch: Span) -> tuple[int, int]:
    """The next position and the count, or OVERRUN and 0."""
    position = _read_numbers(bits, position, 1, _COUNT_ORDER, scratch)
    return (position, scratch[0]) if position != OVERRUN and scratch[0] <= most else (OVERRUN, 0)


@inline
def read_list(bits: BitString, position: int, count: int, numbers: Span) -> int:
    """Returns the next position, or OVERRUN."""
    if count == 0 or position == OVERRUN:
        return position
    return _read_numbers(bits, position + _ORDER_BITS, count, _bits_at(bits.data, position, _ORDER_BITS), numbers)


@inline
def _put(data: Span, position: int, unfinished: int, value: int, width: int) -> tuple[int, int]:
    """Returns the next position, and the bits so far of its byte."""
    word = unfinished | (value << (position & 7))
    store_bytes(data + (position >> 3), word)
    return position + width, shift_down(word, ((position & 7) + width) & ~7)


@inline
def _unfinished(data: Span, position: int) -> int:
    return data[position >> 3] & ~(-1 << (position & 7))


@routine
def _write_numbers(data: Span, position: int, count: int, order: int, numbers: Span) -> int:
    unfinished = _unfinished(data, position)
    for index in range(count):
        zeros = highest_bit(numbers[index] + (1 << order)) - order
        position, unfinished = _put(data, position, unfinished, 1 << zeros, zeros + 1)
    for index in range(count):
        number = numbers[index] + (1 << order)
        width = highest_bit(number)
        position, unfinished = _put(data, position, unfinished, number ^ (1 << width), width)
    return position


@inline
def write_count(data: Span, position: int, count: int) -> int:
    """Returns the next position. Like `write_list`, it clears up to eight bytes beyond that."""
    number = count + (1 << _COUNT_ORDER)
    width = highest_bit(number)
    zeros = width - _COUNT_ORDER
    code = (1 << zeros) | ((number ^ (1 << width)) << (zeros + 1))
    return _put(data, position, _unfinished(data, position), code, zeros + 1 + width)[0]


@inline
def _bits_in_order(count: int, numbers: Span, order: int) -> int:
    widths = 0
    for index in range(count):
        widths += highest_bit(numbers[index] + (1 << order))
    return 2 * widths + count * (1 - order)


@routine
def write_list(data: Span, position: int, count: int, numbers: Span, is_thorough: bool) -> int:
    """The numbers are below 2**16. The order is a little less than their mean length in bits, or the best near that."""
    if count == 0:
        return position
    lengths = 0
    for index in range(count):
        lengths += highest_bit(2 * numbers[index] + 1)
    order = max(2 * lengths - count, 0) // (2 * count)
    if is_thorough:
        near, least = range(max(order - 1, 0), min(order + 2, 1 << _ORDER_BITS)), OVERRUN
        for each in near:
            size = _bits_in_order(count, numbers, each)
            least, order = min(least, size), each if size < least else order
    position = _put(data, position, _unfinished(data, position), order, _ORDER_BITS)[0]
    return _write_numbers(data, position, count, order, numbers)

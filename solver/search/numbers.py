"""A position's two proof numbers in one word.

The low half is the cost of showing that the defender holds, the high half that of showing that the attacker wins,
each as a float. When one half is zero, the question is settled and the other half is free:

- *Held*: the high half is an *anchor*. 1 means held for good. Anything more is 2 + the table slot of a position
  that was still being searched when play came back to it: this one holds if that one does.
- *Won*: the low half is 1 + a *rank*, which falls with every move of the winning strategy.
"""

from dbgen.kernel.floats import bits_float, float_bits
from dbgen.kernel.jit import inline
from dbgen.kernel.words import shift_down

UNSEEN = 0
HELD, WON = 1 << 32, 1
NO_ANCHOR = -1
# Sums stop growing here, well within a float.
MAX_COST = 1e30

_LOW_HALF = 0xFFFFFFFF


@inline
def open_numbers(hold: float, win: float) -> int:
    return float_bits(min(hold, MAX_COST)) | float_bits(min(win, MAX_COST)) << 32


@inline
def hold_cost(numbers: int) -> float:
    return bits_float(numbers)


@inline
def win_cost(numbers: int) -> float:
    return bits_float(numbers >> 32)


@inline
def doublings(number: float) -> float:
    """The base-2 logarithm, to within a tenth."""
    return (float_bits(number) - float_bits(1.0)) / (1 << 23)


@inline
def doubled(times: float) -> float:
    """The inverse of `doublings`."""
    return bits_float(float_bits(1.0) + int(times * (1 << 23)))


@inline
def is_held(numbers: int) -> bool:
    return numbers & _LOW_HALF == 0


@inline
def is_won(numbers: int) -> bool:
    return numbers >> 32 == 0


@inline
def is_open(numbers: int) -> bool:
    return not (is_held(numbers) | is_won(numbers))


@inline
def is_final(numbers: int) -> bool:
    return numbers != UNSEEN and (numbers == HELD or is_won(numbers))


@inline
def succeeds(numbers: int, defending: bool) -> bool:
    """Whether the question is settled for the defender, or else for the attacker."""
    return is_held(numbers) if defending else is_won(numbers)


@inline
def held_if(anchor: int) -> int:
    return anchor + 2 << 32


@inline
def anchor_of(numbers: int) -> int:
    return shift_down(numbers, 32) - 2


@inline
def own_cost(numbers: int, defending: bool) -> float:
    """For the defender, or else for the attacker, of an open question."""
    return hold_cost(numbers) if defending else win_cost(numbers)


@inline
def numbers_for(defending: bool, own: float, opposing: float) -> int:
    return open_numbers(own, opposing) if defending else open_numbers(opposing, own)

"""Looks for a closed set directly, breadth first, where df-pn is at its worst: among kings that wander.

There, proof numbers count the same open positions again and again, and so drive the defender to fresh ones. Here
the defender commits to one move, and changes it only if it is shown to lose. It moves into the set if it can, and
otherwise leans towards placements of its own that it has used before, which is how a fortress is held.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load, prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS, must_capture, successor, successors
from solver.search.leaves import Oracle, leaf_numbers
from solver.search.numbers import HELD, UNSEEN, WON, doubled, doublings, hold_cost, is_final, is_won, win_cost
from solver.search.transpositions import Transpositions, bucket_of, key_of, recall, record

# Fields of a member. DEPENDENTS heads a list of links (member, next link) to those that rely on it; 0 if it is lost.
_KEY, _OWN, _OTHER, _KINGS, _DEFENDING, _DEPENDENTS = range(6)
_MEMBER_WORDS = 6
_LINKS_A_MEMBER = 6
# Words of the state. STYLE varies the defender's taste between attempts.
MEMBERS, GENERATED, _LINKS, _WAITING, _STYLE = range(5)
BYTES_A_MEMBER = 8 * _MEMBER_WORDS + 16 + 12 * _LINKS_A_MEMBER


class Closure(NamedTuple):
    capacity: int
    most_generated: int
    members: Span  # numbered from 1, in the order of joining
    places: Span  # open addressing from key to member
    links: Span
    waiting: Span  # members to examine again
    placements: Span  # how often the defender has moved into each, by hash
    moves: Span
    state: Span

    @classmethod
    def new(cls, most_members: int, most_generated: int) -> "Closure":
        """For one attempt."""
        capacity = 1 << max(most_members.bit_length() - 1, 9)
        links = _LINKS_A_MEMBER * capacity + MAX_MOVES + 1
        members = Span.zeros((capacity + MAX_MOVES + 1) * _MEMBER_WORDS)
        places, placements = Span.zeros(2 * capacity, np.uint32), Span.zeros(2 * capacity, np.uint32)
        pairs, waiting = Span.zeros(2 * links, np.uint32), Span.zeros(links, np.uint32)
        scratch = Span.zeros(MOVE_LIST_WORDS), Span.zeros(6)
        return cls(capacity, most_generated, members, places, pairs, waiting, placements, *scratch)


@kernel
def close(
    oracle: Oracle,
    table: Transpositions,
    closure: Closure,
    root: tuple[int, int, int],
    defending: bool,
    style: int,
    pause: Span,
) -> int:
    """Returns 1 if the defender holds, 0 if not, and -1 for want of room. What it settles goes into the table."""
    state, examined, size = closure.state, 0, closure.capacity
    state[_STYLE] = mix(style ^ key_of(*root, defending))
    _rely_on(closure, 0, root, defending)
    while state[_WAITING] or examined < state[MEMBERS]:
        is_full = state[MEMBERS] >= size or state[_LINKS] >= _LINKS_A_MEMBER * size
        if is_full or state[GENERATED] >= closure.most_generated or atomic_load(pause):
            return -1
        if state[_WAITING]:
            state[_WAITING] -= 1
            number = closure.waiting[state[_WAITING]]
        else:
            number = examined = examined + 1
        if number == 0:
            return 0
        member = closure.members + number * _MEMBER_WORDS
        numbers = _examine(oracle, table, closure, number) if member[_DEPENDENTS] else UNSEEN
        if numbers != UNSEEN:
            record(table, member[_KEY], numbers, 1)
            link, member[_DEPENDENTS] = member[_DEPENDENTS], 0
            while link:
                closure.waiting[state[_WAITING]], link = closure.links[2 * link], closure.links[2 * link + 1]
                state[_WAITING] += 1
    for number in range(1, state[MEMBERS] + 1):
        member = closure.members + number * _MEMBER_WORDS
        if member[_DEPENDENTS]:
            record(table, member[_KEY], HELD, 1)
    return 1


@inline
def _place(closure: Closure, key: int) -> Span:
    last = 2 * closure.capacity - 1
    place = key >> 9 & last
    while closure.places[place] and closure.members[closure.places[place] * _MEMBER_WORDS + _KEY] != key:
        place = place + 1 & last
    return closure.places + place


@routine
def _rely_on(closure: Closure, number: int, position: tuple[int, int, int], defending: bool) -> None:
    state, key = closure.state, key_of(*position, defending)
    place = _place(closure, key)
    if not place[0]:
        place[0] = state[MEMBERS] = state[MEMBERS] + 1
        new = closure.members + place[0] * _MEMBER_WORDS
        new[_KEY], new[_DEFENDING], new[_DEPENDENTS] = key, defending, 0
        new[_OWN], new[_OTHER], new[_KINGS] = position
    member, link = closure.members + place[0] * _MEMBER_WORDS, state[_LINKS] + 1
    closure.links[2 * link], closure.links[2 * link + 1] = number, member[_DEPENDENTS]
    member[_DEPENDENTS] = state[_LINKS] = link


@inline
def _examine(oracle: Oracle, table: Transpositions, closure: Closure, number: int) -> int:
    """Link the member to what it needs. Returns its numbers if the attacker wins it, else UNSEEN."""
    member = closure.members + number * _MEMBER_WORDS
    defending = member[_DEFENDING] != 0
    count = successors(member[_OWN], member[_OTHER], member[_KINGS], oracle.lookup.crowned_continues, closure.moves)
    closure.state[GENERATED] += count
    for index in range(count):
        prefetch(bucket_of(table, key_of(*successor(closure.moves, index), not defending)))
    if defending:
        return _commit(oracle, table, closure, number, count)
    for index in range(count):
        child = successor(closure.moves, index)
        numbers = recall(table, key_of(*child, True))
        if not is_final(numbers) and must_capture(*child):
            numbers = leaf_numbers(oracle, child[0], child[1], child[2], True)
        if not is_final(numbers):
            _rely_on(closure, number, child, True)
        elif numbers != HELD:
            return numbers + 1
    return UNSEEN


@inline
def _commit(oracle: Oracle, table: Transpositions, closure: Closure, number: int, count: int) -> int:
    """Choose the defender's move."""
    best, lowest, rank = -1, 1e9, WON
    for index in range(count):
        key = key_of(*successor(closure.moves, index), False)
        numbers = recall(table, key)
        if numbers == HELD:
            return UNSEEN
        if not is_final(numbers) and _place(closure, key)[0]:
            best = index
    for index in range(count if best < 0 else 0):
        child = successor(closure.moves, index)
        numbers = recall(table, key_of(*child, False))
        if not is_final(numbers):
            numbers = leaf_numbers(oracle, child[0], child[1], child[2], False)
        if numbers == HELD:
            return UNSEEN
        if is_won(numbers):
            rank = max(rank, numbers + 1)
        elif _reluctance(closure, child, numbers) < lowest:
            best, lowest = index, _reluctance(closure, child, numbers)
    if best < 0:
        return rank
    child = successor(closure.moves, best)
    _uses(closure, child)[0] += 1
    _rely_on(closure, number, child, False)
    return UNSEEN


@inline
def _uses(closure: Closure, child: tuple[int, int, int]) -> Span:
    return closure.placements + (mix(child[1] | (child[1] & child[2]) << 32) & 2 * closure.capacity - 1)


@inline
def _reluctance(closure: Closure, child: tuple[int, int, int], numbers: int) -> float:
    """In doublings of cost. No one taste suits every ending, so each attempt draws its own."""
    style, uses = closure.state[_STYLE], _uses(closure, child)[0]
    habit, caution = doubled((style & 15) / 3 - 1.5), (style >> 8 & 15) / 100
    novelty = habit * (1 + (style >> 4 & 15) / 8)
    cost = doublings(hold_cost(numbers)) - caution * doublings(win_cost(numbers))
    return cost - habit * doublings(uses + 1.0) + (0.0 if uses else novelty)

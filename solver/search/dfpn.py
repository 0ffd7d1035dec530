"""Depth-first proof-number search with the 1 + epsilon rule.

A position that repeats counts as held, and what follows from that is anchored to the repeated position (see
`numbers`). Wins never rest on a repetition.
"""

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.shared import atomic_load, prefetch
from dbgen.kernel.spans import Span
from dbgen.rules.moves import successor, successors
from solver.search.leaves import leaf_numbers
from solver.search.numbers import (
    HELD,
    MAX_COST,
    NO_ANCHOR,
    UNSEEN,
    WON,
    anchor_of,
    held_if,
    is_final,
    is_held,
    is_open,
    is_won,
    numbers_for,
    open_numbers,
    own_cost,
    succeeds,
)
from solver.search.path import (
    CHILD_COUNT,
    CHILD_KEY,
    CHILD_WORDS,
    CHILDREN,
    EXPANSIONS_BEFORE,
    KEY,
    KINGS,
    LEAF,
    LIMITS,
    MAX_DEPTH,
    NEEDS,
    NODE,
    OFF_PATH,
    OTHER,
    OWN,
    RECALLED,
    RESTS_ON,
    SLOT,
    Path,
    depth_of,
    frame_at,
    pop,
    push,
)
from solver.search.searcher import JOURNAL_WORDS, RECENT_LEAVES, Searcher
from solver.search.transpositions import (
    ABSENT,
    Transpositions,
    bucket_of,
    busy_count,
    claim,
    effort_at,
    find,
    key_at,
    key_of,
    numbers_at,
    overwrite,
    record,
)

# A small margin chooses moves better, and a large one climbs up and down the tree less.
_EPSILON = 0.35
_MAX_ANCHOR_HOPS = 32
# Another thread below a move makes it look this much dearer, where every move will have to be searched anyway.
_CROWDING = 1024.0


@kernel
def search(
    searcher: Searcher, table: Transpositions, root: tuple[int, int, int], defending: bool, visits: int, pause: Span
) -> int:
    """Returns 1 if the defender seems to hold and 0 if not; or -1 once the visits are spent or `pause` is set."""
    path, counters = searcher.path, searcher.counters
    last_visit, depth = counters.visits + visits, 0
    numbers = leaf_numbers(searcher.oracle, root[0], root[1], root[2], defending)
    if not is_open(numbers):
        return int(is_held(numbers))
    _describe(path.children, root[0], root[1], root[2], defending)
    best, first_free, limits, descending = 0, CHILD_WORDS, open_numbers(MAX_COST, MAX_COST), True
    while True:
        if descending:
            _enter(searcher, table, depth, best, first_free, defending, limits)
        frame = frame_at(path, depth)
        numbers, best, limits = _weigh_children(searcher, table, depth, defending)
        spent = counters.visits >= last_visit or counters.positions >= counters.most_positions
        leaving = spent or atomic_load(pause) or searcher.oracle.failed[0]
        if depth == MAX_DEPTH - 1 and is_open(numbers):
            numbers, leaving = open_numbers(MAX_COST, MAX_COST), True
            counters.expansions += 1
        expansions = counters.expansions - frame[EXPANSIONS_BEFORE]
        # A visit that has achieved nothing goes on whatever its limits, or the search could circle for ever.
        descending = is_open(numbers) and not (leaving or (depth and expansions and _exceeds(numbers, frame[LIMITS])))
        if descending:
            depth, defending = depth + 1, not defending
            first_free = frame[CHILDREN] + frame[CHILD_COUNT] * CHILD_WORDS
            continue
        if not is_open(numbers) and expansions == 0:
            counters.expansions += 1
        slot = record(table, frame[KEY], numbers, expansions)
        if counters.journal_length < searcher.journal_capacity:
            _write_journal(searcher, path.children + frame[NODE], defending, numbers, effort_at(table, slot))
        busy = busy_count(table, frame[KEY])
        busy[0] = max(busy[0] - 1, 0)
        pop(path, depth)
        if depth == 0:
            return -1 if is_open(numbers) else int(is_held(numbers))
        depth, defending = depth - 1, not defending


@inline
def _exceeds(numbers: int, limits: int) -> bool:
    return own_cost(numbers, True) >= own_cost(limits, True) or own_cost(numbers, False) >= own_cost(limits, False)


@inline
def _describe(child: Span, own: int, other: int, kings: int, defending: bool) -> None:
    child[OWN], child[OTHER], child[KINGS] = own, other, kings
    child[CHILD_KEY], child[LEAF] = key_of(own, other, kings, defending), UNSEEN


@inline
def _enter(
    searcher: Searcher, table: Transpositions, depth: int, at: int, first_free: int, defending: bool, limits: int
) -> None:
    """Push the position that is described `at` that offset of the path's children, and list its own."""
    path, counters = searcher.path, searcher.counters
    frame, node = frame_at(path, depth), path.children + at
    count = successors(node[OWN], node[OTHER], node[KINGS], searcher.oracle.lookup.crowned_continues, searcher.moves)
    for index in range(count):
        child = path.children + first_free + index * CHILD_WORDS
        own, other, kings = successor(searcher.moves, index)
        _describe(child, own, other, kings, not defending)
        prefetch(bucket_of(table, child[CHILD_KEY]))
        prefetch(_recent_leaf(searcher, child))
    push(path, depth, node[CHILD_KEY])
    busy_count(table, frame[KEY])[0] += 1
    slot = claim(table, frame[KEY])
    frame[NODE], frame[SLOT], frame[LIMITS], frame[NEEDS] = at, slot, limits, OFF_PATH
    frame[CHILDREN], frame[CHILD_COUNT], frame[EXPANSIONS_BEFORE] = first_free, count, counters.expansions
    counters.visits += 1
    numbers = numbers_at(table, slot)
    if numbers == UNSEEN:
        counters.expansions += 1
        counters.positions += count
    if numbers == UNSEEN or (is_held(numbers) and numbers != HELD):
        overwrite(table, slot, node[LEAF] if is_open(node[LEAF]) else open_numbers(1.0, 1.0))


@inline
def _recent_leaf(searcher: Searcher, child: Span) -> Span:
    return searcher.recent_leaves + 2 * (child[CHILD_KEY] >> 9 & RECENT_LEAVES - 1)


@inline
def _as_leaf(searcher: Searcher, child: Span, defending: bool) -> int:
    recent = _recent_leaf(searcher, child)
    if recent[0] != child[CHILD_KEY]:
        recent[0] = child[CHILD_KEY]
        recent[1] = leaf_numbers(searcher.oracle, child[OWN], child[OTHER], child[KINGS], defending)
    return recent[1]


@inline
def _recall(path: Path, table: Transpositions, key: int) -> tuple[int, int]:
    """What the table says of a child, or UNSEEN; and the depth of the frame on which that rests, or OFF_PATH."""
    slot = find(table, key)
    numbers = UNSEEN if slot == ABSENT else numbers_at(table, slot)
    if numbers == UNSEEN or is_final(numbers):
        return numbers, OFF_PATH
    if is_open(numbers):
        depth = depth_of(path, key)
        return (numbers if depth == OFF_PATH else held_if(slot)), depth
    for _ in range(_MAX_ANCHOR_HOPS):
        anchor = anchor_of(numbers)
        found = numbers_at(table, anchor)
        if is_won(found):
            break
        if is_open(found):
            depth = depth_of(path, key_at(table, anchor))
            # An anchor that no thread is working on is a debt: the position costs what the anchor does.
            return (numbers if depth != OFF_PATH or busy_count(table, key_at(table, anchor))[0] else found), depth
        numbers = found
        overwrite(table, slot, numbers)
        if numbers == HELD:
            return numbers, OFF_PATH
    return UNSEEN, OFF_PATH


@inline
def _weigh_children(searcher: Searcher, table: Transpositions, depth: int, defending: bool) -> tuple[int, int, int]:
    """The frame's numbers; and, if they are open, the offset of the child to search next and its limits."""
    path, frame = searcher.path, frame_at(searcher.path, depth)
    first, end = frame[CHILDREN], frame[CHILDREN] + frame[CHILD_COUNT] * CHILD_WORDS
    # Spare the network and the tables if the table of transpositions has the answer.
    for at in range(first, end, CHILD_WORDS):
        child = path.children + at
        child[RECALLED], child[RESTS_ON] = _recall(path, table, child[CHILD_KEY])
        if child[RECALLED] == HELD if defending else child[RECALLED] != UNSEEN and is_won(child[RECALLED]):
            return child[RECALLED] + (not defending), 0, 0

    cheapest, total, open_count, conditional = MAX_COST, 0.0, 0, False
    for at in range(first, end, CHILD_WORDS):
        child = path.children + at
        if child[RECALLED] == UNSEEN:
            if child[LEAF] == UNSEEN:
                child[LEAF] = _as_leaf(searcher, child, not defending)
            child[RECALLED] = child[LEAF]
            if succeeds(child[LEAF], defending):
                return child[LEAF] + (not defending), 0, 0
        numbers = child[RECALLED]
        if is_open(numbers):
            cheapest, open_count = min(cheapest, own_cost(numbers, defending)), open_count + 1
            total += own_cost(numbers, not defending)
        else:
            conditional |= succeeds(numbers, defending)
    if conditional or open_count == 0:
        return _conclude(path, depth, defending, conditional), 0, 0

    best, lowest, second = first, 2 * MAX_COST * _CROWDING, MAX_COST
    for at in range(first, end, CHILD_WORDS):
        child = path.children + at
        if is_open(child[RECALLED]):
            cost = own_cost(child[RECALLED], defending)
            if total < cheapest and busy_count(table, child[CHILD_KEY])[0]:
                cost *= _CROWDING
            if cost < lowest:
                best, lowest, second = at, cost, min(lowest, second)
            else:
                second = min(cost, second)
    limits, chosen = frame[LIMITS], path.children[best + RECALLED]
    own_limit = min(own_cost(limits, defending), second * (1 + _EPSILON) + 1)
    opposing_limit = max(own_cost(limits, not defending) - total, 0.0) + own_cost(chosen, not defending)
    return numbers_for(defending, cheapest, total), best, numbers_for(defending, own_limit, opposing_limit)


@inline
def _conclude(path: Path, depth: int, defending: bool, can_repeat: bool) -> int:
    """The numbers of a frame whose children are all settled against the mover, or whose defender `can_repeat`."""
    frame = frame_at(path, depth)
    rank, deepest, anchor = WON, frame[NEEDS], NO_ANCHOR
    shallowest = depth
    for at in range(frame[CHILDREN], frame[CHILDREN] + frame[CHILD_COUNT] * CHILD_WORDS, CHILD_WORDS):
        numbers, rests_on = path.children[at + RECALLED], path.children[at + RESTS_ON]
        if is_won(numbers):
            rank = max(rank, numbers + 1)
        elif is_held(numbers) and numbers != HELD:
            if rests_on == OFF_PATH:
                anchor = anchor_of(numbers)
            if defending:
                shallowest = min(shallowest, rests_on)
            elif rests_on < depth:
                deepest = _rest_on_both(path, deepest, rests_on)
    if defending and not can_repeat:
        return rank
    if defending and shallowest < depth:
        deepest = _rest_on_both(path, deepest, shallowest)
    return held_if(anchor if deepest == OFF_PATH else frame_at(path, deepest)[SLOT])


@inline
def _rest_on_both(path: Path, one: int, two: int) -> int:
    """An anchor names one frame, the deeper. That frame remembers the other for when it is settled itself."""
    deeper, shallower = max(one, two), min(one, two)
    if deeper != shallower:
        frame_at(path, deeper)[NEEDS] = max(frame_at(path, deeper)[NEEDS], shallower)
    return deeper


@inline
def _write_journal(searcher: Searcher, node: Span, defending: bool, numbers: int, effort: float) -> None:
    entry = searcher.journal + searcher.counters.journal_length * JOURNAL_WORDS
    entry[0], entry[1], entry[2], entry[3] = node[CHILD_KEY], node[OWN], node[OTHER], node[KINGS]
    entry[4], entry[5], entry[6] = defending, numbers, int(effort)
    searcher.counters.journal_length += 1

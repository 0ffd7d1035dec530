"""One thread's memory for searching."""

from typing import NamedTuple

from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS
from solver.search.leaves import Oracle

MAX_DEPTH = 4096
# To all the moves of one position. Those that do not fit are searched as usual.
MOST_REPLIES = 4 * MAX_MOVES
NO_LIMIT = 1 << 62


class Counters(Record):
    work: int  # expansions, and tracings at their worth in those
    positions: int  # generated
    most_positions: int  # a search returns when it has generated so many


class Child(Record):
    """A successor of the node that is being expanded."""

    key: int
    edge: int
    replies: int  # that have been listed


class Step(Record):
    """Of a descent. The counts are of this thread's expansions."""

    index: int
    counted: int  # in the node's effort
    until: int


class Searcher(NamedTuple):
    oracle: Oracle
    counters: Counters
    pause: Span  # a search returns soon after this is set
    moves: Span
    replies: Span
    hashes: Span
    children: Child
    path: Step

    @classmethod
    def new(cls, oracle: Oracle, pause: Span) -> "Searcher":
        counters = Counters.zeros()
        counters.most_positions = NO_LIMIT
        lists = Span.zeros(MOVE_LIST_WORDS), Span.zeros(3 * MOST_REPLIES), Span.zeros(MOST_REPLIES)
        return cls(oracle, counters, pause, *lists, Child.zeros(MAX_MOVES), Step.zeros(MAX_DEPTH))

"""One thread's memory for searching."""

from typing import NamedTuple

from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span
from dbgen.rules.moves import MOVE_LIST_WORDS
from solver.search.growth import Brood
from solver.search.leaves import Oracle
from solver.search.path import MAX_DEPTH, Path

# An entry of the journal, which fitting reads: key, own, other, kings, defending, numbers, effort.
JOURNAL_WORDS = 7
RECENT_LEAVES = 1 << 16
NO_LIMIT = 1 << 62


class Counters(Record):
    visits: int  # the work of df-pn
    growth: int  # that of the best-first search
    expansions: int  # by both
    positions: int  # generated
    most_positions: int  # a search returns when it has generated so many
    journal_length: int


class Searcher(NamedTuple):
    oracle: Oracle
    path: Path
    moves: Span
    recent_leaves: Span  # (key, numbers), direct-mapped: a position is often visited again soon
    counters: Counters
    brood: Brood
    descent: Span
    journal: Span
    journal_capacity: int

    @classmethod
    def new(cls, oracle: Oracle, journal_capacity: int = 0) -> "Searcher":
        counters = Counters.zeros()
        counters.most_positions = NO_LIMIT
        depth_first = Path.new(), Span.zeros(MOVE_LIST_WORDS), Span.zeros(2 * RECENT_LEAVES), counters
        best_first = Brood.new(), Span.zeros(3 * MAX_DEPTH)
        journal = Span.zeros(journal_capacity * JOURNAL_WORDS)
        return cls(oracle, *depth_first, *best_first, journal, journal_capacity)

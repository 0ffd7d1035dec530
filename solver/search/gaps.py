"""Searching again for what the transposition table has lost, in the course of an extraction.

A table loses its cheapest entries first, so a large proof has millions of gaps, and nearly all are tiny.
"""

from dbgen.kernel.jit import kernel
from solver.search.best_first import add_root, search
from solver.search.extracted import Extraction, next_position
from solver.search.extraction import GAP, extract_strategy
from solver.search.graph import Graph, clear_graph
from solver.search.leaves import Oracle
from solver.search.numbers import LOOKUP_FAILED, is_open
from solver.search.searcher import Searcher
from solver.search.transpositions import Transpositions

_QUICK_WORK = 4000


@kernel
def extract_across_gaps(
    searcher: Searcher, oracle: Oracle, table: Transpositions, graph: Graph, found: Extraction
) -> int:
    """As `extract_strategy`. It returns at a GAP only if a quick search leaves that open."""
    while True:
        outcome = extract_strategy(oracle, table, found, searcher.pause)
        if outcome != GAP:
            return outcome
        found.progress.gaps += 1
        # The graph may have the gap as settled, and would not put its move back into the table.
        clear_graph(graph)
        root = add_root(graph, table, next_position(found), True)
        numbers = search(searcher, table, graph, root, 1, _QUICK_WORK)
        if numbers == LOOKUP_FAILED or is_open(numbers):
            return numbers if numbers == LOOKUP_FAILED else GAP

"""A prover's table and graphs, which start small, grow, and give way to large extractions."""

from solver.memory import SearchShares
from solver.search.extracted import BYTES_A_PLACE, MOST_PLACES
from solver.search.graph import Graph
from solver.search.transpositions import ENTRY_BYTES, Transpositions

_FIRST_TABLE_BYTES, _TABLE_GROWTH = 1 << 22, 4


class SharedMemory:
    """The transposition table of all attempts. Fresh memory is slow, so for one at a time it starts small."""

    def __init__(self, size: int, attempts: int) -> None:
        self._most = SearchShares.of(size).table
        self._size = self._size_for(_FIRST_TABLE_BYTES) if attempts == 1 else self._most
        self.table, self._work = Transpositions.new(self._size), 0

    def expect(self, entries: int) -> None:
        """So many more. No thread may be searching if the table can still grow."""
        self._work += entries
        if self._work > self.table.capacity and self._size < self._most:
            self._size = self._size_for(max(self._size * _TABLE_GROWTH, 2 * self._work * ENTRY_BYTES))
            table = Transpositions.new(self._size)
            table.add(self.table.entries.array)
            self.table = table

    def _size_for(self, wanted: int) -> int:
        """The last table has all the memory, and its forerunner half as much at most."""
        return wanted if 2 * wanted <= self._most else self._most


class OwnMemory:
    """That of one attempt at a time."""

    def __init__(self, size: int) -> None:
        self._shares = SearchShares.of(size)
        self._graph_bytes = self._shares.graph
        self.graph = Graph.new(self._graph_bytes)

    def make_room(self, places: int, places_kept: int) -> int:
        """For an extraction of up to so many, beside those that are kept. Returns for how many.

        A graph that pays for it starts afresh.
        """
        share, places = self._shares.extraction, min(places, MOST_PLACES)
        if places * BYTES_A_PLACE <= share:
            return places
        # Beside it comes its forerunner and then the checker, which need half as much.
        room, bytes_a_place = self._shares.graph + 3 * share - places_kept * BYTES_A_PLACE, (3 * BYTES_A_PLACE + 1) // 2
        places = min(places, room // bytes_a_place)
        if (left := room - places * bytes_a_place) < self._graph_bytes:
            self._resize_graph(left)
        return places

    def restore_graph(self, places_kept: int = 0) -> None:
        """Once an extraction is over. The graph goes on paying for what the kept ones take beyond a share."""
        size = self._shares.graph - max(0, places_kept * BYTES_A_PLACE - self._shares.extraction)
        if size > self._graph_bytes:
            self._resize_graph(size)

    def _resize_graph(self, size: int) -> None:
        self._graph_bytes, self.graph = size, Graph.new(size)

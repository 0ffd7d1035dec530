"""The positions of a best-first search with the moves between them, shared by all threads without locks.

A node is four words. The first is `own | other << 32`, the second `kings | defending << 32 | links << 33`. Its
*links* are a count and then that many nodes; a node without any is a *tip*. The rest is four fields of 32 bits.
Races can leave a field stale, which misleads the search for a while but never the walk.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_add, atomic_load, atomic_replace, prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import shift_down
from dbgen.rules.board import BOARD
from solver.search.transpositions import key_of

# Fields. OWNER is the node that answers for this one, as of the EPOCH. EFFORT counts the expansions below it, and
# its lowest bit says whether there is a tip among the nodes that it owns.
_COST, OWNER, EPOCH, EFFORT = range(4, 8)
UNFINISHED, EFFORT_SHIFT = 1, 1
# Words of the state, each on a cache line of its own.
NODES, _LINKS, _PLACES, NOW, STRATEGY_SIZE = range(0, 40, 8)
NO_NODE = 0

_LINKS_A_NODE = 2
_BYTES_A_NODE = 32 + 4 * _LINKS_A_NODE + 4 + 12
_FIRST_PLACES = 1 << 14
_MOST_NODES = 1 << 29
_IDENTITY = (1 << 33) - 1


class Nodes(NamedTuple):
    """Some nodes, as Python sees them."""

    positions: np.ndarray  # [node] (own, other, kings)
    defending: np.ndarray
    costs: np.ndarray
    owners: np.ndarray
    efforts: np.ndarray


class Graph(NamedTuple):
    capacity: int
    nodes: Span
    fields: Span  # the same memory
    costs: Span  # and again
    links: Span
    places: Span  # open addressing to `a key's top half << 32 | node`; only state[_PLACES] of them are in use
    queue: Span  # the nodes of the strategy, breadth first
    state: Span

    @classmethod
    def new(cls, size: int) -> "Graph":
        """Of at most `size` bytes, or else of the least that works. Only what is touched is resident."""
        capacity = min(max(size // _BYTES_A_NODE, _FIRST_PLACES), _MOST_NODES)
        links, queue = Span.zeros(_LINKS_A_NODE * capacity, np.uint32), Span.zeros(capacity, np.uint32)
        return cls._over(Span.zeros(4 * capacity), links, Span.zeros(3 * capacity // 2), queue)

    @classmethod
    def _over(cls, nodes: Span, links: Span, places: Span, queue: Span) -> "Graph":
        views = Span(nodes.array.view(np.uint32)), Span(nodes.array.view(np.float32))
        graph = cls(len(queue.array), nodes, *views, links, places, queue, Span.zeros(40))
        graph.clear()
        return graph

    def parts(self, most: int) -> list["Graph"]:
        """Empty graphs that divide its memory. It must be cleared before it is used again."""
        count = min(most, self.capacity // _FIRST_PLACES)
        capacity = self.capacity // count
        sizes = 4 * capacity, _LINKS_A_NODE * capacity, 3 * capacity // 2, capacity
        arrays = list(
            zip((self.nodes.array, self.links.array, self.places.array, self.queue.array), sizes, strict=True)
        )
        return [self._over(*(Span(array[n * size :][:size]) for array, size in arrays)) for n in range(count)]

    @property
    def strategy(self) -> np.ndarray:
        """Its nodes, as of the last census."""
        return self.queue.array[: self.state[STRATEGY_SIZE]]

    def look_at(self, nodes: np.ndarray) -> Nodes:
        rows = self.fields.array.reshape(-1, 8)[nodes]
        costs = rows[:, _COST].view(np.float32)
        return Nodes(rows[:, :3], rows[:, 3] & 1 == 1, costs, rows[:, OWNER], rows[:, EFFORT] >> EFFORT_SHIFT)

    @property
    def is_full(self) -> bool:
        """It is crowded, and cannot spread."""
        out_of_links = 8 * self.state[_LINKS] > 7 * _LINKS_A_NODE * self.capacity
        return is_crowded(self) and (out_of_links or self.state[_PLACES] == len(self.places.array))

    def clear(self) -> None:
        self.links[0] = 0  # the list of every tip
        self.state[NODES], self.state[_LINKS], self.state[_PLACES], self.state[NOW] = 1, 1, _FIRST_PLACES, 2
        self.places.array[:_FIRST_PLACES] = 0

    def make_room(self) -> None:
        """While no thread is in it. A full graph starts afresh, from what it has left in the transposition table."""
        if self.is_full:
            self.clear()
        elif is_crowded(self):
            spread(self, min(4 * self.state[_PLACES], len(self.places.array)))


@kernel
def is_crowded(graph: Graph) -> bool:
    state = graph.state
    return 8 * state[NODES] > 5 * state[_PLACES] or 8 * state[_LINKS] > 7 * _LINKS_A_NODE * graph.capacity


@inline
def position_at(graph: Graph, node: int) -> tuple[int, int, int]:
    pieces = graph.nodes[4 * node]
    return pieces & BOARD, shift_down(pieces, 32), graph.nodes[4 * node + 1] & BOARD


@inline
def is_defending(graph: Graph, node: int) -> bool:
    return graph.nodes[4 * node + 1] >> 32 & 1 != 0


@inline
def key_at_node(graph: Graph, node: int) -> int:
    return key_of(*position_at(graph, node), is_defending(graph, node))


@inline
def is_tip(graph: Graph, node: int) -> bool:
    return atomic_load(graph.nodes + 4 * node + 1) >> 33 == 0


@inline
def links_of(graph: Graph, node: int) -> Span:
    """Those of a tip are an empty list."""
    return graph.links + shift_down(graph.nodes[4 * node + 1], 33)


@inline
def fields_of(graph: Graph, node: int) -> Span:
    return graph.fields + 8 * node


@inline
def cost_at(graph: Graph, node: int) -> float:
    return graph.costs[8 * node + _COST]


@inline
def set_cost(graph: Graph, node: int, cost: float) -> None:
    graph.costs[8 * node + _COST] = cost


@inline
def home_of(graph: Graph, key: int) -> int:
    return shift_down(shift_down(key, 32) * graph.state[_PLACES], 32)


@inline
def _words(position: tuple[int, int, int], defending: bool) -> tuple[int, int]:
    return position[0] | position[1] << 32, position[2] | defending << 32


@inline
def _place_of(graph: Graph, key: int, position: tuple[int, int, int], defending: bool) -> tuple[int, int]:
    """The position's place and node; or the empty place where it belongs, and NO_NODE."""
    place = home_of(graph, key)
    pieces, rest = _words(position, defending)
    while True:
        entry = atomic_load(graph.places + place)
        words = graph.nodes + 4 * (entry & BOARD)
        if entry == 0 or ((entry ^ key) >> 32 == 0 and words[0] == pieces and words[1] & _IDENTITY == rest):
            return place, entry & BOARD
        place = place + 1 if place + 1 < graph.state[_PLACES] else 0


@inline
def find_node(graph: Graph, key: int, position: tuple[int, int, int], defending: bool) -> int:
    return _place_of(graph, key, position, defending)[1]


@inline
def reserve(graph: Graph, nodes: int, links: int) -> tuple[int, int]:
    """The first of so many nodes, and of so many links with their count; NO_NODE if they do not fit."""
    node, link = atomic_add(graph.state + NODES, nodes), atomic_add(graph.state + _LINKS, links + 1)
    room = min(graph.capacity, graph.state[_PLACES] * 7 // 8)
    return (node if node + nodes <= room and link + links < _LINKS_A_NODE * graph.capacity else NO_NODE), link


@routine
def add_node(graph: Graph, node: int, key: int, position: tuple[int, int, int], defending: bool, cost: float) -> int:
    """Fill in a reserved node. Returns it, or the one that stands for the position already."""
    words = graph.nodes + 4 * node
    words[0], words[1] = _words(position, defending)
    words[2] = words[3] = 0
    set_cost(graph, node, cost)
    while True:
        place, found = _place_of(graph, key, position, defending)
        if found != NO_NODE:
            return found
        if atomic_replace(graph.places + place, 0, key & ~BOARD | node):
            return node


@inline
def attach(graph: Graph, node: int, link: int) -> None:
    """Give a tip the list that begins there, unless another thread was quicker."""
    word = graph.nodes + 4 * node + 1
    tip = word[0] & _IDENTITY
    atomic_replace(word, tip, tip | link << 33)


@inline
def warm_links(graph: Graph, node: int) -> None:
    links = links_of(graph, node)
    for index in range(links[0]):
        prefetch(graph.nodes + 4 * links[index + 1])


@kernel
def spread(graph: Graph, places: int) -> None:
    """Use more places. Entries lie nearly in the order of their keys, so one pass from the top moves them up."""
    entries, old = graph.places, graph.state[_PLACES]
    for place in range(old, places):
        entries[place] = 0
    graph.state[_PLACES] = places
    # Those that would land among the unmoved wait, as do all near the bottom; `queue` is free to hold them.
    waiting = 0
    for place in range(old - 1, -1, -1):
        entry, entries[place] = entries[place], 0
        if entry:
            target = home_of(graph, entry)
            while place <= target < places and entries[target]:
                target += 1
            if place <= target < places:
                entries[target] = entry
            else:
                graph.queue[waiting], waiting = entry & BOARD, waiting + 1
    for index in range(waiting):
        node = graph.queue[index]
        key = key_at_node(graph, node)
        entries[_place_of(graph, key, position_at(graph, node), is_defending(graph, node))[0]] = key & ~BOARD | node

"""The open positions of a search with the moves between them, shared by all threads without locks.

A node has an *edge* for each of its successors, in the generator's order. An edge is the successor's numbers until the
search goes there, and then a link to its node. Races can leave open numbers stale, which only misleads the search for a
while. What is settled is always true, since an edge never comes to stand for another position.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.records import Flag, Record, Uint8, Uint32
from dbgen.kernel.shared import atomic_add, atomic_load, atomic_replace, prefetch, prefetch_runs
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, shift_down
from solver.book.entries import Masks
from solver.search.numbers import UNKNOWN

NO_NODE = 0
LINK = 1 << 31
MOST_EFFORT = (1 << 32) - 1
# The bits of a node's role.
DEFENDING, FAVOURED = 1, 2

_NODE_WORDS, _EDGES_A_NODE = 4, 8
BYTES_A_NODE = 8 * _NODE_WORDS + 4 * _EDGES_A_NODE + 12 + 4
_FIRST_PLACES = 1 << 13
_MOST_NODES = 1 << 28
_INDEX = 0xFFFFFFFF
_VISITOR_COUNTS = 1 << 14
_REPLIES_LEFT_OPEN = 32


class Node(Record):
    own: Uint32
    other: Uint32
    kings: Uint32
    edges: Uint32  # where their count and then they lie; 0 until it is expanded
    numbers: Uint32
    effort: Uint32  # the expansions below it
    owner: Uint32  # the parent that answers for it in the strategy,
    epoch: Uint8  # as of this tracing
    role: Uint8
    has_work: Flag  # there may be something to expand below it
    seems_closed: Flag  # only the leading thread touches this


class Tracing(Record):
    """Of the strategy: the last that was begun."""

    epoch: int
    size: int


class Graph(NamedTuple):
    capacity: int
    ample_effort: int  # what is left open beyond this would be lost whenever the graph fills
    words: Span  # those of `nodes`
    nodes: Node
    edges: Span
    places: Span  # open addressing to `a key's top half << 32 | index`
    strategy: Span  # its nodes, breadth first
    visitors: Span  # how many threads are below a node, by a few bits of its index
    tracing: Tracing
    node_count: Span
    edge_count: Span
    place_count: Span  # only so many are in use, so that a small search touches little memory

    @classmethod
    def new(cls, size: int) -> "Graph":
        """Of at most `size` bytes, or else of the least that works. Only what is touched is resident."""
        capacity = min(max(size // BYTES_A_NODE, _FIRST_PLACES), _MOST_NODES)
        words, edges = Span.zeros(_NODE_WORDS * capacity), Span.zeros(_EDGES_A_NODE * capacity, np.uint32)
        lists = Span.zeros(3 * capacity // 2), Span.zeros(capacity, np.uint32), Span.zeros(_VISITOR_COUNTS, np.uint8)
        counts = Span.zeros(1), Span.zeros(1), Span.zeros(1)
        graph = cls(
            capacity, capacity // _REPLIES_LEFT_OPEN, words, Node(words), edges, *lists, Tracing.zeros(), *counts
        )
        graph.restart(graph.used_nodes)
        return graph

    @property
    def used_nodes(self) -> np.ndarray:
        """A view, by index. NO_NODE and any that lost a race have no numbers."""
        return self.nodes.as_array[: min(self.node_count[0], self.capacity)]

    @property
    def is_full(self) -> bool:
        """It is crowded, and cannot spread."""
        return is_crowded(self, len(self.places.array))

    def spread(self) -> None:
        """Use more places if it is crowded. No thread may be in it."""
        while is_crowded(self, self.place_count[0]) and not self.is_full:
            _place_nodes(self, min(4 * self.place_count[0], len(self.places.array)))

    def restart(self, nodes: np.ndarray) -> None:
        """With only these, unexpanded: they keep their numbers, effort and role. They must be few and distinct."""
        self.node_count[0], self.edge_count[0], self.tracing.epoch, self.tracing.size = 1 + len(nodes), 1, 1, 0
        kept = self.used_nodes[1:]
        kept[:] = nodes
        kept["edges"] = kept["epoch"] = kept["seems_closed"] = self.visitors.array[:] = 0
        _place_nodes(self, min(max(4 * len(nodes), _FIRST_PLACES), len(self.places.array)))


@kernel
def is_crowded(graph: Graph, places: int) -> bool:
    return 8 * graph.edge_count[0] > 7 * _EDGES_A_NODE * graph.capacity or 8 * graph.node_count[0] > 5 * places


@inline
def key_of(position: Masks, defending: bool) -> int:
    own, other, kings = position
    return mix(mix(own | (other << 32)) ^ ((kings << 1) | defending))


@inline
def position_of(node: Node) -> Masks:
    return node.own, node.other, node.kings


@inline
def is_defending(node: Node) -> bool:
    return (node.role & DEFENDING) != 0


@inline
def edges_of(graph: Graph, node: Node) -> tuple[Span, int]:
    """With their count."""
    edges = graph.edges + node.edges
    return edges + 1, edges[0]


@inline
def target_of(edge: int) -> int:
    """Its index, or NO_NODE."""
    return edge - LINK if edge >= LINK else NO_NODE


@inline
def numbers_at(graph: Graph, edge: int) -> int:
    return (graph.nodes + (edge - LINK)).numbers if edge >= LINK else edge


@inline
def visitors_of(graph: Graph, index: int) -> Span:
    return graph.visitors + (index & (_VISITOR_COUNTS - 1))


@inline
def home_of(graph: Graph, key: int) -> int:
    return shift_down(shift_down(key, 32) * graph.place_count[0], 32)


@inline
def _place_of(graph: Graph, key: int, position: Masks, defending: bool) -> tuple[int, int]:
    """The position's place and index; or the empty place where it belongs, and NO_NODE."""
    place = home_of(graph, key)
    while True:
        entry = atomic_load(graph.places + place)
        node = graph.nodes + (entry & _INDEX)
        is_alike = ((entry ^ key) >> 32) == 0
        if entry == 0 or (is_alike and position_of(node) == position and is_defending(node) == defending):
            return place, entry & _INDEX
        place = place + 1 if place + 1 < graph.place_count[0] else 0


@inline
def find_node(graph: Graph, key: int, position: Masks, defending: bool) -> int:
    return _place_of(graph, key, position, defending)[1]


@routine
def node_for(graph: Graph, position: Masks, defending: bool, numbers: int) -> int:
    """Its index. It is added with these numbers if need be; NO_NODE if there is no room for that."""
    key = key_of(position, defending)
    place, found = _place_of(graph, key, position, defending)
    if found != NO_NODE:
        return found
    index = atomic_add(graph.node_count, 1)
    if index >= graph.capacity:
        return NO_NODE
    node = graph.nodes + index
    node.own, node.other, node.kings = position
    node.edges, node.numbers, node.effort, node.owner = 0, numbers, 0, NO_NODE
    node.epoch, node.role, node.has_work, node.seems_closed = (graph.tracing.epoch - 1) & 255, defending, True, False
    while 8 * index < 7 * graph.place_count[0] and found == NO_NODE:
        if atomic_replace(graph.places + place, 0, (key & ~_INDEX) | index):
            return index
        place, found = _place_of(graph, key, position, defending)
    node.numbers = UNKNOWN
    return found


@inline
def reserve_edges(graph: Graph, count: int) -> int:
    """Where they and their count may lie, or 0 if they do not fit."""
    start = atomic_add(graph.edge_count, count + 1)
    return start if start + count < _EDGES_A_NODE * graph.capacity else 0


@inline
def warm_node(graph: Graph, index: int) -> None:
    prefetch(graph.words + _NODE_WORDS * index)


@inline
def warm_edges(graph: Graph, index: int) -> None:
    prefetch_runs(graph.edges + (graph.nodes + index).edges)


@inline
def warm_children(graph: Graph, index: int) -> None:
    edges, count = edges_of(graph, graph.nodes + index)
    for number in range(count):
        warm_node(graph, target_of(edges[number]))


@kernel
def _place_nodes(graph: Graph, places: int) -> None:
    for place in range(places):
        graph.places[place] = 0
    graph.place_count[0], count = places, min(graph.node_count[0], graph.capacity)
    for index in range(1, count):
        node, ahead = graph.nodes + index, graph.nodes + min(index + 16, count - 1)
        prefetch(graph.places + home_of(graph, key_of(position_of(ahead), is_defending(ahead))))
        if node.numbers != UNKNOWN:
            key = key_of(position_of(node), is_defending(node))
            graph.places[_place_of(graph, key, position_of(node), is_defending(node))[0]] = (key & ~_INDEX) | index

"""The positions of a search with the moves between them, shared by all threads without locks.

Races can leave a node's fields stale, which misleads the search for a while but never the certificate.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.records import Flag, Record, Uint16, Uint32
from dbgen.kernel.shared import atomic_add, atomic_load, atomic_replace, prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import shift_down
from solver.search.transpositions import key_of

NO_NODE = 0

_NODE_WORDS, _LINKS_A_NODE = 4, 2
BYTES_A_NODE = 8 * _NODE_WORDS + 4 * _LINKS_A_NODE + 4 + 12
_FIRST_PLACES = 1 << 14
_MOST_NODES = 1 << 29
_LAST_EPOCH = 65_000
_INDEX = 0xFFFFFFFF
_VISITOR_COUNTS = 1 << 14


class Node(Record):
    own: Uint32
    other: Uint32
    kings: Uint32
    children: Uint32  # where in the graph's links their count and their indices lie; 0 in a *tip*, which has none yet
    numbers: Uint32
    effort: Uint32  # the expansions below it
    owner: Uint32  # the parent that answers for it in the strategy,
    epoch: Uint16  # as of this tracing
    defending: Flag
    has_work: Flag  # there may be a tip among the nodes that it owns


class Tracing(Record):
    """Of the strategy: the last that was begun."""

    epoch: int
    size: int


class Graph(NamedTuple):
    capacity: int
    words: Span  # those of `nodes`
    nodes: Node
    links: Span
    places: Span  # open addressing to `a key's top half << 32 | index`
    strategy: Span  # its nodes, breadth first
    visitors: Span  # how many threads are below a node, by a few bits of its index
    tracing: Tracing
    node_count: Span
    link_count: Span
    place_count: Span  # only so many are in use, so that a small search touches little memory

    @classmethod
    def new(cls, size: int) -> "Graph":
        """Of at most `size` bytes, or else of the least that works. Only what is touched is resident."""
        capacity = min(max(size // BYTES_A_NODE, _FIRST_PLACES), _MOST_NODES)
        links, strategy = Span.zeros(_LINKS_A_NODE * capacity, np.uint32), Span.zeros(capacity, np.uint32)
        return cls._over(Span.zeros(_NODE_WORDS * capacity), links, Span.zeros(3 * capacity // 2), strategy)

    @classmethod
    def _over(cls, words: Span, links: Span, places: Span, strategy: Span) -> "Graph":
        state = Span.zeros(_VISITOR_COUNTS, np.uint8), Tracing.zeros(), Span.zeros(1), Span.zeros(1), Span.zeros(1)
        graph = cls(len(strategy.array), words, Node(words), links, places, strategy, *state)
        graph.clear()
        return graph

    def parts(self, most: int) -> list["Graph"]:
        """Empty graphs that divide its memory. It must be cleared before it is used again."""
        count = min(most, self.capacity // _FIRST_PLACES)
        capacity = self.capacity // count
        sizes = _NODE_WORDS * capacity, _LINKS_A_NODE * capacity, 3 * capacity // 2, capacity
        spans = list(zip((self.words, self.links, self.places, self.strategy), sizes, strict=True))
        return [self._over(*(Span(span.array[n * size :][:size]) for span, size in spans)) for n in range(count)]

    @property
    def used_nodes(self) -> np.ndarray:
        """A view, by index. NO_NODE and any that lost a race have no numbers."""
        return self.nodes.as_array[: min(self.node_count[0], self.capacity)]

    @property
    def is_full(self) -> bool:
        """It is crowded, and cannot spread."""
        return is_crowded(self, len(self.places.array))

    def clear(self) -> None:
        clear_graph(self)

    def make_room(self) -> None:
        """While no thread is in it. A full graph starts afresh, from what it has left in the transposition table."""
        if self.is_full:
            self.clear()
        while is_crowded(self, self.place_count[0]):
            spread(self, min(4 * self.place_count[0], len(self.places.array)))


@kernel
def clear_graph(graph: Graph) -> None:
    graph.links[0] = 0  # the list of every tip
    for word in range(_NODE_WORDS):
        graph.words[word] = 0
    for place in range(_FIRST_PLACES):
        graph.places[place] = 0
    for index in range(_VISITOR_COUNTS):
        graph.visitors[index] = 0
    graph.node_count[0], graph.link_count[0], graph.place_count[0] = 1, 1, _FIRST_PLACES
    graph.tracing.epoch, graph.tracing.size = 1, 0


@kernel
def is_crowded(graph: Graph, places: int) -> bool:
    out_of_links = 8 * graph.link_count[0] > 7 * _LINKS_A_NODE * graph.capacity
    return out_of_links or 8 * graph.node_count[0] > 5 * places or graph.tracing.epoch > _LAST_EPOCH


@inline
def position_of(node: Node) -> tuple[int, int, int]:
    return node.own, node.other, node.kings


@inline
def children_of(graph: Graph, node: Node) -> tuple[Span, int]:
    """Their indices and their count."""
    links = graph.links + node.children
    return links + 1, links[0]


@inline
def visitors_of(graph: Graph, index: int) -> Span:
    return graph.visitors + (index & (_VISITOR_COUNTS - 1))


@inline
def home_of(graph: Graph, key: int) -> int:
    return shift_down(shift_down(key, 32) * graph.place_count[0], 32)


@inline
def _place_of(graph: Graph, key: int, position: tuple[int, int, int], defending: bool) -> tuple[int, int]:
    """The position's place and index; or the empty place where it belongs, and NO_NODE."""
    place = home_of(graph, key)
    while True:
        entry = atomic_load(graph.places + place)
        node = graph.nodes + (entry & _INDEX)
        if entry == 0 or (((entry ^ key) >> 32) == 0 and position_of(node) == position and node.defending == defending):
            return place, entry & _INDEX
        place = place + 1 if place + 1 < graph.place_count[0] else 0


@inline
def find_node(graph: Graph, key: int, position: tuple[int, int, int], defending: bool) -> int:
    return _place_of(graph, key, position, defending)[1]


@inline
def reserve(graph: Graph, nodes: int, links: int) -> tuple[int, int]:
    """The first of so many nodes, and of so many links with their count; NO_NODE if they do not fit."""
    first, link = atomic_add(graph.node_count, nodes), atomic_add(graph.link_count, links + 1)
    room = min(graph.capacity, graph.place_count[0] * 7 // 8)
    if first + nodes <= room and link + links < _LINKS_A_NODE * graph.capacity:
        return first, link
    for index in range(first, min(first + nodes, graph.capacity)):
        (graph.nodes + index).numbers = 0
    return NO_NODE, link


@routine
def add_node(graph: Graph, index: int, key: int, position: tuple[int, int, int], defending: bool, numbers: int) -> int:
    """Fill in a reserved node. Returns its index, or that of the one that stands for the position already."""
    node = graph.nodes + index
    node.own, node.other, node.kings = position
    node.children, node.numbers, node.effort, node.owner = 0, numbers, 0, NO_NODE
    node.epoch, node.defending, node.has_work = 0, defending, True
    while True:
        place, found = _place_of(graph, key, position, defending)
        if found != NO_NODE:
            node.numbers = 0
            return found
        if atomic_replace(graph.places + place, 0, (key & ~_INDEX) | index):
            return index


@inline
def warm_node(graph: Graph, index: int) -> None:
    prefetch(graph.words + _NODE_WORDS * index)


@inline
def warm_children(graph: Graph, index: int) -> None:
    children, count = children_of(graph, graph.nodes + index)
    for number in range(count):
        warm_node(graph, children[number])


@kernel
def spread(graph: Graph, count: int) -> None:
    """Use more places. Entries lie nearly in the order of their keys, so one pass from the top moves them up."""
    places, old = graph.places, graph.place_count[0]
    for place in range(old, count):
        places[place] = 0
    graph.place_count[0], graph.tracing.size = count, 0
    # Those that would land among the unmoved wait, as do all near the bottom; `strategy` is free to hold them.
    waiting = 0
    for place in range(old - 1, -1, -1):
        entry, places[place] = places[place], 0
        if entry:
            target = home_of(graph, entry)
            while place <= target < count and places[target]:
                target += 1
            if place <= target < count:
                places[target] = entry
            else:
                graph.strategy[waiting], waiting = entry & _INDEX, waiting + 1
    for number in range(waiting):
        node = graph.nodes + graph.strategy[number]
        key = key_of(position_of(node), node.defending)
        places[_place_of(graph, key, position_of(node), node.defending)[0]] = (key & ~_INDEX) | graph.strategy[number]

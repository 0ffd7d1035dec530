"""Finds the node for the next job, by going down from a root along the most-proving moves.

A repetition counts as holding. So the descent may come back from a part of the tree in which it found nothing left to
do; that part is then claimed as closed, and `Tree.close` decides whether it is.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from solver.campaign.estimates import back_up, penalty_of
from solver.campaign.tree import Node, Tree

# Virtual loss: a job in flight makes its line look this much dearer, where every move must be answered anyway.
_CROWDING = 1024.0
_SEED_BONUS = 64.0
# Below this cost, apart from its penalty, a node seems settled and lacks only its certificate.
_SEEMS_SETTLED = 16.0


class Line(NamedTuple):
    """From a root to the node of a job."""

    nodes: list[Node]
    side: int
    repeating: set[Node]  # the line itself, and what holds if the line does


class Selector:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._running: set[tuple[Node, int]] = set()
        self._passing: Counter[tuple[Node, int]] = Counter()

    def take(self, root: Node, side: int, threshold: float | None) -> Line | None:
        """None if all that is left is in flight, or settled at the threshold. A line must be given back."""
        nodes, repeating = self._descend(root, side, threshold)
        if closed := repeating.difference(nodes):
            self._tree.close(closed, side)
        return self._occupy(Line(nodes, side, repeating)) if nodes else None

    def take_again(self, nodes: list[Node], side: int) -> Line | None:
        """A line that was taken before, unless it has been settled or taken since."""
        is_free = (nodes[-1], side) not in self._running and all(node.is_open(side) for node in nodes)
        return self._occupy(Line(nodes, side, set(nodes[:-1]))) if is_free else None

    def give_back(self, line: Line, seconds: float) -> None:
        """Back up the estimates along it, after a job that took so long."""
        self._running.remove((line.nodes[-1], line.side))
        for node in reversed(line.nodes):
            self._passing[node, line.side] -= 1
            if not self._passing[node, line.side]:
                del self._passing[node, line.side]
            if node is not line.nodes[-1]:
                node.sides[line.side].below += seconds
            if node.sides[line.side].resisted:
                back_up(node, line.side, line.repeating)
            line.repeating.discard(node)
        self._tree.changed.update(line.nodes)

    def _occupy(self, line: Line) -> Line:
        self._running.add((line.nodes[-1], line.side))
        self._passing.update((node, line.side) for node in line.nodes)
        return line

    def _descend(self, root: Node, side: int, threshold: float | None) -> tuple[list[Node], set[Node]]:
        path: list[Node] = []
        untried: list[Iterator[Node]] = []
        repeating: set[Node] = set()
        blocked: set[Node] = set()
        cyclic = 0  # nodes of the path that may lie in a cycle
        node: Node | None = root
        while True:
            if node is not None:
                question = node.sides[side]
                is_leaf = not question.resisted or not question.spent
                if (node, side) not in self._running and (is_leaf or _is_due_whole(node, side, cyclic)):
                    return [*path, node], repeating
                if is_leaf:
                    blocked.add(node)
                else:
                    path.append(node)
                    cyclic += _may_repeat(node)
                    repeating.add(node)
                    untried.append(iter(self._in_order(node, side, threshold, repeating)))
            if not path:
                return [], repeating
            parent = path[-1]
            safe = (each in repeating or each.sides[side].proved for each in parent.successors)
            closed = any(safe) if parent.mover == side else all(safe)
            fresh = (each for each in untried[-1] if each not in repeating and each not in blocked)
            node = None if closed else next(fresh, None)
            if node is None:
                del path[-1], untried[-1]
                cyclic -= _may_repeat(parent)
                if not closed:
                    repeating.remove(parent)
                    blocked.add(parent)
                    back_up(parent, side, repeating)
                    self._tree.changed.add(parent)

    def _in_order(self, node: Node, side: int, threshold: float | None, repeating: set[Node]) -> list[Node]:
        """The successors that are worth a job, with the cheapest for the mover first."""
        defending = node.mover == side
        costs = {}
        for each in node.successors:
            question = each.sides[side]
            likely = question.likely if defending else -question.likely
            if each.is_open(side) and each not in repeating and (threshold is None or likely > -threshold):
                costs[each] = (question.holds, question.loses) if defending else (question.loses, question.holds)
        cheapest = min((own for own, _ in costs.values()), default=0.0)
        answering_all = sum(opposing for _, opposing in costs.values()) < cheapest

        def cost(each: Node) -> float:
            own, opposing = costs[each]
            if opposing - penalty_of(each.sides[side]) < _SEEMS_SETTLED < cheapest:
                return 0.0  # certify it while the solver still remembers
            crowding = 1 + self._passing[each, side] * (_CROWDING if answering_all else 1)
            return own * crowding / (_SEED_BONUS if each.seeded else 1)

        return sorted(costs, key=cost)


def _is_due_whole(node: Node, side: int, cyclic_above: int) -> bool:
    """The solver closes cycles far better than the tree. On a line, the nth node that may lie in one has 1/(n + 1) of
    the time that reaches it."""
    question = node.sides[side]
    return _may_repeat(node) and question.spent * (1 + cyclic_above) < question.below


def _may_repeat(node: Node) -> bool:
    _, white, black = node.fen.split(":")
    return "K" in white and "K" in black

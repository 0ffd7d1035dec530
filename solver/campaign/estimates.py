"""Costs and scores, and how they back up. They steer the work and prove nothing."""

from collections.abc import Container, Iterable

from solver.campaign.tree import HOLDS, WINS, Node, Question
from solver.questions import SIDES as SIDE_NAMES

THRESHOLDS = (0.25, 0.5, 0.7, 0.85, 0.95)
"""A score from a threshold up counts as a likely win. Beyond the last, only proofs count."""
MAX_COST = 1e30

_CERTAIN = 2.0
# The penalty for failure. Near the solver's true speed, it would drown the costs of easy positions, which the
# evaluation puts too low, and give every move equal time.
_COST_A_SECOND = 3e3


def threshold_reached(node: Node, side: int) -> float | None:
    """The highest at which the question is settled."""
    likely = abs(node.sides[side].likely) if node.is_open(side) else _CERTAIN
    return max((each for each in THRESHOLDS if each <= likely), default=None)


def next_threshold(node: Node, side: int) -> float | None:
    return next((each for each in THRESHOLDS if each > abs(node.sides[side].likely)), None)


def score_of(node: Node) -> float | None:
    """For the mover, within what is proved."""
    own, other = node.sides[node.mover].proved, node.sides[1 - node.mover].proved
    low, high = (1.0 if own == WINS else 0.0 if own else -1.0), (-1.0 if other == WINS else 0.0 if other else 1.0)
    if low == high:
        return low
    return None if node.score is None else min(max(node.score, low), high)


def remaining_costs(node: Node, sides: Iterable[int]) -> dict[str, float]:
    """For each of these questions that is open, of the cheaper answer."""
    open_ones = (side for side in sides if node.is_open(side))
    return {SIDE_NAMES[side]: min(node.sides[side].holds, node.sides[side].loses) for side in open_ones}


def price(node: Node, side: int, holds: float, loses: float) -> None:
    """A cost is never 0 or infinite: only a certificate settles a leaf."""
    question = node.sides[side]
    penalty = penalty_of(question)
    question.holds, question.loses = min(holds + penalty, MAX_COST), min(loses + penalty, MAX_COST)


def penalty_of(question: Question) -> float:
    """The part of either cost that is due to failed jobs."""
    return 1 + question.spent * _COST_A_SECOND


def penalise(node: Node, side: int) -> None:
    """For a job that was lost, and may be what kills its worker."""
    question = node.sides[side]
    price(node, side, 2 * question.holds, 2 * question.loses)


def rate(node: Node, score: float) -> None:
    """Take an opinion, wherever the successors do not give a better one."""
    if node.score is None or not any(question.resisted for question in node.sides):
        node.score = score
    for side, question in enumerate(node.sides):
        if not question.resisted:
            question.likely = score if side == node.mover else -score


def back_up(node: Node, side: int, repeating: Container[Node]) -> None:
    """From the successors. The side holds in those that are `repeating`, as far as this line is concerned."""
    holds, loses, likely = zip(*(_view(each, side, repeating) for each in node.successors), strict=True)
    if node.mover == side:
        price(node, side, min(holds), sum(loses))
        node.sides[side].likely = max(likely)
    else:
        price(node, side, sum(holds), min(loses))
        node.sides[side].likely = min(likely)
    scores = [0.0 if each in repeating else score_of(each) for each in node.successors]
    if None not in scores:
        node.score = 0.0 - min(score or 0.0 for score in scores)


def _view(node: Node, side: int, repeating: Container[Node]) -> tuple[float, float, float]:
    question = node.sides[side]
    if node.sides[1 - side].proved == WINS:
        return MAX_COST, 0.0, -_CERTAIN
    if question.proved >= HOLDS or node in repeating:
        return 0.0, MAX_COST, _CERTAIN
    return question.holds, question.loses, question.likely

"""What a campaign has established about one position. It reads a few rows, however large the tree."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from dbgen.errors import InputError
from dbgen.rules.ruleset import Rules
from solver.campaign.estimates import remaining_costs, score_of, threshold_reached
from solver.campaign.rows import Store
from solver.campaign.tree import HOLDS, NOTHING, RESULTS, SIDES, WINS, Node, successors_of
from solver.notation.pdn.game import Game, result_of
from solver.notation.pdn.writer import format_game
from solver.position import Move, Position, after
from solver.result import Result


@dataclass(frozen=True)
class Report:
    """Made by `Campaign.report`. Its attributes are proved, and `as_json` keeps the rest under "estimate"."""

    position: Position
    result: Result
    """For the side to move."""
    moves: dict[Move, Result]
    """Each legal move, with what is proved for the side that plays it."""
    line: tuple[Move, ...]
    """It follows the proof as far as the tree does."""
    _rules: Rules = field(repr=False)
    _likely_line: tuple[Move, ...] = field(repr=False)
    _facts: dict[str, Any] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """Plain data, as `crownhead report --json` prints it."""
        return deepcopy(self._facts)

    def as_pdn(self) -> str:
        """The proved line if the value is known, and else the likely one. A comment says which."""
        value, tags = self.result.exact, {"Event": self._facts["name"] or "Crownhead campaign"}
        if value is not None:
            tags["Result"] = result_of(self.position, value)
        game = Game.from_moves(self.position, self._likely_line if value is None else self.line, tags, self._rules)
        game.first_ply = int(not self.position.black_to_move)
        kind = "is an estimate, not a proof" if value is None else "follows the proof"
        game.comments.append(f"Proved for the side to move: {self.result}. The line {kind}.")
        return format_game(game)


class _Option(NamedTuple):
    """A move, with what is proved after it for the side that plays it and for the other."""

    move: Move
    position: Position
    node: Node | None
    own: int
    other: int
    in_strategy: bool  # the mover's own proof may play it

    @property
    def score(self) -> float | None:
        score = score_of(self.node) if self.node else None
        return None if score is None else 0.0 - score

    @property
    def seconds(self) -> float:
        return sum(question.spent + question.below for question in self.node.sides) if self.node else 0.0


def report_of(store: Store, position: Position | None) -> Report:
    store.connection.execute("BEGIN")  # one moment of a running campaign
    roots, rules = store.roots(), store.settings().rules
    if position is None and not roots:
        raise InputError("the campaign has no root yet")
    position = position or Position.from_fen(roots[0].fen)
    node = store.find(position.fen)
    if node is None:
        raise InputError(f"{position} is not in the campaign's tree")
    options = _options(store, node, rules)
    line, likely_line = _line(store, node, rules, _proved_option), _line(store, node, rules, _likely_option)
    root = next((each for each in roots if each.fen == node.fen), None)
    start = store.find(root.start) if root and root.moves else None
    growth = [asdict(row) for row in store.growth()]
    for row in growth:
        del row["id"]
        row.update(seconds=round(row["seconds"], 3), job_seconds=round(row["job_seconds"], 3), time=row["time"] or None)
    facts = {
        "fen": node.fen,
        "name": root and root.name,
        "rules": rules,
        "result": node.result,
        "move": str(line[0]) if line and node.sides[node.mover].proved else None,
        "line": [str(move) for move in line],
        "moves": [_move_facts(option) for option in options],
        "start": start and root and {"fen": start.fen, "moves": root.moves.split(), "result": start.result},
        **growth[-1],
        "growth": growth,
        "estimate": {
            "score": score_of(node),
            "move": str(likely_line[0]) if likely_line else None,
            "line": [str(move) for move in likely_line],
            **_threshold_facts(node),
        },
        "estimated_remaining": remaining_costs(node, (side for side in SIDES if _is_asked(node, side))),
    }
    moves = {option.move: RESULTS[option.own, option.other] for option in options}
    return Report(position, node.result, moves, line, rules, likely_line, facts)


def _is_asked(node: Node, side: int) -> bool:
    return node.sides[side].spent + node.sides[side].below > 0


def _move_facts(option: _Option) -> dict[str, object]:
    return {
        "move": str(option.move),
        "fen": option.position.fen,
        "result": RESULTS[option.own, option.other],
        "in_tree": option.node is not None,
        "job_seconds": round(option.seconds, 3),
        "estimate": {"score": option.score},
    }


def _threshold_facts(node: Node) -> dict[str, object]:
    """The threshold at which both questions are settled, and the result there."""
    reached = [threshold_reached(node, side) for side in SIDES]
    if node.result.exact or None in reached:
        return {"threshold": None, "likely": None}
    own, other = (not node.is_open(side) or node.sides[side].likely > 0 for side in (node.mover, 1 - node.mover))
    if not (own or other):
        return {"threshold": None, "likely": None}
    likely = Result.DRAW if own and other else Result.WIN if own else Result.LOSS
    return {"threshold": min(each for each in reached if each), "likely": likely}


def _options(store: Store, node: Node, rules: Rules) -> list[_Option]:
    position, mover = node.position, node.mover
    successors = {each.fen: each for each in store.successors(node)}
    certified: dict[str, int] = {}
    for entry in store.certificates(node):
        if entry.choice is not None:
            fen = successors_of(position, rules)[entry.choice].fen
            certified[fen] = max(certified.get(fen, NOTHING), WINS if entry.claim == Result.WIN else HOLDS)
    options, proved = [], node.sides[mover].proved
    for move in position.legal_moves(rules):
        following = after(position, move)
        successor = successors.get(following.fen)
        own, other = (successor.sides[side].proved if successor else NOTHING for side in (mover, 1 - mover))
        descends = successor is not None and own >= proved and (proved != WINS or successor.rank < node.rank)
        in_strategy = proved > NOTHING and (descends or certified.get(following.fen) == proved)
        # What the other side achieves here, it achieves after any move.
        own, other = max(own, certified.get(following.fen, NOTHING)), max(other, node.sides[1 - mover].proved)
        options.append(_Option(move, following, successor, own, other, in_strategy))
    return options


def _line(
    store: Store, start: Node, rules: Rules, choose: Callable[[Node, list[_Option]], _Option | None]
) -> tuple[Move, ...]:
    line, passed = [], set()
    node: Node | None = start
    while node and node.id not in passed and (option := choose(node, _options(store, node, rules))):
        passed.add(node.id)
        line.append(option.move)
        node = option.node
    return tuple(line)


def _proved_option(node: Node, options: list[_Option]) -> _Option | None:
    """A side with a proof follows it. The other plays what took longest to answer, and does not throw away a draw."""
    if node.sides[node.mover].proved:
        playable = [option for option in options if option.in_strategy]
    else:
        proved = node.sides[1 - node.mover].proved
        playable = [
            each for each in options if proved and each.node and each.node.sides[1 - node.mover].proved >= proved
        ]
    return max(playable, key=lambda option: (-option.other, option.seconds), default=None)


def _likely_option(node: Node, options: list[_Option]) -> _Option | None:
    if node.result.exact:
        return _proved_option(node, options)
    rated = [option for option in options if option.score is not None]
    return max(rated, key=lambda option: (option.score, option.own - option.other, option.seconds), default=None)

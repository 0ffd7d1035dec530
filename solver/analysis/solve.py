"""A problem's value and solution, and the problem with these written into it."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from dbgen.errors import InputError, MissingTableError
from solver.analysis.annotate import SIGNATURE
from solver.analysis.soundness import Soundness, soundness_of
from solver.analysis.tries import best_tries
from solver.notation.pdn.game import Game, Ply, Variation, result_of
from solver.notation.pdn.results import with_standard_result
from solver.position import Move, Position, PositionLike, after, as_position
from solver.probe.caveats import Caveats
from solver.probe.database import Database, rater_of
from solver.result import Result
from solver.scale import format_estimate
from solver.value import Value
from solver.words import in_plies, stipulation

DEFAULT_SECONDS = 1
_ONLY_MOVE_CODE = 7
_STATED_RESULT, _CHECKSUM = "StatedResult", "SolutionChecksum"
# A search's line may stop short of the tables, and is then searched on from its end.
_MOST_SEARCHES = 4


@dataclass(frozen=True, slots=True)
class Solution:
    """Values are for the side to move in the problem. `result` is only ever proved.

    If it is no exact value, `line` is only alpha-beta's best guess, and `estimate` its score. `only_moves` are the
    places in `line` of the moves that the tables show to be the only one, of several, that keeps the value. The line
    is `perfect` if it is known to be best play. A `cursed` win or loss is one that the 40-move rule would draw.
    `soundness` is of the author's line or, if the problem has none, of `line`.
    """

    problem: Game
    result: Result
    line: tuple[Move, ...] = ()
    only_moves: tuple[int, ...] = ()
    distance: int | None = None
    estimate: float | None = None
    caveats: Caveats = field(default_factory=lambda: Caveats(perfect=False))
    soundness: Soundness = field(default_factory=Soundness)

    @property
    def perfect(self) -> bool:
        return self.caveats.perfect

    @property
    def cursed(self) -> bool:
        return self.caveats.cursed

    @property
    def position(self) -> Position:
        return self.problem.start

    @property
    def stated(self) -> Value | None:
        return self.problem.stated_value(self.position)

    @property
    def is_misstated(self) -> bool:
        if self.cursed and self.stated is Value.DRAW:
            return False
        return self.stated is not None and not self.result.allows(self.stated)

    @property
    def verdict(self) -> str:
        """In a sentence."""
        parts = [stipulation(self.position, self.result) + in_plies(self.distance)]
        if self.estimate is not None:
            parts.append(f"the line is an estimate, which scores {format_estimate(self.estimate)}")
        if wrong := self.problem.tag("Result" if self.is_misstated else _STATED_RESULT):
            parts.append(f"the stated result, {wrong}, is wrong")
        if self.result in (Result.WIN, Result.LOSS):
            parts += self.caveats.notes
        return "; ".join(parts)

    @property
    def faults(self) -> str:
        """Those of `soundness`, in a sentence; empty if there are none."""
        return "; ".join(self.soundness.faults(self.problem.first_ply))

    @property
    def game(self) -> Game:
        """The problem with the solution as its main line, its own moves as a variation, and the true Result."""
        problem = self.problem.copy()
        if not self.line and self.result is Result.UNKNOWN and problem.tag(_CHECKSUM):
            return problem  # its earlier verdict says more
        plies = [Ply(move, codes=[_ONLY_MOVE_CODE] * (ply in self.only_moves)) for ply, move in enumerate(self.line)]
        if plies and problem.plies:
            others, problem.plies[0].variations = problem.plies[0].variations, []
            plies[0].variations = others if _is_ours(problem) else [Variation(problem.plies), *others]
        comments = [comment for comment in problem.comments if not comment.startswith(SIGNATURE)]
        comments += [SIGNATURE + each for each in (self.verdict, self.faults) if each]
        tags = self._tags()
        if plies:
            tags = [*(tag for tag in tags if tag[0] != _CHECKSUM), (_CHECKSUM, _checksum(plies))]
        return Game(self.position, plies or problem.plies, tags, comments, problem.first_ply)

    def as_json(self) -> dict[str, object]:
        return {
            "event": self.problem.tag("Event"),
            "fen": self.position.fen,
            "stated": self.stated,
            "result": self.result,
            "distance": self.distance,
            "line": [str(move) for move in self.line],
            "only_moves": list(self.only_moves),
            "estimate": self.estimate,
            **self.caveats.as_json(),
            **self.soundness.as_json(),
        }

    def _tags(self) -> list[tuple[str, str]]:
        tags, value = list(self.problem.tags), self.result.exact
        if not self.is_misstated and (self.stated or not value):
            return tags
        result = result_of(self.position, value) if value else "*"
        places = [place for place, (name, _) in enumerate(tags) if name.lower() == "result"] or [len(tags)]
        stated = [(_STATED_RESULT, self.problem.tag("Result") or "")] * self.is_misstated
        later = [tag for tag in tags[places[0] :] if tag[0].lower() != "result"]
        return with_standard_result([*tags[: places[0]], ("Result", result), *stated, *later])


def solve(
    problem: Game | PositionLike,
    database: Database,
    seconds: float = DEFAULT_SECONDS,
    *,
    threads: int | None = None,
    memory: int | str | None = None,
) -> Solution:
    """Solve a position, or the one that a game starts from.

    A win is played out against the best defence known. In a draw each side makes its best tries. Beyond the tables,
    `analyse` and then `prove` share the time; with none, such a problem stays unknown.
    """
    problem = problem if isinstance(problem, Game) else Game(as_position(problem))
    if not seconds >= 0:
        raise InputError(f"the time cannot be {seconds}")
    position, estimate = problem.start, None
    line: tuple[Move, ...] = ()
    if value := database.get(position):
        result = Result(value)
    elif seconds:
        result, line, estimate = _searched(position, database, seconds / 2, threads=threads, memory=memory)
    else:
        return Solution(problem, Result.UNKNOWN)
    if not result.exact:
        return Solution(problem, result, line, estimate=estimate)
    end = reduce(after, line, position)
    with suppress(MissingTableError):
        line += tuple(best_tries(end, database) if database.probe(end) is Value.DRAW else database.line(end))
    distance = database.distance(position) if value else None
    caveats = Caveats() if result is Result.DRAW else rater_of(database).caveats(position, line)
    soundness = soundness_of(position, authors_line(problem) or line, database)
    return Solution(problem, result, line, _only_moves(position, line, database), distance, None, caveats, soundness)


def authors_line(problem: Game) -> list[Move]:
    """An earlier solution has made it the first variation."""
    if not _is_ours(problem):
        return [ply.move for ply in problem.plies]
    return [ply.move for variation in problem.plies[0].variations[:1] for ply in variation.plies]


def _searched(
    position: Position, database: Database, seconds: float, **limits: Any
) -> tuple[Result, tuple[Move, ...], float | None]:
    """Alpha-beta goes first, as its wins are the quicker. It seldom proves a draw, which the prover does."""
    from solver.analysis.analyse import Analysis, analyse

    def search(start: Position) -> Analysis:
        return analyse(start, database, seconds, lines=1, **limits)

    analysis = search(position)
    if analysis.result not in (Result.WIN, Result.LOSS):
        from solver.search.api import prove

        proof = prove(position, database, seconds, **limits)
        if proof.result.exact:
            return proof.result, proof.line, None
        result = proof.result.together(analysis.result)
        best = analysis.lines[0]
        if result is Result.DRAW:
            return result, best.line[:1] if best.result >= Result.DRAW else proof.line[:1], None
        return result, best.line, best.score
    line = analysis.lines[0].line if analysis.lines else ()
    for _ in range(_MOST_SEARCHES):
        end = reduce(after, line, position)
        if database.get(end) or not (more := search(end)).lines or more.result not in (Result.WIN, Result.LOSS):
            break
        line += more.lines[0].line
    return analysis.result, line, None


def _only_moves(position: Position, line: tuple[Move, ...], database: Database) -> tuple[int, ...]:
    """Every move of the line keeps the value, so it is the only one if the tables find all others worse."""
    places = []
    for place, move in enumerate(line):
        reached = after(position, move)
        others = {after(position, each) for each in position.legal_moves(database.rules)} - {reached}
        left = database.get(reached)
        if left and others and all((value := database.get(each)) and value > left for each in others):
            places.append(place)
        position = reached
    return tuple(places)


def _is_ours(problem: Game) -> bool:
    """Whether its moves are an earlier solution, to which nobody has done more than give other first moves."""
    plies = [replace(ply, variations=[]) for ply in problem.plies[:1]] + problem.plies[1:]
    is_bare = bool(plies) and all(ply == Ply(ply.move, codes=ply.codes) for ply in plies)
    return is_bare and problem.tag(_CHECKSUM) == _checksum(problem.plies)


def _checksum(plies: list[Ply]) -> str:
    text = " ".join(f"{ply.move}{ply.codes}" for ply in plies)
    return f"{zlib.crc32(text.encode()):08x}"

"""Iterative deepening for the best few moves, on one thread or on several that share a table (Lazy SMP)."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from dbgen.kernel.tuples import by_reference
from dbgen.reading import BlockCache
from dbgen.rules.board import BOARD, turned
from dbgen.rules.ruleset import Rules
from solver.alphabeta.evaluator import Evaluator
from solver.alphabeta.scores import CERTAIN, LOOKUP_FAILED, UNFINISHED
from solver.alphabeta.search import begin, resume
from solver.alphabeta.searcher import MAX_DEPTH, MAX_EARLIER, Searcher
from solver.alphabeta.transpositions import BUCKET_BYTES, Transpositions
from solver.evaluation.weights import shipped_score
from solver.position import Move, Position, after, in_movers_frame
from solver.probe.history import since_last_conversion
from solver.result import Result
from solver.scale import from_the_network

# Between two looks at the clock: a few milliseconds.
_STRIDE = 4096
_SETTLING_DEPTHS = 8
# These only size the transposition table.
_POSITIONS_A_SECOND, _POSITIONS_A_BUCKET, _LEAST_BUCKETS = 4e6, 8, 1 << 8


class Limits(NamedTuple):
    """The least depth is searched whatever the others say. The clock starts after depth 1, and so after compiling."""

    seconds: float = math.inf
    positions: float = math.inf
    depth: int = MAX_DEPTH
    stopped: Callable[[], bool] = lambda: False
    least_depth: int = 1


@dataclass(frozen=True, slots=True)
class Finding:
    """What a search made of one move, for the side that plays it."""

    move: Move
    score: int
    depth: int
    holds: bool
    other_holds: bool
    path: tuple[int, ...]  # `own | other << 32` after each move of the principal variation

    @property
    def result(self) -> Result:
        """What is proved."""
        return proved_result(self.score, self.holds, self.other_holds)

    @property
    def expectation(self) -> float:
        """From -1 to 1, which only a proved loss or win reaches."""
        return from_the_network(min(max(self.score / CERTAIN, -1.0), 1.0))

    def line(self, position: Position, rules: Rules) -> list[Move]:
        line = []
        for pieces in self.path:
            # The mover's pieces afterwards, in the next mover's frame, name a step, and rule out most captures.
            own, other = (
                (position.black, position.white) if position.black_to_move else (position.white, position.black)
            )
            stayed = turned((pieces >> 32) & BOARD) if position.black_to_move else (pieces >> 32) & BOARD
            if (pieces & BOARD).bit_count() == other.bit_count():
                move = Move(((own & ~stayed).bit_length(), (stayed & ~own).bit_length()))
            else:
                likely = (move for move in position.legal_moves(rules) if (stayed >> (move.path[-1] - 1)) & 1)
                move = next(move for move in likely if _pieces(after(position, move)) == pieces)
            position = after(position, move)
            line.append(move)
        return line


def until_settled(depths: Iterator[list[Finding]]) -> Iterator[list[Finding]]:
    """Ends once every line is proved, and some more depths have found no quicker win."""
    scores: list[int] = []
    unchanged = 0
    for found in depths:
        yield found
        latest = [each.score for each in found]
        scores, unchanged = latest, unchanged + 1 if latest == scores else 0
        if all(each.result.exact for each in found) and unchanged >= _SETTLING_DEPTHS:
            return


def proved_result(score: int, holds: bool, other_holds: bool) -> Result:
    if abs(score) >= CERTAIN:
        return Result.WIN if score > 0 else Result.LOSS
    if holds:
        return Result.DRAW if other_holds else Result.AT_LEAST_DRAW
    return Result.AT_MOST_DRAW if other_holds else Result.UNKNOWN


def choices(position: Position, moves: Sequence[Move]) -> dict[Position, Move]:
    """By where they lead. Of two routes to one position, the first stands for both."""
    found: dict[Position, Move] = {}
    for move in moves:
        found.setdefault(after(position, move), move)
    return found


def table_for(limits: Limits, threads: int, memory: int) -> Transpositions:
    """No larger than the search can fill, since every page of it costs time."""
    room = memory // BUCKET_BYTES * _POSITIONS_A_BUCKET
    positions = min(limits.seconds * _POSITIONS_A_SECOND * threads, limits.positions, room)
    return Transpositions.new(max(int(positions) // _POSITIONS_A_BUCKET, _LEAST_BUCKETS))


class Deepening:
    """The search of a position that has a legal move, or of `only` some of its moves.

    `earlier` are the positions of the game before it, in order: a return to one is a repetition. So many
    `quiet_plies`, with no capture or man move, score as a draw too.
    """

    def __init__(
        self,
        position: Position,
        blocks: BlockCache,
        table_pieces: int,
        table: Transpositions,
        earlier: Sequence[Position] = (),
        only: Sequence[Move] = (),
        *,
        quiet_plies: int = 0,
    ) -> None:
        self._position, self._blocks, self._table_pieces, self._table = position, blocks, table_pieces, table
        self._earlier = since_last_conversion(position, earlier)[-MAX_EARLIER:]
        self._quiet_plies, moves = quiet_plies, only or position.legal_moves(blocks.directory.rules)
        self._children = {move: in_movers_frame(child) for child, move in choices(position, moves).items()}
        self._searchers = [self._new_searcher()]
        self.depth = 0
        """The last that finished."""
        self.other_holds = False
        """Whether it is proved that no move wins."""

    @property
    def visited(self) -> int:
        return sum(searcher.status.visited for searcher in self._searchers)

    def run(self, limits: Limits, count: int = 1, threads: int = 1) -> Generator[list[Finding], None, None]:
        """The best `count` moves, best first: after each depth, and after any part of one that settles the best."""
        searcher, evaluator = self._searchers[0], self._new_evaluator()
        found = self._search_depth(searcher, evaluator, [], count, lambda: _STRIDE)
        deadline, self.depth = time.monotonic() + limits.seconds, 1
        yield found

        def allowance() -> int:
            if self.depth < limits.least_depth:
                return _STRIDE
            is_over = time.monotonic() > deadline or limits.stopped()
            return 0 if is_over else int(min(max(limits.positions - self.visited, 0), _STRIDE))

        with self._helped(threads - 1, count) if threads > 1 else nullcontext():
            while self.depth < limits.depth:
                deeper = self._search_depth(searcher, evaluator, found, count, allowance)
                is_whole = len(deeper) == len(found) and searcher.root.tried == searcher.root.move_count
                self.depth += is_whole
                if deeper:
                    found = _merged(deeper, found)
                    yield found
                if not is_whole:
                    return

    def _search_depth(
        self, searcher: Searcher, evaluator: Evaluator, before: list[Finding], count: int, allowance: Callable[[], int]
    ) -> list[Finding]:
        """Each line is the best of the moves that are left. There are fewer if the allowance runs out."""
        is_main = searcher is self._searchers[0]
        depth = self.depth + 1 if is_main else self._helpers_depth(searcher)
        left = list(dict.fromkeys([*(each.move for each in before), *self._children]))
        found: list[Finding] = []
        while left and len(found) < count:
            score = self._search(searcher, evaluator, left, depth, allowance)
            root, status = searcher.root, searcher.status
            # An unfinished search has still found something if a move has beaten the one tried first.
            if score == UNFINISHED and not (root.tried and root.best_move and root.best > -CERTAIN):
                break
            if not found and score != UNFINISHED and root.other_holds:
                self.other_holds = True
            path = tuple(searcher.lines.array[: root.line_length].tolist())
            best = min(root.best, 0) if self.other_holds else root.best
            other_holds = self.other_holds or status.other_holds
            found.append(Finding(left.pop(root.best_move), best, depth, status.holds, other_holds, path))
            if score == UNFINISHED:
                break
        return found

    def _search(
        self, searcher: Searcher, evaluator: Evaluator, moves: list[Move], depth: int, allowance: Callable[[], int]
    ) -> int:
        searcher.root.move_count = len(moves)
        searcher.moves.array[: 3 * len(moves)] = [mask for move in moves for mask in self._children[move]]
        begin(searcher, depth)
        score = UNFINISHED
        while score == UNFINISHED and (positions := allowance()):
            score = resume(evaluator, searcher, positions)
        if score == LOOKUP_FAILED:
            raise self._blocks.reader().failure()
        return score

    @contextmanager
    def _helped(self, helpers: int, count: int) -> Iterator[None]:
        """Helpers only fill the table. A table that one of them finds damaged is reported at the end."""
        searchers = [self._new_searcher() for _ in range(helpers)]
        self._searchers += searchers
        with ThreadPoolExecutor(helpers) as pool:
            try:
                work = [pool.submit(self._help, searcher, count) for searcher in searchers]
                yield
            finally:
                for searcher in searchers:
                    searcher.halt[0] = 1
        for each in work:
            each.result()

    def _help(self, searcher: Searcher, count: int) -> None:
        evaluator = self._new_evaluator()
        found: list[Finding] = []
        while not searcher.halt[0] and searcher.root.depth < MAX_DEPTH:
            found = self._search_depth(searcher, evaluator, found, count, lambda: 0 if searcher.halt[0] else 1 << 62)

    def _helpers_depth(self, searcher: Searcher) -> int:
        """Every other helper is a ply ahead, so that they do not all follow one another."""
        ahead = self._searchers.index(searcher) % 2
        return min(max(self.depth + 1 + ahead, searcher.root.depth + 1), MAX_DEPTH)

    def _new_searcher(self) -> Searcher:
        searcher = Searcher.new(self._table, selective=True)
        for index, position in enumerate([*self._earlier, self._position], MAX_EARLIER - len(self._earlier)):
            node = searcher.earlier + index
            node.own, node.other, node.kings = in_movers_frame(position)
        searcher.root.king_moves, searcher.status.most_king_moves = len(self._earlier), self._quiet_plies
        return by_reference(searcher)

    def _new_evaluator(self) -> Evaluator:
        return Evaluator.new(self._blocks.reader().lookup, self._table_pieces, shipped_score())


def _merged(deeper: list[Finding], before: list[Finding]) -> list[Finding]:
    """Nothing that was proved is forgotten, and shallower findings fill the places that an unfinished depth leaves."""
    older = {each.move: each for each in before}
    merged = [_with_proofs(each, older.pop(each.move, None)) for each in deeper]
    # The deeper search saw these too, and thought them no better than its last.
    merged += (_at_most(each, deeper[-1].score) for each in older.values())
    return sorted(merged, key=lambda each: (-each.score, not each.holds))[: len(before)]


def _at_most(finding: Finding, ceiling: int) -> Finding:
    if abs(finding.score) >= CERTAIN:
        return finding
    if ceiling <= -CERTAIN:
        return replace(finding, score=ceiling, other_holds=True, path=finding.path[:1])
    return replace(finding, score=min(finding.score, max(ceiling, 0) if finding.holds else ceiling))


def _with_proofs(new: Finding, old: Finding | None) -> Finding:
    if old is None or abs(new.score) >= CERTAIN:
        return new
    if abs(old.score) >= CERTAIN:
        return old
    score = max(new.score, 0) if old.holds else new.score
    score = min(score, 0) if old.other_holds else score
    return replace(new, score=score, holds=new.holds or old.holds, other_holds=new.other_holds or old.other_holds)


def _pieces(position: Position) -> int:
    """As the kernel's signed word."""
    own, other, _ = in_movers_frame(position)
    return own | ((other - ((other >> 31) << 32)) << 32)

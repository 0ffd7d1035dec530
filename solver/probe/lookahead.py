"""A look ahead in a decided position, to guess which moves make the game long where no distances say so.

The winner plays only moves that the tables do not refute, and hurries; the loser delays. All positions of a ply are
searched together, each once, until enough have been seen. So an ending with few pieces is searched more deeply.
"""

from collections.abc import Callable, Iterable

import numpy as np

from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, popcount, turn
from dbgen.reading import MISSING
from dbgen.rules.moves import MOVE_LIST_WORDS, must_capture, successor, successors
from dbgen.rules.ruleset import Rules
from dbgen.rules.successors import successors_of
from solver.position import Move, Position, after, in_movers_frame

# No further pair of plies is begun after so many positions. The winner only chooses among moves that convert alike.
_POSITIONS_FOR_THE_LOSER, _POSITIONS_FOR_THE_WINNER, _MOST_PLIES = 7500, 500, 30
# At the horizon, the half plies that are put down to each thing. The first keeps all above a game that has ended.
_UNFINISHED, _LOSERS_PIECE, _LOSERS_KING, _WINNERS_PIECE, _STEP_TO_CROWN = 400, 40, 12, -24, 3
_SHELTER, _LOSERS_MOVE, _MOVES_ENOUGH = 8, 2, 6
_HALF_PLIES_A_PLY = 2
_DOUBLE_CORNERS = 0x88000011
_NO_WIN, _OPEN = 1 << 20, -1

ProbeMany = Callable[..., np.ndarray]


def likely_lengths(
    position: Position, moves: Iterable[Move], is_winning: bool, rules: Rules, probe_many: ProbeMany
) -> dict[Move, float]:
    """Only their order means anything. It works beyond the tables too, where every move of the winner's counts."""
    moves = list(moves)
    rows = np.array([in_movers_frame(after(position, move)) for move in moves], np.int64)
    enough = _POSITIONS_FOR_THE_WINNER if is_winning else _POSITIONS_FOR_THE_LOSER
    scratch = Span.zeros(MOVE_LIST_WORDS)

    def lengths(positions: np.ndarray, winner_moves: bool, ply: int, seen: int) -> np.ndarray:
        found = np.full(len(positions), _OPEN)
        if winner_moves and (seen > enough or ply >= _MOST_PLIES):
            _guess(Span(positions), len(positions), Span(found), scratch)
            positions = positions[found == _OPEN]
        if len(positions):
            played = successors_of(positions, rules.crowned_continues)
            reached, places = _distinct(played.positions)
            if winner_moves:
                scores = probe_many(*reached.T.astype(np.uint32, order="C"), True, missing=MISSING)
                kept, rest = np.flatnonzero((scores == -1) | (scores == MISSING)), np.full(len(reached), _NO_WIN)
                rest[kept] = lengths(reached.take(kept, axis=0), False, ply + 1, seen + len(reached))
            else:
                rest = lengths(reached, True, ply + 1, seen + len(reached))
            _back_up(Span(played.counts), Span(rest[places]), winner_moves, Span(found), len(found))
        return found

    return dict(zip(moves, (lengths(rows, not is_winning, 0, 0) / _HALF_PLIES_A_PLY).tolist(), strict=True))


def _distinct(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the place of each among them. It overwrites the positions."""
    table, places = np.full(2 << len(positions).bit_length(), -1), np.empty(len(positions), np.int64)
    return positions[: _keep_distinct(Span(positions), len(positions), Span(places), Span(table), len(table))], places


@kernel
def _keep_distinct(positions: Span, count: int, places: Span, table: Span, size: int) -> int:
    kept = 0
    for index in range(count):
        own, other, kings = position = successor(positions, index)
        slot = mix((own | (other << 32)) ^ (kings << 13)) & (size - 1)
        while table[slot] >= 0 and successor(positions, table[slot]) != position:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            positions[3 * kept], positions[3 * kept + 1], positions[3 * kept + 2] = position
            table[slot], kept = kept, kept + 1
        places[index] = table[slot]
    return kept


@kernel
def _guess(positions: Span, count: int, found: Span, scratch: Span) -> None:
    """The winner is to move. Those in which it must capture stay open."""
    for index in range(count):
        winner, loser, kings = successor(positions, index)
        if not must_capture(winner, loser, kings):
            steps = 0
            for row in range(1, 8):
                steps += popcount(winner & ~kings & ((1 << (4 * row)) - 1))
            material = _LOSERS_PIECE * popcount(loser) + _LOSERS_KING * popcount(loser & kings)
            moves = min(successors(turn(loser), turn(winner), turn(kings), False, scratch), _MOVES_ENOUGH)
            room = _SHELTER * ((loser & kings & _DOUBLE_CORNERS) != 0) + _LOSERS_MOVE * moves
            found[index] = _UNFINISHED + material + _WINNERS_PIECE * popcount(winner) + room + _STEP_TO_CROWN * steps


@kernel
def _back_up(counts: Span, lengths: Span, winner_moves: bool, found: Span, size: int) -> None:
    """Into those that are open, each of which has its count of the lengths."""
    for index in range(size):
        if found[index] == _OPEN:
            best = lengths[0] + _HALF_PLIES_A_PLY if counts[0] else _NO_WIN if winner_moves else 0
            for move in range(1, counts[0]):
                length = lengths[move] + _HALF_PLIES_A_PLY
                best = min(best, length) if winner_moves else max(best, length)
            found[index], lengths, counts = best, lengths + counts[0], counts + 1

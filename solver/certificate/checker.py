"""`solver.check`."""

from collections.abc import Generator, Iterator

import numpy as np

from dbgen.errors import ResourceError, RulesMismatchError
from dbgen.index.partial import TableKey
from dbgen.kernel.spans import Span
from dbgen.machine import free_memory
from dbgen.progress import progress_bar
from dbgen.rules.board import BOARD, turned
from dbgen.store.directory import PathLike
from dbgen.store.reader import BlockCache, Reader
from dbgen.units import format_size
from solver.certificate.file import Certificate, Goal, Strategy, strategies_of
from solver.certificate.leaves import Leaves
from solver.certificate.replay import (
    CHOICES,
    CYCLE,
    FINISHED,
    HEIGHT,
    ILLEGAL_MOVE,
    NO_SCORE,
    OUT_OF_CHOICES,
    PAUSED,
    POSITIONS,
    PROVER_MOVES,
    STACK_MARGIN,
    TOO_MANY_POSITIONS,
    WRONG_LEAF,
    Replay,
    meet_again,
    replay_some,
)
from solver.certificate.room import room_for
from solver.certificate.rules import LIST_WORDS
from solver.errors import CertificateError
from solver.given import PositionLike, as_position
from solver.position import Position, in_movers_frame
from solver.probe.database import Database, blocks_of

_STEPS_A_CALL = 1 << 15
_SLOTS_A_CALL = 1 << 22
_FAULTS = {
    WRONG_LEAF: "ends in {}, whose value does not support the claim",
    CYCLE: "claims a win, but comes round again to {}",
    ILLEGAL_MOVE: "chooses a move that {} does not have",
    OUT_OF_CHOICES: "has no move for {}",
    TOO_MANY_POSITIONS: "does not cover {}",
}


def check(
    certificate: Certificate | PathLike,
    database: Database,
    *,
    position: PositionLike | None = None,
    progress: bool = False,
) -> Certificate:
    """Return the certificate if it proves its claim, of `position` if one is given; else raise CertificateError.

    Tables that are missing, damaged or of the other rules raise their own errors.
    """
    if not isinstance(certificate, Certificate):
        certificate = Certificate.load(certificate)
    if position is not None and as_position(position) != certificate.position:
        raise CertificateError(f"the certificate is about {certificate.position}, not {position}")
    with progress_bar(progress, "Checking", certificate.positions, "positions", delay=1) as bar:
        for positions in check_in_steps(certificate, blocks_of(database)):
            bar.update(positions)
    return certificate


def check_in_steps(certificate: Certificate, blocks: BlockCache) -> Iterator[int]:
    """Yields the positions of each short step. The certificate has passed only when this is exhausted."""
    if certificate.rules != blocks.directory.rules:
        theirs = f"the tables in {blocks.directory.path} follow the {blocks.directory.rules} rules"
        raise RulesMismatchError(f"the certificate follows the {certificate.rules} rules, but {theirs}")
    leaves = {holding: Leaves.of(certificate.tables, blocks, holding) for holding in (True, False)}
    for name, digest in certificate.tables.items():
        table = blocks.table(blocks.numbers[TableKey.parse(name)])
        if table.header.tally.digest != int(digest, 16):
            raise CertificateError(f"the certificate rests on other values than those of {table.path}")
    for goal, strategy in strategies_of(certificate):
        yield from _replay(certificate.position, goal, strategy, leaves[goal.holding], blocks.reader())


def positions_of(certificate: Certificate, goal: Goal, blocks: BlockCache) -> np.ndarray:
    """Of one strategy, leaves apart, as rows: the mover's pieces, the other's, the kings, 1 if the prover moves."""
    strategy, leaves = dict(strategies_of(certificate))[goal], Leaves.of(certificate.tables, blocks, goal.holding)
    steps = _replay(certificate.position, goal, strategy, leaves, blocks.reader())
    try:
        while True:
            next(steps)
    except StopIteration as end:
        words = end.value.met.array.view(np.uint32).reshape(-1, 4)
    return words[words[:, 0] != 0]


def _with_room(replay: Replay, positions: int) -> Replay:
    slots = positions * 4 // 3 + 1
    if slots > 1 << 20 and 16 * slots > free_memory():
        raise ResourceError(f"checking this certificate needs {format_size(16 * slots)} of memory, more than is free")
    larger = replay._replace(met=Span.zeros(2 * slots), slots=slots)
    for first in range(0, replay.slots, _SLOTS_A_CALL):
        meet_again(larger, replay.met + 2 * first, min(_SLOTS_A_CALL, replay.slots - first))
    return larger


def _replay(
    root: Position, goal: Goal, strategy: Strategy, leaves: Leaves, reader: Reader
) -> Generator[int, None, Replay]:
    state = Span.zeros(3)
    scratch = Span.zeros(2), 1, Span.zeros(LIST_WORDS), Span.zeros(LIST_WORDS), state
    replay = Replay(goal.holding, Span.zeros(0, np.uint8), 0, strategy.positions, leaves, *scratch)
    own, other, kings = in_movers_frame(root)
    stack = np.zeros(2 * STACK_MARGIN, np.uint64)
    stack[:2], state[HEIGHT] = (own | other << 32, kings | goal.prover_first * PROVER_MOVES), 1
    outcome, room = PAUSED, 0
    while outcome == PAUSED:
        if 2 * state[HEIGHT] + STACK_MARGIN > len(stack):
            stack = np.concatenate((stack, stack))
        before = state[POSITIONS]
        if room < min(before + _STEPS_A_CALL, strategy.positions):
            room = room_for(before + _STEPS_A_CALL, strategy.positions)
            choices = np.frombuffer(strategy.choices[:room], np.uint8)  # a position takes at most one
            replay = _with_room(replay, room)._replace(choices=Span(choices), choice_count=len(choices))
        outcome = replay_some(reader.lookup, replay, Span(stack.view(np.int64)), len(stack), _STEPS_A_CALL)
        if outcome == NO_SCORE:
            raise reader.failure()
        yield state[POSITIONS] - before
    if outcome != FINISHED:
        pieces, rest = stack[2 * state[HEIGHT] - 2 :][:2].tolist()
        black_to_move = root.black_to_move == (goal.prover_first == bool(rest & PROVER_MOVES))
        own, other, kings = pieces & BOARD, pieces >> 32, rest & BOARD
        if not black_to_move:
            own, other, kings = turned(other), turned(own), turned(kings)
        raise CertificateError(f"the certificate {_FAULTS[outcome].format(Position(own, other, kings, black_to_move))}")
    if (state[POSITIONS], state[CHOICES]) != (strategy.positions, len(strategy.choices)):
        raise CertificateError("the certificate has moves or positions that its root does not lead to")
    return replay

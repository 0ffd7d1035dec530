"""The checker on a certificate far larger than the prover's: `python -m benchmarks.large_certificate DIR`.

With the 6-piece tables as a guide, the side to move holds a draw by the first move that will do. It ends only in
tables of up to 4 pieces, and heads for none, so it covers a good part of all that its root can reach.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import solver
from benchmarks.measure import show
from dbgen.index.material import slices_up_to
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, popcount, shift_down
from dbgen.rules.moves import MOVE_LIST_WORDS, can_move, must_capture, successor
from dbgen.store.lookup import WIN, Lookup, score
from solver.certificate.file import Strategy
from solver.position import in_movers_frame
from solver.probe.database import blocks_of
from solver.search.walk import sorted_successors

_LEAF_PIECES = 4
_SLOTS = 1 << 28


@kernel
def _play_safe(lookup: Lookup, stack: Span, met: Span, moves: Span, choices: Span) -> tuple[int, int]:
    """From the position on the stack. Returns the counts of positions and choices; -1 if there are too many."""
    positions, chosen, height = 0, 0, 1
    while height:
        height -= 1
        top = stack + 4 * height
        own, other, kings, prover_moves = top[0], top[1], top[2], top[3]
        in_tables = popcount(own | other) <= _LEAF_PIECES
        if not must_capture(own, other, kings) and (in_tables or not can_move(own, other, kings)):
            continue
        key = mix(mix(own | other << 32) ^ (kings << 1 | prover_moves))
        slot = shift_down(key, 1) % _SLOTS
        while met[slot] and met[slot] != key:
            slot = (slot + 1) % _SLOTS
        if met[slot]:
            continue
        met[slot], positions = key, positions + 1
        if 8 * positions > 7 * _SLOTS:
            return -1, -1
        first, end = 0, sorted_successors(own, other, kings, lookup.crowned_continues, moves)
        if prover_moves and end > 1:
            while first + 1 < end and score(lookup, *successor(moves, first)) == WIN:
                first += 1
            choices[chosen], chosen, end = first, chosen + 1, first + 1
        for index in range(end - 1, first - 1, -1):
            top = stack + 4 * height
            top[0], top[1], top[2] = successor(moves, index)
            top[3], height = 1 - prover_moves, height + 1
    return positions, chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the tables")
    parser.add_argument("--fen", type=solver.Position.from_fen, default="B:W27,28,32:B1,5,6", help="a draw")
    arguments = parser.parse_args()
    with solver.open_database(arguments.directory, cache="1G") as database:
        blocks, stack, choices = blocks_of(database), Span.zeros(4 * _SLOTS, sparse=True), Span.zeros(_SLOTS, np.uint8)
        stack.array[:4] = *in_movers_frame(arguments.fen), 1
        counts = _play_safe(blocks.reader().lookup, stack, Span.zeros(_SLOTS), Span.zeros(MOVE_LIST_WORDS), choices)
        if counts[0] < 0:
            raise SystemExit("the strategy is too large")
        leaves = {str(each): blocks.directory.open(each).header.tally.digest for each in slices_up_to(_LEAF_PIECES)}
        tables = {name: f"{digest:016x}" for name, digest in leaves.items()}
        strategy = Strategy(counts[0], choices.array[: counts[1]].tobytes())
        taken = solver.Position.from_fen("B:W18:B14"), solver.Result.WIN
        solver.check(solver.Certificate(*taken, database.rules, {}, (Strategy(1, b""),)), database)  # compiles
        certificate = solver.Certificate(
            arguments.fen, solver.Result.AT_LEAST_DRAW, database.rules, tables, (strategy,)
        )
        start = time.process_time()
        solver.check(certificate, database)
        seconds = time.process_time() - start
    show(f"check, {counts[0]:,} positions", f"{seconds:.1f} CPU s; {counts[0] / seconds / 1e6:.2f} M a CPU second")


if __name__ == "__main__":
    main()

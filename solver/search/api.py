"""`solver.prove`."""

import math
import threading
import time
from contextlib import closing
from typing import NamedTuple

from dbgen.errors import InputError
from dbgen.machine import thread_count
from dbgen.progress import progress_bar
from dbgen.store.reader import BlockCache
from dbgen.units import format_size
from solver.given import PositionLike, as_position
from solver.position import Position, in_movers_frame
from solver.probe.database import Database, blocks_of
from solver.questions import SIDES, describe_remaining, sides_asked
from solver.result import Result
from solver.search.attempt import Attempt
from solver.search.budgets import require_nodes, require_time, search_memory
from solver.search.costs import Appraiser
from solver.search.coverage import Coverage
from solver.search.crew import Crew
from solver.search.opinion import opinion_of
from solver.search.proof import Proof
from solver.search.transpositions import forget_wins
from solver.search.turns import Turns
from solver.search.walk import Claim, reopen_all

MIN_MEMORY = 4 << 20
_DEFAULT_SECONDS = 10
# The opinion deepens until it has seen this many positions, or spent this share of the time.
_OPINION_POSITIONS, _OPINION_SHARE = 30_000, 0.02
# Black takes the last piece, so that proving it runs every kernel and needs no table.
_TRIVIAL = Position.from_fen("B:W18:B14")
_warm = threading.Event()


class _Budget(NamedTuple):
    seconds: float
    nodes: int | None
    threads: int
    memory: int
    stop: threading.Event | None


def prove(
    position: PositionLike,
    database: Database,
    seconds: float | None = None,
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    max_pieces: int | None = None,
    stop: threading.Event | None = None,
    progress: bool = False,
    holds: str | None = None,
    nodes: int | None = None,
) -> Proof:
    """Search forward into the tables, and return as much as is proved and checked within the time.

    `holds`, "black" or "white", asks only whether that side avoids losing. `nodes` ends the search after so many
    positions; on one thread the answer is then always the same. The time is 10 seconds by default, and unlimited if
    `nodes` is given. `memory` bounds the search, apart from the database's own cache. `max_pieces` ignores larger
    tables. Setting `stop` ends the search early. The clock starts once the kernels are compiled. A damaged table
    raises.
    """
    position, memory = as_position(position), search_memory(memory)
    if memory < MIN_MEMORY:
        raise InputError(f"the search needs at least {format_size(MIN_MEMORY)} of memory")
    if seconds is None:
        seconds = _DEFAULT_SECONDS if nodes is None else math.inf
    require_time(seconds)
    require_nodes(nodes)
    blocks, sides = blocks_of(database), sides_asked(holds)
    budget = _Budget(seconds, nodes, thread_count(threads), memory, stop)
    coverage = Coverage.of(blocks, max_pieces)
    load_kernels(blocks)
    return _prove(position, blocks, coverage, sides, budget, progress)


def load_kernels(blocks: BlockCache) -> None:
    """So that none is compiled on a proof's clock."""
    if not _warm.is_set():
        _prove(_TRIVIAL, blocks, Coverage.full(0), SIDES, _Budget(math.inf, None, 1, MIN_MEMORY, None), False)
        with closing(Crew(blocks, Coverage.full(0), 1, lambda: None)) as crew:
            turns = Turns(crew, MIN_MEMORY)
            turns.load_kernels(in_movers_frame(_TRIVIAL))
        forget_wins(turns.table, turns.table.capacity, 1)
        reopen_all(turns.table, Claim.new(True, 1))
        Appraiser(blocks, Coverage.full(0)).costs(turns.table, in_movers_frame(_TRIVIAL), True)
        _warm.set()


def _prove(
    position: Position, blocks: BlockCache, coverage: Coverage, sides: tuple[str, ...], budget: _Budget, progress: bool
) -> Proof:
    start, appraiser = time.monotonic(), Appraiser(blocks, coverage)
    asked = {(side == "black") == position.black_to_move: side for side in sides}

    def remaining() -> dict[str, float]:
        root = in_movers_frame(position)
        costs = {
            side: appraiser.costs(turns.table, root, each) for each, side in asked.items() if attempt.is_open(each)
        }
        return {side: max(min(each), 1.0) for side, each in costs.items()}

    def tick() -> None:
        if progress:
            left = describe_remaining(remaining())
            bar.set_postfix_str(f"so far {attempt.result}; estimated work left: {left}", refresh=False)
            bar.update(crew.count("positions") - bar.n)

    with (
        progress_bar(progress, "Proving", None, "positions", delay=0.5) as bar,
        closing(Crew(blocks, coverage, budget.threads, tick, budget.nodes)) as crew,
    ):
        turns = Turns(crew, budget.memory)
        attempt = Attempt(position, blocks, crew, turns, budget.memory)
        crew.work_until(start + budget.seconds, budget.stop)
        opinion = opinion_of(position, blocks, coverage.pieces, budget.seconds * _OPINION_SHARE, _OPINION_POSITIONS)
        # If one side is losing, its failure to hold settles everything at once.
        attempt.run([each for each in (opinion.score < 0, opinion.score >= 0) if each in asked])
        line, result = tuple(attempt.line()), attempt.result
    move = line[0] if line and result in (Result.WIN, Result.DRAW, Result.AT_LEAST_DRAW) else None
    work = time.monotonic() - start, crew.count("positions"), sum(reader.misses for reader in crew.readers)
    return Proof(position, result, move, line, attempt.certificate(), opinion, *work, remaining())

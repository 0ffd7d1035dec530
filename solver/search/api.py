"""`solver.prove`."""

import threading
import time
from contextlib import closing

from dbgen.errors import InputError
from dbgen.machine import thread_count
from dbgen.progress import progress_bar
from dbgen.store.reader import BlockCache
from dbgen.units import format_size
from solver.position import Position, in_movers_frame
from solver.probe.database import Database, blocks_of
from solver.result import Result
from solver.search.attempt import Attempt
from solver.search.budgets import require_time, search_memory
from solver.search.crew import Crew
from solver.search.opinion import opinion_of
from solver.search.proof import Proof
from solver.search.searcher import POSITIONS
from solver.search.transpositions import forget_wins
from solver.search.turns import Turns
from solver.search.walk import Claim, reopen_all

MIN_MEMORY = 4 << 20
# The opinion deepens until it has seen this many positions, or spent this share of the time.
_OPINION_POSITIONS, _OPINION_SHARE = 30_000, 0.02
# Black takes the last piece, so that proving it runs every kernel and needs no table.
_TRIVIAL = Position.from_fen("B:W18:B14")
_warm = threading.Event()


def prove(
    position: Position,
    database: Database,
    seconds: float = 10,
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    max_pieces: int | None = None,
    stop: threading.Event | None = None,
    progress: bool = False,
) -> Proof:
    """Search forward into the tables, and return as much as is proved and checked within the time.

    `memory` bounds the search, apart from the database's own cache. `max_pieces` ignores larger tables. Setting
    `stop` ends the search early. The clock starts once the kernels are compiled. A damaged table raises.
    """
    memory = search_memory(memory)
    if memory < MIN_MEMORY:
        raise InputError(f"the search needs at least {format_size(MIN_MEMORY)} of memory")
    require_time(seconds)
    blocks, threads = blocks_of(database), thread_count(threads)
    table_pieces = table_pieces_of(blocks, max_pieces)
    load_kernels(blocks)
    return _prove(position, blocks, table_pieces, seconds, threads, memory, stop, progress)


def table_pieces_of(blocks: BlockCache, max_pieces: int | None) -> int:
    """The most pieces that a search looks up."""
    if max_pieces is not None and max_pieces < 0:
        raise InputError(f"the most pieces to look up cannot be {max_pieces}")
    blocks.scan()
    return blocks.most_pieces if max_pieces is None else min(blocks.most_pieces, max_pieces)


def load_kernels(blocks: BlockCache) -> None:
    """So that none is compiled on a proof's clock."""
    if not _warm.is_set():
        _prove(_TRIVIAL, blocks, 0, float("inf"), 1, MIN_MEMORY, None, False)
        with closing(Crew(blocks, 0, 1, lambda: None)) as crew:
            turns = Turns(crew, MIN_MEMORY)
            turns.load_kernels(in_movers_frame(_TRIVIAL))
        forget_wins(turns.table, turns.table.capacity, 1)
        reopen_all(turns.table, Claim.new(True, 1))
        _warm.set()


def _prove(
    position: Position,
    blocks: BlockCache,
    table_pieces: int,
    seconds: float,
    threads: int,
    memory: int,
    stop: threading.Event | None,
    progress: bool,
) -> Proof:
    start = time.monotonic()

    def tick() -> None:
        bar.set_postfix_str(f"so far {attempt.result}", refresh=False)
        bar.update(crew.count(POSITIONS) - bar.n)

    with (
        progress_bar(progress, "Proving", None, "positions", delay=0.5) as bar,
        closing(Crew(blocks, table_pieces, threads, tick)) as crew,
    ):
        attempt = Attempt(position, blocks, crew, Turns(crew, memory), memory)
        crew.work_until(start + seconds, stop)
        opinion = opinion_of(position, blocks, table_pieces, seconds * _OPINION_SHARE, _OPINION_POSITIONS)
        # If one side is losing, its failure to hold settles everything at once.
        attempt.run([opinion.score < 0, opinion.score >= 0])
        line, result = tuple(attempt.line()), attempt.result
    move = line[0] if line and result in (Result.WIN, Result.DRAW, Result.AT_LEAST_DRAW) else None
    work = crew.count(POSITIONS), sum(reader.misses for reader in crew.readers)
    return Proof(position, result, move, line, attempt.certificate(), opinion, time.monotonic() - start, *work)

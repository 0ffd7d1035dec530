"""`solver.prove`."""

import math
import threading
import time

from dbgen.support.machine import thread_count
from dbgen.support.progress import progress_bar
from solver.alphabeta.opinion import opinion_of
from solver.memory import for_search
from solver.position import PositionLike, as_position
from solver.probe.database import Database, blocks_of
from solver.questions import describe_remaining, sides_asked
from solver.result import Result
from solver.search.limits import require_nodes, require_time
from solver.search.proof import Proof
from solver.search.prover import Findings, Prover, load_kernels

_DEFAULT_SECONDS = 10
# The opinion deepens until it has seen this many positions, or spent this share of the time.
_OPINION_POSITIONS, _OPINION_SHARE = 30_000, 0.02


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
    position, threads = as_position(position), thread_count(threads)
    if seconds is None:
        seconds = _DEFAULT_SECONDS if nodes is None else math.inf
    require_time(seconds)
    require_nodes(nodes)
    asked = {(side == "black") == position.black_to_move: side for side in sides_asked(holds)}
    prover = Prover(database, for_search(memory), threads, max_pieces, team=threads)
    load_kernels(database)

    def remaining(findings: Findings) -> dict[str, float]:
        still_open = (question for question in asked if question in findings.open_questions)
        return {asked[question]: max(min(prover.costs(position, question)), 1.0) for question in still_open}

    def report(findings: Findings) -> None:
        left = describe_remaining(remaining(findings))
        bar.set_postfix_str(f"so far {findings.result}; estimated work left: {left}", refresh=False)
        bar.update(findings.nodes - bar.n)

    start = time.monotonic()
    with progress_bar(progress, "Proving", None, "positions", delay=0.5) as bar:
        allowed = seconds * _OPINION_SHARE, _OPINION_POSITIONS
        opinion = opinion_of(position, blocks_of(database), prover.coverage.pieces, *allowed)
        # If one side is losing, its failure to hold settles everything at once.
        questions = [question for question in (opinion.score < 0, opinion.score >= 0) if question in asked]
        # Inside the tables the opinion takes as long as ranking their moves does.
        left = seconds - min(time.monotonic() - start, allowed[0])
        found = prover.attempt(position, left, questions, stop, nodes, report if progress else None)
    line, work = found.line, (time.monotonic() - start, found.nodes, found.block_misses)
    move = line[0] if line and found.result in (Result.WIN, Result.DRAW, Result.AT_LEAST_DRAW) else None
    unproved = remaining(found), found.out_of_memory
    return Proof(position, found.result, move, line, found.certificate, opinion, *work, *unproved)

"""One job, as any process may run it. It may be run twice or lost: a worker only ever adds a certificate file."""

import math
import threading
import time
from pathlib import Path
from typing import NamedTuple

from dbgen.support.machine import thread_count
from solver.alphabeta.opinion import opinion_of
from solver.campaign.files import certificate_path, first_choice
from solver.campaign.tree import BLACK, SIDES, successors_of
from solver.certificate.file import Certificate
from solver.memory import for_search
from solver.position import Position
from solver.probe.database import Database, blocks_of
from solver.result import Result
from solver.search.prover import Prover, load_kernels

# Learning takes about 150M.
_MEMORY_TO_LEARN = 1 << 30
# Of a job's time, for the opinion of its position and of each successor.
_OPINION_SHARE, _SUCCESSOR_SHARE = 0.004, 0.001
# Under a limit on the nodes, they stand in for the clock at about the speed of one thread.
NODES_A_SECOND = 1_000_000


class Job(NamedTuple):
    """Does this side hold?"""

    position: Position
    side: int
    seconds: float
    by_nodes: bool = False  # the seconds stand for nodes
    overtime: float = 0.0  # further seconds, only for certifying an answer


class Appraisal(NamedTuple):
    score: float  # for the mover
    costs: tuple[tuple[float, float], ...]  # for each side, of showing that it holds and that it loses


class Receipt(NamedTuple):
    """For a certificate that has passed the checker and is on the disk."""

    claim: Result
    positions: int
    size: int
    choice: int | None  # the successor that the prover chooses, if it moves first


class Outcome(NamedTuple):
    receipt: Receipt | None
    appraisals: tuple[Appraisal, ...]  # without a receipt: of the position, then of each successor
    seconds: float
    nodes: int
    stopped: bool
    too_large: bool = False  # it found the answer, and the proof does not fit the memory


class Worker:
    """One for a process, shared by up to `threads` threads. It remembers its searches from job to job."""

    def __init__(
        self, database: Database, directory: Path, threads: int | None, memory: int | None, max_pieces: int | None
    ) -> None:
        self.database, self.directory, self.threads = database, directory, thread_count(threads)
        memory = for_search(memory)
        self.prover = Prover(database, memory, self.threads, max_pieces, learning=memory >= _MEMORY_TO_LEARN)
        load_kernels(database)


def run_job(worker: Worker, job: Job, stop: threading.Event | None = None) -> Outcome:
    start, questions = time.monotonic(), [moves_first(job.position, job.side)]
    allowed, most_nodes = (math.inf, math.ceil(job.seconds * NODES_A_SECOND)) if job.by_nodes else (job.seconds, None)
    stretch = 1 + job.overtime / job.seconds
    found = worker.prover.attempt(job.position, allowed, questions, stop, most_nodes, stretch=stretch)
    worker.prover.learn()
    if found.certificate:
        return Outcome(_save(worker, found.certificate), (), time.monotonic() - start, found.nodes, False)
    stopped = stop is not None and stop.is_set()
    seconds, successors = 0 if stopped else job.seconds, successors_of(job.position, worker.database.rules)
    appraisals = (
        _appraise(worker, job.position, seconds * _OPINION_SHARE, job.by_nodes),
        *(_appraise(worker, each, seconds * _SUCCESSOR_SHARE, job.by_nodes) for each in successors),
    )
    return Outcome(None, appraisals, time.monotonic() - start, found.nodes, stopped, found.out_of_memory)


def moves_first(position: Position, side: int) -> bool:
    return position.black_to_move == (side == BLACK)


def _save(worker: Worker, certificate: Certificate) -> Receipt:
    path = certificate_path(worker.directory, certificate.position.fen, certificate.claim)
    path.parent.mkdir(exist_ok=True)
    certificate.save(path)
    return Receipt(certificate.claim, certificate.positions, path.stat().st_size, first_choice(certificate))


def _appraise(worker: Worker, position: Position, seconds: float, by_nodes: bool) -> Appraisal:
    budget = (math.inf, seconds * NODES_A_SECOND) if by_nodes else (seconds, math.inf)
    opinion = opinion_of(position, blocks_of(worker.database), worker.prover.coverage.pieces, *budget)
    costs = (worker.prover.costs(position, moves_first(position, side)) for side in SIDES)
    return Appraisal(opinion.score, tuple((each.holds, each.loses) for each in costs))

"""Where jobs run."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from solver.campaign.job import Job, Outcome, Worker, run_job
from solver.probe.database import Database


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs can run at once. It may change, and be 0."""

    def submit(self, job: Job) -> Future[Outcome]:
        """The future of a lost job is cancelled. Any exception ends the run."""

    def close(self) -> None:
        """End the jobs in flight soon. Those whose futures then have a result still count."""


class ThreadPool:
    def __init__(
        self, database: Database, directory: Path, threads: int | None, memory: int | None, max_pieces: int | None
    ) -> None:
        self._worker = Worker(database, directory, threads, memory, max_pieces)
        self.slots = self._worker.threads
        self._threads = ThreadPoolExecutor(self.slots)
        self._stop = threading.Event()

    def submit(self, job: Job) -> Future[Outcome]:
        return self._threads.submit(run_job, self._worker, job, self._stop)

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown()

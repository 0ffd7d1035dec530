"""Compiles every kernel ahead of need, by running each command once on a tiny job.

A process compiles only one kernel at a time, so there is a *worker* for each core. It runs job after job, since a new
process would have to translate again all that their kernels share.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from dbgen.building import rehearse_large_build
from dbgen.errors import CrownheadError, ResourceError
from dbgen.kernel.notice import expect_compilation
from dbgen.support.machine import free_memory, thread_count
from dbgen.support.progress import progress_bar

_BYTES_A_PROCESS = 700 << 20
_REDRAW_SECONDS = 1
_FINISHED = "finished"


class Job(NamedTuple):
    """`@name` in a command is a path in the scratch directory. A function is given the directory itself."""

    name: str
    command: str | Callable[[Path], None]
    after: str = ""  # the job whose files or kernels it needs


def _use_arrays(_: Path) -> None:
    from solver import batch

    start = 0xFFF, 0xFFF00000, 0, True
    batch.planes(*batch.playouts(*batch.play(*start, batch.legal_mask(*start).argmax())).reached)


TRIAL = Job("move generator", "perft 2")
# The longest chains come first.
JOBS = (
    Job("builder", "build --pieces 4 --db @tables"),
    Job("prover", "prove B:W18:B14 --certificate @one.proof --memory 600M --db @none", "alpha-beta"),
    Job("alpha-beta", "analyse B:W18:B14 --depth 2 --db @none"),
    Job("distances", "build --pieces 4 --distances 4 --db @more", "builder"),
    Job("partial tables", "build --pieces 4 --partial 5 --db @tables", "builder"),
    Job("verifier", "verify --deep --sample 100 --db @tables", "partial tables"),
    Job("compacting", "build --pieces 3 --compact --db @compact", "builder"),
    Job("probing", "probe --file @positions.txt --db @tables", "builder"),
    Job("lines", "probe W:WK19,K23:B12,K28 --moves --line --db @tables", "probing"),
    Job("lines by distance", "probe B:WK1:BK10,K11 --moves --line --db @more", "verifier of distances"),
    Job("verifier of distances", "verify --deep --sample 100 --db @more", "distances"),
    Job("finding", "find 2v1 --value win --quiet --only-moves 1 --distance 9- --limit 1 --db @more", "distances"),
    Job("samples", "sample 1m0k-0m1k --count 9 --unique --moves --db @tables", "probing"),
    Job("arrays", _use_arrays, "samples"),
    Job("games", "sample --play 3 --count 1 --seed 1 --nodes 10K --db @none", "campaigns"),
    Job("checker", "check @one.proof --db @none", "prover"),
    Job("working files", rehearse_large_build, "distances"),
    Job("import", "import @imported @one.proof --db @none", "campaigns"),
    Job("campaigns", "prove B:W14,15,23:B10 --campaign @campaign --certificate @all.proof --db @none", "checker"),
)


def compile_kernels(*, threads: int | None = None, progress: bool = False) -> list[str]:
    """Compile all that any command needs and the cache lacks. Returns the names of the parts that were compiled.

    `threads` bounds the processes. Raises ResourceError if compiled code cannot be kept.
    """
    processes = max(min(thread_count(threads), free_memory() // _BYTES_A_PROCESS), 1)
    with (
        tempfile.TemporaryDirectory(prefix="crownhead-") as name,
        progress_bar(progress, "Compiling", 1 + len(JOBS), "parts") as bar,
        ThreadPoolExecutor(processes) as pool,
        ExitStack() as workers,
    ):
        directory = prepare(Path(name))
        idle = [workers.enter_context(closing(_Worker(directory))) for _ in range(processes)]
        compiled, waiting, done = list[str](), [TRIAL, *JOBS], {""}
        running: dict[Future[bool], tuple[_Worker, Job]] = {}
        while waiting or running:
            while idle and (ready := [job for job in waiting if job.after in done]):
                worker, job = max(product(idle, ready), key=lambda each: each[1].after in each[0].done)
                idle.remove(worker)
                waiting.remove(job)
                running[pool.submit(worker.run, job)] = worker, job
            bar.set_postfix_str(", ".join(job.name for _, job in running.values()), refresh=False)
            finished = wait(running, _REDRAW_SECONDS, FIRST_COMPLETED).done
            for future in finished:
                worker, job = running.pop(future)
                compiled += [job.name] * future.result()
                if job is TRIAL and future.result():
                    _require_kept(directory)
                done.add(job.name)
                idle.append(worker)
            bar.update(len(finished))
        bar.set_postfix_str("", refresh=False)
    return compiled


def _require_kept(directory: Path) -> None:
    with closing(_Worker(directory)) as worker:
        if worker.run(TRIAL):
            raise ResourceError("compiled code cannot be kept: set $CROWNHEAD_CACHE to a writable directory with room")


def prepare(directory: Path) -> Path:
    """Write what the jobs read."""
    (directory / "positions.txt").write_text("W:WK19,K23:B12,K28\nB:W14,15,23:B10\n" * 2000, encoding="utf-8")
    return directory


def words_of(command: str, directory: Path) -> list[str]:
    return [str(directory / word[1:]) if word.startswith("@") else word for word in command.split()]


class _Worker:
    """A process that reads a job a line. After each it writes _FINISHED on standard error, or else it ends."""

    def __init__(self, directory: Path) -> None:
        self.done: set[str] = set()
        # This very package, whatever lies in the working directory.
        paths = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(directory)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, job: Job) -> bool:
        """Whether it compiled anything."""
        said = ""
        with suppress(OSError):  # it has ended, and its last words say why
            print(
                json.dumps([job.name, "" if callable(job.command) else job.command]),
                file=self._process.stdin,
                flush=True,
            )
        for line in self._process.stderr or ():
            if line.rstrip() == _FINISHED:
                self.done.add(job.name)
                return "Compiling" in said
            said += line
        cause = said.strip().rpartition("\n")[2] or f"status {self._process.wait()}"
        raise CrownheadError(f"compiling the {job.name} failed: {cause}")

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def _work(directory: Path) -> None:
    functions = {job.name: job.command for job in JOBS if callable(job.command)}
    for name, command in map(json.loads, sys.stdin):
        if not command:
            expect_compilation()
            functions[name](directory)
        else:
            sys.argv[1:] = words_of(command, directory)
            try:
                runpy.run_module("solver", run_name="__main__")
            except SystemExit as ending:
                if ending.code:
                    raise
        print(f"\n{_FINISHED}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    _work(Path(sys.argv[1]))

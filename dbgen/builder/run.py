"""Takes a directory from whatever it holds to a full set of tables."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from dbgen.builder.budget import Budget, fit, preferred_cut
from dbgen.builder.estimate import estimate_slices, require_memory
from dbgen.builder.plan import make_plan
from dbgen.builder.schedule import Schedule
from dbgen.builder.workspace import DamagedWorkError, Workspace
from dbgen.index.material import Slice
from dbgen.progress import note, progress_bar
from dbgen.store.directory import TableDirectory
from dbgen.store.files import sync_directory

# Each attempt replaces every spoilt working file. A disk that spoils more so often is not worth waiting for.
_MAX_ATTEMPTS = 10


class Runner(Protocol):
    """Where tasks run. `memory` is the most that one process has."""

    memory: int
    threads: int

    def run(self, budget: Budget, advance: Callable[[int], object]) -> None: ...


OpenRunner = Callable[[Workspace], AbstractContextManager[Runner]]


@dataclass
class _ThreadRunner:
    workspace: Workspace
    memory: int
    threads: int

    def run(self, budget: Budget, advance: Callable[[int], object]) -> None:
        Schedule(budget.plan, self.workspace, budget.capacity, spill=budget.spill).run(budget.threads, advance)


def on_threads(workspace: Workspace, memory: int, threads: int) -> AbstractContextManager[Runner]:
    return nullcontext(_ThreadRunner(workspace, memory, threads))


def build_missing(directory: TableDirectory, slices: list[Slice], open_runner: OpenRunner, progress: bool) -> None:
    """The caller holds the directory's lock, and has removed any damaged tables."""
    workspace = Workspace(directory.path, directory.rules)
    workspace.prepare()
    for attempts_left in reversed(range(_MAX_ATTEMPTS)):
        try:
            with open_runner(workspace) as runner:
                _attempt(directory, workspace, slices, runner, progress)
            break
        except DamagedWorkError as error:
            if not attempts_left:
                raise
            note(progress, f"{error}; making it again.")
            workspace.discard_damaged()
    sync_directory(directory.path)


def _attempt(
    directory: TableDirectory, workspace: Workspace, slices: list[Slice], runner: Runner, progress: bool
) -> None:
    missing = set(slices).difference(directory.slices())
    if not missing:
        return
    require_memory(estimate_slices(list(missing), runner.threads), runner.memory)
    # Only the cut that made the working files can use them.
    pieces, cut = max(slice_.pieces for slice_ in missing), workspace.read_cut()
    if cut is None or cut.pieces < pieces:
        cut = preferred_cut(pieces)
    plan_for = partial(make_plan, slices, missing, rules=directory.rules, workspace=workspace)
    budget = fit(cut, plan_for, runner.memory, runner.threads)
    workspace.write_cut(budget.plan.cut)
    done = sum(workspace.read_part(tile)[0].positions for tile in budget.plan.finished_parts)
    with progress_bar(progress, "Building", sum(slice_.positions for slice_ in missing), "positions", done) as bar:
        runner.run(budget, bar.update)

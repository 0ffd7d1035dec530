"""Takes a directory from whatever it holds to a full set of tables."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from dbgen.builder.budget import Budget, fit, preferred_cut
from dbgen.builder.estimate import estimate_tables, require_memory
from dbgen.builder.plan import make_plan
from dbgen.builder.schedule import Schedule
from dbgen.builder.workspace import DamagedWorkError, Workspace
from dbgen.index.partial import TableKey
from dbgen.progress import note, progress_bar
from dbgen.store.directory import TableDirectory
from dbgen.store.files import sync_directory

# Each attempt replaces every spoilt working file. A disk that spoils more so often is not worth waiting for.
_MAX_ATTEMPTS = 10


class Runner(Protocol):
    """Where the tasks of one plan run. `memory` is the most that one process has."""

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


def build_missing(directory: TableDirectory, wanted: list[TableKey], open_runner: OpenRunner, progress: bool) -> None:
    """The full tables, then the partial ones. The caller holds the directory's lock, and has removed any damaged."""
    workspace = Workspace(directory.path, directory.rules)
    workspace.prepare()
    for attempts_left in reversed(range(_MAX_ATTEMPTS)):
        try:
            for base in sorted({key.base for key in set(wanted).difference(directory.listed())}):
                with open_runner(workspace) as runner:
                    _attempt(directory, workspace, [key for key in wanted if key.base <= base], runner, progress)
            break
        except DamagedWorkError as error:
            if not attempts_left:
                raise
            note(progress, f"{error}; making it again.")
            workspace.discard_damaged()
    sync_directory(directory.path)


def _attempt(
    directory: TableDirectory, workspace: Workspace, wanted: list[TableKey], runner: Runner, progress: bool
) -> None:
    """Of the tables over one base, which come last."""
    base, present = wanted[-1].base, set(directory.listed())
    keys = [key for key in wanted if key.base == base and key not in present]
    require_memory(estimate_tables(keys, runner.threads), runner.memory)
    slices = [key.slice for key in wanted if key.base == base or key.slice.pieces <= base]
    missing = {key.slice for key in keys}
    # Only the cut that made the working files can use them.
    pieces, cut = max(slice_.pieces for slice_ in missing), workspace.read_cut()
    if cut is None or cut.pieces < pieces:
        cut = preferred_cut(pieces)
    cut = replace(cut, for_partial=base > 0)
    plan_for = partial(make_plan, slices, missing, rules=directory.rules, workspace=workspace, base=base)
    budget = fit(cut, plan_for, runner.memory, runner.threads)
    workspace.write_cut(budget.plan.cut)
    done = sum(workspace.read_part(tile)[0].positions for tile in budget.plan.finished_parts)
    label = "Building partial tables" if base else "Building"
    with progress_bar(progress, label, sum(slice_.positions for slice_ in missing), "positions", done) as bar:
        runner.run(budget, bar.update)

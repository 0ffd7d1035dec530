"""`solver.open_campaign`. Reading a campaign loads no kernel, so the parts that search are imported when they run."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from dbgen.errors import InputError, RulesMismatchError
from dbgen.progress import progress_bar
from dbgen.rules.ruleset import Rules
from dbgen.units import parse_size
from solver.campaign.estimates import remaining_costs
from solver.campaign.lines import add_opening, add_seeds, read_seeds
from solver.campaign.report import Report, report_of
from solver.campaign.rows import Root, Settings, Store, Totals
from solver.campaign.shelf import Shelf
from solver.campaign.store import connect, create, lock
from solver.campaign.tree import Node, Tree
from solver.given import PositionLike, as_position
from solver.notation.text import Source
from solver.position import Move, Position
from solver.questions import SIDES, describe_remaining, sides_asked
from solver.search.budgets import require_nodes, require_time

if TYPE_CHECKING:
    from solver.campaign.pool import Pool
    from solver.certificate.file import Certificate
    from solver.probe.database import Database

_MAX_DISK = (1 << 63) - 1


def open_campaign(directory: str | os.PathLike[str], database: "Database | None" = None) -> "Campaign":
    """Open the campaign in a directory. Without tables it can only be read; with them, a new one is made if need be.

    Raises RulesMismatchError if the tables follow other rules than the campaign.
    """
    path = Path(os.path.expanduser(directory)).absolute()
    if database is not None:
        create(path, database.rules)
    with connect(path) as store:
        rules = store.settings().rules
    if database is not None and database.rules != rules:
        theirs = f"the tables in {database.path} follow the {database.rules} rules"
        raise RulesMismatchError(f"the campaign in {path} follows the {rules} rules, but {theirs}")
    return Campaign(path, rules, database)


class Campaign:
    """Made by `open_campaign`. Any number of threads and processes may read it, also while it runs.

    From its first `add`, `seed` or `run` until it is closed, no other may change it: they raise CampaignError.
    """

    def __init__(self, path: Path, rules: Rules, database: "Database | None") -> None:
        self._path, self._rules, self._database = path, rules, database
        self._lock: ExitStack | None = None
        self._busy = threading.Lock()
        self._tree: Tree | None = None

    @property
    def path(self) -> Path:
        return self._path

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def roots(self) -> list[Position]:
        """In the order in which they were added."""
        with connect(self._path) as store:
            return [Position.from_fen(root.fen) for root in store.roots()]

    def close(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = self._tree = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def report(self, position: PositionLike | None = None) -> Report:
        """On any position in the tree, by default the first root. Raises InputError for one that is not there."""
        with connect(self._path) as store:
            return report_of(store, None if position is None else as_position(position))

    def add(self, position: PositionLike, moves: Iterable[Move] = (), *, name: str | None = None) -> Position:
        """Make the position after the moves a root, and return it. What is proved there backs up through the moves."""
        position, moves = as_position(position), tuple(moves)
        with self._changing() as (store, tree):
            root = add_opening(tree, position, moves)
            store.add_root(Root(root.fen, name, position.fen, " ".join(map(str, moves))))
        return root.position

    def seed(self, source: Source) -> int:
        """Add the games and variations of a PDN file as lines to try first, and return how many moves were taken.

        A line counts from where it meets the tree below a root. A bad game raises PdnError, and nothing is added.
        """
        with self._changing() as (_, tree):
            return add_seeds(tree, read_seeds(source, tree), _nodes(tree, self.roots))

    def run(
        self,
        seconds: float = math.inf,
        roots: Iterable[PositionLike] | None = None,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        max_pieces: int | None = None,
        disk: int | str | None = None,
        scheduler: Any = None,
        stop: threading.Event | None = None,
        progress: bool = False,
        holds: str | None = None,
        nodes: int | None = None,
    ) -> Report:
        """Work on these roots, by default all, until their values are proved or the time is up. Reports on the first.

        `disk` bounds the certificates, in later runs too. `scheduler` is a Dask address or client. The rest are as in
        `solver.prove`; `nodes` counts those of this run.
        """
        from solver.campaign.coordinator import Coordinator
        from solver.campaign.pool import ThreadPool
        from solver.probe.database import blocks_of
        from solver.search.coverage import Coverage

        database, positions = self._tables(), self.roots if roots is None else list(map(as_position, roots))
        require_time(seconds)
        require_nodes(nodes)
        sides = tuple(map(SIDES.index, sides_asked(holds)))
        if not positions:
            raise InputError("the campaign has no root yet")
        if disk is not None and parse_size(disk) < 0:
            raise InputError(f"the disk budget cannot be {disk}")
        arguments = database, self._path, threads, None if memory is None else parse_size(memory), max_pieces
        with self._changing() as (store, tree):
            tops = _nodes(tree, positions)
            settings = _adopt(store, tree, Coverage.of(blocks_of(database), max_pieces).reach, disk)
            shelf = Shelf(self._path, store, settings.disk)
            pool: Pool
            if scheduler is None:
                pool = ThreadPool(*arguments)
            else:
                from solver.campaign.cluster import ClusterPool

                pool = ClusterPool(scheduler, *arguments, progress)
            with progress_bar(progress, "Campaign", None, "jobs", store.growth()[-1].jobs, delay=0.5) as bar:

                def tick(totals: Totals) -> None:
                    costs = [remaining_costs(top, sides) for top in tops]
                    so_far = tops[0].result if len(tops) == 1 else f"{costs.count({})} of {len(tops)} roots"
                    left = describe_remaining(sum(map(Counter, costs), Counter[str]())) or "none"
                    sizes = f"{totals.bounded:,} of {totals.positions:,} positions proved or bounded"
                    bar.set_postfix_str(f"so far {so_far}; {sizes}; estimated work left: {left}", refresh=False)
                    bar.update(totals.jobs - bar.n)

                Coordinator(store, tree, shelf, pool, tops, sides, nodes).run(seconds, stop or threading.Event(), tick)
        return self.report(positions[0])

    def export(
        self,
        position: PositionLike | None = None,
        *,
        seconds: float | None = None,
        memory: int | str | None = None,
        progress: bool = False,
    ) -> "Certificate":
        """A checked certificate of all that is proved about a position in the tree, by default the first root.

        A leaf whose own certificate is gone is proved again, within `seconds` for each and `memory`; if that fails,
        it raises CampaignError.
        """
        from solver.campaign.export import export

        if seconds is not None:
            require_time(seconds)
        size = None if memory is None else parse_size(memory)
        return export(self._path, self._tables(), self.report(position).position, seconds, size, progress)

    def _tables(self) -> "Database":
        if self._database is None:
            raise InputError("this needs tables: give open_campaign a database")
        return self._database

    @contextmanager
    def _changing(self) -> Iterator[tuple[Store, Tree]]:
        self._tables()
        with self._busy, connect(self._path) as opened:
            if self._lock is None:
                stack = ExitStack()
                stack.enter_context(lock(self._path))
                self._lock = stack
            store = opened.upgraded()
            # After a failure, the tree in memory may be ahead of the file.
            tree, self._tree = self._tree or store.tree(), None
            yield store, tree
            store.commit(tree, store.growth()[-1])
            self._tree = tree


def _nodes(tree: Tree, positions: list[Position]) -> list[Node]:
    for position in positions:
        if position.fen not in tree.nodes:
            raise InputError(f"{position} is not in the campaign's tree: add it first")
    return [tree.nodes[position.fen] for position in positions]


def _adopt(store: Store, tree: Tree, table_pieces: int, disk: int | str | None) -> Settings:
    """With larger tables, what resisted before deserves a fresh job."""
    before = store.settings()
    if table_pieces > before.table_pieces:
        for node in tree.nodes.values():
            for side, question in enumerate(node.sides):
                if question.spent and node.is_open(side):
                    question.spent = question.below = 0.0
                    tree.changed.add(node)
    budget = before.disk if disk is None else min(parse_size(disk), _MAX_DISK)
    settings = Settings(before.rules, max(table_pieces, before.table_pieces), budget)
    store.set_settings(settings)
    store.commit(tree, store.growth()[-1])
    return settings

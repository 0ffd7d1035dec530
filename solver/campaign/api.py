"""`solver.open_campaign`. Reading a campaign loads no kernel, so the parts that search are imported when they run."""

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from dbgen.errors import InputError, RulesMismatchError
from dbgen.rules.ruleset import Rules
from dbgen.support.machine import thread_count
from dbgen.support.progress import note, progress_bar
from dbgen.support.units import parse_size
from solver.ballots.api import playable_ballots
from solver.campaign.deck import DeckReport, deck_report
from solver.campaign.lines import add_opening, add_seeds, read_seeds
from solver.campaign.reading import CampaignSource, Shelf
from solver.campaign.report import Report, report_of
from solver.campaign.state import IMPORT, MERGE, RUN, Root, State
from solver.campaign.store import BOOK, create, load, lock, remove_drafts, save
from solver.campaign.top import Node
from solver.memory import SearchShares, for_search
from solver.notation.text import Source
from solver.position import Move, Position, PositionLike, as_position
from solver.proved.explanation import Explanation, Moves, explanation_of, read_line
from solver.proved.reader import Reader
from solver.questions import SIDES, describe_remaining, sides_asked
from solver.result import Result
from solver.search.limits import require_nodes, require_time

if TYPE_CHECKING:
    from tqdm import tqdm

    from solver.book.book import Book
    from solver.campaign.export import Export
    from solver.campaign.intake import Importer, Intake, OnRefusal
    from solver.campaign.running import Work
    from solver.certificate.file import Certificate
    from solver.certificate.manifest import AnyCertificate, CertificateInParts
    from solver.probe.database import Database
    from solver.proved.outline import Outline
    from solver.search.prover import Prover


def open_campaign(directory: str | os.PathLike[str], database: "Database | None" = None) -> "Campaign":
    """Open the campaign in a directory. Without tables it can only be read; with them, a new one is made if need be.

    Raises RulesMismatchError if the tables follow other rules than the campaign.
    """
    path = Path(os.path.expanduser(directory)).absolute()
    if database is not None:
        create(path, database.rules)
    rules = load(path)[0].rules
    if database is not None and database.rules != rules:
        theirs = f"the tables in {database.path} follow the {database.rules} rules"
        raise RulesMismatchError(f"the campaign in {path} follows the {rules} rules, but {theirs}")
    return Campaign(path, rules, database)


class _LastRun(NamedTuple):
    """A large book takes a minute to read, so the next run with the same memory and disk goes on with it."""

    limits: tuple[int | None, int]
    shares: SearchShares
    book: "Book"


class Campaign:
    """Made by `open_campaign`. Any number of threads and processes may read it, also while it runs.

    From its first change until it is closed, no other may change it: they raise CampaignError.
    """

    def __init__(self, path: Path, rules: Rules, database: "Database | None") -> None:
        self._path, self._rules, self._database = path, rules, database
        self._lock: ExitStack | None = None
        self._busy = threading.Lock()
        self._last_run: _LastRun | None = None
        self._shelf = Shelf(path, database) if database else None

    @property
    def path(self) -> Path:
        return self._path

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def roots(self) -> list[Position]:
        """In the order in which they were added."""
        return [Position.from_fen(root.fen) for root in load(self._path)[0].roots]

    def close(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = self._last_run = None
        self._shelf = Shelf(self._path, self._database) if self._database else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def report(self, position: PositionLike | None = None, moves: Moves = ()) -> Report:
        """On a position, by default the first root, or on the one after some moves from it.

        With tables, it follows the proof into the book. Raises InputError for a position that is neither in the top
        nor in that.
        """
        state, earlier = load(self._path)
        line = read_line([_start(state, position)], moves, self._rules)
        return report_of(state, CampaignSource(state, earlier, self._shelf), *line)

    def report_deck(self, deck: str) -> DeckReport:
        """On the playable ballots of a deck, whether they are roots or not. It needs no tables."""
        return deck_report(load(self._path)[0].top, deck)

    def explain(self, position: PositionLike | None = None, moves: Moves = ()) -> Explanation:
        """What is proved about any position, or the one after some moves from it, and the proof's answer.

        The position is by default the first root; text that cannot be played from there is tried from the start of the
        game. Once the book has been read, it stays in memory until the campaign is closed.
        """
        state, earlier = load(self._path)
        starts = [_start(state, position)] + [Position.start()] * (position is None)
        source, probe = CampaignSource(state, earlier, self._shelf), self._database.get if self._database else _no_value
        return explanation_of(partial(Reader, self._rules, source, probe), *read_line(starts, moves, self._rules))

    def add(self, position: PositionLike, moves: Iterable[Move] = (), *, name: str | None = None) -> Position:
        """Make the position after the moves a root, and return it. What is proved there backs up through the moves."""
        position, moves = as_position(position), tuple(moves)
        with self._changing() as state:
            return _add_root(state, position, moves, name)

    def add_deck(self, deck: str) -> list[Position]:
        """Make each playable ballot of a deck a root, and return those."""
        ballots = playable_ballots(deck)
        with self._changing() as state:
            return [_add_root(state, each.start, each.moves, each.title) for each in ballots]

    def seed(self, source: Source) -> int:
        """Add the games and variations of a PDN file as lines to try first, and return how many moves were taken.

        A line counts from where it meets the top below a root. A bad game raises PdnError, and nothing is added.
        """
        with self._changing() as state:
            return add_seeds(state.top, read_seeds(source, self._rules), self.roots)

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
        outline: "Outline | None" = None,
        cheapest_first: bool = False,
    ) -> Report:
        """Work on these roots, by default all, until their values are proved or the time is up. Reports on the first.

        `disk` bounds the book, in later runs too. `scheduler` is a Dask address or client. The rest are as in
        `solver.prove`; `nodes` counts those of this run. Given an `outline`, the search follows its moves, and the
        roots are by default its own, with only the questions that it answers. The questions share the time evenly,
        unless `cheapest_first` takes them one by one. The book stays in memory for the next run, until the campaign is
        closed.
        """
        from solver.campaign.following import questions_of
        from solver.campaign.order import CheapestFirst, Evenly
        from solver.campaign.running import LocalWork, Run
        from solver.evaluation.weights import COST_NETWORK, cost_weights, name_of
        from solver.search.api import load_kernels
        from solver.search.threads import Budget

        database, sides = self._tables(), tuple(map(SIDES.index, sides_asked(holds)))
        require_time(seconds)
        require_nodes(nodes)
        if outline and outline.rules != self._rules:
            raise RulesMismatchError(f"the outline follows the {outline.rules} rules, not {self._rules}")
        if outline and roots is None:
            asked = [(self.add(root), side) for root, side in questions_of(outline) if side in sides]
        else:
            asked = list(product(self.roots if roots is None else map(as_position, roots), sides))
        if not (positions := list(dict.fromkeys(root for root, _ in asked))):
            raise InputError(
                f"the outline has no question about {holds}" if outline else "the campaign has no root yet"
            )
        if disk is not None and parse_size(disk) < 0:
            raise InputError(f"the disk budget cannot be {disk}")
        size, count = None if memory is None else parse_size(memory), thread_count(threads)
        with self._changing() as state, ExitStack() as stack:
            tops, state.disk = _nodes(state, positions), state.disk if disk is None else parse_size(disk)
            last = self._take_last_run((size, state.disk))
            shares = last.shares if last else SearchShares.for_a_campaign(for_search(size), state.disk)
            prover = stack.enter_context(self._proving(shares, count, max_pieces, progress, last and last.book))
            load_kernels(database)
            work: Work = LocalWork(prover)
            if scheduler is not None:
                from solver.campaign.cluster import ClusterWork, workers_for

                workers = stack.enter_context(workers_for(scheduler, database, self._path, max_pieces, progress))
                work = ClusterWork(prover, workers, threads, size, progress)
            given = {"seconds": None if math.isinf(seconds) else float(seconds), "nodes": nodes, "holds": holds}
            given |= {"roots": len(tops), "threads": count, "memory": size, "disk": state.disk}
            given |= {"pieces": prover.coverage.pieces, "partial": prover.coverage.partial_pieces}
            state.table_pieces = max(state.table_pieces, prover.coverage.reach)
            state.begin_run(RUN, given | {"cluster": scheduler is not None}, [name_of(cost_weights(), COST_NETWORK)])
            save(self._path, state)
            bar = stack.enter_context(progress_bar(progress, "Campaign", None, "positions", delay=0.5))
            questions = [(state.top.node(root), side) for root, side in asked]
            tick = partial(_show_progress, bar, work, prover, questions)
            prover.threads.budget = Budget(time.monotonic() + seconds, nodes, stop, tick)
            run = Run(self._path, state, prover, work)
            run.run(questions, CheapestFirst if cheapest_first else Evenly, tick, outline)
            run.rate(tops[:1] if cheapest_first else tops)
            self._last_run = _LastRun((size, state.disk), shares, prover.book)
        return report_of(state, CampaignSource(state, None, None), positions[0], ())

    def import_certificates(
        self,
        *certificates: "AnyCertificate | str | os.PathLike[str]",
        on_refusal: "OnRefusal | None" = None,
        progress: bool = False,
    ) -> "Intake":
        """Check certificates, and take what they prove. In a campaign without roots, their positions become the roots.

        One that is false, damaged or beyond the tables raises as `solver.check` does, and those before it stay. Given
        `on_refusal`, the error goes there instead, and the rest are still taken.
        """
        from solver.campaign.intake import table_pieces_of

        given = [Path(each).expanduser() if isinstance(each, str | os.PathLike) else each for each in certificates]
        with self._importing(
            IMPORT, {"certificates": len(given)}, table_pieces_of(given), on_refusal, progress
        ) as importer:
            importer.import_certificates(given)
            return importer.summary()

    def merge(
        self,
        other: "Campaign | str | os.PathLike[str]",
        *,
        on_refusal: "OnRefusal | None" = None,
        progress: bool = False,
    ) -> "Intake":
        """Take another campaign's roots and estimates, and all of its book that passes the checker.

        The other is only read, and may be running. `on_refusal` is as in `import_certificates`.
        """
        path = other.path if isinstance(other, Campaign) else open_campaign(other).path
        if path.samefile(self._path):
            raise InputError(f"the campaign in {path} cannot be merged into itself")
        theirs, earlier = load(path)
        if theirs.rules != self._rules:
            raise RulesMismatchError(f"the campaign in {path} follows the {theirs.rules} rules, not {self._rules}")
        settings = {"campaign": path.name, "positions": len(theirs.top.nodes)}
        with self._importing(MERGE, settings, theirs.table_pieces, on_refusal, progress) as importer:
            importer.merge(path, theirs, earlier)
            return importer.summary()

    def check(
        self,
        positions: Iterable[PositionLike] | None = None,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: bool = False,
    ) -> dict[Position, Result]:
        """Check every entry of the book afresh, and return what it proves of these positions, by default the roots.

        Raises CertificateError if the book is false or damaged, lacks a part, or shows less than the campaign says.
        """
        from solver.campaign.checking import CheckedBook

        asked = self.roots if positions is None else list(map(as_position, positions))
        size, self._last_run = None if memory is None else parse_size(memory), None
        return CheckedBook(self._path, self._tables(), threads, size, progress).results(asked)

    def export(
        self,
        position: PositionLike | None = None,
        *,
        seconds: float | None = None,
        memory: int | str | None = None,
        progress: bool = False,
        others: Iterable[PositionLike] = (),
        after: "Iterable[Certificate | str | os.PathLike[str]]" = (),
    ) -> "Certificate":
        """A checked certificate of all that is proved about a position, by default the first root, and about `others`.

        It leaves out what the certificates in `after` have, and rests on them. What the book has dropped is proved
        again, within `seconds` for each part and `memory`; if that fails, it raises CampaignError.
        """
        from solver.certificate.file import Certificate

        earlier = [
            each if isinstance(each, Certificate) else Certificate.load(Path(each).expanduser()) for each in after
        ]
        export, first = self._export(position, seconds, memory, progress)
        return export.whole(list(dict.fromkeys([first, *map(as_position, others)])), earlier)

    def export_in_parts(
        self,
        directory: str | os.PathLike[str],
        position: PositionLike | None = None,
        *,
        part_size: int | None = None,
        seconds: float | None = None,
        memory: int | str | None = None,
        progress: bool = False,
    ) -> "CertificateInParts":
        """As `export`, but into a directory, in parts of about `part_size` positions that can be checked apart."""
        export, root = self._export(position, seconds, memory, progress)
        return export.in_parts(root, Path(os.path.expanduser(directory)), part_size)

    def _export(
        self, position: PositionLike | None, seconds: float | None, memory: int | str | None, progress: bool
    ) -> tuple["Export", Position]:
        from solver.campaign.export import Export

        if seconds is not None:
            require_time(seconds)
        self._last_run = None
        (state, earlier), size = load(self._path), None if memory is None else parse_size(memory)
        return Export((self._path, state, earlier), self._tables(), seconds, size, progress), _start(state, position)

    def _tables(self) -> "Database":
        if self._database is None:
            raise InputError("this needs tables: give open_campaign a database")
        return self._database

    def _take_last_run(self, limits: tuple[int | None, int]) -> _LastRun | None:
        """It is given back only by a run that ends well: after a failure, its book may have what no checker passed."""
        last, self._last_run = self._last_run, None
        return last if last and last.limits == limits and last.book.log.is_unchanged else None

    @contextmanager
    def _proving(
        self, shares: SearchShares, threads: int, max_pieces: int | None, progress: bool, book: "Book | None" = None
    ) -> Iterator["Prover"]:
        from solver.book.log import Log
        from solver.search.prover import Prover

        log = book.log if book else Log(self._path / BOOK)
        with closing(Prover.on(self._tables(), max_pieces, shares, threads, book or log)) as prover:
            if log.damaged_bytes:
                note(progress, f"{log.path} is damaged. What {log.damaged_bytes:,} bytes of it proved is lost.")
                log.rewrite([0] * len(log.frames))
            yield prover

    @contextmanager
    def _importing(
        self, action: str, settings: dict[str, Any], pieces: int, on_refusal: "OnRefusal | None", progress: bool
    ) -> Iterator["Importer"]:
        """What it takes rests on tables of so many pieces. It uses no larger ones, as an export would need them."""
        from solver.campaign.intake import Importer

        with self._changing() as state:
            self._last_run = None
            shares = SearchShares.for_an_export(2 * for_search(None), state.disk)
            with self._proving(shares, thread_count(None), max(state.table_pieces, pieces), progress) as prover:
                state.table_pieces = max(state.table_pieces, prover.coverage.reach)
                state.begin_run(action, settings, [])
                yield Importer(self._path, state, prover, on_refusal, progress)

    @contextmanager
    def _changing(self) -> Iterator[State]:
        """It is saved at the end, unless that is a failure."""
        self._tables()
        with self._busy:
            if self._lock is None:
                stack = ExitStack()
                stack.enter_context(lock(self._path))
                self._lock = stack
            remove_drafts(self._path)
            state, earlier = load(self._path)
            if earlier:
                from solver.campaign.upgrading import upgrade

                upgrade(self._path, state, earlier, self._tables())
            yield state
            save(self._path, state)


def source_of(campaign: Campaign) -> CampaignSource:
    """What it has proved by now."""
    return CampaignSource(*load(campaign.path), campaign._shelf)


def _add_root(state: State, start: Position, moves: tuple[Move, ...], name: str | None) -> Position:
    root = add_opening(state.top, start, moves)
    state.add_root(Root(root.fen, name, start.fen, " ".join(map(str, moves))))
    return root.position


def _start(state: State, position: PositionLike | None) -> Position:
    if position is not None:
        return as_position(position)
    if not state.roots:
        raise InputError("the campaign has no root yet")
    return Position.from_fen(state.roots[0].fen)


def _no_value(_: Position) -> None:
    pass


def _nodes(state: State, positions: list[Position]) -> list[Node]:
    for position in positions:
        if state.top.get(position) is None:
            raise InputError(f"{position} is not in the campaign's tree: add it first")
    return [state.top.node(position) for position in positions]


def _show_progress(bar: "tqdm", work: "Work", prover: "Prover", questions: list[tuple[Node, int]]) -> None:
    left, roots, unfinished = Counter[str](), {root for root, _ in questions}, set()
    for root, side in ((root, side) for root, side in questions if root.is_open(side)):
        left[SIDES[side]] += int(min(root.sides[side].holds, root.sides[side].loses))
        unfinished.add(root)
    so_far = questions[0][0].result if len(roots) == 1 else f"{len(roots - unfinished)} of {len(roots)} roots"
    parts = f"so far {so_far}", f"{prover.book.entries:,} in the book", describe_remaining(+left)
    bar.set_postfix_str("; ".join(filter(None, parts)), refresh=False)
    bar.update(work.nodes - bar.n)

"""The SQLite file of a campaign. See docs/campaign-format.md.

It has a rollback journal, because a write-ahead log cannot be read in a read-only directory or over a network.
"""

import json
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from dbgen.errors import InputError, ResourceError, UnsupportedFormatError
from dbgen.rules.ruleset import Rules
from dbgen.store.files import sync_directory
from solver.campaign.shelf import DEFAULT_DISK, Entry
from solver.campaign.tree import Node, Question, Tree
from solver.errors import CampaignError

VERSION = 1
FILE = "campaign.sqlite"

_APPLICATION = int.from_bytes(b"Crwn")
_LOCK, _DRAFT = ".lock", ".campaign.partial"
_BUSY_SECONDS = 120
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
_QUESTION = [field.name for field in fields(Question)]
_SIDE_COLUMNS = [f"{side}_{name}" for side in ("black", "white") for name in _QUESTION]
_NODE_COLUMNS = ["id", "fen", "successors", "seeded", "rank", "score", *_SIDE_COLUMNS, "checksum"]
_BLACK, _WHITE = _NODE_COLUMNS.index("black_proved"), _NODE_COLUMNS.index("white_proved")
_SELECT_NODES = f"SELECT {', '.join(_NODE_COLUMNS)} FROM nodes"
_SAVE_NODE = f"""INSERT INTO nodes ({", ".join(_NODE_COLUMNS)}) VALUES ({", ".join("?" * len(_NODE_COLUMNS))})
ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _NODE_COLUMNS[2:])}"""
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE settings (rules TEXT NOT NULL, table_pieces INTEGER NOT NULL, disk INTEGER NOT NULL);
CREATE TABLE nodes (id INTEGER PRIMARY KEY, fen TEXT NOT NULL UNIQUE, {", ".join(_NODE_COLUMNS[2:])});
CREATE TABLE roots (fen TEXT NOT NULL UNIQUE, name TEXT, start TEXT NOT NULL, moves TEXT NOT NULL);
CREATE TABLE certificates (node, claim, positions, bytes, seconds, choice, PRIMARY KEY (node, claim));
CREATE INDEX kept ON certificates (node) WHERE bytes > 0;
CREATE TABLE growth (id INTEGER PRIMARY KEY, time, seconds, job_seconds, jobs, nodes, positions, bounded, solved);
"""
_values_of = attrgetter(*_QUESTION)


class Settings(NamedTuple):
    rules: Rules
    table_pieces: int  # of the largest tables that it has run with
    disk: int


class Root(NamedTuple):
    fen: str
    name: str | None
    start: str
    moves: str


@dataclass(slots=True)
class Totals:
    """A row of `growth`."""

    id: int = 1
    time: str = ""
    seconds: float = 0.0
    job_seconds: float = 0.0
    jobs: int = 0
    nodes: int = 0
    positions: int = 0
    bounded: int = 0
    solved: int = 0


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def settings(self) -> Settings:
        row = self.connection.execute("SELECT rules, table_pieces, disk FROM settings").fetchone()
        if row is None or row[0] not in list(Rules):
            raise sqlite3.DataError("it names no rules")
        return Settings(Rules(row[0]), *row[1:])

    def roots(self) -> list[Root]:
        return [
            Root(*row) for row in self.connection.execute("SELECT fen, name, start, moves FROM roots ORDER BY rowid")
        ]

    def growth(self) -> list[Totals]:
        """The last row is the present."""
        columns = ", ".join(field.name for field in fields(Totals))
        return [Totals(*row) for row in self.connection.execute(f"SELECT {columns} FROM growth ORDER BY id")]

    def find(self, fen: str) -> Node | None:
        """Without its successors or parents."""
        row = self.connection.execute(f"{_SELECT_NODES} WHERE fen = ?", (fen,)).fetchone()
        return row and _node(row)

    def successors(self, node: Node) -> list[Node]:
        (ids,) = self.connection.execute("SELECT successors FROM nodes WHERE id = ?", (node.id,)).fetchone()
        rows = (self.connection.execute(f"{_SELECT_NODES} WHERE id = ?", (each,)) for each in json.loads(ids))
        return [_node(row.fetchone()) for row in rows]

    def certificates(self, node: Node) -> list[Entry]:
        query = f"SELECT {', '.join(Entry._fields)} FROM certificates WHERE node = ?"
        return [Entry(*row) for row in self.connection.execute(query, (node.id,))]

    def tree(self) -> Tree:
        nodes, split = {}, []
        for row in self.connection.execute(_SELECT_NODES):
            nodes[row[0]] = node = _node(row)
            if row[2] != "[]":
                split.append((node, row[2]))
        for node, ids in split:
            node.successors = [nodes.get(each) or _node(None) for each in json.loads(ids)]
            for successor in node.successors:
                successor.parents.append(node)
        return Tree(self.settings().rules, nodes.values())

    def add_root(self, root: Root) -> None:
        """A root that is given again keeps its name and its moves, if it has any."""
        self.connection.execute(
            """INSERT INTO roots VALUES (?, ?, ?, ?) ON CONFLICT (fen) DO UPDATE SET
            name = coalesce(name, excluded.name),
            start = iif(moves = '', excluded.start, start),
            moves = iif(moves = '', excluded.moves, moves)""",
            root,
        )

    def set_settings(self, settings: Settings) -> None:
        self.connection.execute("UPDATE settings SET table_pieces = ?, disk = ?", settings[1:])

    def commit(self, tree: Tree, totals: Totals) -> None:
        self.connection.executemany(_SAVE_NODE, map(_row, tree.changed))
        totals.positions, totals.bounded, totals.solved = len(tree.nodes), tree.bounded, tree.solved
        row = [getattr(totals, field.name) for field in fields(Totals)]
        self.connection.execute("INSERT OR REPLACE INTO growth VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self.connection.commit()
        tree.changed.clear()


def _node(row: tuple[Any, ...] | None) -> Node:
    if row is None or row[-1] != _checksum(row):
        raise sqlite3.DataError("a position is missing, or fails its checksum")
    sides = Question(*row[_BLACK:_WHITE]), Question(*row[_WHITE:-1])
    return Node(row[0], row[1], sides, [], [], *row[3:_BLACK])


def _row(node: Node) -> tuple[object, ...]:
    successors = json.dumps([each.id for each in node.successors]) if node.successors else "[]"
    black, white = map(_values_of, node.sides)
    row = node.id, node.fen, successors, node.seeded, node.rank, node.score, *black, *white
    return *row, _checksum(row)


def _checksum(row: tuple[Any, ...]) -> int:
    """Of all that a proof rests on. SQLite itself would not notice a changed value."""
    return zlib.crc32(f"{row[0]} {row[1]} {row[2]} {row[4]} {row[_BLACK]} {row[_WHITE]}".encode())


@contextmanager
def connect(directory: Path) -> Iterator[Store]:
    """What is not committed by the end is dropped."""
    path = directory / FILE
    if not path.is_file():
        raise InputError(f"there is no campaign in {directory}")
    try:
        with ExitStack() as stack:
            try:
                connection = _open(path, stack)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                    raise
                # A write was cut short, and only a copy can be rolled back.
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                for name in (f"{FILE}-journal", FILE):
                    shutil.copyfile(directory / name, copy / name)
                connection = _open(copy / FILE, stack)
                connection.execute("PRAGMA query_only = ON")
            yield Store(connection)
    except sqlite3.Error as error:
        raise _explained(error, path) from None


def _open(path: Path, stack: ExitStack) -> sqlite3.Connection:
    # SQLite falls back to reading if it may not write.
    connection = stack.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", _BUSY_SECONDS, uri=True)))
    (application,), (version,) = (
        connection.execute(f"PRAGMA {n}").fetchone() for n in ("application_id", "user_version")
    )
    if application != _APPLICATION:
        raise CampaignError(f"{path} is damaged or no campaign: it does not begin as one does")
    if version != VERSION:
        raise UnsupportedFormatError(f"{path} (version {version}) needs a later Crownhead")
    return connection


def _explained(error: sqlite3.Error, path: Path) -> Exception:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_FULL:
        return ResourceError(f"the disk that holds {path} is full")
    if code in _DAMAGE or isinstance(error, sqlite3.DataError):
        return CampaignError(f"{path} is damaged: {error}")
    return CampaignError(f"cannot use {path}: {error}")


@contextmanager
def lock(directory: Path) -> Iterator[None]:
    """The system lets go of it however the process ends."""
    held = FileLock(directory / _LOCK, thread_local=False)
    try:
        held.acquire(blocking=False)
    except Timeout:
        raise CampaignError(f"the campaign in {directory} is already running") from None
    except OSError as error:
        raise InputError(f"cannot write in {directory}: {error.strerror}") from None
    try:
        yield
    finally:
        held.release()


def create(directory: Path, rules: Rules) -> None:
    """Unless there is one. The file appears whole."""
    if (directory / FILE).exists():
        return
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make a campaign in {directory}: {error.strerror}") from None
    with lock(directory):
        if (directory / FILE).exists():
            return
        draft = directory / _DRAFT
        draft.unlink(missing_ok=True)
        try:
            with closing(sqlite3.connect(draft)) as connection:
                connection.executescript(f"PRAGMA journal_mode = MEMORY; BEGIN; {_SCHEMA}")
                connection.execute("INSERT INTO settings VALUES (?, 0, ?)", (rules.value, DEFAULT_DISK))
                Store(connection).commit(Tree(rules), Totals())
        except sqlite3.Error as error:
            raise _explained(error, draft) from None
        draft.replace(directory / FILE)
        sync_directory(directory)

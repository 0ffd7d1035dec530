"""A directory of tables, all of one rule set."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

import platformdirs

from dbgen.errors import DamagedTableError, InputError, MissingTableError, RulesMismatchError
from dbgen.index.material import Slice
from dbgen.rules.ruleset import Rules
from dbgen.store.layout import SUFFIX
from dbgen.store.table import Table

PathLike = str | os.PathLike[str]


class TableDirectory:
    def __init__(self, path: PathLike | None = None, rules: Rules | str | None = None) -> None:
        """By default `$CROWNHEAD_DB` or the user's data directory, with the rules of the tables in it."""
        if path is None:
            path = os.environ.get("CROWNHEAD_DB") or platformdirs.user_data_path("crownhead") / "tables"
        self.path = Path(os.path.expanduser(path)).absolute()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is not a directory")
        found = self._stored_rules()
        self.rules = Rules(rules) if rules is not None else found or Rules.ENGLISH
        if found and found != self.rules:
            raise RulesMismatchError(f"the tables in {self.path} follow the {found} rules, not {self.rules}")

    def slices(self) -> list[Slice]:
        """Those that have a file, whole or not, in build order."""
        found = []
        for entry in os.scandir(self.path) if self.path.exists() else ():
            with suppress(InputError):
                slice_ = Slice.parse(entry.name.removesuffix(SUFFIX))
                if entry.name == f"{slice_}{SUFFIX}" and entry.is_file():
                    found.append(slice_)
        return sorted(found, key=lambda each: each.build_order)

    def open(self, slice_: Slice) -> Table:
        try:
            table = Table(self.path, slice_)
        except FileNotFoundError:
            raise self.missing(slice_) from None
        if table.header.rules != self.rules:
            raise RulesMismatchError(f"{table.path} follows the {table.header.rules} rules, not {self.rules}")
        return table

    def missing(self, slice_: Slice) -> MissingTableError:
        rules = "" if self.rules is Rules.ENGLISH else f" --rules {self.rules}"
        command = f"crownhead build --pieces {slice_.pieces}{rules} --db {shlex.quote(str(self.path))}"
        return MissingTableError(f"there is no table for {slice_}; `{command}` would build it")

    def _stored_rules(self) -> Rules | None:
        for slice_ in self.slices():
            # A build removes a damaged table before it replaces it.
            with suppress(DamagedTableError, FileNotFoundError):
                return Table(self.path, slice_).header.rules
        return None

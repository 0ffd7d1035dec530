"""Where working files live, and when they can go. Nothing here is compiled."""

import re
import shutil
from pathlib import Path

from dbgen.index.partial import TableKey
from dbgen.rules.ruleset import Rules
from dbgen.store.directory import TableDirectory

_VERSION = 1
_PART_NAME = re.compile(r"(\d+m\d+k)\.\d+\+\d+-(\d+m\d+k)\.\d+\+\d+(?:(@\d+)\.[a-z-]+)?\.part")


def work_directory(tables: Path, rules: Rules) -> Path:
    return tables / f"building-v{_VERSION}-{rules}"


def working_bytes(tables: Path) -> int:
    return sum(file.stat().st_size for rules in Rules for file in work_directory(tables, rules).glob("*"))


def clear_finished_work(directory: TableDirectory) -> None:
    """Remove the working files, unless they hold the progress of a larger build that was interrupted."""
    present = set(directory.listed())
    for rules in Rules:
        work = work_directory(directory.path, rules)
        matches = (_PART_NAME.fullmatch(file.name) for file in work.glob("*.part"))
        begun = {TableKey.parse(f"{match[1]}-{match[2]}{match[3] or ''}") for match in matches if match}
        if rules != directory.rules or begun <= present:
            shutil.rmtree(work, ignore_errors=True)

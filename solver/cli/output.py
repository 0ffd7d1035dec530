"""Where results go: files that appear whole and spare the input, and text that stays text."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dbgen.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """With escapes for whatever a terminal would obey or cannot show."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def csv_cell(text: str) -> str:
    """Quoted, and never a formula to a spreadsheet."""
    text = printable(text)
    apostrophe = "'" if text.lstrip().startswith(_FORMULA_STARTS) else ""
    return '"' + apostrophe + text.replace('"', '""') + '"' if text else ""


def prepare_stdout(source: str | None) -> None:
    """Refuse to append to the file being read, which would never end, and let any character be printed."""
    if source is not None and _is_same_file(_status(source), _stream_status(sys.stdout)):
        raise InputError(f"standard output is {printable(source)}, which is being read")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def output_file(name: str | None, source: str | None = None) -> Iterator[BinaryIO]:
    """The named file, or standard output for None and `-`. It is never `source`, under any name."""
    if name is None or name == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    from dbgen.store.files import atomic_write

    existing = _status(name)
    if source is not None and _is_same_file(existing, _status(source)):
        raise InputError(f"{printable(name)} is the input; write to another file")
    with ExitStack() as stack:
        try:
            if existing and not stat.S_ISREG(existing.st_mode):
                stream: BinaryIO = stack.enter_context(open(name, "wb"))  # a pipe or a device cannot be replaced
            else:
                stream = stack.enter_context(atomic_write(Path(os.path.realpath(name))))
                if existing:
                    os.chmod(stream.name, stat.S_IMODE(existing.st_mode))
        except OSError as error:
            raise InputError(f"cannot write {printable(name)}: {error.strerror}") from None
        yield stream


def is_regular_file(source: str) -> bool:
    """Nobody waits at the other end of one, as at a pipe or a terminal."""
    status = _status(source)
    return status is not None and stat.S_ISREG(status.st_mode)


def _status(name: str) -> os.stat_result | None:
    if name == "-":
        return _stream_status(sys.stdin)
    with suppress(OSError):
        return os.stat(name)
    return None


def _stream_status(stream: object) -> os.stat_result | None:
    with suppress(OSError, AttributeError):
        return os.fstat(stream.fileno())  # type: ignore[attr-defined]
    return None


def _is_same_file(one: os.stat_result | None, two: os.stat_result | None) -> bool:
    return one is not None and two is not None and stat.S_ISREG(one.st_mode) and os.path.samestat(one, two)

"""Exit statuses, and the one mapping from errors to them."""

import sys

from dbgen.errors import InputError, MissingTableError

ANSWERED, FAILED, BAD_INPUT, NOT_COVERED = range(4)
BROKEN_PIPE = 141


def status_of(error: BaseException) -> int:
    if isinstance(error, MissingTableError):
        return NOT_COVERED
    return BAD_INPUT if isinstance(error, InputError) else FAILED


def worse(status: int, other: int) -> int:
    """A batch exits with the lowest status that it met, bar zero."""
    return min(status or other, other or status)


def report(error: BaseException) -> int:
    """Print the error, and return its status."""
    print(f"crownhead: {error}", file=sys.stderr)
    return status_of(error)

"""Failures of notation and play. Those of tables are in `dbgen.errors`."""

from dbgen.errors import InputError


class FenError(InputError):
    """The text is not a FEN."""


class IllegalMoveError(InputError):
    """The text or move names no legal move, or more than one."""


def quoted(text: str) -> str:
    """The user's text for a message: short, and with no control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")

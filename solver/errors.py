"""Failures of notation and play. Those of tables are in `dbgen.errors`."""

from dbgen.errors import InputError


class FenError(InputError):
    """The text is not a FEN."""


class IllegalMoveError(InputError):
    """The text or move names no legal move, or more than one."""

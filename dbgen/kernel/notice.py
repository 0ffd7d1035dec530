"""Tells the user of a command, once, why a first run is slow. This module does not import Numba."""

import sys

_pending = False


def expect_compilation() -> None:
    global _pending
    _pending = True


def compiling() -> None:
    global _pending
    if _pending:
        _pending = False
        newline = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(f"{newline}Compiling for this processor: up to a minute, the first time only.", file=sys.stderr)

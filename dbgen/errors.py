"""Every failure that a caller should expect."""

from pathlib import Path


class CrownheadError(Exception):
    """Base of all expected failures."""


class InputError(CrownheadError, ValueError):
    """The caller's text, file or arguments are at fault."""


class ImpossiblePositionError(InputError):
    """The pieces cannot stand like this in a game."""


class RulesMismatchError(InputError):
    """The tables were built under the other rule set."""


class MissingTableError(CrownheadError, LookupError):
    """The tables do not cover the position. The message gives the command that would build them."""


class DamagedTableError(CrownheadError):
    """A table file cannot be trusted. `path` names it."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path} is damaged: {self.reason}"


class UnsupportedFormatError(CrownheadError):
    """An intact file that only a later release can read."""


class ResourceError(CrownheadError):
    """The work does not fit in the memory or on the disk."""


class ClusterError(CrownheadError):
    """The scheduler is out of reach, or a worker is unfit. What was finished is kept."""

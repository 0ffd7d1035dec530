"""Failures of notation and play. Those of tables are repeated here for the package to export."""

from dbgen.errors import ClusterError as ClusterError
from dbgen.errors import CrownheadError as CrownheadError
from dbgen.errors import DamagedTableError as DamagedTableError
from dbgen.errors import ImpossiblePositionError as ImpossiblePositionError
from dbgen.errors import InputError as InputError
from dbgen.errors import MissingTableError as MissingTableError
from dbgen.errors import ResourceError as ResourceError
from dbgen.errors import RulesMismatchError as RulesMismatchError
from dbgen.errors import UnsupportedFormatError as UnsupportedFormatError


class FenError(InputError):
    """The text is not a FEN."""


class IllegalMoveError(InputError):
    """The text or move names no legal move, or more than one."""


class PdnError(InputError):
    """One game cannot be read. `number` counts games from 1, and `line` the lines of the file.

    `event` is the Event tag, if any. `text` is the game as written, or None if it was too long to keep.
    """

    def __init__(self, reason: str, file: str, number: int, line: int, event: str | None, text: str | None) -> None:
        super().__init__(reason, file, number, line, event)
        self.reason, self.file, self.number, self.line, self.event, self.text = reason, file, number, line, event, text

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (*self.args, self.text)

    def __str__(self) -> str:
        event = f" ({quoted(self.event)})" if self.event else ""
        return f"{self.file}, game {self.number}{event}, line {self.line}: {self.reason}"


def quoted(text: str) -> str:
    """The user's text for a message: short, and with no control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


class CertificateError(CrownheadError):
    """The certificate is damaged, or does not prove what it claims."""


class CampaignError(CrownheadError):
    """The campaign is damaged or in another's hands, or cannot give what is asked of it."""

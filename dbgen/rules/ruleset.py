"""The two rule sets. They differ only in what a man does after a capture crowns it."""

from enum import StrEnum

from dbgen.errors import InputError


class Rules(StrEnum):
    ENGLISH = "english"
    """Crowning ends the move, as in the official rules."""

    CROWN_AND_CONTINUE = "crown-and-continue"
    """A man crowned by a capture jumps on as a king."""

    @classmethod
    def _missing_(cls, value: object) -> "Rules":
        raise InputError(f"unknown rules {value!r}: choose {' or '.join(cls)}")

    @property
    def crowned_continues(self) -> bool:
        return self is Rules.CROWN_AND_CONTINUE

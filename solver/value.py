"""What a position is worth."""

from enum import StrEnum


class Value(StrEnum):
    """The outcome of perfect play, always for the side to move."""

    WIN = "win"
    DRAW = "draw"
    LOSS = "loss"

    @classmethod
    def from_score(cls, score: int) -> "Value":
        """The value that `probe_many` writes as 1, 0 or -1."""
        return _BY_SCORE[score]

    @property
    def score(self) -> int:
        """1 for a win, 0 for a draw, -1 for a loss."""
        return (self is Value.WIN) - (self is Value.LOSS)

    @property
    def opposite(self) -> "Value":
        """The same outcome for the other side."""
        return _BY_SCORE[-self.score]


_BY_SCORE = {value.score: value for value in Value}

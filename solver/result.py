"""What a proof can establish."""

from enum import StrEnum

from solver.value import Value


class Result(StrEnum):
    """For the side to move. The first three equal the `Value` of the same name."""

    WIN = "win"
    DRAW = "draw"
    LOSS = "loss"
    AT_LEAST_DRAW = "at-least-draw"
    AT_MOST_DRAW = "at-most-draw"
    UNKNOWN = "unknown"

    @property
    def exact(self) -> Value | None:
        """The value, if no other is possible."""
        return Value(self.value) if self in (Result.WIN, Result.DRAW, Result.LOSS) else None

    def allows(self, value: Value) -> bool:
        if self is Result.AT_LEAST_DRAW:
            return value is not Value.LOSS
        if self is Result.AT_MOST_DRAW:
            return value is not Value.WIN
        return self.exact in (None, value)

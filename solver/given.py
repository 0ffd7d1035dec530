"""A position as a caller may give it."""

from solver.errors import InputError
from solver.position import Position

PositionLike = Position | str


def as_position(given: PositionLike) -> Position:
    """Text is a FEN."""
    if isinstance(given, str):
        return Position.from_fen(given)
    if not isinstance(given, Position):
        raise InputError(f"give a Position or a FEN, not {type(given).__name__}")
    return given

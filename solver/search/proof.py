"""What `solver.prove` returns."""

from dataclasses import dataclass

from solver.certificate.file import Certificate
from solver.position import Move, Position
from solver.result import Result
from solver.search.opinion import Opinion


@dataclass(frozen=True)
class Proof:
    position: Position
    result: Result
    move: Move | None
    """One that wins, or that holds the draw. None if no such move is proved, or the position is in the tables."""
    line: tuple[Move, ...]
    """Along the certificate, as far as the tables, the end of the game or a repetition."""
    certificate: Certificate | None
    """It has passed the checker. None only if the result is unknown."""
    estimate: Opinion
    seconds: float
    nodes: int
    """Positions that the search generated."""
    block_misses: int
    """Blocks that it had to read from the tables. If this is large, so should the database's cache be."""

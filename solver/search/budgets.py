"""The time, memory and nodes that a caller allows. Nothing here is compiled."""

from dbgen.errors import InputError
from dbgen.machine import free_memory
from dbgen.units import parse_size

# A command gives the block cache as much again.
_SHARE_OF_FREE_MEMORY = 0.3


def search_memory(memory: int | str | None) -> int:
    return int(free_memory() * _SHARE_OF_FREE_MEMORY) if memory is None else parse_size(memory)


def require_time(seconds: float) -> None:
    if not seconds > 0:
        raise InputError(f"the time must be positive, not {seconds}")


def require_nodes(nodes: int | None) -> None:
    if nodes is not None and not (isinstance(nodes, int) and nodes > 0):
        raise InputError(f"the nodes must be a positive whole number, not {nodes}")

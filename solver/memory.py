"""How memory is divided: between the process, the block cache and a search, and then within the search.

Nothing here is compiled. A size of None stands for a share of what is free.
"""

from typing import NamedTuple

from dbgen.building import BASE_BYTES
from dbgen.errors import InputError, ResourceError
from dbgen.support.machine import free_memory
from dbgen.support.units import format_size, parse_size

LEAST_SEARCH = 4 << 20
PARTS_CACHE = 1 << 20
"""A certificate's parts defer their leaves, so they gain nothing by more."""

# Python, Numba and the compiler on a first run; then each thread's path and scratch.
_PROVING_PROCESS, _PROVING_THREAD = 400 << 20, 4 << 20
_LEAST_TO_DIVIDE = 16 << 20
# Past this, a block cache gains little, while the search's memory limits the size of a proof.
_AMPLE_CACHE = 3 << 30
_AMPLE_GRAPH = 2 << 30
# The buffers of the smallest walk. The process has room for them.
_LEAST_CERTIFICATE = 2 << 20
# Of what is free. A command takes twice the search's share, for the block cache too.
_SEARCH_SHARE, _READING_SHARE = 0.3, 0.25
_MOST_UNASKED = 1 << 30
# What a short proof can fill. It starts sooner if it takes no more.
_FILLED_A_SECOND, _FILLED_A_NODE = 256 << 20, 256


class Division(NamedTuple):
    cache: int
    search: int


class SearchShares(NamedTuple):
    """Of a search's memory. Only a campaign's log lies on the disk, and `log` then bounds that."""

    graph: int
    book: int
    log: int | None
    certificate: int

    @classmethod
    def for_one_proof(cls, search: int) -> "SearchShares":
        graph = min(_at_least_a_search(search) // 3, _AMPLE_GRAPH)
        return cls(graph, (search - graph) // 4, (search - graph) // 8, (search - graph) // 2 + _LEAST_CERTIFICATE)

    @classmethod
    def for_a_campaign(cls, search: int, disk: int | None) -> "SearchShares":
        """The rest is for the entries and nodes on their way to the disk."""
        graph = min(_at_least_a_search(search) // 4, _AMPLE_GRAPH)
        return cls(graph, (search - graph) * 7 // 8, disk, 0)

    @classmethod
    def for_an_export(cls, search: int, disk: int | None = None, book_needs: int | None = None) -> "SearchShares":
        """Or for an import. Its search only finds again what the book has lost, for which the book keeps some room."""
        graph = min(_at_least_a_search(search) // 16, _AMPLE_GRAPH)
        book = min((search - graph) // 2, search if book_needs is None else max(book_needs, search // 8))
        return cls(graph, book, disk, search - graph - book + _LEAST_CERTIFICATE)


def _at_least_a_search(memory: int) -> int:
    if memory < LEAST_SEARCH:
        raise InputError(f"the search needs at least {format_size(LEAST_SEARCH)} of memory")
    return memory


def for_search(memory: int | str | None, nodes: int | None = None) -> int:
    """To ask the system what is free takes longer than a search of few nodes does."""
    if memory is None and nodes and nodes * _FILLED_A_NODE <= LEAST_SEARCH:
        return _LEAST_TO_DIVIDE
    return int(free_memory() * _SEARCH_SHARE) if memory is None else parse_size(memory)


def for_short_search(memory: int, threads: int, seconds: float, nodes: int | None) -> int:
    """Of each thread, if they search apart."""
    filled = int(seconds * _FILLED_A_SECOND) if nodes is None else nodes * _FILLED_A_NODE
    return min(memory // threads, LEAST_SEARCH + filled)


def for_alpha_beta(memory: int | str | None, nodes: int | None = None) -> int:
    return min(_MOST_UNASKED, for_search(None, nodes)) if memory is None else parse_size(memory)


def for_reading_proofs() -> int:
    """The block cache of a command that has no `--memory`."""
    return int(free_memory() * _READING_SHARE)


def halves(memory: int | None) -> Division:
    half = for_search(None) if memory is None else memory // 2
    return Division(half, half)


def for_proving(memory: int | None, threads: int) -> Division:
    """Of a whole process."""
    cache, search = _halves_of_a_process(memory, threads)
    spare = max(0, cache - _AMPLE_CACHE) * 7 // 8
    return Division(cache - spare, search + spare)


def for_checking(memory: int | None, single_file_bytes: int | None) -> tuple[int, int | None]:
    """The cache and the walks, of a whole process. Only a file before version 3, of such a walk, gains by a cache."""
    if memory is not None:
        _require(memory, BASE_BYTES + _LEAST_TO_DIVIDE, "checking")
    room, cache = free_memory() if memory is None else beside_the_process(memory), PARTS_CACHE
    if single_file_bytes is not None:
        cache = max(min((room - single_file_bytes) // 2, for_reading_proofs()), cache)
    return cache, None if memory is None else room - cache


def for_checking_a_book(memory: int | None) -> Division:
    """Of a whole process."""
    room = free_memory() * 3 // 4 if memory is None else for_checking(memory, None)[1] or 0
    cache = min(max(room // 4, PARTS_CACHE), _AMPLE_CACHE)
    return Division(cache, room - cache)


def beside_the_process(memory: int) -> int:
    return max(memory - BASE_BYTES, 0)


def for_worker(memory: int) -> tuple[Division, int]:
    """Of a cluster's worker that proves, with the most threads that it can afford."""
    division = halves(beside_the_process(memory))
    return division, division.search // _LEAST_TO_DIVIDE


def least_for_worker() -> int:
    return BASE_BYTES + 2 * _LEAST_TO_DIVIDE


def _halves_of_a_process(memory: int | None, threads: int) -> Division:
    memory, fixed = sum(halves(None)) if memory is None else memory, _PROVING_PROCESS + threads * _PROVING_THREAD
    _require(memory, fixed + _LEAST_TO_DIVIDE, "proving")
    return halves(memory - fixed)


def _require(memory: int, least: int, work: str) -> None:
    if memory < least:
        raise ResourceError(f"{work} needs at least {format_size(least)} of memory")

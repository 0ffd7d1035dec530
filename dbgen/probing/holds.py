"""Whether a side holds, which takes one plane of a block. It is all that searches and checkers ask of the tables."""

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.simd.vectors import VECTOR_RUNS
from dbgen.probing.cache import ABSENT, keep_code
from dbgen.probing.lookup import (
    FAILED,
    SHARED,
    UNCACHED,
    Listing,
    Lookup,
    answering_plane,
    cached_answer,
    fetch_code,
    fetch_planes,
    fetched_answer,
    keep_block,
    locate,
    settles,
)
from dbgen.probing.sketches import (
    ALL_ALIKE,
    NOWHERE,
    list_for,
    listed,
    publish_list,
    reserve_list,
    sketch,
    sketched_bit,
)
from dbgen.store.blocks import FAULT, LOST_PLANE, NOT_WON_PLANE, code_on_page, read_planes
from dbgen.store.decoder import MOST_LINES
from dbgen.store.layout import ALL_VALUES, PAGE_BLOCKS


@inline
def stored_hold(lookup: Lookup, table: int, position: tuple[int, int, int], for_mover: bool) -> int:
    """From a full table, 1 if the mover, or else the other side, does not lose. Or 0, FAILED or UNCACHED.

    The position has no capture. Only one plane is decoded.
    """
    block, cell = locate(lookup, table, *position)
    plane = LOST_PLANE if for_mover else NOT_WON_PLANE
    bit = plane_bit(lookup, table, block, cell, plane)
    return bit if bit > 1 else bit ^ for_mover


@inline
def proved_hold(lookup: Lookup, table: int, position: tuple[int, int, int]) -> int:
    """From a partial table, 1 if the side that is ahead holds. 0 says nothing. Otherwise as `stored_hold`."""
    return stored_hold(lookup, table, position, True)


@inline
def plane_bit(lookup: Lookup, table: int, block: int, cell: int, plane: int) -> int:
    """As `cell_answer` for one plane, but a large table's is kept as a sketch."""
    listing, found = lookup.listings + table, ABSENT
    if listing.first_page:
        number = block - listing.first_block
        found = sketched_bit(lookup.cache, _page_key(listing, number, plane), number % PAGE_BLOCKS, cell)
    found = cached_answer(lookup.cache, block, cell, plane) if found == ABSENT else found
    return found if found != UNCACHED or lookup.mailbox.cached_only else _read_bit(lookup, table, block, cell, plane)


@inline
def _page_key(listing: Listing, number: int, plane: int) -> int:
    return 2 * (listing.first_page + number // PAGE_BLOCKS) + (plane == NOT_WON_PLANE)


@routine
def _read_bit(lookup: Lookup, table: int, block: int, cell: int, plane: int) -> int:
    cache, source, listing = lookup.cache, lookup.source, lookup.listings + table
    number, place = block - listing.first_block, NOWHERE
    code, key = fetch_code(lookup, table, number), _page_key(listing, number, plane)
    if code == FAULT:
        return FAILED
    known = list_for(cache, key) if listing.first_page else NOWHERE
    places = _list_page(lookup, key, plane) if listing.first_page and known == NOWHERE else known
    if places == NOWHERE:
        code = fetch_planes(lookup, table, block, code, plane)
    elif not settles(code, plane):
        code = read_planes(source, number, listing.row_strips, plane, known == NOWHERE)
    if code == FAULT:
        return FAILED
    if places != NOWHERE and not settles(code, plane):
        decoder, lines = source.decoder, source.cursor.runs // VECTOR_RUNS
        references = decoder.references + MOST_LINES * (code == ALL_VALUES and plane == LOST_PLANE)
        place = sketch(cache, lookup.room, answering_plane(source, code, plane), lines, references, decoder.numbers)
    if place != NOWHERE:
        listed(cache, places)[number % PAGE_BLOCKS] = place
    elif not settles(code, plane):
        keep_code(cache, block, code)
        keep_block(cache, source, block, code, plane)
    return fetched_answer(source, code, cell, plane)


@inline
def _list_page(lookup: Lookup, key: int, plane: int) -> int:
    """A list for the page in hand, with what its codes say; or NOWHERE."""
    places = reserve_list(lookup.cache, lookup.room, key)
    if places != NOWHERE:
        for index in range(PAGE_BLOCKS):
            code = code_on_page(lookup.source, index)
            is_settled = code != 0 and settles(code, plane)
            listed(lookup.cache, places)[index] = ALL_ALIKE + SHARED[code, plane] if is_settled else NOWHERE
        publish_list(lookup.cache, key, places)
    return places

"""Seeds a patch with every move that leaves it: the captures, and man moves into finished patches."""

from dbgen.index.columns import MASK_RUNS, legal_columns
from dbgen.kernel.blocks import BLOCK_RUNS, fill, load_row, store_row, transpose
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import atomic_load
from dbgen.kernel.spans import Span
from dbgen.kernel.vectors import VECTOR_RUNS, any_set, load, repeat, store
from dbgen.retro.patch import LOST, NOT_WON, Half, tile_block, undecided_offset
from dbgen.retro.side import NO_RANK, Shape, Side
from dbgen.retro.sources import breaks_promise, source_tile
from dbgen.rules.board import BOARD, MEN_SQUARES

# Two planes for each side and a spare, kept a little apart so that they do not share cache sets.
_PLANE = BLOCK_RUNS + 16 * VECTOR_RUNS
SEED_SCRATCH_RUNS = 5 * _PLANE


@routine
def seed_patch(
    a: Side, b: Side, half_a: Half, half_b: Half, symmetric: bool, with_exits: bool, scratch: Span, stop: Span
) -> None:
    """Replace the captures in both tiles with the values known so far, and mark what is undecided.

    One side's values belong, transposed, where the other's captures lie, so blocks are seeded in pairs. In a
    symmetric patch the two halves are one.
    """
    values_a, values_b, spare = scratch, scratch + 2 * _PLANE, scratch + 4 * _PLANE
    for block_a in range(a.shape.group // a.shape.strip):
        if atomic_load(stop):
            return
        for block_b in range(block_a + 1 if symmetric else b.shape.group // b.shape.strip):
            used_a = _seed_block(a, b, half_a, half_b.first_row, block_a, block_b, with_exits, values_a, spare)
            used_b = _seed_block(b, a, half_b, half_a.first_row, block_b, block_a, with_exits, values_b, spare)
            _show(a, b.shape, half_a.first_row, half_b, block_a, block_b, values_a, used_a, spare)
            _show(b, a.shape, half_b.first_row, half_a, block_b, block_a, values_b, used_b, spare)


@inline
def _first_plane_shown(side: Side) -> int:
    """With one plane, the attacker shows where it has not won, and the holder where it has lost."""
    return NOT_WON if side.sources.attacking and not side.sources.two_planes else LOST


@routine
def _show(
    side: Side, other: Shape, first_row: int, half: Half, chunk: int, strip: int, values: Span, used: int, spare: Span
) -> None:
    own, first_plane = side.shape, _first_plane_shown(side)
    for plane in range(first_plane, first_plane + 1 + side.sources.two_planes):
        target = tile_block(half, other, own, first_row, plane, strip, chunk)
        if used >> plane & 1:
            transpose(values + plane * _PLANE, own.strip, other.width, target, False, spare)
        else:
            fill(target, other.strip * own.width, 0)


@routine
def _seed_block(
    side: Side,
    other: Side,
    half: Half,
    first_column: int,
    chunk: int,
    strip: int,
    with_exits: bool,
    values: Span,
    legal: Span,
) -> int:
    """Leave the planes `lost` and `not won` in `values`. Returns a bit for each plane that is not empty."""
    rows, columns = side.shape, other.shape
    first_row, tile_strip = half.first_row + chunk * rows.strip, first_column // columns.strip + strip
    runs = rows.strip * columns.width
    fill(values, runs, 0)
    if side.sources.two_planes:
        fill(values + _PLANE, runs, 0)
    if with_exits and rows.men:
        _follow_exits(side, columns, first_row, tile_strip, values)

    masks = other.masks + tile_strip * MASK_RUNS
    for row in range(rows.strip):
        columns_of_row = legal_columns(masks, side.placements[first_row + row], rows.men + rows.kings)
        store_row(legal + row * columns.width, columns.width, columns_of_row)

    first = tile_block(half, rows, columns, first_column, LOST, chunk, strip)
    second = tile_block(half, rows, columns, first_column, NOT_WON, chunk, strip)
    offset = undecided_offset(rows, columns, chunk, strip)
    any_lost, any_not_won = repeat(0), repeat(0)
    if not side.sources.two_planes:
        attacking, plane = side.sources.attacking, _first_plane_shown(side)
        undecided = (half.may_win if attacking else half.may_lose) + offset
        for at in range(0, runs, VECTOR_RUNS):
            failed, no_good_capture = load(first + at), load(legal + at) & ~load(second + at)
            open_cells = no_good_capture & ~(failed | load(values + at))
            shown = no_good_capture & failed | open_cells & repeat(-1 if attacking else 0)
            store(undecided + at, open_cells)
            store(values + plane * _PLANE + at, shown)
            any_lost |= shown
        return any_set(any_lost) << plane
    for at in range(0, runs, VECTOR_RUNS):
        first_bits, second_bits, positions = load(first + at), load(second + at), load(legal + at)
        quiet = positions & ~(first_bits | second_bits)
        may_win = quiet & ~load(values + at)
        store(half.may_win + offset + at, may_win)
        store(half.may_lose + offset + at, quiet & ~load(values + _PLANE + at))
        lost, not_won = positions & first_bits & ~second_bits, may_win | positions & (first_bits ^ second_bits)
        store(values + at, lost)
        store(values + _PLANE + at, not_won)
        any_lost, any_not_won = any_lost | lost, any_not_won | not_won
    return any_set(any_lost) << LOST | any_set(any_not_won) << NOT_WON


@inline
def _or_row(target: Span, source: Span, plane_runs: int, width: int) -> None:
    """`plane_runs` leads to the source's second plane, and is 0 if it has none."""
    store_row(target, width, load_row(target, width) | load_row(source, width))
    if plane_runs:
        store_row(target + _PLANE, width, load_row(target + _PLANE, width) | load_row(source + plane_runs, width))


@inline
def _follow_exits(side: Side, columns: Shape, first_row: int, tile_strip: int, values: Span) -> None:
    """OR together, for each row of a block, the rows that its exits lead to."""
    rows, exits, sources, width = side.shape, side.exits, side.sources, columns.width
    first_slot, first_rank = divmod(first_row, rows.stride)
    ranks = min(rows.stride, rows.strip)
    for slot in range(first_slot, min(first_slot + rows.strip // ranks, rows.slots)):
        target = values + (slot - first_slot) * ranks * width
        for index in range(exits.first[slot], exits.first[slot + 1]):
            move = exits.moves[index]
            key, crowning_square = move >> 32 & 0xFFFFFF, move >> 56
            if breaks_promise(sources, key, sources.opponent_key):
                continue
            band_rows = sources.band_rows[key]
            plane_runs = band_rows * columns.rows >> 5 if sources.two_planes else 0
            source = source_tile(sources, key, sources.opponent_key) + (tile_strip * band_rows + (move & BOARD)) * width
            if crowning_square:
                new_ranks = exits.crowned_ranks + (crowning_square - MEN_SQUARES) * rows.stride + first_rank
                for rank in range(ranks):
                    if new_ranks[rank] != NO_RANK:
                        _or_row(target + rank * width, source + new_ranks[rank] * width, plane_runs, width)
            elif ranks == 1:
                _or_row(target, source, plane_runs, width)
            else:
                source += first_rank * width
                for at in range(0, ranks * width, VECTOR_RUNS):
                    _or_row(target + at, source + at, plane_runs, VECTOR_RUNS)

"""Settles a seeded patch: iterates the moves inside it until nothing changes. What stays undecided is drawn.

"A forces a win" is a fixed point of two planes alone: A's `not won` and B's `lost`. A ply ORs the rows that one
side's moves lead to, and shows what it decided to the other side, transposed.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import atomic_load
from dbgen.kernel.simd.blocks import BLOCK_RUNS, fill, load_row, store_row, transpose
from dbgen.kernel.simd.vectors import VECTOR_RUNS, any_set, load, repeat, store
from dbgen.kernel.spans import Span, load_word, store_word
from dbgen.kernel.words import lowest_bit, popcount, without_lowest
from dbgen.retro.graph import Graph, reach
from dbgen.retro.patch import LOST, NOT_WON, Half, tile_block, undecided_offset
from dbgen.retro.side import Shape

# Below one changed row in so many, only their neighbours are looked at.
_SPARSE_STRIP = 24
# Up to so many decided rows in a block, single bits are cheaper than a transposition.
_SPARSE_BLOCK = 8


class Marks(NamedTuple):
    """One bit for each row of each block of a half, in a vector a block."""

    live: Span  # may have something undecided
    changed: Span  # of the plane that this side reads, since its last ply


class Scratch(NamedTuple):
    attacker: Marks
    defender: Marks
    candidates: Span  # marks for one strip
    decided: Span  # a block, all zeros between uses
    decided_rows: Span
    spare: Span


def settling_scratch(a: Shape, b: Shape, arena: Arena) -> Scratch:
    blocks_a, blocks_b = a.group // a.strip, b.group // b.strip
    marks = [arena.take(blocks_a * blocks_b * VECTOR_RUNS, np.uint32) for _ in range(4)]
    candidates = arena.take(max(blocks_a, blocks_b) * VECTOR_RUNS, np.uint32)
    decided, spare = arena.take(BLOCK_RUNS, np.uint32), arena.take(BLOCK_RUNS, np.uint32)
    decided.array[:] = 0
    return Scratch(Marks(*marks[:2]), Marks(*marks[2:]), candidates, decided, arena.take(256), spare)


@routine
def force_wins(attacker: Half, defender: Half, scratch: Scratch, stop: Span) -> None:
    """Find every position of the patch in which the attacker can force a win."""
    a, b = attacker.rows, defender.rows
    mark_runs = (a.group // a.strip) * (b.group // b.strip) * VECTOR_RUNS
    for marks in (scratch.attacker, scratch.defender):
        fill(marks.live, mark_runs, -1)
        fill(marks.changed, mark_runs, -1)
    plies = 0
    while not atomic_load(stop):
        progress = _ply(attacker, defender, True, scratch) if plies & 1 else _ply(defender, attacker, False, scratch)
        if plies and not progress:
            return
        plies += 1


@routine
def _ply(half: Half, other: Half, attacking: bool, scratch: Scratch) -> bool:
    """One move of the row side. Returns whether it decided anything."""
    rows, columns = half.rows, half.columns
    graph = Graph(half.graph.first + (half.first_row if rows.kings < 2 else 0), half.graph.edges)
    marks, other_marks = (scratch.attacker, scratch.defender) if attacking else (scratch.defender, scratch.attacker)
    undecided = half.may_win if attacking else half.may_lose
    read, written = (LOST, NOT_WON) if attacking else (NOT_WON, LOST)
    # The attacker needs one move to a lost position; the defender is lost when no move reaches one not won.
    flip = repeat(0 if attacking else -1)
    chunks, strips, width = rows.group // rows.strip, columns.group // columns.strip, columns.width
    progress = False
    for strip in range(strips):
        if not _choose_candidates(rows, graph, marks.changed + strip * chunks * VECTOR_RUNS, scratch.candidates):
            continue
        seen = tile_block(half, read, 0, strip)
        for chunk in range(chunks):
            block = undecided + undecided_offset(half, chunk, strip)
            live = marks.live + (strip * chunks + chunk) * VECTOR_RUNS
            count, touched = 0, repeat(0)
            for word in range((rows.strip + 63) // 64):
                alive = load_word(live + 2 * word) & (-1 if rows.strip > 32 else 0xFFFFFFFF)
                pending = alive & load_word(scratch.candidates + chunk * VECTOR_RUNS + 2 * word)
                while pending:
                    bit = lowest_bit(pending)
                    pending, row = without_lowest(pending), 64 * word + bit
                    open_cells = load_row(block + row * width, width)
                    if any_set(open_cells):
                        new = open_cells & (reach(graph, chunk * rows.strip + row, seen, width) ^ flip)
                        open_cells, touched = open_cells ^ new, touched | new
                        store_row(block + row * width, width, open_cells)
                        store_row(scratch.decided + row * width, width, new)
                        scratch.decided_rows[count] = row
                        count += any_set(new)
                    alive ^= (1 - any_set(open_cells)) << bit
                store_word(live + 2 * word, alive)
            if count:
                progress = True
                shown = tile_block(other, written, strip, chunk)
                _publish(rows, columns, count, shown, scratch)
                changed = other_marks.changed + (chunk * strips + strip) * VECTOR_RUNS
                store(changed, load(changed) | touched)
    return progress


@inline
def _choose_candidates(rows: Shape, graph: Graph, changed: Span, candidates: Span) -> bool:
    """Mark the rows of a strip that its changes could decide, and clear the changes. False if there are none."""
    runs, count = rows.group // rows.strip * VECTOR_RUNS, 0
    for at in range(0, runs, 2):
        count += popcount(load_word(changed + at))
    if count == 0:
        return False
    # Only king moves can be played backwards, so only their graph names a row's predecessors.
    if rows.kings < 2 or count * _SPARSE_STRIP > rows.group:
        fill(candidates, runs, -1)
    else:
        fill(candidates, runs, 0)
        for at in range(0, runs, 2):
            pending = load_word(changed + at)
            while pending:
                row = 32 * at + lowest_bit(pending)
                pending = without_lowest(pending)
                for edge in range(graph.first[row], graph.first[row + 1]):
                    neighbour = graph.edges[edge]
                    candidates[neighbour >> 5] |= 1 << (neighbour & 31)
    fill(changed, runs, 0)
    return True


@inline
def _publish(rows: Shape, columns: Shape, count: int, shown: Span, scratch: Scratch) -> None:
    """Flip the decided cells in the other side's tile, and clear them."""
    decided, width = scratch.decided, columns.width
    if count > _SPARSE_BLOCK:
        transpose(decided, rows.strip, width, shown, True, scratch.spare)
        fill(decided, rows.strip * width, 0)
        return
    for index in range(count):
        row = scratch.decided_rows[index]
        target, bit = shown + (row >> 5), 1 << (row & 31)
        for at in range(0, width, 2):
            cells = decided[row] if width == 1 else load_word(decided + row * width + at)
            while cells:
                target[(32 * at + lowest_bit(cells)) * rows.width] ^= bit
                cells = without_lowest(cells)
        store_row(decided + row * width, width, repeat(0))

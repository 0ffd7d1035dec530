"""Compares and encodes the *members* of a family or of a batch: blocks with the same values, held in memory."""

from typing import NamedTuple

import numpy as np

from dbgen.builder.compacting.families import MOST_MEMBERS
from dbgen.builder.compacting.guides import NO_GUIDE
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.simd.blocks import BLOCK_RUNS
from dbgen.kernel.simd.pairs import PAIR_RUNS, in_every_word, load_pair, popcounts, sum_of_words
from dbgen.kernel.simd.vectors import VECTOR_RUNS, load, store
from dbgen.kernel.spans import Span, store_bytes
from dbgen.store.blocks import BlockReader, Source, describe_file, read_block
from dbgen.store.crc import seal
from dbgen.store.decoder import MOST_LINES, Planes, Shape, decode_flips, referred_line
from dbgen.store.encoder import MOST_PAYLOAD_BYTES, encode_flips
from dbgen.store.geometry import count_cells
from dbgen.store.golomb import BitString
from dbgen.store.guided import GuidedPlane
from dbgen.store.guided_encoder import GuidedEncoder, write_guided_plane
from dbgen.store.layout import ALL_VALUES, GUIDE_BYTES, GUIDE_REACH, GUIDED_FLIPS, PACKED_FLIPS
from dbgen.store.table import Table
from dbgen.store.writer import Blocks

# Where two blocks differ in a cell that one would flip anyway, that costs so many bits; and elsewhere one.
_FLIP_BITS = 8
# So much of all members is compared at a time, to stay in the processor's cache.
_COMPARED_RUNS = BLOCK_RUNS // 4
# A member's planes as a decoder has them, their cells that matter, their flips, and the references of their lines.
_CELLS, _MATTER, _FLIPS, _REFERENCES = (2 * BLOCK_RUNS * part for part in range(4))
_MEMBER_RUNS = _REFERENCES + 2 * MOST_LINES + PAIR_RUNS
# A guided payload may come out longer than any plain one, and is then not used.
_TRIAL_BYTES = 4 * MOST_PAYLOAD_BYTES


def thread_bytes(members: int) -> int:
    """At most, for a table with so many blocks that have a payload."""
    members = min(members, MOST_MEMBERS)
    return (2 << 20) + members * (4 * _MEMBER_RUNS + 48 * members + MOST_PAYLOAD_BYTES)


class _Members(NamedTuple):
    blocks: Span
    size: int
    code: int  # without a codec
    runs: int  # in a plane
    planes: Span
    lengths: Span
    payloads: Span


class Recoder:
    """For one thread."""

    def __init__(self, table: Table, most_members: int) -> None:
        self._table, self._file, self._reader = table, describe_file(table), BlockReader()
        self._encoder, self._trial = GuidedEncoder.new(), Span.zeros(_TRIAL_BYTES, np.uint8, sparse=True)
        self._planes = Span.zeros(most_members * _MEMBER_RUNS, np.uint32)
        self._payloads = Span.zeros(most_members * MOST_PAYLOAD_BYTES, np.uint8, sparse=True)

    def compare(self, blocks: np.ndarray, code: int) -> np.ndarray:
        """The costs that `Guides` takes: estimates, in bits."""
        costs = np.zeros((len(blocks), len(blocks)), np.int64)
        _compare(self._loaded(blocks, code), Span(costs))
        return costs

    def encode(self, blocks: np.ndarray, code: int, guides: np.ndarray) -> Blocks:
        """The first few, for which there are `guides`. One that its guide does not shorten stays plain."""
        members, codes = self._loaded(blocks, code)._replace(size=len(guides)), np.empty(len(guides), np.uint8)
        size = _encode(members, Span(guides), self._encoder, self._trial, Span(codes))
        return Blocks(codes, members.lengths.array[: len(guides)], self._payloads.array[:size].tobytes())

    def _loaded(self, blocks: np.ndarray, code: int) -> _Members:
        columns, rows = self._table.header.slice
        shape, lengths = (len(blocks), code, columns.strip * rows.strip // 32), Span.zeros(len(blocks))
        members = _Members(Span(blocks), *shape, self._planes, lengths, self._payloads)
        if not _load(self._reader.source, self._file.handle, rows.strips, self._encoder, members):
            raise self._reader.error(self._table)
        return members


@inline
def _plane_count(members: _Members) -> int:
    return 2 if members.code == ALL_VALUES else 1


@inline
def _planes_of(members: _Members, member: int) -> Planes:
    """The first in a payload comes first."""
    first = members.planes + (member * _MEMBER_RUNS + _CELLS)
    return Planes(first + (_plane_count(members) - 1) * BLOCK_RUNS, first)


@kernel
def _load(source: Source, file: int, row_strips: int, encoder: GuidedEncoder, members: _Members) -> bool:
    """Fill `planes`, and `lengths` with those of plain payloads. False if a read fails."""
    stored, references = source.geometry.stored, source.decoder.references
    for member in range(members.size):
        if not read_block(source, file, members.blocks[member], row_strips):
            return False
        shape = Shape(PACKED_FLIPS + members.code, members.runs, stored, source.cursor.cells)
        members.lengths[member] = encode_flips(encoder.plain, source.planes, shape, members.payloads)
        bits = BitString(members.payloads, 8 * members.lengths[member])
        decode_flips(source.decoder, bits, shape, 1, _planes_of(members, member))
        own = members.planes + member * _MEMBER_RUNS
        for number in range(_plane_count(members)):
            plane = own + number * BLOCK_RUNS
            for line in range(members.runs // VECTOR_RUNS):
                at, reference = line * VECTOR_RUNS, references[number * MOST_LINES + line]
                own[_REFERENCES + number * MOST_LINES + line] = reference
                store(plane + (_MATTER + at), load(stored + at) & load(own + at if number else stored + at))
                store(plane + (_FLIPS + at), load(plane + at) ^ referred_line(plane, line, reference))
    return True


@kernel
def _compare(members: _Members, costs: Span) -> None:
    runs = min(members.runs, _COMPARED_RUNS)
    for part in range(_plane_count(members) * members.runs // runs):
        first = members.planes + (part * runs // members.runs * BLOCK_RUNS + part * runs % members.runs)
        for member in range(members.size):
            own = first + member * _MEMBER_RUNS
            for other in range(members.size):
                guide, differing, flipped = first + other * _MEMBER_RUNS, in_every_word(0), in_every_word(0)
                for at in range(0, runs, PAIR_RUNS):
                    differences = load_pair(own + at) ^ load_pair(guide + at)
                    differing += popcounts(differences & load_pair(own + (_MATTER + at)))
                    flipped += popcounts(differences & load_pair(own + (_FLIPS + at)))
                costs[member * members.size + other] += sum_of_words(differing) + (_FLIP_BITS - 1) * sum_of_words(
                    flipped
                )
            costs[member * (members.size + 1)] += _FLIP_BITS * count_cells(own + _FLIPS, runs)


@inline
def _write_guided(members: _Members, member: int, guide: int, encoder: GuidedEncoder, payload: Span) -> int:
    """Returns the size in bytes."""
    own, other = members.planes + member * _MEMBER_RUNS, members.planes + guide * _MEMBER_RUNS
    store_bytes(payload, members.blocks[guide] - members.blocks[member] + GUIDE_REACH)
    position = 8 * GUIDE_BYTES
    for number in range(_plane_count(members)):
        at, references = number * BLOCK_RUNS, other + (_REFERENCES + number * MOST_LINES)
        plane = GuidedPlane(own + at, own + (_MATTER + at), own + (_MATTER + at), other + at, references)
        position = write_guided_plane(encoder, plane, members.runs // VECTOR_RUNS, payload, position)
    return (position + 7) >> 3


@kernel
def _encode(members: _Members, guides: Span, encoder: GuidedEncoder, trial: Span, codes: Span) -> int:
    """Returns the size of the payloads."""
    size = 0
    for member in range(members.size):
        payload, plain, guide = members.payloads + size, members.lengths[member], guides[member]
        length = plain if guide == NO_GUIDE else min(plain, _write_guided(members, member, guide, encoder, trial))
        if length < plain:
            for at in range(length):
                payload[at] = trial[at]
        else:
            stored = members.planes + (member * _MEMBER_RUNS + _MATTER)
            shape = Shape(PACKED_FLIPS + members.code, members.runs, stored, count_cells(stored, members.runs))
            encode_flips(encoder.plain, _planes_of(members, member), shape, payload)
        codes[member] = members.code + (GUIDED_FLIPS if length < plain else PACKED_FLIPS)
        members.lengths[member] = seal(payload, length, members.blocks[member])
        size += members.lengths[member]
    return size

"""Well-formed blocks and tables of any values."""

import numpy as np
import zstandard

from dbgen import Rules
from dbgen.builder.compacting.members import Recoder, _write_guided
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.store.guided_encoder import GuidedEncoder
from dbgen.store.layout import sealed
from dbgen.store.table import Table
from dbgen.store.tiles import encode_grid, grid_over
from dbgen.store.writer import Blocks, write_table
from dbgen.tables import Slice, TableKey, table_path


def zstd_payload(scores, code, block):
    """Of a block's stored cells, as the first release wrote it."""
    scores = np.pad(scores, (0, -len(scores) % 64), constant_values=1)
    planes = {3: [scores < 1], 7: [scores < 0, scores < 1]}.get(code, [scores < 0])
    return sealed(zstandard.compress(np.packbits(planes, bitorder="little").tobytes()), block)


def made_up_table(directory, name, codec, noise):
    """Its path, and its scores by [row, column]. Rows repeat a few patterns, but for a share of their cells."""
    slice_, generator, arena = Slice.parse(name), np.random.default_rng(5), Arena(1 << 22)
    columns, rows = slice_
    patterns = np.vstack([generator.integers(-1, 2, (5, columns.rows)), np.outer([-1, 0, 1], np.ones(columns.rows))])
    scores = patterns[generator.integers(len(patterns), size=rows.rows)].astype(np.int8)
    scores = np.where(generator.random(scores.shape) < noise, generator.integers(-1, 2, scores.shape), scores)
    by_strip = scores.reshape(rows.rows, columns.strips, columns.strip).transpose(1, 0, 2)
    planes = np.packbits(np.stack([by_strip == -1, by_strip < 1]).reshape(-1), bitorder="little").view(np.uint32)
    grid = grid_over(TableKey(slice_), range(columns.strips), range(rows.strips), arena)._replace(codec=min(codec, 16))
    tally, blocks = encode_grid(grid, Span(planes), arena)
    path = table_path(directory, slice_)
    with open(path, "wb") as stream:
        write_table(stream, Rules.ENGLISH, slice_, [tally._replace(win=0, loss=0, draw=0), blocks])
    if codec == 24:
        _guide_by_the_first_block(Table(directory, slice_), blocks, tally._replace(win=0, loss=0, draw=0))
    return path, scores


def _guide_by_the_first_block(table, blocks, tally):
    """All others that have its values, whether or not that shortens them."""
    (codes, _), header, encoder = table.index(), table.header, GuidedEncoder.new()
    payloads, alike = [each.payloads for each in blocks.split(len(codes))], np.flatnonzero(codes == codes[0])
    members, room = Recoder(table, len(alike))._loaded(alike, int(codes[0]) % 8), Span.zeros(1 << 18, np.uint8)
    for member, block in list(enumerate(alike.tolist()))[1:]:
        payloads[block] = sealed(room.array[: _guided(members, member, encoder, room)].tobytes(), block)
    codes = np.where(np.isin(np.arange(len(codes)), alike[1:]), codes + 8, codes)
    blocks = Blocks(codes, np.array(list(map(len, payloads))), b"".join(payloads))
    with open(table.path, "wb") as stream:
        write_table(stream, header.rules, header.slice, [tally, blocks])


@kernel
def _guided(members, member, encoder, payload):
    return _write_guided(members, member, 0, encoder, payload)

"""Damaged tables, under the sanitizers. Every table of a directory is damaged in a way of its own."""

import random
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import zstandard

import solver
from dbgen.index.material import Slice, slices_up_to
from tests.c.support import FAILED, MISSING, drive, positions_of, python_values
from tests.reference.table_reader import TableReader
from tests.tables.made_up import made_up_table
from tests.tables.test_table_format import VERSION_1

SLICES = slices_up_to(4)
DIRECTORIES = 20
CODES = [*range(8), *(codec + values for codec in (8, 16, 24) for values in (3, 5, 6, 7))]


def _sealed(data, number=0):
    return bytes(data) + zlib.crc32(data, number).to_bytes(4, "little")


def _spoilt(data, chance):
    """As a disk or a download spoils a file."""
    data = bytearray(data)
    at, length = chance.randrange(min(len(data), chance.choice([128, 524, len(data)]))), chance.randint(1, 600)
    match chance.randrange(6):
        case 0:
            del data[at:]
        case 1:
            data[at:at] = chance.randbytes(length)
        case 2:
            data[at : at + length] = bytes(len(data[at : at + length]))
        case 3:
            source = chance.randrange(len(data))
            moved = data[source : source + length][: len(data) - at]
            data[at : at + len(moved)] = moved
        case _:
            for _ in range(chance.choice([1, 1, 30])):
                data[at] ^= 1 << chance.randrange(8)
                at = chance.randrange(len(data))
    return data


def _forged_payload(code, payload, chance):
    if code > 7 or chance.random() < 0.4:
        return _spoilt(payload[:-4], chance)
    size = zstandard.frame_content_size(payload)
    size = chance.choice([size, size, size // 2, size - 8, size + 1, size + 8, 0, 16384, 16385, 1 << 20])
    return zstandard.compress(chance.randbytes(size) if size < 20000 else bytes(size), 1)


def _forged(data, chance):
    """With every checksum and size made good, so that the damage reaches the code behind them."""
    reader, kind = TableReader(data), chance.choice(["header", "codes", "lengths", "offset", "payloads", "payloads"])
    codes, payloads = map(list, zip(*map(reader.entry, range(reader.blocks)), strict=True))
    for block in range(reader.blocks):
        if kind == "codes" and chance.random() < 0.5:
            codes[block] = chance.choice(CODES) if chance.random() < 0.97 else chance.randrange(8, 256)
        if kind == "payloads" and payloads[block]:
            payloads[block] = _sealed(_forged_payload(codes[block], payloads[block], chance), block)
    pages, offset = [], 128 + 396 * -(-reader.blocks // 128)
    for number, first in enumerate(range(0, reader.blocks, 128)):
        lengths = [len(payload) for payload in payloads[first : first + 128]]
        start, offset = offset, offset + sum(lengths)
        if kind == "lengths":
            lengths[chance.randrange(len(lengths))] = chance.choice([0, 1, 4, 5, 0xFFFF, chance.randrange(1 << 16)])
        if kind == "offset":
            start = chance.choice([0, start + 1, len(data) - 1, len(data), 2**63 - 1, 2**63, 2**64 - 1])
        entries = bytes(codes[first : first + 128]), struct.pack(f"<{len(lengths)}H", *lengths)
        pages.append(_sealed(struct.pack("<Q128s256s", start, *entries), number))
    header = bytearray(data[:124])
    header[32:40] = offset.to_bytes(8, "little")
    if kind == "header":
        at = chance.choice([*range(40), 100, 123])
        header[at] = chance.choice([2, 12, 13, 255] if at == 10 else [0, 1, 2, 12, 13, 255])
    return b"".join([_sealed(header), *pages, *payloads])


def _directories(tables, compact_tables, scratch, damage):
    for seed in range(DIRECTORIES):
        chance, directory = random.Random(seed), scratch / f"seed-{seed}"
        directory.mkdir()
        for name in (f"{slice_}.table" for slice_ in SLICES):
            source = VERSION_1 if seed % 4 and (VERSION_1 / name).exists() else [tables, compact_tables][seed % 3 == 0]
            (directory / name).write_bytes(damage((source / name).read_bytes(), chance))
        yield directory


def _kinds(results):
    return {reason.partition(".table ")[2].removeprefix("is damaged: ") for _, each in results for reason in each}


@pytest.fixture(scope="module")
def positions():
    return positions_of(SLICES, 10)


def test_a_spoilt_table_gives_the_right_value_or_fails(driver, tables, compact_tables, db, positions, tmp_path):
    results = drive(driver, tmp_path, positions, list(_directories(tables, compact_tables, tmp_path, _spoilt)))
    values = np.array([values for values, _ in results])
    assert np.all((values == python_values(db, positions)) | (values == FAILED))
    assert 0.3 < np.mean(values == FAILED) < 0.95
    assert _kinds(results) == {
        "its header cannot be read",
        "it does not begin as a table does",
        "its header fails its checksum",
        "it has the wrong size",
        "an index page fails its checksum",
        "a block fails its checksum",
    }


def test_a_forged_table_crashes_nothing_and_reads_as_in_python(driver, tables, compact_tables, positions, tmp_path):
    directories = list(_directories(tables, compact_tables, tmp_path, _forged))
    results, compared = drive(driver, tmp_path, positions, directories), 0
    assert _kinds(results) >= {
        "needs a later Crownhead",
        "it holds another slice",
        "its header does not fit its slice",
        "uses a codec that needs a later Crownhead",
        "it is cut short or unreadable",
        "a block that has positions is said to be empty",
        "a block does not decompress",
        "a block has the wrong size",
    }
    for directory, (values, _) in zip(directories, results, strict=True):
        assert set(values) <= {-1, 0, 1, FAILED}
        # Either reader may stop at a fault that the other has no need to see.
        with suppress(solver.UnsupportedFormatError), solver.open_database(directory) as database:
            for index in np.flatnonzero(values != FAILED):
                with suppress(solver.CrownheadError):
                    assert python_values(database, positions[index : index + 1]) == values[index], (directory, index)
                    compared += 1
    assert compared > 1000


@pytest.mark.parametrize("codec", [8, 16, 24])
@pytest.mark.parametrize("noise", [0.0003, 0.5])
def test_any_cells_read_as_in_python(driver, tmp_path, codec, noise):
    names = "1m0k-0m1k", "2m0k-0m1k", "0m1k-2m0k", "2m0k-2m0k"
    for name in names:
        made_up_table(tmp_path, name, codec, noise)
    positions = positions_of(map(Slice.parse, names), 3000)
    ((values, _),) = drive(driver, tmp_path, positions, [tmp_path])
    with solver.open_database(tmp_path) as database:
        assert values.tolist() == python_values(database, positions, missing=MISSING).tolist()
    assert np.bincount(values + 1)[:3].min() > 1500


def test_the_tables_of_the_first_release_read_as_in_python(driver, db, tmp_path):
    positions = positions_of([Slice.parse(path.stem) for path in sorted(VERSION_1.iterdir())], 1000)
    ((values, _),) = drive(driver, tmp_path, positions, [VERSION_1])
    assert np.all((values == python_values(db, positions)) | (values == MISSING)) and np.mean(values == MISSING) < 0.4


def test_compact_tables_read_as_in_python(driver, compact_tables, db, tmp_path):
    positions = positions_of(slices_up_to(5), 60)
    ((values, _),) = drive(driver, tmp_path, positions, [compact_tables])
    assert values.tolist() == python_values(db, positions).tolist()

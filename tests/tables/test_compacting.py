"""`build --compact`, on the tables of this release and of the first."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dbgen
import solver
from dbgen.builder.compacting.families import stretches_of
from dbgen.index.material import Slice, slices_up_to
from dbgen.store.layout import GUIDE_REACH, sealed
from dbgen.store.table import Table
from tests.reference.table_reader import TableReader
from tests.tables.support import contents, copy_tables, flip, leftovers, sample

OLD = [Path(__file__).parent / name for name in ("version1", "partial_version1")]


@pytest.fixture
def old(tmp_path):
    for source in OLD:
        shutil.copytree(source, tmp_path / "old", dirs_exist_ok=True)
    return tmp_path / "old"


def _codecs(directory):
    readers = [TableReader(path.read_bytes()) for path in directory.glob("*k*.*") if path.suffix != ".distances"]
    return {
        reader.entry(block)[0] // 8 * 8
        for reader in readers
        for block in range(reader.blocks)
        if reader.entry(block)[1]
    }


def _digests(directory):
    return {row.name: row.digest for row in dbgen.stats(directory) + dbgen.partial_stats(directory)}


def test_the_first_releases_tables_are_compacted_once(cli, old):
    digests = _digests(old)
    assert _codecs(old) == {0}
    outcome = cli("build", "--compact", "--db", old)
    assert outcome.status == 0 and "Compacted 6 of the tables" in outcome.err
    assert _digests(old) == digests and _codecs(old) == {16, 24}
    assert dbgen.verify(old).damaged == [] and leftovers(old) == []
    assert "Compacted" not in cli("build", "--compact", "--db", old).err


def test_compact_tables_are_smaller_and_say_the_same(tables, db, compact_tables):
    assert {row.name: row.digest for row in dbgen.stats(compact_tables)}.items() <= _digests(tables).items()
    plain = sum((tables / f"{row.name}.table").stat().st_size for row in dbgen.stats(compact_tables))
    assert sum(row.bytes for row in dbgen.stats(compact_tables)) < 0.85 * plain
    assert dbgen.verify(compact_tables, deep=True, sample=300).damaged == []
    positions = sample(slices_up_to(5), 300)
    with solver.open_database(compact_tables, cache="128K") as database:
        assert np.array_equal(database.probe_many(*positions), db.probe_many(*positions))


def test_a_proof_is_the_same_on_compact_tables(tables, compact_tables, tmp_path):
    """A search reads one plane of a block at a time."""
    proofs = []
    for directory in (copy_tables(tables, tmp_path / "plain", 5), compact_tables):
        with solver.open_database(directory) as database:
            proofs.append(solver.prove("B:W21,22,30:B9,11,12", database, threads=1, nodes=2_000_000))
    assert proofs[0].result.exact and proofs[0].certificate.positions > 100
    assert proofs[0].certificate == proofs[1].certificate


@pytest.mark.parametrize("name", ["1m1k-1m1k", "1m2k-1m1k", "2m1k-2m0k@4"])
def test_guided_blocks_follow_the_specification(tables, partial_tables, tmp_path, name):
    (source,) = (partial_tables if "@" in name else tables).glob(f"{name}.*")
    shutil.copy(source, tmp_path)
    dbgen.build(tmp_path, compact=True)
    plain, compact = TableReader(source.read_bytes()), TableReader((tmp_path / source.name).read_bytes())
    guided = [block for block in range(compact.blocks) if compact.guide(block) is not None]
    assert guided and all(compact.values(block) == plain.values(block) for block in (guided[0], guided[-1]))


def test_the_bytes_do_not_depend_on_the_threads_or_on_the_earlier_codec(tables, compact_tables, old, tmp_path):
    directory = copy_tables(tables, tmp_path / "tables", 4)
    dbgen.build(directory, compact=True, threads=3)
    dbgen.build(old, compact=True, threads=1)
    assert contents(directory).items() <= contents(compact_tables).items()
    assert contents(old)["2m0k-2m0k"] == contents(directory)["2m0k-2m0k"]


def test_no_family_reaches_beyond_its_stretch(tables, tmp_path, monkeypatch):
    monkeypatch.setattr("dbgen.builder.compacting.families._MOST_STRETCH_BLOCKS", 64)
    source = Path(shutil.copy(tables / "1m2k-1m2k.table", tmp_path))
    stretches = stretches_of(Slice.parse(source.stem))
    dbgen.build(tmp_path, compact=True)
    table = TableReader(source.read_bytes())
    guides = {block: table.guide(block) for block in range(0, table.blocks, 7)}
    assert len(stretches) > 9 and sum(guide is not None for guide in guides.values()) > 100
    for block, guide in guides.items():
        assert guide is None or any(block in each.blocks and guide in each.blocks for each in stretches)


@pytest.mark.parametrize("name", ["0m1k-0m1k", "2m2k-2m2k", "2m3k-3m2k", "1m5k-0m6k", "6m0k-3m3k", "4m0k-4m0k"])
def test_stretches_cover_a_table_and_keep_guides_within_reach(name):
    stretches, blocks = stretches_of(Slice.parse(name)), Slice.parse(name).blocks
    assert [0, *(each.blocks.stop for each in stretches)] == [*(each.blocks.start for each in stretches), blocks]
    assert max(len(each.blocks) for each in stretches) < GUIDE_REACH


def test_a_build_goes_on_from_compact_tables_and_compacts_what_it_adds(compact_tables, tmp_path):
    directory = copy_tables(compact_tables, tmp_path / "tables", 4)
    assert dbgen.build(directory, slices=["1m2k-1m1k"], compact=True)
    assert "1m2k-1m1k" in contents(directory) and contents(directory).items() <= contents(compact_tables).items()


@pytest.mark.parametrize("fault", ["itself", "another guided block", "before the first", "past the last", "spoilt"])
def test_a_guide_at_fault_is_damage(compact_tables, tmp_path, fault):
    path = Path(shutil.copy(compact_tables / "1m1k-1m1k.table", tmp_path))
    data = path.read_bytes()
    table = TableReader(data)
    block, *_, other = (each for each in range(table.blocks) if table.guide(each) is not None)
    payload = table.entry(block)[1]
    if fault == "spoilt":
        flip(path, 8 * data.index(table.entry(table.guide(block))[1]))
    else:
        guide = {"itself": block, "another guided block": other, "before the first": -1}.get(fault, table.blocks)
        forged = sealed((guide - block + GUIDE_REACH).to_bytes(3, "little") + payload[3:-4], block)
        path.write_bytes(data.replace(payload, forged))
    cells = table.stored_cells(block)
    words = f"block {table.guide(block)} fails its checksum" if fault == "spoilt" else f"block {block} does not"
    with solver.open_database(tmp_path) as database, pytest.raises(dbgen.DamagedTableError, match=words):
        database.probe_many(*np.array([table.position(*cells[0])], np.uint32).T, True)


def test_old_tables_serve_a_build_and_stay_as_they_are(tables, old):
    before = contents(old)
    dbgen.build(old, 5, max_per_side=3)
    assert before.items() <= contents(old).items()
    assert {name for name, found in contents(old).items() if found != contents(tables, 5)[name]} == set(before)


def test_an_open_database_goes_on_after_compacting(db, old):
    positions = [solver.Position.from_fen(fen) for fen in ("B:W32:B1", "B:W29,30:B1,2", "B:W21,22:B11,12")]
    with solver.open_database(old) as database:
        database.probe(positions[0]), database.probe(positions[1])
        dbgen.build(old, compact=True)
        assert [database.probe(each) for each in positions] == [db.probe(each) for each in positions]


def test_a_damaged_table_is_named_and_left_while_the_others_are_compacted(old):
    path = old / "2m0k-2m0k.table"
    flip(path, 8 * 3000)
    spoilt, before = path.read_bytes(), contents(old)
    with pytest.raises(dbgen.DamagedTableError, match="2m0k-2m0k"):
        dbgen.build(old, compact=True)
    assert path.read_bytes() == spoilt and len(contents(old).items() & before.items()) == 1


def test_a_failure_before_the_new_file_is_whole_keeps_the_old(old, monkeypatch):
    def interrupt(table):
        raise KeyboardInterrupt

    before = contents(old)
    monkeypatch.setattr(Table, "check_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dbgen.build(old, compact=True)
    assert contents(old) == before and leftovers(old) == []


def test_compacting_leaves_the_users_folders_alone_and_keeps_to_its_bounds(old):
    (old / "compacting").mkdir()
    (old / "compacting" / "notes").write_text("mine")
    before, used = contents(old), sum(path.stat().st_size for path in old.iterdir() if path.is_file())
    for bound, words in (({"memory": "50M"}, "of memory"), ({"disk": used + 100}, "of disk")):
        with pytest.raises(dbgen.ResourceError, match=words):
            dbgen.build(old, compact=True, **bound)
        assert contents(old) == before
    dbgen.build(old, compact=True, memory="430M", disk=used + max(path.stat().st_size for path in old.glob("*k.*")))
    assert contents(old) != before and leftovers(old) == ["compacting"]
    assert (old / "compacting" / "notes").read_text() == "mine"

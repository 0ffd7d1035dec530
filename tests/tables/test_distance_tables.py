"""Distance tables: what they say, their format, and building and checking them."""

import itertools
import json
import os
import random
import shutil
from unittest import mock

import numpy as np
import pytest
import zstandard

import dbgen
import solver
from dbgen.builder.work.distances import DistanceTileTask, DistanceWorkspace
from dbgen.index.bands import Cut, Tile
from dbgen.index.material import Material, Slice, slices_up_to
from dbgen.index.scores import MATE, NO_MOVE
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.store.directory import TableDirectory
from dbgen.store.distances.table import LONGEST, DistanceTally, write_distance_table
from dbgen.store.layout import sealed
from dbgen.store.stats import distance_stats
from dbgen.store.writer import Blocks
from solver import Position
from solver.probe.distances import NO_DISTANCE, DistanceTables
from tests.reference.distance_reader import DistanceReader
from tests.reference.distances import DistanceSolver
from tests.reference.published import ROOT, rows
from tests.reference.solving import positions
from tests.reference.table_reader import TableReader
from tests.tables.support import copy_tables, flip, sample, saved_planes, squeezed

VERSION_1 = ROOT / "tests" / "tables" / "distances_version1"
FORGED = "0m1k-0m2k"


def _read(directory):
    return DistanceTables(TableDirectory(directory))


def _contents(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.distances")}


@pytest.fixture
def three(distance_tables, tmp_path):
    """Values and distances of up to 3 pieces, free to be spoilt."""
    directory = copy_tables(distance_tables, tmp_path / "three", 3)
    for slice_ in slices_up_to(3):
        shutil.copy(distance_tables / f"{slice_}.distances", directory)
    return directory


def test_every_published_distance_is_ours(distance_tables):
    published = rows("distances")
    found = _read(distance_tables).of_each([Position.from_fen(row["fen"]) for row in published])
    assert len(published) == 541 and found == [int(row["distance"]) if row["distance"] else None for row in published]
    longest = {row["longest_of"]: int(row["distance"]) for row in published if row["longest_of"]}
    assert {row.name: row.longest_win for row in distance_stats(distance_tables)} == longest


@pytest.mark.parametrize("rules", dbgen.Rules)
def test_whole_slices_equal_the_slow_solver(tmp_path, rules):
    dbgen.build(tmp_path, 3, slices=["1m0k-0m3k", "0m2k-0m2k"], distances=4, rules=rules)
    slow, tables = DistanceSolver(rules.crowned_continues), _read(tmp_path)
    # Only a man that takes two can tell the rules apart.
    larger = ((1, 0), (0, 3)) if rules.crowned_continues else ((0, 2), (0, 2))
    for materials in [((2, 0), (1, 0)), ((1, 0), (2, 0)), larger]:
        slow.solve(*materials)
    compared = [materials for materials in slow.solved if min(map(sum, materials)) > 0]
    assert len(compared) == 17 + rules.crowned_continues
    for materials in compared:
        assert np.array_equal(tables.of_arrays(*positions(*materials)), slow.solved[materials]), materials
    found = dbgen.verify(tmp_path)
    assert found.ok and found.unreferenced == [] and found.distances == 4


def test_the_parity_of_a_distance_is_the_value(db, distance_tables):
    arrays = sample(slices_up_to(4), 500)
    plies = _read(distance_tables).of_arrays(*arrays)
    assert np.array_equal(np.where(plies == NO_DISTANCE, 0, plies % 2 * 2 - 1), db.probe_many(*arrays))


def test_what_no_table_has_gets_no_distance(three):
    tables = _read(three)
    beyond, over, drawn = "W:W9,14,K19:B6,K15", "W:W:B17", "B:WK32:BK1"
    assert tables.of_each([Position.from_fen(each) for each in (beyond, over, drawn)]) == [None, 0, None]
    overlapping = (np.array([mask], np.uint32) for mask in (1, 1, 1))
    assert tables.of_arrays(*overlapping, np.array([True])).tolist() == [NO_DISTANCE]
    won = Position.from_fen("B:WK14:BK1,K2")
    os.rename(three / f"{FORGED}.distances", three / "away")
    assert tables.of(won) is None
    os.rename(three / "away", three / f"{FORGED}.distances")
    assert tables.of(won) == 33


@pytest.mark.parametrize("path", sorted(VERSION_1.iterdir()), ids=lambda path: path.stem)
def test_version_1_follows_the_specification_and_is_still_read(three, path):
    shutil.copy(path, three)
    table, values = DistanceReader(path.read_bytes()), TableReader((three / f"{path.stem}.table").read_bytes())
    assert table.recount() == values.recount() == (table.stored_counts, table.digest)
    assert table.recount_distances() == table.distance_digest and table.counts == values.counts
    assert table.longest == np.max([table.entry(block)[0] for block in range(table.blocks)], axis=0).tolist()
    losses = table.losses()
    assert _read(three).of_each([Position(*masks, True) for masks in losses]) == list(losses.values())
    assert dbgen.verify(three).ok


def test_a_later_version_is_not_called_damaged(three):
    path = three / f"{FORGED}.distances"
    data = path.read_bytes()
    path.write_bytes(sealed(data[:8] + b"\2" + data[9:124]) + data[128:])
    with pytest.raises(dbgen.UnsupportedFormatError):
        _read(three).of(Position.from_fen("B:WK3,K6:BK2"))


def test_a_flipped_bit_or_a_short_file_is_never_a_wrong_distance(three):
    path, arrays = three / f"{FORGED}.distances", positions((0, 1), (0, 2))
    whole = path.read_bytes()
    for bit in [*random.Random(0).sample(range(8 * len(whole)), 12), 100, 900, 1100, None]:
        path.write_bytes(whole[:-1] if bit is None else whole)
        if bit is not None:
            flip(path, bit)
        with pytest.raises(dbgen.DamagedTableError, match=f"{FORGED}.distances"):
            _read(three).of_arrays(*arrays)


def test_damage_and_gaps_are_named_with_a_command_that_mends_them(cli, three):
    before = _contents(three)
    flip(three / f"{FORGED}.distances", 10_000)
    os.remove(three / "1m0k-1m0k.distances")
    outcome = cli("verify", "--db", three)
    assert outcome.status == 1 and f"{FORGED}.distances is damaged" in outcome.err
    assert "1m0k-1m0k.distances" in outcome.out and f"--pieces 3 --db {three} --distances 3`" in outcome.out
    assert dbgen.build(three, 3) == []
    assert dbgen.build(three, 3, distances=3) == ["1m0k-1m0k.distances", f"{FORGED}.distances"]
    assert _contents(three) == before


def _forge(directory, change, *, digest_too=True, longer=0):
    """Change the bytes of the first block. All checksums stay valid."""
    path = directory / f"{FORGED}.distances"
    table = DistanceReader(path.read_bytes())
    longest, cells = map(list, zip(*map(table.entry, range(table.blocks)), strict=True))
    cells[0], longest[0] = change(cells[0]), (longest[0][0], longest[0][1] + longer)
    payloads = [sealed(zstandard.compress(each), block) for block, each in enumerate(cells)]
    blocks = Blocks(np.array(longest, LONGEST), np.array(list(map(len, payloads))), b"".join(payloads))

    def write(digest):
        tally = DistanceTally(*table.counts, *table.stored_counts, table.digest, digest)
        with open(path, "wb") as stream:
            write_distance_table(stream, dbgen.Rules.ENGLISH, Slice.parse(FORGED), [tally, blocks])

    write(table.distance_digest)
    if digest_too:
        write(DistanceReader(path.read_bytes()).recount_distances())


def _one_move_later(cells):
    return cells.replace(b"\x08", b"\x09", 1)


@pytest.mark.parametrize(
    ("forgery", "reason"),
    [
        ({"change": _one_move_later, "digest_too": False}, "do not match its counts"),
        ({"change": lambda cells: cells.replace(b"\x08", b"\x00", 1)}, "do not match its counts"),
        ({"change": lambda cells: cells[1:]}, "wrong size"),
        ({"change": _one_move_later}, "not the best of its moves"),
        ({"change": bytes, "longer": 2}, "misstates the longest"),
    ],
)
def test_each_kind_of_wrong_table_is_found_without_a_reference(three, forgery, reason):
    _forge(three, **forgery)
    with mock.patch("dbgen.store.reference._distance_references", dict):
        found = dbgen.verify(three, deep=True, sample=None)
    assert reason in {error.path.name: error.reason for error in found.damaged}[f"{FORGED}.distances"]
    assert f"{FORGED}.distances" in dbgen.build(three, 3, distances=3) and dbgen.verify(three).ok


def test_the_reference_finds_a_wrong_distance_at_once(three):
    _forge(three, _one_move_later)
    (error,) = dbgen.verify(three).damaged
    assert "reference" in error.reason


def test_the_deep_check_takes_a_sample_or_everything(cli, three):
    everything = sum(each.positions for each in slices_up_to(3))
    found = json.loads(cli("verify", "--deep", "--sample", "all", "--json", "--db", three).out)
    assert (found["ok"], found["tables"], found["consistent_distances"]) == (True, 32, everything)
    assert 1000 <= dbgen.verify(three, deep=True, sample=20_000).consistent_distances < everything
    os.remove(three / "0m1k-0m1k.distances")
    assert f"{FORGED}.distances" in dbgen.verify(three, deep=True, sample=None).unchecked


def test_a_build_refuses_distances_that_contradict_the_values(tmp_path):
    """The values of the other rules, under these rules' name."""
    dbgen.build(tmp_path, 3, rules="crown-and-continue")
    for path in tmp_path.glob("*.table"):
        data = path.read_bytes()
        path.write_bytes(sealed(data[:10] + b"\0" + data[11:124]) + data[128:])
    with mock.patch("dbgen.store.reference._references", dict), pytest.raises(dbgen.DamagedTableError, match="differ"):
        dbgen.build(tmp_path, 3, distances=3)


def test_memory_threads_steps_and_interruptions_change_no_byte(tables, distance_tables, tmp_path):
    run, counter, solved = DistanceTileTask.run, itertools.count(1), []

    def interrupting(task, context):
        if next(counter) % 25 == 0:
            raise KeyboardInterrupt
        positions_added = run(task, context)
        solved.append(task.tile)
        return positions_added

    directory = copy_tables(tables, tmp_path / "tables", 4)
    finely = mock.patch("dbgen.builder.run.preferred_distance_cut", lambda pieces: Cut(pieces, 1 << 15))
    with squeezed(0), finely:
        assert len(dbgen.build(directory, 4, distances=3, threads=3)) == 16
        with mock.patch.object(DistanceTileTask, "run", interrupting):
            for _ in range(50):
                try:
                    dbgen.build(directory, 4, distances=4, threads=1)
                    break
                except KeyboardInterrupt:
                    dbgen.build(directory, 4)
    assert len(set(solved)) == len(solved) > 50
    assert _contents(directory) == _contents(distance_tables) and not list(directory.glob("building-*"))


@pytest.mark.parametrize("longest", [254, 255, 294])
def test_a_working_file_keeps_distances_that_no_byte_holds(tmp_path, longest):
    workspace, (band,) = DistanceWorkspace(tmp_path, dbgen.Rules.ENGLISH), Cut(2, 1 << 20).bands(Material(0, 1))
    tile, plies = Tile(band, band, distances=True), np.arange(1, longest + 1)
    scores = np.resize([0, NO_MOVE, *np.where(plies % 2, MATE - plies, plies - MATE)], 1024).astype(np.int16)
    workspace.prepare()
    workspace.write_planes(tile, Span(scores.view(np.uint32)), Arena(0))
    assert np.array_equal(saved_planes(workspace, tile).array.view(np.int16), scores)


def test_a_dry_run_counts_them_and_writes_nothing(cli, small):
    needs = json.loads(cli("build", "--pieces", 4, "--distances", 3, "--dry-run", "--json", "--db", small).out)
    assert (needs["slices"], needs["positions"]) == (16, sum(each.positions for each in slices_up_to(3)))
    assert _contents(small) == {}
    with pytest.raises(dbgen.ResourceError, match="memory"):
        dbgen.build(small, 7, distances=7, memory="600M")


def test_stats_keeps_its_rows_and_lists_these_apart(cli, three, small):
    assert len(cli("stats", "--json", "--db", three).out.splitlines()) == 16
    header, first, *others = cli("stats", "--distances", "--csv", "--db", three).out.splitlines()
    assert "longest_win,longest_loss" in header and first.startswith("0,1,0,1,992,11,10,") and len(others) == 15
    assert cli("stats", "--distances", "--db", three).out.splitlines()[-1].split()[2] == "61"
    assert "--distances" in cli("stats", "--distances", "--db", small).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pieces", 3, "--distances", 4], "between 2 and 3"),
        (["--pieces", 3, "--distances", 0], "between 2 and 3"),
        (["--pieces", 3, "--partial", 4, "--distances", 4], "between 2 and 3"),
        (["--distances", 3], "how many pieces"),
        (["--pieces", 3, "--distances", 3, "--scheduler", "nowhere", "--dry-run"], "one machine"),
    ],
)
def test_bad_requests_are_refused(cli, tmp_path, arguments, message):
    outcome = cli("build", *arguments, "--db", tmp_path)
    assert outcome.status == 2 and message in outcome.err and not list(tmp_path.iterdir())


def test_python_refuses_a_scheduler_too(tmp_path):
    with pytest.raises(solver.InputError, match="one machine"):
        dbgen.build(tmp_path, 3, distances=3, scheduler=object())

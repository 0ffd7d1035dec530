"""A book is a proof of its own: it passes only if it is true and whole, and only then is it published."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import solver
from solver import CertificateError, publishing
from solver.book.coverage import Coverage
from solver.book.entries import columns_of, entries_from, ranks_of
from solver.book.index import Index
from solver.book.log import Log
from solver.certificate.closure import EntryChecker
from solver.position import from_movers_frame, in_movers_frame
from solver.probe.database import blocks_of
from solver.proved.outline import entries_of
from tests.campaigns.support import DRAW, EIGHT, HENNIGAN, LOSS, WIN, run
from tests.reference.closure import follows

ROOT, ROOTS = Path(__file__).parents[2], [WIN, DRAW, LOSS, HENNIGAN]


@pytest.fixture(scope="module")
def settled(db, tmp_path_factory):
    run(directory := tmp_path_factory.mktemp("settled"), db, ROOTS, max_pieces=4)
    return directory


@pytest.fixture
def directory(settled, tmp_path):
    return shutil.copytree(settled, tmp_path / "campaign")


def _check(directory, db, *positions, **options):
    return solver.open_campaign(directory, db).check(positions or None, **{"memory": "64M"} | options)


def _entries(directory):
    log = Log(directory / "book")
    return np.concatenate([log.read(frame) for frame in log.scan()])


def _replace(directory, entries):
    (directory / "book").unlink()
    Log(directory / "book").append(entries)


def _add_false_hold(directory, db):
    won = solver.Position.from_fen("B:W29,30:B9,10,11,12")
    assert db.probe(won) == "win"
    (log := Log(directory / "book")).scan()
    log.append(entries_from([(*in_movers_frame(won), 5)]))


@pytest.mark.parametrize(("threads", "memory"), [(1, "1M"), (2, "1G")])
def test_it_gives_the_values_of_larger_tables(settled, db, threads, memory):
    assert _check(settled, db, threads=threads, memory=memory) == {root: db.probe(root) for root in ROOTS}
    assert _check(settled, db, EIGHT) == {EIGHT: "unknown"}


def test_an_entry_that_is_turned_into_its_opposite_is_refused(directory, db):
    entries, generator = _entries(directory), np.random.default_rng(3)
    for kind in (ranks_of(entries) > 0, ranks_of(entries) == 0):
        for index in generator.choice(np.flatnonzero(kind), 5):
            changed = entries.copy()
            columns_of(changed)[index, 3] = 5 if ranks_of(entries)[index] else 5 + 16 * 1000
            _replace(directory, changed)
            with pytest.raises(CertificateError, match="does not follow"):
                _check(directory, db)


def test_whatever_passes_without_some_entries_is_still_true(directory, db):
    entries, generator, refusals = _entries(directory), np.random.default_rng(4), 0
    for _ in range(10):
        _replace(directory, np.delete(entries, generator.choice(len(entries), 2), axis=0))
        try:
            assert _check(directory, db) == {root: db.probe(root) for root in ROOTS}
        except CertificateError:
            refusals += 1
    assert refusals > 2


@pytest.mark.parametrize("in_the_book", [0.0, 0.5, 1.0])
def test_exactly_those_holds_pass_that_follow_by_plain_recursion(settled, db, in_the_book):
    """A tenth are left out, and the rest lie in the book or in the index of newer ones. Wins support no hold."""
    entries, generator, blocks = _entries(settled), np.random.default_rng(5), blocks_of(db)
    kept = entries[generator.random(len(entries)) < 0.9]
    is_old = generator.random(len(kept)) < in_the_book
    booked = {
        from_movers_frame(tuple(masks), black_to_move)
        for masks in columns_of(kept[ranks_of(kept) == 0])[:, :3].tolist()
        for black_to_move in (True, False)
    }
    claims = generator.choice(entries, 500)
    columns_of(claims)[:, 3] = 5
    checker = EntryChecker(blocks, Coverage.of(blocks, 4), 1)
    passed = checker.passing(claims, Index.of(kept[is_old]), Index.of(kept[~is_old])).tolist()
    positions = [from_movers_frame(tuple(masks), True) for masks in columns_of(claims)[:, :3].tolist()]
    assert passed == [follows(each, booked, db, 4) for each in positions] and 50 < sum(passed) < 450


def test_a_win_may_not_go_round_in_circles(directory, db):
    entries = _entries(directory)
    columns_of(entries)[ranks_of(entries) > 0, 3] = 5 + 16 * 7
    assert all(
        db.probe(from_movers_frame(tuple(masks), True)) == "win"
        for masks in columns_of(entries[ranks_of(entries) > 0])[:50, :3].tolist()
    )
    _replace(directory, entries)
    with pytest.raises(CertificateError, match="does not follow"):
        _check(directory, db)


@pytest.mark.parametrize("row", [(1, 1, 0, 5), (0, 0, 0, 5), (1, 1 << 20, 2, 5), (1, 1 << 20, 0, 16)])
def test_what_is_no_entry_is_refused(directory, db, row):
    _replace(directory, np.concatenate([_entries(directory), entries_from([row])]))
    with pytest.raises(CertificateError, match="no position"):
        _check(directory, db)


def test_a_book_that_is_damaged_or_gone_proves_nothing(directory, db):
    content = bytearray((directory / "book").read_bytes())
    content[-5] ^= 1
    (directory / "book").write_bytes(content)
    with pytest.raises(CertificateError, match="damaged"):
        _check(directory, db)
    (directory / "book").unlink()
    with pytest.raises(CertificateError, match="as the campaign says"):
        _check(directory, db)


def test_the_command(directory, db, cli, tables, tmp_path, monkeypatch):
    monkeypatch.setenv("CROWNHEAD_DB", str(tables))
    facts = json.loads(cli("check", directory, "--json").out)
    assert facts["roots"] == [{"fen": root.fen, "result": db.probe(root)} for root in ROOTS]
    assert cli("check", directory, "--fen", WIN.fen, "--memory", "1G").out.count("Proved: ") == 1
    assert cli("check", directory, "--fen", EIGHT.fen).status == 1
    assert (
        cli("check", directory, "--show").status == cli("check", directory, "--rules", "crown-and-continue").status == 2
    )
    assert cli("check", directory, "--db", tmp_path / "none").status == 3
    assert cli("check", Path(__file__).with_name("version3") / "campaign").status == 2
    _add_false_hold(directory, db)
    assert (outcome := cli("check", directory)).status == 1 and "Proved" not in outcome.out


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """In which nothing is published, and the roots are the ballots."""
    for name in ("data/opening_results.csv", "solver/ballots/proved.csv"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text((ROOT / name).read_text().partition("\n")[0] + "\n")
    (tmp_path / "solver" / "proved" / "outlines").mkdir(parents=True)
    monkeypatch.setattr(publishing, "_opening_ballots", lambda: dict.fromkeys(ROOTS))
    return tmp_path


def test_a_books_outline_leaves_out_what_the_others_have(db, checkout, monkeypatch):
    monkeypatch.setattr(publishing, "_SHARE_OF_A_BOOK", 1.0)
    directory, parts = checkout / "campaign", []
    for name, roots in (("first", ROOTS[:-1]), ("second", ROOTS[-1:])):
        run(directory, db, roots, max_pieces=4)
        parts += entries_of(publishing.publish_book(directory, db, name, {}, checkout)).tolist()
    assert sorted(parts) == sorted(_entries(directory).tolist())


def test_a_book_is_published_as_it_grows(db, checkout, tmp_path, monkeypatch):
    run(directory := tmp_path / "campaign", db, ROOTS[:-1], max_pieces=4)
    later, checked, passing = ROOTS[-1], [], EntryChecker.passing
    monkeypatch.setattr(EntryChecker, "passing", lambda *given: checked.append(len(given[1])) or passing(*given))

    def publish(campaign=directory):
        checked.clear()
        outline = publishing.publish_book(campaign, db, "deck", {}, checkout)
        rows = list(csv.DictReader((checkout / "data" / "opening_results.csv").read_text().splitlines()))
        assert [(row["fen"], row["result"]) for row in rows] == [
            (root.fen, db.probe(root)) for root, _ in outline.claims
        ]
        assert {(row["proof"], row["tables"]) for row in rows} == {("book", "--pieces 4")}
        return len(rows), sum(checked)

    assert publish() == (3, before := len(_entries(directory)))
    run(directory, db, [later], max_pieces=4)
    assert publish() == (4, len(_entries(directory)) - before) != (4, 0)
    _replace(directory, _entries(directory))
    assert publish() == (4, len(_entries(directory)))
    run(tmp_path / "lesser", db, [later], max_pieces=4)
    with pytest.raises(solver.InputError, match="another name"):
        publish(tmp_path / "lesser")
    _add_false_hold(directory, db)
    with pytest.raises(CertificateError):
        publish()


@pytest.fixture
def resting(db, checkout, monkeypatch):
    """A campaign that has taken the upper part of another's published book, and then proved one more root."""
    monkeypatch.setattr(publishing, "_SHARE_OF_A_BOOK", 0.2)
    run(checkout / "first", db, ROOTS[:-1], max_pieces=4)
    outline = publishing.publish_book(checkout / "first", db, "first", {}, checkout)
    solver.open_campaign(directory := checkout / "second", db).close()
    assert [publishing.take_published(directory, checkout) for _ in range(2)] == [outline.positions, 0]
    run(directory, db, ROOTS[-1:], max_pieces=4)
    return directory


def test_a_book_that_rests_on_published_outlines_is_recorded_so(db, checkout, resting):
    entries, blocks = _entries(resting), blocks_of(db)
    unsupported = (~EntryChecker(blocks, Coverage.of(blocks, 4), 1).passing(entries, Index.of(entries))).sum()
    for _ in range(2):
        outline = publishing.publish_book(resting, db, "second", {}, checkout)
        assert [(root, result) for root, result in outline.claims] == [(ROOTS[-1], db.probe(ROOTS[-1]))]
        rows = csv.DictReader((checkout / "data" / "opening_results.csv").read_text().splitlines())
        assert {row["outline"]: int(row["given"]) for row in rows} == {"first": 0, "second": unsupported}
    assert unsupported > 0


def test_it_passes_no_check_that_lacks_those_outlines(db, checkout, resting):
    with pytest.raises(CertificateError):
        _check(resting, db)
    (checkout / "solver" / "proved" / "outlines" / "first.outline").unlink()
    with pytest.raises(CertificateError):
        publishing.publish_book(resting, db, "second", {}, checkout)


@pytest.mark.parametrize("is_win", [False, True])
def test_the_opposite_of_a_published_entry_does_not_pass(db, checkout, resting, is_win):
    published = entries_of(solver.Outline.load(checkout / "solver" / "proved" / "outlines" / "first.outline"))
    *position, _ = columns_of(published[(ranks_of(published) > 0) == is_win])[0].tolist()
    (log := Log(resting / "book")).scan()
    log.append(entries_from([(*position, 5 if is_win else 5 | 1000 << 4)]))
    with pytest.raises(CertificateError):
        publishing.publish_book(resting, db, "second", {}, checkout)

"""A campaign's proofs as certificates: of several roots, after others, and in parts."""

import json
import shutil

import numpy as np
import pytest

import solver
from dbgen.index.material import Slice
from dbgen.index.sampling import random_positions
from solver import Position, Result
from solver.book.book import Book, memory_for
from solver.book.entries import entries_from
from solver.book.log import Log
from solver.campaign.export import Export
from solver.certificate import assembly
from solver.memory import SearchShares
from solver.proved.certified import ProofLookup
from tests.campaigns.support import DRAW, FIRST_POSITION, HENNIGAN, LOSS, WIN, files_of, run
from tests.proofs import stranger

ROOTS = {"win": FIRST_POSITION, "draw": DRAW, "at-most-draw": Position.from_fen("W:W31,32:B1,2,3")}


@pytest.fixture(scope="module")
def campaigns(db, partial_db, tmp_path_factory):
    """By claim: the directory, and its tables."""
    made = {}
    for claim, root in ROOTS.items():
        directory, tables = tmp_path_factory.mktemp("campaign"), partial_db if claim == "at-most-draw" else db
        options = {"max_pieces": root.pieces - 2} if tables is db else {"holds": "black"}
        assert run(directory, tables, [root], **options).result == claim
        made[claim] = directory, tables
    return made


def _facts(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_all_takes_every_root_that_has_anything_proved(cli, db, tables, tmp_path):
    def export(*words):
        return cli("export", tmp_path / "c", path, "--db", tables, "--all", *words)

    path = tmp_path / "all.proof"
    run(tmp_path / "c", db, [Position.start()], 1, max_pieces=4)
    assert export().status == 2 and "nothing is proved" in export().err
    run(tmp_path / "c", db, [WIN, LOSS], max_pieces=4)
    run(tmp_path / "c", db, [DRAW], max_pieces=4, holds="white")
    for words in (("--fen", WIN.fen), ("--parts",)):
        assert export(*words).status == 2 and not path.exists()
    results = {WIN: "win", LOSS: "loss", DRAW: "at-most-draw"}
    roots = [{"fen": root.fen, "result": result} for root, result in results.items()]
    assert _facts(export("--json"))["roots"] == _facts(cli("check", path, "--db", tables, "--json"))["roots"] == roots
    assert stranger.check(path, db) == "win"
    assert {root: solver.explain(path, db, position=root).result for root in results} == results
    assert _facts(cli("import", tmp_path / "again", path, "--db", tables, "--json"))["roots"] == 3


def test_a_certificate_after_another_repeats_nothing_and_needs_it(cli, db, tables, tmp_path):
    def export(name, fen, *words):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return _facts(cli("export", tmp_path / "c", tmp_path / name, "--fen", fen, "--db", tables, "--json", *words))

    def check(path, *words):
        return cli("check", path, "--db", tables, "--json", *words)

    below = HENNIGAN.play(run(tmp_path / "c", db, [HENNIGAN], max_pieces=5).line[0])
    first, second = tmp_path / "one" / "first.proof", tmp_path / "two" / "second.proof"
    alone, earlier = export("alone", HENNIGAN.fen), export("one/first.proof", below.fen)
    later = export("two/second.proof", HENNIGAN.fen, "--after", first)
    assert later["result"] == "draw" and later["positions"] < alone["positions"] - earlier["positions"] // 2
    assert _facts(check(second, "--after", first))["result"] == stranger.check(second, db, [first]) == "draw"
    for words in ((), ("--after", tmp_path / "alone")):
        assert (outcome := check(second, *words)).status == 2 and "rests on" in outcome.err
    assert cli("import", tmp_path / "new", second, "--db", tables).status == 2
    assert _facts(cli("import", tmp_path / "new", second, first, "--db", tables, "--json"))["roots"] == 2
    shutil.copy(first, second.parent)
    assert _facts(check(second))["result"] == solver.explain(second, db).result == "draw"
    stored = first.read_bytes()
    assert cli("export", tmp_path / "c", first, "--db", tables, "--after", first).status == 2
    assert first.read_bytes() == stored


@pytest.mark.parametrize("claim", ROOTS)
def test_parts_of_any_size_pass_both_checkers(campaigns, claim, tmp_path):
    (directory, tables), root, counts = campaigns[claim], ROOTS[claim], []
    for size in (3000 if claim == "win" else 300, None):
        with solver.open_campaign(directory, tables) as campaign:
            saved = campaign.export_in_parts(tmp_path / "parts", part_size=size, memory="64M")
        assert solver.check(saved.path, tables, position=root).claim == stranger.check(saved.path, tables) == claim
        assert ProofLookup(saved.path, tables).find(root).result == claim
        assert len(list(saved.path.iterdir())) == 1 + len(saved.parts)
        counts.append(len(saved.parts))
    # In the partial tables, there are no positions to be divided.
    assert counts[1] == len(stranger.GOALS[claim]) and (counts[0] > counts[1]) == (claim != "at-most-draw")


def test_one_file_where_it_fits_and_else_parts(campaigns, cli, tables, tmp_path, monkeypatch):
    def too_large(*_):
        raise solver.ResourceError("a strategy needs more memory")

    arguments = "export", campaigns["draw"][0], "--db", tables, "--json"
    assert _facts(cli(*arguments, tmp_path / "one"))["parts"] is None and (tmp_path / "one").is_file()
    assert _facts(cli(*arguments, tmp_path / "asked", "--parts"))["parts"] == 2
    monkeypatch.setattr(Export, "whole", too_large)
    outcome = cli(*arguments, tmp_path / "many")
    assert _facts(outcome)["parts"] == 2 and "in parts" in outcome.err
    outcome = cli(*arguments, tmp_path / "one")
    assert outcome.status == 2 and "needs a directory" in outcome.err and (tmp_path / "one").is_file()
    for name in ("one", "asked", "many"):
        assert _facts(cli("check", tmp_path / name, "--db", tables, "--json"))["result"] == "draw"


@pytest.mark.parametrize("claim", ["win", "draw"])
def test_parts_whose_book_is_gone_are_proved_again(campaigns, db, claim, tmp_path):
    (shutil.copytree(campaigns[claim][0], tmp_path / "campaign") / "book").unlink()
    with solver.open_campaign(tmp_path / "campaign", db) as campaign:
        assert stranger.check(campaign.export_in_parts(tmp_path / "parts", memory="16M").path, db) == claim


def test_two_exports_into_one_directory_do_not_destroy_each_other(campaigns, cli, db, tables, tmp_path, monkeypatch):
    def export():
        return cli("export", campaigns["draw"][0], tmp_path / "parts", "--db", tables, "--parts")

    def check_beside_a_rival(*given, **options):
        monkeypatch.setattr(assembly, "check", solver.check)
        rivals.append(export())
        return solver.check(*given, **options)

    rivals = []
    monkeypatch.setattr(assembly, "check", check_beside_a_rival)
    assert export().status == 0 and rivals[0].status == 1 and "is being written" in rivals[0].err
    assert solver.check(tmp_path / "parts", db).claim is Result.DRAW


@pytest.mark.parametrize("step", ["check", "write_manifest"])
def test_an_interrupted_export_leaves_one_whole_certificate(campaigns, db, tmp_path, monkeypatch, step):
    def export(claim, directory):
        with solver.open_campaign(campaigns[claim][0], db) as campaign:
            return campaign.export_in_parts(tmp_path / directory, memory="16M").path

    def interrupted(*given, **options):
        finish(*given, **options)
        raise KeyboardInterrupt

    finish = getattr(assembly, step)
    expected = files_of(export("draw" if step == "check" else "win", "expected"))
    export("draw", "parts")
    monkeypatch.setattr(assembly, step, interrupted)
    for directory in ("parts", "new"):
        with pytest.raises(KeyboardInterrupt):
            export("win", directory)
    assert files_of(tmp_path / "parts") == expected and (tmp_path / "new").exists() == (step != "check")


def test_the_walk_has_the_memory_that_the_book_does_not_need():
    halves, tight = (SearchShares.for_an_export(16 << 30, None, needs) for needs in (None, 3 << 30))
    assert tight.book == 3 << 30 and tight.book + tight.certificate == halves.book + halves.certificate
    assert SearchShares.for_an_export(16 << 30, None, 12 << 30) == halves
    log, generator = Log(), np.random.default_rng(0)
    own, other, kings = random_positions(Slice.parse("5m1k-4m1k"), 200_000, generator)
    log.append(np.unique(entries_from(np.column_stack([own, other, kings, np.ones_like(own)])), axis=0))
    book = Book(log, memory_for(log))
    assert book.evictions == 0 and book.index.filling.entries == book.entries > 199_000

"""An outline keeps the top of a checked proof, and leads a search to it again without being believed."""

import csv
import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import solver
from solver import publishing
from solver.book.entries import columns_of, entries_from, ranks_of
from solver.position import from_movers_frame
from solver.proved.outline import entries_of, upper_part
from solver.proved.published import Published

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def endings(db):
    """Proved on 4-piece tables, so that the 6-piece ones judge every position."""
    found = {}
    for position in map(solver.Position.from_fen, (row["fen"] for row in _rows(ROOT / "data" / "book_problems.csv"))):
        if position.pieces == 6 and (value := db.probe(position)) not in found:
            proof = solver.prove(position, db, threads=1, memory="64M", max_pieces=4, nodes=100_000)
            if proof.result.exact and proof.certificate.positions > 1000:
                found[value] = proof.certificate
        if {"win", "draw"} <= set(found):
            return found
    raise AssertionError("the problems have no large proof")


def _rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("value", ["win", "draw"])
def test_all_that_an_outline_says_agrees_with_larger_tables(db, endings, value, tmp_path):
    solver.outline(endings[value], db, share=1.0).save(tmp_path / "a.outline")
    outline = solver.Outline.load(tmp_path / "a.outline")
    assert outline.claims == endings[value].claims
    source, answered = Published([outline], {}), 0
    for masks in columns_of(entries_of(outline))[:150, :3].tolist():
        entry = from_movers_frame(tuple(masks), True)
        assert source.find(entry).result != "unknown"
        for position in (entry, *map(entry.play, entry.legal_moves())):
            finding = source.find(position)
            assert finding.result.allows(db.probe(position)) and source.value(position) == finding.result.exact
            if finding.move:
                answered += 1
                assert db.probe(position.play(finding.move)) != "win"
    assert answered or value == "win"
    assert (ranks_of(entries_of(outline)) > 0).all() == (value == "win")


def test_it_is_a_small_share_of_the_proof(db, endings):
    whole, top = (solver.outline(endings["draw"], db, share=share).positions for share in (1.0, None))
    assert 0 < top < whole


def test_of_too_many_with_the_highest_worth_those_with_most_pieces_stay(endings):
    def entry(men, shift, worth):
        return (2**men - 1) << shift, (2**men - 1) << 20, 0, worth

    rows = [entry(men, shift, worth) for men, worth in ((4, 15), (5, 15), (6, 15), (7, 14)) for shift in range(5)]
    for share, sizes in ((1.0, [4, 5, 6, 7]), (0.75, [4, 5, 6]), (0.6, [5, 6]), (0.01, [6])):
        batches = entries_from(rows[:7]), entries_from(rows[7:])
        outline = upper_part(endings["draw"].claims, solver.Rules.ENGLISH, batches, share)
        kept = sorted(map(tuple, columns_of(entries_of(outline)).tolist()))
        assert kept == sorted(row for row in rows if row[0].bit_count() in sizes)


@pytest.mark.parametrize("value", ["win", "draw"])
def test_a_proof_is_found_again_along_it(cli, tables, db, endings, value, tmp_path):
    solver.outline(endings[value], db, share=1.0).save(path := tmp_path / "a.outline")
    options = "--db", tables, "--max-pieces", 4, "--threads", 1, "--nodes", "5M", "--memory", "600M", "--json"
    guided = json.loads(cli("prove", "--campaign", tmp_path / "guided", "--outline", path, *options).out)
    assert (guided["fen"], guided["result"]) == (endings[value].position.fen, value)
    exported = cli("export", tmp_path / "guided", path, "--outline", "--db", tables, "--json")
    assert json.loads(exported.out)["positions"] == solver.Outline.load(path).positions > 0


def test_the_search_takes_whichever_defence_the_outline_has(db, tmp_path):
    root, options = solver.Position.from_fen("B:W21,26,29:B2,5,10"), {"threads": 1, "memory": "64M", "max_pieces": 5}
    proofs = {
        move: solver.prove(root.play(move), db, holds="black", nodes=10**6, **options) for move in root.legal_moves()
    }
    holding = {move: proof.certificate for move, proof in proofs.items() if proof.result == "at-most-draw"}
    followed = []
    for move, certificate in holding.items():
        claims = (solver.Claim(root, solver.Result.AT_LEAST_DRAW),)
        outline = replace(solver.outline(certificate, db, share=1.0), claims=claims)
        with solver.open_campaign(tmp_path / str(move), db) as campaign:
            followed.append(campaign.run(outline=outline, nodes=10**7, **options).line[0] == move)
    assert sum(followed) > 2, "it leaves an outline only for a far cheaper defence"


def test_a_false_outline_is_not_believed(db, endings, tmp_path):
    root = endings["win"].position
    forged = replace(solver.outline(endings["win"], db), claims=(solver.Claim(root, solver.Result.DRAW),))
    entries_of(forged)[:, 1] &= 0xF_FFFF_FFFF  # its wins become holds
    with solver.open_campaign(tmp_path / "c", db) as campaign:
        assert campaign.run(outline=forged, threads=1, memory="64M", max_pieces=4, nodes=5_000_000).result == "win"


def test_a_damaged_or_later_outline_is_refused(db, endings, tmp_path):
    solver.outline(endings["draw"], db).save(path := tmp_path / "a.outline")
    data = path.read_bytes()

    def resealed(content):
        return content + hashlib.sha256(content).digest()

    for changed, error, cause in (
        (data[:-1], solver.InputError, "checksum"),
        (b"", solver.InputError, "no outline"),
        (resealed(data[:-40]), solver.InputError, "malformed"),
        (resealed(data[:-32].replace(b"entries ", b"entries 99999")), solver.InputError, "more than"),
        (resealed(data[:-32].replace(b"root draw", b"root unknown")), solver.InputError, "claims nothing"),
        (resealed(data[:-32].replace(b"outline 1", b"outline 2")), solver.UnsupportedFormatError, "later"),
    ):
        path.write_bytes(changed)
        with pytest.raises(error, match=cause):
            solver.Outline.load(path)
    with pytest.raises(solver.InputError, match="cannot read"):
        solver.Outline.load(tmp_path / "absent")


def test_only_what_passes_is_published(db, endings, tmp_path):
    for name in ("data/opening_results.csv", "solver/ballots/proved.csv"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (outlines := tmp_path / "solver" / "proved" / "outlines").mkdir(parents=True)
    endings["draw"].save(path := tmp_path / "a.proof")
    content = path.read_bytes()[:-32].replace(b"root draw", b"root win")
    (tmp_path / "false.proof").write_bytes(content + hashlib.sha256(content).digest())
    with pytest.raises(solver.CertificateError):
        publishing.publish(tmp_path / "false.proof", db, "false", {}, tmp_path)
    publishing.publish(path, db, "true", {"nodes": "7"}, tmp_path)
    assert [each.name for each in outlines.iterdir()] == ["true.outline"]
    *before, row = _rows(tmp_path / "data" / "opening_results.csv")
    assert before == _rows(ROOT / "data" / "opening_results.csv")
    assert (row["result"], row["nodes"], row["sha256"]) == ("draw", "7", hashlib.sha256(path.read_bytes()).hexdigest())
    assert row["tables"] == "--pieces 4"

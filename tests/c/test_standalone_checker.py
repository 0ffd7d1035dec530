"""`check.c` passes true certificates and tables, and refuses forged ones."""

import hashlib
import random
import re
import shutil
import struct
import subprocess
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import zstandard

import dbgen
import solver
from dbgen.index.material import Slice
from tests.c.support import positions_of
from tests.reference.table_reader import DRAW, LOSS, WIN, TableReader
from tests.tables.made_up import made_up_table, zstd_payload
from tests.tables.support import copy_tables, flip

SOURCE = Path(solver.get_include(), "check.c")
TESTS = Path(__file__).parents[1]
ALONE = {"threads": 1, "memory": "200M", "nodes": 10**7}
FIRST_POSITION, DRAWN, EIGHT = "W:WK19,K23:B12,K28", "B:W29,30,K24:B22,23,27", "B:W8,15,30,32:B2,7,19,22"
CLAIMS = {"win": {1}, "loss": {-1}, "draw": {0}, "at-least-draw": {0, 1}, "at-most-draw": {-1, 0}}
# The tables' fixture, the position, the options of `prove`, and the claim.
PROOFS = {
    "win": ("tables", FIRST_POSITION, {"max_pieces": 3}, "win"),
    "loss": ("tables", "B:WK14,K15:BK1", {"max_pieces": 2}, "loss"),
    "draw": ("tables", DRAWN, {"max_pieces": 5}, "draw"),
    "eight pieces": ("tables", EIGHT, {}, "draw"),
    "other side holds": ("tables", EIGHT, {"holds": "white"}, "at-most-draw"),
    "no tables": ("tables", "B:WK32:BK1", {"max_pieces": 0}, "draw"),
    "partial": ("partial_tables", "B:W18,23,30:B6,10,11,14", {"holds": "black"}, "at-least-draw"),
    "crown-and-continue": ("continue_tables", "B:W26,27:B22", {"max_pieces": 0}, "win"),
    "crown-and-continue, longer": ("continue_tables", DRAWN, {"max_pieces": 4}, "draw"),
}


@pytest.fixture(scope="module")
def builds(programs):
    sanitizers = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    flags = {"plain": ("-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"), "safe": ("-O1", *sanitizers)}
    compilers = [
        subprocess.Popen(["cc", "-std=c11", *words, SOURCE, "-o", programs / f"check-{name}", "-pthread", "-lzstd"])
        for name, words in flags.items()
    ]
    assert [compiler.wait(600) for compiler in compilers] == [0, 0]
    return programs


def _runner(program):
    def run(*words):
        """The sanitizers also exit with 1, so a refusal must be the one line that the checker writes."""
        done = subprocess.run([program, *words], capture_output=True, text=True, errors="replace", timeout=600)
        if done.returncode == 1:
            assert re.fullmatch(r"refused: .*\n", done.stderr) and not done.stdout, done.stderr
        else:
            assert (done.returncode, done.stderr[:6]) in ((0, ""), (2, "usage:")), done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def check(builds):
    return _runner(builds / "check-plain")


@pytest.fixture(scope="module")
def sanitized(builds):
    return _runner(builds / "check-safe")


@pytest.fixture(scope="module")
def proof(request, tmp_path_factory):
    """Gives the tables and the certificate of one of PROOFS."""
    folder = tmp_path_factory.mktemp("proofs")

    def make(name):
        fixture, fen, options, _ = PROOFS[name]
        directory, path = request.getfixturevalue(fixture), folder / name
        if not path.exists():
            with solver.open_database(directory) as database:
                solver.prove(fen, database, **ALONE, **options).certificate.save(path)
        return directory, path

    return make


@pytest.fixture(scope="module")
def chain(tables, tmp_path_factory):
    """`left` and `right` overlap but rest on nothing. `both` rests on them, and `last` on `both` alone."""
    folder = tmp_path_factory.mktemp("chain")
    won, drawn = map(solver.Position.from_fen, (FIRST_POSITION, "B:WK19,K23:B12,K28"))
    child = drawn.play("28-32")
    paths = {name: folder / f"{name}.proof" for name in ("left", "right", "both", "last")}
    with solver.open_database(tables) as database, solver.open_campaign(folder / "campaign", database) as campaign:
        for root in (won, drawn, child):
            campaign.add(root)
        campaign.run(threads=1, memory="300M", nodes=10**7, max_pieces=3)
        campaign.export(won).save(paths["left"])
        campaign.export(child, others=[won]).save(paths["right"])
        campaign.export(drawn, others=[won], after=[paths["left"], paths["right"]]).save(paths["both"])
        campaign.export(won, others=[drawn, child], after=[paths["both"]]).save(paths["last"])
    return paths


@pytest.fixture(scope="module")
def small(tables, tmp_path_factory):
    """Full tables of up to 3 pieces."""
    return copy_tables(tables, tmp_path_factory.mktemp("small") / "tables", 3)


def _body(path):
    return path.read_bytes()[:-32]


def _save(path, body):
    path.write_bytes(body + hashlib.sha256(body).digest())
    return path


def _lines_and_code(body):
    end = re.search(rb"\nwalk .*\n", body).end()
    return body[:end], body[end:]


def _by_hand(path, roots, table_paths=(), walk="0 0 10", code=bytes(6)):
    named = [f"table {each.stem} {struct.unpack_from('<Q', each.read_bytes(), 88)[0]:016x}" for each in table_paths]
    lines = ["crownhead certificate 3", "rules english", *named, *(f"root {root}" for root in roots), f"walk {walk}\n"]
    return _save(path, "\n".join(lines).encode() + code)


def _python_passes(path, directory):
    with solver.open_database(directory, cache="8M") as database, suppress(solver.CrownheadError):
        return bool(solver.check(path, database, threads=1))
    return False


def _fen(black, white, kings, black_to_move=True):
    def squares(mask):
        return ",".join("K" * (kings >> n & 1) + str(n + 1) for n in range(32) if mask >> n & 1)

    return f"{'B' if black_to_move else 'W'}:W{squares(white)}:B{squares(black)}"


def _value(database, fen):
    return {solver.Value.WIN: 1, solver.Value.DRAW: 0, solver.Value.LOSS: -1}[database.probe(fen)]


def _sealed(data, number=0):
    return bytes(data) + zlib.crc32(data, number).to_bytes(4, "little")


def _with_block(data, block, code, payload):
    """A table of one page with that block replaced, all checksums made good, and the digest too if it can be read."""
    reader = TableReader(data)
    entries = [(code, payload) if each == block else reader.entry(each) for each in range(reader.blocks)]
    codes, payloads = zip(*entries, *[(0, b"")] * (128 - reader.blocks), strict=True)
    page, rest = _sealed(struct.pack("<Q128B128H", 524, *codes, *map(len, payloads))), b"".join(payloads)
    header = bytearray(data[:124])
    struct.pack_into("<Q", header, 32, 524 + len(rest))
    struct.pack_into("<I", header, 96, zlib.crc32(rest))
    with suppress(AssertionError, LookupError, ValueError, zstandard.ZstdError):
        struct.pack_into("<Q", header, 88, TableReader(_sealed(header) + page + rest).recount()[1])
    return _sealed(header) + page + rest


def _with_values(data, block, values):
    code = sum({WIN: 1, DRAW: 2, LOSS: 4}[value] for value in set(values.values()))
    scores = np.array([{WIN: 1, DRAW: 0, LOSS: -1}[value] for value in values.values()])
    return _with_block(data, block, code, b"" if code in (1, 2, 4) else zstd_payload(scores, code, block))


def test_it_is_short_enough_to_read_and_includes_nothing_of_ours():
    lines = SOURCE.read_text().splitlines()
    assert len(lines) <= 1000 and max(map(len, lines)) <= 120
    assert not [line for line in lines if line.startswith('#include "')]


@pytest.mark.parametrize("words", [[], ["t"], ["--tables"], *(["--tables", "t", x] for x in ("0", "2", "nan", "1x"))])
def test_bad_arguments_get_the_usage(check, words):
    assert check(*words).returncode == 2


@pytest.mark.parametrize("name", PROOFS)
def test_a_true_certificate_passes(check, proof, name):
    _, fen, _, claim = PROOFS[name]
    out = check(*proof(name)).stdout
    assert f"\nproved {claim} {solver.Position.from_fen(fen).fen}\n" in out
    assert ("wins are trusted to the tables" in out) == (claim in ("win", "loss"))
    assert (b"@4 " in _lines_and_code(_body(proof(name)[1]))[0]) == (name == "partial")


def test_files_rest_on_each_other_in_any_order(check, sanitized, tables, chain):
    for run, order in ((check, "left right both last"), (sanitized, "last right both left right")):
        done = run(tables, *(chain[name] for name in order.split()))
        assert done.returncode == 0, done.stderr
        assert f"{chain['last']}: " in done.stdout and done.stdout.count("\nproved ") >= 8


def test_an_earlier_file_must_be_given_and_must_pass(check, tables, chain, tmp_path):
    assert "is not given" in check(tables, chain["last"], chain["both"], chain["left"]).stderr
    assert not _python_passes(shutil.copy(chain["last"], tmp_path), tables)
    false = _save(tmp_path / "false", _body(chain["left"]) + b"\0")
    old, new = (path.read_bytes()[-32:].hex().encode() for path in (chain["left"], false))
    both = _save(tmp_path / "both", _body(chain["both"]).replace(old, new))
    assert "left over" in check(tables, both, false, chain["right"]).stderr


def test_a_file_gains_nothing_from_one_that_it_does_not_rest_on(check, tables, chain, tmp_path):
    forged = _save(tmp_path / "forged", re.sub(rb"after \w+\n", b"", _body(chain["last"])))
    assert f"refused: {forged}" in check(tables, *chain.values(), forged).stderr
    assert not _python_passes(forged, tables)


def _recounted(which, change):
    def forge(body):
        lines, code = _lines_and_code(body)
        start, numbers = lines.rsplit(b"walk ", 1)
        numbers = [change(int(word)) if i == which else int(word) for i, word in enumerate(numbers.split())]
        return start + b"walk %d %d %d\n" % tuple(numbers) + code

    return forge


def _changed_code(body):
    lines, code = _lines_and_code(body)
    return lines + bytes([code[0] ^ 0x80]) + code[1:]


FORGERIES = {
    "false claim": lambda body: re.sub(rb"root (win|draw|at-least-draw) ", b"root loss ", body),
    "one position more": _recounted(0, lambda number: number + 1),
    "one position less": _recounted(0, lambda number: number - 1),
    "most positions": _recounted(0, lambda _: 2**40),
    "one note less": _recounted(1, lambda number: number - 1),
    "most notes": _recounted(1, lambda _: 2**40),
    "huge model": _recounted(2, lambda _: 40),
    "changed code": _changed_code,
    "longer code": lambda body: body + b"\0",
    "shorter code": lambda body: body[:-1],
    "other rules": lambda body: body.replace(b"english", b"crown-and-continue"),
    "other digest": lambda body: re.sub(rb"(table \S+) \w+", rb"\1 0123456789abcdef", body, count=1),
    "table twice": lambda body: re.sub(rb"(table .*\n)", rb"\1\1", body, count=1),
    "missing table": lambda body: body.replace(b"\ntable ", b"\ntable 9m0k-9m0k 0123456789abcdef\ntable ", 1),
    "no root": lambda body: re.sub(rb"root .*\n", b"", body),
}


@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.parametrize("name", ["win", "draw", "partial"])
def test_a_forged_certificate_is_refused(check, proof, tmp_path, name, forgery):
    directory, path = proof(name)
    forged = _save(tmp_path / "forged", FORGERIES[forgery](_body(path)))
    assert check(directory, forged).returncode == 1
    assert not _python_passes(forged, directory)


def test_the_moves_are_those_of_the_rules_named(check, proof, tables, tmp_path):
    """The man that is crowned by its jump takes the second piece under only one rule set."""
    forged = _save(
        tmp_path / "forged", _body(proof("crown-and-continue")[1]).replace(b"crown-and-continue", b"english")
    )
    assert check(tables, forged).returncode == 1 and not _python_passes(forged, tables)


def test_going_round_holds_but_does_not_win(check, tables, tmp_path):
    """A code of zeros always takes the first move."""
    forged = _by_hand(tmp_path / "forged", ["win B:WK1,K2:BK31,K32"], walk=f"{2**40} {2**40} 10", code=bytes(1000))
    assert "goes round for ever" in check(tables, forged).stderr and not _python_passes(forged, tables)


def test_a_leaf_bears_just_the_claims_that_its_value_does(check, db, tables, tmp_path):
    fens = [_fen(*row) for row in positions_of([Slice.parse("1m1k-1m1k")], 300).tolist()]
    quiet = [fen for fen in fens if not any("x" in str(move) for move in solver.Position.from_fen(fen).legal_moves())]
    cases = {(_value(db, fen), fen[0]): fen for fen in quiet}
    assert len(cases) == 6
    ends = [(-1, "W:WK29:BK22,K25"), (-1, "W:W:B17"), (1, "B:W:B17")]
    for value, fen in [*((value, fen) for (value, _), fen in cases.items()), *ends]:
        for claim, values in CLAIMS.items():
            path = _by_hand(tmp_path / "leaf", [f"{claim} {fen}"], [tables / "1m1k-1m1k.table"])
            assert (check(tables, path).returncode == 0) == (value in values) == _python_passes(path, tables)


@pytest.mark.parametrize("fen", ["B:W:B", "B:W5:B5", "B:W1:B9", "B:W9:B30", "B:W33:B1", "B:W0:B1", "B:W9,:B1"])
def test_an_impossible_root_is_refused(check, tables, tmp_path, fen):
    assert "malformed" in check(tables, _by_hand(tmp_path / "root", [f"at-least-draw {fen}"])).stderr


def test_other_files_are_refused_with_the_reason(check, proof, tables, tmp_path):
    for path in ("version1/draw.proof", "version2/hold.proof", "parts1"):
        assert "`crownhead check`" in check(tables, TESTS / "proofs" / path).stderr
    assert "cannot open" in check(tables, tmp_path / "absent").stderr
    flip(shutil.copy(proof("win")[1], tmp_path / "damaged"), 300)
    assert "checksum fails" in check(tables, tmp_path / "damaged").stderr


def test_checksums_of_every_length_are_worked_out(check, tables, tmp_path):
    paths = [_by_hand(tmp_path / str(count), ["win B:W:B17"] * count) for count in range(1, 65)]
    assert {len(_body(path)) % 64 for path in paths} == set(range(64))
    assert check(tables, *paths).returncode == 0


@pytest.mark.parametrize("codec", [8, 16, 24])
def test_the_digests_of_any_values_are_worked_out(sanitized, tmp_path, codec):
    names = "1m0k-0m1k", "0m1k-1m1k", "0m2k-1m0k", "2m0k-0m2k"
    paths = [
        made_up_table(tmp_path, name, codec, noise)[0] for name, noise in zip(names, (1, 0, 0.3, 0.01), strict=True)
    ]
    assert sanitized(tmp_path, _by_hand(tmp_path / "names", ["win B:W:B17"], paths)).returncode == 0


@pytest.mark.parametrize("folder", ["version1", "partial_version1", "flips_version1"])
def test_the_tables_of_earlier_releases_are_read(sanitized, tmp_path, folder):
    directory = TESTS / "tables" / folder
    assert sanitized(directory, _by_hand(tmp_path / "names", ["win B:W:B17"], directory.iterdir())).returncode == 0


@pytest.mark.parametrize("fixture", ["tables", "continue_tables", "compact_tables"])
def test_true_tables_pass(check, request, tmp_path, fixture):
    directory = copy_tables(request.getfixturevalue(fixture), tmp_path / "tables", 4)
    stored = sum(sum(TableReader(path.read_bytes()).stored_counts) for path in directory.iterdir())
    out = check("--tables", directory).stdout
    assert out.startswith(f"checked {stored} positions in 648 of the 648 blocks of 41 tables")
    assert out.endswith("every hold in these tables is proved\n")


def test_a_share_of_full_and_partial_tables_passes(check, partial_tables):
    out = check("--tables", partial_tables, "0.02").stdout
    checked, blocks = map(int, re.search(r"in (\d+) of the (\d+) blocks of 81 tables", out).groups())
    assert 0.02 * blocks <= checked <= 0.02 * blocks + 100 and "not a proof" in out


def test_tables_are_checked_by_the_rules_that_they_name(check, tables, tmp_path):
    for path in copy_tables(tables, tmp_path / "tables", 4).iterdir():
        data = path.read_bytes()
        path.write_bytes(_sealed(data[:10] + b"\1" + data[11:124]) + data[128:])
    assert "one ply on" in check("--tables", tmp_path / "tables").stderr


def test_missing_and_mixed_tables_are_refused(check, small, continue_tables, tmp_path):
    assert "no tables" in check("--tables", tmp_path).stderr
    directory = shutil.copytree(small, tmp_path / "tables")
    (directory / "0m1k-0m1k.table").unlink()
    assert "or are missing" in check("--tables", directory).stderr
    shutil.copy(continue_tables / "0m1k-0m1k.table", directory)
    assert "other rules" in check("--tables", directory).stderr
    shutil.copy(small / "1m0k-0m1k.table", directory / "0m1k-0m1k.table")
    assert "0m1k-0m1k.table is damaged" in check("--tables", directory).stderr


@pytest.mark.parametrize(("old", "new"), [(LOSS, DRAW), (LOSS, WIN), (WIN, DRAW), (WIN, LOSS)])
@pytest.mark.parametrize("name", ["1m1k-0m1k", "0m1k-2m0k"])
def test_one_false_hold_is_caught_though_the_digest_is_right(check, small, tmp_path, name, old, new):
    directory = shutil.copytree(small, tmp_path / "tables")
    path = directory / f"{name}.table"
    data = path.read_bytes()
    reader = TableReader(data)
    cells = [(block, cell) for block in range(reader.blocks) for cell, v in reader.values(block).items() if v == old]
    for block, cell in random.Random(0).sample(cells, 2):
        path.write_bytes(_with_values(data, block, reader.values(block) | {cell: new}))
        assert "one ply on" in check("--tables", directory).stderr
    # A certificate alone takes the table's word.
    root = {WIN: "win", DRAW: "draw", LOSS: "loss"}[new] + " " + _fen(*reader.position(*cell))
    blocked = not solver.Position.from_fen(root.split()[1]).legal_moves()
    assert check(directory, _by_hand(tmp_path / "leaf", [root], [path])).returncode == blocked


@pytest.mark.parametrize(("name", "lost"), [("2m0k-0m1k@2", -1), ("0m1k-2m0k@2", 1)])
def test_a_false_hold_in_a_partial_table_is_caught(check, db, tables, tmp_path, name, lost):
    directory = copy_tables(tables, tmp_path / "tables", 2)
    dbgen.build(directory, 2, partial=3)
    assert "every hold" in check("--tables", directory).stdout
    path = directory / f"{name}.holds"
    data = path.read_bytes()
    reader = TableReader(data)
    values = reader.values(0)
    cell = next(cell for cell in values if values[cell] == LOSS and _value(db, _fen(*reader.position(*cell))) == lost)
    path.write_bytes(_with_values(data, 0, values | {cell: WIN}))
    assert "one ply on" in check("--tables", directory).stderr


def test_damage_is_found_in_a_block_that_no_leaf_needs(check, small, tmp_path):
    directory = shutil.copytree(small, tmp_path / "tables")
    path = directory / "1m1k-0m1k.table"
    data, certificate = path.read_bytes(), _by_hand(tmp_path / "names", ["win B:W:B17"], [path])
    assert check(directory, certificate).returncode == 0
    for bit in (8 * 90, 8 * 140, 8 * 530, 8 * len(data) - 1):
        flip(path, bit)
        assert "damaged" in check(directory, certificate).stderr and "damaged" in check("--tables", directory).stderr
        flip(path, bit)
    values = TableReader(data).values(0)
    forged = _with_values(data, 0, values | {next(cell for cell in values if values[cell] == WIN): DRAW})
    path.write_bytes(_sealed(forged[:88] + data[88:96] + forged[96:124]) + forged[128:])
    assert "do not have its digest" in check(directory, certificate).stderr


def _mutated(data, chance):
    data, at = bytearray(data), chance.randrange(len(data))
    match chance.randrange(6):
        case 0:
            del data[at : at + chance.choice([1, 8, len(data)])]
        case 1:
            data[at:at] = chance.choice([chance.randbytes(3), b"9" * 30, b"K", b",1", b"\n", bytes(40)])
        case 2:
            data[at] = chance.choice(b"0123456789\0\xff")
        case _:
            data[at] ^= 1 << chance.randrange(8)
    return bytes(data)


def test_fuzzed_certificates_neither_crash_nor_pass_falsely(sanitized, proof, db, tables, tmp_path):
    chance, verdicts = random.Random(1), []
    for _ in range(100):
        lines, code = _lines_and_code(_body(proof(chance.choice(["win", "loss", "no tables"]))[1]))
        match chance.randrange(4):
            case 0:
                lines = _mutated(lines, chance)
            case 1:
                root = re.search(rb"root .*\nwalk .*\n", lines)[0]
                lines = lines.replace(root, _mutated(root, chance))
            case 2:
                lines = re.sub(rb"root \S+", b"root " + chance.choice(list(CLAIMS)).encode(), lines)
            case _:
                code = _mutated(code, chance)
        path = _save(tmp_path / "fuzzed", lines + code)
        done = sanitized(tables, path)
        verdicts.append(done.returncode)
        # Crownhead also reads positions in forms that it never writes.
        assert "malformed" in done.stderr or (done.returncode == 0) == _python_passes(path, tables), lines
        assert all(_value(db, fen) in CLAIMS[claim] for claim, fen in re.findall(r"proved (\S+) (\S+)", done.stdout))
    assert set(verdicts) == {0, 1}


def test_fuzzed_tables_neither_crash_nor_pass_falsely(sanitized, tables, tmp_path):
    chance, reasons = random.Random(2), []
    directory = copy_tables(tables, tmp_path / "tables", 2)
    for _ in range(100):
        path = chance.choice(sorted(directory.iterdir()))
        data = path.read_bytes()
        truth, (code, payload) = TableReader(data).values(0), TableReader(data).entry(0)
        match kind := chance.choice(["file", "header", "code", "zstd", "flips", "flips", "flips"]):
            case "file":
                forged = _mutated(data, chance)
            case "header":
                forged = _sealed(_mutated(data[:40], chance).ljust(40)[:40] + data[40:124]) + data[128:]
            case "code":
                forged = _with_block(data, 0, chance.randrange(1, 32), chance.choice([payload, b""]))
            case _:
                if kind == "zstd":
                    code, payload = TableReader(_with_values(data, 0, truth)).entry(0)
                code += 8 * (kind == "flips" and chance.random() < 0.3)
                forged = _with_block(data, 0, code, _sealed(_mutated(payload[:-4], chance)))
        path.write_bytes(forged)
        done = sanitized("--tables", directory)
        reasons.append(done.stderr)
        if done.returncode == 0 and kind != "header":
            assert all(
                value == truth[cell] or truth[cell] == DRAW for cell, value in TableReader(forged).values(0).items()
            )
        path.write_bytes(data)
    assert all(any(words in reason for reason in reasons) for words in ("block 0", "table is damaged", "one ply on"))

"""What the commands say of their own limits is true, and their advice works when it is followed."""

import json
import re
import shlex
import shutil

import pytest

import solver
from solver import Position
from tests.analysis.test_annotate_and_audit import FIRST_POSITION, ILLEGAL, OPENING
from tests.reference.published import ROOT
from tests.tables.support import copy_tables

FIRST = "W:WK19,K23:B12,K28"
CERTIFICATE = ROOT / "tests/proofs/version1/draw.proof"


def advice(text):
    """The arguments of the last command that it quotes."""
    return shlex.split(text.split("`")[-2])[1:]


@pytest.mark.parametrize("pieces", [0, 4, 5])
def test_check_advises_all_the_tables_that_it_needs(cli, tables, tmp_path, pieces):
    outcome = cli("check", CERTIFICATE, "--db", copy_tables(tables, tmp_path / "db", pieces))
    assert outcome.status == 3 and advice(outcome.err)[:3] == ["build", "--pieces", "6"]


def test_a_missing_table_is_named_in_words_with_the_cost_that_a_dry_run_gives(cli, tmp_path):
    said = cli("probe", "B:W29-31,K32:BK1,K2,K3", "--db", tmp_path).err
    assert "no table for 3 kings against 3 men and 1 king;" in said
    needs = cli(*advice(said), "--dry-run", "--threads", 1).out
    time, size = re.search(r"takes (.+) of one core, and (.+) of tables", said).groups()
    assert f"{time} on 1 thread" in needs and f"about {size} of tables" in needs


def test_far_beyond_the_tables_the_advice_is_to_prove(cli, tables):
    near, far = (cli("probe", fen, "--db", tables) for fen in ("B:W29-32:B1-4", "B:W26-32:B1-7"))
    assert advice(near.err) == ["build", "--pieces", "8", "--db", str(tables)] and "prove" not in near.err
    assert far.status == 3 and "`crownhead prove`" in far.err and advice(far.err)[-1] == "--dry-run"


@pytest.mark.parametrize(
    "command",
    [
        ("probe", FIRST),
        ("sample", "1m0k-1m0k"),
        ("stats",),
        ("verify",),
        ("annotate", "-"),
        ("audit", "-"),
        ("check", CERTIFICATE),
        ("survey", "three-move", "--numbers", 1, "--results", "survey.jsonl"),
    ],
    ids=lambda command: command[0],
)
def test_a_mistyped_directory_is_said_to_be_absent(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/campaigns/version1/survey.jsonl", tmp_path)
    assert f"{tmp_path / 'tabels'} does not exist" in cli(*command, "--db", "tabels", stdin=OPENING).err
    empty = cli(*command, "--db", tmp_path, stdin=OPENING).err
    assert "does not exist" not in empty and advice(empty)[-2:] == ["--db", str(tmp_path)]


def test_verify_counts_and_names_what_is_missing(cli, tables, tmp_path):
    directory, gone = copy_tables(tables, tmp_path / "db", 4), ["1m0k-0m1k", "1m1k-0m2k", "2m0k-2m0k"]
    assert "Missing" not in cli("verify", "--db", directory).out
    for name in gone:
        (directory / f"{name}.table").unlink()
    out = cli("verify", "--db", directory).out
    assert out.startswith(f"38 of 41 tables are sound.\nMissing, of up to 4 pieces: {', '.join(gone)}\n")
    assert json.loads(cli("verify", "--json", "--db", directory).out)["missing"] == gone
    assert json.loads(cli(*advice(out), "--json").out)["built"] == gone


@pytest.mark.parametrize(("options", "disk"), [(["--memory", "50M"], 1 << 40), (["--memory", "8G"], 1 << 20)])
def test_a_dry_run_gives_the_reason_that_a_build_would(cli, tmp_path, monkeypatch, options, disk):
    usage = shutil.disk_usage(tmp_path)._replace(free=disk)
    monkeypatch.setattr("shutil.disk_usage", lambda path: usage)
    build = "build", "--pieces", 6, "--db", tmp_path / "new" / "db", *options
    refusal, said = json.loads(cli(*build, "--dry-run", "--json").out)["refusal"], cli(*build, "--dry-run")
    assert said.status == 0 and f"would be refused: {refusal}\n" in said.err and not list(tmp_path.iterdir())
    assert cli(*build).err.startswith(f"crownhead: {refusal}:\n")


def test_a_dry_run_of_what_fits_or_is_built_refuses_nothing(cli, tables, tmp_path):
    for directory, memory in ((tmp_path / "new", "8G"), (tables, "1M")):
        outcome = cli("build", "--pieces", 4, "--db", directory, "--memory", memory, "--dry-run", "--json")
        assert json.loads(outcome.out)["refusal"] is None and outcome.err == ""


def test_a_time_on_many_threads_is_called_a_best_case(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("dbgen.support.machine._cores", lambda: 2)
    one, many = (cli("build", "--pieces", 8, "--dry-run", "--db", tmp_path, "--threads", n) for n in (1, 64))
    alone = one.out.split("about ")[-1].removesuffix(" on 1 thread\n")
    assert f"on 64 threads at best: {alone} on one" in many.out
    assert "this machine has 2" in many.err and "this machine" not in one.err


def test_annotate_says_how_much_it_could_judge(cli, tables):
    text = "\n".join([OPENING, FIRST_POSITION, OPENING, ILLEGAL, f'[FEN "{FIRST}"] *\n'])
    assert cli("annotate", "-", "--db", tables, stdin=text).err.endswith(
        "5 games, 3 judged, 1 read in part, 1 with no moves. "
        "Of 27 moves, 27 could be judged and 1 changed the value. The tables reach 6 pieces.\n"
    )


@pytest.mark.parametrize("name", ["probe", "get", "moves", "conversion", "line"])
def test_a_database_takes_a_fen(db, name):
    ask = getattr(db, name)
    assert ask(FIRST) == ask(Position.from_fen(FIRST))
    with pytest.raises(solver.FenError):
        ask("FEN")
    with pytest.raises(solver.InputError, match="a Position or a FEN, not list"):
        ask([FIRST])

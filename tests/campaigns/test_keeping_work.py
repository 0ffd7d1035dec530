"""A run goes on where the last one stopped, however that ended, and the campaign says what each did."""

import errno
import itertools
import shutil
import signal
import threading
from types import SimpleNamespace

import pytest

import solver
from dbgen.support import files
from solver import CampaignError, Position
from solver.book import log
from solver.book.book import Book
from solver.campaign import running, store
from solver.memory import SearchShares
from solver.search import threads
from solver.search.prover import Prover
from tests.campaigns.support import (
    EIGHT,
    FIRST_POSITION,
    HENNIGAN,
    ONE_THREAD,
    WIN,
    exported_as_it_is,
    run,
    settle,
    watch_turns,
)
from tests.tables.support import command, python

ROOTS = [Position.start().play(move) for move in ("9-13", "11-15", "12-16")]


def _facts(directory, position=None):
    return solver.open_campaign(directory).report(position).as_json()


def _finishes_with_nothing_lost(directory, db, root):
    report = run(directory, db, [root], max_pieces=4)
    with solver.open_campaign(directory, db) as campaign:
        assert report.result == exported_as_it_is(campaign, root).claim == "draw"
        assert not campaign.report(root).gaps
    assert {path.name for path in directory.iterdir()} <= {".lock", "campaign.sqlite", "book", "graph"}
    return report.as_json()


@pytest.fixture(scope="module")
def whole(db, tmp_path_factory):
    """The report of one run that is not disturbed."""
    return run(tmp_path_factory.mktemp("whole"), db, [HENNIGAN], max_pieces=4).as_json()


def test_the_same_commands_do_the_same_on_one_thread(db, whole, tmp_path):
    again = run(tmp_path, db, [HENNIGAN], max_pieces=4).as_json()
    assert all(again[key] == whole[key] for key in ("result", "line", "nodes", "jobs", "book", "positions"))


def test_short_runs_add_up(db, whole, tmp_path):
    results = (run(tmp_path, db, [HENNIGAN], whole["nodes"] // 3, max_pieces=4).result for _ in range(8))
    assert not next(results).exact and "draw" in results


def test_a_run_takes_up_the_estimates_of_the_last(db, tmp_path):
    def remaining(directory):
        return run(directory, db, ROOTS[:1], 1, holds="black").as_json()["estimated_remaining"]["black"]

    kept, lost = tmp_path / "kept", tmp_path / "lost"
    before = run(kept, db, ROOTS[:1], 200_000, holds="black").as_json()["estimated_remaining"]["black"]
    (shutil.copytree(kept, lost) / "graph").unlink()
    assert abs(remaining(kept) - before) < abs(remaining(lost) - before)


def test_a_new_root_does_not_take_all_the_time_to_catch_up(db, tmp_path, monkeypatch):
    run(tmp_path, db, ROOTS[:1], 500_000, holds="black")
    asked, take_turn = [], running.LocalWork.take_turn
    monkeypatch.setattr(running.LocalWork, "take_turn", lambda *given: asked.append(given[1]) or take_turn(*given))
    run(tmp_path, db, ROOTS[:2], 400_000, holds="black")
    assert asked[0] == running.Question.of(ROOTS[1], "black") != asked[1]


def test_kill_9_in_any_write_costs_only_the_work_since_the_checkpoint(db, tables, tmp_path):
    for name in ("book", "campaign.sqlite", "graph"):
        process = python("-m", "tests.campaigns.doomed_campaign", tables, tmp_path, name)
        assert process.returncode == -signal.SIGKILL, process.stderr[-2000:]
        (nodes, entries), facts = map(int, process.stdout.split()), _facts(tmp_path)
        assert facts["nodes"] >= nodes > 0 and Book(log.Log(tmp_path / "book"), 1 << 24).entries >= entries > 0
        assert facts["runs"][-1]["nodes"] > 0 and facts["result"].allows(solver.Value.DRAW)
    assert list(tmp_path.glob(".graph.*.partial"))
    _finishes_with_nothing_lost(tmp_path, db, EIGHT)


def test_a_slow_turn_is_cut_short_for_a_checkpoint(db, tmp_path, monkeypatch):
    """The turn would never end, and the clock gains ten seconds whenever it is read."""
    clock, stop, seen = SimpleNamespace(monotonic=itertools.count(0.0, 10.0).__next__), threading.Event(), []

    def look(turn):
        seen.append(_facts(tmp_path)["jobs"])
        if turn == 2:
            stop.set()

    for module in (running, threads):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(Prover, "turn", 1 << 40)
    watch_turns(monkeypatch.setattr, look)
    with solver.open_campaign(tmp_path, db) as campaign:
        campaign.run(roots=[campaign.add(ROOTS[0])], stop=stop, **ONE_THREAD)
    assert seen == [0, 1]


def _no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("name", ["book", "campaign.sqlite", "graph"])
def test_a_full_disk_ends_the_run_and_costs_only_the_work_since_the_checkpoint(db, whole, tmp_path, name):
    def write_with_no_room(connection, state):
        connection.execute("PRAGMA max_page_count = 1")
        connection.execute("INSERT INTO state VALUES (zeroblob(999999), 0)")

    def fill_the_disk(turn):
        if turn == 4:
            saved.append(_facts(tmp_path))
            traps = {"book": (log, "sync", _no_space), "graph": (files, "sync", _no_space)}
            patch.setattr(*traps.get(name, (store, "_write", write_with_no_room)))

    saved = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "CHECKPOINT_SECONDS", 0)
        watch_turns(patch.setattr, fill_the_disk)
        with pytest.raises((OSError, solver.ResourceError), match=r"No space|is full"):
            run(tmp_path, db, [HENNIGAN], max_pieces=4)
    assert _facts(tmp_path)["book"] >= saved[0]["book"] > 0
    assert _finishes_with_nothing_lost(tmp_path, db, HENNIGAN)["runs"][-1]["nodes"] < whole["nodes"]


def test_a_book_that_the_system_cuts_short_is_named_and_goes_on(db, tables, tmp_path):
    run(tmp_path, db, [HENNIGAN], 1, max_pieces=4)  # so that the command has no kernel to save
    words = "prove", EIGHT.fen, "--campaign", tmp_path, "--db", tables, "--max-pieces", 4, "--memory", "450M"
    process = command(*words, "--threads", 1, "--nodes", 10**9, limit=("FSIZE", 40_000))
    assert process.returncode == 1 and str(tmp_path) in process.stderr and "Traceback" not in process.stderr
    assert _facts(tmp_path, EIGHT)["result"].allows(solver.Value.DRAW)
    _finishes_with_nothing_lost(tmp_path, db, EIGHT)


def test_an_error_in_a_turn_ends_the_run_and_loses_nothing(db, tmp_path):
    def fail(turn):
        if turn == 4:
            raise RuntimeError("unforeseen")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(RuntimeError, match="unforeseen"):
        watch_turns(patch.setattr, fail)
        run(tmp_path, db, [HENNIGAN], max_pieces=4)
    assert _facts(tmp_path)["jobs"] == 3 and _facts(tmp_path)["book"] > 0
    _finishes_with_nothing_lost(tmp_path, db, HENNIGAN)


@pytest.mark.parametrize(("root", "pieces"), [(HENNIGAN, 4), (FIRST_POSITION, 2)], ids=["draw", "win"])
def test_the_book_keeps_within_the_disk_and_what_it_drops_is_proved_again(db, tmp_path, root, pieces):
    report = run(tmp_path, db, [root], max_pieces=pieces, disk="4K")
    assert report.result.exact is db.probe(root) and 0 < (tmp_path / "book").stat().st_size <= 4096
    with solver.open_campaign(tmp_path, db) as campaign:
        with pytest.raises(CampaignError, match="did not prove it again"):
            exported_as_it_is(campaign)
        assert campaign.report().result == solver.check(campaign.export(memory="16M"), db).claim == report.result
    assert settle(tmp_path, db, WIN, max_pieces=pieces).result == "win"
    assert _facts(tmp_path)["runs"][-1]["settings"]["disk"] == 4096 >= (tmp_path / "book").stat().st_size


def test_a_lower_disk_budget_trims_a_finished_campaign(db, tmp_path):
    run(tmp_path, db, [HENNIGAN], max_pieces=4)
    assert run(tmp_path, db, [HENNIGAN], max_pieces=4, disk=0).result == "draw"
    assert (tmp_path / "book").stat().st_size == _facts(tmp_path)["book"] == 0


def test_a_book_that_outgrows_its_memory_still_finishes_and_keeps_all_on_the_disk(db, tmp_path, monkeypatch):
    provers = []
    monkeypatch.setattr(SearchShares, "for_a_campaign", lambda _, disk: SearchShares(1 << 22, 200_000, disk, 0))
    monkeypatch.setattr(Prover, "close", lambda self, close=Prover.close: (provers.append(self), close(self)))
    assert run(tmp_path, db, [EIGHT], max_pieces=4).result == "draw"
    assert provers[-1].book.evictions > 0
    with solver.open_campaign(tmp_path, db) as campaign:
        assert exported_as_it_is(campaign).claim == "draw"


def test_each_run_is_recorded_with_its_share_of_the_work(db, tmp_path):
    run(tmp_path, db, ROOTS, 30_000, max_pieces=4, holds="white")
    facts = run(tmp_path, db, ROOTS, 50_000, disk="1G").as_json()
    first, second = facts["runs"]
    assert 30_000 <= first["nodes"] < 50_000 <= second["nodes"] == facts["nodes"] - first["nodes"]
    assert first["jobs"] + second["jobs"] == facts["jobs"]
    assert first["version"].startswith("crownhead ") and first["weights"][0].startswith("costs")
    settings = [[each["settings"][key] for key in ("holds", "pieces", "threads", "disk")] for each in (first, second)]
    assert settings == [["white", 4, 1, 16 << 30], [None, 6, 1, 1 << 30]]


def test_the_hardest_lines_end_in_the_dearest_open_leaves(db, tmp_path):
    facts = run(tmp_path, db, ROOTS[1:2], 500_000, holds="black").as_json()
    assert facts["questions"]["white"] == {"proved": None, "job_seconds": 0, "estimate": None}
    estimate = facts["questions"]["black"]["estimate"]
    lines, campaign = estimate["hardest_lines"], solver.open_campaign(tmp_path)
    assert estimate["remaining"] == facts["estimated_remaining"]["black"] and len(lines) == 5
    assert [line["remaining"] for line in lines] == sorted((line["remaining"] for line in lines), reverse=True)
    for line in lines:
        leaf = campaign.report(ROOTS[1], " ".join(line["moves"])).as_json()
        assert leaf["fen"] == line["fen"] and leaf["questions"]["black"]["proved"] is None


def test_the_next_run_does_not_read_the_book_again_unless_it_may_differ(db, tmp_path, monkeypatch):
    reads, read = [], log.Log.read
    monkeypatch.setattr(log.Log, "read", lambda *given: reads.append(1) or read(*given))

    def reads_it(**options):
        reads.clear()
        campaign.run(nodes=3000, max_pieces=4, **ONE_THREAD | options)
        return bool(reads)

    with solver.open_campaign(tmp_path, db) as campaign:
        campaign.add(EIGHT)
        campaign.run(nodes=100_000, max_pieces=4, **ONE_THREAD)
        assert not reads_it() and reads_it(memory="20M") and not reads_it(memory="20M") and reads_it()
        with (tmp_path / "book").open("ab") as stream:
            stream.write(b"cut short")
        assert reads_it() and not reads_it()
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            watch_turns(patch.setattr, lambda _: 1 / 0)
            reads_it()
        assert reads_it()

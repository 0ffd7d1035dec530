"""Whatever befalls a cluster, a build on it ends with the bytes that threads give."""

import asyncio
import json
import signal
from collections import Counter
from unittest import mock

import pytest
from distributed import Client

import dbgen
from dbgen.builder.work.tasks import TileTask
from dbgen.cluster import lease
from dbgen.cluster.pool import WorkerPool
from tests.cluster.support import killing, started, wait_until, watched
from tests.tables.support import (
    HANG_SECONDS,
    contents,
    copy_tables,
    flip,
    leftovers,
    partial_contents,
    python,
    squeezed,
    working_files,
)

TILES = 23  # up to 4 pieces


def _tiles(sent):
    return [task.tile for _, order in sent for task in order.tasks if isinstance(task, TileTask)]


def test_the_command_gives_the_same_tables_as_threads(cli, cluster, tables, tmp_path):
    with watched() as sent:
        outcome = cli("build", "--pieces", 5, "--db", tmp_path, "--scheduler", cluster.address, "--json")
    assert outcome.status == 0 and set(json.loads(outcome.out)["built"]) == set(contents(tables, 5))
    assert contents(tmp_path) == contents(tables, 5) and leftovers(tmp_path) == []
    assert len({address for address, _ in sent}) == 2 and max(Counter(_tiles(sent)).values()) == 1
    assert cluster.leases() == 0


def test_a_callers_client_extends_tables_of_the_other_rules_and_stays_open(cluster, continue_tables, tmp_path):
    directory = copy_tables(continue_tables, tmp_path / "tables", 3)
    with squeezed(1 << 16), watched() as sent:
        dbgen.build(directory, 4, scheduler=cluster.client)
    assert contents(directory) == contents(continue_tables, 4) and len(_tiles(sent)) > 2 * TILES
    assert cluster.client.submit(abs, -3).result() == 3


def test_partial_tables_are_those_of_threads(cluster, partial_tables, tmp_path):
    with watched() as sent:
        dbgen.build(tmp_path, 4, partial=5, scheduler=cluster.client)
    built = partial_contents(tmp_path)
    assert len(built) == 20 and built.items() <= partial_contents(partial_tables).items() and leftovers(tmp_path) == []
    assert any(tile.base for tile in _tiles(sent))


def test_a_working_file_that_is_spoilt_midway_is_made_again(cluster, tables, tmp_path):
    spoilt = []

    def spoil(count, _):
        for path in [] if spoilt else working_files(tmp_path, ".part"):
            flip(path, 0)
            spoilt.append(path)

    with watched(spoil) as sent:
        dbgen.build(tmp_path, 3, scheduler=cluster.client)
    assert contents(tmp_path) == contents(tables, 3) and max(Counter(_tiles(sent)).values()) > 1


def test_the_same_command_resumes_after_losing_the_coordinator(cli, cluster, tables, tmp_path):
    arguments = "build", "--pieces", 4, "--db", tmp_path, "--scheduler", cluster.address
    process = python("-m", "tests.cluster.doomed_coordinator", 12, *arguments)
    assert process.returncode == -signal.SIGKILL, process.stderr
    with watched() as sent:
        assert cli(*arguments).status == 0
    assert contents(tmp_path) == contents(tables, 4) and leftovers(tmp_path) == []
    assert 0 < len(_tiles(sent)) < TILES and cluster.leases() == 0


def test_a_build_resumes_after_losing_the_scheduler(cli, cluster, tables, tmp_path):
    arguments = "build", "--pieces", 4, "--db", tmp_path / "tables", "--scheduler"
    with started(tmp_path) as doomed:
        doomed.settle(1)
        doomed.client.close()
        with watched(lambda count, _: count == 8 and doomed.kill(doomed.loopback.scheduler)):
            outcome = cli(*arguments, doomed.address)
    assert outcome.status == 1 and f"lost the Dask scheduler at {doomed.address}; run again" in outcome.err
    with watched() as sent:
        assert cli(*arguments, cluster.address).status == 0
    assert contents(tmp_path / "tables") == contents(tables, 4) and 0 < len(_tiles(sent)) < TILES


def _let_lapse(cluster, address):
    cluster.client.run(lambda: [each.end() for each in lease._leases.values()], workers=[address])


def test_a_task_that_is_lost_every_time_ends_the_build(cluster, tmp_path):
    with (
        watched(lambda _, address: _let_lapse(cluster, address)),
        pytest.raises(dbgen.ClusterError, match="4 workers were lost"),
    ):
        dbgen.build(tmp_path, slices=["0m1k-0m1k"], scheduler=cluster.client)


def test_a_worker_that_gave_up_on_its_coordinator_is_taken_on_again(cluster, tables, tmp_path):
    with watched(lambda count, address: count == 3 and _let_lapse(cluster, address)):
        dbgen.build(tmp_path, 3, scheduler=cluster.client)
    assert contents(tmp_path) == contents(tables, 3)


def test_an_interrupt_stops_the_workers_and_threads_can_go_on(cluster, tables, tmp_path):
    def interrupt(count, _):
        if count == 10:
            raise KeyboardInterrupt

    with watched(interrupt), pytest.raises(KeyboardInterrupt):
        dbgen.build(tmp_path, 4, scheduler=cluster.client)
    assert cluster.leases() == 0 and not list(tmp_path.rglob("*.partial"))
    dbgen.build(tmp_path, 4)
    assert contents(tmp_path) == contents(tables, 4) and leftovers(tmp_path) == []


def test_an_interrupt_while_a_result_is_fetched_leaves_the_client_working(cluster, tables, tmp_path):
    """The client's semaphore keeps the request back, as five others under way would."""

    def interrupt_the_fetch(pool):
        if sent:
            wait_until(lambda: client._gather_future)
            raise KeyboardInterrupt
        return collect(pool)

    collect = WorkerPool.collect
    with Client(cluster.address, set_as_default=False) as client:
        client._gather_semaphore = asyncio.Semaphore(0)
        with (
            watched() as sent,
            mock.patch.object(WorkerPool, "collect", interrupt_the_fetch),
            pytest.raises(KeyboardInterrupt),
        ):
            dbgen.build(tmp_path, 2, scheduler=client)
        client.loop.add_callback(client._gather_semaphore.release)
        assert client.submit(abs, -3).result(HANG_SECONDS) == 3
        dbgen.build(tmp_path, 2, scheduler=client)
    assert contents(tmp_path) == contents(tables, 2)


def test_tasks_fit_a_workers_memory_and_a_build_that_cannot_is_refused(cluster, tmp_path):
    with watched() as sent:
        dbgen.build(tmp_path, 2, scheduler=cluster.client)
    assert sent and all(0 < order.capacity < 0.7 * 1200e6 for _, order in sent)
    with pytest.raises(dbgen.ResourceError, match=r"does not fit in [\d.]+M of memory"):
        dbgen.build(tmp_path, slices=["0m5k-0m4k"], scheduler=cluster.client)


def test_a_killed_worker_costs_only_its_tasks_in_flight(cluster, tables, tmp_path):
    with watched(killing(cluster, 12)) as sent:
        dbgen.build(tmp_path, 4, scheduler=cluster.client)
    assert contents(tmp_path) == contents(tables, 4) and leftovers(tmp_path) == []
    killed = sent[11][0]
    repeated = {task for task, count in Counter(task for _, order in sent for task in order.tasks).items() if count > 1}
    # A worker has at most two batches of tiles and one of tables.
    holding = [order for address, order in sent if address == killed and repeated.intersection(order.tasks)]
    assert 1 <= len(holding) <= 3 and repeated == {task for order in holding for task in order.tasks}


def test_a_worker_that_joins_midway_takes_over_from_the_last_one(shared_cluster, tables, tmp_path):
    def replace(count, address):
        if count == 6:
            shared_cluster.kill(shared_cluster.process_of(address))
            wait_until(lambda: not shared_cluster.client.nthreads())
            shared_cluster.add_worker()

    shared_cluster.settle(1)
    with watched(replace) as sent:
        dbgen.build(tmp_path, 4, scheduler=shared_cluster.client)
    assert contents(tmp_path) == contents(tables, 4) and sent[0][0] != sent[-1][0]

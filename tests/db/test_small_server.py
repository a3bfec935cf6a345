"""Both databases on one real cluster with 25 connections, as the smallest managed servers have."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import pytest

from kh_core.base.errors import HubError
from kh_core.control import steps
from kh_core.db import connection_queue
from kh_core.hub.hub import Hub
from kh_core.runs import capacity
from kh_core.runs.run import Run
from tests.support.hub import eventually
from tests.support.postgres import managed_cluster

ALLOWED = 22  # three are kept for superusers
SEATS = "select objid from pg_locks where locktype = 'advisory'"


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with managed_cluster(tmp_path_factory.mktemp("small")) as cluster:
        cluster.restart_with("max_connections = 25")
        yield cluster


@contextmanager
def crowded(leaving):
    """Another application takes all but so many connections."""
    with ExitStack() as stack:
        with suppress(psycopg.OperationalError):
            for _ in range(ALLOWED - leaving):
                stack.enter_context(psycopg.connect(os.environ["KH_PLATFORM_URL"]))
        yield


def use_both_servers(hub):
    with Hub(hub.home) as core:
        core.platform.execute("select pg_sleep(0.05)")
        return core.knowledge.execute("select 1").fetchone()[0]


@pytest.mark.longer
def test_a_worker_waits_for_a_full_server_longer_than_for_an_absent_one(hub, monkeypatch):
    monkeypatch.setattr("kh_core.db.servers.FIRST_CONTACT_SECONDS", 0)
    use_both_servers(hub)
    with ThreadPoolExecutor() as pool:
        with crowded(leaving=0):
            waiting = pool.submit(use_both_servers, hub)
            time.sleep(1)
            assert not waiting.done()
        assert waiting.result() == 1


def test_a_server_that_stays_full_is_named_as_the_cause(hub, monkeypatch):
    monkeypatch.setitem(connection_queue.PATIENCE_SECONDS, "worker", 0)
    with crowded(leaving=0), pytest.raises(HubError, match=r"no connection to spare.*max_connections"):
        use_both_servers(hub)


def test_workers_that_each_need_two_connections_do_not_deadlock(hub):
    use_both_servers(hub)
    with crowded(leaving=5), ThreadPoolExecutor(10) as pool:
        assert list(pool.map(use_both_servers, [hub] * 10)) == [1] * 10


@pytest.mark.parametrize(("leaving", "threads"), [(ALLOWED, range(2, ALLOWED // 2 + 1)), (4, [1])])
def test_a_run_uses_only_the_threads_that_the_server_has_room_for(hub, leaving, threads):
    with hub.core() as core, crowded(leaving):

        def backend(_):
            return core.knowledge.execute("select pg_backend_pid(), pg_sleep(0.02)").fetchone()[0]

        backends = Run(core, "default", "docs").in_threads(backend, range(40), threads=32)
    assert len(backends) == 40
    assert len(set(backends)) in threads


def test_a_seat_is_taken_once_and_the_next_run_waits_for_one(hub):
    waiting = threading.Event()

    def third_run():
        with Hub(hub.home) as core:
            capacity.take_seat(core, meanwhile=waiting.set)

    with ThreadPoolExecutor() as pool, Hub(hub.home) as first, Hub(hub.home) as second:
        for core in (first, second, first, second):
            capacity.take_seat(core, meanwhile=pytest.fail)
        first.close()
        eventually(lambda: len(second.platform.execute(SEATS).fetchall()) == 1)
        capacity.take_seat(second, meanwhile=pytest.fail)
        capacity.take_seat(first, meanwhile=pytest.fail)
        third = pool.submit(third_run)
        eventually(waiting.is_set)
        assert not third.done()
        first.close()
        third.result()


@pytest.mark.slow
def test_runs_go_two_at_a_time_and_a_withdrawal_goes_past_them(hub):
    at_work, finish = [], threading.Event()

    def work(run):
        at_work.append(run.lane)
        finish.wait()

    def perform(dataset, lane, work):
        with Hub(hub.home) as core:
            return steps.perform(Run(core, dataset, lane), lane, work)

    hub.synchronise()
    with ThreadPoolExecutor(10) as pool:
        try:
            runs = [pool.submit(perform, "default", f"@lane{number}", work) for number in range(10)]
            eventually(lambda: len(hub.sql("select pid from workers", server="platform")) == 10 and len(at_work) >= 2)
            assert perform("", "@withdraw", lambda _: "done") == "done"
            assert len(at_work) == 2
        finally:
            finish.set()
        assert [run.result() for run in runs] == [None] * 10
    assert len(at_work) == 10


@pytest.mark.parametrize(
    ("limited", "limit", "ok", "detail"),
    [
        ("role", -1, True, "allow 22, so runs go 2 at"),
        ("role", 20, True, "allow 20"),
        ("database", 10, False, "needs 16"),
    ],
)
def test_doctor_checks_the_lowest_connection_limit(hub, postgres, limited, limit, ok, detail):
    address = psycopg.conninfo.conninfo_to_dict(os.environ["KH_KNOWLEDGE_URL"])
    with postgres.superuser() as connection:
        name = address["user" if limited == "role" else "dbname"]
        connection.execute(f"alter {limited} {name} connection limit {limit}")
    (finding,) = [found for found in hub.json("doctor", status=None) if found["check"] == "connections"]
    assert finding["ok"] == ok and detail in finding["detail"]

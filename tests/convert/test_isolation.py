import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter
from kh_core.convert.pool import IsolatedPool, WorkerContext
from tests.support import documents
from tests.support.unruly_converter import convert


def pool_of(workers=2, seconds=60, recycle_after=100):
    return closing(IsolatedPool(workers, timedelta(seconds=seconds), 200, recycle_after))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("order", "seconds", "reason"),
    [
        ("spin", 1, "longer than 1 seconds"),
        pytest.param("hang", 1, "longer than 1 seconds", marks=pytest.mark.slow),
        ("crash", 60, "crashed"),
        ("eat", 60, "more than 200 MB"),
        ("gulp", 60, "more than 200 MB"),
        ("raise", 60, "may be damaged"),
    ],
)
def test_a_converter_that_misbehaves_costs_one_document(order, seconds, reason):
    with pool_of(seconds=seconds) as pool:
        futures = [pool.submit(convert, text) for text in ("one", order, "two", "three")]
        one, bad, two, three = (future.result() for future in futures)
        four = pool.submit(convert, "four").result()
    assert [good.markdown for good in (one, two, three, four)] == ["one", "two", "three", "four"]
    assert reason in bad.reason
    assert not bad.transient


def test_workers_are_recycled_and_end_with_the_pool():
    with pool_of(workers=1, recycle_after=2) as pool:
        pids = [pool.submit(convert, "text").result().metadata["pid"] for _ in range(3)]
    assert pids[0] == pids[1] != pids[2]
    assert all(map(is_gone, pids))


def test_nothing_that_a_converter_prints_or_logs_gets_out(capfd):
    with pool_of(workers=1) as pool:
        assert pool.submit(convert, "talk").result().markdown == "talk"
    assert "secret" not in "".join(capfd.readouterr())


def test_workers_outlive_the_thread_that_first_used_them():
    with pool_of(workers=1) as pool:
        with ThreadPoolExecutor(1) as thread:
            first = thread.submit(lambda: pool.submit(convert, "one").result()).result()
        assert pool.submit(convert, "two").result().metadata == first.metadata


def test_a_stuck_worker_dies_with_a_killed_parent_even_a_daemon(tmp_path):
    script = """
import datetime, multiprocessing, sys
from kh_core.convert.pool import IsolatedPool, WorkerContext
from tests.support.unruly_converter import convert
multiprocessing.current_process().daemon = True
IsolatedPool(1, datetime.timedelta(minutes=5), 200, 10).submit(convert, "hang", sys.argv[1]).result()
"""
    pid_file = tmp_path / "pid"
    with subprocess.Popen([sys.executable, "-c", script, pid_file], cwd=Path(__file__).parents[2]) as parent:
        try:
            eventually(lambda: pid_file.exists() and pid_file.read_text())
        finally:
            parent.kill()
    eventually(lambda: is_gone(int(pid_file.read_text())))


def test_jobs_are_drawn_lazily_and_each_gets_its_own_outcome():
    drawn = []

    def jobs():
        for number in range(20):
            drawn.append(number)
            yield number, "a.pdf", b"%PDF-1.4" if number == 7 else documents.pdf([f"Leaf {number} of the book"])

    outcomes = {}
    with Converter(Conversion(workers=2)) as converter:
        for number, outcome in converter.convert_many(jobs()):
            assert len(drawn) - len(outcomes) <= 4
            outcomes[number] = outcome
    assert isinstance(outcomes.pop(7), DocumentError)
    assert {n: result.markdown for n, result in outcomes.items()} == {
        n: f"Leaf {n} of the book\n" for n in range(20) if n != 7
    }


def test_threads_can_share_a_converter(converter):
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda n: converter.convert("a.html", f"<p>Page {n}".encode()).markdown, range(12))
        assert list(results) == [f"Page {n}\n" for n in range(12)]


def test_closing_the_pool_ends_the_wait_of_every_thread():
    with pool_of(workers=1) as pool:
        running, queued = pool.submit(convert, "spin"), pool.submit(convert, "two")
    assert running.result(0).transient
    assert queued.result(0).transient


def test_a_worker_that_dies_while_starting_prints_nothing_on_standard_output(capfd):
    class Unloadable:
        def __reduce__(self):
            return int, ("no number",)

    process = WorkerContext().Process(target=print, args=(Unloadable(),))
    process.start()
    process.join()
    printed = capfd.readouterr()
    assert (process.exitcode, printed.out) == (1, "")
    assert "no number" in printed.err

"""kill -9 of the worker or of either server, at each step, needs no repair and repeats at most a batch."""

import os
import signal
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.hub import eventually, page, prose

BATCH = 4
INGEST_STEPS = [
    "add_new",
    "attach_extracted",
    "stage",
    "count_tokens",
    "update_records",
    "add_chunks",
    "add_vectors",
    "rename",
]
BUILD_STEPS = ["register", "stage", "count_tokens", "add_chunks", "index_chunk_terms", "attach", "recall",
               "record_checks", "set_state:retired", "set_state:active"]  # fmt: skip


def run_until(hub, victim, step, *command):
    """Runs a command that kills the victim just after one of its statements."""
    arguments = [sys.executable, "-m", "tests.support.killing", victim, step, *command]
    ended = subprocess.run(arguments, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, capture_output=True)
    assert b"killing" in ended.stderr, ended.stderr
    return ended.returncode


def paid_twice(hub):
    return sum(count - 1 for text, count in Counter(hub.embedder.embedded).items() if "Page" in text)


@pytest.fixture
def hub(embedded_hub):
    embedded_hub.embedding.update(batch_size=BATCH, concurrency=1)
    embedded_hub.save()
    embedded_hub.write_pages(6, sections=2)
    embedded_hub.write("copy.md", page("docs0", sections=2))
    return embedded_hub


def test_the_next_ingest_finishes_what_a_killed_worker_left_and_pays_for_nothing_twice(hub):
    assert run_until(hub, "worker", "add_chunks", "ingest") == -signal.SIGKILL
    assert hub.found("docs3") == []
    assert hub.ingest()["state"] == "succeeded"
    assert hub.sql("select state from runs order by id", server="platform") == [("failed",), ("succeeded",)]
    assert [document["state"] for document in hub.json("documents")] == ["indexed"] * 7
    assert (hub.found("docs3"), paid_twice(hub)) == (["3.md"], 0)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("victim", ["worker", "knowledge", "platform"])
def test_an_ingest_that_is_killed_at_any_stage_ends_like_a_clean_one(hub, victim):
    hub.ingest()
    clean = hub.state()
    for step in INGEST_STEPS:
        hub.kh("drop", "default", "--yes")
        hub.save()
        hub.embedder.embedded.clear()
        assert run_until(hub, victim, step, "ingest", "--recreate") in (
            [-signal.SIGKILL] if victim == "worker" else [0, 1]
        )
        assert hub.ingest()["state"] == "succeeded"
        assert hub.state() == clean, step
        assert hub.json("status")["runs"] == []
        assert hub.sql("select count(*) from pg_indexes where indexname like '%%_search'") == [(2,)]
        assert paid_twice(hub) <= BATCH


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("victim", ["worker", "knowledge", "platform"])
def test_a_build_and_activation_that_are_killed_at_any_step_lose_nothing(hub, victim):
    hub.dataset["generations"] = {"keep_previous": "0s"}
    hub.save()
    hub.ingest()
    sizes = hub.state()["sizes"]
    for step in BUILD_STEPS:
        hub.embedding["model"] = f"model-{step}"
        hub.save()
        hub.embedder.embedded.clear()
        run_until(hub, victim, step, "generations", "build", "--now")
        assert hub.search(prose("docs3"), "--mode", "vector")[0]["key"] == "3.md", step

        hub.kh("maintain")
        (generation,) = hub.json("generations")
        assert (generation["state"], generation["recipe"]["embedding"]["model"]) == ("active", f"model-{step}")
        assert hub.state()["sizes"] == sizes
        assert paid_twice(hub) <= BATCH


@pytest.mark.slow
def test_ctrl_c_is_safe_and_the_next_run_carries_on(hub):
    hub.embedder.latency = 1
    command = hub.spawn("ingest", stderr=subprocess.PIPE, text=True)
    eventually(lambda: len(hub.embedder.embedded) > 2 * BATCH)
    os.killpg(command.pid, signal.SIGINT)
    _, errors = command.communicate()
    assert (command.returncode, "Traceback" in errors) == (130, False)
    assert hub.sql("select state from runs", server="platform") == [("cancelled",)]

    hub.embedder.latency = 0
    assert 0 < hub.ingest()["embedded"] < 12
    assert paid_twice(hub) <= BATCH


@pytest.mark.slow
def test_two_commands_that_start_a_hub_at_once_do_not_collide(hub):
    assert [command.wait() for command in [hub.spawn("ingest"), hub.spawn("ingest")]] == [0, 0]
    assert {document["state"] for document in hub.json("documents")} == {"indexed"}
    assert paid_twice(hub) == 0

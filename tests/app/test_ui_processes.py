import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from kh_core.db.locks import claim
from kh_core.hub.hub import Hub
from kh_core.runs import leases
from tests.support.hub import eventually, page
from tests.support.ui import answers, running_ui

DAEMONS = "{ instance { daemonHealth { allDaemonStatuses { daemonType healthy } } } }"
LAUNCH = """mutation { launchRun(executionParams: {
    selector: {repositoryLocationName: "knowledge_hub", repositoryName: "__repository__", jobName: "ingest"},
    executionMetadata: {tags: [{key: "dagster/partition", value: "default/docs"}]}
}) { ... on LaunchRunSuccess { run { id } } } }"""
RUN = "query ($id: ID!) { runOrError(runId: $id) { ... on Run { status endTime } } }"


def command_lines(group):
    found = []
    for process in psutil.process_iter(["status"]):
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) == group and process.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(" ".join(process.cmdline()))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop",
    [
        lambda pid: os.killpg(pid, signal.SIGINT),
        lambda pid: os.kill(pid, signal.SIGTERM),
        lambda pid: os.killpg(pid, signal.SIGHUP),
    ],
    ids=["Ctrl-C", "SIGTERM", "closed-terminal"],
)
def test_the_ui_shows_no_password_prints_one_line_and_leaves_no_process(hub, stop, request):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the command would rightly ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, inherited))
    hub.write_pages(1)
    hub.ingest()
    secrets = [urlsplit(os.environ["KH_PLATFORM_URL"]).password, os.environ["KH_ID_KEY"]]
    with running_ui(hub) as ui:
        eventually(
            lambda: (
                {"daemonType": "SENSOR", "healthy": True}
                in ui.graphql(DAEMONS)["instance"]["daemonHealth"]["allDaemonStatuses"]
            )
        )
        assert answers(ui.inspector)
        lines = command_lines(ui.process.pid)
        assert len(lines) >= 4
        assert not [secret for secret in secrets if secret in "".join(lines)]

        stop(ui.process.pid)
        assert ui.process.wait(60) == 0
        assert command_lines(ui.process.pid) == []
        assert len(ui.log.read_text().splitlines()) == 1, ui.log.read_text()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_sensors_carry_on_after_losing_their_connections_and_their_code_server(embedded_hub):
    hub = embedded_hub

    def is_listed():
        hub.sql("update sources set listed_at = null")
        return eventually(lambda: hub.sql("select name from sources where listed_at is not null"), 240)

    with running_ui(hub) as ui:
        assert is_listed()
        hub.kh("down")
        hub.kh("up")
        assert is_listed()
        hub.write("a.md", page("quince"))
        eventually(lambda: hub.found("quince"), 240)
        children = [each.as_dict(["pid", "cmdline"]) for each in psutil.Process(ui.process.pid).children()]
        (daemon,) = (psutil.Process(each["pid"]) for each in children if "run" in (each["cmdline"] or ()))
        for code_server in daemon.children():
            code_server.kill()
        assert is_listed()


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.skipif(sys.platform != "linux", reason="runs are forked only on Linux")
def test_a_run_from_the_ui_is_forked_reads_the_catalog_afresh_and_can_be_terminated(hub):
    hub.write_pages(1)
    hub.ingest()

    def launch():
        return ui.graphql(LAUNCH)["launchRun"]["run"]["id"]

    def ending(run):
        eventually(lambda: ui.graphql(RUN, id=run)["runOrError"]["endTime"], 240)
        return ui.graphql(RUN, id=run)["runOrError"]["status"]

    with running_ui(hub) as ui:
        with Hub(hub.home) as other, claim(other.knowledge, "listing/default/docs", wait=True):
            stuck = launch()
            (worker,) = eventually(lambda: [each for each in leases.listed(other) if each.dagster_run_id == stuck], 240)
            assert "forkserver" in str(psutil.Process(worker.pid).cmdline())
            ui.graphql("mutation ($id: String!) { terminateRun(runId: $id) { __typename } }", id=stuck)
            assert ending(stuck) == "CANCELED"
        hub.catalog["datasets"]["default"]["sources"]["docs"]["workspaces"] = ["sales"]
        hub.save()
        assert ending(launch()) == "SUCCESS"
        assert hub.sql("select workspaces from source_documents") == [(["sales"],)]


STOPS_A_SLOW_RUN = """
import subprocess, sys
from kh_app.ui import supervisor
run = subprocess.Popen([sys.executable, "-c", sys.argv[1]], stdout=subprocess.PIPE, text=True)
print(run.stdout.readline(), end="")
supervisor._GRACE_SECONDS = 0.5
supervisor._stop([])
"""
SLOW_RUN = """
import multiprocessing, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
lock = multiprocessing.get_context("spawn").Lock()
print(lock._semlock.name[1:], flush=True)
time.sleep(60)
"""


@pytest.mark.longer
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows semaphores as files")
def test_a_run_that_has_to_be_killed_leaves_no_semaphore():
    name = subprocess.check_output([sys.executable, "-c", STOPS_A_SLOW_RUN, SLOW_RUN], text=True, timeout=50).strip()
    assert name.startswith("mp-")
    assert not Path(f"/dev/shm/sem.{name}").exists()

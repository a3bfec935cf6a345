import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import psutil
import psycopg
import pytest

from kh_core.base.errors import HubError
from kh_core.db.embedded.cluster import Cluster
from kh_core.db.embedded.installation import installation
from kh_core.db.servers import Servers

COMMAND = """
import sys
from pathlib import Path
from kh_core.db.servers import Servers
with Servers(Path(sys.argv[1]), "embedded", Path(sys.argv[2])).connect("knowledge") as connection:
    connection.execute("insert into notes values ('a')")
print("done", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def state(tmp_path):
    return tmp_path / "a hub's föl der" / ".kh"


@pytest.fixture
def open_hub(sql_root):
    opened = []

    def open_hub(state):
        opened.append(Servers(state, "embedded", sql_root))
        return opened[-1]

    yield open_hub
    for servers in opened:
        servers.down()


@pytest.fixture
def servers(open_hub, state):
    return open_hub(state)


def add_note(servers):
    with servers.connect("knowledge") as connection:
        connection.execute("insert into notes values ('a')")
        return connection.execute("select count(*) from notes").fetchone()[0]


def test_the_build_handles_short_vectors_and_unicode(servers):
    with servers.connect("knowledge") as connection:
        row = connection.execute(
            "select '[1,2,3]'::vector <=> '[1,2,4]' as distance, to_tsvector('simple', 'ÉTÉ—Привет') as words"
        ).fetchone()
    assert row.distance == pytest.approx(0.00854, abs=1e-5)
    assert row.words == "'été':1 'привет':2"
    dump = subprocess.run([installation() / "bin" / "pg_dump", servers.url("knowledge", "owner")], capture_output=True)
    assert b"CREATE TABLE kh.notes" in dump.stdout


def test_only_the_owner_gets_in_and_the_log_quotes_nothing(servers, state):
    with servers.connect("knowledge") as connection:
        for statement in ("select %s::int", "select 1 from notes where body = %s and secret"):
            with pytest.raises(psycopg.Error):
                connection.execute(statement, ["secret"])
        assert connection.execute("show listen_addresses").fetchone() == ("127.0.0.1",)
    assert "secret" not in (state / "knowledge.log").read_text()
    with pytest.raises(psycopg.OperationalError, match="authentication failed"):
        psycopg.connect(servers.url("knowledge", "owner"), password="postgres")
    modes = [path.stat().st_mode & 0o777 for path in (state, state / "id.key", state / "platform.passwords")]
    assert modes == [0o700, 0o600, 0o600]


def test_commands_that_start_together_share_servers_that_outlive_them(servers, state, sql_root):
    command = [sys.executable, "-c", COMMAND, state, sql_root]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    for process in [subprocess.Popen(command, start_new_session=True, **pipes) for _ in range(3)]:
        assert process.stdout.readline() == b"done\n"
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert [server.up for server in servers.describe()] == [True, True]
    assert add_note(servers) == 4


def test_a_killed_server_comes_back_past_its_leftover_backends(servers, state):
    add_note(servers)
    with servers.connect("knowledge") as connection:
        leftover = psutil.Process(connection.info.backend_pid)
        leftover.suspend()
        os.kill(Cluster(state, "knowledge").postmaster().pid, signal.SIGKILL)
        assert add_note(servers) == 2


def test_a_server_keeps_its_port_unless_it_is_taken(servers, state):
    url = servers.url("knowledge", "reader")
    port = Cluster(state, "knowledge").postmaster().port
    servers.down()
    assert [server.up for server in servers.describe()] == [False, False]
    assert servers.url("knowledge", "reader") == url
    servers.down()
    with socket.create_server(("127.0.0.1", port)):
        assert servers.url("knowledge", "reader") != url


def test_a_copied_hub_gets_its_own_servers_and_a_moved_one_keeps_them(servers, open_hub, state, tmp_path):
    assert add_note(servers) == 1
    shutil.copytree(state, tmp_path / "copy")
    assert add_note(open_hub(tmp_path / "copy")) == 2
    moved = open_hub(state.rename(tmp_path / "moved"))
    assert add_note(moved) == 2
    with moved.connect("knowledge", "owner") as connection:
        connection.execute("checkpoint")


def test_lost_passwords_and_knowledge_are_made_again_but_never_the_id_key(servers, state):
    add_note(servers)
    (state / "knowledge.passwords").unlink()
    assert add_note(servers) == 2
    servers.down()
    shutil.rmtree(state / "knowledge")
    (state / "id.key").unlink()
    assert add_note(servers) == 1
    with pytest.raises(HubError, match="id key is lost"):
        servers.id_key()


def test_connecting_to_running_servers_starts_no_process(servers, open_hub, state, monkeypatch):
    servers.up()
    monkeypatch.delattr(subprocess, "Popen")
    assert add_note(open_hub(state)) == 1


@pytest.mark.slow
def test_a_server_whose_folder_was_deleted_goes_away(servers, state):
    servers.up()
    postmasters = [psutil.Process(Cluster(state, name).postmaster().pid) for name in ("platform", "knowledge")]
    shutil.rmtree(state)
    deadline = time.monotonic() + 180
    while any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in postmasters):
        assert time.monotonic() < deadline
        time.sleep(1)

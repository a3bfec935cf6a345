"""A whole hub behind a real PgBouncer, as an owner who is no superuser, under a short time limit."""

import os
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from kh_core.db.servers import Servers
from kh_core.search.library import Library, Query
from tests.support.hub import prose
from tests.support.poolers import pgbouncer

pytestmark = pytest.mark.servers
SERVERS = ("PLATFORM", "KNOWLEDGE")


@pytest.fixture
def pooler(hub, postgres):
    """Starts a pooler, and points some URLs' variables at it. It knows the databases by other names."""
    owners = {server: urlsplit(os.environ[f"KH_{server}_URL"]) for server in SERVERS}
    owner = owners["PLATFORM"]
    logins = {owner.username: owner.password, f"{owner.username}_app": "reads"}
    aliases = {server.lower(): url.path[1:] for server, url in owners.items()}
    with postgres.superuser() as connection:
        connection.execute(f"alter role {owner.username} set statement_timeout = '2s'")
    with ExitStack() as stack:

        def start(mode, user=owner.username, role=""):
            port = stack.enter_context(pgbouncer(postgres.port, mode, logins, aliases))
            for server in SERVERS:
                url = f"postgresql://{user}:{logins[user]}@127.0.0.1:{port}/{server.lower()}"
                os.environ[f"KH_{server}{role}_URL"] = url

        start.reader = f"{owner.username}_app"
        yield start


def test_a_hub_works_through_a_session_pooler_and_is_read_through_a_transaction_pooler(hub, pooler):
    pooler("session")
    pooler("transaction", pooler.reader, "_READER")
    hub.kh("up")
    hub.sql("""
        create function dawdle() returns trigger language plpgsql as 'begin perform pg_sleep(2.2); return null; end';
        create trigger slow_statement after insert on kh.generations execute function dawdle()
    """)
    hub.write_pages(5)
    assert hub.ingest()["added"] == 5
    with Library(hub.home) as one, Library(hub.home) as other:
        for _ in range(8):  # past the count at which a statement would be prepared
            for library in (one, other):
                assert library.search(Query(prose("docs2"))).hits[0].key == "2.md"
        assert [source.documents for source in one.sources()] == [5]
    assert hub.json("export", hub.home / "all.jsonl", "--vectors")["added"] == 5

    hub.kh("withdraw", "2.md", "--yes")
    hub.embedding["model"] = "next-model"
    hub.save()
    hub.kh("generations", "build", "--now")
    assert [generation["state"] for generation in hub.json("generations")] == ["retired", "active"]
    assert {hit["key"] for hit in hub.search("page")} == {"0.md", "1.md", "3.md", "4.md"}
    hub.kh("maintain")
    assert Servers(hub.home / ".kh", "managed").dagster_url().endswith("_platform_dagster")


def test_a_worker_behind_a_transaction_pooler_is_refused_and_a_reader_leaves_no_trace_there(hub, pooler):
    hub.write_pages(1)
    hub.synchronise()
    pooler("transaction")
    assert "pooler in transaction mode" in hub.kh("ingest", status=2).err
    assert hub.found("page") == ["0.md"]
    settings = "select current_user = session_user as own, current_setting('search_path') ~ 'user' as usual"
    assert hub.sql(settings, role="reader") == [(True, True)]

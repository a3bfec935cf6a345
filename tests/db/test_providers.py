"""Providers' own rules for logins and time limits."""

import os
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support.poolers import gateway

URLS = ("KH_PLATFORM_URL", "KH_KNOWLEDGE_URL")


def reroute(monkeypatch, provider, port, tenant=""):
    for variable in URLS:
        url = os.environ[variable].replace(f":{provider.port}/", f":{port}/") + "?sslmode=disable"
        user = urlsplit(url).username
        monkeypatch.setenv(variable, url.replace(f"//{user}:", f"//{user}{tenant}:"))


def test_logins_may_carry_a_poolers_tenant(new_process, provider, monkeypatch):
    with gateway(provider.port, tenant="project") as port:
        reroute(monkeypatch, provider, port, ".project")
        owner = urlsplit(os.environ["KH_KNOWLEDGE_URL"])
        own = owner.geturl().replace(f"//{owner.username}:", f"//{owner.path[1:]}_app.project:")
        monkeypatch.setenv("KH_KNOWLEDGE_WORKER_URL", own)
        new_process().up()
        with new_process().connect("knowledge") as worker:
            assert worker.execute("select session_user::text, count(*) from notes").fetchone() == (
                f"{owner.path[1:]}_app",
                0,
            )
        with psycopg.connect(new_process().url("platform", "reader")) as reader:
            assert reader.execute("select count_notes()").fetchone() == (0,)


def test_a_server_that_refuses_hashed_passwords_is_set_up(new_process, provider, monkeypatch):
    with gateway(provider.port, refuses_hashes=True) as port:
        reroute(monkeypatch, provider, port)
        new_process().up()
        with psycopg.connect(new_process().url("knowledge", "reader")) as reader:
            assert reader.execute("select count_notes()").fetchone() == (0,)


def test_workers_lift_the_providers_time_limit_and_readers_keep_it(new_process, provider):
    new_process().up()
    with provider.superuser() as connection:
        owner = urlsplit(os.environ["KH_KNOWLEDGE_URL"]).username
        connection.execute(f"alter role {owner} set statement_timeout = '1s'")
    servers = new_process()
    for _ in range(2):  # the first connection is checked, and later ones are not
        with servers.connect("knowledge") as worker:
            assert worker.execute("show statement_timeout").fetchone() == ("0",)
    with servers.connect("knowledge", "reader") as reader, pytest.raises(psycopg.errors.QueryCanceled):
        reader.execute("select pg_sleep(5)")


def test_set_up_lifts_every_time_limit_of_the_providers(new_process, provider, sql_root):
    limits = ("statement_timeout", "lock_timeout", "transaction_timeout", "idle_in_transaction_session_timeout")
    with provider.superuser() as connection:
        for limit in limits:
            connection.execute(f"alter role {urlsplit(os.environ['KH_KNOWLEDGE_URL']).username} set {limit} = '9s'")
    noting = "; ".join(f"insert into notes values (current_setting('{limit}'))" for limit in limits)
    (sql_root / "knowledge/migrations/002_limits.sql").write_text(noting)
    with new_process().connect("knowledge") as worker:
        assert worker.execute("select array_agg(body) from notes").fetchone() == (["0"] * len(limits),)

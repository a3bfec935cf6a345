import os
from contextlib import ExitStack

import pytest

from kh_core.db.servers import Servers
from tests.support.postgres import managed_cluster

NOTES = """
create table notes (body text);
grant select, insert on notes to :"worker";
"""
COUNT_NOTES = """
create or replace function count_notes() returns bigint language sql security definer set search_path from current
as 'select count(*) from notes';
revoke all on function count_notes from public;
grant execute on function count_notes to :"reader";
"""


@pytest.fixture
def sql_root(tmp_path):
    root = tmp_path / "sql"
    for server in ("platform", "knowledge"):
        for name, text in {"migrations/001_notes.sql": NOTES, "functions/notes.sql": COUNT_NOTES}.items():
            (root / server / name).parent.mkdir(parents=True)
            (root / server / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with managed_cluster(tmp_path_factory.mktemp("provider")) as cluster:
        yield cluster


@pytest.fixture
def provision(provider, monkeypatch):
    """Point the environment at a new pair of databases."""
    with ExitStack() as stack:

        def provision(**options):
            for name in [name for name in os.environ if name.startswith("KH_")]:
                monkeypatch.delenv(name)
            environment = stack.enter_context(provider.fresh_databases(**options))
            for name, value in environment.items():
                monkeypatch.setenv(name, value)
            return environment

        yield provision


@pytest.fixture
def new_process(provision, sql_root, tmp_path):
    """Make managed `Servers` that remember nothing, as each command does."""
    provision()
    yield lambda: Servers(tmp_path / "unused", "managed", sql_root)
    assert not (tmp_path / "unused").exists()

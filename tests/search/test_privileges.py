import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from kh_core.db.embedded.installation import installation

OURS = "n.nspname not in ('pg_catalog', 'information_schema', 'pg_toast')"
RELATIONS = f"""
    select format('%I.%I', n.nspname, c.relname), c.relispartition,
           case when c.relkind = 'S' then has_sequence_privilege(c.oid, 'usage, select, update')
                else has_table_privilege(c.oid, 'select, insert, update, delete, truncate, references, trigger')
                     or has_any_column_privilege(c.oid, 'select, insert, update, references') end
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where {OURS} and c.relkind in ('r', 'p', 'v', 'm', 'f', 'S')
"""
# pgvector's own functions only compute, and belong to whoever installed it.
FUNCTIONS = f"""
    select p.proname, has_function_privilege(p.oid, 'execute'), p.prosecdef, p.proconfig
    from pg_proc p join pg_namespace n on n.oid = p.pronamespace
    where {OURS} and not exists (
        select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e')
"""
LISTS = [
    "list_documents",
    "list_entities",
    "list_fields",
    "list_sources",
    "list_workspaces",
    "features",
    "unknown_names",
]
COPYING = ["changes", "export_chunks", "export_records"]
READING = ["contexts", "get_digests", "get_document", "list_versions", "outline", "resolve_citation"]
LOGGING = ["log_searches", "mark_hit"]
CALLABLE = {
    "platform": ["head", "identity_settings", "run_metrics"],
    "knowledge": sorted(
        [*COPYING, *LISTS, *LOGGING, *READING, "corpus_metrics", "mirrored_workspaces", "search", "search_answers"]
    ),
}


def test_the_reader_is_denied_every_table_sequence_and_function_but_its_own(hub):
    hub.write_pages(2)
    hub.ingest()
    hub.dagster()
    for server, allowed in CALLABLE.items():
        url = hub.kh("db-url", server, "--role", "reader").out.strip()
        with psycopg.connect(url, autocommit=True) as reader:
            relations = reader.execute(RELATIONS).fetchall()
            assert len(relations) > 8
            assert any(is_partition for _, is_partition, _ in relations) == (server == "knowledge")
            assert [name for name, _, granted in relations if granted] == []
            for name, *_ in relations:
                with pytest.raises(InsufficientPrivilege):
                    reader.execute(f"select from {name}")

            functions = reader.execute(FUNCTIONS).fetchall()
            assert sorted(name for name, granted, *_ in functions if granted) == allowed
            for name, _, is_definer, settings in functions:
                if is_definer:
                    assert any(re.fullmatch("search_path=.*pg_temp", setting) for setting in settings), name

            database = reader.info.dbname
            for statement in (
                "create table kh.mine ()",
                "create table public.mine ()",
                "create temporary table mine ()",
                "create schema mine",
                f"set role {database}_worker",
                f"set role {database.removesuffix(f'_{server}')}",
            ):
                with pytest.raises(InsufficientPrivilege):
                    reader.execute(statement)
        if server == "platform":
            with pytest.raises(psycopg.OperationalError, match="permission denied"):
                psycopg.connect(url, dbname=f"{database}_dagster")


def test_the_plain_sql_example_runs_as_the_manual_prints_it(divided_hub):
    manual = (Path(__file__).parents[2] / "docs" / "applications.md").read_text()
    script = re.search(r"## Plain SQL.*?```sh\n(.*?)```", manual, re.DOTALL)[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), str(installation() / "bin"), os.environ["PATH"]])
    ended = subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    document, resolved = map(json.loads, ended.stdout.splitlines())
    assert document["title"] == "Prices"
    assert resolved["status"] == "found"
    assert "expenses" in resolved["text"]

"""`import knowledge_hub as kh`, in a script, in a long-lived program and in another Dagster asset."""

import ast
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import dagster as dg
import pytest

import knowledge_hub as kh
from kh_app.server.messages import Search
from tests.support import documents
from tests.support.hub import eventually, page, prose

README = Path(__file__).parents[2] / "README.md"


@pytest.fixture
def connected(hub):
    hub.sources["inbox"] = {"push": True}
    hub.save()
    with kh.connect() as connected:
        yield connected


def run_script(hub, script):
    ended = subprocess.run([sys.executable, hub.write("script.py", script, ".")], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


def test_importing_loads_nothing_and_searching_loads_no_dagster(divided_hub):
    script = """
import sys
import knowledge_hub as kh
print([name for name in sys.modules if name.startswith(("kh_", "numpy"))])
print(len(kh.connect().search("walrus", mode="keyword")), {"dagster", "fastapi", "onnxruntime"} & sys.modules.keys())
"""
    assert run_script(divided_hub, script) == "[]\n3 set()\n"


def test_type_checkers_see_the_names_that_programs_get_and_search_takes_what_http_takes():
    checked = [
        node.asname for node in ast.walk(ast.parse(Path(kh.__file__).read_text())) if isinstance(node, ast.alias)
    ]
    assert sorted(filter(None, checked)) == dir(kh)
    assert all(getattr(kh, name) for name in dir(kh))
    assert {"query", *kh.SearchOptions.__annotations__} == set(Search.model_fields)


@pytest.mark.slow
def test_the_readmes_lines_run_as_a_plain_script(hub, connected):
    hub.write("report.docx", documents.docx("Report", prose("report")))  # a worker must not run the script again
    script = re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
    assert len(script.splitlines()) <= 10
    assert run_script(hub, script).startswith("T-1 ")
    assert len(hub.documents("--state", "indexed")) == 2


def test_documents_go_in_are_read_and_come_out_again(hub, connected):
    tickets = [
        kh.Document(f"T-{n}", f"walrus {prose(n)}", date=date(2026, 3, n), workspaces=[team], metadata={"priority": n})
        for n, team in ((1, "support"), (2, "sales"))
    ]
    assert (connected.put("inbox", tickets).stored, connected.put("inbox", tickets[0]).unchanged) == (2, 1)
    start = connected.changes().cursor
    hub.synchronise()

    (hit,) = connected.search("walrus", where={"priority": {"gte": 2}}, until=date(2026, 3, 2))
    assert isinstance(hit, kh.Hit)
    assert [each.key for each in connected.search("walrus", allowed="support")] == ["T-1"]
    assert connected.document(hit.id).copies[0].key == hit.key == "T-2"
    assert connected.document(hit.id, allowed=["support"]) is None
    assert connected.resolve(hit.citation).text == hit.text
    assert connected.search_answers("Where is the walrus?") == []
    assert {source.source: source.documents.get("indexed", 0) for source in connected.status().sources}["inbox"] == 2
    assert connected.changes(start, allowed=["sales"]).added == [hit.id]
    exported = connected.export(hub.home / "out.jsonl")

    assert connected.delete("inbox", ["T-2", "T-9"]).deleted == 1
    assert connected.changes(since=exported.cursor).removed == [hit.id]
    assert connected.resolve(hit.citation).status == "gone"


def test_a_mistake_is_a_usage_error_and_a_mended_catalog_is_followed(hub, connected):
    ticket = kh.Document("T-1", "Some words.")
    for mistake, words in [
        (lambda: connected.put("docs", [ticket]), "push: true"),
        (lambda: connected.put("later", [ticket]), "no source"),
        (lambda: connected.ingest("later"), "no source"),
        (lambda: connected.search("walrus", workspace="sales"), "workspace: Extra"),
        (lambda: connected.search("walrus", k=0), "k: "),
        (lambda: connected.search_answers("How?", k=0), "k: "),
        (lambda: connected.changes(since=7), "not a cursor"),
        (lambda: connected.document("a/key.md"), "`id` must be int, not str"),
        (lambda: connected.document(1, allowed=5), "`allowed` must be Sequence or None, not int"),
        (lambda: connected.resolve(42), "`citation` must be str"),
        (lambda: connected.changes(limit="all"), "`limit` must be int or None"),
        (lambda: connected.export(None), "`file` must be str or PathLike"),
        (lambda: connected.put("inbox", None), "`documents` must be Iterable or Document"),
        (lambda: connected.delete("inbox", 7), "`keys` must be Iterable"),
        (lambda: connected.status(dataset=["default"]), "`dataset` must be str or None"),
        (lambda: kh.connect(8000), "`home` must be"),
    ]:
        with pytest.raises(kh.UsageError, match=words):
            mistake()
    with pytest.raises(kh.Refused) as refused:
        connected.put("inbox", [kh.Document("empty"), ticket])
    assert ([refusal.key for refusal in refused.value.refusals], refused.value.put.stored) == (["empty"], 1)

    (hub.home / "kh.yaml").write_text("datasets: [")
    with pytest.raises(kh.UsageError, match=r"kh\.yaml"):
        connected.put("inbox", [ticket])
    hub.sources["later"] = {"push": True}
    hub.save()
    hub.sql(
        "select pg_terminate_backend(pid) from pg_stat_activity where usename = user and pid <> pg_backend_pid()",
        role="worker",
    )
    assert connected.put("later", [ticket]).stored == 1


def test_an_ingest_inside_another_asset_leaves_that_programs_environment_and_holds_no_connection(hub, tmp_path):
    os.environ["DAGSTER_HOME"] = str(tmp_path)
    del os.environ["KH_HOME"]
    before = dict(os.environ)

    @dg.asset
    def handbook() -> int:
        hub.write("0.md", page(0))
        with kh.connect(str(hub.home)) as connected:
            return connected.ingest("docs")[0].added

    assert dg.materialize([handbook]).output_for_node("handbook") == 1
    assert {name for name, _ in os.environ.items() ^ before.items() if name.startswith(("KH_", "DAGSTER_"))} == set()
    others = "select datname from pg_stat_activity where starts_with(datname, user) and pid <> pg_backend_pid()"
    eventually(lambda: hub.sql(others) == [], 10)

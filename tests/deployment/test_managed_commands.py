import json
import os
import subprocess
from contextlib import contextmanager
from unittest import mock

import httpx
import psycopg
import pytest

from kh_app import cli
from tests.support.chat_server import ChatServer
from tests.support.fleet import Processes
from tests.support.forms import sheet_with_titles
from tests.support.hub import HubUnderTest, eventually, page, prose
from tests.support.postgres import managed_cluster
from tests.support.ui import answers, free_port, running_ui

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


class Recorded(HubUnderTest):
    """Notes each command that was run, so that one which is added later cannot be left out."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.commands = set()

    def kh(self, *arguments, **options):
        self.commands |= {arguments[:1], arguments[:2]}
        return super().kh(*arguments, **options)

    def spawn(self, *arguments, **options):
        self.commands.add(arguments[:1])
        return super().spawn(*arguments, **options)


def all_commands():
    for name, command in cli.kh.commands.items():
        yield (name,)
        yield from ((name, sub) for sub in getattr(command, "commands", ()))


@pytest.fixture
def environment(tmp_path):
    """Two clusters that take only TLS, and on each an owner who is no superuser, a worker and a reader."""
    with managed_cluster(tmp_path / "one") as one, managed_cluster(tmp_path / "two") as two:
        variables = {}
        for server, cluster in {"PLATFORM": one, "KNOWLEDGE": two}.items():
            tls, made = cluster.offer_tls(tmp_path, only=True), cluster.create_databases()
            owner = made[f"KH_{server}_URL"]
            variables |= {"KH_ID_KEY": made["KH_ID_KEY"], f"KH_{server}_URL": f"{owner}?{tls}"}
            for role in ("worker", "reader"):
                login = cluster.url(f"hub_{role}", f"{role}-{server}-password", owner.rpartition("/")[2])
                variables[f"KH_{server}_{role.upper()}_URL"] = f"{login}?{tls}"
        yield variables


@contextmanager
def without(*names):
    with mock.patch.dict(os.environ):
        for name in names:
            del os.environ[name]
        yield


def test_every_command_works_over_tls_with_no_superuser_and_separate_logins(environment, tmp_path, embedder, capfd):
    hub = Recorded(tmp_path / "hub", embedder, capfd, environment)
    hub.dataset["brake"] = {"share": 0.2, "at_least": 2}
    hub.sources["spare"] = {"folder": "spare"}
    hub.sources["docs"] |= {"forms": ["blank/**"], "workspaces": ["staff"]}
    hub.save()
    hub.write_pages(10)
    hub.write_pages(1, "spare")
    hub.kh("up")
    with pytest.raises(psycopg.OperationalError, match="no encryption"):
        psycopg.connect(environment["KH_PLATFORM_WORKER_URL"], sslmode="disable")

    with without("KH_PLATFORM_URL", "KH_KNOWLEDGE_URL"):
        assert hub.kh("doctor").out
        hub.kh("check", hub.docs)
        hub.ingest()
        assert "Page docs3" in hub.kh("outline", "3.md").out
        inspect_and_curate(hub)
        correct_and_review(hub)
        brief(hub)
        enrich(hub)
        answer_a_form(hub)
        with without("KH_PLATFORM_WORKER_URL", "KH_KNOWLEDGE_WORKER_URL", "KH_DAGSTER_URL", "KH_ID_KEY"):
            read(hub)
        change_generations(hub)
        operate(hub)
        erase(hub)
    assert "provider's backups" in hub.kh("backup", status=2).err
    assert "provider's backups" in hub.kh("restore", "--yes", status=2).err
    assert "stay up" in hub.kh("down").err
    assert not set(all_commands()) - hub.commands


def inspect_and_curate(hub):
    assert hub.kh("show", "1.md").out.strip() == page("docs1").strip()
    assert hub.json("explain", "1.md")["explanation"]
    assert hub.json("status")
    hub.kh("link", "1.md", "sales")
    assert hub.documents()["1.md"]["workspaces"] == ["sales", "staff"]
    hub.kh("unlink", "1.md", "sales")
    port = free_port()
    inspector = hub.spawn("inspector", "--port", port)
    try:
        eventually(lambda: answers(f"http://127.0.0.1:{port}/"))
        assert "1.md" in httpx.get(f"http://127.0.0.1:{port}/records/{hub.ids()['1.md']}", trust_env=False).text
    finally:
        Processes.kill(inspector)
    hub.write("queries.jsonl", json.dumps({"_id": "q", "text": prose("docs2")}), "judged")
    hub.write("qrels.tsv", "query-id\tcorpus-id\tscore\nq\t2\t1\n", "judged")
    assert hub.json("eval", hub.home / "judged")["mrr"] == 1
    hub.dataset["search"] = {"log": "1d"}
    hub.save()
    hub.search("quokka")
    assert [question["query"] for question in hub.json("searches")] == ["quokka"]
    assert hub.json("searches", "forget", "quokka", "--yes") == {"forgotten": 1}

    for name in ("a", "b"):
        hub.write(f"{name}-old.md", f"# Terms {name}\n\n{prose(name, 300)}\n")
        hub.write(f"{name}-new.md", f"# Terms {name}\n\n{prose(name, 300)} With one more sentence.\n")
    hub.ingest()
    assert len(hub.json("duplicates")) == 2
    hub.kh("duplicates", "confirm", "a-old.md", "a-new.md")
    hub.kh("duplicates", "dismiss", "b-old.md", "b-new.md")
    assert hub.json("duplicates", "--state", "proposed") == []
    hub.kh("duplicates", "undo", "a-old.md", "a-new.md")
    assert len(hub.json("duplicates", "--state", "proposed")) == 1


def correct_and_review(hub):
    hub.kh("correct", "4.md", "--title", "Mended")
    assert hub.documents()["4.md"]["title"] == "Mended"
    assert hub.json("history", "4.md")[0]["version"] == 1
    hub.kh("correct", "4.md", "--undo")
    hub.sources["docs"]["review"] = True
    hub.save()
    hub.write("due.md", f"---\nreview_by: 2020-01-01\n---\n{page('due')}")
    hub.ingest()
    assert [due["key"] for due in hub.json("review")] == ["due.md"]
    hub.kh("review", "done", "due.md")
    assert hub.json("review") == []


def brief(hub):
    hub.dataset["interests"] = {"staff": {"sources": ["docs"], "about": {"news": prose("news")}}}
    hub.save()
    hub.ingest()
    hub.write("news.md", prose("news"))
    hub.ingest()
    assert "news" in hub.kh("interests").out
    assert "news.md" in hub.kh("interests", "matches", "staff", "--json").out
    assert "news.md" in hub.kh("digest", "staff", "--json").out
    hub.kh("interests", "mark", "staff", "news.md", "--relevant")
    del hub.dataset["interests"]
    hub.save()


def enrich(hub):
    with ChatServer() as chat:
        hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "content_types": ["policy"]}
        hub.save()
        hub.write("leave.md", "# Leave\n\nThis policy covers holiday.\n\nHow long is leave? It is 28 days.\n")
        hub.synchronise()
        hub.kh("enrich")
        assert "How long is leave?" in hub.kh("enrich", "--show", "leave.md").out
    del hub.dataset["enrichment"]
    hub.save()


def answer_a_form(hub):
    hub.write("faq.md", "Q: Who audits you?\nA: Acme.\n\nQ: Do you deliver?\nA: On Fridays.\n")
    hub.write("blank/form.md", "Who audits you?")
    hub.write("blank/form.xlsx", sheet_with_titles())
    hub.ingest()
    numbers = {pair["question"]: pair["pair"] for pair in hub.json("answers")}
    hub.kh("answers", "promote", numbers["Who audits you?"])
    hub.kh("answers", "dismiss", numbers["Do you deliver?"])
    assert [template["key"] for template in hub.json("forms")] == ["blank/form.md", "blank/form.xlsx"]
    (field,) = hub.json("forms", "suggest", "blank/form.md")
    assert [hit["answer"] for hit in field["answers"]] == ["Acme."]
    written = hub.json("answers", "add", "Where can I park?", "Here.", "--workspace", "staff")["pair"]
    hub.kh("answers", "reword", written, "There.")
    assert hub.json("forms", "fill", "blank/form.xlsx", hub.home / "filled.xlsx")[1]["answer"] == "There."
    hub.kh("answers", "withdraw", written, "--yes")


def read(hub):
    assert "Acme." in hub.kh("answers", "search", "audits").out
    hub.kh("export", hub.home / "out.jsonl", "--vectors")
    assert prose("docs3") in (hub.home / "out.jsonl").read_text()
    assert hub.search(prose("docs3"))[0]["key"] == "3.md"
    with psycopg.connect(hub.json("db-url", "knowledge", "--role", "reader")) as reader:
        assert reader.pgconn.ssl_in_use
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("select from kh.source_documents")
    port = free_port()
    server = hub.spawn("serve", "--port", port)
    try:
        eventually(lambda: answers(f"http://127.0.0.1:{port}/health"))
        reply = httpx.get(f"http://127.0.0.1:{port}/search", params={"query": prose("docs3")}, trust_env=False)
        assert "3.md" in reply.text
    finally:
        Processes.kill(server)


def change_generations(hub):
    def active():
        return [found["number"] for found in hub.json("generations") if found["state"] == "active"]

    hub.dataset["recipe"]["chunking"] = {"size": 500}
    hub.save()
    hub.kh("generations", "build", "--now")
    assert active() == [2]
    hub.kh("generations", "rollback")
    assert active() == [1]
    hub.kh("generations", "activate", 2)
    assert active() == [2]


def operate(hub):
    for number in range(6, 10):
        (hub.docs / f"{number}.md").unlink()
    hub.ingest(status=3)
    hub.ingest(status=3)
    assert hub.json("approve", "docs")[0]["removed"] == 4
    hub.kh("reingest", "--now")
    hub.kh("maintain")
    runs = hub.spawn("dagster", "run", "list", stdout=subprocess.PIPE, text=True).communicate()[0]
    assert "night" in runs and "ingest" not in runs
    with running_ui(hub):
        hub.write("dropped.md", page("dropped"))
        eventually(lambda: hub.found(prose("dropped").split()[0]) == ["dropped.md"], 300)


def erase(hub):
    assert len(hub.json("find", prose("docs4")[:20])) == 1
    hub.kh("withdraw", "4.md", "--yes")
    assert hub.json("find", prose("docs4")[:20]) == []
    hub.kh("remove", "spare", "--yes")
    assert {document["source"] for document in hub.json("documents")} == {"docs"}
    hub.kh("drop", "default", "--yes")
    assert hub.sql("select count(*) from source_documents", role="worker") == [(0,)]

"""`kh.connect(URL, token=...)`, against a real `kh serve`."""

import json
import os
from datetime import date

import pytest

import knowledge_hub as kh
from tests.support import documents
from tests.support.hub import page, prose
from tests.support.serving import running_server

ALL, SALES = "every" * 8, "sales" * 8
TOKENS = [{"token": ALL, "write": ["inbox", "docs"]}, {"token": SALES, "workspaces": ["sales"]}]


@pytest.mark.slow
def test_a_server_gives_the_same_reads_and_puts_as_the_hubs_folder(hub):
    hub.sources["inbox"] = {"push": True, "max_document_mb": 0.1}
    hub.save()
    hub.write("faq.md", f"# Help\n\nQ: Where is the walrus?\nA: At sea.\n\n{page('faq', 3)}")
    labels = {"title": "A b", "date": date(2026, 3, 1), "metadata": {"due": date(2026, 4, 1), "tags": ["é"]}}
    report = documents.docx("Report", "walrus tusks")
    given = [
        *(kh.Document(key, f"walrus {prose(key)}", workspaces="sales", **labels) for key in ("T 1/ü?#%2F", "..", 7)),
        kh.Document("file", data=lambda: report, name="r.docx", **labels),
    ]
    hub.synchronise()
    with (
        running_server(hub, env=os.environ | {"KH_SERVE_TOKENS": json.dumps(TOKENS)}) as server,
        kh.connect(server.url + "/", token=ALL) as remote,
        kh.connect(server.url, token=SALES) as sales,
        kh.connect() as local,
    ):
        assert remote.put("inbox", given) == kh.Put(stored=4)
        assert local.put("inbox", given) == remote.put("inbox", iter(given)) == kh.Put(unchanged=4)
        wrong = [kh.Document("empty"), kh.Document("big", "x" * 900_000), kh.Document("", "x"), given[0]]
        with pytest.raises(kh.Refused) as refused:
            remote.put("inbox", wrong)
        causes = [(each.key, each.cause) for each in refused.value.refusals]
        assert (causes, refused.value.put.unchanged) == (
            [("empty", "invalid"), ("big", "too_large"), ("", "invalid")],
            1,
        )
        with pytest.raises(kh.Refused, match="whole URL"):
            remote.add_url("inbox", "nothing")
        hub.synchronise()
        hub.kh("answers", "promote", "--all")

        (hit,) = remote.search("walrus", sources=["docs"], k=1)
        for read in (
            lambda each: each.search("walrus", context="section"),
            lambda each: each.search("walrus", until=date(2026, 3, 1), where={"due": {"gte": date(2026, 4, 1)}}),
            lambda each: each.search_answers("Where is the walrus?"),
            lambda each: each.document(hit.id, section=2),
            lambda each: each.outline(hit.id),
            lambda each: each.resolve(hit.citation),
            lambda each: each.changes(),
            lambda each: each.changes(limit=2),
        ):
            assert read(remote) == read(local)
            assert read(remote)
        assert sales.search("walrus") == local.search("walrus", allowed=["sales"])
        assert sales.document(hit.id) is sales.outline(hit.id) is None
        with pytest.warns(kh.HubWarning, match='nearest is "inbox"'):
            assert remote.search("walrus", sources=["inbx"]) == []
        assert remote.delete("inbox", ["..", 7, "unknown", ""]).deleted == 2

        for mistake, words in [
            (lambda: remote.search("walrus", allowed=["sales"]), "token limits"),
            (lambda: remote.document(hit.id, section="nothing"), "no such section"),
            (lambda: remote.document("faq.md"), "must be int"),
            (lambda: remote.resolve("a/b"), "not a citation"),
            (lambda: remote.put("docs", given), "push: true"),
            (lambda: sales.put("inbox", given), "`write`"),
            (lambda: sales.ingest("inbox"), "`write`"),
            (remote.status, "not served over HTTP"),
            (lambda: kh.connect(server.url).search("walrus"), "Send a token"),
            (lambda: kh.connect(server.url + "/wrong", token=ALL).document(hit.id), "check the address"),
            (lambda: kh.connect(server.url, token="a\nb"), "printable"),
            (lambda: kh.connect(hub.home, token=ALL), "goes with a server"),
        ]:
            with pytest.raises(kh.UsageError, match=words):
                mistake()
        assert ALL not in repr(remote)
        hub.sql("update generations set attached = false")
        with pytest.raises(kh.NotReady):
            remote.search("walrus")
        server.process.terminate()
        server.process.wait(30)
        with pytest.raises(kh.HubError, match="did not answer"):
            remote.search("walrus")

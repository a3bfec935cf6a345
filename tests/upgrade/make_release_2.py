"""What make.py does with release 2.0.0."""

import json

import yaml

import knowledge_hub
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import pushing
from knowledge_hub import Document
from tests.support.access import mappings, note
from tests.support.documents import eml, zipped
from tests.support.git import Repository
from tests.support.hub import page
from tests.support.site import article

SITE = ("127.0.0.14", 18614)
FILES = {
    "pub/kept.md": page("kept", 3),
    "pub/faq.md": "# FAQ\n\n## Do you encrypt backups?\n\nYes, at rest.\n\n## Where is the office?\n\nIn Leeds.\n",
    "pub/cv.md": note("curriculum"),
    "hr/pay.md": note("salaries"),
}
CITED = ("kept", "otters", "handbook", "ticket", "menu")
ALSO_PACKED = ("repository", ".kh/git")


def serve(site):
    site.serve("/manual/", article("herons").replace("</article>", '<a href="/manual/otters">Next</a></article>'))
    site.serve("/manual/otters", article("otters"))
    site.serve("/added", article("badgers"))


def catalog_for(site):
    sources = {
        "docs": {"folder": "docs", "mappings": mappings(pub="staff", hr="hr")},
        "manual": {"crawl": f"{site.url}/manual/", "workspaces": ["staff"]},
        "code": {"git": "repository", "workspaces": ["staff"]},
        "inbox": {"push": True},
    }
    recipe = {"embedding": {"provider": "openai", "model": "test-model", "base_url": "${EMBEDDER}"}}
    return {
        "web": {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0},
        "datasets": {"default": {"recipe": recipe, "sources": sources}},
    }


def push_first(home, site):
    cv = FILES["pub/cv.md"].encode()
    box = zipped({"a.md": note("agenda"), "cv.md": cv, "in.zip": zipped({"cv.md": cv, "m.md": note("menu")})})
    documents = [Document(word, note(word), workspaces=["staff", "hr"]) for word in ("ticket", "narrowed", "deleted")]
    documents += [
        Document("replaced", note("draft"), workspaces=["staff"]),
        Document("withdrawn", note("withdrawn"), workspaces=["staff"]),
        Document("box.zip", data=box, workspaces=["staff"]),
        Document("mail.eml", data=eml("Application", "A covering letter.", [("cv.md", cv)]), workspaces=["staff"]),
    ]
    with knowledge_hub.connect(home) as hub:
        hub.put("inbox", documents)
        hub.add_url("inbox", f"{site.url}/added", ["staff"])
    with Hub(home) as core:
        pushing.put(core, SourceRef("default", "inbox"), [Document("ticket", note("quotation"))], allowed=["sales"])


def push_later(home):
    with knowledge_hub.connect(home) as hub:
        hub.put("inbox", Document("narrowed", note("narrowed"), workspaces=["hr"]))
        hub.put("inbox", Document("replaced", note("final"), workspaces=["staff"]))
        hub.put("inbox", Document("later", note("later"), workspaces=["staff"]))
        hub.delete("inbox", ["deleted"])


def build(home, kh, site):
    """Makes two backups, and gives what the tests are to expect."""
    Repository(home / "repository").commit({"handbook.md": note("handbook")})
    (home / "kh.yaml").write_text(yaml.safe_dump(catalog_for(site), sort_keys=False))
    kh("up")
    push_first(home, site)
    kh("ingest")
    kh("answers", "promote", "--all")
    kh("backup")
    push_later(home)
    kh("withdraw", "withdrawn", "--yes")
    kh("ingest")
    kh("maintain")
    with knowledge_hub.connect(home) as hub:
        hub.put("inbox", Document("unsynced", note("unsynced"), workspaces=["staff"]))
    kh("backup")
    expected = {name: json.loads(kh(name, "--json")) for name in ("documents", "answers")}
    expected["hits"] = {word: json.loads(kh("search", word, "--mode", "keyword", "--json"))[0] for word in CITED}
    return expected

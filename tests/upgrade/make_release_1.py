"""What make.py does with release 1.0.0."""

import json
import os

import yaml

from tests.support.hub import page
from tests.support.site import article, item, prose, rss

SITE = ("127.0.0.13", 18613)
ALSO_PACKED = ()
FILES = {
    "pub/kept.md": page("kept", 3),
    "pub/copy.md": page("kept", 3),
    "pub/unlinked.md": page("unlinked"),
    "pub/later-unlinked.md": page("later"),
    "pub/withdrawn.md": page("withdrawn"),
    "pub/contact.md": "---\ntitle: Visitors\n---\nAsk at the desk.\n",
    "hr/contact.md": "---\ntitle: Quillfeather\n---\nAsk at the desk.\n",
    "hr/linked.md": page("linked"),
}


def serve(site):
    for name, topic in (("public", "picnics"), ("board", "layoffs")):
        site.serve(f"/{name}", rss(item("The plan", f"{site.url}/plan", content=prose(topic))))
    site.serve("/share/hush0ne/doc", article("otters"))


def build(home, kh, site):
    """Makes two backups, and gives what the tests are to expect."""
    os.environ["SHARE"] = "hush0ne"

    def save():
        (home / "kh.yaml").write_text(yaml.safe_dump(catalog, sort_keys=False))

    mappings = [{"path_prefix": "pub", "workspace_ids": ["public"]}, {"path_prefix": "hr", "workspace_ids": ["hr"]}]
    sources = {name: {"feeds": f"{site.url}/{name}", "workspaces": name} for name in ("public", "board")}
    sources |= {"pages": {"urls": [site.url + "/share/${SHARE}/doc"]}, "docs": {"folder": "docs", "mappings": mappings}}
    recipe = {"embedding": {"provider": "openai", "model": "test-model", "base_url": "${EMBEDDER}"}}
    catalog = {
        "web": {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0},
        "datasets": {"default": {"recipe": recipe, "generations": {"keep_previous": "9999w"}, "sources": sources}},
    }
    save()
    kh("ingest")
    kh("link", "hr/linked.md", "public")
    kh("unlink", "pub/unlinked.md", "public")
    recipe["chunking"] = {"size": 600}
    save()
    kh("generations", "build", "--now")
    kh("backup")
    kh("withdraw", "pub/withdrawn.md", "--yes")
    kh("unlink", "pub/later-unlinked.md", "public")
    kh("maintain")
    kh("backup")
    expected = {"documents": kh("documents", "--json"), "hits": kh("search", "kept", "--json")}
    return {name: json.loads(text) for name, text in expected.items()}

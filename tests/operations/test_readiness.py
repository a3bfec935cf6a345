import json

import pytest
import yaml
from bs4 import BeautifulSoup

from kh_app import cli
from tests.support import documents as made
from tests.support import site as web
from tests.support.hub import page


def found(report):
    return {finding["kind"]: [item["key"] for item in finding["items"]] for finding in report["findings"]}


@pytest.fixture
def check(tmp_path, monkeypatch, capfd, embedder):
    """Checks in a hub that has no servers to reach, and whose other settings need variables that are not set."""
    embedding = {"provider": "openai", "model": "test-model", "base_url": embedder.url}
    sources = {
        "docs": {"folder": "docs", "exclude": ["*.txt"], "workspaces": ["all"]},
        "crm": {"database": "${UNSET_URL}", "query": "select 1"},
    }
    catalog = {
        "servers": "managed",
        "web": {"allow_private_hosts": ["127.0.0.1"], "host_delay": 0},
        "datasets": {"default": {"recipe": {"embedding": embedding}, "sources": sources}},
    }
    (tmp_path / "kh.yaml").write_text(yaml.safe_dump(catalog))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert cli.run(["check", *arguments]) == status
        out = capfd.readouterr().out
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture
def site():
    with web.Site() as site:
        yield site


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_a_folders_troubles_are_each_named_with_what_to_do_and_nothing_is_stored(check, tmp_path, embedder):
    mappings = [{"path_prefix": prefix, "workspace_ids": ["sales"]} for prefix in ("sales", "typo")]
    files = {
        "sales/a.md": page("a"),
        "sales/copy.md": page("a").replace("\n", "\r\n"),
        "sales/scan.pdf": made.scan("Invoice for twelve chairs"),
        "locked.pdf": made.pdf(["Secret"], locked=True),
        "cut.pdf": b"%PDF-1.4 and no more",
        "empty.md": "",
        "loose.md": page("loose"),
        "old.pages": "x",
        "~$lock.docx": "x",
        ".kh-workspace-map.json": json.dumps({"mappings": mappings}),
    }
    write(tmp_path / "new", files)
    before = sorted(tmp_path.rglob("*")), (tmp_path / "kh.yaml").read_text()
    report = check("new", "--json")
    assert found(report) == {
        "locked": ["locked.pdf"],
        "empty": ["empty.md"],
        "failed": ["cut.pdf"],
        "scans": ["sales/scan.pdf"],
        "unsupported": ["old.pages"],
        "no_workspace": ["loose.md"],
        "unused_prefix": ["The workspace prefix 'typo/' matches no file."],
        "copies": ["sales/a.md"],
        "hidden": ["~$lock.docx"],
    }
    assert all(finding["advice"] for finding in report["findings"])
    assert [report[name] for name in ("found", "failed", "skipped", "records", "ready")] == [9, 2, 3, 3, False]
    assert (sorted(tmp_path.rglob("*")), (tmp_path / "kh.yaml").read_text()) == before
    assert embedder.requests == []


def test_a_check_agrees_with_the_ingest_that_follows(hub):
    hub.write_pages(4, sections=3)
    write(hub.docs, {"copy.md": page("docs0", 3), "empty.md": "", "photo.heic": "x"})
    report, result = hub.json("check", "docs"), hub.ingest()
    assert [report[name] for name in ("chunks", "failed", "skipped")] == [
        result[name] for name in ("embedded", "failed", "skipped")
    ]
    assert [document["key"] for document in report["documents"]] == sorted(hub.documents("--state", "indexed"))
    assert report["tokens"] > report["chunks"]


def test_part_of_a_source_is_checked_under_that_sources_settings(check, tmp_path):
    write(tmp_path / "docs", {"team/a.md": page("a"), "team/b.txt": "excluded", "team-old/c.md": page("c")})
    for target in ("docs/team", "docs/team/a.md"):
        report = check(target, "--json")
        assert [(document["key"], document["workspaces"]) for document in report["documents"]] == [
            ("team/a.md", ["all"])
        ]
        assert report["ready"]


def test_no_hub_is_needed(check, tmp_path):
    (tmp_path / "kh.yaml").unlink()
    write(tmp_path / "new", {"old.pages": "x"})
    assert set(found(check("new", "--json"))) == {"nothing", "unsupported"}
    check("missing", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


@pytest.mark.parametrize(
    "datasets", ["[d]", "{d: docs}", "{d: {sources: [docs]}}", "{d: {sources: {s: }}}", "{d: {conversion: {pdf: x}}}"]
)
def test_a_mistake_in_kh_yaml_is_reported_with_its_line(tmp_path, monkeypatch, capfd, datasets):
    write(tmp_path, {"kh.yaml": f"# Ours\ndatasets: {datasets}", "new/a.md": page("a")})
    monkeypatch.chdir(tmp_path)
    for command in (["check", "new"], ["ingest", "new", "--dry-run"]):
        assert cli.run(command) == 2
        assert "kh.yaml, line 2" in capfd.readouterr().err


def test_a_name_that_starts_with_a_tilde_is_only_a_name(check, tmp_path):
    write(tmp_path, {"~$lock.docx": "x"})
    assert found(check("~$lock.docx", "--json"))["hidden"] == ["~$lock.docx"]


def test_a_broken_map_is_reported_by_name(check, tmp_path):
    write(tmp_path / "new", {"a.md": page("a"), ".kh-workspace-map.json": "{"})
    assert ".kh-workspace-map.json" in check("new", status=1)


def test_names_and_text_stay_text_in_the_page_and_the_terminal(check, tmp_path):
    name = "<img src=x onerror=alert(1)> {{ 7 * 7 }}\x1b[2J.md"
    write(tmp_path / "new", {name: "</pre><script>alert(1)</script> words"})
    assert "\x1b" not in check("new", "--html", "report.html")
    html = BeautifulSoup((tmp_path / "report.html").read_text(), "lxml")
    assert name[:40] in html.get_text() and "<script>alert(1)</script> words" in html.get_text()
    assert not html.select("script, img, link, [src], [href]")


def test_a_feed_is_reported_with_a_preview_of_what_each_entry_would_give(check, site):
    feed = web.rss(
        web.item("Whole", f"{site.url}/whole", content=web.prose("otters")),
        web.item("Teaser", site.serve("/teaser", web.article("badgers")), summary="In brief."),
        web.item("Dead", site.serve("/dead", status=302, location="/"), summary="Only this."),
    )
    site.serve("/", web.article("this site"))
    url = site.serve("/feed", feed, "application/rss+xml")
    report = check(url, "--json")
    methods = [document["extraction_method"] for document in report["documents"]]
    assert (report["kind"], report["found"]) == ("feed", 3)
    assert methods == ["summary_fallback", "trafilatura", "rss_content"]
    assert found(report) == {"summary_only": [f"{site.url}/dead"]}
    assert "report on badgers" in check(url)


def test_an_entry_with_no_page_of_its_own_is_not_counted_as_one_to_fetch(check, site):
    teaser = web.item("Teaser", site.serve("/teaser", web.article("badgers")), summary="In brief.")
    linkless = "<item><title>Notice</title><description>Closed on Monday.</description></item>"
    report = check(site.serve("/feed", web.rss(teaser, linkless), "application/rss+xml"), "--json")
    assert "2 entries: 1 with full text, and 1 whose page would be fetched" in report["summary"]


def test_a_feed_is_previewed_with_what_an_entry_says_in_its_own_words(check, site):
    own = "Our editor doubts every figure quoted below."
    item = web.item("Teaser", site.serve("/teaser", web.article("badgers")), summary=own)
    (document,) = check(site.serve("/feed", web.rss(item), "application/rss+xml"), "--json")["documents"]
    assert own in document["preview"] and "badgers" in document["preview"]


def test_a_page_is_previewed_unless_it_cannot_or_may_not_be_fetched(check, site):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /private", "text/plain")
    url = site.serve("/page", web.article("otters"))
    report = check(url.replace("://", "://user:hunter2@"), "--json")
    assert report["ready"] and "otters" in report["documents"][0]["preview"] and "hunter2" not in str(report)
    assert "robots.txt" in check(site.serve("/private", web.article("voles")))
    assert "404" in check(f"{site.url}/none", status=1)


def test_a_sitemap_is_sampled_and_an_opml_files_dead_feeds_are_named(check, site, tmp_path):
    pages = [site.serve(f"/{number}", web.article(f"topic {number}")) for number in range(7)]
    report = check(site.serve("/sitemap.xml", web.sitemap(*pages), "application/xml"), "--json")
    assert (report["kind"], report["found"], len(report["documents"])) == ("sitemap", 7, 5)

    feed = site.serve("/feed", web.rss(web.item("One", pages[0], summary="In brief.")), "application/rss+xml")
    (tmp_path / "feeds.opml").write_text(web.opml(feed, f"{site.url}/dead"))
    report = check("feeds.opml", "--json")
    assert (report["found"], found(report)) == (1, {"unreachable": [f"{site.url}/dead"]})

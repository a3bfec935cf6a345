import random
import re
import subprocess

import httpx
import pytest
from bs4 import BeautifulSoup

from kh_app.inspector import finding, pages, paging
from kh_app.inspector.markdown import sanitised
from kh_core.base.errors import HubError
from kh_core.hub.hub import SourceRef
from kh_core.pipeline.listing import list_source
from tests.support.documents import pdf
from tests.support.hub import page, prose
from tests.support.inspector import inspector, link, read
from tests.support.site import item, rss

HOSTILE = """# <script>alert(1)</script>

<img src=x onerror=alert(1)> <style>*{display:none}</style>

![a "cat" <b>](https://images.example/cat.png) [run](javascript:alert(1)) [data](data:text/html,x)
[near](//other.example)
[far](https://far.example/" "t\\" onclick=\\"x")

| a | b |
| :-: | --: |
| <iframe> | 2 |

```"><script>
</code></pre><script>alert(1)</script>
```
"""


def test_sanitised_markdown_can_run_nothing_and_load_nothing():
    html = BeautifulSoup(sanitised(HOSTILE), "lxml")
    assert not html.select("script, img, style, iframe, b")
    assert {name for tag in html.find_all() for name in tag.attrs} == {"class", "href", "rel"}
    assert [link["href"] for link in html.select("[href]")] == ["https://far.example/%22"]
    assert html.h1.text == "<script>alert(1)</script>"
    assert html.table


@pytest.mark.parametrize(
    ("markdown", "passage", "marked"),
    [
        ("One. Two *b*. Three.", "Two *b*.", ["Two b."]),
        ("# A\n\none\n\n- x\n- y\n\nend", "one\n\n- x", ["one", "x"]),
        ("| a |\n| - |\n| 1 |\n| 2 |\n| 3 |", "| 2 |", ["2"]),
        ("| a | b |\n| - | - |\n| x y | y z |\n| 3 | 4 |\n| 5 | 6 |", "z |\n| 3", ["z", "3"]),
        (
            "1. One **two three** four &amp; [five](http://five.example) five",
            "three** four &amp;",
            ["three", " four &"],
        ),
        ("```\na\n<b>\nc\n```", "<b>\n", ["<b>"]),
    ],
)
def test_a_passage_is_marked_wherever_it_lies_and_the_text_stays_whole(markdown, passage, marked):
    start = markdown.index(passage)
    html = BeautifulSoup(sanitised(markdown, (start, start + len(passage))), "lxml")
    assert [mark.text for mark in html.select("mark")] == marked
    assert [mark.text for mark in html.select("#passage")] == marked[:1]
    assert html.text.split() == BeautifulSoup(sanitised(markdown), "lxml").text.split()


def test_no_passage_changes_how_a_text_is_laid_out():
    markdown = (
        HOSTILE + "\n- a *b **c** d*\n  1. `e` \\| f\n\n> g\r\n> h\n\n    i\n\n|j|k|\n|-|-|\n|l \\| m|_n o_|\n|p||"
    )
    chance = random.Random(1)
    for _ in range(200):
        marked = sanitised(markdown, tuple(sorted(chance.sample(range(len(markdown) + 1), 2))))
        assert re.sub("</?mark.*?>", "", str(marked)) == sanitised(markdown)


@pytest.mark.longer
def test_a_hit_within_a_row_opens_under_its_own_column_with_the_words_that_were_asked_for(hub, monkeypatch):
    rows = [f"S{n},{prose(n, 160 if n == 30 else 4)},{'The Zürich policies lapse.' * (n == 30)}" for n in range(40)]
    hub.write("sites.csv", "\n".join(["Site,Notes,Remark", *rows]))
    hub.write("tokyo.md", "# 案内\n\n東京都の休暇規定です。")
    hub.dataset["recipe"]["language"] = ["english", "german"]
    hub.save()
    hub.synchronise()
    with inspector(hub) as http:
        search = "/?q=the+zurich+policy&mode=keyword"
        assert (
            read(http, search, ".hit mark") == read(http, search, ".hit td:nth-child(3) mark") == ["Zürich", "policies"]
        )
        assert read(http, "/?q=休暇規定&mode=keyword", ".hit mark") == ["休暇規定"]
        for most in (200_000, 1500):  # the second starts the page within the table
            monkeypatch.setattr(pages, "MARKDOWN_CHARACTERS", most)
            record = link(http, search, ".hit > a")
            assert read(http, record, "th") == ["Site", "Notes", "Remark"]
            assert read(http, record, "td:nth-child(3) #passage b") == ["Zürich", "policies"]
            assert read(http, record, "td:first-child")[-1] == "S39" and "|" not in read(http, record, "article")[0]


def test_a_name_is_sought_in_every_dataset_whatever_its_accents_and_the_files_tab_stays_open(hub):
    hub.write("Résumé.md", page("one"))
    hub.write("resume-2.md", page("two"), "other")
    hub.catalog["datasets"]["second"] = {"recipe": hub.dataset["recipe"], "sources": {"other": {"folder": "other"}}}
    hub.save()
    hub.ingest()
    with inspector(hub) as http:
        for query in ("resume", "RÉSUMÉ"):
            found = read(http, f"/?q={query}&view=files&dataset=default", "td.key, [data-label=Source]")
            assert found == ["Résumé.md", "default/docs", "resume-2.md", "second/other"]
        assert read(http, "/?q=a&view=files", "form[role=search] [name=view][value=files]")


@pytest.mark.slow
def test_the_generations_page_says_what_differs_why_one_waits_and_what_a_rollback_left_in_the_catalog(hub):
    hub.write_pages(1)
    hub.dataset["generations"] = {"activation": "manual"}
    hub.save()
    hub.synchronise()
    hub.dataset["recipe"]["chunking"] = {"size": 600}
    hub.save()
    hub.synchronise()
    with inspector(hub) as http:
        assert read(http, "/generations", ".difference") == ["chunking.size is 600, where generation 1 has 1000."]
        assert "waits for the night window" in read(http, "/generations", ".next")[0]
        hub.kh("generations", "build", "--now")
        assert "generations.activation is manual" in read(http, "/generations", ".next")[0]
        assert link(http, "/", ".waiting") == "/generations"
        hub.kh("generations", "activate")
        assert not read(http, "/generations", ".notice")
        hub.kh("generations", "rollback")
        assert "still holds the recipe that was rolled back" in read(http, "/generations", ".notice")[0]
        del hub.dataset["recipe"]["chunking"]
        hub.save()
        assert not read(http, "/generations", ".notice")


@pytest.mark.longer
def test_a_search_keeps_its_filters_from_page_to_page_and_finds_any_file_by_name(divided_hub, monkeypatch):
    monkeypatch.setattr(finding, "HITS_TO_A_PAGE", 1)
    divided_hub.write("Über 100%.xyz", b"\0\1")
    divided_hub.write("router.md", f"---\nproduct: router\n---\n# Router\n\nwalrus {prose('router')}\n")
    divided_hub.synchronise()

    def titles(path):
        found = read(http, path, ".hit > a")
        return sorted(
            found + (titles(link(http, path, ".pager a:last-child")) if "Next" in read(http, path, "a") else [])
        )

    with inspector(divided_hub) as http:
        search = "/?q=walrus&mode=keyword"
        assert titles(search) == ["Pay", "Plan", "Prices", "Router"]
        assert titles(f"{search}&workspace=board") == titles(f"{search}&source=minutes") == ["Pay", "Plan"]
        assert titles(f"{search}&where=product=router") == titles(f"{search}&path=rou") == ["Router"]
        assert titles(f"{search}&page=99999999") == []
        for wrong, words in {"where={": "not JSON", "mode=x": "hybrid, vector"}.items():
            refusal = http.get(f"/?q=walrus&{wrong}")
            assert (refusal.status_code, words in refusal.text, 'value="walrus"' in refusal.text) == (400, True, True)
        for view in ("passages", "files"):
            assert read(http, f"/?q=0%25+u%CC%88b&view={view}", "td.key, .badge") == ["Über 100%.xyz", "skipped"]
        assert read(http, "/?q=%25&view=files&source=minutes", "td.key") == []


@pytest.mark.longer
def test_a_hit_opens_at_its_passage_with_its_page_however_far_in_it_lies(hub, monkeypatch):
    monkeypatch.setattr(pages, "MARKDOWN_CHARACTERS", 1500)
    hub.write("long.md", page("long", sections=12) + "\n## End\n\nThe walrus sleeps.\n")
    hub.write("paper.pdf", pdf([prose("one", 8), f"quince {prose('two', 8)}"]))
    hub.synchronise()
    with inspector(hub) as http:
        deep = link(http, "/?q=walrus&mode=keyword", ".hit > a")
        assert deep.endswith("#passage") and "The walrus sleeps." in read(http, deep, "mark")
        assert any("characters come before" in notice for notice in read(http, deep, ".notice"))
        assert re.search(r"page \d", read(http, link(http, "/?q=quince&mode=keyword", ".hit > a"), ".cited")[0])
        hub.write("long.md", page("long", sections=12))
        hub.synchronise()
        assert read(http, deep, "mark") == []
        assert "not in the record's present text" in read(http, deep, ".notice")[0]


@pytest.mark.longer
def test_an_error_says_when_it_happened_and_goes_once_a_listing_leaves_nothing_to_do(hub):
    def fail():
        hub.docs.rename(hub.home / "away")
        with pytest.raises(HubError):
            hub.synchronise()
        (error,) = read(http, "/sources/default/docs", ".error")
        assert re.match(r"Failed at \d{4}-\d\d-\d\d \d\d:\d\d .*mount it", error)
        assert read(http, "/", ".badge") == ["failed"]
        (hub.home / "away").rename(hub.docs)

    hub.write_pages(1)
    hub.kh("up")
    with inspector(hub) as http:
        fail()
        hub.synchronise()
        assert read(http, "/sources/default/docs", ".error") == []
        fail()
        with hub.core() as core:
            list_source(core, SourceRef("default", "docs"), automatic=True)
        assert read(http, "/sources/default/docs", ".error") == []
        assert read(http, "/", ".badge") == ["ok"]


def test_a_feed_shows_its_last_poll_and_its_next_which_waits_for_the_site(hub, site, sources):
    busy = site.serve("/busy", status=429, **{"Retry-After": "7200"})
    sources(news={"feeds": [site.serve("/a", rss(item("Otters", content=prose("otters")))), busy], "every": "1h"})
    hub.synchronise()
    with inspector(hub) as http:
        states = read(http, "/sources/default/news", ".feeds td:nth-child(2)")
        times = read(http, "/sources/default/news", ".feeds .time")
    assert states == ["failing the site answered 429 Too Many Requests (1 in a row)", "ok"]
    assert (times[1], times[4]) == ("never", times[3])
    hours = [int(time[11:13]) for time in times if time != "never"]
    assert [(hours[1] - hours[0]) % 24, (hours[4] - hours[2]) % 24] == [2, 1]


@pytest.mark.longer
def test_a_pair_shows_what_differs_and_the_command_that_decides_it(hub):
    for name, days, year in (("old.md", "<b>25", 2023), ("new.md", "28", 2025)):
        hub.write(name, f"---\ndate: {year}-01-01\n---\n# Leave\n\nHoliday is {days} days. {prose('leave', 80)}\n")
    hub.synchronise()
    with inspector(hub) as http:
        assert "no proposed pair" in read(http, "/duplicates", ".empty")[0]
        hub.kh("duplicates")
        pair = link(http, "/duplicates", "td a")
        assert read(http, pair, "del, ins") == ["Holiday is <b>25 days.", "Holiday is 28 days."]
        assert "own date" in read(http, pair, ".facts")[0]
        hub.kh(*read(http, pair, ".facts code")[0].split()[1:])
        assert hub.found("holiday") == ["new.md"]
        assert read(http, "/?q=old&view=files", ".badge") == ["superseded"]
        assert read(http, pair, "h1 .badge") == ["confirmed"]
        hub.kh("withdraw", "old.md", "--yes")
        assert http.get(pair).status_code == 404
        assert "old.md" not in http.get("/duplicates?view=confirmed").text + http.get("/?q=old").text


def test_a_record_shows_its_copies_workspaces_text_and_chunks_to_localhost_alone(divided_hub):
    record = f"/records/{divided_hub.ids()['plan.md']}"
    with inspector(divided_hub) as http:
        assert read(http, "/", "td:first-child") == ["default/docs", "default/minutes"]
        assert read(http, "/?q=expenses", ".hit > a")[0] == "Prices"
        assert read(http, record, ".copy bdi.key") == ["hushed-plan.md", "plan.md"]
        assert read(http, record, "aside > p .tag") == ["board", "sales"]
        assert read(http, record, "article h1") == ["Plan"]
        assert "walrus" in read(http, f"{record}?view=chunks&page=x", ".chunk pre")[0]

        assert "default-src 'none'" in http.get(record).headers["Content-Security-Policy"]
        assert http.get(record, headers={"Host": "hub.example"}).status_code == 403
        assert http.post(record).status_code == 405
        for path, status in {
            "/records/999": 404,
            "/sources/default/none": 404,
            "/?q=%00": 400,
            "/nowhere": 404,
        }.items():
            assert http.get(path).status_code == status

        divided_hub.kh("withdraw", "plan.md", "--yes")
        assert read(http, record, "h1") == ["Deleted record removed"]
        assert "walrus" not in http.get(record).text


def test_a_source_shows_its_failures_problems_and_held_plan_by_name_in_pages(hub, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 10)
    hub.write_pages(14)
    hub.write("kept.md", page("kept"))
    hub.write("broken.pdf", b"%PDF-1.7 and nothing more")
    hub.write(".kh-workspace-map.json", '{"mappings": [{"path_prefix": "nowhere/", "workspace_ids": ["sales"]}]}')
    hub.synchronise()
    source = "/sources/default/docs"
    with inspector(hub) as http:
        (failure,) = read(http, source, "tr:has(td)")
        assert failure.startswith("broken.pdf")
        assert hub.documents()["broken.pdf"]["reason"] in failure
        assert "nowhere" in read(http, source, ".notice")[0]

        for number in range(14):
            (hub.docs / f"{number}.md").unlink()
        hub.ingest(status=3)
        assert read(http, link(http, source, "td.key a"), "aside code") == ["kh approve docs"]
        assert "14 removals" in read(http, source, ".notice")[0]
        held = [read(http, f"{source}?page={number}", "td.key") for number in (1, 2)]
        assert len(held[0]) == 10
        assert held[0] + held[1] == sorted(f"{number}.md" for number in range(14))


@pytest.mark.longer
def test_served_alone_it_leaves_loopback_only_with_a_password_which_every_page_then_needs(divided_hub, monkeypatch):
    assert "KH_INSPECTOR_PASSWORD" in divided_hub.kh("inspector", "--host", "0.0.0.0", status=2).err
    monkeypatch.setenv("KH_INSPECTOR_PASSWORD", "short")
    assert "at least 16" in divided_hub.kh("inspector", status=2).err

    monkeypatch.setenv("KH_INSPECTOR_PASSWORD", password := "a lång: enough password")
    with divided_hub.spawn("inspector", "--port", 0, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            with httpx.Client(base_url=url, headers={"Host": "hub.example"}, trust_env=False, timeout=60) as http:
                for path in ("/", "/records/1", "/sources/default/docs", "/duplicates", "/generations"):
                    logins = (None, ("kh", "wrong"), ("kh", password))
                    assert [http.get(path, auth=login).status_code for login in logins] == [401, 401, 200]
                for path in ("/actions/approve", "/confirm"):
                    assert [http.post(path, auth=login).status_code for login in logins] == [401, 401, 403]
        finally:
            process.terminate()
    assert process.returncode == 0

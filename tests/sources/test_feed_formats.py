"""What Atom, its extensions and JSON Feed ask of a reader."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from kh_core.pipeline import sync
from tests.support.site import article


def day(number):
    return (datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(number - 100)).isoformat()


def entry(name, updated=1, inner='<content type="text">On {name}.</content><link href="/{name}"/>'):
    dated = f"<updated>{day(updated)}</updated>" if updated else ""
    return f"<entry><id>urn:{name}</id><title>{name}</title>{dated}{inner.format(name=name)}</entry>"


def tombstone(name, when):
    return f'<gone:deleted-entry ref="urn:{name}" when="{day(when)}"><link href="/{name}"/></gone:deleted-entry>'


def atom(*parts):
    namespaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:gone="http://purl.org/atompub/tombstones/1.0"'
    return f"<feed {namespaces}>{''.join(parts)}</feed>"


def atom_page(numbers, older, dated=True):
    link = f'<link rel="next" href="{older}"/>' if older else ""
    return atom(link, *(entry(f"note{number}", dated and number) for number in numbers))


def archived_page(numbers, older):
    return atom_page(numbers, older).replace('rel="next"', 'rel="prev-archive"')


def json_page(numbers, older):
    items = [{"id": number, "title": f"note{number}", "content_text": "Text"} for number in numbers]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items, "next_url": older})


def titles(hub):
    return sorted(found["title"] for found in hub.json("documents"))


def test_a_tombstone_removes_its_entry_unless_that_was_updated_later(hub, site, sources):
    sources(news={"feeds": site.serve("/feed", atom(entry("otters"), entry("voles", 5), entry("newts")))})
    hub.synchronise()
    deletions = [tombstone(name, 2) for name in ("otters", "voles", "herons", "stoats", "unknown")]
    site.serve("/feed", atom(*deletions, entry("herons", 2), entry("stoats", 3)))
    hub.synchronise()
    assert titles(hub) == ["newts", "stoats", "voles"]
    site.serve("/feed", atom(*(tombstone(name, 9) for name in ("newts", "stoats", "voles"))))
    hub.synchronise()
    assert [found["held"] for found in hub.json("documents")] == [True] * 3


def test_content_is_fetched_from_its_src_and_retention_counts_from_the_later_date(hub, site, sources):
    for name in ("otters", "voles"):
        site.serve(f"/texts/{name}", article(name))
    remote = '<summary>Short.</summary><content type="text/html" xml:base="/texts/" src="{name}"/>'
    old = f"<published>{day(1)}</published>"
    entries = [
        entry("otters", 99, old + remote),
        entry("voles", 99, remote + '<link href="/voles"/>'),
        entry("herons", 99, '<link href="/herons"/><content type="image/png" src="/herons.png"/>'),
        entry("newts", 2, old + remote),
    ]
    sources(news={"feeds": site.serve("/feed", atom(*entries)), "retention": "30d"})
    hub.synchronise()
    assert hub.found("committee") == [f"{site.url}/texts/otters", f"{site.url}/voles"]
    assert (titles(hub), site.hits("/herons.png")) == (["herons", "otters", "voles"], [])


@pytest.mark.parametrize("page", [atom_page, archived_page, json_page])
def test_older_pages_are_read_until_the_gap_since_the_last_poll_is_filled(hub, site, sources, page):
    def listed():
        hub.synchronise([sync.list_documents])
        return [int(title.removeprefix("note")) for title in titles(hub)]

    feed = site.serve("/feed", page([13, 12], "history")).replace("//", "//reader:hush@")
    sources(news={"feeds": feed})
    assert listed() == [12, 13]
    site.serve("/feed", page([19, 18], "2"), etag=True)
    site.serve("/2", page([17, 16, 15], "3"))
    site.serve("/3", status=500)
    assert listed() == [12, 13, *range(15, 20)]
    assert "older pages" in hub.kh("status").out
    site.serve("/3", page([14, 13], "history"))
    assert listed() == list(range(12, 20))
    assert (site.hits("/history"), hub.json("status")["sources"][0]["failing_feeds"]) == ([], [])
    assert site.hits("/3")[-1].headers["authorization"]
    site.serve("/feed", page([21], "2"))
    site.serve("/2", page([20], "2"))
    assert listed() == list(range(12, 22))

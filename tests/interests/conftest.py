import pytest

from tests.support.news import BRIDGES, OTTERS, entry, feed, follow


@pytest.fixture
def news(hub, site, sources):
    """One feed, of which `bids` follows the bridges and `wild` the otters."""
    items = [
        entry("mill", BRIDGES),
        entry("harbour", BRIDGES),
        entry("holt", OTTERS),
        entry("derby", "football cup final"),
    ]
    sources(news=feed(site, "news", *items))
    follow(
        hub,
        bids={"sources": ["news"], "about": {"tenders": BRIDGES}},
        wild={"sources": ["news"], "about": {"otters": OTTERS}},
    )
    return hub

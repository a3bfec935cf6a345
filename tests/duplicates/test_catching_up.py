import pytest

from tests.duplicates.test_duplicates import policy


@pytest.mark.slow
def test_ingest_curates_small_changes_past_a_large_backlog_which_maintain_clears(hub, chat):
    hub.dataset["duplicates"] = {"confirm": "automatic"}
    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "content_types": ["holiday"]}
    hub.catalog["night_window"]["above_documents"] = 2
    hub.save()
    hub.write_pages(1)
    hub.write("old.md", policy(25, 2023))
    hub.write("new.md", policy(28, 2025))
    assert hub.kh("ingest").err.count("3 records wait for the night") == 2
    assert (hub.found("holiday"), chat.requests) == (["new.md", "old.md"], [])

    hub.write("later-old.md", policy(5, 2023, "later"))
    hub.write("later-new.md", policy(8, 2025, "later"))
    assert hub.kh("ingest").err.count("3 records wait for the night") == 2
    assert hub.found("holiday") == ["later-new.md", "new.md", "old.md"]
    assert hub.found("holiday", "--content-type", "holiday") == ["later-new.md"]

    hub.kh("maintain")
    assert hub.found("holiday") == hub.found("holiday", "--content-type", "holiday") == ["later-new.md", "new.md"]

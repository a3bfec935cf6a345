from kh_core.db.queries import Select
from kh_core.search.counts import LibraryWithCounts


def test_kept_lists_follow_every_change_and_are_counted_again_only_for_the_readers_that_it_reaches(
    divided_hub, library, monkeypatch
):
    hub, counted = divided_hub, []

    def lists(source):
        readers = (None, ["sales"], ["board"], [])
        return [
            each(allowed=allowed) for allowed in readers for each in (source.sources, source.workspaces, source.fields)
        ]

    def all_rows(query, *arguments, original=Select.all, **parameters):
        if query.name == "list_fields":
            counted.append(parameters["allowed"])
        return original(query, *arguments, **parameters)

    def recounted():
        expected = lists(library)
        counted.clear()
        assert lists(kept) == expected
        return counted

    monkeypatch.setattr(Select, "all", all_rows)
    with LibraryWithCounts(hub.home) as kept:
        assert len(recounted()) == 4
        assert recounted() == []
        assert [tuple(source) for source in kept.sources()] == [("docs", 2), ("minutes", 2)]
        hub.write("prices.md", "---\nregion: north\n---\n# Prices\n\nwalrus expenses\n")
        hub.synchronise()
        assert recounted() == [None, ["sales"]]
        hub.kh("unlink", "plan.md", "board")
        assert ["board"] in recounted()
        hub.kh("withdraw", "prices.md", "--yes")
        assert ["sales"] in recounted() and "north" not in repr(lists(kept))

"""A cursor misses no commit, and tells a limited reader of its own workspaces only."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kh_core.base.errors import UsageError
from kh_core.search.library import Library
from tests.support.hub import page, prose
from tests.support.mirror import Mirror

NOTHING = ([], [], [])


class Follower:
    def __init__(self, library, allowed=None):
        self.library, self.allowed, self.cursor = library, allowed, None
        self.first = self()

    def __call__(self):
        """What was added, changed and removed since the last call."""
        changes = self.library.changes(self.cursor, allowed=self.allowed)
        self.cursor = changes.cursor
        return changes[:3]


@pytest.mark.longer
def test_each_kind_of_change_is_reported_once_and_by_number(hub, library):
    hub.write_pages(4)
    hub.synchronise()
    ids, follow = hub.ids(), Follower(library)
    assert follow.first == (sorted(ids.values()), [], [])
    hub.synchronise()
    assert follow() == NOTHING

    hub.write("0.md", page("docs0") + "\nAn edit.\n")
    (hub.docs / "1.md").rename(hub.docs / "moved.md")
    (hub.docs / "2.md").unlink()
    hub.write("new.md", page("new"))
    hub.synchronise()
    hub.synchronise()
    assert follow() == ([hub.ids()["new.md"]], sorted([ids["0.md"], ids["1.md"]]), [ids["2.md"]])

    hub.kh("duplicates", "confirm", "0.md", "3.md", "--newer", "3.md")
    assert follow() == ([], [ids["0.md"]], [])
    hub.kh("withdraw", ids["3.md"], "--yes")
    assert follow() == ([], [ids["0.md"]], [ids["3.md"]])
    assert hub.sql("select digest from record_changes where record_id = %s", ids["3.md"]) == [(None,)]
    assert follow() == NOTHING


def test_a_limited_reader_hears_only_of_its_own_view_and_sees_a_lost_record_as_removed(divided_hub, library):
    hub, ids = divided_hub, divided_hub.ids()
    sales, board, both = (Follower(library, allowed) for allowed in (["sales"], ["board"], ["sales", "board"]))
    assert sales.first == (sorted([ids["prices.md"], ids["plan.md"]]), [], [])
    assert Follower(library, []).first == Follower(library, [""]).first == NOTHING

    quiet = board.cursor
    (hub.docs / "plan.md").rename(hub.docs / "our-plan.md")  # the board has this record under another name
    hub.write("prices.md", page("dearer"))
    hub.synchronise()
    assert (board(), board.cursor) == (NOTHING, quiet)
    assert sales() == both() == ([], sorted([ids["prices.md"], ids["plan.md"]]), [])

    hub.kh("link", "prices.md", "board")
    assert (sales(), board()) == (NOTHING, ([ids["prices.md"]], [], []))
    hub.kh("unlink", "prices.md", "sales")
    assert (sales(), board(), both()) == (([], [], [ids["prices.md"]]), NOTHING, ([], [ids["prices.md"]], []))

    both.allowed = ["sales"]  # its token was narrowed
    _, kept, removed = both()
    assert kept == [ids["plan.md"]]
    assert {ids["prices.md"], ids["hushed-pay.md"]} <= set(removed)


def test_a_transaction_that_began_before_a_cursor_and_commits_after_it_is_not_missed(hub, library):
    hub.write_pages(2)
    hub.synchronise()
    ids, follow = hub.ids(), Follower(library)
    retitle = "update source_documents set title = 'New' where key = %s"
    with hub.core() as core, core.knowledge.transaction():
        core.knowledge.execute(retitle, ["0.md"])
        hub.sql(retitle, "1.md")
        assert follow() == ([], [ids["1.md"]], [])
    assert follow() == ([], [ids["0.md"]], [])

    def keep_retitling(key):
        with hub.core() as core:
            for number in range(40):
                core.knowledge.execute("update source_documents set title = %s where key = %s", [str(number), key])

    mirror = Mirror()
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(keep_retitling, key) for key in ids]
        while not all(writer.done() for writer in writers):
            mirror.read_page(library, 1)
    assert [writer.result() for writer in writers] == [None, None]
    mirror.catch_up(library)
    assert [record["title"] for record in mirror.records.values()] == ["39", "39"]


@pytest.mark.longer
def test_a_new_generation_changes_every_record_and_keeps_earlier_removals(divided_hub, library, night):
    hub, ids = divided_hub, divided_hub.ids()
    sales = Follower(library, ["sales"])
    hub.kh("withdraw", "prices.md", "--yes")
    hub.dataset["recipe"]["chunking"] = {"size": 200}
    hub.save()
    hub.kh("generations", "build", "--now")
    hub.sql("update generations set state = 'dropped' where state = 'retired'", server="platform")
    night(hub)
    assert len(hub.sql("select number from generations")) == 1
    assert sales() == ([], [ids["plan.md"]], [ids["prices.md"]])
    assert sales() == NOTHING


def test_a_cursor_that_is_damaged_or_of_another_dataset_is_refused(hub, library):
    hub.catalog["datasets"]["other"] = {"recipe": hub.dataset["recipe"], "sources": {}}
    hub.save()
    hub.write("a.md", prose("a"))
    hub.synchronise()
    cursor = library.changes(dataset="default").cursor
    for since, dataset in [(cursor, "other"), (cursor[:-1], "default"), ("", "default"), ("'; --", "default")]:
        with pytest.raises(UsageError, match="not a cursor of this dataset"):
            library.changes(since, dataset)


@pytest.mark.slow
def test_a_cursor_from_after_a_backup_accounts_for_all_that_a_restore_undoes(embedded_hub):
    hub, mirrors = embedded_hub, [Mirror(), Mirror(["sales"])]
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.save()
    hub.write_pages(3)
    hub.synchronise()
    hub.kh("backup")
    hub.write("0.md", page("docs0") + "\nAn edit.\n")
    hub.write("new.md", page("new"))
    (hub.docs / "1.md").unlink()
    hub.synchronise()
    hub.synchronise()
    with Library(hub.home) as library:
        for mirror in mirrors:
            mirror.catch_up(library)
        before = dict(mirrors[0].records)
        hub.kh("restore", "--yes")
        for number in range(5):  # the restored server overtakes the old one's count of commits
            hub.kh("link", "2.md", f"team{number}")
        for mirror in mirrors:
            mirror.catch_up(library, 2)
            assert mirror.records == mirror.served(library, range(1, 10)) != before
            assert sorted(record["copies"][0]["key"] for record in mirror.records.values()) == ["0.md", "1.md", "2.md"]

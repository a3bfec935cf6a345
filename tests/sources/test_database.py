import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import psycopg
import pytest

from kh_core.base.errors import HubError
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.kinds import open_reader
from kh_core.sources.rows import cells
from tests.support.hub import prose

QUERY = "select id, question as title, answer as text from faq"


class Database:
    def __init__(self, url, connection):
        self.url, self.run, self.is_sqlite = url, connection.execute, url.startswith("sqlite")
        self.run("create table faq (id integer, question text, answer text)")

    def add(self, *rows):
        marks = "?, ?, ?" if self.is_sqlite else "%s, %s, %s"
        for row in rows:
            self.run(f"insert into faq values ({marks})", row)

    def count(self):
        return self.run("select count(*) from faq").fetchone()[0]


@pytest.fixture
def sqlite(tmp_path):
    (tmp_path / "hub").mkdir(exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "hub" / "our crm #1.db", isolation_level=None)) as connection:
        yield Database("sqlite:///our crm #1.db", connection)


@pytest.fixture
def postgresql(postgres):
    with postgres.fresh_databases(pgvector=False) as environment:
        url = environment["KH_PLATFORM_URL"]
        with psycopg.connect(url, autocommit=True) as connection:
            yield Database(url, connection)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def listed(tmp_path):
    def entries(url, query):
        raw = {"datasets": {"default": {"sources": {"faq": {"database": url, "query": query, "workspaces": "all"}}}}}
        with open_reader(Hub(tmp_path / "hub", raw=raw), SourceRef("default", "faq")) as reader:
            return {entry.key: entry for entry in reader.entries()}, reader.notes

    return entries


def use(hub, database, query=QUERY):
    hub.sources.clear()
    hub.sources["faq"] = {"database": database.url, "query": query, "link": "https://crm.example.org/{key}"}
    hub.save()


def test_each_row_is_a_document_and_only_a_changed_row_is_embedded_again(hub, database):
    dashes = "---\nauthor: quokka\n---\nRefunds take a week."
    database.add((1, "Delivery", prose(1)), (2, "Returns", prose(1)), (3, "Delivery", prose(1)), (4, None, dashes))
    database.add((5, "Unanswered", None))
    use(hub, database)
    assert hub.ingest()["added"] == 4
    documents = hub.documents()
    assert documents["1"]["id"] == documents["3"]["id"] != documents["2"]["id"]
    assert (documents["5"]["state"], documents["5"]["reason"]) == ("skipped", "the row's text is null or blank")
    assert hub.kh("show", documents["2"]["id"]).out.startswith("# Returns\n\n")
    (hit,) = hub.search("quokka", "--mode", "keyword")
    assert (hit["key"], hit["url"], hit["extraction_method"]) == ("4", "https://crm.example.org/4", "database")

    database.run("update faq set answer = 'Bring the wombat receipt.' where id = 2")
    result = hub.ingest()
    assert (result["changed"], result["embedded"], hub.found("wombat")) == (1, 1, ["2"])
    assert hub.ids()["2"] == documents["2"]["id"]


def test_a_query_that_fails_or_returns_nothing_deletes_nothing(hub, database):
    database.add(*((number, f"Question {number}", prose(number)) for number in range(3)))
    use(hub, database)
    hub.synchronise()
    before = hub.state()
    use(hub, database, "select id, answer as text from no_such_table")
    for _ in range(2):
        assert "query of source faq failed" in hub.kh("ingest", status=1).err
    assert "no_such_table" in hub.kh("status").out
    assert hub.state() == before

    use(hub, database, f"{QUERY} where id < 0")
    assert [hub.kh("ingest", status=None).status for _ in range(2)][-1] == 3
    assert hub.found(prose(1).split()[0]) == ["1"]


def test_a_row_that_failed_to_embed_is_indexed_when_it_is_tried_again(hub, sqlite):
    sqlite.add((1, "Delivery", "This holds a forbidden word."))
    use(hub, sqlite)
    hub.embedder.refuse = "forbidden"
    assert hub.ingest()["failed"] == 1
    hub.embedder.refuse = None
    assert hub.ingest("--retry-failed")["failed"] == 0
    assert hub.found("forbidden") == ["1"]


def test_two_rows_with_one_id_stop_the_listing_and_are_named(hub, sqlite):
    sqlite.add(("twin-77", "One", "first"), ("twin-77", "Two", "second"))
    use(hub, sqlite)
    assert "make its ids unique" in hub.kh("ingest", status=1).err
    assert "twin-77" in hub.kh("status").out
    assert hub.documents() == {}


def test_a_query_that_fails_midway_gives_no_listing_and_quotes_no_row(database, listed):
    database.add(*((number, "q", "1") for number in range(450)), (450, "q", "confidential"))
    failing = "json(answer)" if database.is_sqlite else "answer::integer"
    with pytest.raises(HubError, match="query of source faq failed") as raised:
        listed(database.url, f"select id, {failing} as text from faq")
    assert "confidential" not in f"{raised.value} {raised.value.detail}"


@pytest.mark.parametrize(
    "query",
    [
        "delete from faq returning id, answer as text",
        "with gone as (delete from faq returning *) select id, answer as text from gone",
        "select id, answer as text from faq; commit; delete from faq; commit",
        "drop table faq",
    ],
)
def test_a_query_cannot_write(database, listed, query):
    database.add((1, "q", "a"))
    with pytest.raises(HubError):
        listed(database.url, query)
    assert database.count() == 1


def test_a_function_that_a_query_calls_cannot_write(postgresql, listed):
    postgresql.run("create sequence tickets")
    with pytest.raises(HubError) as raised:
        listed(postgresql.url, "select nextval('tickets') as id, 'a' as text")
    assert raised.value.detail == "ReadOnlySqlTransaction"


def test_the_query_is_passed_as_written_and_its_columns_may_be_in_any_case(database, listed):
    database.add((1, "50% off at 9:30 :now?", "a"), (2, "other", "b"), (None, "50% off", "c"))
    entries, notes = listed(
        database.url,
        """select id as "ID", question as "Title", answer || ' %s :name ?' as "TEXT", 'sales, bids' as "Workspaces",
                  '2026-03-01 10:00:00' as "Updated_At", 0 as extra
           from faq where question like '50%' -- offers
        ;""",
    )
    (entry,) = entries.values()
    assert (entry.key, entry.title, entry.workspaces) == ("1", "50% off at 9:30 :now?", ["all", "bids", "sales"])
    assert entry.dated_at == datetime(2026, 3, 1, 10, tzinfo=UTC)
    assert "null" in notes[0] and "there are 1" in notes[0]


def test_a_missing_column_is_named(database, listed):
    with pytest.raises(HubError, match="no column text, only id, answer"):
        listed(database.url, "select id, answer from faq")


def test_a_missing_sqlite_file_is_an_error_and_is_not_created(sqlite, listed, tmp_path):
    with pytest.raises(HubError, match="SQLite file of source faq is not there"):
        listed("sqlite:///typo.db", QUERY)
    assert not (tmp_path / "hub" / "typo.db").exists()


def test_sqlite_text_in_another_encoding_reads_like_clean_text(sqlite, listed):
    text = "Le café est fermé après midi."
    sqlite.add((1, None, text))
    sqlite.run("insert into faq values (2, null, cast(? as text))", (text.encode("cp1252"),))
    entries, _ = listed(sqlite.url, QUERY)
    assert entries["1"].stamp == entries["2"].stamp


def test_no_error_shows_the_password(postgresql, listed):
    place = postgresql.url.rpartition("@")[2]
    urls = [f"{start}://nobody:hunter2@{place}" for start in ("postgres", "nosuchdriver", "mysql+pymysql", "")]
    for url in [*urls, f"postgresql://nobody:x@hunter2@{place}"]:
        with pytest.raises(HubError) as raised:
            listed(url, QUERY)
        assert "hunter2" not in f"{raised.value} {raised.value.detail}"


@pytest.mark.parametrize(
    "stored", [["a", "b c", None], '["a", "b c"]', "a,b c", " a ; b c ;", "a|b c", '{a,"b c"}', "['a', 'b c']"]
)
def test_workspaces_are_read_in_the_shapes_that_people_store(stored):
    assert cells.as_names(stored) == ["a", "b c"]


@pytest.mark.parametrize(
    "stored", [date(2026, 3, 1), datetime(2026, 3, 1), "2026-03-01T00:00:00Z", 1772323200, 1772323200000, "1772323200"]
)
def test_times_are_read_in_the_shapes_that_people_store(stored):
    assert cells.as_time(stored) == datetime(2026, 3, 1, tzinfo=UTC)


def test_an_id_is_the_same_whatever_its_numeric_type():
    assert {cells.as_key(value) for value in (7, 7.0, Decimal("7.00"), "7 ")} == {"7"}
    assert cells.as_key(Decimal("12345678901234567.5")) == "12345678901234567.5"


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_changing_ten_rows_of_a_hundred_thousand_embeds_only_those(hub, database):
    database.run(
        "with recursive n (i) as (select 1 union all select i + 1 from n where i < 100000) "
        "insert into faq select i, 'Question ' || i, 'The answer is in drawer d' || i || '.' from n"
    )
    hub.embedding["dimensions"] = 16
    use(hub, database)
    assert hub.ingest()["embedded"] == 100_000
    database.run("update faq set answer = 'Ask the wombat.' where id % 10000 = 0")
    hub.embedder.embedded.clear()
    result = hub.ingest()
    assert (result["changed"], result["embedded"], result["unchanged"]) == (10, 10, 99_990)
    assert sum("wombat" in text for text in hub.embedder.embedded) == 10
    assert not any("drawer" in text for text in hub.embedder.embedded)


def test_the_columns_that_metadata_names_become_fields_at_no_cost_in_embedding(hub, database):
    database.add((1, "Delivery", prose(1)))
    use(hub, database, "select id, answer as text, question as Topic, 2.5 as cost, '[1]' as tags, null as x from faq")
    hub.sources["faq"]["metadata"] = ["topic", "Cost", "tags", "x"]
    hub.save()
    hub.synchronise()
    database.run("update faq set question = 'Returns'")
    hub.embedder.embedded.clear()
    hub.synchronise()
    assert hub.sql("select metadata from source_documents") == [({"topic": "Returns", "Cost": 2.5, "tags": [1]},)]
    assert not hub.embedder.embedded

    hub.sources["faq"]["metadata"] = "colour"
    hub.save()
    with pytest.raises(HubError, match="no column colour"):
        hub.synchronise()

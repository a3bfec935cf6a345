from collections import Counter

import pytest

from kh_core.db import queries
from kh_core.pipeline import publication
from tests.support.hub import prose
from tests.support.totals import check_totals

DOCUMENTS = 3000
ROWS_READ = """
    select sum(pg_stat_get_tuples_returned(oid) + pg_stat_get_xact_tuples_returned(oid))
    from pg_class, pg_stat_clear_snapshot()
    where relnamespace::regnamespace::text in ('kh', 'kh_generations') and relkind in ('r', 'i')
"""


@pytest.mark.slow
def test_totals_follow_copies_exclusions_withdrawals_and_generations(hub):
    hub.sources["more"] = {"folder": "more"}
    hub.save()
    hub.write_pages(4, sections=3)
    for name in ("docs/copy.md", "more/copy.md"):
        hub.write(name, (hub.docs / "0.md").read_text(), ".")
    steps = (
        lambda: None,
        lambda: hub.write("copy.md", prose("fork")),
        lambda: hub.sources["docs"].update(exclude=["0.md"]),
        lambda: hub.kh("withdraw", "1.md", "--yes"),
        lambda: hub.dataset["recipe"].update(chunking={"size": 200}),
        lambda: hub.kh("generations", "build", "--now"),
        lambda: hub.write("2.md", prose("edit")),
        lambda: hub.kh("remove", "more", "--reason", "over", "--yes") and hub.sources.pop("more"),
    )
    for step in steps:
        step()
        hub.save()
        check_totals(hub)
        hub.synchronise()
        check_totals(hub)
    (source,) = hub.json("status")["sources"]
    assert source["searchable"] == source["documents"]["indexed"] == 3
    published = "select array_agg(conversion_id order by record_id) from publications group by generation"
    standby, active = hub.sql(published)
    assert standby == active


def count_rows_read(monkeypatch, but=""):
    """Gives a counter that fills with the rows that each statement on the knowledge server reads."""
    read, execute = Counter(), queries.Statement._execute

    def counted(statement, cursor, parameters):
        if not statement.file.path.startswith("knowledge/") or statement.file.path == f"knowledge/{but}":
            return execute(statement, cursor, parameters)
        (before,) = cursor.connection.execute(ROWS_READ).fetchone()
        result = execute(statement, cursor, parameters)
        read[statement.file.path, statement.name] += cursor.connection.execute(ROWS_READ).fetchone()[0] - before
        return result

    monkeypatch.setattr(queries.Statement, "_execute", counted)
    return read


@pytest.mark.slow
def test_beyond_its_listing_an_edit_reads_a_small_part_of_the_corpus(hub, monkeypatch):
    for number in range(DOCUMENTS):
        hub.write(f"{number}.md", prose(number, 8))
    hub.ingest()
    hub.sql("vacuum")  # as autovacuum does within a minute
    read = count_rows_read(monkeypatch, but="listing")
    hub.write("7.md", f"{prose(7, 8)} More.")
    assert hub.ingest()["changed"] == 1
    assert read.total() < DOCUMENTS / 2, read.most_common(5)


@pytest.mark.slow
def test_a_batch_of_a_first_ingest_does_not_read_the_batches_before_it(hub, monkeypatch):
    for number in range(DOCUMENTS):
        hub.write(f"{number}.md", prose(number, 8))
    monkeypatch.setattr(publication, "_BATCH_CHARACTERS", 30_000)
    read = count_rows_read(monkeypatch)
    assert hub.ingest()["added"] == DOCUMENTS
    assert max(read.values()) < 25 * DOCUMENTS, read.most_common(5)

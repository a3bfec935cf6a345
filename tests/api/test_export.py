"""`kh export`: what is served, in a file that is whole and of one moment."""

import errno
import io
import json
from datetime import UTC, datetime

import pytest
from pyarrow import parquet

from kh_core.operations.export import exporting, formats
from kh_core.operations.export import parquet as writer
from tests.support.hub import page


def exported(hub, *arguments):
    report = hub.json("export", "out.jsonl", *arguments)
    rows = [json.loads(line) for line in (hub.home / "out.jsonl").read_bytes().splitlines()]
    assert report["rows"] == len(rows)
    return rows, report["cursor"]


def test_both_formats_hold_the_chunks_that_search_serves(divided_hub, monkeypatch):
    hub = divided_hub
    hub.write("long.md", "---\ntags: [a, b]\nsize: 1.0e+30\n---\n" + page("long", sections=12) + "\nNaïve 日本語\n")
    hub.synchronise()
    monkeypatch.setattr(exporting, "_RECORDS_AT_ONCE", 2)
    monkeypatch.setattr(writer, "_BATCH_BYTES", 1)
    monkeypatch.setattr(writer, "_CHUNKS_A_GROUP", 1)
    rows, _ = exported(hub, "--vectors")
    shared = ("id", "citation", "source", "key", "title", "headings", "text", "workspaces")
    hits = hub.search("anything", "--mode", "vector", "-k", 200, "--per-document", 200)
    assert sorted([row[name] for name in shared] for row in rows) == sorted(
        [hit[name] for name in shared] for hit in hits
    )
    stored = hub.sql("select embedding::real[]::float8[] from chunk_embeddings")
    assert sorted(row["embedding"] for row in rows) == sorted(vector for (vector,) in stored)
    assert (hub.home / "out.jsonl").stat().st_mode & 0o077 == 0

    hub.kh("export", "out.parquet", "--vectors")
    assert parquet.ParquetFile(hub.home / "out.parquet").num_row_groups == len(rows)
    columns = parquet.read_table(hub.home / "out.parquet").to_pylist()
    assert [row | {"date": None, "metadata": json.loads(row["metadata"])} for row in columns] == [
        row | {"date": None} for row in rows
    ]
    assert {row["date"] for row in columns if row["key"] == "prices.md"} == {datetime(2024, 3, 5, tzinfo=UTC)}
    assert next(row["metadata"]["tags"] for row in rows if row["key"] == "long.md") == ["a", "b"]


@pytest.mark.longer
def test_an_export_keeps_to_its_workspaces_and_gives_a_withdrawal_as_a_number(divided_hub):
    hub, ids = divided_hub, divided_hub.ids()
    rows, cursor = exported(hub, "--records", "--workspace", "sales")
    assert {row["key"]: row["workspaces"] for row in rows} == {"plan.md": ["sales"], "prices.md": ["sales"]}
    assert all("walrus" in row["markdown"] for row in rows)
    assert "hushed" not in str(rows)

    hub.kh("withdraw", "prices.md", "--yes")
    hub.kh("withdraw", "hushed-pay.md", "--yes")
    hub.write("new.md", page("new"))
    hub.synchronise()
    rows, latest = exported(hub, "--workspace", "sales", "--since", cursor)
    assert rows[0] == {"change": "removed", "id": ids["prices.md"]}
    assert [(row["change"], row["key"]) for row in rows[1:]] == [("added", "new.md")]
    assert [row["change"] for row in exported(hub)[0]] == ["added", "added"]
    for since, changes in ((cursor, ["removed", "added"]), (latest, [])):
        hub.kh("export", "out.parquet", "--workspace", "sales", "--since", since)
        assert parquet.read_table(hub.home / "out.parquet")["change"].to_pylist() == changes


def test_an_export_is_of_one_moment_and_its_cursor_gives_what_came_during_it(hub, monkeypatch):
    hub.write_pages(3)
    hub.synchronise()
    write = formats.WRITERS[".jsonl"]

    def interrupted(file, columns, rows):
        write(file, columns, [next(rows)])
        for number in range(3):
            hub.write(f"{number}.md", page(f"docs{number}") + "\nAn edit.\n")
        hub.synchronise()
        write(file, columns, rows)

    monkeypatch.setattr(exporting, "_RECORDS_AT_ONCE", 1)
    with monkeypatch.context() as patch:
        patch.setitem(formats.WRITERS, ".jsonl", interrupted)
        rows, cursor = exported(hub, "--records")
    assert ["An edit" in row["markdown"] for row in rows] == [False] * 3
    rows, _ = exported(hub, "--records", "--since", cursor)
    assert [(row["change"], "An edit" in row["markdown"]) for row in rows] == [("changed", True)] * 3


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_a_failed_export_says_why_and_leaves_the_earlier_file(hub, name):
    hub.write_pages(1)
    hub.synchronise()
    earlier = hub.write(name, "earlier", "exports")
    assert ".jsonl or .parquet" in hub.kh("export", "out.csv", status=2).err
    assert "not both" in hub.kh("export", earlier, "--records", "--vectors", status=2).err
    assert "not a cursor" in hub.kh("export", earlier, "--since", "yesterday", status=2).err
    assert "No such file" in hub.kh("export", f"nowhere/{name}", status=1).err
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_parquet_columns_keep_their_types_and_tell_an_empty_list_from_none():
    full = {"id": 2**40, "ordinal": 0, "date": datetime(1969, 1, 2, 3, 4, 5, 6, UTC), "page": "Q1", "headings": []}
    rows = [full | {"embedding": [0.5, -2.0]}, dict.fromkeys([*full, "embedding"])]
    writer.write(file := io.BytesIO(), list(rows[0]), rows)
    table = parquet.read_table(file)
    assert table.to_pylist() == rows
    assert list(map(str, table.schema.types)) == [
        *("int64", "int32", "timestamp[us, tz=UTC]", "string", "list<element: string>", "list<element: float>")
    ]


def test_an_error_of_the_rows_or_of_the_disk_comes_out_of_a_parquet_export_as_it_was():
    class FullDisk(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(ZeroDivisionError):
        writer.write(io.BytesIO(), ["id"], ({"id": 1 // number} for number in (1, 0)))
    with pytest.raises(OSError, match="No space left"):
        writer.write(FullDisk(), ["id"], [{"id": 1}])

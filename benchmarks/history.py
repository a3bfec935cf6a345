"""How long it takes to list, read and compare the versions of a record that has a great many."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import psycopg

import knowledge_hub as kh
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub

_TRIES = 5
# A sync for each version would take minutes. This stores a text and has the copy serve it, as a sync does.
_EDIT = """
with edited as (
    insert into conversions (dataset, input_hash, converter, content_hash, input_mark, content_mark, markdown,
                             characters, title, metadata, pages, method)
    select dataset, hash, converter, hash, hash, hash, %(text)s, length(%(text)s), title, metadata, pages, method
    from conversions, sha256(convert_to(%(text)s, 'UTF8')) as hash order by id limit 1
    returning id
), remembered as (
    insert into record_conversions select record_id, edited.id from source_documents, edited
)
update source_documents set conversion_id = (table edited)
"""


def text_of(version: int, paragraphs: int) -> str:
    """Each version has its own first paragraph, so a citation of that matches no other."""
    rest = (
        f"Rule {n} says that {n * 7919 % 1009} days are allowed for claims of kind {n * n}." for n in range(paragraphs)
    )
    return "\n\n".join([f"# Policy\n\nThis is edition {version}.", *rest]) + "\n"


def milliseconds(call: Callable[[], object]) -> dict[str, float]:
    times = []
    for _ in range(_TRIES):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return {"median": round(statistics.median(times), 1), "worst": round(max(times), 1)}


@click.command()
@click.option("--versions", default=1000, show_default=True, type=click.IntRange(3))
@click.option("--paragraphs", default=800, show_default=True, help="Of about 70 characters each.")
def main(versions: int, paragraphs: int) -> None:
    with tempfile.TemporaryDirectory(prefix="kh-history-") as scratch, running_endpoint() as endpoint:
        home, corpus = Path(scratch), Path(scratch, "corpus")
        home.chmod(0o755)
        corpus.mkdir()
        with open_hub(home, corpus, endpoint.embedding) as hub, kh.connect(home) as client:
            (corpus / "policy.md").write_text(text_of(1, paragraphs))
            hub.ingest()
            first = client.search("edition", mode="keyword")[0]
            with psycopg.connect(hub.database_url(), autocommit=True) as connection:
                for version in range(2, versions):
                    connection.execute(_EDIT, {"text": text_of(version, paragraphs)})
            (corpus / "policy.md").write_text(text_of(versions, paragraphs))
            hub.ingest()
            listed = client.history(first.id) or []
            middle = listed[len(listed) // 2].served_from
            calls: dict[str, Callable[[], object]] = {
                "history": lambda: client.history(first.id),
                "document(at)": lambda: client.document(first.id, at=middle),
                "diff": lambda: client.diff(first.id, 1, versions),
                "resolve, of the oldest": lambda: client.resolve(first.citation),
                "kh history": lambda: hub.run("history", "policy.md"),
                "kh show --at": lambda: hub.run("show", "policy.md", "--at", middle.isoformat()),
                "kh history --diff": lambda: hub.run("history", "policy.md", "--diff", "1", str(versions)),
            }
            figures = {
                "versions": len(listed),
                "characters": listed[-1].characters,
                "cited_version": client.resolve(first.citation).cited_version,
                "ms": {name: milliseconds(call) for name, call in calls.items()},
            }
    click.echo(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()

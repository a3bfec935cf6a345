"""Measures interests: `python -m benchmarks.interests quality SET`, or `cost SET`. SET is in BEIR's layout."""

import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from threading import Thread

import click
import yaml

from benchmarks.database import value
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import Hub, open_hub
from benchmarks.model_vectors import model_vectors
from benchmarks.options import FOLDER
from benchmarks.report import table
from benchmarks.vectors import hashed_vectors
from kh_core.catalog.interests import DEFAULT_THRESHOLD
from kh_core.catalog.sources.web import Keep
from kh_core.control.startup import prepare_for_writing
from kh_core.hub import hub as core
from kh_core.operations import briefing
from kh_core.search import judgements
from kh_core.web.feeds.gate import Gate

_POLLS, _MARKS, _FEEDS = 7, 3, 10
Document = dict[str, str]
Pairs = set[tuple[int, str]]
"""Each is a query's place and a document's id."""


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass

    def send_header(self, keyword: str, value: str) -> None:
        """A date is to the second, so it would hide a feed that is written twice within one."""
        if keyword != "Last-Modified":
            super().send_header(keyword, value)


@contextmanager
def _site(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(folder))) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _documents(test_set: Path) -> list[Document]:
    with (test_set / "corpus.jsonl").open(encoding="utf-8") as lines:
        return [document for document in map(json.loads, lines) if document["text"].strip()]


def _write_feed(path: Path, documents: Sequence[Document]) -> None:
    items = [
        {
            "id": str(each["_id"]),
            "url": f"https://journal.invalid/{each['_id']}",
            "title": each.get("title", ""),
            "content_html": f"<p>{escape(each['text'])}</p>",
        }
        for each in documents
    ]
    path.write_text(json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "Papers", "items": items}))


def _write_catalog(home: Path, embedding: object, feeds: list[str], interests: object) -> None:
    dataset = {"recipe": {"embedding": embedding}, "sources": {"news": {"feeds": feeds}}, "interests": interests}
    catalog = {"web": {"allow_private_hosts": ["127.0.0.1"], "host_delay": 0}, "datasets": {"default": dataset}}
    (home / "kh.yaml").write_text(yaml.safe_dump(catalog), encoding="utf-8")


def _passing(hub: Hub) -> dict[tuple[int, str], float]:
    found = hub.report("interests", "matches", "team")
    return {(int(each["interest"][1:]), each["key"].rpartition("/")[2]): each["score"] for each in found}


def _figures(name: str, found: Pairs, relevant: Pairs) -> list[str]:
    def f1(found: Pairs, relevant: Pairs) -> float:
        return 2 * len(found & relevant) / max(len(found) + len(relevant), 1)

    def of(pairs: Pairs, is_wanted: range) -> Pairs:
        return {pair for pair in pairs if pair[0] in is_wanted}

    queries, right = sorted({query for query, _ in relevant}), len(found & relevant)
    each = [range(query, query + 1) for query in queries]
    even = range(1, queries[-1] + 1, 2)
    figures = [right / max(len(found), 1), right / len(relevant), f1(found, relevant)]
    figures += [fmean(f1(of(found, one), of(relevant, one)) for one in each), f1(of(found, even), of(relevant, even))]
    return [name, *(f"{figure:.3f}" for figure in figures)]


def _by_keyword(hub: Hub, queries: Sequence[str], documents: Sequence[Document]) -> Pairs:
    """`keep.any` with each query's words. Stop words are left out, or it would keep everything."""
    words = [[word for each in query.split() if (word := each.strip(".,()/?'*"))] for query in queries]
    every = " ".join({word for each in words for word in each if word.isalnum()})
    asked = f"select string_agg(w, ' ') from string_to_table('{every}', ' ') w where to_tsvector('english', w) = ''"
    stop_words = set(str(value(hub.database_url(), asked)).split())
    gates = [Gate(Keep(any=[word for word in each if word not in stop_words])) for each in words]
    return {
        (query, str(document["_id"]))
        for document in documents
        for query, gate in enumerate(gates)
        if not gate.why_left_out([document.get("title", ""), document["text"]])
    }


def _mark(home: Path, marks: Pairs, relevant: Pairs) -> None:
    with core.Hub(home) as hub:
        prepare_for_writing(hub)
        for query, id_ in sorted(marks):
            key = f"https://journal.invalid/{id_}"
            briefing.mark(hub, "team", key, (query, id_) in relevant, interest=f"q{query}")


@click.group(help=__doc__, context_settings={"show_default": True})
def main() -> None:
    pass


@main.command()
@click.argument("test_set", type=FOLDER)
@click.option("--threshold", type=float, default=DEFAULT_THRESHOLD)
@click.option("--alone", is_flag=True, help="Leave out `keep` and the marks.")
def quality(test_set: Path, threshold: float, alone: bool) -> None:
    """Streams a set's documents, in seven polls, past its queries as interests, with the default model's vectors."""
    documents, judged, chance = _documents(test_set), judgements.read(test_set), random.Random(0)
    chance.shuffle(documents)
    relevant = {(query, id_) for query, each in enumerate(judged) for id_, grade in each.grades.items() if grade > 0}
    about = {f"q{query}": each.text for query, each in enumerate(judged)}
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_endpoint(model_vectors) as endpoint,
        _site(home := Path(scratch)) as site,
        open_hub(home, home, endpoint.embedding) as hub,
    ):
        team = {"sources": ["news"], "about": about, "threshold": threshold}
        _write_catalog(home, endpoint.embedding, [f"{site}/feed.json"], {"team": team})
        for poll in range(_POLLS):
            _write_feed(home / "feed.json", documents[poll::_POLLS])
            hub.ingest()
        rows = [_figures("Interests", set(passing := _passing(hub)), relevant)]
        if not alone:
            rows.append(_figures("`keep.any`", _by_keyword(hub, list(about.values()), documents), relevant))
            # A reader marks what the digest shows, and marks it truly.
            shown = [sorted(pair for pair in passing if pair[0] == query) for query in range(len(about))]
            marks = {pair for each in shown for pair in chance.sample(each, min(_MARKS, len(each)))}
            rows.append(_figures("Entries not marked, before", set(passing) - marks, relevant - marks))
            _mark(home, marks, relevant)
            rows.append(_figures("Entries not marked, after", set(_passing(hub)) - marks, relevant - marks))
    print(table(["", "Precision", "Recall", "F1", "Mean F1 of an interest", "F1 of every second interest"], rows))


@main.command()
@click.argument("test_set", type=FOLDER)
@click.option("--entries", type=click.IntRange(_FEEDS), default=10_000)
@click.option("--interests", "count", type=click.IntRange(10), default=100, help="They are shared by ten workspaces.")
@click.option("--runs", type=click.IntRange(1), default=3)
@click.option("--instant", is_flag=True, help="In place of the default model, one that takes next to no time.")
def cost(test_set: Path, entries: int, count: int, runs: int, instant: bool) -> None:
    """Times a first ingest with and without interests."""
    copies = enumerate(islice(cycle(_documents(test_set)), entries))
    documents = [each | {"_id": str(number), "text": f"Paper {number}. {each['text']}"} for number, each in copies]
    queries = list(enumerate(each.text for each in islice(cycle(judgements.read(test_set)), count)))
    interests = {
        f"team{team}": {"sources": ["news"], "about": {f"q{number}": text for number, text in queries[team::10]}}
        for team in range(10)
    }
    seconds: dict[str, list[float]] = {"Without": [], "With": []}
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_endpoint(hashed_vectors) as endpoint,
        _site(home := Path(scratch)) as site,
        open_hub(home, home, endpoint.embedding) as hub,
    ):
        for feed in range(_FEEDS):
            _write_feed(home / f"{feed}.json", documents[feed::_FEEDS])
        feeds = [f"{site}/{feed}.json" for feed in range(_FEEDS)]
        for name in [*seconds] * runs:
            _write_catalog(home, endpoint.embedding if instant else {}, feeds, interests if name == "With" else {})
            hub.reset()
            seconds[name].append(hub.ingest().seconds)
        matches = sum(each["passing"] for each in hub.report("interests"))
    without, with_them = map(median, seconds.values())
    print(table(["Interests", "Seconds"], [[name, f"{median(each):.1f}"] for name, each in seconds.items()]))
    print(f"\n{count} interests, with {matches:,} matches, add {with_them / without - 1:.1%} to {entries:,} entries.")


if __name__ == "__main__":
    main()

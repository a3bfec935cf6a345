"""Follows documents that were moved and edited at once, which a listing takes for one loss and one arrival."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from kh_core.db.knowledge import extraction as extraction_sql
from kh_core.db.knowledge import moves as sql
from kh_core.db.knowledge.moves import Arrival, Departure
from kh_core.db.locks import corpus_lock
from kh_core.records import narrowings, updating
from kh_core.records.likeness import DepartedTexts, Match
from kh_core.runs.run import Run

_BATCH = 100


def follow(run: Run) -> int:
    """Takes from each departed text the workspaces that it lacks in its new place, whichever source that is in.

    Within the run's source, a nearly equal text is the same document, which keeps its number. Gives how many moved so.
    """
    knowledge = run.hub.knowledge
    departures = {row.id: row for row in sql.departures.all(knowledge, **run.scope)}
    if not departures or not (matches := _matches(run, departures)):
        return 0
    moves = _one_each(run, departures, matches)
    sql.prepare.run(knowledge)
    with corpus_lock(knowledge, run.dataset):
        found = {"departures": [match.departed for _, match in matches], "arrivals": [new.id for new, _ in matches]}
        sql.narrow.run(knowledge, **found)
        sql.pass_on_unlinks.run(knowledge, same=[match.is_same_document for _, match in matches], **found)
        sql.set_aside.run(knowledge, departures=list(moves), arrivals=list(moves.values()))
        merges = sql.follow.all(knowledge)
        updating.pass_on(knowledge, merges, merges)
        updating.empty(knowledge, [merge.absorbed for merge in merges])
    narrowings.share(run.hub)
    return len(merges)


def _matches(run: Run, departures: dict[int, Departure]) -> list[tuple[Arrival, Match]]:
    knowledge, now = run.hub.knowledge, datetime.now(UTC)
    own = [row for row in departures.values() if row.source == run.lane]
    # Another source may have been listed first, and so have published the text before this one missed it.
    since = min((row.last_seen_at if row.missing else None) or now - timedelta(days=1) for row in own) if own else None
    until = max((row.missing_since or now for row in own), default=None)
    arrivals = sql.arrivals.all(knowledge, since=since, until=until, **run.scope)
    if not arrivals:
        return []
    texts = DepartedTexts()
    rows = list(departures.values())
    for row, markdown in zip(rows, texts_of(run, [row.conversion_id for row in rows]), strict=True):
        texts.add(row.id, row.key, markdown)
    for markdown in texts_of(run, sql.neighbours.all(knowledge, document=(own or rows)[0].id, **run.scope)):
        texts.add_bystander(markdown)
    return [
        (arrival, match)
        for arrival, markdown in zip(arrivals, texts_of(run, [row.conversion_id for row in arrivals]), strict=True)
        for match in texts.matches(arrival.key, markdown)
        if match.departed != arrival.id and run.lane in (arrival.source, departures[match.departed].source)
    ]


def texts_of(run: Run, conversions: Sequence[int]) -> Iterator[str]:
    """The Markdown of each conversion. One that was withdrawn meanwhile is empty."""
    for start in range(0, len(conversions), _BATCH):
        run.checkpoint()
        batch = list(conversions[start : start + _BATCH])
        texts = dict(extraction_sql.texts.all(run.hub.knowledge, conversions=batch))
        yield from (texts.get(conversion, "") for conversion in batch)


def _one_each(run: Run, departures: dict[int, Departure], matches: list[tuple[Arrival, Match]]) -> dict[int, int]:
    """Pairs the source's missing documents with its new ones, the closest first."""
    moves: dict[int, int] = {}
    taken: set[int] = set()
    for arrival, match in sorted(matches, key=lambda found: (-found[1].kept, found[1].departed)):
        left = departures[match.departed]
        may_move = left.missing and arrival.is_new and not left.key_is_url and left.source == arrival.source == run.lane
        if may_move and match.is_same_document and left.id not in moves and arrival.id not in taken:
            moves[left.id] = arrival.id
            taken.add(arrival.id)
    return moves

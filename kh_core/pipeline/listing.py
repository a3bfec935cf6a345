"""One listing of a source: see what it holds, compare that with what is known, and record the difference."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice

from kh_core.base import progress
from kh_core.base.errors import DocumentError, HubError
from kh_core.convert.labels import Labels
from kh_core.db.knowledge import listing as sql
from kh_core.db.knowledge import narrowing as narrowing_sql
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.db.locks import claim, corpus_lock, refresh_statistics
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import narrowing, renames, transforming
from kh_core.pipeline.widening.listed import Widenings
from kh_core.records import brake, narrowings
from kh_core.runs import deferral
from kh_core.sources.former_names import FormerNames
from kh_core.sources.kinds import open_reader
from kh_core.sources.reader import Reader

_BATCH = 2000
PAYLOAD_BYTES = 64 * 2**20
"""How much is held in memory at once, unless one payload is larger."""


@dataclass
class Listing:
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_news: bool = False
    names: FormerNames | None = None
    """Looked up only where the listing differs from the last."""
    widenings: Widenings | None = None
    """For a source that has a workspace map."""


def list_source(
    hub: Hub,
    ref: SourceRef,
    *,
    automatic: bool,
    retry_failed: bool = False,
    prompted: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> Listing:
    """Lists a source and records what differs. Nothing changes until all has been looked at, and nothing is deleted.

    One that a watcher `prompted` never counts as a second listing, and does not put off the next that does.
    """
    knowledge, where, started = hub.knowledge, ref.where, time.monotonic()
    with open_reader(hub, ref) as reader, survey(hub, reader, checkpoint, automatic) as listing:
        _record(reader, listing)
        if not reader.is_window:
            listing.has_news |= bool(sql.mark_missing.run(knowledge, automatic=automatic, prompted=prompted, **where))
        if listing.counts["missing"] or reader.unseen:
            narrowing_sql.narrow_gone.run(knowledge)
            map_is_away = listing.widenings is not None and listing.widenings.map.is_away
            narrowing.follow_settings(reader, reader.unseen, map_is_away=map_is_away)
        if listing.counts["missing"] or listing.counts["added"]:
            narrowing_sql.narrow_to_successors.run(knowledge, dataset=ref.dataset)
        if listing.names:
            narrowing.follow_successor(reader, listing.names)
        sql.retry_failures.run(knowledge, all=retry_failed, **where)
        listing.has_news |= brake.apply(hub, ref)
        if automatic:
            deferral.defer_if_large(hub, ref)
        seconds = time.monotonic() - started
        complete, problems = not listing.problems, listing.problems[:100] + listing.notes[:100]
        noted = sql.note_listing.run(
            knowledge, complete=complete, problems=problems, seconds=seconds, prompted=prompted, **where
        )
        if not noted:
            raise HubError(f"Source {ref.name} was deleted while it was being listed, so the listing was dropped.")
        reader.note_listed()
        reader.forget_originals(None)
    narrowings.share(hub)
    if listing.counts["added"] > 500:
        refresh_statistics(knowledge, "source_documents", "content_items")
    deferral.note_waiting(hub, ref)
    return listing


def _record(reader: Reader, listing: Listing) -> None:
    """Carries out the plan for the documents that are there."""
    knowledge, where = reader.hub.knowledge, reader.ref.where
    if listing.widenings:
        listing.has_news |= listing.widenings.hold_known()
    sql.forget_skipped.run(knowledge, **where)
    renames.make_way(knowledge)
    sql.update_known.run(knowledge, transformed=bool(reader.transforms), **where)
    sql.add_new.run(knowledge, **where)
    sql.remember_keys.run(knowledge, **where)
    if listing.counts["added"]:
        sql.inherit_unlinks.run(knowledge, **where)
    if listing.widenings:
        listing.has_news |= listing.widenings.hold_new()


@contextmanager
def survey(hub: Hub, reader: Reader, checkpoint: Callable[[], None], automatic: bool = False) -> Iterator[Listing]:
    """Works out the difference in temporary tables, and yields it under the corpus lock. It writes nothing else."""
    knowledge, ref = hub.knowledge, reader.ref
    reader.checkpoint, reader.automatic = checkpoint, automatic
    where = ref.where
    with claim(knowledge, f"listing/{ref}", wait=True):
        sql.prepare.run(knowledge)
        transformed = bool(reader.transforms)
        if (transformed or reader.keeps_payload) and not reader.dry_run:
            reader.must_list_all = bool(sql.ask_for_inputs.run(knowledge, **where))
        entries = reader.entries()
        if transformed:
            entries = (entry._replace(converter=reader.cache_key(entry)) for entry in entries)
        with progress.task(f"Listing {ref.name}", None) as advance:
            while batch := list(islice(entries, _BATCH)):
                sql.copy_listed.load(knowledge, batch)
                advance(len(batch))
                checkpoint()
        sql.analyse_listed.run(knowledge)
        differing = sql.find_differing.run(knowledge, transformed=transformed, **where)
        if differing and (twice := sql.listed_twice.first(knowledge)) is not None:
            raise HubError(
                f"Source {ref.name} lists one key twice, so nothing was changed: make its ids unique.", twice
            )
        names = FormerNames(reader) if differing else None
        _inspect(reader, names, differing, checkpoint)

        with corpus_lock(knowledge, ref.dataset):
            sql.plan_changes.run(knowledge, transformed=transformed, **where)
            sql.plan_gone.run(knowledge, unseen=reader.unseen, only=reader.only, **where)
            if not reader.keys_are_urls:
                sql.plan_moves.run(knowledge)
                renames.plan(knowledge)
            counts = Counter[str](sql.count_plan.one(knowledge, renamed=list(reader.renamed), **where)._asdict())
            if reader.is_window:
                counts["missing"] = 0
            names = names or (FormerNames(reader) if counts["missing"] else None)
            widenings = Widenings(reader, reader.map, names) if reader.map else None
            reader.notes += widenings.notes() if widenings else []
            yield Listing(counts, reader.problems, reader.notes, counts["moved"] > 0, names, widenings)


def _inspect(reader: Reader, names: FormerNames | None, total: int, checkpoint: Callable[[], None]) -> None:
    hub, source, marker = reader.hub, reader.ref.name, reader.marker

    def other_marks(key: str) -> list[bytes]:
        if names is None or reader.keys_are_urls:
            return reader.other_marks(key)
        return [marker.path(*former) for former in names.of(source, key)]

    def inspected(entry: ListedEntry) -> tuple[object, ...]:
        key_mark = reader.key_mark(entry.key)
        marks = reader.place_mark(entry.key), other_marks(entry.key), reader.is_url(entry.key)
        if not entry.needs_inspection:
            return entry.place, key_mark, None, None, None, None, *marks
        try:
            input_hash, payload = reader.inspect(entry)
        except DocumentError as error:
            return entry.place, key_mark, None, None, None, error.reason, *marks
        if reader.transforms:
            labels = Labels(entry.url, entry.title, entry.author, entry.dated_at, entry.metadata)
            payload = transforming.seal(reader, entry.workspaces, labels, payload)
        return entry.place, key_mark, input_hash, marker.input(input_hash), payload, None, *marks

    pool = ThreadPoolExecutor(reader.inspects_at_once)
    with progress.task(f"Reading {source}", total) as advance, ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        after, most_bytes = -1, PAYLOAD_BYTES if reader.keeps_payload else 2**62
        while batch := sql.next_differing.all(hub.knowledge, after=after, limit=_BATCH, bytes=most_bytes):
            rows = []
            for row in pool.map(inspected, batch) if reader.inspects_at_once > 1 else map(inspected, batch):
                rows.append(row)
                checkpoint()
                advance(1)
            sql.copy_inspected.load(hub.knowledge, rows)
            after = batch[-1].place
    sql.analyse_inspected.run(hub.knowledge)

"""Writing to a `push` source. What is written is safe once a call returns, and is served after the next sync.

The hub must have been prepared for writing. Where `allowed` is given, the caller is limited to those workspaces.
"""

import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kh_core.base.batches import batches_of
from kh_core.base.document import Document
from kh_core.base.errors import DocumentError, HubError, TooLarge, UsageError
from kh_core.base.urls import is_web_url, normalise, split_secrets
from kh_core.catalog.sources.rows import PushSource
from kh_core.control.startup import join_servers
from kh_core.convert import registry
from kh_core.convert.labels import Labels, workspaces_of
from kh_core.convert.quality import has_words
from kh_core.db.knowledge import feeds as feeds_sql
from kh_core.db.knowledge import push_log as push_log_sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.supplied import Holder
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.platform import catalog as catalog_sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import deletion
from kh_core.records import content, narrowings
from kh_core.sources.pushed import deleting, renames, retractions, supplied
from kh_core.sources.pushed.push import PushReader, is_url
from kh_core.sources.pushed.push_slots import NO_WORKSPACE, Caller, Slots

Cause = Literal["invalid", "too_large", "forbidden", "withdrawn"]
_BATCH_BYTES = 8 * registry.MEGABYTE
_LEAST_BYTES = 4096
"""What a document counts for in a batch, however small it is."""
MOST_REFUSALS = 1000
_FORBIDDEN = "it is outside the workspaces that you may write to"


@dataclass(frozen=True)
class Put:
    stored: int = 0
    unchanged: int = 0


@dataclass(frozen=True)
class Deleted:
    deleted: int


@dataclass(frozen=True)
class Refusal:
    key: str
    cause: Cause
    reason: str


class Refused(HubError):
    """Some documents were refused. `refusals` has the first thousand, and `put` counts those that were not."""

    def __init__(self, refusals: list[Refusal], count: int, put: Put) -> None:
        opening = "A document was refused" if count == 1 else f"{count:,} documents were refused, the first because"
        super().__init__(f"{opening}: {refusals[0].reason}.", refusals[0].key)
        self.refusals, self.put = refusals, put


class _Arrival(NamedTuple):
    """A document or a URL on its way into `pushed_documents`."""

    description: supplied.Description
    key_mark: bytes
    """Of the key as it was given."""
    input_hash: bytes
    converter: str
    stamp: str
    data: bytes | None
    """None for a URL."""
    slot: str = ""
    """The key under which it is stored, once that is known."""


def push_source(hub: Hub, name: str, dataset: str | None = None) -> SourceRef:
    """The push source of this name. Its dataset need be named only if several have one."""
    found = [ref for ref in hub.sources() if ref.name == name and dataset in (None, ref.dataset)]
    ref = found[0] if len(found) == 1 else SourceRef(hub.choose_dataset(dataset), name)
    _settings(hub, ref)
    return ref


def size_limit(hub: Hub, ref: SourceRef) -> int:
    """The most bytes that one document may have."""
    megabytes = min(_settings(hub, ref).max_document_mb, registry.file_limit(hub.datasets[ref.dataset].conversion)[0])
    return int(megabytes * registry.MEGABYTE)


def put(hub: Hub, ref: SourceRef, documents: Iterable[Document], allowed: Collection[str] | None = None) -> Put:
    """Adds or replaces documents, a batch at a time. It stores all that it can, then raises Refused for the rest.

    A document leaves at once any workspace that it is no longer put in.
    """
    writer = _Writer(hub, ref, allowed)
    arrivals = writer.accepted(map(writer.document, documents))
    for batch in batches_of(arrivals, lambda arrival: max(len(arrival.data or b""), _LEAST_BYTES), _BATCH_BYTES):
        writer.store(batch)
    return writer.finish()


def add_url(
    hub: Hub, ref: SourceRef, url: str, workspaces: Sequence[str] = (), allowed: Collection[str] | None = None
) -> Put:
    """Adds a page, which the next sync fetches. One that the source has already only gains the workspaces."""
    writer = _Writer(hub, ref, allowed)
    for arrival in writer.accepted([writer.page(url, workspaces)]):
        writer.store([arrival])
    return writer.finish()


def delete(hub: Hub, ref: SourceRef, keys: Iterable[str], allowed: Collection[str] | None = None) -> Deleted:
    """Hides documents now, for the next sync to remove. An unknown key, or another's, is passed over.

    A page that others added too only loses the caller's workspaces.
    """
    writer = _Writer(hub, ref, allowed)
    keys = [keys] if isinstance(keys, str) else keys
    return Deleted(sum(map(writer.delete, batches_of(keys, lambda _: _LEAST_BYTES, _BATCH_BYTES))))


def _settings(hub: Hub, ref: SourceRef) -> PushSource:
    if not isinstance(source := hub.source(ref), PushSource):
        raise UsageError(f"Source {ref.name} is not one that can be written to: only one with `push: true` is.")
    return source


def _narrows(arrival: _Arrival, holder: Holder | None) -> bool:
    """A page that is added again only gains workspaces."""
    return bool(holder and arrival.data is not None and set(holder.workspaces) - set(arrival.description.workspaces))


class _Writer:
    def __init__(self, hub: Hub, ref: SourceRef, allowed: Collection[str] | None) -> None:
        join_servers(hub)
        self._hub, self._source = hub, _settings(hub, ref)
        self._reader, self._limit = PushReader(hub, ref, self._source), size_limit(hub, ref)
        self._where = ref.where
        self._caller = Caller(self._reader, allowed)
        self._earlier = renames.earlier_names(hub, ref)
        self._counts, self._refusals = Counter[str](), list[Refusal]()

    def finish(self) -> Put:
        result = Put(self._counts["stored"], self._counts["unchanged"])
        if self._refusals:
            raise Refused(self._refusals, self._counts["refused"], result)
        return result

    def accepted(self, outcomes: Iterable[_Arrival | Refusal | None]) -> Iterator[_Arrival]:
        """Gives the arrivals, and notes the refusals."""
        for outcome in outcomes:
            if isinstance(outcome, Refusal):
                self._counts["refused"] += 1
                if len(self._refusals) < MOST_REFUSALS:
                    self._refusals.append(outcome)
            elif outcome:
                yield outcome

    def document(self, document: Document) -> _Arrival | Refusal:
        if not isinstance(document, Document):
            raise UsageError(f"Only a Document can be put, and this is of type {type(document).__name__}.")
        reader = self._reader
        try:
            found, data = supplied.check(document), supplied.bytes_of(document)
            if len(data) > self._limit:
                raise TooLarge(f"it is over the limit of {self._limit / registry.MEGABYTE:g} MB: split it")
            claimed = registry.format_for(found.name, reader.conversion) if found.name else registry.FORMATS["markdown"]
            if not claimed:
                raise DocumentError(registry.unsupported_reason(found.name))
            if reason := claimed.is_light and registry.too_long_reason(data, reader.conversion):
                raise TooLarge(reason)
            if not (data if found.name else has_words(document.text or "")):
                raise DocumentError("it has no `text` or `data`: to take a document out, delete it")
        except DocumentError as error:
            return Refusal(str(document.key), "too_large" if isinstance(error, TooLarge) else "invalid", error.reason)
        # Under other transforms an equal document is no repeat, since they may keep what the earlier ones removed.
        converter = supplied.converter_of(reader, found.name, found.labels.title)
        converter += f" put={reader.transforms.fingerprint}" if reader.transforms else ""
        input_hash = supplied.hash_of(data)
        stamp = f"{input_hash.hex()} {reader.marker.label(converter + found.labels.to_json())}"
        return _Arrival(found, reader.key_mark(found.key), input_hash, converter, stamp, data)

    def page(self, url: str, workspaces: Sequence[str]) -> _Arrival | Refusal:
        from kh_core.sources.web.remote import PAGE_CONVERTER

        try:
            url = supplied.key_of(url)
            if not is_web_url(url) or not is_url(key := supplied.key_of(normalise(url))):
                raise DocumentError("it is not a whole URL that starts with http:// or https://")
            if split_secrets(url)[1]:
                raise DocumentError("its URL holds a credential: set that under `web.credentials` instead")
            found = supplied.Description(key, "", workspaces_of(workspaces), Labels(url=url.partition("#")[0]))
        except DocumentError as error:
            return Refusal(str(url), "invalid", error.reason)
        version = secrets.token_bytes(32)
        return _Arrival(found, self._reader.key_mark(key), version, PAGE_CONVERTER, version.hex(), None)

    @contextmanager
    def _writing(self, shared: bool) -> Iterator[None]:
        """One durable transaction, which no other writer, listing or withdrawal overlaps."""
        knowledge, ref = self._hub.knowledge, self._reader.ref
        with claim(knowledge, f"listing/{ref}", wait=True), corpus_lock(knowledge, ref.dataset, shared):
            sql.commit_durably.run(knowledge)
            yield
        if not shared:  # so it may have hidden something
            narrowings.announce(self._hub)

    def store(self, batch: list[_Arrival]) -> None:
        """Of several with one key, the last counts."""
        if not self._source.enabled:
            raise UsageError(f"Source {self._where['source']} is disabled, so nothing was stored.")
        latest = list({arrival.key_mark: arrival for arrival in batch}.values())
        sql.prepare.run(self._hub.knowledge)
        # Most puts change nothing for readers, and so hold up no publication.
        with self._writing(shared=not self._earlier):
            is_done = self._store(latest, may_narrow=bool(self._earlier))
        if not is_done:
            with self._writing(shared=False):
                self._store(latest, may_narrow=True)
        self._remove_from_earlier()

    def _store(self, batch: list[_Arrival], may_narrow: bool) -> bool:
        """Says whether it could be done."""
        knowledge, former = self._hub.knowledge, self._former_names()
        marks = [self._reader.marker.path(name, each.description.key) for each in batch for name in former or ()]
        slots = Slots(self._reader, self._caller, [each.key_mark for each in batch], None if former is None else marks)
        placed = [self._place(arrival, slots) for arrival in batch]
        narrowing = {arrival.key_mark for arrival, holder in placed if _narrows(arrival, holder)}
        if narrowing and not may_narrow:
            return False
        withdrawn = set() if former is None else self._withdrawn(placed, slots, former)
        outcomes = (self._admit(arrival, holder, arrival.key_mark in withdrawn) for arrival, holder in placed)
        if not (stored := list(self.accepted(outcomes))):
            return True
        sql.copy_arriving.load(knowledge, map(self._row, stored))
        sql.store.run(knowledge, **self._where)
        push_log_sql.note_written.run(knowledge, marks=list(map(self._slot_mark, stored)), **self._where)
        new = {arrival.key_mark for arrival, holder in placed if holder is None and arrival.data is not None}
        self._succeed([arrival for arrival in stored if arrival.key_mark in new])
        narrowed = [self._slot_mark(arrival) for arrival in stored if arrival.key_mark in narrowing]
        retractions.note(self._hub, self._reader.ref, narrowed)
        feeds_sql.ask_for_listing.run(knowledge, **self._where)
        return True

    def _succeed(self, arrivals: list[_Arrival]) -> None:
        """Each replaces the document that the source holds under its key and an earlier name."""
        knowledge, reader = self._hub.knowledge, self._reader
        for name in self._earlier:
            marks = [reader.key_mark_under(name, arrival.description.key) for arrival in arrivals]
            slots = Slots(reader, self._caller, marks, None, source=name.name)
            heirs = {
                holder.key_mark: arrival
                for arrival, mark in zip(arrivals, marks, strict=True)
                if (holder := slots.replaced(arrival.description.key, mark, arrival.description.workspaces))
            }
            keys, own = [heir.slot for heir in heirs.values()], list(map(self._slot_mark, heirs.values()))
            sql.hand_over.run(
                knowledge, earlier=name.name, earlier_marks=list(heirs), keys=keys, marks=own, **self._where
            )
            deleting.empty_slots(self._hub, name, list(heirs), narrowed=[])
            retractions.follow(knowledge, reader.ref, own)

    def _place(self, arrival: _Arrival, slots: Slots) -> tuple[_Arrival, Holder | None]:
        """Gives it its workspaces and its slot, with whatever that holds."""
        found, caller = arrival.description, self._caller
        if not found.workspaces and not caller.owns([]):
            found = found._replace(workspaces=sorted(caller.allowed or ()))
        if arrival.data is None:
            slot, holder = slots.page(found.key, arrival.key_mark)
            return arrival._replace(description=found, slot=slot), holder
        holder = slots.replaced(found.key, arrival.key_mark, found.workspaces)
        slot = holder.key if holder else slots.free(found.key, arrival.key_mark)
        return arrival._replace(description=found, slot=slot), holder

    def _admit(self, arrival: _Arrival, holder: Holder | None, is_withdrawn: bool) -> _Arrival | Refusal | None:
        """What to store, if anything."""
        key, workspaces, is_page = arrival.description.key, arrival.description.workspaces, arrival.data is None
        if not self._caller.owns(workspaces):
            return Refusal(key, "forbidden", _FORBIDDEN)
        if is_withdrawn:
            return Refusal(key, "withdrawn", "it has been withdrawn, under this key or with this content")

        if is_page:
            workspaces = workspaces or [NO_WORKSPACE]
        if is_page and holder and holder.stamp:
            is_repeat = set(workspaces) <= set(holder.workspaces)
            workspaces = sorted({*workspaces, *holder.workspaces})
            arrival = arrival._replace(input_hash=bytes.fromhex(holder.stamp), stamp=holder.stamp)
        else:
            is_repeat = holder is not None and (holder.stamp, holder.workspaces) == (arrival.stamp, workspaces)
        is_repeat = is_repeat and not (holder and holder.is_lost)
        self._counts["unchanged" if is_repeat else "stored"] += 1
        if is_repeat:
            return None
        return arrival._replace(description=arrival.description._replace(workspaces=workspaces)) if is_page else arrival

    def _slot_mark(self, arrival: _Arrival) -> bytes:
        return arrival.key_mark if arrival.slot == arrival.description.key else self._reader.key_mark(arrival.slot)

    def _row(self, arrival: _Arrival) -> tuple[object, ...]:
        key, name, workspaces, labels = arrival.description
        return (
            arrival.slot, self._slot_mark(arrival), arrival.data is None, name, arrival.input_hash,
            self._reader.marker.input(arrival.input_hash), arrival.converter, arrival.stamp, len(arrival.data or b""),
            workspaces, *labels, arrival.data, None if arrival.slot == key else arrival.key_mark,
            self._reader.place_mark(arrival.slot), self._caller.name,
        )  # fmt: skip

    def _former_names(self) -> set[str] | None:
        """A push source that has left the catalog may have been this one. None if nothing was ever withdrawn."""
        if not sql.has_withdrawals.one(self._hub.knowledge):
            return None
        dataset = self._reader.ref.dataset
        past = catalog_sql.past_sources.all(self._hub.platform, dataset=dataset, source=self._reader.ref.name)
        return {name for name, settings in past if "push" in settings} - self._hub.datasets[dataset].sources.keys()

    def _withdrawn(self, placed: list[tuple[_Arrival, Holder | None]], slots: Slots, former: set[str]) -> set[bytes]:
        """The key marks of those that are withdrawn. A file in new bytes is known only once it has been converted."""
        marks = {arrival.key_mark: set(self._content_marks(arrival)) for arrival, _ in placed}
        for arrival, holder in placed:
            if holder is None:
                marks[arrival.key_mark].update(self._key_marks(arrival, slots, former))
        asked = [mark for own in marks.values() for mark in own]
        blocked = set(sources_sql.blocked.all(self._hub.knowledge, marks=asked))
        return {key_mark for key_mark, own in marks.items() if own & blocked}

    def _key_marks(self, arrival: _Arrival, slots: Slots, former: set[str]) -> Iterator[bytes]:
        """A URL is one document for everyone. Any other key is barred only for those who could see its document."""
        marker, key = self._reader.marker, arrival.description.key
        yield self._slot_mark(arrival)
        for mark in (arrival.key_mark, *(marker.path(name, key) for name in former)):
            yield from slots.past(mark)
        if is_web_url(key):
            yield from (marker.url(normalise(key)), marker.page(normalise(key)))

    def _content_marks(self, arrival: _Arrival) -> Iterator[bytes]:
        marker = self._reader.marker
        yield marker.input(arrival.input_hash)
        if arrival.data and not arrival.description.name:
            with suppress(DocumentError):
                text = supplied.convert_text(arrival.data, self._reader.conversion)
                yield marker.content(content.text_hash(content.body_hash(text.markdown), text.front_matter))

    def delete(self, keys: list[str]) -> int:
        hub, ref, given = self._hub, self._reader.ref, []
        for key in keys:
            with suppress(DocumentError):  # no document can have such a key
                given.append(supplied.key_of(key))
        with self._writing(shared=False):
            deleted = sum(
                deleting.delete(hub, name, self._caller, [self._reader.key_mark_under(name, key) for key in given])
                for name in (ref, *self._earlier)
            )
        self._remove_from_earlier()
        return deleted

    def _remove_from_earlier(self) -> None:
        """They are hidden already, so the night job can finish this."""
        for name in self._earlier:
            with suppress(HubError):
                deletion.remove_released(self._hub, name)

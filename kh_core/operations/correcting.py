"""Correcting a record's Markdown, title or date, and what becomes of a correction that has lapsed."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256

from psycopg.types.json import Jsonb

from kh_core.archive import kept
from kh_core.base.document import Document
from kh_core.base.errors import DocumentError, HubError, Outdated, UsageError
from kh_core.catalog.versions import curator
from kh_core.convert.labels import Labels, labels_of
from kh_core.convert.markdown import first_heading
from kh_core.convert.metadata import parse_date
from kh_core.convert.quality import LONGEST_TITLE
from kh_core.convert.readers import convert_file
from kh_core.convert.registry import too_large_reason
from kh_core.convert.repaging import repaged
from kh_core.convert.result import Converted
from kh_core.convert.signatures import is_plain_text
from kh_core.convert.transforms import Transforms
from kh_core.db.knowledge import containers as containers_sql
from kh_core.db.knowledge import corrections as sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge.corrections import ServedText
from kh_core.db.locks import corpus_lock
from kh_core.erasure import corrected_members
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import Found
from kh_core.pipeline import correcting
from kh_core.records import content, corrections

_READ_WHOLE = ["markdown", "text", "code", "csv", "database", "rss_content"]
"""The extraction methods that miss nothing, so that two inputs which give one text are one document."""


@dataclass(frozen=True)
class Served:
    id: int
    markdown: str
    title: str | None
    date: dt.datetime | None
    corrected: bool
    lapsed: bool
    state: str
    """Pass it as `seen`, and a decision is refused if any of this has changed meanwhile."""


@dataclass(frozen=True)
class Corrected:
    id: int
    version: int
    corrected: bool
    embedded: int
    """How many chunks had to be embedded."""
    notice: str | None
    """Says so if the archive or the model was out of reach, or copies were left out. The decision stands."""


def current(hub: Hub, found: Found) -> Served:
    row = _served(hub, found)
    return Served(row.id, row.markdown, row.title, row.date, row.corrected, row.lapsed is not None, row.state)


def correct(
    hub: Hub,
    found: Found,
    markdown: str | bytes | None = None,
    title: str | None = None,
    date: str | dt.date | None = None,
    by: str | None = None,
    seen: str | None = None,
) -> Corrected:
    """Serves these in place of what the record's original gives. What is not given stays as it is served.

    The hub has been prepared for writing, here and below.
    """
    with _deciding(hub, found, seen) as served:
        _correct(hub, found.dataset, served, markdown, title, date, by)
    return _finish(hub, found.dataset, served)


def reapply(hub: Hub, found: Found, by: str | None = None, seen: str | None = None) -> Corrected:
    """Makes a lapsed correction that of the original as it now is."""
    with _deciding(hub, found, seen) as served:
        if not (earlier := sql.content.first(hub.knowledge, id=served.lapsed)):
            raise UsageError(f"Record {served.id} has no lapsed correction to apply again.")
        _correct(hub, found.dataset, served, *earlier, by)
    return _finish(hub, found.dataset, served)


def undo(hub: Hub, found: Found, by: str | None = None, seen: str | None = None) -> Corrected:
    """Serves what the original gives again, or discards a correction that has lapsed."""
    knowledge = hub.knowledge
    with _deciding(hub, found, seen) as served:
        if served.corrected:
            _decide(hub, found.dataset, served, None, Labels(), by)
        elif served.lapsed:
            sql.accept_lapses.run(knowledge, record=served.id)
            sql.end_lapsed.run(knowledge, id=served.lapsed, by=curator(by))
            corrections.apply(knowledge, found.dataset, [served.lapsed])
        else:
            raise UsageError(f"Record {served.id} has no correction to undo.")
    return _finish(hub, found.dataset, served)


def _served(hub: Hub, found: Found) -> ServedText:
    if row := sql.served.first(hub.knowledge, record=found.record, document=found.document):
        return row
    raise UsageError("That document serves no text, so there is nothing to correct: `kh explain` says why.")


@contextmanager
def _deciding(hub: Hub, found: Found, seen: str | None) -> Iterator[ServedText]:
    hub.choose_dataset(found.dataset)
    with corpus_lock(hub.knowledge, found.dataset):
        served = _served(hub, found)
        if seen not in (None, served.state):
            raise Outdated(f"Record {served.id} has changed since you read it, so nothing was done: read it again.")
        try:
            yield served
        except DocumentError as error:
            raise UsageError(f"The correction is refused: {error.reason}.") from None


def _correct(
    hub: Hub,
    dataset: str,
    served: ServedText,
    markdown: str | bytes | None,
    title: str | None,
    date: str | dt.date | None,
    by: str | None,
) -> None:
    given = labels_of(Document(served.key, "", title=title, date=None if date is None else _date_of(date)))
    if title is not None and not 0 < len(given.title or "") <= LONGEST_TITLE:
        raise DocumentError(f"a title has from 1 to {LONGEST_TITLE} characters")
    if markdown is None and not given.title and not given.dated_at:
        raise UsageError("Give the corrected Markdown, a title or a date.")
    if not (served.is_named or served.corrected) and _has_doubtful_copies(hub, served):
        raise UsageError(
            f"Record {served.id} is made of different files that convert to the same text and have different readers. "
            f"Correct each by its key, with `kh correct`: `kh explain record:{served.id}` lists them."
        )
    text = Converted(served.markdown, "markdown") if markdown is None else _read(hub, dataset, served, markdown)
    labels = Labels(
        title=given.title or _new_title(served, text) or served.corrected_title,
        dated_at=given.dated_at or (text.date if text.date != served.date else None) or served.corrected_date,
    )
    if references := hub.datasets[dataset].transforms:
        labels, text = Transforms(references, hub.home).apply(served.key, served.workspaces, labels, text)
    conversion = served.corrected_conversion
    if markdown is not None:
        conversion = _store_text(hub, dataset, served, replace(text, title=labels.title or served.own_title))
    _decide(hub, dataset, served, conversion, labels, by)


def _has_doubtful_copies(hub: Hub, served: ServedText) -> bool:
    return sql.has_doubtful_copies.one(hub.knowledge, record=served.id, read_whole=_READ_WHOLE)


def _read(hub: Hub, dataset: str, served: ServedText, markdown: str | bytes) -> Converted:
    """Reads it as a Markdown file is read. Its front matter may give a title and a date, and repeat the original's."""
    settings, marker = hub.datasets[dataset].conversion, hub.marker(dataset)
    data = markdown if isinstance(markdown, bytes) else markdown.encode(errors="replace")
    if reason := too_large_reason(len(data), settings):
        raise DocumentError(reason)
    if data and not is_plain_text(data):
        raise DocumentError("it is not Markdown")
    text = convert_file("markdown", data, settings)
    body = content.body_hash(text.markdown)
    whole = content.text_hash(body, text.front_matter)
    _refuse_withdrawn(hub, [marker.input(sha256(data).digest()), marker.content(body), marker.content(whole)])
    for name, value in text.front_matter.items():
        if value == served.metadata.get(name):
            continue
        if name.lower() == "date":
            _date_of(value)  # a file's reader passes over a date that it cannot read
        elif name.lower() != "title":
            raise DocumentError(f"its front matter changes `{name}`, and only `title` and `date` can be corrected")
    named = {name.lower() for name in text.front_matter}
    return replace(text, title=text.title if "title" in named else None, date=text.date if "date" in named else None)


def _date_of(written: object) -> dt.datetime:
    if (date := parse_date(written)) is None:
        raise DocumentError("its date cannot be read: write it as 2026-03-05 or 5 March 2026")
    return date


def _refuse_withdrawn(hub: Hub, marks: list[bytes]) -> None:
    if sources_sql.blocked.all(hub.knowledge, marks=marks):
        raise DocumentError("that text was withdrawn")


def _new_title(served: ServedText, text: Converted) -> str | None:
    """That of the front matter. Or else, a title that was the first heading follows it."""
    was, now = ((first_heading(each) or "")[:LONGEST_TITLE] for each in (served.markdown, text.markdown))
    title = text.title or (now if was == served.title else None)
    return title if title != served.title else None


def _store_text(hub: Hub, dataset: str, served: ServedText, text: Converted) -> int:
    original, member_pages = containers_sql.text.one(hub.knowledge, conversion=served.original), None
    if original.member_marks:
        pages, member_pages = corrected_members.lay_out(original, text.markdown, hub.marker(dataset))
    else:
        pages = repaged([(offset, place) for offset, place in served.pages], served.markdown, text.markdown)
    body = content.body_hash(text.markdown)
    _refuse_withdrawn(hub, [mark := hub.marker(dataset).content(body)])
    return sql.store_text.one(
        hub.knowledge,
        original=served.original,
        content_hash=content.record_hash(body, replace(text, pages=pages)),
        content_mark=mark,
        markdown=text.markdown,
        title=text.title,
        pages=Jsonb(pages),
        member_pages=member_pages and Jsonb(member_pages),
    )


def _decide(hub: Hub, dataset: str, served: ServedText, conversion: int | None, labels: Labels, by: str | None) -> None:
    decided = {"conversion": conversion, "title": labels.title, "date": labels.dated_at, "by": curator(by)}
    correction = sql.decide.one(hub.knowledge, document=served.document, **decided)
    sql.learn_originals.run(hub.knowledge, id=correction, document=served.document, is_named=served.is_named)
    corrections.apply(hub.knowledge, dataset, [correction])


def _finish(hub: Hub, dataset: str, before: ServedText) -> Corrected:
    """Copies a decision to the archive and publishes it. Whatever is left undone, the next command that writes does."""
    notices, embedded = [], 0
    if not kept.send(hub):
        notices.append("The archive is out of reach, so only the knowledge server holds this until it is back.")
    try:
        embedded = correcting.publish(hub, wait=True)["embedded"]
    except HubError as error:
        notices.append(f"The next sync finishes publishing it. {error}")
    now = _served(hub, Found(dataset, before.id, before.document))
    if now.copies < before.copies:
        notices.append(
            "Other files convert to the same text and have other readers, so they are now a record of their own. "
            "Correct each that holds the same document."
        )
    return Corrected(now.id, now.version, now.corrected, embedded, " ".join(notices) or None)

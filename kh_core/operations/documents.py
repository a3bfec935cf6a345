"""Source documents and records, as operators see them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kh_core.base import naming
from kh_core.base.errors import HubError
from kh_core.base.times import written
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import corpus as sql
from kh_core.db.knowledge import corrections as corrections_sql
from kh_core.db.knowledge import crawl as crawl_sql
from kh_core.db.knowledge import search_log as search_log_sql
from kh_core.db.knowledge import withdrawal as withdrawal_sql
from kh_core.db.knowledge.corpus import CopyStatus, DocumentSummary, PhraseMatch
from kh_core.generations import generations
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import access, lookup
from kh_core.operations.access import Access
from kh_core.operations.lookup import Found, NotFound
from kh_core.records import brake
from kh_core.reviews import overdue
from kh_core.search.library import Heading, Library
from kh_core.sources.pushed import unconverted

_ONLY_A_LINK = (
    "A crawl has found a link to it, but it is no document: it redirects, answers 404, repeats another page, "
    "is outside `include`, or has not been listed yet."
)


@dataclass(frozen=True)
class Explanation:
    """A document's status, and why. Of a withdrawn key, only the first two are known."""

    state: str
    explanation: str
    id: int | None = None
    dataset: str | None = None
    key: str | None = None
    searchable: bool = False
    reason: str | None = None
    chunks: int = 0
    workspaces: Sequence[str] = ()
    versions: int = 0
    superseded_by: int | None = None
    access: Sequence[Access] = ()
    copies: Sequence[dict[str, Any]] = ()


def listing(hub: Hub, dataset: str | None, source: str | None, state: str | None) -> list[DocumentSummary]:
    if source:
        ref = lookup.find_source(hub, source, dataset, known_to_catalog=False)
        dataset, source = ref.dataset, ref.name
    elif dataset:
        hub.choose_dataset(dataset)
    return sql.documents.all(hub.knowledge, dataset=dataset, source=source, state=state)


def find_to_read(hub: Hub, doc: naming.Doc, dataset: str | None, deleted_too: bool = False) -> Found:
    """Where no dataset is named, a document of `default` comes before one with the same key in another."""
    if dataset is None and "default" in hub.datasets and len(hub.datasets) > 1:
        with suppress(NotFound):
            return lookup.find(hub, doc, "default")
    return lookup.find(hub, doc, dataset, deleted_too)


def served_text(
    hub: Hub, doc: str, dataset: str | None, section: str | None, pages: str | None
) -> tuple[int | None, str]:
    """Gives a document's record and its Markdown, or that of one section or of some pages."""
    found = find_to_read(hub, doc, dataset)
    if section is None and pages is None:
        markdown = served_markdown(hub, found)
    else:
        with Library(hub.home) as library:
            record = library.document(found.record or 0, found.dataset, section=section, pages=pages)
        markdown = record["markdown"] if record else None
    if markdown is None:
        raise not_served(hub, doc, found)
    return found.record, markdown


def outline(hub: Hub, doc: str, dataset: str | None) -> list[Heading]:
    found = find_to_read(hub, doc, dataset)
    with Library(hub.home) as library:
        headings = library.outline(found.record or 0, found.dataset)
    if headings is None:
        raise not_served(hub, doc, found)
    return headings


def not_served(hub: Hub, doc: str, found: Found) -> HubError:
    return HubError(f"Nothing is served for {doc}. {describe(hub, found).explanation}")


def served_markdown(hub: Hub, found: Found) -> str | None:
    number = generations.active(hub, found.dataset).number
    return sql.served_markdown.first(hub.knowledge, number=number, record=found.record)


def _punctuation(found: re.Match[str]) -> str:
    """Markdown may have escaped it, and a word processor curled an apostrophe."""
    return r"\\?" + ("['’]" if found[0] in "'’" else "\\" + found[0])


def pattern_of(phrase: str) -> str:
    """A pattern for Postgres. Case and line breaks do not matter to it, since what it finds must be complete."""
    words = unicodedata.normalize("NFC", phrase).split()
    return r"[[:space:]\u00a0*_\\>|`-]+".join(re.sub(r"[\W_]", _punctuation, word) for word in words)


def holding_phrase(hub: Hub, dataset: str | None, phrase: str) -> list[PhraseMatch]:
    """The records that hold a phrase, and the logged searches."""
    pattern = pattern_of(phrase)
    longest = max(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", phrase)), key=len, default="")
    rows = sql.find.all(hub.knowledge, dataset=dataset, pattern=pattern, word=longest)
    listed = {row.id for row in rows}
    others = withdrawal_sql.find_outside_texts.all(hub.knowledge, dataset=dataset, pattern=pattern)
    others += crawl_sql.find.all(hub.knowledge, dataset=dataset, pattern=pattern)
    others += unconverted.holding(hub, dataset, pattern)
    others += search_log_sql.find.all(hub.knowledge, dataset=dataset, pattern=pattern)
    others += answers_sql.holding.all(hub.knowledge, dataset=dataset, pattern=pattern)
    return [*rows, *(row for row in others if row.id not in listed)]


def explain(hub: Hub, doc: naming.Doc, dataset: str | None = None, workspace: str | None = None) -> Explanation:
    try:
        found = find_to_read(hub, doc, dataset, deleted_too=True)
    except NotFound:
        number, key = naming.read(doc)
        if key is not None and lookup.is_withdrawn(hub, key, dataset):
            return Explanation("withdrawn", "It was withdrawn, so its key stays out of the corpus.")
        if number is not None:
            raise
        raise NotFound(
            f"No document has the key {key}. It may be newer than the last listing (run `kh ingest`), "
            "outside the source's include and exclude patterns, or a copy of something withdrawn."
        ) from None
    return describe(hub, found, workspace)


def describe(hub: Hub, found: Found, workspace: str | None = None) -> Explanation:
    if found.is_put:
        return Explanation("pending", "It has been put, and waits for its source's next sync.", dataset=found.dataset)
    copies = sql.copies.all(hub.knowledge, record=found.record, document=found.document)
    number = next((generation.number for generation in generations.of(hub, found.dataset, "active")), None)
    record = sql.record_status.one(hub.knowledge, record=found.record, number=number)
    meant = next((copy for copy in copies if copy.id == found.document), copies[0] if copies else None)
    explanation = (
        _explain(hub, found.dataset, meant) if meant else _ONLY_A_LINK if found.link else "It has been deleted."
    )
    if meant and meant.excluded:
        explanation = (
            "Its source's patterns now leave it out, or its service does, so it is hidden until it is removed."
        )
    lines = access.of_record(hub, found.dataset, found.record, workspace) if found.record else []
    if found.record:
        explanation = " ".join([explanation, *access.why_hidden(hub, found.dataset, found.record)])
    if made := corrections_sql.of_record.first(hub.knowledge, record=found.record):
        explanation += f" It was corrected ({made.parts}) by {made.decided_by} at {written(made.decided_at)}"
        explanation += ", and that correction has lapsed." if made.has_lapsed else "."
    if record.superseded_by:
        explanation += f" Record {record.superseded_by} supersedes it, so default search leaves it out."
    if found.record:
        explanation = " ".join([explanation, *overdue.explained(hub, found.dataset, found.record)])
    return Explanation(
        id=found.record,
        dataset=found.dataset,
        key=meant.key if meant else None,
        state=meant.state if meant else "link" if found.link else "removed",
        searchable=record.chunks > 0 and meant is not None and meant.served and not meant.excluded,
        reason=meant.reason if meant else None,
        explanation=explanation,
        chunks=record.chunks,
        workspaces=record.workspaces,
        versions=record.versions,
        superseded_by=record.superseded_by,
        access=lines,
        copies=[{**copy._asdict(), "explanation": _explain(hub, found.dataset, copy)} for copy in copies],
    )


def _explain(hub: Hub, dataset: str, copy: CopyStatus) -> str:
    serving = " Its last good version is still served." if copy.served else " It is not searchable."
    reason = (copy.reason or "").rstrip(".")
    if copy.state == "skipped":
        return f"It is skipped: {reason}."
    if copy.hold:
        change = "Its removal" if copy.state == "missing" else "Its new text"
        command = brake.approval_command(hub, SourceRef(dataset, copy.source))
        return f"{change} is held at the brake until the change is undone, or approved with `{command}`.{serving}"
    if copy.state == "missing":
        found = f"found no text in it ({reason})" if reason and not copy.failed_stage else "did not find it"
        return f"The last listing {found}, and a second one without it removes it.{serving}"
    if copy.state == "failed":
        retry = (
            f"after {written(copy.retry_at)}, when it changes, or with --retry-failed"
            if copy.retry_at
            else "at each listing"
        )
        return (
            f"It failed at the {copy.failed_stage} stage (attempt {copy.attempts}): {reason}. "
            f"It is tried again {retry}.{serving}"
        )
    if copy.state == "pending":
        when = "the night window, or for `kh ingest`" if copy.waits else "the next run"
        return f"It waits for {when}.{serving}"
    if not copy.served:
        return f"It is {reason}."
    left_out = (copy.metadata or {}).get("left_out")
    return "It is indexed and searchable." + (
        f" Left out: {'; '.join(map(str, left_out))}." if isinstance(left_out, list) and left_out else ""
    )

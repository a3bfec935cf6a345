"""Cuts withdrawn files out of the texts that cannot be converted again: those of pushed containers, and corrections."""

from collections.abc import Sequence
from itertools import pairwise
from uuid import UUID

from psycopg.types.json import Jsonb

from kh_core.base.marks import Marker
from kh_core.convert.quality import has_words
from kh_core.convert.result import Converted
from kh_core.db.knowledge import containers as sql
from kh_core.db.knowledge.containers import ContainerText
from kh_core.erasure.member_spans import Span, spans_of
from kh_core.hub.hub import Hub
from kh_core.records import content, corrections

_UNREAD = "some files inside were not read"
_CUT_WIDE = "files beside a withdrawn one were erased with it, since they could not be told from it"


def cut_withdrawn(hub: Hub, dataset: str) -> list[int]:
    """Gives the records that lost more than the withdrawn files. The caller holds the corpus lock."""
    knowledge, damaged = hub.knowledge, []
    for conversion in sql.only_copies.all(knowledge, dataset=dataset):
        text, marker = sql.text.one(knowledge, conversion=conversion), hub.marker(dataset)
        spans = spans_of(text, marker)
        if not (is_exact := all(span.is_exact for span in _cuts(text, spans))):
            damaged += text.records
        if not ((text.pages or is_exact) and _cut(hub, marker, conversion, text, spans)):
            sql.delete_holders.run(knowledge, conversion=conversion)
        sql.forget_unlisted.run(knowledge, conversion=conversion)
    return sorted(set(damaged))


def cut_corrections(hub: Hub, dataset: str) -> list[UUID]:
    """Gives the corrections that it cut. Where a cut might leave some of a file behind, it leaves all to be erased."""
    knowledge, cut = hub.knowledge, []
    for correction, conversion, member_pages in sql.corrected_texts.all(knowledge, dataset=dataset):
        text, spans = sql.text.one(knowledge, conversion=conversion), [Span(*span) for span in member_pages["spans"]]
        is_exact = all(span.is_exact for span in _cuts(text, spans))
        if is_exact and (remainder := _cut(hub, hub.marker(dataset), conversion, text, spans)):
            sql.shorten_correction.run(knowledge, id=correction, remainder=remainder)
            cut.append(correction)
    corrections.apply(knowledge, dataset, cut)
    return cut


def _cuts(text: ContainerText, spans: list[Span]) -> set[Span]:
    withdrawn = set(text.withdrawn)
    return {span for mark, span in zip(text.member_marks, spans, strict=True) if mark in withdrawn}


def _cut(hub: Hub, marker: Marker, conversion: int, text: ContainerText, spans: list[Span]) -> int | None:
    """Stores what is left without the withdrawn files, if that has any words, and gives its conversion."""
    cuts, withdrawn = _cuts(text, spans), set(text.withdrawn)
    gone = {page for span in cuts for page in range(span.first, span.stop)}
    kept = [page for page in range(len(text.pages)) if page not in gone]
    if not has_words((left := _without(text, gone, cuts)).markdown):
        return None
    members = zip(text.member_marks, spans, strict=True)
    staying = [(mark, span.among(kept)) for mark, span in members if _stays(mark, span, withdrawn, kept)]
    return _replace(hub, marker, conversion, left, staying)


def _stays(mark: bytes, span: Span, withdrawn: set[bytes], kept: list[int]) -> bool:
    return mark not in withdrawn and (span.is_empty or not span.among(kept).is_empty)


def _without(text: ContainerText, gone: set[int], cuts: set[Span]) -> Converted:
    offsets = [*(offset for offset, _ in text.pages), len(text.markdown)]
    # Only a container's own text comes before its first page, unless transforms have blurred where that ends.
    is_all_lost = text.is_transformed and not all(span.is_exact for span in cuts)
    parts, pages = [""] if is_all_lost else [text.markdown[: offsets[0]]], []
    length = len(parts[0])
    for page, (start, end) in enumerate(pairwise(offsets)):
        if page not in gone:
            pages.append((length, text.pages[page][1]))
            parts.append(text.markdown[start:end])
            length += end - start
    markdown = "".join(parts).rstrip("\n") + "\n"
    title = None if text.title and text.title in text.markdown and text.title not in markdown else text.title
    metadata = {name: value for name, value in text.metadata.items() if name != "left_out"}
    if reasons := _reasons(text, cuts):
        metadata["left_out"] = reasons
    return Converted(markdown, text.method, title, metadata=metadata, pages=pages)


def _reasons(text: ContainerText, cuts: set[Span]) -> list[str]:
    """What is still left out. A reason starts with its file's name, and it is not known which names an unread file."""
    reasons = list(map(str, text.metadata.get("left_out", ())))
    if not all(span.is_exact for span in cuts):
        return [_UNREAD, _CUT_WIDE] if reasons else [_CUT_WIDE]
    if any(span.is_empty for span in cuts):
        return [_UNREAD] if len(reasons) > 1 else []
    places = [str(text.pages[span.first][1]) for span in cuts]

    def is_of_a_cut(reason: str) -> bool:
        *names, _ = reason.split(": ")
        return bool(names) and any(place.startswith(names[0]) for place in places)

    return [reason for reason in reasons if not is_of_a_cut(reason)]


def _replace(hub: Hub, marker: Marker, conversion: int, left: Converted, members: Sequence[tuple[bytes, Span]]) -> int:
    text_hash = content.body_hash(left.markdown)
    remainder = sql.replace.one(
        hub.knowledge,
        conversion=conversion,
        content_hash=content.record_hash(text_hash, left),
        content_mark=marker.content(text_hash),
        markdown=left.markdown,
        title=left.title,
        metadata=Jsonb(left.metadata),
        pages=Jsonb(left.pages),
        member_marks=[mark for mark, _ in members],
        member_pages=Jsonb({"pages": len(left.pages), "spans": [span for _, span in members]}),
    )
    sql.note_edited.run(hub.knowledge, conversion=conversion)
    return remainder

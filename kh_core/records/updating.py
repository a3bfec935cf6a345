"""Brings records into line with their copies when some change or go. The caller holds the corpus lock."""

from collections.abc import Collection, Sequence
from functools import partial

from kh_core.base.words import pairs_of, words_lacking
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import settlement as sql
from kh_core.db.knowledge.settlement import Copy
from kh_core.db.queries import Connection
from kh_core.records import supersession
from kh_core.records.identity import Record, outgrown_links, regroup

_QUOTED = 0.8


def update_records(
    knowledge: Connection, scope: dict[str, object], changing: Sequence[int] = (), removing: Sequence[int] = ()
) -> list[int]:
    """Publishes and removes copies, and gives every record that it touched. `scope` says what the run may change."""
    touched = set(sql.remove_documents.all(knowledge, documents=list(removing))) if removing else set()
    copies = _affected_copies(knowledge, scope, changing, touched)
    touched |= {copy.record for copy in copies}
    records = regroup(copies, partial(_quotes, knowledge))

    forks = [record for record in records if record.number is None]
    if forks:
        numbers = sql.new_records.all(knowledge, count=len(forks), **scope)
        for fork, number in zip(forks, numbers, strict=True):
            fork.number = number
        touched.update(numbers)
    _inherit(knowledge, records)
    for workspace, edited in outgrown_links(records):
        sql.drop_shared_links.run(knowledge, documents=edited, workspace=workspace)
    if moves := [move for record in records for move in record.retired]:
        retired = [left.id for left, _ in moves]
        for hand_over in (sql.hand_over_links, sql.hand_over_versions):
            hand_over.run(knowledge, departures=retired, arrivals=[arrival.id for _, arrival in moves])
        sql.excuse_moved.run(knowledge, documents=retired)
        sql.remove_documents.run(knowledge, documents=retired)

    before = {copy.id: copy for copy in copies}
    updates = [
        (copy.id, record.number, copy.conversion, copy.changing)
        for record in records
        for copy in record.copies
        if copy.changing or copy != before[copy.id] or copy.record != record.number
    ]
    if updates:
        documents, owners, conversions, changed = map(list, zip(*updates, strict=True))
        columns = {"documents": documents, "records": owners, "conversions": conversions, "changing": changed}
        if not all(changed):
            sql.release_overtaken.run(knowledge, **columns)
        sql.update_documents.run(knowledge, **columns)
    sql.update_records.run(
        knowledge,
        records=[record.number for record in records],
        conversions=[record.copies[0].conversion for record in records],
        contents=[record.copies[0].content for record in records],
    )
    empty(knowledge, touched - {record.number for record in records})
    supersession.recheck(knowledge, touched)
    return sorted(touched)


def empty(knowledge: Connection, records: Collection[int]) -> None:
    """What is left of a record that was deleted, merged away or withdrawn is its number."""
    if records:
        sql.empty_records.run(knowledge, records=list(records))


def _quotes(knowledge: Connection, entry: Copy, page: Copy) -> bool:
    """Every word of the entry must be on the page, and most of them in the same order."""
    texts = dict(sql.titled_texts.all(knowledge, conversions=[entry.conversion, page.conversion]))
    own, whole = texts[entry.conversion or 0], texts[page.conversion or 0]
    return not words_lacking(own, whole) and len((pairs := pairs_of(own)) & pairs_of(whole)) >= _QUOTED * len(pairs)


def _affected_copies(
    knowledge: Connection, scope: dict[str, object], changing: Sequence[int], records: set[int]
) -> list[Copy]:
    """Also takes in any copy that is ready to change, so that two files which swap contents never merge on the way."""
    found: dict[int, Copy] = {}
    fresh = sql.copies.all(knowledge, documents=list(changing), records=[], **scope)
    loaded, named = set[int](), set(changing)
    while fresh or records - loaded:
        found.update((copy.id, copy) for copy in fresh)
        contents = [copy.content for copy in fresh if copy.changing or copy.id in named]
        related = sql.related_records.all(knowledge, contents=contents, urls=[c.url for c in fresh if c.url], **scope)
        wanted = (records | {copy.record for copy in fresh} | set(related)) - loaded
        loaded |= wanted
        rows = sql.copies.all(knowledge, documents=[], records=list(wanted), **scope) if wanted else []
        fresh = [copy for copy in rows if copy.id not in found]
    return list(found.values())


def _inherit(knowledge: Connection, records: Sequence[Record]) -> None:
    lineage = {
        (copy.record, record.number)
        for record in records
        for copy in (*record.copies, *(left for left, _ in record.retired))
    }
    lines = [(parent, heir) for parent, heir in lineage if heir and parent != heir]
    pass_on(knowledge, lines, [(number, record.number or 0) for record in records for number in record.absorbed])


def pass_on(knowledge: Connection, lines: Sequence[tuple[int, int]], merges: Sequence[tuple[int, int]]) -> None:
    """Each heir takes over its parent's unlinks, history and decisions. An absorbed number resolves to its survivor."""
    if lines:
        lineage = {"parents": [line[0] for line in lines], "heirs": [line[1] for line in lines]}
        sql.inherit.run(knowledge, **lineage)
        answers_sql.hand_down.run(knowledge, **lineage)
    if merges:
        sql.merge.run(knowledge, absorbed=[merge[0] for merge in merges], survivors=[merge[1] for merge in merges])
    if lines:
        supersession.hand_down(knowledge, lines)

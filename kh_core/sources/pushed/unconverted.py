"""What has been put and not yet converted. Erasure must reach it, though no record holds its text."""

from collections.abc import Iterable, Iterator

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.result import Converted
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.corpus import PhraseMatch
from kh_core.db.knowledge.supplied import Unconverted
from kh_core.hub.hub import Hub
from kh_core.records import content
from kh_core.sources.pushed import supplied


def holding(hub: Hub, dataset: str | None, pattern: str) -> list[PhraseMatch]:
    """Those that match a regular expression of Postgres's. Files are converted for the purpose, and nothing is kept."""
    rows = sql.unconverted.all(hub.knowledge, dataset=dataset, pattern=pattern, record=None, skipped=None, marks=None)
    found = [row for row in rows if row.matches]
    for row, text in _converted(hub, (row for row in rows if row.name and not row.matches)):
        if sql.matches.one(hub.knowledge, text=f"{text.markdown} {text.title} {text.metadata}", pattern=pattern):
            found.append(row)
    return [PhraseMatch(row.record_id, row.dataset, row.source, row.key, row.state, "unsynced put") for row in found]


def of(hub: Hub, dataset: str, record: int | None, skipped: int | None, link: bytes | None) -> list[Unconverted]:
    """Those that are to become the next version of a record or a skipped document, or that lie under a key's mark."""
    where = {"dataset": dataset, "record": record, "skipped": skipped, "marks": [link] if link else []}
    return sql.unconverted.all(hub.knowledge, pattern=None, **where)


class Coming:
    """What some puts' texts will be known by. It converts them when it is made, which may take long."""

    def __init__(self, hub: Hub, puts: list[Unconverted]) -> None:
        self._texts, self._members, self._contents = set[bytes](), set[bytes](), set[bytes]()
        for put, text in _converted(hub, puts):
            marker = hub.marker(put.dataset)
            whole = content.text_hash(content.body_hash(text.markdown), text.front_matter)
            self._texts.update(map(marker.content, filter(None, (whole, text.own_hash))))
            self._members.update(mark for member in text.members for mark in content.member_marks(marker, member))
            self._contents.add(content.record_hash(whole, supplied.titled(text, put.title)))

    def parameters(self, puts: list[Unconverted]) -> dict[str, list[bytes]]:
        """For a withdrawal's queries. `puts` are those that there are by now."""
        return {
            "put_places": [put.place_mark for put in puts if put.place_mark],
            "put_texts": list(self._texts.union(*(put.marks for put in puts))),
            "put_members": list(self._members.union(*(put.member_marks for put in puts))),
            "put_contents": list(self._contents),
        }


def _converted(hub: Hub, rows: Iterable[Unconverted]) -> Iterator[tuple[Unconverted, Converted]]:
    readable = [row for row in rows if row.is_readable]
    for dataset in sorted({row.dataset for row in readable}):
        conversion = hub.datasets[dataset].conversion if dataset in hub.datasets else Conversion.model_validate({})
        settings = conversion.at(hub.home)
        with hub.services.converter(settings.model_copy(update={"workers": 1})) as converter:
            for row in (row for row in readable if row.dataset == dataset):
                where = {"mark": row.key_mark, "input_hash": row.input_hash, "source": row.source}
                data = sql.data.first(hub.knowledge, **where) or b""
                try:
                    yield row, converter.convert(row.name, data) if row.name else supplied.convert_text(data, settings)
                except DocumentError:
                    continue

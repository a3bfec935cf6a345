"""The stored text, which stands in for an original of which the hub held the only copy and has let go."""

from kh_core.base.errors import DocumentError, Skipped
from kh_core.convert.registry import OWN
from kh_core.convert.result import Converted
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.web import StoredText
from kh_core.sources.reader import Extraction, Reader


def stored_text(reader: Reader, document: PendingDocument) -> Extraction | DocumentError:
    row = sql.kept_text.first(reader.hub.knowledge, mark=reader.key_mark(document.key), source=reader.ref.name)
    if row is None:
        lost = DocumentError if document.conversion_id else Skipped
        return lost("neither its original nor its text was kept, so it must be given again")
    return extraction_of(row)


def extraction_of(row: StoredText) -> Extraction:
    converted = Converted(
        row.markdown, row.method, row.title, row.dated_at, row.metadata, [(at, place) for at, place in row.pages],
        row.metadata if row.method in ("markdown", OWN) else {},
    )  # fmt: skip
    return Extraction(row.input_hash, row.converter, converted, row.fidelity)

"""A document that fails is recorded and rests, while its last good version keeps serving."""

from collections.abc import Sequence

from kh_core.base.errors import DocumentError
from kh_core.db.knowledge import failures as sql
from kh_core.db.knowledge.embedding import RefusedDocument
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.failures import FailureReason
from kh_core.db.queries import Connection


def record(
    knowledge: Connection, stage: str, failed: Sequence[tuple[PendingDocument | RefusedDocument, DocumentError]]
) -> None:
    if failed:
        sql.record.run(
            knowledge,
            stage=stage,
            documents=[document.id for document, _ in failed],
            inputs=[document.input_hash for document, _ in failed],
            reasons=[error.reason.replace("\0", "") for _, error in failed],
            transient=[error.transient for _, error in failed],
        )


def failed_records(knowledge: Connection, dataset: str, source: str) -> list[int]:
    return sql.failed_records.all(knowledge, dataset=dataset, source=source)


def reasons(knowledge: Connection, dataset: str, source: str, limit: int) -> list[FailureReason]:
    """Keys and reasons, which are for a terminal and never for a log."""
    return sql.reasons.all(knowledge, dataset=dataset, source=source, limit=limit)

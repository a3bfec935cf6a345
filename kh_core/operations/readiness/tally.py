"""Adds converted documents to a report: their copies, their chunks and the tokens that they would cost."""

from hashlib import sha256

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.base.wording import counted
from kh_core.convert.result import Converted
from kh_core.convert.signatures import LOCKED
from kh_core.operations.readiness.report import CheckedDocument, Report
from kh_core.pipeline.costing import Cost, Estimator
from kh_core.pipeline.forecast import forecast

_PREVIEW = 400
_BATCH_CHARACTERS = 600_000


class Tally:
    def __init__(self, report: Report, estimator: Estimator) -> None:
        self.report, self._estimator = report, estimator
        self._copies: dict[bytes, list[str]] = {}
        self._unsplit: list[tuple[CheckedDocument, Converted]] = []
        self._characters = self._to_embed = 0

    def add(self, key: str, outcome: Converted | DocumentError, workspaces: list[str]) -> None:
        if isinstance(outcome, DocumentError):
            self._add_unread(key, outcome)
            return
        report, markdown = self.report, outcome.markdown
        preview = markdown if len(markdown) <= _PREVIEW else f"{markdown[:_PREVIEW].rstrip()}…"
        pages = (
            outcome.metadata["page_count"] if outcome.pages and "page_count" in outcome.metadata else len(outcome.pages)
        )
        document = CheckedDocument(key, outcome.title, outcome.method, pages, workspaces, preview.strip())
        report.documents.append(document)
        if outcome.pages and (scanned := outcome.metadata.get("ocr_pages")):
            report.add("scans", key, f"{len(scanned):,} of {counted(pages, 'page')} read by OCR")
        if left_out := outcome.metadata.get("left_out"):
            report.add("left_out", key, "; ".join(left_out))
        same = self._copies.setdefault(sha256(markdown.encode()).digest(), [])
        same.append(key)
        if len(same) == 1:
            self._unsplit.append((document, outcome))
            self._characters += len(markdown)
        if self._characters > _BATCH_CHARACTERS:
            self._split()

    def _add_unread(self, key: str, error: DocumentError) -> None:
        if isinstance(error, NothingToRead) and self.report.kind == "folder":
            self.report.skipped += 1
            self.report.add("empty", key, error.reason)
            return
        self.report.failed += 1
        if error.reason == LOCKED:
            self.report.add("locked", key, "password-protected")
        else:
            self.report.add("failed", key, error.reason)

    def _split(self) -> None:
        batch, self._unsplit, self._characters = self._unsplit, [], 0
        costs = self._estimator.costs([converted for _, converted in batch])
        for (document, _), cost in zip(batch, costs, strict=True):
            document.chunks, document.tokens = cost.chunks, cost.tokens
            self._to_embed += cost.to_embed

    def finish(self) -> None:
        self._split()
        report = self.report
        for first, *others in map(sorted, self._copies.values()):
            if others:
                report.add("copies", first, f"the same text as {', '.join(others)}")
        report.records = len(self._copies)
        report.chunks = sum(document.chunks for document in report.documents)
        report.tokens = sum(document.tokens for document in report.documents)
        if report.kind == "folder" and report.chunks:  # of anything else, only the first few pages were read
            embedding = self._estimator.recipe.chosen(None).embedding
            report.forecast = forecast(embedding, Cost(report.chunks, self._to_embed, report.tokens))

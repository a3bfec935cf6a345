"""What a check found."""

from dataclasses import dataclass, field
from typing import Literal

from kh_core.pipeline.forecast import Forecast

Severity = Literal["problem", "warning", "note"]

# In the order in which they are reported. Each has its severity, its heading and what to do about it.
KINDS: dict[str, tuple[Severity, str, str]] = {
    "unreachable": (
        "problem",
        "Cannot be read",
        "Mend what is named here and check again. Until then, nothing that lies behind it can be ingested.",
    ),
    "nothing": (
        "problem",
        "Nothing to ingest",
        "Check the path or URL, and the source's include and exclude patterns in kh.yaml.",
    ),
    "locked": (
        "problem",
        "Locked files",
        "Open each with its password and save a copy without one, or move it out of the folder.",
    ),
    "empty": ("problem", "Empty files", "Put in the text that is missing, or delete the file."),
    "failed": ("problem", "Cannot be converted", "Do what each reason says. The other documents are not held up."),
    "scans": (
        "warning",
        "Scans",
        "These pages are pictures, and their text is guessed by OCR. Use the original file if you have it. "
        "Otherwise check the names and figures that matter.",
    ),
    "unsupported": (
        "warning",
        "Skipped: cannot be read as they are",
        "If one of these holds knowledge, do what its reason says. The rest can stay where they are.",
    ),
    "no_workspace": (
        "warning",
        "In no workspace",
        "A search within a workspace will not find these. Give the source some workspaces in kh.yaml, or map their "
        "folders in .kh-workspace-map.json. If everyone may search everything, there is nothing to do.",
    ),
    "unused_prefix": (
        "warning",
        "Workspace prefixes that match no file",
        "Correct the spelling and capitals of each path_prefix, or take it out of the map.",
    ),
    "summary_only": (
        "warning",
        "Only a summary can be had",
        "The page behind the entry cannot be read, so the feed's summary is used. Look for a full-text feed.",
    ),
    "copies": (
        "note",
        "Copies",
        "Each group becomes one record, found once and paid for once. Keep one copy, so that they cannot drift apart.",
    ),
    "left_out": (
        "note",
        "Partly left out",
        "The rest of each document is ingested. If the part named matters, save it as text or as a file of its own.",
    ),
    "hidden": (
        "note",
        "Skipped: hidden and temporary files",
        "There is nothing to do, unless one is a real document: then rename it.",
    ),
}


@dataclass
class Item:
    key: str
    detail: str = ""


@dataclass
class Finding:
    kind: str
    severity: Severity
    title: str
    advice: str
    items: list[Item] = field(default_factory=list)


@dataclass
class CheckedDocument:
    key: str
    title: str | None
    extraction_method: str
    pages: int
    workspaces: list[str]
    preview: str
    chunks: int = 0
    tokens: int = 0
    """For its text that no document before it shares."""


@dataclass
class Report:
    target: str
    kind: str
    """folder, page, feed, opml or sitemap."""
    model: str
    readable: bool = True
    """Whether the target itself could be listed or fetched."""
    ready: bool = False
    found: int = 0
    """Files, entries or pages. Of a feed or a sitemap, only the first few are converted."""
    skipped: int = 0
    failed: int = 0
    records: int = 0
    chunks: int = 0
    tokens: int = 0
    forecast: Forecast | None = None
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    documents: list[CheckedDocument] = field(default_factory=list)

    def add(self, kind: str, key: str, detail: str = "") -> None:
        finding = next((finding for finding in self.findings if finding.kind == kind), None)
        if finding is None:
            self.findings.append(finding := Finding(kind, *KINDS[kind]))
        finding.items.append(Item(key, detail))

    def refuse(self, reason: str) -> None:
        self.readable = False
        self.add("unreachable", self.target, reason)

    def conclude(self) -> None:
        if self.readable and not self.documents and not self.failed:
            self.add("nothing", self.target)
        self.findings.sort(key=lambda finding: list(KINDS).index(finding.kind))
        for finding in self.findings:
            finding.items.sort(key=lambda item: item.key)
        self.documents.sort(key=lambda document: document.key)
        self.ready = all(finding.severity != "problem" for finding in self.findings)

    @property
    def verdict(self) -> str:
        if self.ready:
            return "Ready to ingest"
        return "Partly ready" if self.documents else "Not ready"

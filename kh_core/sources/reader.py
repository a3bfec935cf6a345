"""What a kind of source must be able to do."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from kh_core.base.errors import DocumentError, NothingToRead, UsageError
from kh_core.base.extras import needs_extra
from kh_core.base.marks import Marker
from kh_core.catalog.file import Raw
from kh_core.convert.converter import Converter
from kh_core.convert.labels import Labels
from kh_core.convert.registry import too_large_reason
from kh_core.convert.result import Converted, IsWithdrawn
from kh_core.convert.transforms import Transforms
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.records import content
from kh_core.sources.files.workspace_map import WorkspaceMap
from kh_core.sources.web.secrets import public_link

Token = TypeVar("Token")
WHOLE, FEED_TEXT, SUMMARY = 3, 2, 1


class Entry(NamedTuple):
    """One line of a listing."""

    key: str
    stamp: str | None = None
    """Cheap to get, and changes whenever the content may have. None means that it must be inspected."""
    converter: str | None = None
    size: int = 0
    workspaces: list[str] = []  # noqa: RUF012
    skipped: str | None = None
    """Why it is no document."""
    location: bytes | None = None
    url: str | None = None
    title: str | None = None
    author: str | None = None
    dated_at: datetime | None = None
    modified_at: datetime | None = None
    metadata: dict[str, Any] | None = None
    """Fields that the source gives beside the text, fit for JSON."""

    @property
    def labels(self) -> Labels:
        return Labels(self.url, self.title, self.author, self.dated_at, self.metadata)


Located = Entry | ListedEntry | PendingDocument
"""Whatever says by its `key` and `location` where a file is."""


class Inspection(NamedTuple):
    """A closer look at an entry whose stamp is new. The document is converted again if the hash is new too."""

    input_hash: bytes
    payload: bytes | None = None
    """The input itself, for a source that cannot read one document later."""


@dataclass(frozen=True)
class Extraction:
    input_hash: bytes
    converter: str
    converted: Converted
    fidelity: int = WHOLE
    retry: bool = False
    """It is the best that could be had now, and a better one is worth trying for."""
    labels: Labels | None = None
    """What transforms have left of the entry's."""
    original: bytes | None = None
    """The hash of the text as it was before them."""
    member_pages: dict[str, Any] | None = None
    """Where its members lay before them."""

    def body_hash(self, key: str) -> bytes:
        """The hash of its Markdown. A summary's covers its key too, since summaries never merge."""
        return content.body_hash((key if self.fidelity == SUMMARY else "") + self.converted.markdown)


Outcome = tuple[PendingDocument, Extraction | DocumentError]


class Reader(ABC):
    """Lists one source, and reads its documents."""

    keys_are_urls = False
    keeps_payload = False
    holds_only_copy = False
    """Its originals lie in the hub's own tables, until `forget_originals` lets them go."""
    dry_run = False
    """Set when the reader must store nothing."""
    is_offline = False
    """Set by `kh check`, which has no servers to ask."""
    automatic = False
    """Set for a listing that no one asked for."""
    inspects_at_once = 1
    """How many threads may call `inspect` together."""
    is_window = False
    """An entry that leaves the listing stays in the corpus."""
    map: WorkspaceMap | None = None
    """Which workspaces a key gets from its path, where the source has such a map and it has been read."""
    workspace_origin = "the source's settings"
    """Where the workspaces come from that are not the source's own `workspaces`."""
    only: list[str] | None = None
    """Set by a listing of what has changed: the keys that it answers for. Every other document stays as it is."""
    must_list_all = False
    """Set where some document waits for a listing to bring its input again, so that `only` will not do."""
    is_withdrawn: IsWithdrawn | None = None
    """Set by the pipeline, to keep withdrawn files out of the archives and messages that hold them."""

    def __init__(self, hub: Hub, ref: SourceRef) -> None:
        self.hub, self.ref, self.where = hub, ref, ref.where
        self.conversion = hub.datasets[ref.dataset].conversion.at(hub.home)
        self.checkpoint: Callable[[], None] = lambda: None
        """Raises when a listing must stop. For a reader that takes long between entries."""
        self.problems: list[str] = []
        """What could not be listed. They may name documents."""
        self.unseen: list[str] = []
        """The keys and folders that those problems could hide. An empty one is the whole source."""
        self.notes: list[str] = []
        """What the operator should hear of, though the listing is complete."""
        self.renamed: dict[str, str] = {}
        """The new key of each document that is listed under its old one, since the source knows it by an id."""

    @cached_property
    def marker(self) -> Marker:
        return self.hub.marker(self.ref.dataset)

    @cached_property
    def transforms(self) -> Transforms | None:
        references = self.hub.datasets[self.ref.dataset].transforms
        return Transforms(references, self.hub.home) if references else None

    @property
    def code_version(self) -> str:
        """Changes with the code of the user's transforms and converters."""
        converters = map(self.conversion.code_of, sorted(self.conversion.converters))
        return " ".join([self.transforms.fingerprint if self.transforms else "", *converters])

    def cache_key(self, entry: Entry) -> str | None:
        """The entry's converter. Transforms may act on anything that they see, so under them it stands for that too."""
        if not self.transforms or not entry.converter:
            return entry.converter
        # Labels go with their original, and from then on the listing gives what the transforms left of them.
        said = entry.stamp if self.holds_only_copy else entry.labels.to_json()
        return entry.converter + self.transforms.tag + self.marker.label(repr((entry.key, entry.workspaces, said)))

    def is_url(self, key: str) -> bool:
        """Whether a key is a URL, which is the same document in every source."""
        return self.keys_are_urls

    def key_mark(self, key: str) -> bytes:
        return self.marker.url(key) if self.is_url(key) else self.marker.path(self.ref.name, key)

    def could_not_list(self, problem: str, under: str = "") -> None:
        """Notes an error, so that nothing at or below that key is taken to be missing."""
        self.problems.append(problem)
        self.unseen.append(under)

    def excludes(self, key: str) -> bool:
        """Whether the source's settings keep this key out."""
        return False

    def covers(self, key: str) -> bool:
        """Whether the source answers for this key, so that its absence says something."""
        return True

    def origin(self, settings: Raw) -> str | None:
        """Where the keys of a source with these settings start from, if it is of this kind.

        Two sources hold the same document where their origins, each followed by its key, are equal.
        """
        return None

    def place_mark(self, key: str) -> bytes | None:
        """A mark of the document alone, where other documents may have the same key."""
        return None

    def other_marks(self, key: str) -> list[bytes]:
        """Further marks under which the document may have been withdrawn."""
        return []

    def why_hidden(self, location: bytes | None) -> str | None:
        """Why the listing gave a document no workspace, where its permissions were the cause."""
        return None

    def import_extra(self, module: str, extra: str) -> ModuleType:
        try:
            return import_module(module)
        except ModuleNotFoundError:
            raise UsageError(needs_extra(f"Source {self.ref.name}", extra) + ".") from None

    def refuse_if_large(self, size: int) -> None:
        if reason := too_large_reason(size, self.conversion):
            raise DocumentError(reason)

    def link_to(self, key: str) -> str | None:
        return self._link and self._link.replace("{key}", quote(key))

    @cached_property
    def _link(self) -> str | None:
        return public_link(self.hub, self.ref, self.notes.append)

    @abstractmethod
    def entries(self) -> Iterator[Entry]:
        """Everything that the source holds. Raises HubError if it cannot be listed at all."""

    @abstractmethod
    def inspect(self, entry: ListedEntry) -> Inspection:
        """Raises DocumentError if the entry cannot be read."""

    def read(self, document: Located) -> tuple[str, bytes]:
        """A file name that tells the format, and the bytes. Raises DocumentError."""
        raise NotImplementedError

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        """Converts documents. One that has changed since it was listed may be left out, and so stays pending."""
        unread: list[tuple[PendingDocument, DocumentError]] = []

        def jobs() -> Iterator[tuple[tuple[PendingDocument, bytes], str, bytes]]:
            for document in documents:
                try:
                    name, data = self.read(document)
                    input_hash = self.input_hash(document, data)
                except DocumentError as error:
                    unread.append((document, error))
                    continue
                # The listing's workspaces were given for the listing's version, and for no later one.
                if input_hash == document.input_hash or not document.has_workspaces:
                    yield (document, input_hash), name, data

        for (document, input_hash), result in self.convert(jobs(), converter):
            if not isinstance(result, DocumentError):
                yield document, Extraction(input_hash, document.converter, result)
            elif input_hash == document.input_hash or not isinstance(result, NothingToRead):
                yield document, result
        yield from unread

    def input_hash(self, document: PendingDocument, data: bytes) -> bytes:
        """The hash that `inspect` gives for the version that has just been read."""
        return hashlib.sha256(data).digest()

    def convert(
        self, jobs: Iterable[tuple[Token, str, bytes]], converter: Converter
    ) -> Iterator[tuple[Token, Converted | DocumentError]]:
        """Turns what `read` gave into Markdown."""
        return converter.convert_many(jobs, self.is_withdrawn)

    def note_listed(self) -> None:  # noqa: B027
        """Told in the transaction that records a listing, so that the next one may start from there."""

    def forget_originals(self, documents: Sequence[int] | None) -> None:  # noqa: B027
        """Told in the transaction in which these documents were converted, and with None in that of a listing."""

    def close(self) -> None:  # noqa: B027
        """Lets go of whatever the reader holds."""

"""A function of the user's that yields documents."""

import inspect
import json
import re
import sqlite3
import traceback
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kh_core.base.change_log import Cursor, CursorExpired, Removed
from kh_core.base.document import Document
from kh_core.base.errors import DocumentError, HubError
from kh_core.base.user_code import USER_ERRORS, load_function
from kh_core.catalog.file import Raw
from kh_core.catalog.sources.rows import PythonSource
from kh_core.convert import registry
from kh_core.convert.labels import workspaces_of
from kh_core.convert.markdown import clean_characters
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.pushed import supplied
from kh_core.sources.reader import Entry, Extraction, Inspection, Outcome, Reader
from kh_core.sources.services.cursor import StoredCursor

if TYPE_CHECKING:
    from kh_core.convert.converter import Converter

_LONGEST_MESSAGE = 1000
_MOST_PROBLEMS = 100
_SECRET = re.compile(r"KH_SECRET_\w+")
"""What a stored catalog has in place of a secret. It is named after its source."""


class PythonReader(Reader):
    """The function is called once a listing. Its documents wait in a nameless file until that knows which changed."""

    keeps_payload = True
    workspace_origin = "the document's own `workspaces`"

    def __init__(self, hub: Hub, ref: SourceRef, source: PythonSource) -> None:
        super().__init__(hub, ref)
        self.source = source
        self._spool = sqlite3.connect("", check_same_thread=False)
        self._spool.execute("create table documents (key text primary key, entry int, payload blob, failure text)")
        self._stored: StoredCursor | None = None
        self._cursor: Any = None
        self._deleted: list[str] = []

    def entries(self) -> Iterator[Entry]:
        function = load_function(self.source.python, self.hub.home)
        if "cursor" in inspect.signature(function).parameters and "cursor" not in self.source.options:
            return self._follow(function)
        return (entry for entry in self._listed(function) if isinstance(entry, Entry))

    def _follow(self, function: Callable[..., Any]) -> Iterator[Entry]:
        """Lists a function that takes a cursor. The last word on each key holds."""
        self._stored = StoredCursor(self)
        # Such a function cannot be asked for one document.
        is_settled = not self.must_list_all and not any(row.is_due for row in self._stored.unsettled())
        self._cursor = cursor = self._stored.load() if is_settled else None
        try:
            latest = {said.key: said for said in self._listed(function, cursor=cursor)}
        except CursorExpired:
            self._cursor = cursor = None
            latest = {said.key: said for said in self._listed(function, cursor=None)}
        self.only = None if cursor is None else list(latest)
        self._deleted = [key for key, said in latest.items() if isinstance(said, Removed)]
        yield from (said for said in latest.values() if isinstance(said, Entry))

    def _listed(self, function: Callable[..., Any], **position: object) -> Iterator[Entry | Removed]:
        for document in self._documents(function, position):
            self.checkpoint()
            try:
                if position and isinstance(document, Cursor):
                    self._cursor = _as_json(document.value)
                    continue
                if position and isinstance(document, Removed):
                    yield Removed(supplied.key_of(document.key))
                    continue
                if not isinstance(document, Document):
                    raise DocumentError(f"it is of type {type(document).__name__}, and must be a Document")
                key = supplied.key_of(document.key)
            except DocumentError as error:
                if len(self.problems) < _MOST_PROBLEMS:
                    self.could_not_list(f"Something that {self.source.python} gave was left out: {error}.")
                continue
            try:
                entry, payload, failure = *self._entry(document), None
            except DocumentError as error:
                entry, payload, failure = self._failing_entry(key, document), None, error.reason
            if position:
                self._spool.execute("delete from documents where key = ?", (key,))
            if not self._is_repeated(entry, payload, failure):
                yield entry

    def _documents(self, function: Callable[..., Any], position: dict[str, object]) -> Iterator[object]:
        has_given = False
        try:
            for document in function(**deepcopy(self.source.options | position)):
                has_given = True
                yield document
        except USER_ERRORS as error:
            if isinstance(error, CursorExpired) and position.get("cursor") is not None:
                raise
            problem = f"{self.source.python} raised {self._described(error)}"
            if not has_given:
                message = f"The function of source {self.ref.name} raised an error, so nothing was changed."
                raise HubError(message, problem) from None
            self.could_not_list(problem)

    def _described(self, error: BaseException) -> str:
        """An error's kind, place and text. The text may quote a document, so it passes through any transforms."""
        frames = traceback.extract_tb(error.__traceback__)
        place = next((frame for frame in frames if frame.filename not in (__file__, supplied.__file__)), None)
        where = f" at line {place.lineno} of {Path(place.filename).name}" if place else ""
        text: str | None = clean_characters(str(error))
        if text and self.transforms:
            text = self.transforms.censor(self.ref.name, text)
        return f"{type(error).__name__}{where}" + (f": {text[:_LONGEST_MESSAGE]}" if text else "")

    def _entry(self, document: Document) -> tuple[Entry, bytes | None]:
        """Gives the entry, and the payload unless the document's version shows that it is not needed."""
        found = supplied.check(document)
        workspaces = sorted({*self.source.workspaces, *found.workspaces})
        if found.name and not registry.format_for(found.name, self.conversion):
            return Entry(found.key, workspaces=workspaces, skipped=registry.unsupported_reason(found.name)), None
        labels = found.labels._replace(url=found.labels.url or self.link_to(found.key))
        stamp = None if document.version in (None, "") else f"version {self.marker.label(ascii(str(document.version)))}"
        converter = supplied.converter_of(self, found.name, labels.title)
        entry = Entry(found.key, stamp, converter, workspaces=workspaces, **labels._asdict())
        # `data` is called before the function moves on, while whatever it refers to still holds.
        if stamp and callable(document.data) and self._is_current(entry):
            return entry, None
        try:
            data = supplied.bytes_of(document)
        except DocumentError:
            raise
        except USER_ERRORS as error:
            raise DocumentError(f"its `data` raised {self._described(error)}") from None
        if reason := registry.too_large_reason(len(data), self.conversion):
            raise DocumentError(reason)
        if not data or data.isspace():
            return Entry(found.key, workspaces=workspaces, skipped="the document is empty"), None
        entry = entry._replace(stamp=stamp or supplied.hash_of(data).hex(), size=len(data))
        return entry, supplied.Content(found.name, labels.title, data).packed()

    def _failing_entry(self, key: str, document: Document) -> Entry:
        """A document that cannot be read still narrows its readers, to the source's if its own make no sense."""
        try:
            own = workspaces_of(document.workspaces)
        except DocumentError:
            own = []
        return Entry(key, workspaces=sorted({*self.source.workspaces, *own}))

    def _is_current(self, entry: Entry) -> bool:
        known = {"mark": self.marker.path(self.ref.name, entry.key), "source": self.ref.name}
        return sql.is_current.one(self.hub.knowledge, stamp=entry.stamp, converter=self.cache_key(entry), **known)

    def _is_repeated(self, entry: Entry, payload: bytes | None, failure: str | None) -> bool:
        """Spools a document. A paged API may give one twice, which matters only if the two differ."""
        row = (entry.key, hash(repr(entry)), payload, failure)
        if self._spool.execute("insert or ignore into documents values (?, ?, ?, ?)", row).rowcount:
            return False
        return bool(self._spool.execute("select 1 from documents where (key, entry) = (?, ?)", row[:2]).fetchone())

    def inspect(self, entry: ListedEntry) -> Inspection:
        query = "select payload, failure from documents where key = ?"
        payload, failure = self._spool.execute(query, (entry.key,)).fetchone()
        if payload is None:
            raise DocumentError(failure or "it changed while it was being listed", transient=True)
        return Inspection(supplied.hash_of(supplied.Content.unpacked(payload).data), payload)

    def extract(self, documents: Sequence[PendingDocument], converter: "Converter") -> Iterator[Outcome]:
        """A document that is tried again after its payload was dropped waits for the next listing to bring it."""
        jobs = ((document, supplied.Content.unpacked(document.payload)) for document in documents if document.payload)
        for document, result in supplied.convert(self, jobs, converter):
            if isinstance(result, DocumentError):
                yield document, result
            else:
                yield document, Extraction(document.input_hash, document.converter, result)

    def note_listed(self) -> None:
        if self._stored:
            self._stored.commit(self._cursor, self._deleted)

    def origin(self, settings: Raw) -> str | None:
        if "python" not in settings:
            return None
        options = json.dumps(settings.get("options") or {}, sort_keys=True)
        return f"{settings['python']} {_SECRET.sub('', options)}/"

    def close(self) -> None:
        self._spool.close()


def _as_json(cursor: object) -> Any:
    try:
        return json.loads(json.dumps(cursor))
    except (TypeError, ValueError):
        raise DocumentError("a Cursor's value must be fit for JSON") from None

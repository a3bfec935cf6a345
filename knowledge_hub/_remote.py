"""The hub that `connect` gives for a URL."""

import datetime as dt
import json
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from pydantic import TypeAdapter

from kh_core.base.document import Document
from kh_core.base.errors import DocumentError, TooLarge, UsageError
from kh_core.convert.labels import workspaces_of
from kh_core.db.knowledge.reviews import Due
from kh_core.operations.correcting import Corrected
from kh_core.operations.pushing import MOST_REFUSALS, Deleted, Put, Refusal, Refused
from kh_core.operations.reviews import Reviewed
from kh_core.sources.pushed import supplied
from knowledge_hub._checks import checked
from knowledge_hub._http import Reads, Server, without_nones
from knowledge_hub._hub import Hub, HubWarning


class RemoteHub(Hub):
    """Reads and writes through `kh serve`, within the limits of a token. Documents are sent one at a time."""

    def __init__(self, url: str, token: str | None) -> None:
        self._server = Server(url, token)
        self._reads = Reads(self._server)

    def __repr__(self) -> str:
        return f"Hub({self._server.url!r})"

    def close(self) -> None:
        self._server.close()

    @checked
    def put(self, source: str, documents: Iterable[Document] | Document, *, dataset: str | None = None) -> Put:
        stored = unchanged = refused = 0
        refusals: list[Refusal] = []
        for document in [documents] if isinstance(documents, Document) else documents:
            if not isinstance(document, Document):
                raise UsageError(f"Only a Document can be put, and this is of type {type(document).__name__}.")
            outcome = _outcome(document.key, partial(self._put_one, source, document, dataset))
            if isinstance(outcome, Put):
                stored, unchanged = stored + outcome.stored, unchanged + outcome.unchanged
            elif (refused := refused + 1) <= MOST_REFUSALS:
                refusals.append(outcome)
        if refusals:
            raise Refused(refusals, refused, Put(stored, unchanged))
        return Put(stored, unchanged)

    @checked
    def add_url(self, source: str, url: str, workspaces: Sequence[str] = (), *, dataset: str | None = None) -> Put:
        def add() -> Any:
            page = {"url": supplied.key_of(url), "workspaces": workspaces_of(workspaces)}
            return self._server.call("POST", "sources", source, "urls", query={"dataset": dataset}, json=page)

        if isinstance(outcome := _outcome(url, add), Refusal):
            raise Refused([outcome], 1, Put())
        return outcome

    @checked
    def delete(self, source: str, keys: Iterable[str], *, dataset: str | None = None) -> Deleted:
        deleted = 0
        for key in [keys] if isinstance(keys, str) else keys:
            with suppress(DocumentError):  # no document has such a key
                path = "sources", source, "documents", supplied.key_of(key)
                deleted += self._server.call("DELETE", *path, query={"dataset": dataset})["deleted"]
        return Deleted(deleted)

    @checked
    def ingest(self, source: str | None = None, *, dataset: str | None = None, retry_failed: bool = False) -> list[Any]:
        """Starts the sync of one source. The server does not wait for it, so there are no results."""
        if source is None or retry_failed:
            raise UsageError("Over HTTP, `ingest` takes the name of one source, and not `retry_failed`.")
        self._server.call("POST", "sources", source, "sync", query={"dataset": dataset})
        warnings.warn(f"The sync of {source} has started, and has not been waited for.", HubWarning, stacklevel=3)
        return []

    @checked
    def correct(
        self,
        id: int,
        markdown: str | None = None,
        *,
        title: str | None = None,
        date: str | dt.date | None = None,
        by: str | None = None,
        dataset: str | None = None,
    ) -> Corrected:
        given = {"markdown": markdown, "title": title, "date": date and str(date)}
        return self._correction("PUT", id, by, dataset, json=given)

    @checked
    def undo_correction(self, id: int, *, by: str | None = None, dataset: str | None = None) -> Corrected:
        return self._correction("DELETE", id, by, dataset)

    def _correction(self, method: str, id_: int, by: str | None, dataset: str | None, **body: Any) -> Corrected:
        _refuse_name(by)
        try:
            return Corrected(
                **self._server.call(method, "documents", id_, "correction", query={"dataset": dataset}, **body)
            )
        except TooLarge:
            raise UsageError("The correction is too large to send over HTTP: use `kh correct`.") from None

    @checked
    def reviews(
        self,
        *,
        state: str = "overdue",
        owner: str | None = None,
        source: str | None = None,
        limit: int | None = None,
        dataset: str | None = None,
    ) -> list[Due]:
        asked = {"state": state, "owner": owner, "source": source, "limit": limit and int(limit), "dataset": dataset}
        reply = self._server.call("POST", "reviews", "list", query={}, json=asked)
        return TypeAdapter(list[Due]).validate_python(reply["records"])

    @checked
    def mark_reviewed(
        self, id: int, *, by: str | None = None, seen: int | None = None, dataset: str | None = None
    ) -> Reviewed:
        _refuse_name(by)
        reply = self._server.call("POST", "documents", id, "review", query={"seen": seen, "dataset": dataset})
        return TypeAdapter(Reviewed).validate_python(reply)

    def status(self, **_: Any) -> NoReturn:
        raise UsageError("`status` is not served over HTTP: connect to the hub's folder, or read /metrics.")

    def export(self, *_: Any, **__: Any) -> NoReturn:
        raise UsageError("`export` is not served over HTTP: connect to the hub's folder, or follow `changes`.")

    def _put_one(self, source: str, document: Document, dataset: str | None) -> Any:
        found, data = supplied.check(document), supplied.bytes_of(document)
        url, title, _, date, metadata = found.labels
        labels = without_nones(
            {"title": title, "date": date and date.isoformat(), "url": url, "workspaces": found.workspaces}
        )
        put = partial(self._server.call, "PUT", "sources", source, "documents", found.key)
        if not found.name:
            return put(query={"dataset": dataset}, json=labels | {"text": data.decode(), "metadata": metadata or {}})
        labels |= {"dataset": dataset, "name": found.name, "metadata": metadata and json.dumps(metadata)}
        return put(query=labels, content=data, headers={"Content-Type": "application/octet-stream"})


def _refuse_name(by: str | None) -> None:
    if by is not None:
        raise UsageError("Over HTTP a decision is recorded under the token's name, so leave out `by`.")


def _outcome(key: object, send: Callable[[], Any]) -> Put | Refusal:
    try:
        reply = send()
    except DocumentError as error:
        return Refusal(str(key), "too_large" if isinstance(error, TooLarge) else "invalid", error.reason)
    except Refused as error:
        return replace(error.refusals[0], key=str(key))
    return Put(reply["stored"], reply["unchanged"])

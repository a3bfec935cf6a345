"""Requests to `kh serve`."""

import ssl
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx
from pydantic import BaseModel

from kh_app.server import messages
from kh_core.base.errors import HubError, Outdated, TooLarge, UsageError
from kh_core.base.urls import is_web_url
from kh_core.db.knowledge.answers import AnswerHit
from kh_core.db.knowledge.export import Changes
from kh_core.db.knowledge.reading import Version
from kh_core.operations.pushing import Put, Refusal, Refused
from kh_core.search.history import Difference
from kh_core.search.library import Feedback, Heading, Hit, NotReady
from kh_core.search.query import Query, Question, as_json
from kh_core.search.searcher import Answer, PromotedAnswers

Row = TypeVar("Row")
Allowed = Sequence[str] | None
_TIMEOUT = httpx.Timeout(60, connect=10)
_STATES = ("added", "changed", "removed")
_NOT_READY = "The knowledge server is not ready"


class _NoDocument(HubError):
    pass


class Server:
    """Makes requests, and raises what the same mistake or outage would raise in a hub on this machine."""

    def __init__(self, url: str, token: str | None) -> None:
        if not is_web_url(url) or urlsplit(url).username or urlsplit(url).query:
            raise UsageError(
                "Give the server's address alone, as in https://hub.example.org, and its token as `token`."
            )
        if token is not None and not (token.strip() and token.isascii() and token.strip().isprintable()):
            raise UsageError("`token` must be printable ASCII, and not empty.")
        self.url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._open = partial(httpx.Client, headers=headers, timeout=_TIMEOUT, verify=ssl.create_default_context())
        self._client = self._open()

    def close(self) -> None:
        """Closes the connections. As with a hub on this machine, a later call opens new ones."""
        client, self._client = self._client, self._open()
        client.close()

    def call(self, method: str, *path: object, query: Mapping[str, Any], **body: Any) -> Any:
        # A dot is escaped too, since a key of dots alone would otherwise climb the path.
        parts = [quote(str(part), safe="", errors="replace").replace(".", "%2E") for part in path]
        try:
            response = self._client.request(method, "/".join([self.url, *parts]), params=without_nones(query), **body)
        except (httpx.InvalidURL, UnicodeError):
            raise UsageError("The request is too long, or holds a character that is not text.") from None
        except httpx.HTTPError as error:
            raise HubError(f"{self.url} did not answer ({str(error) or type(error).__name__}): try again.") from None
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if response.is_success and isinstance(reply, dict):
            return reply
        raise self._error(response.status_code, reply if isinstance(reply, dict) else {}, is_upload=method == "PUT")

    def _error(self, status: int, reply: dict[str, Any], is_upload: bool) -> Exception:
        detail = reply.get("detail")
        if "cause" in reply:
            return Refused([Refusal("", reply["cause"], reply["reason"])], 1, Put())
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and is_upload:
            return TooLarge("it is over the limit of its source, or of a proxy: split it")
        if detail in (messages.NO_DOCUMENT, messages.NO_VERSION):
            return _NoDocument(detail)
        if not isinstance(detail, str) or status == HTTPStatus.NOT_FOUND:
            detail = f"{self.url} answered {status}, and not as `kh serve` does: check the address and the server."
        if status == HTTPStatus.CONFLICT:
            return Outdated(detail)
        if detail.startswith(_NOT_READY):
            return NotReady(detail)
        return (HubError if status >= 500 or status in (408, 429) else UsageError)(detail)


class Reads:
    """The calls of `Library` that a Hub makes."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def search(self, query: Query, dataset: str | None, allowed: Allowed) -> Answer:
        found = messages.Hits.model_validate(self._search(("search",), query, dataset, allowed))
        return Answer(_rows(Hit, found.hits), found.notice)

    def feedback(
        self, citation: str, useful: bool, query: str | None, dataset: str | None, allowed: Allowed
    ) -> Feedback:
        mark = {"citation": citation, "useful": useful, "query": query, "dataset": dataset}
        given = messages.Feedback.model_validate(self._post(("feedback",), mark, allowed))
        return Feedback(given.recorded, given.notice)

    def answers(self, question: Question, dataset: str | None, allowed: Allowed) -> PromotedAnswers:
        found = messages.Answers.model_validate(self._search(("answers", "search"), question, dataset, allowed))
        related, passages = _rows(AnswerHit, found.related), _rows(Hit, found.passages)
        return PromotedAnswers(_rows(AnswerHit, found.answers), found.notice, related=related, passages=passages)

    def document(
        self,
        id_: int,
        dataset: str | None,
        allowed: Allowed,
        section: str | None,
        pages: str | None,
        version: int | None,
        at: str | date | None,
    ) -> Any:
        return self._get(
            allowed, "documents", id_, dataset=dataset, section=section, pages=pages, version=version, at=at
        )

    def versions(self, id_: int, dataset: str | None, allowed: Allowed) -> list[Version] | None:
        found = self._get(allowed, "documents", id_, "versions", dataset=dataset)
        return None if found is None else _rows(Version, messages.VersionList.model_validate(found).versions)

    def difference(self, id_: int, old: int, new: int, dataset: str | None, allowed: Allowed) -> Difference | None:
        found = self._get(allowed, "documents", id_, "diff", old=old, new=new, dataset=dataset)
        return None if found is None else Difference(**found)

    def outline(self, id_: int, dataset: str | None, allowed: Allowed) -> list[Heading] | None:
        found = self._get(allowed, "documents", id_, "outline", dataset=dataset)
        return None if found is None else _rows(Heading, messages.Outline.model_validate(found).outline)

    def resolve(self, citation: str, dataset: str | None, allowed: Allowed) -> Any:
        return self._get(allowed, "citations", citation.strip().replace("/", " ") or "-", dataset=dataset)

    def changes(self, since: str | None, dataset: str | None, allowed: Allowed, limit: int | None) -> Changes:
        """Without a limit it follows the pages to their end, and a record that changes meanwhile is listed once."""
        states: dict[int, str] = {}
        while True:
            page = self._get(allowed, "changes", since=since, dataset=dataset, limit=limit)
            for state in _STATES:
                for number in page[state]:
                    states[number] = "added" if (states.get(number), state) == ("added", "changed") else state
            since = page["cursor"]
            if limit is not None or not page["more"]:
                added, changed, removed = ([n for n, held in states.items() if held == state] for state in _STATES)
                return Changes(added, changed, removed, page["cursor"], page["more"])

    def _search(self, path: tuple[str, ...], asked: Query | Question, dataset: str | None, allowed: Allowed) -> Any:
        return self._post(path, {"query": asked.text, "dataset": dataset, **asked.options}, allowed)

    def _post(self, path: tuple[str, ...], fields: Mapping[str, Any], allowed: Allowed) -> Any:
        _refuse_limit(allowed)
        body = as_json(fields)
        return self._server.call("POST", *path, query={}, content=body, headers={"Content-Type": "application/json"})

    def _get(self, allowed: Allowed, *path: object, **query: object) -> Any:
        _refuse_limit(allowed)
        try:
            return self._server.call("GET", *path, query=query)
        except _NoDocument:
            return None


def _refuse_limit(allowed: Allowed) -> None:
    if allowed is not None:
        raise UsageError("Over HTTP the token limits a reader, so `allowed` cannot: pass a token with those limits.")


def without_nones(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _rows(row: Callable[..., Row], found: Iterable[BaseModel]) -> list[Row]:
    return [row(**each.model_dump()) for each in found]

"""The corpus as a reader sees it, through the reader role's functions and nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from threading import Thread
from typing import Any, Self, TypeVar

import psycopg
from psycopg.types.json import Jsonb
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from kh_core.base.errors import NOT_TEXT, HubError, UsageError
from kh_core.db.knowledge import export as export_sql
from kh_core.db.knowledge import metrics as metrics_sql
from kh_core.db.knowledge import reading as sql
from kh_core.db.knowledge import search_log as log_sql
from kh_core.db.knowledge import services as services_sql
from kh_core.db.knowledge.export import Changes
from kh_core.db.knowledge.reading import Entity, Group, Heading, Hit, ListedDocument, MetadataField, Version
from kh_core.db.names import SERVERS
from kh_core.db.per_thread import PerThread
from kh_core.db.platform import metrics as runs_sql
from kh_core.db.platform import reading as platform_sql
from kh_core.db.queries import Connection, Select
from kh_core.db.retries import is_passing, retrying
from kh_core.hub.home import locate, servers_of
from kh_core.search import history
from kh_core.search.options import Filters, ListOptions, defaults
from kh_core.search.query import Query, Question, as_parameters, query_text
from kh_core.search.recorder import Recorder
from kh_core.search.searcher import Access, Answer, PromotedAnswers, Searcher, Shown
from kh_core.search.services import Head, Services

__all__ = ["Feedback", "Filters", "Heading", "Hit", "Library", "Metrics", "NotReady", "Query", "Question"]

Result = TypeVar("Result")
Metrics = tuple[list[metrics_sql.LaneFigures], list[runs_sql.LaneRuns]]
_PATIENCE_SECONDS = 5.0


class NotReady(HubError):
    """The knowledge server may not answer until it has caught up."""


@dataclass(frozen=True)
class Feedback:
    """What became of a caller's mark on a hit."""

    recorded: bool
    notice: str | None = None
    """Why it was not recorded."""


def _is_not_ready(error: BaseException) -> bool:
    return isinstance(error, psycopg.Error) and error.sqlstate in ("KH001", "40P01")


def _patiently(attempt: Callable[[], Result]) -> Result:
    """The first attempt is made bare, since setting up the retries takes a fifth of a millisecond."""
    try:
        return attempt()
    except psycopg.Error as error:
        if not _is_not_ready(error) and not is_passing(error):
            raise
    until_ready = Retrying(
        retry=retry_if_exception(_is_not_ready),
        wait=wait_exponential(multiplier=0.01, max=0.25),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        reraise=True,
    )
    return until_ready(retrying(attempt))


def _access(head: Head, allowed: Sequence[str] | None) -> Access:
    names = [allowed] if isinstance(allowed, str) else allowed  # or each letter would be a workspace
    return {"head": Jsonb(head), "allowed": None if names is None else list(names)}


def _number(id_: int) -> int | None:
    """A number that Postgres cannot hold is no record's."""
    return id_ if 0 < id_ < 2**63 else None


class Library:
    """Safe to share between threads. `allowed` limits a reader to some workspaces; None is no limit.

    With `for_readers`, its searches are people's and go into the search log, where a dataset keeps one.
    """

    def __init__(self, home: Path | None = None, for_readers: bool = False) -> None:
        self.home, raw = locate(home)
        servers = servers_of(self.home, raw)
        datasets = (raw or {}).get("datasets")
        self.catalogued = [str(name) for name in datasets] if isinstance(datasets, dict) else []
        """The datasets that kh.yaml named at the start, if there is such a file."""
        self._connections = PerThread(lambda server: servers.connect(server, "reader"))
        self._services = Services(self.home, datasets if isinstance(datasets, dict) else None)
        self._is_for_readers = for_readers
        self._recorder = Recorder(self.home, raw is not None, lambda: servers.connect("knowledge", "reader"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the calling thread's connections."""
        self._connections.close()
        self._recorder.close()

    def cancel(self, thread: Thread) -> None:
        """Cancels the read that another thread is waiting for."""
        self._connections.cancel(thread)

    def head(self, dataset: str | None = None) -> Head:
        head: Head = self._read(dataset, lambda head: head)
        return head

    def check(self, dataset: str | None = None) -> None:
        """Raises unless both servers can answer. A dataset that has yet to be ingested is no fault."""
        for server in SERVERS:
            self._connections.get(server)
        try:
            self.head(dataset)
        except UsageError:
            return
        self._list(sql.outline, dataset, None, id=0)

    def search(
        self, query: Query, dataset: str | None = None, allowed: Sequence[str] | None = None, head: Head | None = None
    ) -> Answer:
        """A search of a chosen generation is a trial, and a later page no new search, so neither is logged."""
        text, generation = query.checked_text(), query.options["generation"]
        is_logged = self._is_for_readers and head is None and generation is None and not query.options["offset"]

        def ask(head: Head) -> Answer:
            answer = self._searcher(head, allowed).search(query, text)
            if is_logged:
                self._recorder.note(head, allowed, text, answer.hits, answer.notice, answer.embedding)
            return answer

        return self._read(dataset, ask, head, generation)

    def keeps_log(self, dataset: str | None = None) -> bool:
        return self._recorder.period(self.head(dataset)) is not None

    def feedback(
        self, citation: str, useful: bool, query: str | None, dataset: str | None, allowed: Sequence[str] | None
    ) -> Feedback:
        """Marks a hit as useful or wrong for a query, by default the last one here that gave it to such a caller."""
        citation = citation.strip()

        def mark(head: Head) -> Feedback:
            if (period := self._recorder.period(head)) is None:
                return Feedback(False, "Feedback is kept in the search log, and this dataset has no `search.log`.")
            text = self._recorder.query_that_gave(citation, head, allowed) if query is None else query_text(query)
            given = {"citation": citation, "useful": useful, "query": text, "keep": period}
            try:
                is_marked = log_sql.mark.one(self._knowledge, **given, **_access(head, allowed))
            except psycopg.errors.ReadOnlySqlTransaction:
                return Feedback(False, "The knowledge server is read-only here, so it keeps no feedback.")
            return Feedback(is_marked, None if is_marked else "The cited document is gone, so nothing was marked.")

        return self._read(dataset, mark)

    def answers(
        self,
        question: Question,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        head: Head | None = None,
    ) -> PromotedAnswers:
        """Finds the promoted pairs that ask the same as this question, and failing those what is near to it."""
        text = query_text(question.text)

        def ask(head: Head) -> PromotedAnswers:
            found, for_the_log = self._searcher(head, allowed).answers(question, text)
            if self._is_for_readers:
                shown = found.answers or found.passages
                self._recorder.note(head, allowed, text, shown, for_the_log.notice, for_the_log.embedding)
            return found

        return self._read(dataset, ask, head)

    def document(
        self,
        id_: int,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        section: str | None = None,
        pages: str | None = None,
        version: int | None = None,
        at: str | date | None = None,
        key: str | None = None,
    ) -> dict[str, Any] | None:
        """With `section` or `pages`, its Markdown is that part alone, and with `version` or `at` that version's.

        Where copies have each had a past of their own, `key` says whose is meant.
        """
        part = {"section": section, "pages": pages, "version": version, "at": history.moment(at), "key": key}
        return self._list(sql.get_document, dataset, allowed, id=_number(id_), **part)[0]

    def versions(
        self, id_: int, dataset: str | None = None, allowed: Sequence[str] | None = None, key: str | None = None
    ) -> list[Version] | None:
        """Lists those of a record's versions that the reader may see, oldest first."""
        found: list[dict[str, Any]] | None
        (found,) = self._list(sql.list_versions, dataset, allowed, id=_number(id_), key=key)
        if found is None:
            return None
        for each in found:
            each.update({name: history.moment(each[name]) for name in ("served_from", "served_until")})
        return [Version(**each) for each in found]

    def difference(
        self,
        id_: int,
        old: int,
        new: int,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        key: str | None = None,
    ) -> history.Difference | None:
        """Compares two versions, or gives None unless the reader may see both."""
        before, after = (self.document(id_, dataset, allowed, version=number, key=key) for number in (old, new))
        if before is None or after is None:
            return None
        diff = history.unified(before["markdown"], after["markdown"], f"version {old}", f"version {new}")
        return history.Difference(after["id"], old, new, diff)

    def outline(
        self, id_: int, dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> list[Heading] | None:
        headings: list[dict[str, Any]] | None = self._list(sql.outline, dataset, allowed, id=_number(id_))[0]
        return None if headings is None else [Heading(**heading) for heading in headings]

    def resolve(
        self, citation: str, dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> dict[str, Any]:
        citation = citation.strip()
        return self._read(
            dataset, lambda head: sql.resolve_citation.one(self._knowledge, citation=citation, **_access(head, allowed))
        )

    def sources(self, dataset: str | None = None, allowed: Sequence[str] | None = None) -> list[Group]:
        return self._list(sql.list_sources, dataset, allowed)

    def workspaces(self, dataset: str | None = None, allowed: Sequence[str] | None = None) -> list[Group]:
        return self._list(sql.list_workspaces, dataset, allowed)

    def fields(self, dataset: str | None = None, allowed: Sequence[str] | None = None) -> list[MetadataField]:
        """Lists what `where` can filter on, the commonest field first."""
        return self._list(sql.list_fields, dataset, allowed)

    def entities(
        self,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        prefix: str | None = None,
        limit: int = 100,
    ) -> list[Entity]:
        """Lists the entities whose names start so, the commonest first."""
        return self._list(sql.list_entities, dataset, allowed, prefix=prefix, limit=limit)

    def documents(
        self,
        options: ListOptions,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        after: int = 0,
        limit: int = 100,
    ) -> list[ListedDocument]:
        """Lists copies that pass the filters. The last one's `cursor` is the next page's `after`."""
        asked = as_parameters({**defaults(ListOptions), **options})
        return self._list(sql.list_documents, dataset, allowed, after=after, limit=limit, **asked)

    def unknown_names(
        self, filters: Filters, shown: Sequence[Shown], dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> str | None:
        """Says which of the filters' workspaces, sources and fields no document has, with the nearest that one has."""
        return self._read(dataset, lambda head: self._searcher(head, allowed).unknown_names(filters, shown))

    def features(self, dataset: str | None = None, allowed: Sequence[str] | None = None) -> list[str]:
        """Lists which of `classifications`, `entity_mentions` and `answers` a reader can use."""
        return self._list(sql.features, dataset, allowed)

    def changes(
        self,
        since: str | None = None,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> Changes:
        """Gives the records that differ from when the cursor `since` was given, or with none all of them."""
        return self._list(export_sql.changes, dataset, allowed, since=since, limit=limit)[0]

    def call(
        self, work: Callable[[Connection, Access], Result], dataset: str | None, allowed: Sequence[str] | None
    ) -> Result:
        """Does work that calls the reader's functions, from the start again if the generation is switched."""
        return self._read(dataset, lambda head: work(self._knowledge, _access(head, allowed)))

    def identity(self) -> dict[str, Any] | None:
        """Gives the `identity` of the latest catalog version, as it was written."""
        return retrying(lambda: platform_sql.identity.first(self._connections.get("platform")))()

    def mirrored_workspaces(self, names: Sequence[str]) -> list[str]:
        """What mirrored permissions give to a person with these names, such as `acl:user:ann@example.org`."""
        return retrying(lambda: services_sql.mirrored_workspaces.all(self._knowledge, names=list(names)))()

    def metrics(self, datasets: Sequence[str] | None = None) -> Metrics:
        """The figures and the runs of each lane, in all datasets or in some."""

        def read() -> Metrics:
            figures, runs = (
                metrics_sql.lanes.all(self._knowledge),
                runs_sql.lanes.all(self._connections.get("platform")),
            )
            return (
                [row for row in figures if datasets is None or row.dataset in datasets],
                [row for row in runs if datasets is None or row.dataset in datasets],
            )

        return retrying(read)()

    def _list(
        self, query: Select[Result], dataset: str | None, allowed: Sequence[str] | None, **parameters: object
    ) -> list[Result]:
        return self.call(lambda knowledge, access: query.all(knowledge, **parameters, **access), dataset, allowed)

    def _searcher(self, head: Head, allowed: Sequence[str] | None) -> Searcher:
        return Searcher(self._knowledge, self._services, head, _access(head, allowed))

    @property
    def _knowledge(self) -> Connection:
        return self._connections.get("knowledge")

    def _read(
        self,
        dataset: str | None,
        ask: Callable[[Head], Result],
        head: Head | None = None,
        generation: int | None = None,
    ) -> Result:
        """Asks for the head again whenever the generation has been switched or a withdrawal is being applied."""

        def attempt() -> Result:
            platform = self._connections.get("platform")
            return ask(head or platform_sql.head.one(platform, dataset=dataset, number=generation))

        try:
            return _patiently(attempt)
        except psycopg.errors.NumericValueOutOfRange:
            raise UsageError("A number in the request is out of range.") from None
        except (psycopg.DataError, UnicodeError):
            raise UsageError(NOT_TEXT) from None
        except psycopg.Error as error:
            message = error.diag.message_primary or ""
            if error.sqlstate == "KH002":
                raise UsageError(message) from None
            if _is_not_ready(error):
                raise NotReady(message) from None
            raise

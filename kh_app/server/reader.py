"""The reader's calls, under a caller's grant. Both protocols come through here, so a limit cannot hold for only one."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import cast

from kh_app.server.messages import (
    NO_DOCUMENT,
    NO_VERSION,
    Answers,
    AnswerSearch,
    Catchup,
    ChangeList,
    Comparison,
    Difference,
    DocumentList,
    EntityList,
    EntityListing,
    Feedback,
    FieldList,
    Hits,
    Listing,
    Mark,
    Outline,
    Part,
    Record,
    Resolution,
    Search,
    SourceList,
    VersionList,
    WorkspaceList,
)
from kh_app.server.threads import Threads
from kh_app.server.tokens import Grant
from kh_core.base.errors import HubError, UsageError
from kh_core.digests import reading
from kh_core.search.library import Library, Metrics, Query
from kh_core.search.options import ListOptions

HEALTH_SECONDS = 8


class NoDocument(HubError):
    """It never existed, is gone, or is out of bounds, and the caller cannot tell which."""

    def __init__(self, of_a_version: bool = False) -> None:
        super().__init__(NO_VERSION if of_a_version else NO_DOCUMENT)


class Reader:
    """Each thread holds one connection to each server, so `threads` bounds them."""

    def __init__(self, library: Library, threads: int, datasets: Iterable[str]) -> None:
        self._library = library
        self._threads = Threads(threads, "kh-reader", library.cancel)
        self.datasets: list[str | None] = [*sorted(datasets)] or [None]

    def warm(self) -> list[str]:
        """Loads each dataset's model before the first caller needs it, and returns what stands in the way."""
        notices = []
        with self._library as library:
            for dataset in self.datasets:
                try:
                    answer = library.search(Query("warm", k=1), head=library.head(dataset))
                    notices.append(answer.notice if answer.is_degraded else None)
                except UsageError as error:
                    library.check(dataset)  # a dataset may come later, but wrong settings will not mend themselves
                    notices.append(str(error))
        return [notice for notice in dict.fromkeys(notices) if notice]

    async def search(self, grant: Grant, search: Search) -> Hits:
        query, dataset = search.as_query(), grant.dataset(search.dataset)
        answer = await self._threads.call(lambda: self._library.search(query, dataset, grant.workspaces))
        return Hits.model_validate({"hits": answer.hits, "notice": answer.notice})

    async def feedback(self, grant: Grant, mark: Mark) -> Feedback:
        dataset = grant.dataset(mark.dataset)
        given = await self._threads.call(
            lambda: self._library.feedback(mark.citation, mark.useful, mark.query, dataset, grant.workspaces)
        )
        return Feedback.model_validate(given)

    async def answers(self, grant: Grant, asked: AnswerSearch) -> Answers:
        question, dataset = asked.as_question(), grant.dataset(asked.dataset)
        found = await self._threads.call(lambda: self._library.answers(question, dataset, grant.workspaces))
        return Answers.model_validate(found)

    async def document(self, grant: Grant, id_: int, part: Part) -> Record:
        dataset = grant.dataset(part.dataset)
        found = await self._threads.call(
            lambda: self._library.document(
                id_, dataset, grant.workspaces, part.section, part.pages, part.version, part.at
            )
        )
        if found is None:
            raise NoDocument((part.version, part.at) != (None, None))
        return Record.model_validate(found)

    async def versions(self, grant: Grant, id_: int, dataset: str | None) -> VersionList:
        found = await self._threads.call(lambda: self._library.versions(id_, grant.dataset(dataset), grant.workspaces))
        if found is None:
            raise NoDocument
        return VersionList.model_validate({"versions": found})

    async def difference(self, grant: Grant, id_: int, asked: Comparison) -> Difference:
        dataset = grant.dataset(asked.dataset)
        found = await self._threads.call(
            lambda: self._library.difference(id_, asked.old, asked.new, dataset, grant.workspaces)
        )
        if found is None:
            raise NoDocument(of_a_version=True)
        return Difference.model_validate(found)

    async def outline(self, grant: Grant, id_: int, dataset: str | None) -> Outline:
        found = await self._threads.call(lambda: self._library.outline(id_, grant.dataset(dataset), grant.workspaces))
        if found is None:
            raise NoDocument
        return Outline.model_validate({"outline": found})

    async def resolve(self, grant: Grant, citation: str, dataset: str | None) -> Resolution:
        found = await self._threads.call(
            lambda: self._library.resolve(citation, grant.dataset(dataset), grant.workspaces)
        )
        return Resolution.model_validate(found)

    async def sources(self, grant: Grant, dataset: str | None) -> SourceList:
        found = await self._threads.call(lambda: self._library.sources(grant.dataset(dataset), grant.workspaces))
        return SourceList.model_validate({"sources": found})

    async def workspaces(self, grant: Grant, dataset: str | None) -> WorkspaceList:
        found = await self._threads.call(lambda: self._library.workspaces(grant.dataset(dataset), grant.workspaces))
        return WorkspaceList.model_validate({"workspaces": found})

    async def fields(self, grant: Grant, dataset: str | None) -> FieldList:
        found = await self._threads.call(lambda: self._library.fields(grant.dataset(dataset), grant.workspaces))
        return FieldList.model_validate({"fields": found})

    async def entities(self, grant: Grant, asked: EntityListing) -> EntityList:
        dataset, prefix, limit = grant.dataset(asked.dataset), asked.prefix, asked.limit
        found = await self._threads.call(lambda: self._library.entities(dataset, grant.workspaces, prefix, limit))
        return EntityList.model_validate({"entities": found})

    async def documents(self, grant: Grant, asked: Listing) -> DocumentList:
        options, dataset = cast(ListOptions, asked.options(ListOptions)), grant.dataset(asked.dataset)

        def read() -> DocumentList:
            found = self._library.documents(options, dataset, grant.workspaces, asked.after, asked.limit)
            following = found[-1].cursor if len(found) == asked.limit else None
            notice = self._library.unknown_names(options, found, dataset, grant.workspaces)
            return DocumentList.model_validate({"documents": found, "next": following, "notice": notice})

        return await self._threads.call(read)

    async def digest(
        self, grant: Grant, workspace: str, dataset: str | None, until: date | None = None, digests: int = 1
    ) -> reading.Digest:
        grant.check_workspace(workspace)
        asked = workspace, grant.dataset(dataset), grant.workspaces, until, digests
        return await self._threads.call(lambda: reading.read(self._library, *asked))

    async def features(self, grant: Grant) -> set[str]:
        """What the caller can use in any of its datasets."""

        def read() -> set[str]:
            found: set[str] = set()
            for dataset in grant.datasets or self.datasets:
                with suppress(UsageError):  # it has yet to be ingested
                    found.update(self._library.features(dataset, grant.workspaces))
                    found.update(["search_log"] if self._library.keeps_log(dataset) else [])
            return found

        return await self._threads.call(read)

    async def changes(self, grant: Grant, asked: Catchup) -> ChangeList:
        dataset = grant.dataset(asked.dataset)
        found = await self._threads.call(
            lambda: self._library.changes(asked.since, dataset, grant.workspaces, asked.limit)
        )
        return ChangeList.model_validate(found)

    async def identity(self) -> object:
        return await self._threads.call(self._library.identity)

    async def mirrored_workspaces(self, names: list[str]) -> list[str]:
        return await self._threads.call(lambda: self._library.mirrored_workspaces(names))

    async def metrics(self, grant: Grant) -> Metrics:
        return await self._threads.call(lambda: self._library.metrics(grant.datasets))

    async def is_ready(self) -> bool:
        with suppress(HubError):
            await self._threads.call(lambda: list(map(self._library.check, self.datasets)), HEALTH_SECONDS)
            return True
        return False

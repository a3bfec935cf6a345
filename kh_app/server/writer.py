"""The calls that change a hub, under a caller's grant. The worker's role is not used until one is allowed."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from kh_app.commands.output import tell
from kh_app.server.background import BackgroundSyncs
from kh_app.server.messages import Copy, Part, Record
from kh_app.server.reader import Reader
from kh_app.server.threads import Result, Threads
from kh_app.server.tokens import Forbidden, Grant
from kh_core.base.document import Document
from kh_core.base.errors import HubError, UsageError
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import linking, pushing
from kh_core.operations.lookup import Found, find_copy
from kh_core.operations.session import Session


class Writer:
    def __init__(self, home: Path, reader: Reader, threads: int) -> None:
        self._session, self._reader = Session(home), reader
        self._threads, self._syncs = Threads(threads, "kh-writer"), BackgroundSyncs(home)

    async def source(self, grant: Grant, name: str, dataset: str | None) -> SourceRef:
        """The source of that name, if the caller may write to it. The other calls on a source take what this gives."""
        if name not in grant.write:
            raise Forbidden("Writing to that source needs a token that names it under `write`.")
        within = [grant.dataset(dataset)] if dataset else grant.datasets

        def enabled_source(hub: Hub) -> SourceRef:
            found = [ref for ref in hub.sources() if ref.name == name and (within is None or ref.dataset in within)]
            if len(found) > 1:
                raise UsageError(f"Source {name} is in several datasets: name one with `dataset`.")
            ref = found[0] if found else SourceRef(hub.dataset_to_read(grant.dataset(dataset)), name)
            if not hub.source(ref).enabled:
                raise UsageError(f"Source {name} is disabled.")
            return ref

        return await self.call(enabled_source)

    async def size_limit(self, ref: SourceRef) -> int:
        return await self.call(lambda hub: pushing.size_limit(hub, ref))

    async def put(self, grant: Grant, ref: SourceRef, document: Document) -> pushing.Put:
        return await self.call(lambda hub: pushing.put(hub, ref, [document], grant.workspaces))

    async def delete(self, grant: Grant, ref: SourceRef, key: str) -> pushing.Deleted:
        return await self.call(lambda hub: pushing.delete(hub, ref, [key], grant.workspaces))

    async def add_url(self, grant: Grant, ref: SourceRef, url: str, workspaces: Sequence[str]) -> pushing.Put:
        return await self.call(lambda hub: pushing.add_url(hub, ref, url, workspaces, grant.workspaces))

    def sync(self, ref: SourceRef) -> None:
        self._syncs.ask(ref)

    async def set_link(
        self, grant: Grant, id_: int, dataset: str | None, workspace: str, linked: bool
    ) -> linking.Linked:
        """Links or unlinks a record, if the caller may write to the source of each copy that it can see."""
        if not grant.write:
            raise Forbidden("Linking and unlinking need a token that names the document's source under `write`.")
        grant.check_workspace(workspace)
        record = await self._writable_record(grant, id_, dataset)

        def change(hub: Hub) -> linking.Linked:
            found = _meant(hub, hub.dataset_to_read(grant.dataset(dataset)), record.id, record.copies[0], grant)
            number, now = linking.set_link(hub, found, workspace, linked)
            return linking.Linked(
                number, [name for name in now if grant.workspaces is None or name in grant.workspaces]
            )

        return await self.call(change)

    async def to_curate(self, grant: Grant, id_: int, dataset: str | None, doing: str) -> Found:
        """The record, if the caller may correct or review it."""
        grant.check_curator(doing)
        record = await self._writable_record(grant, id_, dataset)
        return await self.call(lambda hub: Found(hub.dataset_to_read(grant.dataset(dataset)), record.id))

    async def _writable_record(self, grant: Grant, id_: int, dataset: str | None) -> Record:
        record = await self._reader.document(grant, id_, Part(dataset=dataset))
        if not record.copies or any(copy.source not in grant.write for copy in record.copies):
            raise Forbidden("That document comes from a source that this token does not name under `write`.")
        return record

    async def call(self, work: Callable[[Hub], Result]) -> Result:
        """Does work that the caller's grant has been found to allow."""

        def on_the_hub() -> Result:
            with ExitStack() as stack:
                try:
                    hub = stack.enter_context(self._session.writing())
                except HubError as error:  # it may quote the catalog, which is not the caller's to see
                    tell(f"A write was turned away. {error}")
                    raise HubError("The hub cannot take writes at present: the server's log says why.") from None
                return work(hub)

        return await self._threads.call(on_the_hub)


def _meant(hub: Hub, dataset: str, record: int, copy: Copy, grant: Grant) -> Found:
    """A limited caller links a copy that it can see, so that its link never stays with another's text."""
    if grant.workspaces is None:
        return Found(dataset, record)
    return Found(dataset, record, find_copy(hub, record, copy.source, copy.key, grant.workspaces))

"""A workspace's digest over HTTP, as JSON and as Atom, and its readers' marks."""

from datetime import date
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from kh_app.server.gate import GRANT
from kh_app.server.messages import Asked, Dataset
from kh_app.server.reader import NoDocument, Reader
from kh_app.server.tokens import Grant
from kh_app.server.writer import Writer
from kh_core.catalog.versions import LONGEST_CURATOR
from kh_core.digests import atom
from kh_core.digests.reading import Item
from kh_core.operations import briefing
from kh_core.operations.lookup import NotFound

_ATOM = "application/atom+xml"


class DigestPart(Asked):
    day: date | None = Field(None, description="The digest of this day, or the last before it. By default the latest.")
    limit: int = Field(50, ge=1, le=1000)
    offset: int = Field(0, ge=0, description="The `next_offset` of the reply before.")


class Digest(BaseModel):
    items: list[Item]
    next_offset: int | None = Field(description="Where the rest of the items start, if there are more.")
    earlier: date | None = Field(description="The `day` of the digest before this one.")


class EntryMark(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: int = Field(ge=1, lt=2**63, description="The `id` of an item.")
    relevant: bool | None = Field(description="Null takes the mark back.")
    interest: str | None = Field(None, description="By default, those that the entry has matched.")
    version: str | None = Field(None, description="The item's. The mark is refused if the text has changed since.")
    dataset: Dataset = None


async def part_of(reader: Reader, grant: Grant, workspace: str, asked: DigestPart) -> Digest:
    whole, end = await reader.digest(grant, workspace, asked.dataset, asked.day), asked.offset + asked.limit
    following = end if end < len(whole.items) else None
    return Digest(items=whole.items[asked.offset : end], next_offset=following, earlier=whole.earlier)


def digest_routes(reader: Reader, writer: Writer, problems: dict[int | str, dict[str, Any]]) -> APIRouter:
    router = APIRouter(responses=problems)

    @router.get("/workspaces/{workspace:path}/digest")
    async def get_digest(request: Request, workspace: str, asked: Annotated[DigestPart, Query()]) -> Digest:
        """List what is new and what has changed for a workspace, by interest."""
        return await part_of(reader, request.scope[GRANT], workspace, asked)

    @router.get(
        "/workspaces/{workspace:path}/feed.atom", response_class=Response, responses={200: {"content": {_ATOM: {}}}}
    )
    async def get_digest_feed(request: Request, workspace: str, dataset: Dataset = None) -> Response:
        """The items of a workspace's latest digests, as an Atom feed."""
        digest = await reader.digest(request.scope[GRANT], workspace, dataset, digests=atom.DIGESTS)
        chosen = {"dataset": dataset} if dataset else {}

        def page_of(record: int) -> str:
            return str(request.url_for("get_document", id=record).include_query_params(**chosen))

        address = request.url_for("get_digest_feed", workspace=quote(workspace)).include_query_params(**chosen)
        written = await run_in_threadpool(atom.feed, digest, str(address), page_of)
        return Response(written, headers={"Cache-Control": "private, no-cache"}, media_type=f"{_ATOM}; charset=utf-8")

    @router.post("/workspaces/{workspace:path}/marks")
    async def mark_entry(request: Request, workspace: str, mark: EntryMark) -> briefing.Marked:
        """Mark an entry as relevant to a workspace or not. Any reader of that workspace may."""
        grant: Grant = request.scope[GRANT]
        grant.check_workspace(workspace)
        decide = partial(
            briefing.mark,
            workspace=workspace,
            doc=mark.id,
            relevant=mark.relevant,
            dataset=grant.dataset(mark.dataset),
            interest=mark.interest,
            by=grant.name[:LONGEST_CURATOR],
            seen=mark.version,
            only_shown=grant.workspaces is not None,
        )
        try:
            return await writer.call(decide)
        except NotFound:
            raise NoDocument from None

    return router

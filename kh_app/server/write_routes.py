"""The HTTP routes that change a hub. Each refuses a caller whose token does not name the source under `write`."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from kh_app.server import uploads
from kh_app.server.gate import GRANT
from kh_app.server.messages import Dataset
from kh_app.server.writer import Writer
from kh_core.hub.hub import SourceRef
from kh_core.operations.pushing import Deleted, Put, Refused

_UPLOADS_AT_ONCE = 8  # each is held in memory
_STATUSES = {"invalid": 422, "too_large": 413, "forbidden": 403, "withdrawn": 409}


class Page(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str
    workspaces: list[str] = Field([], description="Added to the source's. A known URL gains them.")


class Started(BaseModel):
    source: str
    dataset: str


class Links(BaseModel):
    id: int
    workspaces: list[str] = Field(description="Those of the record's that the caller may see.")


def write_routes(writer: Writer, problems: dict[int | str, dict[str, Any]]) -> APIRouter:
    router, room = APIRouter(responses=problems), asyncio.Semaphore(_UPLOADS_AT_ONCE)

    async def writable(request: Request, source: str, dataset: Dataset = None) -> SourceRef:
        return await writer.source(request.scope[GRANT], source, dataset)

    ref_of = Depends(writable)

    @router.put("/sources/{source}/documents/{key:path}", openapi_extra=uploads.SCHEMA)
    async def put_document(request: Request, ref: Annotated[SourceRef, ref_of], key: str) -> Put:
        """Add or replace a document in a push source. It is safe once answered, and served after the next sync."""
        limit = await writer.size_limit(ref)
        async with room:
            return await writer.put(request.scope[GRANT], ref, await uploads.read(request, key, limit))

    @router.delete("/sources/{source}/documents/{key:path}")
    async def delete_document(request: Request, ref: Annotated[SourceRef, ref_of], key: str) -> Deleted:
        """Take a document out of a push source. An unknown key is no error."""
        return await writer.delete(request.scope[GRANT], ref, key)

    @router.post("/sources/{source}/urls")
    async def add_url(request: Request, ref: Annotated[SourceRef, ref_of], page: Page) -> Put:
        """Add a page to a push source, for the next sync to fetch."""
        return await writer.add_url(request.scope[GRANT], ref, page.url, page.workspaces)

    @router.post("/sources/{source}/sync", status_code=202)
    async def sync_source(ref: Annotated[SourceRef, ref_of]) -> Started:
        """Start a sync of a source of any kind, and answer without waiting for it."""
        writer.sync(ref)
        return Started(source=ref.name, dataset=ref.dataset)

    @router.put("/documents/{id}/workspaces/{workspace:path}")
    async def link(request: Request, id: int, workspace: str, dataset: Dataset = None) -> Links:
        """Put a record in a workspace, as `kh link` does."""
        return Links(**(await writer.set_link(request.scope[GRANT], id, dataset, workspace, True))._asdict())

    @router.delete("/documents/{id}/workspaces/{workspace:path}")
    async def unlink(request: Request, id: int, workspace: str, dataset: Dataset = None) -> Links:
        """Take a record out of a workspace, as `kh unlink` does."""
        return Links(**(await writer.set_link(request.scope[GRANT], id, dataset, workspace, False))._asdict())

    return router


async def refused(_: Request, error: Refused) -> JSONResponse:
    first = error.refusals[0]
    return JSONResponse({"detail": str(error), "cause": first.cause, "reason": first.reason}, _STATUSES[first.cause])

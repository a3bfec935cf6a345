"""The HTTP routes of a record's versions and of its correction."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from kh_app.server import uploads
from kh_app.server.gate import GRANT
from kh_app.server.messages import Comparison, Dataset, Difference, VersionList, checking
from kh_app.server.reader import Reader
from kh_app.server.writer import Writer
from kh_core.operations import correcting
from kh_core.operations.correcting import Corrected

_LONGEST_BODY = 32_000_000
_TOO_LONG = "A correction over HTTP takes 32 MB at most: use `kh correct`."


class Correction(BaseModel):
    """What is left out stays as it is served."""

    model_config = ConfigDict(extra="forbid")

    markdown: str | None = None
    title: str | None = None
    date: str | None = Field(None, description="In ISO 8601.")


_SCHEMA = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": Correction.model_json_schema()}}}
}


def history_routes(reader: Reader, writer: Writer, problems: dict[int | str, dict[str, Any]]) -> APIRouter:
    router = APIRouter(responses=problems)

    @router.get("/documents/{id}/versions")
    async def list_versions(request: Request, id: int, dataset: Dataset = None) -> VersionList:
        """List the versions of a record that the caller may read, oldest first."""
        return await reader.versions(request.scope[GRANT], id, dataset)

    @router.get("/documents/{id}/diff")
    async def diff_versions(request: Request, id: int, asked: Annotated[Comparison, Query()]) -> Difference:
        """Show what changed between two versions of a record."""
        return await reader.difference(request.scope[GRANT], id, asked)

    @router.put("/documents/{id}/correction", openapi_extra=_SCHEMA)
    async def correct(request: Request, id: int, dataset: Dataset = None) -> Corrected:
        """Serve this Markdown, title or date in place of a record's own, as `kh correct` does."""
        grant = request.scope[GRANT]
        found = await writer.to_curate(grant, id, dataset, "Correcting")  # before the body is read
        with checking():
            given = await uploads.json_of(request, Correction, _LONGEST_BODY, _TOO_LONG)
        return await writer.call(lambda hub: correcting.correct(hub, found, **dict(given), by=grant.name))

    @router.delete("/documents/{id}/correction")
    async def undo_correction(request: Request, id: int, dataset: Dataset = None) -> Corrected:
        """Serve what a record's original gives again, as `kh correct --undo` does."""
        found = await writer.to_curate(grant := request.scope[GRANT], id, dataset, "Correcting")
        return await writer.call(lambda hub: correcting.undo(hub, found, by=grant.name))

    return router

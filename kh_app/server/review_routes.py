"""The HTTP routes of reviews. Even the list is a curator's and no reader's, so neither is a GET."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from kh_app.server.gate import GRANT
from kh_app.server.messages import Asked, Dataset
from kh_app.server.tokens import Grant
from kh_app.server.writer import Writer
from kh_core.operations import reviews
from kh_core.reviews.overdue import STATES

_Seen = Annotated[int | None, Query(description="From the list. The mark is refused if the text has changed since.")]


class DueListing(Asked):
    state: str = Field("overdue", description=f"One of {', '.join(STATES)}.")
    owner: str | None = Field(None, description="Only this owner's. An empty name gives those that have none.")
    source: str | None = None
    limit: int | None = Field(None, description="By default, all.")


class DueRecord(BaseModel):
    id: int
    key: str
    source: str
    owner: str | None
    due: date | None
    state: str
    expires: date | None
    problem: str | None
    seen: int


class DueList(BaseModel):
    records: list[DueRecord]


def review_routes(writer: Writer, problems: dict[int | str, dict[str, Any]]) -> APIRouter:
    router = APIRouter(responses=problems)

    @router.post("/reviews/list")
    async def list_reviews(request: Request, asked: DueListing) -> DueList:
        """List the records that are overdue for review, or in another state, as `kh review` does."""
        grant: Grant = request.scope[GRANT]
        grant.check_curator("Reviewing")
        chosen: dict[str, Any] = asked.model_dump() | {"dataset": grant.dataset(asked.dataset)}
        return await writer.call(
            lambda hub: DueList.model_validate({"records": reviews.listing(hub, **chosen)}, from_attributes=True)
        )

    @router.post("/documents/{id}/review")
    async def mark_reviewed(request: Request, id: int, seen: _Seen = None, dataset: Dataset = None) -> reviews.Reviewed:
        """Mark a record as reviewed, as `kh review done` does."""
        found = await writer.to_curate(grant := request.scope[GRANT], id, dataset, "Reviewing")
        return await writer.call(lambda hub: reviews.mark_reviewed(hub, id, found.dataset, by=grant.name, seen=seen))

    return router

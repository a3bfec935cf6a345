"""The HTTP routes, with MCP's among them."""

from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from mcp.server.transport_security import TransportSecuritySettings
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from kh_app.server.agents.protocol import build_server
from kh_app.server.digests import digest_routes
from kh_app.server.docs import add_docs
from kh_app.server.examples import add_schema
from kh_app.server.gate import GRANT, Bearers, Gate
from kh_app.server.history_routes import history_routes
from kh_app.server.identity.groups import CatalogMap
from kh_app.server.messages import (
    Answers,
    AnswerSearch,
    Catchup,
    ChangeList,
    Dataset,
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
    Problem,
    Record,
    Resolution,
    Search,
    SourceList,
    WorkspaceList,
    sentences,
)
from kh_app.server.metrics import add_metrics
from kh_app.server.reader import NoDocument, Reader
from kh_app.server.review_routes import review_routes
from kh_app.server.tokens import Forbidden, Grant
from kh_app.server.write_routes import refused, write_routes
from kh_app.server.writer import Writer
from kh_core.base.errors import HubError, Outdated, UsageError
from kh_core.digests.reading import NoDigest
from kh_core.operations.pushing import Refused

MAX_BODY_BYTES = 64 * 1024
_STATUSES: dict[type[Exception], int] = {UsageError: 422, Forbidden: 403, NoDocument: 404, NoDigest: 404, Outdated: 409}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused."},
    503: {"model": Problem, "description": "The hub cannot answer at present."},
}


def build_api(reader: Reader, writer: Writer, access: Bearers | Grant, groups: CatalogMap) -> FastAPI:
    tools = build_server(reader, lambda request: request.scope[GRANT])
    mcp = tools.streamable_http_app(
        stateless_http=True,  # so no session outlives its token, and any replica can answer
        json_response=True,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # the gate does it
    )
    api = FastAPI(
        title="Knowledge Hub",
        summary="Search a curated corpus, read its documents and check citations.",
        version=version("knowledge-hub"),
        docs_url=None,  # FastAPI's own two pages load their scripts from another host
        redoc_url=None,
        openapi_url=None,  # its examples depend on the hub
        lifespan=lambda _: tools.session_manager.run(),
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HubError: _expected, Refused: refused, RequestValidationError: _invalid},
    )
    _add_routes(api.router, reader)
    api.include_router(history_routes(reader, writer, _PROBLEMS))
    api.include_router(review_routes(writer, _PROBLEMS))
    api.include_router(write_routes(writer, _PROBLEMS))
    api.include_router(digest_routes(reader, writer, _PROBLEMS))
    api.add_route("/mcp", mcp, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]
    api.add_middleware(_limiting_bodies)
    api.add_middleware(Gate, access=access, groups=groups)
    add_docs(api)
    add_metrics(api, reader)
    add_schema(api, reader)
    schema = api.openapi()
    if isinstance(access, Bearers):
        if access.sign_in:
            access.sign_in.add_routes(api)
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return api


def _limiting_bodies(app: ASGIApp) -> ASGIApp:
    """A PUT route that reads a body keeps to a limit of its own."""
    limited = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
    return lambda scope, receive, send: (app if scope.get("method") == "PUT" else limited)(scope, receive, send)


def _add_routes(router: APIRouter, reader: Reader) -> None:
    @router.post("/search", responses=_PROBLEMS)
    async def search(request: Request, asked: Search) -> Hits:
        """Find the passages that best answer a query."""
        return await reader.search(request.scope[GRANT], asked)

    @router.get("/search", responses=_PROBLEMS)
    async def search_by_url(request: Request, asked: Annotated[Search, Query()]) -> Hits:
        """The same search. A proxy may log its URL, and so the query."""
        return await reader.search(request.scope[GRANT], asked)

    @router.post("/feedback", responses=_PROBLEMS)
    async def give_feedback(request: Request, mark: Mark) -> Feedback:
        """Mark a hit as useful or wrong, where the dataset keeps a search log."""
        return await reader.feedback(request.scope[GRANT], mark)

    @router.post("/answers/search", responses=_PROBLEMS)
    async def search_answers(request: Request, asked: AnswerSearch) -> Answers:
        """Find the approved answers that ask the same thing, with related ones, and passages if there is none."""
        return await reader.answers(request.scope[GRANT], asked)

    @router.get("/answers/search", responses=_PROBLEMS)
    async def search_answers_by_url(request: Request, asked: Annotated[AnswerSearch, Query()]) -> Answers:
        """The same search. A proxy may log its URL, and so the question."""
        return await reader.answers(request.scope[GRANT], asked)

    @router.get("/documents/{id}", responses=_PROBLEMS)
    async def get_document(request: Request, id: int, part: Annotated[Part, Query()]) -> Record:
        """Read a record's Markdown, a part of it or an earlier version, with the copies that the caller may see."""
        return await reader.document(request.scope[GRANT], id, part)

    @router.get("/documents/{id}/outline", responses=_PROBLEMS)
    async def get_outline(request: Request, id: int, dataset: Dataset = None) -> Outline:
        """List a record's headings, each with the `section` that reads it alone."""
        return await reader.outline(request.scope[GRANT], id, dataset)

    @router.get("/citations/{citation}", responses=_PROBLEMS, response_model_exclude_unset=True)
    async def resolve_citation(request: Request, citation: str, dataset: Dataset = None) -> Resolution:
        """Say whether a cited passage is found, has changed or is gone."""
        return await reader.resolve(request.scope[GRANT], citation, dataset)

    @router.get("/sources", responses=_PROBLEMS)
    async def list_sources(request: Request, dataset: Dataset = None) -> SourceList:
        """List the sources that hold documents which the caller may see."""
        return await reader.sources(request.scope[GRANT], dataset)

    @router.get("/workspaces", responses=_PROBLEMS)
    async def list_workspaces(request: Request, dataset: Dataset = None) -> WorkspaceList:
        """List the caller's workspaces that hold documents."""
        return await reader.workspaces(request.scope[GRANT], dataset)

    @router.get("/fields", responses=_PROBLEMS)
    async def list_fields(request: Request, dataset: Dataset = None) -> FieldList:
        """List the metadata fields that `where` can filter on, with their common values."""
        return await reader.fields(request.scope[GRANT], dataset)

    @router.get("/entities", responses=_PROBLEMS)
    async def list_entities(request: Request, asked: Annotated[EntityListing, Query()]) -> EntityList:
        """List the people, organisations and other entities that the caller's documents name."""
        return await reader.entities(request.scope[GRANT], asked)

    @router.get("/documents", responses=_PROBLEMS)
    async def list_documents(request: Request, asked: Annotated[Listing, Query()]) -> DocumentList:
        """List the documents that pass a search's filters, a page at a time."""
        return await reader.documents(request.scope[GRANT], asked)

    @router.get("/changes", responses=_PROBLEMS)
    async def list_changes(request: Request, asked: Annotated[Catchup, Query()]) -> ChangeList:
        """List the numbers of the records that were added, changed or removed since a cursor."""
        return await reader.changes(request.scope[GRANT], asked)

    @router.get("/health", responses={503: _PROBLEMS[503]}, openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        """Say whether both servers can answer. It needs no token, so it gives no reason."""
        if not await reader.is_ready():
            raise HubError("The hub is not ready.")
        return {"status": "ok"}


async def _expected(_: Request, error: HubError) -> JSONResponse:
    status = _STATUSES.get(type(error), 503)
    return JSONResponse({"detail": str(error)}, status, {"Retry-After": "1"} if status == 503 else None)


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    return JSONResponse({"detail": sentences((each["loc"][1:], each["msg"]) for each in error.errors())}, 422)

"""From the body of a PUT to a document: JSON that holds its text, or else a file's own bytes."""

import asyncio
from codecs import BOM_UTF8
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, Json
from starlette.requests import ClientDisconnect

from kh_app.server.messages import checking
from kh_core.base.document import Document
from kh_core.base.errors import UsageError

Model = TypeVar("Model", bound=BaseModel)

_UPLOAD_SECONDS = 300
_LABEL_BYTES = 128 * 1024
_TOO_LARGE = "The document is over the source's `max_document_mb`: split it."
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


class _Labels(BaseModel):
    # A misspelt `workspaces` must not pass in silence.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    title: str | None = None
    date: str | None = Field(None, description="A date or a time, in ISO 8601.")
    url: str | None = None
    workspaces: list[str] = Field([], description="Added to the source's.")
    version: str | None = None


class _Text(_Labels):
    text: str = Field(description="Markdown, or plain text.")
    metadata: dict[str, Any] = {}


class _File(_Labels):
    name: str | None = Field(None, description="A file name that tells the format, where the key does not.")
    metadata: Json[dict[str, Any]] = {}


SCHEMA = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": _Text.model_json_schema()},
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        },
    },
    "parameters": [
        {"name": name, "in": "query", "description": "Only with a file's bytes.", "schema": schema}
        for name, schema in _File.model_json_schema()["properties"].items()
    ],
}


async def read(request: Request, key: str, limit: int) -> Document:
    """Reads a document of up to `limit` bytes. A file's labels are in the query string."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    asked = request.query_params
    labels = {name: asked.getlist(name) if name == "workspaces" else asked[name] for name in asked if name != "dataset"}
    if kind in _FORMS:
        raise HTTPException(415, "Send a document as application/json, or a file as application/octet-stream.")
    with checking():
        if kind != "application/json":
            return Document(key, **dict(_File.model_validate(labels)), data=await _body_of(request, limit))
        if labels:
            raise UsageError("With a JSON body, only `dataset` goes in the URL: move the other fields to the body.")
        # JSON may take six bytes for a character of two. The text itself is held to the limit once it is read.
        return Document(key, **dict(await json_of(request, _Text, 3 * limit + _LABEL_BYTES)))


async def json_of(request: Request, model: type[Model], limit: int, refusal: str = _TOO_LARGE) -> Model:
    """It may open with a byte order mark, as the bodies that FastAPI reads may."""
    return model.model_validate_json((await _body_of(request, limit, refusal)).removeprefix(BOM_UTF8))


async def _body_of(request: Request, limit: int, refusal: str = _TOO_LARGE) -> bytes:
    too_large = HTTPException(413, refusal)
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for block in request.stream():
                body += block
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The document did not arrive whole within {_UPLOAD_SECONDS} seconds.") from None
    return bytes(body)

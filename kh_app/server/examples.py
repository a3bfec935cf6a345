"""Puts the OpenAPI schema right, so that each call works as /docs offers it.

Swagger UI makes up a value for whatever has no example, and for an optional parameter whose type has alternatives.
"""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from kh_app.server.gate import GRANT
from kh_app.server.messages import Listing
from kh_app.server.reader import Reader
from kh_app.server.tokens import Grant
from kh_core.base.errors import HubError
from kh_core.digests.reading import NoDigest

_QUESTION = "How many days of holiday do I get?"
_CITATION = "1-0-612-9f2c41d07be3"
_PARAMETERS = {
    "query": _QUESTION,
    "id": 1,
    "old": 1,
    "new": 1,
    "citation": _CITATION,
    "source": "inbox",
    "key": "example.md",
    "workspace": "example",
}
"""A value for each parameter that must be given, by its name."""
_WORKSPACES_TRIED = 20
_SEARCH: dict[str, object] = {"query": _QUESTION, "k": 5}
_BODIES: dict[str, dict[str, object]] = {
    "search": _SEARCH,
    "search_answers": _SEARCH,
    "give_feedback": {"citation": _CITATION, "useful": True, "query": _QUESTION},
    "put_document": {"text": "# Example\n\nThis document was put from /docs.", "title": "Example"},
    "correct": {"title": "A corrected title"},
    "list_reviews": {"state": "overdue"},
    "mark_entry": {"id": 1, "relevant": True},
    "add_url": {"url": "https://example.org/"},
}


def add_schema(api: FastAPI, reader: Reader) -> None:
    @api.get("/openapi.json", include_in_schema=False)
    async def schema(request: Request) -> JSONResponse:
        # Behind tokens this path stays open, and names nothing of the hub's to a caller who has none.
        grant = request.scope.get(GRANT)
        own = await _own_values(reader, grant) if grant else {}
        return JSONResponse(with_examples(api.openapi(), own), headers={"Cache-Control": "no-store"})


async def _own_values(reader: Reader, grant: Grant) -> dict[str, object]:
    """Values that name something which this caller can read, as far as the hub has it and can answer."""
    values: dict[str, object] = {"source": grant.write[0]} if grant.write else {}
    datasets = grant.datasets or reader.datasets
    dataset = datasets[0] if len(datasets) > 1 and "default" not in datasets else None
    if dataset:
        values["dataset"] = dataset
    with suppress(HubError):
        listing = Listing.model_validate({"dataset": dataset, "limit": 1})
        for document in (await reader.documents(grant, listing)).documents:
            values["id"] = document.id
            for latest in (await reader.versions(grant, document.id, dataset)).versions[-1:]:
                values |= {"old": latest.version, "new": latest.version}
        for workspace in (await reader.workspaces(grant, dataset)).workspaces[:_WORKSPACES_TRIED]:
            values.setdefault("workspace", workspace.name)
            with suppress(NoDigest):
                await reader.digest(grant, workspace.name, dataset)
                return values | {"workspace": workspace.name}
    return values


def with_examples(schema: dict[str, Any], own: dict[str, object]) -> dict[str, Any]:
    """`own` takes the place of the made-up values. Its `dataset` is one that every call must name."""
    schema, values = deepcopy(schema), _PARAMETERS | own
    dataset = {"dataset": own["dataset"]} if "dataset" in own else {}
    for operation in (operation for methods in schema["paths"].values() for operation in methods.values()):
        parameters = operation.get("parameters", [])
        for parameter in parameters:
            parameter["schema"] = _as_in_a_url(parameter["schema"])
            if parameter["name"] in (values if parameter.get("required") else dataset):
                parameter["example"] = values[parameter["name"]]
        parameters.sort(key=lambda parameter: not parameter.get("required"))
        if example := _BODIES.get(operation["operationId"]):
            is_in_the_url = any(parameter["name"] == "dataset" for parameter in parameters)
            content = operation["requestBody"]["content"]["application/json"]
            example = {name: own.get(name, value) for name, value in example.items()}
            content["example"] = example if is_in_the_url else example | dataset
    return schema


def _as_in_a_url(schema: dict[str, Any]) -> dict[str, Any]:
    """A URL has no null, and holds an object as JSON text. Swagger UI would take a media type to mean a file."""
    schema = {name: value for name, value in schema.items() if name != "default" or value not in ([], {})}
    forms = [form for form in schema.pop("anyOf", ()) if form.get("type") != "null"]
    schema |= forms[0] if len(forms) == 1 else {"anyOf": forms} if forms else {}
    if schema.get("type") == "object" or "contentMediaType" in schema:
        return {"type": "string", "description": f"A JSON object. {schema.get('description', '')}".strip()}
    return schema

"""Puts the OpenAPI schema right, so that each call works as /docs offers it.

Swagger UI makes up a value for whatever has no example, and for an optional parameter whose type has alternatives.
"""

from typing import Any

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
_SEARCH = {"query": _QUESTION, "k": 5}
_BODIES = {
    "search": _SEARCH,
    "search_answers": _SEARCH,
    "give_feedback": {"citation": _CITATION, "useful": True, "query": _QUESTION},
    "put_document": {"text": "# Example\n\nThis document was put from /docs.", "title": "Example"},
    "correct": {"title": "A corrected title"},
    "mark_entry": {"id": 1, "relevant": True},
    "add_url": {"url": "https://example.org/"},
}


def add_examples(schema: dict[str, Any]) -> None:
    for operation in (operation for methods in schema["paths"].values() for operation in methods.values()):
        for parameter in operation.get("parameters", ()):
            parameter["schema"] = _as_in_a_url(parameter["schema"])
            if parameter.get("required") and parameter["name"] in _PARAMETERS:
                parameter["example"] = _PARAMETERS[parameter["name"]]
        operation.get("parameters", []).sort(key=lambda parameter: not parameter.get("required"))
        if example := _BODIES.get(operation["operationId"]):
            operation["requestBody"]["content"]["application/json"]["example"] = example


def _as_in_a_url(schema: dict[str, Any]) -> dict[str, Any]:
    """A URL has no null, and holds an object as JSON text. Swagger UI would take a media type to mean a file."""
    schema = {name: value for name, value in schema.items() if name != "default" or value not in ([], {})}
    forms = [form for form in schema.pop("anyOf", ()) if form.get("type") != "null"]
    schema |= forms[0] if len(forms) == 1 else {"anyOf": forms} if forms else {}
    if schema.get("type") == "object" or "contentMediaType" in schema:
        return {"type": "string", "description": f"A JSON object. {schema.get('description', '')}".strip()}
    return schema

"""Shortens what MCP sends, since an agent pays for every character that it reads."""

from typing import Any

from kh_app.server.messages import Search

Json = dict[str, Any]
_FOR_PROGRAMS = {"score", "similarity", "extraction_method", "classification", "entities"}
_NEAREST_HEADINGS = 2
_FILTERABLE = {"source", "workspaces", "metadata"}


def without_empty(reply: Json) -> Json:
    """Leaves out the empty fields of a reply's entries. A document's own metadata stays as it is."""

    def entry(fields: Json) -> Json:
        return {name: value for name, value in fields.items() if value or type(value) in (int, float)}

    return {
        name: [entry(each) if isinstance(each, dict) else each for each in value] if isinstance(value, list) else value
        for name, value in reply.items()
    }


def brief_hits(hits: list[Json], asked: Search) -> list[Json]:
    """Keeps what it takes to read, cite and read on from a passage, and whatever the search itself was about."""
    used = {name for name, value in asked if value is not None and value != "relevance"}
    unasked = _FOR_PROGRAMS | _FILTERABLE
    if used & {"sources", "workspaces", "where"}:
        unasked -= _FILTERABLE
    if used & {"content_type", "primary_domain", "primary_subtopic"}:
        unasked -= {"classification"}
    if "min_similarity" in used:
        unasked -= {"similarity"}
    is_about_dates = bool(used & {"since", "until", "order"})
    brief, described = [], set()
    for hit in hits:
        left_out = unasked | ({"url"} if hit["url"] == hit["key"] else set())
        if not is_about_dates and (hit["undated"] or hit["id"] in described):
            left_out |= {"date", "undated"}
        if hit["id"] in described:
            left_out |= {"title", "url"}
        described.add(hit["id"])
        kept = {name: value for name, value in hit.items() if name not in left_out}
        brief.append(kept | {"headings": _unseen_headings(hit)[-_NEAREST_HEADINGS:]})
    return brief


def _unseen_headings(hit: Json) -> list[str]:
    """Those that neither the document's title nor the passage itself shows."""
    shown = {hit["title"], *(line.strip("# ") for line in hit["text"].splitlines() if line.startswith("#"))}
    return [heading for heading in hit["headings"] if heading not in shown]


def plain_schema(schema: Any, entries_are_optional: bool = False) -> Any:
    """Drops the titles that only repeat a name. In a reply's schema, an entry may lack any field."""
    if isinstance(schema, list):
        return [plain_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if entries_are_optional:
        for entry in schema.get("$defs", {}).values():
            entry.pop("required", None)
    return {name: plain_schema(value) for name, value in schema.items() if name != "title" or isinstance(value, dict)}

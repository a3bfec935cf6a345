"""Holds requests and replies to the schemas that Microsoft and Atlassian publish.

No small package carries them, so they are read from the folder that SERVICE_SCHEMAS names, if it is set.
"""

import json
import os
import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

FOLDER = os.environ.get("SERVICE_SCHEMAS") and Path(os.environ["SERVICE_SCHEMAS"]).resolve()
_PRIMITIVES = {"String": str, "DateTimeOffset": str, "Boolean": bool, "Int32": int, "Int64": int}


@cache
def _graph():
    """Each type's members, by its name. A function is a member of the type that it is bound to."""
    schema = ElementTree.parse(FOLDER / "cleanMetadata.xml").find(".//{*}Schema[@Namespace='microsoft.graph']")
    types = {
        "": {each.get("Name"): f"Collection({each.get('EntityType')})" for each in schema.iterfind(".//{*}EntitySet")}
    }
    for each in (*schema.iterfind("{*}EntityType"), *schema.iterfind("{*}ComplexType")):
        members = {member.get("Name"): member.get("Type") for member in each if member.get("Type")}
        types[each.get("Name")] = members | {"@base": each.get("BaseType")}
    for each in schema.iterfind("{*}Function[@IsBound='true']"):
        bound, *parameters = each.iterfind("{*}Parameter")
        if members := types.get(_bare(bound.get("Type"))):
            members[each.get("Name")] = each.find("{*}ReturnType").get("Type")
            members |= {f"{each.get('Name')}?{parameter.get('Name')}": None for parameter in parameters}
    return types


def _bare(type_):
    return type_.rpartition("graph.")[2]


def _members(type_):
    own = _graph()[_bare(type_)]
    return (_members(own["@base"]) if own.get("@base") else {}) | own


def _item_of(type_):
    return type_[len("Collection(") : -1] if type_.startswith("Collection(") else None


def _conform(value, type_):
    if item := _item_of(type_):
        for each in value:
            _conform(each, item)
    elif type_.startswith("Edm."):
        assert isinstance(value, _PRIMITIVES[type_.removeprefix("Edm.")]), (value, type_)
    else:
        members = _members(value.get("@odata.type", type_))
        for name, part in value.items():
            if not name.startswith("@"):
                _conform(part, members[name])


def check_graph(request, reply):
    """Walks the path through the model, to the type that the reply must have."""
    owner = type_ = ""
    steps = re.sub(r":/.*", "", request.path).removeprefix("/v1.0/").split("/")  # a colon starts a site's own path
    for step in steps:
        owner, type_ = type_, _item_of(type_) or _members(type_)[step]
    item = _item_of(type_) or type_
    for name, value in request.query.items():
        if name in ("$select", "$filter"):
            # The members of a group are directory objects, of which we ask for a user's fields.
            fields = _members("user" if _bare(item) == "directoryObject" else item)
            assert set(value.split()[0].split(",")) <= fields.keys(), value
        else:
            assert name in ("$top", "$skiptoken") or f"{steps[-1]}?{name}" in _members(owner), name
    if reply is not None:
        _conform(reply["value"] if _item_of(type_) else reply, type_)


@cache
def _confluence(version):
    return json.loads((FOLDER / f"confluence-{version}.json").read_text())


def _resolved(schema, api):
    if "$ref" in schema:
        return _resolved(api["components"]["schemas"][schema["$ref"].rpartition("/")[2]], api)
    if "allOf" not in schema:
        return schema
    merged = {}
    for part in schema["allOf"]:
        for name, field in _resolved(part, api)["properties"].items():
            merged[name] = {"allOf": [merged[name], field]} if name in merged else field
    return {"type": "object", "properties": merged}


def _fit(value, schema, api):
    """Stricter than OpenAPI, which lets an object have fields that its schema does not name."""
    schema = _resolved(schema, api)
    if schema["type"] == "object":
        assert set(schema.get("required", ())) <= value.keys(), schema["required"]
        for name, part in value.items():
            _fit(part, schema["properties"][name], api)
    elif schema["type"] == "array":
        for part in value:
            _fit(part, schema["items"], api)
    else:
        assert isinstance(value, {"string": str, "integer": int}[schema["type"]]), value
        assert value in schema.get("enum", [value]) and value <= schema.get("maximum", value), value
        assert "pattern" not in schema or re.fullmatch(schema["pattern"], value), value


def check_confluence(request, reply):
    path = request.path.removeprefix("/wiki/api/v2")
    api = _confluence("v1" if path == request.path else "v2")
    ((given, method),) = (
        (found.groupdict(), methods["get"])
        for pattern, methods in api["paths"].items()
        if "get" in methods and (found := re.fullmatch(re.sub(r"{([\w-]+)}", _group, pattern), path))
    )
    parameters = {each["name"]: _resolved(each["schema"], api) for each in method["parameters"]}
    for name, text in (given | request.query).items():
        parse = {"integer": int, "array": lambda text: text.split(",")}.get(parameters[name]["type"], str)
        _fit(parse(text), parameters[name], api)
    if reply is None:
        assert "302" in method["responses"]
    else:
        _fit(reply, method["responses"]["200"]["content"]["application/json"]["schema"], api)


def _group(name):
    return f"(?P<{name[1].replace('-', '_')}>[^/]+)"

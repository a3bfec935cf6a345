"""A stand-in for Google Drive and the Directory API. Requests and replies are held to Google's published schemas."""

import hashlib
import io
import json
import re
import time
import zipfile
from functools import cache
from importlib.metadata import distribution

import jwt

from tests.support.services.server import Refusal, Tree, private_key

_TYPES = {"string": str, "boolean": bool, "integer": int}


@cache
def published(name):
    path = distribution("google-api-python-client").locate_file(f"googleapiclient/discovery_cache/documents/{name}")
    return json.loads(path.read_text())


def conform(value, schema, schemas):
    schema = schemas[schema["$ref"]] if "$ref" in schema else schema
    if schema["type"] == "object":
        for name, part in value.items():
            conform(part, schema["properties"][name], schemas)
    elif schema["type"] == "array":
        for part in value:
            conform(part, schema["items"], schemas)
    else:
        assert isinstance(value, _TYPES[schema["type"]]), value


def selected(value, tokens, schema, schemas):
    """What a `fields` parameter leaves of a reply. It may name only fields that the schema has."""
    schema = schemas[schema.get("items", schema)["$ref"]]
    if isinstance(value, list):
        return [selected(each, list(tokens), {"$ref": schema["id"]}, schemas) for each in value]
    kept = {}
    while tokens:
        name, inner = tokens.pop(0), []
        part = schema["properties"][name]
        while tokens and (tokens[0] == "(" if not inner else inner.count("(") > inner.count(")")):
            inner.append(tokens.pop(0))
        if name in value:
            kept[name] = selected(value[name], inner[1:-1], part, schemas) if inner else value[name]
    return kept


class Drive(Tree):
    routes = {  # noqa: RUF012
        "/token": "token",
        "/drive/v3/changes/startPageToken": "start",
        "/drive/v3/changes": "changes",
        "/drive/v3/files": "files",
        r"/drive/v3/files/(\w+)": "file",
        r"/drive/v3/files/(\w+)/export": "export",
        r"/drive/v3/files/(\w+)/permissions": "permissions",
        r"/admin/directory/v1/groups/([\w-]+)@example.org/members": "members",
    }
    prefix = ""

    @property
    def settings(self):
        key = {"client_email": "hub@example.org", "private_key": private_key()[1], "token_uri": f"{self.url}/token"}
        login = {"service_account": json.dumps(key), "admin": "admin@example.org"}
        return {
            "google_drive": f"{self.url}/drive/folders/top",
            "api_url": self.url,
            "directory_url": self.url,
            **login,
        }

    def claims(self, user):
        return {"email": f"{user.capitalize()}@example.org", "email_verified": True}

    def workspace(self, grant):
        return f"acl:{grant}@example.org"

    def checked(self, request, reply):
        if request.form:
            return reply
        api = published("drive.v3.json" if request.path.startswith("/drive") else "admin.directory_v1.json")
        (method,) = (
            method
            for resource in api["resources"].values()
            for method in resource.get("methods", {}).values()
            if method["httpMethod"] == "GET"
            and re.fullmatch(re.sub(r"{\w+}", "[^/]+", f"/{api['servicePath']}{method['path']}"), request.path)
        )
        parameters = api["parameters"] | method["parameters"]
        for name, value in request.query.items():
            assert value in parameters[name].get("enum", [value])
            assert "maximum" not in parameters[name] or int(value) <= int(parameters[name]["maximum"])
        assert all(n in request.query for n, p in parameters.items() if p.get("required") and p["location"] == "query")
        if isinstance(reply, bytes):
            return reply
        conform(reply, method["response"], api["schemas"])
        fields = re.findall(r"\w+|[()]", request.query.get("fields", ""))
        return selected(reply, fields, method["response"], api["schemas"]) if fields else reply

    def token(self, request):
        claims = jwt.decode(
            request.form["assertion"], private_key()[0].public_key(), ["RS256"], audience=self.url + "/token"
        )
        assert claims["scope"].endswith(".readonly")
        assert ("sub" in claims) == ("directory" in claims["scope"])
        return {"access_token": "granted", "expires_in": 3599}

    def described(self, node):
        kind = node.extra.get("kind", "folder" if node.data is None else None)
        said = {"id": node.id, "name": node.name, "version": str(node.version), "driveId": "top"}
        said |= {"trashed": not self.is_live(node), "mimeType": f"application/vnd.google-apps.{kind}"}
        if not kind:
            said |= {"mimeType": "text/plain", "md5Checksum": hashlib.md5(node.data).hexdigest()}
            said["size"] = str(len(node.data))
        said |= {"parents": [node.parent]} if node.parent else {}
        return said | {"webViewLink": f"https://example.org/{node.id}", "modifiedTime": self.DATE}

    def listed(self, request, name, values, described):
        values, following = self.page(values, request.query.get("pageToken"))
        return {name: list(map(described, values))} | ({"nextPageToken": following} if following else {})

    def start(self, request):
        assert request.query["driveId"] == "top"
        return {"startPageToken": str(len(self.log))}

    def changes(self, request):
        assert (request.query["driveId"], request.query["includeItemsFromAllDrives"]) == ("top", "true")
        if int(request.query["pageToken"]) < self.oldest:
            raise Refusal(400, {"error": {"errors": [{"reason": "invalid"}]}})
        page = self.listed(request, "changes", self.log, self.logged)
        return page if "nextPageToken" in page else page | {"newStartPageToken": str(len(self.log))}

    def logged(self, id_):
        if id_ == "top":
            return {"changeType": "drive", "driveId": id_}
        if self.nodes[id_].is_deleted and self.nodes[id_].data is not None:
            return {"fileId": id_, "removed": True}
        return {"fileId": id_, "removed": False, "file": self.described(self.nodes[id_])}

    def files(self, request):
        (folder,) = re.fullmatch(r"'(\w+)' in parents and trashed = false", request.query["q"]).groups()
        return self.listed(request, "files", self.below(folder), self.described)

    def file(self, request, id_):
        assert request.query["supportsAllDrives"] == "true"
        return self.blob(id_) if request.query.get("alt") == "media" else self.described(self.live(id_))

    def export(self, request, id_):
        """As at Google, no two exports have the same bytes."""
        assert self.nodes[id_].extra["kind"] in request.query["mimeType"]
        with zipfile.ZipFile(file := io.BytesIO(self.blob(id_)), "a") as archive:
            archive.comment = str(time.time_ns()).encode()
        return file.getvalue()

    def permissions(self, request, id_):
        return self.listed(request, "permissions", self.grants(self.live(id_)), self.permission)

    def permission(self, grant):
        if isinstance(grant, dict):
            return grant
        kind, _, name = grant.partition(":")
        return {"type": kind, "role": "reader"} | ({"emailAddress": f"{name}@example.org"} if name else {})

    def members(self, request, group):
        assert request.query["includeDerivedMembership"] == "true"
        return self.listed(
            request, "members", self.users_in(group), lambda n: {"type": "USER", "email": f"{n}@example.org"}
        )

"""A shared drive or a folder of Google Drive, through the changes API."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from kh_core.base.change_log import CursorExpired, Removed
from kh_core.base.errors import DocumentError, UsageError
from kh_core.base.principals import DOMAIN, GROUP, USER, named
from kh_core.catalog.sources.services import GoogleDriveSource
from kh_core.convert.registry import FORMATS
from kh_core.sources.services.api import Api, Json, Token, needing, signing_key
from kh_core.sources.services.items import Access, NotUnderstood, access_of
from kh_core.sources.services.tree import TOP, Node, TreeReader
from kh_core.web.fetch.errors import FetchError

if TYPE_CHECKING:
    from kh_core.web.fetch.connections import Answer

_SCOPES, _NATIVE = "https://www.googleapis.com/auth/", "application/vnd.google-apps."
_DRIVE_SCOPE, _GROUP_SCOPE = "drive.readonly", "admin.directory.group.member.readonly"
_EXPORTS = {"document": "docx", "spreadsheet": "xlsx", "presentation": "pptx"}
_FILE = "id,name,mimeType,parents,trashed,version,md5Checksum,size,webViewLink,modifiedTime,driveId"
_PERMISSION = "type,role,emailAddress,domain,allowFileDiscovery,deleted,view,expirationTime"
_ROLES = ("owner", "organizer", "fileOrganizer", "writer", "commenter", "reader")
_ALL_DRIVES = {"supportsAllDrives": "true"}


class GoogleDriveReader(TreeReader):
    source: GoogleDriveSource

    def _login(self, scope: str, user: str | None) -> tuple[str, dict[str, str]]:
        import jwt

        now = int(time.time())
        try:
            key = json.loads(self.secret_file("service_account", "{"))
            claims = {"iss": key["client_email"], "aud": key["token_uri"], "scope": _SCOPES + scope}
            claims |= {"iat": now, "exp": now + 3600} | ({"sub": user} if user else {})
            assertion = jwt.encode(claims, signing_key(key["private_key"]), "RS256")
        except (ValueError, LookupError, TypeError, jwt.PyJWTError):
            raise UsageError(f"The `service_account` of source {self.ref.name} is not a key in JSON.") from None
        return key["token_uri"], {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}

    @cached_property
    def _drive(self) -> Api:
        token = Token(self.client, partial(self._login, _DRIVE_SCOPE, self.source.user))
        return Api(self.client, f"{self.source.api_url.rstrip('/')}/drive/v3", token, _is_throttled)

    @cached_property
    def _directory(self) -> Api:
        token = Token(self.client, partial(self._login, _GROUP_SCOPE, self.source.admin or self.source.user))
        return Api(self.client, f"{self.source.directory_url.rstrip('/')}/admin/directory/v1", token, _is_throttled)

    @cached_property
    def _root(self) -> Json:
        with needing(f"the scope {_DRIVE_SCOPE}, and the folder shared with it"):
            root = self._file(self.address.path.rstrip("/").rpartition("/")[2])
        if root.get("trashed"):
            raise DocumentError("its folder is in the bin")
        return root

    @property
    def _within(self) -> Json:
        """A shared drive has a log of its own."""
        return _ALL_DRIVES | ({"driveId": self._root["driveId"]} if "driveId" in self._root else {})

    def _file(self, id_: str) -> Json:
        return self._drive.get(f"/files/{id_}", _ALL_DRIVES | {"fields": _FILE})

    def log(self, position: Any) -> tuple[Iterable[Node | Removed], Any]:
        nodes = [self._read(self._root)]
        if position is None:  # taken first, so that what changes during the walk is in the next poll
            position = self._drive.get("/changes/startPageToken", self._within)["startPageToken"]
            return [*nodes, *self.walk([self._root["id"]])], position
        query = self._within | {"pageToken": position, "pageSize": 1000, "includeItemsFromAllDrives": "true"}
        query["fields"] = f"nextPageToken,newStartPageToken,changes(fileId,removed,file({_FILE}))"
        try:
            for page in _pages(self._drive, "/changes", query):
                for change in page["changes"]:
                    if change.get("fileId", self._root["id"]) != self._root["id"]:
                        nodes.append(self._read(change["file"]) if "file" in change else Removed(change["fileId"]))
        except FetchError as error:
            if error.status in (400, 404, 410):
                raise CursorExpired from None
            raise
        return nodes, page["newStartPageToken"]

    def _read(self, file: Json) -> Node | Removed:
        if file.get("trashed"):
            return Removed(file["id"])
        if file["id"] == self._root["id"]:
            return Node(file["id"], TOP, "", True)
        kind = file["mimeType"].removeprefix(_NATIVE) if file["mimeType"].startswith(_NATIVE) else None
        export = _EXPORTS.get(kind or "")
        # Not the date, which an upload or a restored file brings with it.
        version = file.get("md5Checksum") or file["version"]
        return Node(
            file["id"], next(iter(file.get("parents", ())), None), file["name"] + (f".{export}" if export else ""),
            kind == "folder", version, 0 if export else int(file.get("size", 0)), file.get("webViewLink"),
            file.get("modifiedTime"), f"a Google {kind} has no text to export" if kind and not export else None, export,
        )  # fmt: skip

    def children(self, folder: str) -> Iterable[Node]:
        query = self._within | {"q": f"'{folder}' in parents and trashed = false", "includeItemsFromAllDrives": "true"}
        query |= {"corpora": "drive" if "driveId" in query else "user", "pageSize": 1000}
        for page in _pages(self._drive, "/files", query | {"fields": f"nextPageToken,incompleteSearch,files({_FILE})"}):
            if page.get("incompleteSearch"):
                raise DocumentError("Google did not search all of a folder", transient=True)
            yield from (node for node in map(self._read, page["files"]) if isinstance(node, Node))

    def node(self, id_: str) -> Node | Removed:
        return self._read(self._file(id_))

    def is_export(self, detail: str | None) -> bool:
        return detail is not None

    def download(self, id_: str, detail: str | None) -> bytes:
        if detail:
            return self._drive.content(f"/files/{id_}/export", {"mimeType": FORMATS[detail].media_types.split()[0]})
        return self._drive.content(f"/files/{id_}", _ALL_DRIVES | {"alt": "media"})

    def access(self, id_: str) -> Access:
        query = _ALL_DRIVES | {"pageSize": 100, "fields": f"nextPageToken,permissions({_PERMISSION})"}
        with needing("a role that may see who has access, such as Editor, or else set `permissions: off`"):
            pages = list(_pages(self._drive, f"/files/{id_}/permissions", query))
        return access_of((_readers(each), each.get("expirationTime")) for page in pages for each in page["permissions"])

    def members(self, group: str) -> set[str]:
        query = {"includeDerivedMembership": "true", "maxResults": 200}
        with needing(f"the scope {_GROUP_SCOPE}, and an `admin` who may read groups"):
            pages = list(_pages(self._directory, f"/groups/{quote(group, safe='@')}/members", query))
        users = [member for page in pages for member in page.get("members", ()) if member.get("type") == "USER"]
        return named(USER, *(user.get("email") for user in users if user.get("status") != "SUSPENDED"))

    def try_rights(self) -> str:
        self._drive.get("/changes/startPageToken", self._within)
        if self.mirrors:
            self.try_permissions(self._root["id"])
        return f"Its folder can be read{', with its permissions' if self.mirrors else ''}."


def _is_throttled(answer: "Answer") -> bool:
    """Google may say so with a 403, which would otherwise pass for a lost right."""
    return answer.status == 403 and bool(re.search(rb"(?:[rR]ate|daily)LimitExceeded|quotaExceeded", answer.body))


def _pages(api: Api, path: str, query: Json) -> Iterator[Json]:
    yield (page := api.get(path, query))
    while token := page.get("nextPageToken"):
        yield (page := api.get(path, query | {"pageToken": token}))


def _readers(permission: Json) -> set[str]:
    """A link lets in only those who have it, and a view shows less than the file, so neither grants anything."""
    kind = permission["type"]
    if kind == "anyone" or permission.get("deleted") or permission.get("view"):
        return set()
    if permission["role"] not in _ROLES:
        raise NotUnderstood("an unknown role")
    if kind == "domain":
        return named(DOMAIN, permission["domain"]) if permission.get("allowFileDiscovery") else set()
    if kind not in ("user", "group"):
        raise NotUnderstood("an unknown kind of grantee")
    return named(USER if kind == "user" else GROUP, permission["emailAddress"])

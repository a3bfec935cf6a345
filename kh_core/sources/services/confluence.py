"""A space of Confluence Cloud. It has no change log, so each poll lists it and compares versions."""

import base64
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from kh_core.base.errors import DocumentError
from kh_core.base.keys import slot_key
from kh_core.catalog.sources.services import ConfluenceSource
from kh_core.convert.metadata import parse_date
from kh_core.db.knowledge import services as sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.sources.services.api import AT_ONCE, Api, Json, needing
from kh_core.sources.services.confluence_pages import as_html
from kh_core.sources.services.items import Access, Item, path_of
from kh_core.sources.services.reader import Change, ServiceReader
from kh_core.web.fetch.errors import FetchError

_VIEW = "the right to view the space"
_RESTRICTED, _UNREAD = "is restricted", "has restrictions that cannot be read"
_UNKNOWN = "unknown user"


class Place(NamedTuple):
    """Where a page or a folder lies, and what that means for its readers."""

    line: list[Json]
    """From the top of the space down to the page."""
    closed: str | None
    """Why it is not, or may not be, for all who may view the space."""
    is_restricted: bool


class ConfluenceReader(ServiceReader):
    source: ConfluenceSource
    has_restrictions = True
    inspects_at_once = AT_ONCE

    @cached_property
    def _wiki(self) -> str:
        return self.source.confluence.rpartition("/spaces/")[0]

    @cached_property
    def _api(self) -> Api:
        login = base64.b64encode(f"{self.needed('user')}:{self.needed('token')}".encode()).decode()
        base = f"{self.source.api_url.rstrip('/')}/wiki" if self.source.api_url else self._wiki
        return Api(self.client, base, lambda: f"Basic {login}")

    def _all(self, path: str, **query: object) -> Iterator[Json]:
        page = self._api.get(f"/api/v2{path}", query | {"limit": 250})
        yield from page["results"]
        while link := page.get("_links", {}).get("next"):
            page = self._api.get(link.removeprefix("/wiki"))
            yield from page["results"]

    def _pages(self) -> Iterator[Json]:
        key = unquote(self.source.confluence.rpartition("/spaces/")[2].partition("/")[0])
        with needing(_VIEW):
            if not (spaces := list(self._all("/spaces", keys=key))):
                raise FetchError("the space is not found", status=404)
            yield from self._all(f"/spaces/{spaces[0]['id']}/pages", status="current")

    def changes(self, cursor: Any) -> Iterator[Change]:
        pages = {page["id"]: page for page in self._pages()}
        nodes, waiting = dict[str, Json | None](pages), list(pages.values())
        while waiting:  # folders and whiteboards may be parents, and may be restricted too
            if (parent := (child := waiting.pop()).get("parentId")) and parent not in nodes:
                nodes[parent] = found = self._parent(child)
                waiting += [found] if found else []
        files = dict(zip(pages, self.client.each(self._attachments, pages), strict=True))
        # Read last, so that nothing is listed which was added after its page was restricted.
        closed = dict(zip(nodes, self.client.each(self._closed, nodes), strict=True))
        places = {id_: _place(id_, nodes, closed) for id_ in pages}
        masks = {id_: "(restricted)" for id_ in nodes if closed[id_] == _RESTRICTED}
        masks |= dict.fromkeys(self._withdrawn(places), "(withdrawn)")  # as SQL's `unname_parents` writes it
        for id_, place in places.items():
            yield self._item(pages[id_], place, masks)
            if isinstance(attached := files[id_], DocumentError):  # other pages' restrictions must still take effect
                self.problems.append(f"The attachments of page {id_} cannot be listed: {attached}.")
            else:
                yield from (self._item(file, place, masks) for file in attached)
        unlisted = [id_ for id_ in pages if isinstance(files[id_], DocumentError)]
        self.unseen += self._attached_to(unlisted)
        self.barred += self._attached_to([id_ for id_ in unlisted if places[id_].closed])

    def _attachments(self, page: str) -> list[Json] | DocumentError:
        try:
            return list(self._all(f"/pages/{page}/attachments", status="current"))
        except DocumentError as error:
            return error

    def _attached_to(self, pages: list[str]) -> list[str]:
        """The stored keys of their attachments."""
        if self.is_offline or not pages:
            return []
        return sql.keys_naming.all(self.hub.knowledge, words=pages, **self.where)

    def _withdrawn(self, places: dict[str, Place]) -> list[str]:
        """The pages whose titles must be in no other document's path."""
        if self.is_offline:
            return []
        keys = {id_: slot_key(path_of(node["title"] for node in at.line) + ".html", id_) for id_, at in places.items()}
        pages = {mark(key): id_ for id_, key in keys.items() for mark in (self.key_mark, self.place_mark)}
        return [pages[mark] for mark in sources_sql.blocked.all(self.hub.knowledge, marks=list(pages))]

    def _parent(self, child: Json) -> Json | None:
        try:
            return self._api.get(f"/api/v2/{child.get('parentType') or 'page'}s/{child['parentId']}")
        except DocumentError:
            return None

    def _closed(self, id_: str) -> str | None:
        """A change of restrictions makes no new version, so they are read at every poll."""
        try:
            return _RESTRICTED if self._is_restricted(id_) else None
        except (DocumentError, TypeError):
            return _UNREAD

    def _is_restricted(self, id_: str) -> bool:
        query = {"expand": "restrictions.user,restrictions.group"}
        found = self._api.get(f"/rest/api/content/{id_}/restriction/byOperation/read", query)["restrictions"]
        return bool(found["user"]["results"] or found["group"]["results"])

    def _item(self, found: Json, place: Place, masks: dict[str, str]) -> Item:
        """A page, or an attachment of the page at this place. `masks` has what stands for some pages' titles."""
        is_page = found is place.line[-1]
        above, name = (place.line[:-1], f"{found['title']}.html") if is_page else (place.line, found["title"])
        path = path_of([*(node["title"] for node in above), name])
        shown = path_of([*(masks.get(node["id"]) or node["title"] for node in above), name])
        version, link = found["version"], found.get("_links", {}).get("webui")
        # A link needs no title, and an attachment's would outlive its page.
        url = link and self._wiki + re.sub(r"(/pages/\d+)/[^?]*", r"\1", link)
        return Item(
            found["id"], path, str(version["number"]), found.get("fileSize") or 0, url,
            parse_date(version.get("createdAt")), Access(hidden=place.closed),
            skipped=place.closed if place.is_restricted else None, detail=None if is_page else place.line[-1]["id"],
            shown_path=shown if shown != path else None, is_parent=is_page,
        )  # fmt: skip

    def version(self, id_: str, detail: str | None) -> str | None:
        return str(self._api.get(f"/api/v2/{'attachments' if detail else 'pages'}/{id_}")["version"]["number"])

    def download(self, id_: str, detail: str | None) -> bytes:
        if detail:
            return self._api.content(f"/rest/api/content/{detail}/child/attachment/{id_}/download")
        page = self._api.get(f"/api/v2/pages/{id_}", {"body-format": "storage"})
        return as_html(page["title"], page["body"]["storage"]["value"], self._name_of).encode(errors="replace")

    @cached_property
    def _name_of(self) -> Callable[[str], str]:
        return cache(self._ask_name)

    def _ask_name(self, account: str) -> str:
        """A page is worth reading without a name that is refused, but a passing error must not cost it one."""
        try:
            user = self._api.get("/rest/api/user", {"accountId": account}) if account else {}
        except FetchError as error:
            if error.status not in (400, 401, 403, 404):
                raise
            return _UNKNOWN
        return user.get("displayName") or user.get("publicName") or _UNKNOWN

    def try_rights(self) -> str:
        if page := next(self._pages(), None):
            with needing("the right to read pages' restrictions"):
                self._is_restricted(page["id"])
            with needing("the right to read attachments"):
                next(self._all(f"/pages/{page['id']}/attachments"), None)
        return "Its space can be read, with its restrictions."


def _place(page: str, nodes: dict[str, Json | None], closed: dict[str, str | None]) -> Place:
    """A reader must pass the restrictions of the page, and of everything above it."""
    line, reasons, id_ = list[Json](), dict[str, str](), page
    while id_:
        if state := closed[id_]:
            reasons.setdefault(
                state, f"the page {state}" if id_ == page else f"it lies under a page or folder that {state}"
            )
        if (node := nodes[id_]) is None or len(line) > len(nodes):
            reasons.setdefault(_UNREAD, "it lies under a page or folder that cannot be read")
            break
        line.append(node)
        id_ = node.get("parentId") or ""
    return Place(line[::-1], reasons.get(_RESTRICTED) or reasons.get(_UNREAD), _RESTRICTED in reasons)

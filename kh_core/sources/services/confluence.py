"""A space of Confluence Cloud. It has no change log, so each poll lists it and compares versions."""

import base64
import re
from collections.abc import Iterator
from functools import cached_property, partial
from html import escape
from typing import Any, NamedTuple
from urllib.parse import unquote

from kh_core.base.errors import DocumentError
from kh_core.catalog.sources.services import ConfluenceSource
from kh_core.convert.metadata import parse_date
from kh_core.db.knowledge import services as sql
from kh_core.sources.services.api import AT_ONCE, Api, Json, needing
from kh_core.sources.services.items import Access, Item, Note, path_of
from kh_core.sources.services.reader import Change, ServiceReader
from kh_core.web.fetch.errors import FetchError

_VIEW = "the right to view the space"
_AS_HTML = (
    (r'<ac:parameter ac:name="title">([^<]*)</ac:parameter>', r"<strong>\1</strong> "),
    (r"<ac:(parameter|task-id|task-uuid|placeholder|adf-attribute)\b[^>]*(?<!/)>.*?</ac:\1>", ""),
    (r'<ri:(?:page|attachment)\b[^>]*?ri:(?:content-title|filename)="([^"]*)"[^>]*>(?!<ac:[\w-]*link-body)', r"\1"),
    (r'<time\b[^>]*?datetime="([^"]*)"[^>]*>', r"\1"),
    (r"<ac:task-status>complete</ac:task-status>", "[x] "),
    (r"<ac:task-status>\w*</ac:task-status>", "[ ] "),
    (r"<(/?)ac:task-list\b[^>]*>", r"<\1ul>"),
    (r"<(/?)ac:task>", r"<\1li>"),
    (r"<(/?)ac:plain-text-body>", r"<\1pre>"),
    (r"</?(?:ac|ri):[^>]*>", ""),
)
"""From the storage format to HTML. A rendered page would hold the text of other pages, which may be restricted."""


class Place(NamedTuple):
    """Where a page or a folder lies, and what that means for its readers."""

    names: tuple[str, ...] = ()
    closed: str | None = None
    """Why it is not for all who may view the space."""


class ConfluenceReader(ServiceReader):
    source: ConfluenceSource
    hides_missing = True
    inspects_at_once = AT_ONCE
    _unlisted: list[bytes | None]
    """The locations of the attachments that could not be listed."""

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
        closed = dict(zip(nodes, self.client.each(self._closed, nodes), strict=True))
        places = {id_: _place(id_, nodes, closed) for id_ in pages}
        self._unlisted = []
        for items in self.client.each(partial(self._items, places), pages.values()):
            yield from items
        if self._unlisted and not self.is_offline:  # not all below those pages, which may include restricted ones
            self.unseen += sql.keys_at.all(self.hub.knowledge, locations=self._unlisted, **self.where)

    def _parent(self, child: Json) -> Json | None:
        try:
            return self._api.get(f"/api/v2/{child.get('parentType') or 'page'}s/{child['parentId']}")
        except FetchError:
            return None

    def _closed(self, id_: str) -> str | None:
        """A change of restrictions makes no new version, so they are read at every poll."""
        try:
            return "is restricted" if self._is_restricted(id_) else None
        except (DocumentError, LookupError, TypeError):
            return "has restrictions that cannot be read"

    def _is_restricted(self, id_: str) -> bool:
        query = {"expand": "restrictions.user,restrictions.group"}
        found = self._api.get(f"/rest/api/content/{id_}/restriction/byOperation/read", query)["restrictions"]
        return bool(found["user"]["results"] or found["group"]["results"])

    def _items(self, places: dict[str, Place], page: Json) -> list[Item]:
        """A page and its attachments."""
        place = places[page["id"]]
        item = self._item(page, f"{path_of(place.names)}.html")
        if place.closed:
            return [item._replace(skipped=place.closed, access=Access(hidden=place.closed))]
        try:
            files = list(self._all(f"/pages/{page['id']}/attachments", status="current"))
        except FetchError as error:  # the other pages' restrictions must still take effect
            self.problems.append(f"The attachments of {item.path} cannot be listed: {error}.")
            self._unlisted.append(Note(page["id"]).packed())
            files = []
        return [item, *(self._item(file, path_of([*place.names, file["title"]]), page["id"]) for file in files)]

    def _item(self, found: Json, path: str, page: str | None = None) -> Item:
        version, link = found["version"], found.get("_links", {}).get("webui")
        url, modified = link and self._wiki + link, parse_date(version.get("createdAt"))
        return Item(found["id"], path, str(version["number"]), found.get("fileSize") or 0, url, modified, detail=page)

    def download(self, id_: str, detail: str | None) -> bytes:
        if detail:
            return self._api.content(f"/rest/api/content/{detail}/child/attachment/{id_}/download")
        page = self._api.get(f"/api/v2/pages/{id_}", {"body-format": "storage"})
        return as_html(page["title"], page["body"]["storage"]["value"]).encode(errors="replace")

    def try_rights(self) -> str:
        if page := next(self._pages(), None):
            with needing("the right to read pages' restrictions"):
                self._is_restricted(page["id"])
        return "Its space can be read, with its restrictions."


def _place(page: str, nodes: dict[str, Json | None], closed: dict[str, str | None]) -> Place:
    """A reader must pass the restrictions of the page, and of everything above it."""
    names, reason, id_ = list[str](), closed[page] and f"the page {closed[page]}", page
    while id_:
        if (node := nodes[id_]) is None or len(names) > len(nodes):
            reason = reason or "it lies under a page or folder that cannot be read"
            break
        names.append(node["title"])
        reason = reason or (closed[id_] and f"it lies under a page or folder that {closed[id_]}")
        id_ = node.get("parentId") or ""
    return Place(tuple(names[::-1]), reason)


def as_html(title: str, storage: str) -> str:
    body = re.sub(r"<!\[CDATA\[(.*?)\]\]>", lambda data: escape(data[1]), storage, flags=re.DOTALL)
    for pattern, replacement in _AS_HTML:
        body = re.sub(pattern, replacement, body, flags=re.DOTALL)
    title = escape(title)
    return f'<html><head><meta charset="utf-8"><title>{title}</title></head><body><h1>{title}</h1>{body}</body></html>'

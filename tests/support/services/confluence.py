"""A stand-in for one space of Confluence Cloud. A node with `grants` is restricted."""

import base64
from types import SimpleNamespace
from urllib.parse import quote_plus

from tests.support.services import schemas
from tests.support.services.server import SECRET, Refusal, Tree

_TOP = "98000"


def _numbered(id_):
    return _TOP if id_ == "top" else id_


class Confluence(Tree):
    routes = {  # noqa: RUF012
        "/wiki/api/v2/spaces": "spaces",
        "/wiki/api/v2/spaces/7/pages": "pages",
        r"/wiki/api/v2/(page|folder|attachment)s/(\w+)": "one",
        r"/wiki/api/v2/pages/(\w+)/attachments": "attachments",
        r"/wiki/rest/api/content/(\w+)/restriction/byOperation/read": "restrictions",
        r"/wiki/rest/api/content/(\w+)/child/attachment/(\w+)/download": "download",
        "/wiki/rest/api/user": "user",
    }
    authorization = "Basic " + base64.b64encode(f"hub@example.org:{SECRET}".encode()).decode()

    def __init__(self):
        super().__init__()
        self.nodes["top"].grants = None

    def answer(self, request):
        """An id is a number here, so the top of the tree has one too."""
        request.asked, request.path = (
            request.path,
            request.path.replace(f"/{_TOP}/", "/top/").replace(f"s/{_TOP}", "s/top"),
        )
        return super().answer(request)

    def checked(self, request, reply):
        if schemas.FOLDER:
            schemas.check_confluence(SimpleNamespace(path=request.asked, query=request.query), reply)
        return reply

    @property
    def settings(self):
        return {"confluence": f"{self.url}/wiki/spaces/ENG", "user": "hub@example.org", "token": SECRET}

    def is_live(self, node):
        """The credential does not see what is restricted to others."""
        return super().is_live(node) and not any(each.grants == ["others"] for each in self.above(node))

    def described(self, node):
        said = {
            "id": _numbered(node.id),
            "title": node.name,
            "version": {"number": node.version, "createdAt": self.DATE},
        }
        if node.extra.get("is_attachment"):
            said["fileSize"] = len(node.data)
        elif node.parent:
            said |= {
                "parentId": _numbered(node.parent),
                "parentType": "page" if self.nodes[node.parent].data else "folder",
            }
        page = self.nodes[node.parent] if node.extra else node
        return said | {"_links": {"webui": f"/spaces/ENG/pages/{page.id}/{quote_plus(page.name)}"}}

    def listed(self, request, nodes):
        assert int(request.query["limit"]) <= 250
        nodes, following = self.page(nodes, request.query.get("cursor"))
        links = {"next": f"{request.asked}?limit=250&cursor={following}"} if following else {}
        return {"results": list(map(self.described, nodes)), "_links": links}

    def spaces(self, request):
        return {"results": [{"id": "7"}] if request.query["keys"] == "ENG" else [], "_links": {}}

    def pages(self, request):
        return self.listed(request, [n for n in self.nodes.values() if n.data and not n.extra and self.is_live(n)])

    def one(self, request, kind, id_):
        if (kind == "folder") != (self.live(id_).data is None):
            raise Refusal(404)
        said = self.described(self.nodes[id_])
        if request.query.get("body-format") == "storage":
            said["body"] = {"storage": {"value": self.blob(id_).decode()}}
        return said

    def attachments(self, request, id_):
        return self.listed(request, [node for node in self.below(id_) if node.extra])

    def restrictions(self, request, id_):
        groups = [{"type": "group", "name": name, "id": name} for name in self.live(id_).grants or ()]
        named = {"user": {"results": []}, "group": {"results": groups, "start": 0, "limit": 100, "size": len(groups)}}
        return {"operation": "read", "restrictions": named, "_expandable": {}, "_links": {}}

    def user(self, request):
        if request.query["accountId"] != "557058:ann":
            raise Refusal(404)
        return {"type": "known", "accountId": "557058:ann", "displayName": "Ann <Lee>"}

    def download(self, request, page, id_):
        assert self.nodes[id_].parent == page
        self.redirect_to_blob(request, id_)

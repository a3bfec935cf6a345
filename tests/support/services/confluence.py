"""A stand-in for one space of Confluence Cloud. A node with `grants` is restricted."""

import base64

from tests.support.services.server import SECRET, Refusal, Tree


class Confluence(Tree):
    routes = {  # noqa: RUF012
        "/wiki/api/v2/spaces": "spaces",
        "/wiki/api/v2/spaces/7/pages": "pages",
        r"/wiki/api/v2/(page|folder)s/(\w+)": "one",
        r"/wiki/api/v2/pages/(\w+)/attachments": "attachments",
        r"/wiki/rest/api/content/(\w+)/restriction/byOperation/read": "restrictions",
        r"/wiki/rest/api/content/(\w+)/child/attachment/(\w+)/download": "download",
    }
    authorization = "Basic " + base64.b64encode(f"hub@example.org:{SECRET}".encode()).decode()

    def __init__(self):
        super().__init__()
        self.nodes["top"].grants = None

    @property
    def settings(self):
        return {"confluence": f"{self.url}/wiki/spaces/ENG", "user": "hub@example.org", "token": SECRET}

    def is_live(self, node):
        """The credential does not see what is restricted to others."""
        return super().is_live(node) and not any(each.grants == ["others"] for each in self.above(node))

    def described(self, node):
        said = {"id": node.id, "title": node.name, "version": {"number": node.version, "createdAt": self.DATE}}
        if node.extra.get("is_attachment"):
            said["fileSize"] = len(node.data)
        elif node.parent:
            said |= {"parentId": node.parent, "parentType": "page" if self.nodes[node.parent].data else "folder"}
        return said | {"_links": {"webui": f"/spaces/ENG/pages/{node.id}"}}

    def listed(self, request, nodes):
        assert int(request.query["limit"]) <= 250
        nodes, following = self.page(nodes, request.query.get("cursor"))
        links = {"next": f"{request.path}?limit=250&cursor={following}"} if following else {}
        return {"results": list(map(self.described, nodes)), "_links": links}

    def spaces(self, request):
        return {"results": [{"id": "7"}] if request.query["keys"] == "ENG" else [], "_links": {}}

    def pages(self, request):
        return self.listed(request, [n for n in self.nodes.values() if n.data and not n.extra and self.is_live(n)])

    def one(self, request, kind, id_):
        if (kind == "folder") != (self.live(id_).data is None):
            raise Refusal(404)
        is_asked = request.query.get("body-format") == "storage"
        return self.described(self.nodes[id_]) | {
            "body": {"storage": {"value": self.blob(id_).decode()}} if is_asked else {}
        }

    def attachments(self, request, id_):
        return self.listed(request, [node for node in self.below(id_) if node.extra])

    def restrictions(self, request, id_):
        groups = [{"type": "group", "name": name} for name in self.live(id_).grants or ()]
        return {"operation": "read", "restrictions": {"user": {"results": []}, "group": {"results": groups}}}

    def download(self, request, page, id_):
        assert self.nodes[id_].parent == page
        self.redirect_to_blob(id_)

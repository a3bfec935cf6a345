"""A stand-in for Microsoft Graph, with one site of one library, and for SharePoint's list of a site group's members."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.support.services import schemas
from tests.support.services.server import SECRET, Refusal, Tree, private_key

_ITEM = r"/v1.0/drives/lib/items/(\w+)"
_RESHARED = {"@microsoft.graph.sharedChanged": "True"}


def certificate():
    (key, pem), name, now = private_key(), x509.Name.from_rfc4514_string("CN=hub"), datetime.now(UTC)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1)).sign(key, hashes.SHA256())
    return pem + made.public_bytes(serialization.Encoding.PEM).decode()


class Graph(Tree):
    routes = {  # noqa: RUF012
        "/acme/oauth2/v2.0/token": "token",
        "/v1.0/sites/127.0.0.1:/sites/handbook": "site",
        "/v1.0/sites/the-site/drives": "drives",
        "/v1.0/drives/lib/root": "item",
        "/v1.0/drives/lib/root/delta": "delta",
        _ITEM: "item",
        f"{_ITEM}/children": "children",
        f"{_ITEM}/content": "content",
        f"{_ITEM}/permissions": "permissions",
        r"/v1.0/groups/([\w-]+)/transitiveMembers": "members",
        r"/v1.0/groups/([\w-]+)/owners": "owners",
        "/v1.0/users": "users",
        r"/v1.0/users/(\w+)@example.org": "user",
        r"/sites/handbook/_api/web/sitegroups/GetById\((\d+)\)/users": "site_members",
    }
    prefix = "Documents/"

    @property
    def settings(self):
        login = {"tenant": "acme", "client_id": "hub", "client_secret": SECRET, "login_url": self.url}
        return {"sharepoint": f"{self.url}/sites/handbook", "api_url": self.url, **login}

    def claims(self, user):
        return {"oid": f"id-{user}"}

    def workspace(self, grant):
        return "acl:" + grant.replace("user:", "user:id-")

    def checked(self, request, reply):
        if schemas.FOLDER and request.path.startswith("/v1.0/"):
            schemas.check_graph(request, reply)
        return reply

    def token(self, request):
        form = request.form
        assert (form["grant_type"], form["scope"]) == ("client_credentials", f"{self.url}/.default")
        if assertion := form.get("client_assertion"):
            assert jwt.get_unverified_header(assertion)["x5t#S256"]
            jwt.decode(assertion, private_key()[0].public_key(), ["PS256"], audience=self.url + request.path)
        elif form["client_secret"] != SECRET:
            raise Refusal(401, {"error": "invalid_client"})
        return {"access_token": "granted", "expires_in": 3599}

    def site(self, request):
        return {"id": "the-site"}

    def drives(self, request):
        return {"value": [{"id": "lib", "name": "Documents"}]}

    def described(self, node):
        if not self.is_live(node):
            return {"id": node.id, "deleted": {"state": "deleted"}}
        said = {"id": node.id, "name": node.name, "eTag": f"{node.id},{node.version}", "folder": {}}
        said |= {"parentReference": {"id": node.parent}} if node.parent else {"root": {}}
        if node.data is not None:
            digest = base64.b64encode(hashlib.sha1(node.data).digest()).decode()
            said |= {"file": said.pop("folder") | {"hashes": {"quickXorHash": digest}}, "size": len(node.data)}
        return said | {"webUrl": f"https://example.org/{node.id}", "lastModifiedDateTime": self.DATE}

    def listed(self, request, values, described=dict):
        values, following = self.page(values, request.query.get("$skiptoken"))
        token = f"&token={request.query['token']}" if "token" in request.query else ""
        link = {"@odata.nextLink": f"{self.url}{request.path}?$skiptoken={following}{token}"} if following else {}
        return {"value": list(map(described, values)), **link}

    def delta(self, request):
        """A change of permissions alone is told only to a caller who asks for such changes."""
        preferred = set(request.headers.get("prefer", "").split(", "))
        if shows_sharing := "deltashowsharingchanges" in preferred:
            assert {"deltashowremovedasdeleted", "deltatraversepermissiongaps"} <= preferred
        if (token := request.query.get("token")) is None:
            items = [self.described(node) for node in self.nodes.values() if self.is_live(node)]
        elif token != "latest" and int(token) < self.oldest:
            raise Refusal(410, {"error": {"code": "resyncChangesApplyDifferences"}})
        else:
            items = [
                self.described(self.nodes[self.log[place]]) | (_RESHARED if place in self.reshared else {})
                for place in range(len(self.log) if token == "latest" else int(token), len(self.log))
                if shows_sharing or place not in self.reshared
            ]
        page = self.listed(request, items)
        last = {"@odata.deltaLink": f"{self.url}{request.path}?token={len(self.log)}"}
        return page if "@odata.nextLink" in page else page | last

    def item(self, request, id_="top"):
        return self.described(self.live(id_))

    def children(self, request, id_):
        return self.listed(request, self.below(id_), self.described)

    def content(self, request, id_):
        self.redirect_to_blob(request, id_)

    def permissions(self, request, id_):
        return self.listed(request, self.grants(self.live("top" if id_ == "root" else id_)), self.permission)

    def permission(self, grant):
        if isinstance(grant, dict):
            return grant
        kind, _, name = grant.partition(":")
        if kind == "anyone":
            return {"roles": ["read"], "link": {"scope": "anonymous", "type": "view"}}
        if kind == "c":  # one of SharePoint's claims
            return {"roles": ["SP.View Only"], "grantedToV2": {"siteUser": {"id": "9", "loginName": grant}}}
        return {"roles": ["read"], "grantedToV2": {kind: {"id": f"id-{name}" if kind == "user" else name}}}

    def members(self, request, group):
        users = [{"@odata.type": "#microsoft.graph.user", "id": f"id-{name}"} for name in self.users_in(group)]
        return self.listed(request, [{"@odata.type": "#microsoft.graph.device", "id": "id-eve"}, *users])

    def owners(self, request, group):
        return self.members(request, f"{group}-owners")

    def users(self, request):
        assert request.query["$filter"] == "userType eq 'Member'"
        return {"value": [{"id": f"id-{name}"} for name in self.users_in("staff")]}

    def user(self, request, name):
        return {"id": f"id-{name}"}

    def site_members(self, request, number):
        def member(name):
            address = f"{name}@example.org"
            person = {"LoginName": f"i:0#.f|membership|{address}", "UserPrincipalName": address}
            return {"LoginName": f"c:0t.c|tenant|{name}"} if name in self.groups else person

        return {"value": list(map(member, self.groups[number]))}

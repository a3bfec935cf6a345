"""The document libraries of a SharePoint site, or a OneDrive, through Microsoft Graph."""

import base64
import time
import uuid
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, unquote

from kh_core.base.change_log import CursorExpired, Removed
from kh_core.base.errors import DocumentError, UsageError
from kh_core.base.principals import GROUP, USER, named
from kh_core.catalog.sources.services import SharePointSource
from kh_core.sources.services.api import Api, Json, Token, needing, signing_key
from kh_core.sources.services.items import Access, NotUnderstood, access_of
from kh_core.sources.services.tree import TOP, Node, TreeReader
from kh_core.web.fetch.errors import FetchError

_READ, _PERMISSIONS = "Sites.Read.All, or Sites.Selected for this site", "Sites.FullControl.All"
_GROUPS = "GroupMember.Read.All and User.ReadBasic.All"
_SHARING = "deltashowremovedasdeleted, deltatraversepermissiongaps, deltashowsharingchanges"
_READING_LEVELS = ("full control", "design", "edit", "contribute", "read", "view only")
_READING_ROLES = {"read", "write", "owner", *(f"sp.{level}" for level in _READING_LEVELS)}
"""Graph's own roles, and SharePoint's default permission levels, which it gives as in "SP.View Only"."""
_EVERYONE, _OWNERS, _SITE_GROUP = "everyone-in-", "_o", "/site-group/"


class SharePointReader(TreeReader):
    """An item's id is DRIVE/ITEM."""

    source: SharePointSource

    def _login(self, resource: str) -> tuple[str, dict[str, str]]:
        url = f"{self.source.login_url.rstrip('/')}/{quote(self.needed('tenant'))}/oauth2/v2.0/token"
        form = {"grant_type": "client_credentials", "client_id": self.needed("client_id")}
        form["scope"] = f"{resource.rstrip('/')}/.default"
        if not self.source.certificate:
            return url, form | {"client_secret": self.needed("client_secret")}
        form["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        return url, form | {"client_assertion": self._assertion(url)}

    def _assertion(self, audience: str) -> str:
        import jwt
        from cryptography import x509
        from cryptography.hazmat.primitives.hashes import SHA256

        pem, client, now = self.secret_file("certificate", "-----BEGIN"), self.source.client_id, int(time.time())
        claims = {"aud": audience, "iss": client, "sub": client, "jti": str(uuid.uuid4()), "nbf": now, "exp": now + 600}
        try:
            thumbprint = base64.urlsafe_b64encode(x509.load_pem_x509_certificate(pem.encode()).fingerprint(SHA256()))
            return jwt.encode(claims, signing_key(pem), "PS256", {"x5t#S256": thumbprint.decode().rstrip("=")})
        except (ValueError, TypeError, AttributeError, jwt.PyJWTError):
            problem = "must hold an RSA private key with no passphrase, and its certificate, in PEM"
            raise UsageError(f"The `certificate` of source {self.ref.name} {problem}.") from None

    @cached_property
    def _graph(self) -> Api:
        url = self.source.api_url.rstrip("/")
        return Api(self.client, f"{url}/v1.0", Token(self.client, partial(self._login, url)))

    @cached_property
    def _rest(self) -> Api:
        token = Token(self.client, partial(self._login, f"{self.address.scheme}://{self.address.netloc}"))
        return Api(self.client, f"{self.source.sharepoint.rstrip('/')}/_api", token)

    def _pages(self, path: str, query: Json | None = None, **headers: str) -> Iterator[Json]:
        yield (page := self._graph.get(path, query, **headers))
        while link := page.get("@odata.nextLink"):
            yield (page := self._graph.get(link, None, **headers))

    def _all(self, path: str, query: Json | None = None) -> Iterator[Json]:
        return (value for page in self._pages(path, query) for value in page["value"])

    @cached_property
    def _site_id(self) -> str:
        path = quote(unquote(self.address.path).rstrip("/"))
        with needing(_READ):
            return str(self._graph.get(f"/sites/{self.address.hostname}{path and ':'}{path}")["id"])

    @cached_property
    def _drives(self) -> dict[str, str]:
        """The name of each library."""
        site = self._site_id
        with needing(_READ):
            return {drive["id"]: drive["name"] for drive in self._all(f"/sites/{site}/drives")}

    def log(self, position: Any) -> tuple[Iterable[Node | Removed], Any]:
        if position is not None and position.keys() != self._drives.keys():
            raise CursorExpired
        nodes, links = list[Node | Removed](), {}
        prefer = {"prefer": _SHARING} if self.mirrors else {}
        for drive in self._drives:
            nodes.append(self._read(drive, self._graph.get(f"/drives/{drive}/root")))
            start = position[drive] if position else f"/drives/{drive}/root/delta"
            try:
                with needing(_PERMISSIONS if self.mirrors else _READ):
                    for page in self._pages(start, None, **prefer):
                        nodes += (self._read(drive, item) for item in page["value"])
            except FetchError as error:
                if error.status == 410 and position:
                    raise CursorExpired from None
                raise
            links[drive] = page["@odata.deltaLink"]
        return nodes, links

    def _read(self, drive: str, item: Json) -> Node | Removed:
        id_, is_reshared = f"{drive}/{item['id']}", "@microsoft.graph.sharedChanged" in item
        if "deleted" in item:
            return Removed(id_)
        if "root" in item:
            return Node(id_, TOP, self._drives.get(drive, ""), True, is_reshared=is_reshared)
        # The delta leaves out the cTag, and the eTag also changes with the name.
        version = item.get("file", {}).get("hashes", {}).get("quickXorHash") or item.get("eTag", "")
        return Node(
            id_, f"{drive}/{item['parentReference']['id']}", item["name"], "folder" in item or "package" in item,
            version, item.get("size") or 0, item.get("webUrl"), item.get("lastModifiedDateTime"),
            is_reshared=is_reshared,
        )  # fmt: skip

    def children(self, folder: str) -> Iterable[Node]:
        nodes = (self._read(folder.partition("/")[0], item) for item in self._all(f"{_path(folder)}/children"))
        return (node for node in nodes if isinstance(node, Node))

    def node(self, id_: str) -> Node | Removed:
        return self._read(id_.partition("/")[0], self._graph.get(_path(id_)))

    def download(self, id_: str, detail: str | None) -> bytes:
        return self._graph.content(f"{_path(id_)}/content")

    def access(self, id_: str) -> Access:
        with needing(_PERMISSIONS):
            permissions = list(self._all(f"{_path(id_)}/permissions"))
        return access_of((self._readers(each), each.get("expirationDateTime")) for each in permissions)

    def _readers(self, permission: Json) -> set[str]:
        """A link for anyone, or for the whole company, lets in only those who have it, and so grants nothing."""
        link, roles = permission.get("link"), {role.lower() for role in permission["roles"]}
        if link and link.get("scope") in ("anonymous", "organization", "existingAccess"):
            return set()
        if roles <= {"sp.limited access"}:  # it only leads to something below that is shared
            return set()
        if not roles & _READING_ROLES:
            raise NotUnderstood("an unknown role")
        granted = [*filter(None, [permission.get("grantedToV2")]), *(permission.get("grantedToIdentitiesV2") or ())]
        if not granted and not link and not permission.get("invitation"):
            raise NotUnderstood("it names no one")
        return {name for identity in granted for name in self._identity(identity)}

    def _identity(self, identity: Json) -> set[str]:
        """A group's claim comes first, since it alone tells a group's owners from its members."""
        login = (identity.get("siteUser") or {}).get("loginName") or ""
        if login.startswith("c:"):
            return self._claimed_group(login)
        if group := identity.get("group"):
            return named(GROUP, group["id"])
        if user := identity.get("user"):
            return named(USER, user.get("id"), user.get("email"))
        if group := identity.get("siteGroup"):
            return named(GROUP, f"{self._site_id}{_SITE_GROUP}{group['id']}")
        if "|membership|" in login:
            return named(USER, login.rpartition("|")[2])
        if identity.get("application"):
            return set()
        raise NotUnderstood("an unknown kind of identity")

    def _claimed_group(self, login: str) -> set[str]:
        """The group that one of SharePoint's claims stands for. Guests are left out of "Everyone"."""
        provider, _, value = login.partition("|")[2].partition("|")
        if provider in ("tenant", "federateddirectoryclaimprovider"):
            return named(GROUP, value)
        if login == "c:0(.s|true" or value.startswith("spo-grid-all-users/"):
            return named(GROUP, _EVERYONE + self.needed("tenant"))
        raise NotUnderstood("an unknown kind of group")

    def members(self, group: str) -> set[str]:
        if self._is_former(group):
            raise DocumentError("it is of a site or a tenant that the source no longer reads")
        if _SITE_GROUP in group:
            return self._site_members(group.rpartition("/")[2])
        query, right = {"$select": "id,mail,userPrincipalName", "$top": 999}, _GROUPS
        if group.startswith(_EVERYONE):
            path, query, right = "/users", query | {"$filter": "userType eq 'Member'"}, "User.Read.All"
        elif group.endswith(_OWNERS):
            path = f"/groups/{quote(group.removesuffix(_OWNERS), safe='')}/owners"
        else:
            path = f"/groups/{quote(group, safe='')}/transitiveMembers"
        with needing(right):
            users = [each for each in self._all(path, query) if each.get("@odata.type", ".user").endswith(".user")]
        return named(USER, *(user.get(name) for user in users for name in ("id", "mail", "userPrincipalName")))

    def _is_former(self, group: str) -> bool:
        """Every site numbers its groups alike, and every tenant has an Everyone, so these are known by their owner."""
        if _SITE_GROUP in group:
            return not group.lower().startswith(self._site_id.lower() + _SITE_GROUP)
        return group.startswith(_EVERYONE) and group.lower() != _EVERYONE + self.needed("tenant").lower()

    def _site_members(self, number: str) -> set[str]:
        """Graph does not list a site's own groups, and SharePoint's API takes no client secret."""
        if not self.source.certificate:
            raise DocumentError("a site's own groups can be read only with a `certificate`")
        members, link = set[str](), f"/web/sitegroups/GetById({quote(number, safe='')})/users"
        while link:
            with needing(f"SharePoint's own {_PERMISSIONS}"):
                page = self._rest.get(link)
            for user in page["value"]:
                if not (login := user["LoginName"]).startswith("c:"):
                    members |= named(USER, user.get("Email")) | self._user(user.get("UserPrincipalName"))
                    continue
                try:
                    members.update(*(self.members(name.removeprefix(GROUP)) for name in self._claimed_group(login)))
                except NotUnderstood:
                    continue
                except FetchError as error:
                    if not error.gone:  # a directory role looks like a group, and is none
                        raise
            link = page.get("odata.nextLink", "")
        return members

    def _user(self, principal_name: str | None) -> set[str]:
        """A token names its holder by object id, which SharePoint does not give."""
        if not principal_name:
            return set()
        try:
            user = self._graph.get(f"/users/{quote(principal_name, safe='@')}", {"$select": "id"})
        except FetchError as error:
            if error.gone:
                return set()
            raise
        return named(USER, user["id"], principal_name)

    def try_rights(self) -> str:
        for drive in self._drives if self.mirrors else ():
            with needing(f"{_PERMISSIONS}, or else set `permissions: off`"):
                self._graph.get(f"/drives/{drive}/root/delta", {"token": "latest"}, prefer=_SHARING)
            self.try_permissions(f"{drive}/root")
        return f"Its libraries ({len(self._drives)}) can be read{', with their permissions' if self.mirrors else ''}."


def _path(id_: str) -> str:
    drive, _, item = id_.partition("/")
    return f"/drives/{drive}/items/{item}"

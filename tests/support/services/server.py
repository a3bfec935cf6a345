"""What the stand-ins for companies' services share: a loopback server, and a tree of files with a log of changes."""

import json
import re
import threading
import traceback
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

SECRET = "walrus-s3cret"


@cache
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key, pem.decode()


class Refusal(Exception):
    def __init__(self, status, body=None, **headers):
        self.answer = status, body or {}, headers


class StandIn:
    """`routes` gives the name of the method for each pattern of a path. A request that breaks the contract fails the
    test when the server closes."""

    routes: dict[str, str]
    authorization = "Bearer granted"

    def __init__(self):
        self.requests, self.reads, self.faults = [], [], []
        self.page_size, self.throttled, self.is_revoked = 3, 0, False
        self.forbidden = None
        """A pattern of the paths that the credential has no right to."""
        self.on_request = lambda path: None
        """Lets a test change the service in the middle of a listing."""

    def __enter__(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_GET(self):
                url, form = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0))).decode()
                parts = {"query": dict(parse_qsl(url.query)), "form": dict(parse_qsl(form)), "headers": self.headers}
                status, body, headers = stand_in.answer(SimpleNamespace(path=unquote(url.path), **parts))
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.faults, self.faults[0]

    def answer(self, request):
        self.requests.append(request.path)
        self.on_request(request.path)
        try:
            if self.throttled > 0:
                self.throttled -= 1
                raise Refusal(429, Retry_After="0.2")
            if request.path.startswith("/blob/"):  # another origin, which is signed for and takes no credential
                assert "authorization" not in request.headers
                return 200, self.blob(request.path.removeprefix("/blob/")), {}
            if self.is_revoked or not (request.form or request.headers["authorization"] == self.authorization):
                raise Refusal(401, {"error": "invalid_client"})
            if self.forbidden and re.search(self.forbidden, request.path):
                raise Refusal(403, {"error": {"code": "accessDenied"}})
            for pattern, name in self.routes.items():
                if found := re.fullmatch(pattern, request.path):
                    return 200, self.checked(request, getattr(self, name)(request, *found.groups())), {}
            raise AssertionError(f"The service has no {request.path}.")
        except Refusal as refusal:
            return refusal.answer
        except Exception:
            self.faults.append(traceback.format_exc())
            return 400, {}, {}

    def checked(self, request, reply):
        return reply

    def redirect_to_blob(self, request, id_):
        self.checked(request, None)
        raise Refusal(302, Location=f"{self.url.replace('127.0.0.1', 'localhost')}/blob/{id_}")

    def page(self, values, start):
        """One page, and where the next starts if there is one."""
        end = int(start or 0) + self.page_size
        return values[int(start or 0) : end], str(end) if end < len(values) else None


@dataclass
class Node:
    id: str
    name: str
    parent: str | None
    data: bytes | None
    """None for a folder."""
    version: int = 1
    grants: list | None = None
    """Its own permissions, if it inherits none: `user:NAME`, `group:NAME`, `anyone` or the service's JSON."""
    is_deleted: bool = False
    extra: dict = field(default_factory=dict)


class Tree(StandIn):
    """Its log names only the node that was changed, and never what lies below it. Every date is the same."""

    DATE = "2020-02-03T04:05:06Z"

    def __init__(self):
        super().__init__()
        self.nodes = {"top": Node("top", "Home", None, None, grants=["user:ann"])}
        self.log, self.oldest, self.groups, self._numbers = [], 0, {}, count(100)
        self.reshared = set()
        """The places in the log where only permissions changed."""

    def add(self, name, data=None, parent="top", grants=None, **extra):
        id_ = str(next(self._numbers))
        self.nodes[id_] = Node(id_, name, parent, data.encode() if isinstance(data, str) else data, 1, grants)
        self.nodes[id_].extra = extra
        self.log.append(id_)
        return id_

    def change(self, id_, **fields):
        if isinstance(fields.get("data"), str):
            fields["data"] = fields["data"].encode()
        if fields.keys() == {"grants"}:
            self.reshared.add(len(self.log))
        vars(self.nodes[id_]).update(fields, version=self.nodes[id_].version + ("grants" not in fields))
        self.log.append(id_)

    def expire(self):
        self.log.append("top")
        self.oldest = len(self.log)

    def above(self, node):
        return [node, *(self.above(self.nodes[node.parent]) if node.parent else ())]

    def is_live(self, node):
        return not any(each.is_deleted for each in self.above(node))

    def live(self, id_):
        if id_ not in self.nodes or not self.is_live(self.nodes[id_]):
            raise Refusal(404)
        return self.nodes[id_]

    def below(self, id_):
        return [node for node in self.nodes.values() if node.parent == id_ and not node.is_deleted]

    def grants(self, node):
        return next(each.grants for each in self.above(node) if each.grants is not None)

    def users_in(self, group):
        members = self.groups.get(group, ())
        return [user for name in members for user in (self.users_in(name) if name in self.groups else [name])]

    def blob(self, id_):
        self.reads.append(id_)
        return self.live(id_).data

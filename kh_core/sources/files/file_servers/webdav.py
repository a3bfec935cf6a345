"""WebDAV, under the rules of the guarded fetcher."""

import errno
import posixpath
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import ParseError

import httpx
from webdav4.client import Client, ClientError
from webdav4.fsspec import WebdavFileSystem, translate_exceptions
from webdav4.stream import IterStream

from kh_core.catalog.web import Web
from kh_core.convert.registry import MEGABYTE
from kh_core.sources.files.file_servers.server import Address
from kh_core.web.fetch.addresses import AddressPolicy
from kh_core.web.fetch.connections import host_name, origin_of, pinned_attempts
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import MAX_REDIRECTS, USER_AGENT, credentials_for


class _CappedStream(httpx.SyncByteStream):
    def __init__(self, response: httpx.Response, megabytes: int) -> None:
        self._response, self._megabytes = response, megabytes

    def __iter__(self) -> Iterator[bytes]:
        for data in self._response.iter_raw():
            if self._response.num_bytes_downloaded > self._megabytes * MEGABYTE:
                raise FetchError(f"the answer is larger than web.max_body_mb, {self._megabytes} MB")
            yield data

    def close(self) -> None:
        self._response.close()


class _GuardedTransport(httpx.BaseTransport):
    """Every request, after a redirect too, goes to an address that was checked, with its own host's credentials."""

    def __init__(self, web: Web, first: httpx.URL) -> None:
        self._web, self._first, self._policy = web, first, AddressPolicy(web.allow_private_hosts)
        self._pools: dict[object, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        headers = request.headers.copy()
        headers.update(credentials_for(self._web, url, self._first))
        if origin_of(url) not in self._pools:
            self._pools[origin_of(url)] = httpx.HTTPTransport()
        sent = httpx.Request(request.method, url, headers=headers, stream=request.stream, extensions=request.extensions)
        for pinned, attempt in pinned_attempts(sent, self._policy.permitted(host_name(url))):
            with attempt:
                response = self._send(self._pools[origin_of(url)], pinned)
                break
        return response

    def _send(self, pool: httpx.HTTPTransport, request: httpx.Request) -> httpx.Response:
        try:
            response = pool.handle_request(request)
        except httpx.LocalProtocolError:  # its text quotes the header, which may be a secret
            raise FetchError("a header in web.credentials is not valid in HTTP") from None
        # No compression is asked for, so none is undone, and the cap holds.
        headers = [(name, value) for name, value in response.headers.raw if name.lower() != b"content-encoding"]
        stream = _CappedStream(response, self._web.max_body_mb)
        return httpx.Response(response.status_code, headers=headers, stream=stream)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class _Client(Client):  # type: ignore[misc]
    def join_url(self, path: str, add_trailing_slash: bool = False) -> httpx.URL:
        """webdav4 leaves `#`, `?` and `%` in a name as they are."""
        return httpx.URL(self.base_url, path=quote(path))


class FileSystem(WebdavFileSystem):  # type: ignore[misc]
    cachable = False
    failures = (ClientError, FetchError, httpx.HTTPError, httpx.InvalidURL, ParseError, ValueError)

    def __init__(self, address: Address, web: Web) -> None:
        server = httpx.URL(scheme="https" if address.scheme.endswith("s") else "http", host=address.host)
        server = server.copy_with(port=address.port)
        first = server.copy_with(username=address.user or "", password=address.password or "")
        http = httpx.Client(
            transport=_GuardedTransport(web, first),
            headers={"user-agent": USER_AGENT, "accept-encoding": "identity"},
            timeout=web.timeout.total_seconds(),
            max_redirects=MAX_REDIRECTS,
            trust_env=False,
        )
        super().__init__(server, client=_Client(server, http_client=http, retry=False))

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        """An answer that is about some other folder must not pass for an empty one."""
        with translate_exceptions():
            answer = self.client.propfind(path, headers={"Depth": "1"}, follow_redirects=True).responses
        folder = path.rstrip("/") or "/"
        itself = answer.pop(folder, None)
        if not itself or not itself.properties.collection or set(map(posixpath.dirname, answer)) - {folder}:
            raise OSError(errno.ENOTDIR, "the server does not answer for it as a folder")
        found = ((name, response.properties) for name, response in answer.items())
        return [
            {"name": name, "type": p.resource_type, "size": p.content_length, "mtime": p.modified, "version": p.etag}
            for name, p in found
        ]

    def _open(self, path: str, *_: Any, **options: Any) -> Any:
        """webdav4 would make two more requests for each file, to learn what the listing has said."""
        return IterStream(self.client, self.client.join_url(path), chunk_size=MEGABYTE)

    def real_path(self, path: str) -> str:
        return path

    def close(self) -> None:
        self.client.http.close()

"""Single HTTP exchanges, each pinned to an address that the policy has passed."""

import asyncio
import ssl
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial

import httpx

from kh_core.base.retry_after import seconds_asked
from kh_core.catalog.web import Web
from kh_core.web.fetch.addresses import AddressPolicy, Resolver, is_address
from kh_core.web.fetch.bodies import CappedBody
from kh_core.web.fetch.errors import FetchError, NotAsked
from kh_core.web.fetch.pacing import Pacer

PER_ORIGIN = 4
IN_ALL = 400  # well inside the usual limit of 1,024 open files
CONNECT_SECONDS = 10
SHORT_WAIT = 5.0
"""A Retry-After up to this long is sat out; a longer one is handed to the caller."""
LONGEST_WAIT = 86_400.0

Origin = tuple[str, str, int | None]


def origin_of(url: httpx.URL) -> Origin:
    return url.scheme, url.host, url.port


def host_name(url: httpx.URL) -> str:
    return url.raw_host.decode().rstrip(".")


def pinned_attempts(
    request: httpx.Request, addresses: list[str]
) -> Iterator[tuple[httpx.Request, AbstractContextManager[None]]]:
    """The request, aimed at each checked address in turn. Under its context, a failure to connect leads to the next."""
    host = host_name(request.url)
    for address in addresses:
        url = request.url if address == host else request.url.copy_with(host=address)
        extensions = {**request.extensions, "sni_hostname": host}
        pinned = httpx.Request(
            request.method, url, headers=request.headers, stream=request.stream, extensions=extensions
        )
        yield pinned, nullcontext() if address == addresses[-1] else suppress(httpx.ConnectError, httpx.ConnectTimeout)


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def retry_after(self) -> float | None:
        asked = seconds_asked(self.headers) if self.status in (429, 503) else None
        return asked and min(asked, LONGEST_WAIT)


@dataclass
class Allowance:
    """What is left of one fetch's total deadline. Waiting for a turn is not counted."""

    seconds: float
    start_by: float | None = None


@dataclass(frozen=True)
class Call:
    """A request to an API, whose errors have a body that is worth reading. With a form, it is a POST."""

    form: Mapping[str, str] | None = None


class Connections:
    """One small pool per origin: httpx's cost per request grows with the size of a pool, and a connection that was
    verified for one name must not serve another name at the same address."""

    def __init__(self, web: Web, policy: AddressPolicy, resolver: Resolver, pacer: Pacer) -> None:
        self._max_body_mb = web.max_body_mb
        self._policy = policy
        self._resolver = resolver
        self._pacer = pacer
        self._all_slots = asyncio.Semaphore(IN_ALL)
        self._slots: defaultdict[Origin, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(PER_ORIGIN))
        self._pools: dict[Origin, httpx.AsyncHTTPTransport] = {}
        self._users: Counter[Origin] = Counter()
        self._closed_until: dict[Origin, float] = {}

    async def exchange(
        self, url: httpx.URL, headers: dict[str, str], allowance: Allowance, call: Call | None = None
    ) -> Answer:
        async with self._pool(origin_of(url)) as pool:
            await self._turn(url, allowance.start_by)
            started = time.monotonic()
            try:
                async with asyncio.timeout(allowance.seconds):
                    response = await self._send(pool, url, headers, call.form if call else None)
                    answer = await self._read(response, errors_too=call is not None)
            except (TimeoutError, httpx.TimeoutException):
                raise FetchError(f"{url.host} did not answer in time", transient=True) from None
            except httpx.LocalProtocolError:  # its text quotes the header, which may be a secret
                raise FetchError("a header in web.credentials is not valid in HTTP") from None
            except (httpx.TransportError, OSError) as error:
                cause = str(error) or "the connection was lost"
                raise FetchError(f"{url.host} could not be reached: {cause}", transient=True) from None
            finally:
                allowance.seconds -= time.monotonic() - started
            if answer.retry_after is not None:
                self._closed_until[origin_of(url)] = time.monotonic() + answer.retry_after
            return answer

    async def _turn(self, url: httpx.URL, start_by: float | None) -> None:
        """Retry-After holds for all of a site's URLs, and may arrive while this one is queueing."""
        origin = origin_of(url)
        while True:
            if (wait := self._closed_until.get(origin, 0) - time.monotonic()) > SHORT_WAIT:
                raise NotAsked(f"{url.host} asked not to be called for {wait:.0f} s", True, retry_after=wait)
            if wait > 0:
                await asyncio.sleep(wait)
            await self._pacer.turn(host_name(url), start_by)
            if self._closed_until.get(origin, 0) <= time.monotonic():
                return

    @asynccontextmanager
    async def _pool(self, origin: Origin) -> AsyncIterator[httpx.AsyncHTTPTransport]:
        async with self._slots[origin], self._all_slots:
            if origin not in self._pools:
                self._pools[origin] = httpx.AsyncHTTPTransport(verify=_tls())
            self._users[origin] += 1
            try:
                yield self._pools[origin]
            finally:
                self._users[origin] -= 1
                if not self._users[origin]:
                    await self._pools.pop(origin).aclose()

    async def _send(
        self, pool: httpx.AsyncHTTPTransport, url: httpx.URL, headers: dict[str, str], form: Mapping[str, str] | None
    ) -> httpx.Response:
        host, timeout = host_name(url), {"timeout": {"connect": CONNECT_SECONDS}}
        look_up = partial(self._policy.permitted, host, self._resolver)
        addresses = look_up() if is_address(host) else await asyncio.to_thread(look_up)
        method, sent = "POST" if form else "GET", httpx.Headers(headers, encoding="utf-8")
        request = httpx.Request(method, url, headers=sent, data=form, extensions=timeout)
        for pinned, attempt in pinned_attempts(request, addresses):
            with attempt:
                response = await pool.handle_async_request(pinned)
                break
        self._pacer.answered(host)
        return response

    async def _read(self, response: httpx.Response, errors_too: bool) -> Answer:
        try:
            if response.status_code == httpx.codes.NOT_MODIFIED:
                await response.aread()  # there is no body, and reading to the end keeps the connection
            if not response.is_success and not errors_too:
                return Answer(response.status_code, response.headers, b"")
            encoding = response.headers.get("content-encoding", "").lower()
            if encoding in ("br", "zstd", "compress"):
                raise FetchError(f"the body is compressed with {encoding}, which was not asked for")
            body = CappedBody(self._max_body_mb, compressed="gzip" in encoding or encoding == "deflate")
            async for data in response.aiter_raw():
                body.add(data)
            return Answer(response.status_code, response.headers, body.whole())
        finally:
            await response.aclose()

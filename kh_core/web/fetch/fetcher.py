"""The one guarded fetcher. Every document, feed, sitemap and robots.txt comes through it."""

import asyncio
import base64
import hashlib
import threading
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import httpx

from kh_core.base.urls import DEFAULT_PORTS, is_web_url, resolve, split_secrets
from kh_core.catalog.web import Web
from kh_core.web.fetch.addresses import HUB_SETTING, AddressPolicy, Resolver, system_resolver
from kh_core.web.fetch.connections import SHORT_WAIT, Allowance, Answer, Call, Connections, Origin, host_name, origin_of
from kh_core.web.fetch.errors import Disallowed, EndlessRedirects, FetchError, Redirected
from kh_core.web.fetch.pacing import Pacer
from kh_core.web.fetch.quiet import silence
from kh_core.web.fetch.robots import AGENT, Robots

USER_AGENT = f"{AGENT}/1.0 (feed reader and search indexer)"
MAX_REDIRECTS = 10

_PERMANENT = (301, 308)
_REDIRECTS = (*_PERMANENT, 302, 303, 307)


@dataclass(frozen=True)
class Validators:
    """What tells whether a URL has changed since it was last read."""

    etag: str | None = None
    last_modified: str | None = None
    digest: bytes | None = None


@dataclass(frozen=True)
class Fetched:
    url: str
    """Where the body came from, after every redirect."""
    permanent_url: str
    """Where the permanent redirects led, up to the first that is temporary or puts a secret in the URL."""
    unchanged: bool
    """The answer was 304, or the same bytes as before."""
    body: bytes
    content_type: str
    validators: Validators
    used_credentials: bool
    robots_tags: tuple[str, ...] = ()
    """Its X-Robots-Tag headers."""
    is_forbidden: bool = False
    """The site would not give it to us, so it has no body."""


class Forbidden(FetchError):
    """A 403. Sites give that to any client that is no browser, and PullMD has readers for some of them."""

    def __init__(self, page: Fetched) -> None:
        super().__init__("the site answered 403 Forbidden", status=403)
        self.page = page


class Fetcher:
    """Use it in a `with` block, from any number of threads. Requests run on an event loop of its own, which is what
    lets hundreds wait at once and a deadline cut off a server that drips its answer."""

    def __init__(self, web: Web, resolver: Resolver = system_resolver, setting: str = HUB_SETTING) -> None:
        """`setting` says where in the catalog the private hosts come from."""
        silence("httpx", "httpcore", "protego")
        self.web = web
        self._pacer = Pacer(web.host_delay)
        self._connections = Connections(web, AddressPolicy(web.allow_private_hosts, setting), resolver, self._pacer)
        self._robots: dict[Origin, Robots | FetchError] = {}
        self._robots_locks: defaultdict[Origin, asyncio.Lock] = defaultdict(asyncio.Lock)

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(32, "resolver"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="fetcher", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _cancel_all(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._loop.shutdown_asyncgens()

    def submit(
        self,
        url: str,
        known: Validators | None = None,
        *,
        obey_robots: bool = False,
        start_by: float | None = None,
        follow: bool = True,
    ) -> Future[Fetched]:
        """Starts a fetch. One that cannot start by `start_by`, on the monotonic clock, ends in `NotAsked`.

        Without `follow`, a redirect ends it in `Redirected`.
        """
        allowance = Allowance(self.web.timeout.total_seconds(), start_by)
        fetch = self._fetch(url, known or Validators(), obey_robots, allowance, follow)
        return asyncio.run_coroutine_threadsafe(fetch, self._loop)

    def get(self, url: str, known: Validators | None = None, *, obey_robots: bool = False) -> Fetched:
        return self.submit(url, known, obey_robots=obey_robots).result()

    def call(self, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None = None) -> Answer:
        """One exchange with an API, whatever its status. The caller follows any redirect."""
        allowance, sent = Allowance(self.web.timeout.total_seconds()), {**_headers(Validators()), **headers}
        exchange = self._connections.exchange(_parsed(url), sent, allowance, Call(form))
        return asyncio.run_coroutine_threadsafe(exchange, self._loop).result()

    def get_page(self, url: str) -> Fetched:
        """Obeys robots.txt, and gives a page that answers 403 without its body, since PullMD may yet read it."""
        try:
            return self.get(url, obey_robots=True)
        except Forbidden as refusal:
            return refusal.page

    def robots_of(self, url: str) -> Robots:
        """The robots.txt of a URL's site, which is read once."""
        return asyncio.run_coroutine_threadsafe(self._robots_of(_parsed(url)), self._loop).result()

    def wait_for_turn(self, url: str) -> None:
        """Paces a request that a service is about to make for us."""
        asyncio.run_coroutine_threadsafe(self._pacer.turn(host_name(_parsed(url))), self._loop).result()

    async def _fetch(
        self, address: str, known: Validators, obey_robots: bool, allowance: Allowance, follow: bool = True
    ) -> Fetched:
        first = _parsed(address)
        url = permanent = first.copy_with(userinfo=b"") if first.userinfo else first
        all_permanent, used_credentials = True, False
        for hop in range(MAX_REDIRECTS + 1):
            if hop == 1 and allowance.start_by is not None:
                # Dropped half-way, it would start again from the first address at every tick and never end.
                allowance.start_by += allowance.seconds
            if obey_robots and not (await self._robots_of(url)).allows(str(url)):
                raise Disallowed("the site's robots.txt does not allow this page to be read")
            credentials = credentials_for(self.web, url, first)
            used_credentials |= bool(credentials) or _holds_secret(url)
            answer = await self._ask(url, _headers(known) | credentials, allowance)
            if answer.status not in _REDIRECTS or "location" not in answer.headers:
                return _outcome(answer, known, url, permanent, used_credentials)
            target = resolve(str(url), answer.headers["location"])
            if target is None:
                raise FetchError("it redirects to something other than an http or https URL")
            if not follow:
                raise Redirected(target, answer.status in _PERMANENT)
            url = _parsed(target).copy_with(userinfo=b"")
            if all_permanent := all_permanent and answer.status in _PERMANENT and not _holds_secret(url):
                permanent = url
        raise EndlessRedirects(MAX_REDIRECTS)

    async def _ask(self, url: httpx.URL, headers: dict[str, str], allowance: Allowance) -> Answer:
        """One exchange, or two if the host asks for a short wait."""
        answer = await self._connections.exchange(url, headers, allowance)
        if answer.retry_after is not None and answer.retry_after <= SHORT_WAIT:
            return await self._connections.exchange(url, headers, allowance)
        return answer

    async def _robots_of(self, url: httpx.URL) -> Robots:
        origin = origin_of(url)
        async with self._robots_locks[origin]:
            if origin not in self._robots:
                self._robots[origin] = await self._read_robots(url)
        robots = self._robots[origin]
        if isinstance(robots, FetchError):
            raise FetchError(robots.reason, robots.transient, retry_after=robots.retry_after)
        return robots

    async def _read_robots(self, url: httpx.URL) -> Robots | FetchError:
        allowance = Allowance(self.web.timeout.total_seconds())
        try:
            robots = Robots((await self._fetch(str(url.join("/robots.txt")), Validators(), False, allowance)).body)
        except FetchError as error:
            if error.status is None:
                return error
            if error.transient:  # rules that cannot be read for now may forbid anything
                return FetchError(f"robots.txt could not be read: {error}", True, retry_after=error.retry_after)
            return Robots()
        self._pacer.slow_down(host_name(url), robots.crawl_delay)
        return robots


def credentials_for(web: Web, url: httpx.URL, first: httpx.URL) -> dict[str, str]:
    """The headers that may go to `url`, in a fetch that began at `first`."""
    if (first.scheme, url.scheme) == ("https", "http"):
        return {}  # a redirect must not talk us into sending a secret in the clear
    headers = {}
    if first.userinfo and origin_of(url) == origin_of(first):
        login = base64.b64encode(f"{first.username}:{first.password}".encode()).decode()
        headers["authorization"] = f"Basic {login}"
    names = (url.host, host_name(url), f"{url.host}:{url.port or DEFAULT_PORTS[url.scheme]}")
    for credential in web.credentials:
        if credential.host.lower() in names:
            headers |= {name.lower(): value.strip() for name, value in credential.headers.items()}
    return headers


def _parsed(address: str) -> httpx.URL:
    if not is_web_url(address):
        raise FetchError("only well-formed http and https URLs can be fetched")
    try:
        url = httpx.URL(address.strip().partition("#")[0])
        origin_of(url)  # a bad international name fails only when it is decoded
    except (httpx.InvalidURL, ValueError):
        raise FetchError("the URL is not well formed") from None
    return url


def _holds_secret(url: httpx.URL) -> bool:
    return bool(split_secrets(str(url))[1])


def _headers(known: Validators) -> dict[str, str]:
    headers = {
        "user-agent": USER_AGENT,
        "accept": "*/*",
        "accept-encoding": "gzip",
        "if-none-match": known.etag,
        "if-modified-since": known.last_modified,
    }
    return {name: value for name, value in headers.items() if value}


def _outcome(answer: Answer, known: Validators, url: httpx.URL, permanent: httpx.URL, credentials: bool) -> Fetched:
    status, headers = answer.status, answer.headers
    if status == httpx.codes.NOT_MODIFIED and (known.etag or known.last_modified):
        validators, unchanged = known, True
    elif httpx.codes.is_success(status):
        digest = hashlib.sha256(answer.body).digest()
        validators = Validators(headers.get("etag"), headers.get("last-modified"), digest)
        unchanged = digest == known.digest
    elif status == httpx.codes.FORBIDDEN:
        raise Forbidden(Fetched(str(url), str(permanent), False, b"", "", Validators(), credentials, is_forbidden=True))
    else:
        reason = f"the site answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        raise FetchError(reason, status in (408, 425, 429) or status >= 500, status, answer.retry_after)
    content_type, tags = headers.get("content-type", ""), tuple(headers.get_list("x-robots-tag"))
    return Fetched(str(url), str(permanent), unchanged, answer.body, content_type, validators, credentials, tags)

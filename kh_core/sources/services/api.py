"""Calls to a service's web API, through the guarded fetcher."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

from kh_core.base.errors import DocumentError
from kh_core.catalog.web import Web
from kh_core.web.fetch.errors import FetchError

if TYPE_CHECKING:
    from kh_core.web.fetch.connections import Answer
    from kh_core.web.fetch.fetcher import Fetcher

Json = dict[str, Any]
Throttling = Callable[["Answer"], bool]
"""Whether an answer asks us to slow down, for a service that has more ways to say so than 429."""
Given = TypeVar("Given")
Result = TypeVar("Result")
AT_ONCE = 4
_ATTEMPTS, _LONGEST_WAIT, _MOST_REDIRECTS = 4, 300, 5
FIRST_WAIT = 1.0
"""In seconds, where a service does not say how long to wait. It doubles with each attempt."""


class Client(ExitStack):
    """One source's connection to the web, opened when it is first used. Any thread may call it."""

    def __init__(self, web: Web, checkpoint: Callable[[], None]) -> None:
        super().__init__()
        # A service sets its own pace, by Retry-After.
        self._web = web.model_copy(update={"host_delay": 0, "credentials": []})
        self._checkpoint, self._owner = checkpoint, threading.current_thread()
        self._fetcher: Fetcher | None = None
        self._opening = threading.Lock()

    def _open(self) -> "Fetcher":
        from kh_core.web.fetch.fetcher import Fetcher

        with self._opening:
            self._fetcher = self._fetcher or self.enter_context(Fetcher(self._web))
        return self._fetcher

    def call(
        self,
        url: str,
        headers: Mapping[str, str],
        form: Mapping[str, str] | None = None,
        throttling: Throttling | None = None,
    ) -> "Answer":
        """Sits out throttling and a server's passing errors. Raises FetchError if they last."""
        for attempt in range(_ATTEMPTS):
            self._wait(0)
            try:
                answer = self._open().call(url, headers, form)
            except FetchError as error:
                if error.retry_after is None:
                    raise
                failure, asked = error, error.retry_after
            else:
                is_throttled = answer.status == 429 or (throttling and throttling(answer))
                if not is_throttled and answer.status < 500:
                    return answer
                failure = FetchError(f"the service answered {answer.status}", transient=True)
                asked = FIRST_WAIT * 2**attempt if answer.retry_after is None else answer.retry_after
            if asked > _LONGEST_WAIT:
                raise FetchError(f"the service asked not to be called for {asked:.0f} s", transient=True)
            if attempt + 1 < _ATTEMPTS:
                self._wait(asked)
        raise failure

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while True:
            if threading.current_thread() is self._owner:  # a checkpoint may use that thread's connection
                self._checkpoint()
            if (left := end - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 1))

    def each(self, ask: Callable[[Given], Result], given: Iterable[Given]) -> Iterator[Result]:
        """Asks about several things at once, and gives the answers in order."""
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            for result in pool.map(ask, given):
                self._wait(0)
                yield result
        finally:
            pool.shutdown(cancel_futures=True)


@lru_cache(maxsize=32)
def signing_key(pem: str) -> Any:
    """An RSA key for `jwt.encode`. Checking one takes sixty times as long as signing, so that is done once."""
    from jwt.algorithms import RSAAlgorithm

    return RSAAlgorithm(RSAAlgorithm.SHA256).prepare_key(pem)


class Token:
    """An OAuth access token, which is renewed shortly before it ends."""

    def __init__(self, client: Client, request: Callable[[], tuple[str, dict[str, str]]]) -> None:
        """`request` gives the URL to ask, and the form to send."""
        self._client, self._request, self._turn = client, request, threading.Lock()
        self._token, self._ends = "", 0.0
        self._refusal: FetchError | None = None

    def __call__(self) -> str:
        """Gives the value of an Authorization header. A login that was refused is not tried for every document."""
        with self._turn:
            if self._refusal is None and time.monotonic() >= self._ends:
                url, form = self._request()
                answer = self._client.call(url, {}, form)
                said = _parsed(answer.body) or {}
                if answer.status != 200 or "access_token" not in said:
                    cause = str(said.get("error", answer.status))[:60]
                    self._refusal = FetchError(f"the login was refused ({cause}): check the credential", True)
                else:
                    self._token = said["access_token"]
                    self._ends = time.monotonic() + 0.8 * float(said.get("expires_in", 300))
            if self._refusal:
                raise FetchError(self._refusal.reason, transient=True)
            return f"Bearer {self._token}"


class Api:
    """One API. Its credential goes to its own origin, and to no other that a link or a redirect names."""

    def __init__(
        self, client: Client, base: str, authorization: Callable[[], str], throttling: Throttling | None = None
    ) -> None:
        self._client, self._base, self._authorization = client, base.rstrip("/"), authorization
        self._throttling = throttling

    def content(self, path: str, query: Mapping[str, object] | None = None, **headers: str) -> bytes:
        """`path` may be a whole URL that the service gave. Raises FetchError."""
        url = (self._base + path if path.startswith("/") else path) + (f"?{urlencode(query)}" if query else "")
        for _ in range(_MOST_REDIRECTS):
            is_ours = urlsplit(url)[:2] == urlsplit(self._base)[:2]
            sent = {"authorization": self._authorization(), **headers} if is_ours else {}
            answer = self._client.call(url, sent, throttling=self._throttling)
            if answer.status == 200:
                return answer.body
            if answer.status not in (301, 302, 303, 307, 308) or "location" not in answer.headers:
                raise FetchError(f"the service answered {answer.status}{_code(answer)}", True, answer.status)
            url = urljoin(url, answer.headers["location"])
        raise FetchError("the service redirects too often")

    def get(self, path: str, query: Mapping[str, object] | None = None, **headers: str) -> Json:
        if (said := _parsed(self.content(path, query, accept="application/json", **headers), _Said)) is None:
            raise FetchError("the service's answer is not JSON", transient=True)
        return said


class _Said(Json):
    """An object in a service's answer. A field that it must have, and lacks, is the service's fault."""

    def __missing__(self, name: str) -> Any:
        raise DocumentError(f"the service's answer has no `{name}`", transient=True)


def _parsed(body: bytes, objects: type[Json] = dict) -> Json | None:
    try:
        said = json.loads(body, object_hook=objects)
    except ValueError:
        return None
    return said if isinstance(said, dict) else None


def _code(answer: "Answer") -> str:
    """Microsoft's or Google's one word for an error. Their messages may name a document."""
    try:
        error = (_parsed(answer.body) or {})["error"]
        code = error["errors"][0]["reason"] if "errors" in error else error["code"]
    except (LookupError, TypeError):
        return ""
    return f" ({code})" if str(code).isalpha() else ""


@contextmanager
def needing(right: str) -> Iterator[None]:
    """Names the right that is lacking, if the service refuses."""
    try:
        yield
    except FetchError as error:
        if error.status not in (401, 403, 404):
            raise
        raise FetchError(f"{error}: the credential needs {right}", True, error.status) from None

"""The client of a PullMD service."""

import re
from collections.abc import Set
from dataclasses import dataclass
from itertools import count
from typing import Self
from urllib.parse import quote, urlsplit

import httpx
import tenacity

from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.web import PullMDOptions, PullMDService
from kh_core.convert.registry import kind_of
from kh_core.web.fetch.fetcher import Fetched
from kh_core.web.fetch.quiet import silence
from kh_core.web.fetch.shared_files import one_of

TIMEOUT = httpx.Timeout(120, connect=5)  # rendering a page can take 85 s
AT_ONCE = 4
"""What its renderer takes. While that is busy, PullMD returns any other page unrendered, without a word."""
LEAST_CONTENT = 200
"""PullMD refuses HTML in which it finds fewer characters than this."""

RENDERED = "pullmd_rendered"
"""In a conversion's metadata, says that the text came from PullMD's own fetch and is not in the page that we saw."""

_ARCHIVE_PAGE = 200
_FRONT_MATTER = re.compile(r"\A---\n(?:.+\n)+?---\n+")
_SOURCE_HEADER = re.compile(r"\A(# .*\n\n)\*\*.+\*\* · (?:.* · )?\d{4}-\d\d-\d\d \d\d:\d\d.*\n(?:https?://.*\n)?\n*")


class PullMDUnavailable(HubError):
    """The service is at fault, not the page, so the page waits for it."""


class RefusedAsPrivate(Exception):
    """PullMD will not fetch from this address, or cannot resolve it."""


class FoundNoContent(DocumentError):
    """PullMD found next to nothing in the HTML that it was sent."""


@dataclass(frozen=True)
class Pulled:
    markdown: str
    method: str
    quality: float | None
    share_id: str | None


def may_fetch(settings: PullMDService | None, page: Fetched) -> bool:
    """Whether PullMD may be asked for a page that we have not seen. It is never given a file."""
    is_page = kind_of(urlsplit(page.url).path) in (None, "html")
    return settings is not None and settings.send == "url" and is_page and not page.used_credentials


class PullMDClient:
    def __init__(self, settings: PullMDService) -> None:
        silence("httpx", "httpcore")
        self.settings = settings
        headers = {"authorization": f"Bearer {settings.token.strip()}"} if settings.token else {}
        self._http = httpx.Client(base_url=settings.url, headers=headers, timeout=TIMEOUT)
        self._outage: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def is_ready(self) -> bool:
        try:
            return not self._http.get("/", timeout=5).is_error
        except httpx.HTTPError:
            return False

    def takes_requests(self) -> bool:
        """Whether it is up and takes our token. If so, a request that names no page gets 400."""
        try:
            return self._http.get("/api", timeout=5).status_code == httpx.codes.BAD_REQUEST
        except httpx.HTTPError:
            return False

    def rows_of(self, shares: Set[str]) -> dict[str, int]:
        """PullMD's number for each of these shares that is in our token's archive."""
        rows: dict[str, int] = {}
        for offset in count(0, _ARCHIVE_PAGE):
            response = self._manage("GET", f"/api/archive?limit={_ARCHIVE_PAGE}&offset={offset}", 401, 403)
            try:
                listed = {item["share_id"]: int(item["id"]) for item in response.json().get("items", ())}
            except (ValueError, KeyError, TypeError, AttributeError):
                raise PullMDUnavailable("PullMD's archive is not as it should be.") from None
            rows |= {share: listed[share] for share in shares & listed.keys()}
            if len(listed) < _ARCHIVE_PAGE or len(rows) == len(shares):
                break
        return rows

    def still_shares(self, share: str) -> bool:
        """Visits the public link, which renews it."""
        return self._manage("GET", f"/s/{quote(share, safe='')}", 404).is_success

    def delete(self, row: int) -> bool:
        """False if our token may not."""
        return self._manage("DELETE", f"/api/cache/{row}", 401, 403, 404).status_code not in (401, 403)

    def _manage(self, method: str, path: str, *refusals: int) -> httpx.Response:
        """Gives a success, or one of these refusals if it is PullMD's own."""
        try:
            response = self._http.request(method, path, timeout=10)
        except httpx.HTTPError as error:
            raise PullMDUnavailable(f"PullMD cannot be reached ({type(error).__name__}).") from None
        if not response.is_success and not (response.status_code in refusals and _complaint(response)):
            raise PullMDUnavailable(f"PullMD is not answering as it should (status {response.status_code}).")
        return response

    def convert(self, url: str, html: str, options: PullMDOptions | None = None) -> Pulled:
        """The page at `url`, which we have just fetched as `html`. The setting `send` says which PullMD is given."""
        with one_of(AT_ONCE, self.settings.url.rstrip("/")):
            return self._convert(url, html, options or PullMDOptions())

    def _convert(self, url: str, html: str, options: PullMDOptions) -> Pulled:
        if self._outage:  # patience is spent once, not once for each page
            raise PullMDUnavailable(self._outage)
        chosen = {"url": url} | {name: value for name, value in options if value != "auto"}
        if self.settings.send == "html":
            headers = {"content-type": "text/html; charset=utf-8"}
            request = self._http.build_request("POST", "/api/html", params=chosen, content=html, headers=headers)
        else:
            # We only ask about a page that may have changed, so PullMD's cached copy would be the old one.
            request = self._http.build_request("GET", "/api", params=chosen | {"nocache": "true"})
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PullMDUnavailable),
            wait=tenacity.wait_exponential(multiplier=0.5, max=10),
            stop=tenacity.stop_before_delay(self.settings.patience),
            reraise=True,
        )
        try:
            return _pulled(retrying(self._send, request))
        except PullMDUnavailable as outage:
            self._outage = str(outage)
            raise

    def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            response = self._http.send(request)
        except httpx.HTTPError as error:
            if isinstance(error, httpx.ReadTimeout) and self.is_ready():
                raise DocumentError("PullMD took too long over this page", transient=True) from None
            raise PullMDUnavailable(
                f"PullMD cannot be reached ({type(error).__name__}); pages wait until it is back."
            ) from None
        status, complaint = response.status_code, _complaint(response)
        if response.is_success:
            if "x-source" in response.headers:
                return response
        elif status == 403 and complaint:
            raise RefusedAsPrivate
        elif status == 401:
            raise PullMDUnavailable("PullMD refused our token; correct web.pullmd.token in kh.yaml.")
        elif status == 422 and complaint:
            raise FoundNoContent(f"PullMD answered 422: {complaint}")
        elif status == 413 or (complaint and status in (400, 404, 500, 502)):
            raise DocumentError(f"PullMD answered {status}: {complaint or 'too large'}", transient=status >= 500)
        raise PullMDUnavailable(f"PullMD is not answering as it should (status {status}); pages wait until it does.")


def _complaint(response: httpx.Response) -> str | None:
    """PullMD's own errors are JSON, which tells them from those of a proxy in front of it."""
    try:
        return str(response.json()["error"])[:300] if response.is_error else None
    except (ValueError, KeyError, TypeError):
        return None


def _pulled(response: httpx.Response) -> Pulled:
    # Some set-ups write the time of the fetch into the body, which would make every fetch an edit.
    markdown = _SOURCE_HEADER.sub(r"\1", _FRONT_MATTER.sub("", response.text))
    score = re.fullmatch(r"\d(\.\d+)?", response.headers.get("x-quality", ""))
    method = f"pullmd_{response.headers['x-source']}"
    return Pulled(markdown, method, float(score[0]) if score else None, response.headers.get("x-share-id"))

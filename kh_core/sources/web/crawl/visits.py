"""What a site's answer to one request makes of a page."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from kh_core.base.errors import DocumentError
from kh_core.convert.registry import kind_of
from kh_core.db.knowledge.crawl import CrawledPage
from kh_core.sources.web.crawl.site_map import SiteMap, number_of
from kh_core.web.feeds.markup import storable
from kh_core.web.fetch.errors import Disallowed, FetchError, Redirected
from kh_core.web.fetch.fetcher import Fetched
from kh_core.web.pages.links import header_directives, signs_of
from kh_core.web.pages.routing import extension_of_page, html_of
from kh_core.web.pages.scope import is_file

_NOINDEX = "the page asks not to be indexed"


@dataclass(frozen=True)
class Visit:
    page: CrawledPage
    linked: dict[int, CrawledPage] = field(default_factory=dict)
    """The pages that its links were seen to lead to just now."""
    html: str | None = None
    """For its conversion, if it has changed."""
    error: DocumentError | None = None
    """Why it could not be read, which leaves the page as it was last seen."""
    left_for: str | None = None
    """Where it redirects to, if that is outside the crawl."""


def visit_of(page: CrawledPage, answer: Future[Fetched], site: SiteMap) -> Visit:
    unread = page._replace(reason=None, canonical=None, etag=None, last_modified=None, digest=None, text_digest=None)
    try:
        fetched = answer.result()
        return Visit(page) if fetched.unchanged else _read(page, unread, fetched, site)
    except Redirected as redirect:
        had_content = (page.is_document and page.outcome == "read") or (page.links and page.outcome != "redirect")
        if had_content and not redirect.is_permanent:  # as when a login has lapsed
            return Visit(page, site.linked([redirect.target]), error=redirect)
        linked = site.linked([redirect.target])
        return Visit(
            unread._replace(outcome="redirect", links=list(linked)),
            linked,
            left_for=None if linked else redirect.target,
        )
    except Disallowed as refusal:
        return Visit(unread._replace(outcome="skipped", reason=refusal.reason))
    except DocumentError as error:
        if isinstance(error, FetchError) and error.gone:
            return Visit(unread._replace(outcome="gone", links=[]))
        return Visit(page, error=error)


def _read(before: CrawledPage, unread: CrawledPage, fetched: Fetched, site: SiteMap) -> Visit:
    page = unread._replace(outcome="read", links=[], used_credentials=fetched.used_credentials)
    page = page._replace(**vars(fetched.validators))
    try:
        kind = kind_of(extension_of_page(fetched))
    except DocumentError as unsupported:
        return Visit(page._replace(outcome="skipped", reason=unsupported.reason))
    if kind != "html" or is_file(page.place or ""):
        may_index = "noindex" not in header_directives(fetched.robots_tags)
        return Visit(page if may_index else page._replace(outcome="skipped", reason=_NOINDEX))

    html = storable(html_of(fetched))
    signs = signs_of(html, fetched.url, fetched.robots_tags)
    if signs.wall and signs.text_digest and before.is_document:  # its directives are not the page's
        signs = replace(signs, may_index=True, canonical=None, is_redirect=False)
    canonical = site.linked(filter(None, [signs.canonical]))
    linked = canonical | site.linked(signs.links)
    linked.pop(number_of(page), None)
    page = page._replace(
        links=list(dict.fromkeys([*linked, *(before.links if signs.wall else ())])),
        canonical=next(iter(canonical.keys() - {number_of(page)}), None),
        text_digest=None if signs.wall else signs.text_digest,
    )
    if signs.is_redirect:
        onward = site.linked(signs.links[:1])  # its first link is where it redirects to, and that may be itself
        return Visit(
            page._replace(outcome="redirect", links=list(onward)), linked, left_for=None if onward else signs.links[0]
        )
    if not signs.may_index:
        return Visit(page._replace(outcome="skipped", reason=_NOINDEX), linked)
    return Visit(page, linked, html if page.digest != before.digest or not before.is_document else None)

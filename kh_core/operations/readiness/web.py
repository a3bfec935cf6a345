"""Checks a page, a feed, an OPML file or a sitemap, through the fetcher and converters that would ingest it."""

from kh_core.base.errors import DocumentError
from kh_core.base.urls import is_web_url, without_secrets
from kh_core.base.wording import counted
from kh_core.catalog.file import typed_path
from kh_core.convert.result import Converted
from kh_core.operations.readiness.tally import Tally
from kh_core.web.detect import kind_of
from kh_core.web.feeds.entries import Entry
from kh_core.web.feeds.identity import assign_keys
from kh_core.web.feeds.opml import parse_opml
from kh_core.web.feeds.parsing import read_feed
from kh_core.web.feeds.polling import poll
from kh_core.web.fetch.bodies import unpacked
from kh_core.web.fetch.fetcher import Fetcher, Validators
from kh_core.web.pages.articles import convert_entry, entry_with_page, page_to_fetch
from kh_core.web.pages.routing import PageConverter, refuse_front_page
from kh_core.web.pages.sitemaps import walk_sitemap

SAMPLE = 5


class WebCheck:
    def __init__(self, fetcher: Fetcher, pages: PageConverter, tally: Tally) -> None:
        self._fetcher, self._pages, self._tally, self._report = fetcher, pages, tally, tally.report

    def check(self, target: str) -> None:
        """`target` is a URL, or the path of an OPML file."""
        try:
            if not is_web_url(target):
                return self._opml(typed_path(target).read_bytes())
            fetched = self._fetcher.get(target)
            body = unpacked(fetched.body, self._fetcher.web.max_body_mb)
            match kind_of(body):
                case "feeds":
                    self._feed(target, read_feed(body, fetched.url, fetched.content_type).entries)
                case "opml":
                    self._opml(body)
                case "sitemap":
                    self._sitemap(target)
                case "urls":
                    self._single_page(target)
        except DocumentError as error:
            self._report.refuse(error.reason)
        except OSError as error:
            self._report.refuse(str(error.strerror))

    def _page(self, url: str, is_entry: bool = False) -> Converted | DocumentError:
        try:
            page = self._fetcher.get_page(url)
            if is_entry:
                refuse_front_page(page, url)
            return self._pages.convert(page)
        except DocumentError as error:
            return error

    def _single_page(self, url: str) -> None:
        page = self._page(url)
        self._tally.add(without_secrets(url), page, [])
        self._report.found = 1
        outcome = "would be ingested" if isinstance(page, Converted) else "cannot be ingested"
        self._report.summary = f"The site answers, and the page {outcome}."

    def _feed(self, url: str, entries: list[Entry]) -> None:
        report = self._report
        keyed = assign_keys(entries, without_secrets(url), {})
        whole = sum(not page_to_fetch(key, e.link, e.content_url, e.is_full_text) for key, e in keyed.items())
        self._sample(keyed)
        report.kind, report.found = "feed", len(keyed)
        report.summary = (
            f"The feed can be fetched. It has {counted(len(keyed), 'entry', 'entries')}: {whole:,} with full text, "
            f"and {len(keyed) - whole:,} whose page would be fetched.{_sampled(len(keyed))}"
        )

    def _sample(self, keyed: dict[str, Entry]) -> None:
        for key, entry in list(keyed.items())[:SAMPLE]:
            self._tally.add(without_secrets(key) if "#" not in key else key, self._entry(key, entry), [])

    def _entry(self, key: str, entry: Entry) -> Converted | DocumentError:
        address = page_to_fetch(key, entry.link, entry.content_url, entry.is_full_text)
        page = self._page(address, is_entry=True) if address else None
        if isinstance(page, Converted):
            return entry_with_page(entry.title, entry.html, page, entry.link)
        outcome = convert_entry(entry.title, entry.html, page, entry.link)
        if page and isinstance(outcome, Converted):
            self._report.add("summary_only", without_secrets(key), page.reason)
        return outcome

    def _opml(self, body: bytes) -> None:
        report = self._report
        report.kind, feeds, answered = "opml", parse_opml(body), 0
        firsts: dict[str, Entry] = {}
        for url, outcome in poll({url: (url, Validators()) for url in feeds}, self._fetcher):
            if isinstance(outcome, DocumentError):
                report.add("unreachable", without_secrets(url), outcome.reason)
                continue
            keyed = assign_keys(outcome.feed.entries if outcome.feed else [], without_secrets(url), {})
            firsts.update(list(keyed.items())[:1])
            report.found, answered = report.found + len(keyed), answered + 1
        self._sample(dict(sorted(firsts.items())))
        report.summary = (
            f"Of {counted(len(feeds), 'feed')}, {answered:,} can be fetched, with "
            f"{counted(report.found, 'entry', 'entries')}. The figures are for {min(len(firsts), SAMPLE)} of those."
        )

    def _sitemap(self, root: str) -> None:
        report = self._report
        report.kind = "sitemap"
        pages: dict[str, str | None] = {}
        for url, sitemap in walk_sitemap(root, self._fetcher):
            if not isinstance(sitemap, DocumentError):
                pages |= sitemap.pages
                for site, refusal in sitemap.foreign.items():
                    report.add("unreachable", site, refusal.reason)
            elif url == root:
                raise sitemap
            else:
                report.add("unreachable", without_secrets(url), sitemap.reason)
        for url in list(pages)[:SAMPLE]:
            self._tally.add(without_secrets(url), self._page(url), [])
        report.found = len(pages)
        report.summary = f"The sitemap can be fetched. It lists {counted(len(pages), 'page')}.{_sampled(len(pages))}"


def _sampled(total: int) -> str:
    return f" The figures are for the first {SAMPLE}." if total > SAMPLE else ""

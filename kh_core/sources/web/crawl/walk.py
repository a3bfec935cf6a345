"""One crawl: breadth first from the start, so that a limit cuts off what is furthest away."""

from collections import deque
from concurrent.futures import Future, wait
from dataclasses import replace

from kh_core.base import progress
from kh_core.base.errors import DocumentError, HubError
from kh_core.base.urls import normalise, without_secrets
from kh_core.catalog.sources.web import CrawlSource
from kh_core.db.knowledge.crawl import CrawledPage
from kh_core.sources.web.crawl.detours import fault_outside, fault_within
from kh_core.sources.web.crawl.site_map import SiteMap, number_of
from kh_core.sources.web.crawl.visits import Visit, visit_of
from kh_core.sources.web.remote import RemoteReader, refuse_if_closed
from kh_core.web.fetch.errors import FetchError, Redirected
from kh_core.web.fetch.fetcher import MAX_REDIRECTS, Fetched, Validators
from kh_core.web.pages.scope import Scope, is_file, why_not_asked
from kh_core.web.pages.traps import Traps

_AT_ONCE = 8
_SAY_EVERY = 500


class Walk:
    def __init__(self, reader: RemoteReader, source: CrawlSource, scope: Scope, keeps_html: bool) -> None:
        self._reader, self._source, self._keeps_html = reader, source, keeps_html
        self.site = SiteMap(reader, scope, source.every)
        self.reached: dict[int, CrawledPage] = {}
        """In the order in which they were found, so the start is first."""
        self.errors: dict[int, DocumentError] = {}
        self.copies: set[int] = set()
        """Pages that differ from an earlier one only in a query that changes none of their text."""
        self.trapped: set[int] = set()
        self.is_cut_short = False
        self._waiting: deque[tuple[CrawledPage, CrawledPage | None]] = deque()
        """Each page to visit, with the one that led to it."""
        self._departures: dict[int, str] = {}
        """The documents that redirect out of the crawl, each with its target."""
        self._texts: dict[tuple[str, bytes], int] = {}
        self._traps, self._counted, self._has_unseen_links = Traps(), 0, False
        self._closed = reader.closed_pages(page.key for page in self.site.stored.values() if page.key)

    def run(self) -> None:
        try:
            self._visit_start()
            self._visit_waiting(follows_links=True)
            self._check_redirects()
            # What links to the other documents is unknown, so only the site can say that they have gone.
            if self._has_unseen_links:
                for page in [page for page in self.site.stored.values() if page.is_document]:
                    self._enqueue(page, None)
                self._visit_waiting(follows_links=False)
                self._check_redirects()
        finally:
            self.site.save()

    def _visit_start(self) -> None:
        """Visits the start, even if it was withdrawn, since nothing else says where the site is now."""
        place = self.site.scope.start
        for _ in range(MAX_REDIRECTS):
            page = self.site.at(place)._replace(key=self.site.scope.key(place), place=place)
            answer = self._ask(page)
            if not isinstance(error := self._awaited(answer).exception(), Redirected):
                break
            self._has_unseen_links |= page.is_document and not error.is_permanent
            if moved := self.site.scope.moved(error.target, error.is_permanent):
                self.site = SiteMap(self._reader, moved, self._source.every)
            if (target := self.site.scope.place_of(error.target)) is None:
                shown = without_secrets(self._reader.secrets.hide(error.target))
                error = FetchError(f"it redirects out of its own path, to {shown}")
                break
            place = target
        if isinstance(error, DocumentError) and not self._reader.leaves_to_pullmd(error):
            self._reader.note_refusal(page.key or "", error)
            problem = f"The start of source {self._reader.ref.name} cannot be read, so nothing was changed."
            raise HubError(problem, f"{page.key}: {error}")
        self._counted += 1
        self._follow(self._visit(page, answer), None)

    def _enqueue(self, page: CrawledPage, origin: CrawledPage | None) -> None:
        if (number := number_of(page)) in self.reached:
            return
        if page.place is not None and not why_not_asked(page.place):
            if self._counted >= self._source.max_pages:
                self.is_cut_short = True
                return
            self._counted += 1
        if number not in self.site.stored:
            self.site.note(page)
        self.reached[number] = page
        self._waiting.append((page, origin))

    def _visit_waiting(self, follows_links: bool) -> None:
        """Answers are taken in the order of asking, so that every crawl of the same site reaches the same pages."""
        asked: deque[tuple[CrawledPage, CrawledPage | None, Future[Fetched] | None]] = deque()
        while self._waiting or asked:
            while self._waiting and len(asked) < _AT_ONCE:
                page, origin = self._waiting.popleft()
                asked.append((page, origin, self._ask(page) if self._needs_request(page) else None))
            page, origin, answer = asked.popleft()
            visit = self._visit(page, answer) if answer else Visit(page)
            if follows_links or visit.page.outcome == "redirect":
                self._follow(visit, origin)
            self.site.save_if_due()
            if (done := len(self.reached) - len(self._waiting) - len(asked)) % _SAY_EVERY == 0:
                progress.say(f"Crawling {self._reader.ref.name}: {done:,} of the {len(self.reached):,} pages found")

    def _needs_request(self, page: CrawledPage) -> bool:
        is_done = page.is_visited and self._knows_links(page)
        return page.place is not None and not why_not_asked(page.place) and not is_done

    def _knows_links(self, page: CrawledPage) -> bool:
        """Whether the stored links will do in place of the page's body."""
        has_rows = self.is_cut_short or all(link in self.site.stored for link in page.links)
        return has_rows and page.patterns == self.site.scope.patterns

    def _ask(self, page: CrawledPage) -> Future[Fetched]:
        try:
            refuse_if_closed(self._closed.get(page.key or ""))
        except FetchError as error:
            refused = Future[Fetched]()
            refused.set_exception(error)
            return refused
        place, known = page.place or "", Validators(page.etag, page.last_modified) if self._knows_links(page) else None
        # A file may well be served from elsewhere. A page's redirect is a link like any other.
        address = self.site.scope.address(place)
        return self._reader.fetcher.submit(address, known, obey_robots=True, follow=is_file(place))

    def _awaited(self, answer: Future[Fetched]) -> Future[Fetched]:
        self._reader.checkpoint()
        while not wait([answer], 1).done:
            self._reader.checkpoint()
        return answer

    def _visit(self, page: CrawledPage, answer: Future[Fetched]) -> Visit:
        visit, scope = visit_of(page, self._awaited(answer), self.site), self.site.scope
        if visit.error:
            self.errors[number_of(page)] = visit.error
            self._reader.note_refusal(page.key or "", visit.error)
            self._has_unseen_links |= visit.error.transient or bool(page.links)
        else:
            visit = replace(visit, page=visit.page._replace(patterns=scope.patterns, is_visited=True))
            self.site.note(visit.page, visit.html if self._keeps_html and scope.includes(page.place or "") else None)
        if visit.left_for and page.is_document and not scope.excludes(normalise(visit.left_for)):
            self._departures[number_of(page)] = visit.left_for
        self.reached[number_of(page)] = visit.page
        return visit

    def _check_redirects(self) -> None:
        """A page whose redirects lead to no other has failed. So it keeps its text, as does all that it linked to."""
        submit, departures, self._departures = self._reader.fetcher.submit, self._departures, {}
        faults = {
            number: fault_outside(self._awaited(submit(target, obey_robots=True)))
            for number, target in departures.items()
        }
        self.errors |= {number: fault for number, fault in faults.items() if fault}
        for number, page in self.reached.items():
            if page.outcome == "redirect" and (fault := fault_within(page, self.reached, self.errors)):
                self.errors[number], self._has_unseen_links = fault, True

    def _follow(self, visit: Visit, origin: CrawledPage | None) -> None:
        page, stored = visit.page, self.site.stored
        if self._is_copy(page):
            self.copies.add(number_of(page))
        elif not _echoes(page, origin):
            links = [link for link in dict.fromkeys([*page.links, *visit.linked]) if link not in self.reached]
            new = [found for link in links if (found := stored.get(link) or visit.linked.get(link))]
            traps = self._traps.among([found.place for found in new if found.place], page.place or "")
            for found in new:
                if found.place in traps and not found.is_document:
                    self.trapped.add(number_of(found))
                else:
                    self._enqueue(found, page)

    def _is_copy(self, page: CrawledPage) -> bool:
        if page.place is None or page.text_digest is None or page.outcome != "read":
            return False
        first = self._texts.setdefault((page.place.partition("?")[0], page.text_digest), number_of(page))
        return first != number_of(page) and "?" in page.place and self.reached[first].canonical != number_of(page)


def _echoes(page: CrawledPage, origin: CrawledPage | None) -> bool:
    """Whether the site gave the same page again for a longer path, so that its relative links lead ever deeper."""
    if origin is None or page.text_digest is None or page.text_digest != origin.text_digest:
        return False
    return (page.place or "").count("/") > max((origin.place or "").count("/"), 1)

"""The main region of a fetched page: what is left when the site around it is taken away.

An article extractor is good at finding where the text is, and bad at keeping all of it. So its text only marks parts
of the page as found. What lies among those parts stays, unless it shows itself to be clutter.
"""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from kh_core.convert.formats.html.navigation import drop_navigation
from kh_core.convert.formats.html.spelling_out import as_seen
from kh_core.convert.formats.html.tree import HEADINGS, drop, names_of, parse, resolve_links
from kh_core.web.feeds.markup import from_plain_text
from kh_core.web.pages.blocks import INLINE, TEASER, measure, shows

_CORE_SHARE = 0.8
_STORY_SIGNS = """descendant::meta[@property='article:published_time' or (@property='og:type' and @content='article')]
    | descendant::*[@itemprop='datePublished'] | descendant::script[contains(., '"datePublished"')]"""
_KEPT_OR_DROPPED_WHOLE = frozenset((*HEADINGS, "p", "pre", "li", "dl", "tr", "details"))
_CLUTTER = re.compile(
    r"\b(ads?|advert\w*|sponsor\w*|promo\w*|teasers?|related\w*|recommend\w*|popular|trending|most-read|read-(more|next)"
    r"|share|sharing|sharedaddy|social|newsletter|subscri\w+|signup|comments?|disqus|cookies?|consent|gdpr|feedback"
    r"|outbrain|taboola)\b"
)
_READERS_COMMENTS = re.compile(r"\b(comments|comment-?list)\b")
_AROUND_A_PAGE = re.compile(r"\b(aside|footer|header|sidebar|banner|contentinfo|complementary|dialog|modal|form|nav)\b")
_AROUND_A_STORY = re.compile(
    r"\b(figure|\w*caption|credits?|gallery|slideshow|image|photo|video|player|embed|byline|author|bio|meta"
    r"|date|time|timestamp|tags?|footer|header|form|button|aside|sidebar|widget|hidden|sr-only|print)\b"
)


def main_region(html: str, extracted: str, url: str = "") -> HtmlElement:
    """The page's main region, with its links resolved. `extracted` is what an article extractor found in it."""
    page = parse(html)
    says_it_is_a_story = bool(page.xpath(_STORY_SIGNS))
    as_seen(page)
    if not shows(page, extracted):
        return parse(from_plain_text(extracted.replace("\n", "\n\n")))
    drop_navigation(page)
    region = _Story(page, extracted) if says_it_is_a_story and extracted else _Page(page, extracted)
    resolve_links(page, url)
    drop(page, region.unwanted())
    return page


class _Page:
    """A manual, a help page, or any other that does not call itself a story. What is in doubt stays."""

    def __init__(self, page: HtmlElement, extracted: str) -> None:
        self.page = page
        self.blocks = measure(page, extracted)
        self.main = self._declared_main()
        self.core = self._core()
        self.body = self._body()
        self.in_main = set(self.main.iter())

    def _declared_main(self) -> HtmlElement:
        """The element that the page calls its main one, unless most of the text is elsewhere."""
        blocks, page = self.blocks, self.page
        declared = page.xpath("descendant::*[self::main or @role='main']")
        main = max(declared, key=lambda element: blocks[element].letters, default=page)
        return main if blocks[main].letters * 2 >= blocks[page].found - blocks[main].found else page

    def _core(self) -> HtmlElement:
        """The innermost container of most of what was found."""
        core, enough = self.main, max(1, self.blocks[self.main].found * _CORE_SHARE)
        while inner := [child for child in core if self.blocks[child].found >= enough]:
            if inner[0].tag in _KEPT_OR_DROPPED_WHOLE:
                break
            core = inner[0]
        return core

    def _body(self) -> HtmlElement:
        """The article or main element around the core or, on a page with neither, as much as takes in the title."""
        around = [self.core, *self.core.iterancestors()]
        around = around[: around.index(self.main) + 1]
        if articles := [element for element in around if element.tag == "article"]:
            return articles[-1]
        if self.main is not self.page:
            return self.main
        titled = (element for element in around if self.blocks[element].has_title)
        return next((element for element in titled if element.tag not in ("html", "body")), self.core)

    def unwanted(self) -> Iterator[HtmlElement]:
        around_body = {self.body, *self.body.iterancestors()}
        waiting = [(self.page, self.page is self.body)]
        while waiting:
            parent, in_body = waiting.pop()
            for child in parent:
                if child in around_body:
                    waiting.append((child, child is self.body))
                elif self.is_clutter(child) if in_body else self.is_the_sites(child):
                    yield child
                elif child.tag not in _KEPT_OR_DROPPED_WHOLE:
                    waiting.append((child, in_body or self.joins_body(child)))

    def joins_body(self, element: HtmlElement) -> bool:
        """Whether something that is kept beside the body is judged, part by part, as the body is."""
        return not self.blocks[element].has_title

    def is_clutter(self, element: HtmlElement) -> bool:
        """Whether something inside the body is no part of the text. An id does not count: it is often a heading's."""
        block = self.blocks[element]
        if block.is_found or not block.letters or element.tag in INLINE:
            return False
        names = names_of(element, "class", "role")
        if block.has_instructions or block.has_title or not _CLUTTER.search(names):
            return False
        asks_for_clicks = block.linked * 5 > block.letters or block.has_controls or block.leads_elsewhere
        return asks_for_clicks or bool(_READERS_COMMENTS.search(names))

    def is_the_sites(self, element: HtmlElement) -> bool:
        """Whether something outside the body belongs to the site rather than to this page."""
        block = self.blocks[element]
        if block.has_title and not self.blocks[self.body].has_title:
            return False
        if element not in self.in_main:
            return True
        if block.found * 2 > block.letters or not block.letters:
            return False
        names = names_of(element, "class", "role", *(() if block.headings and element.tag == "section" else ("id",)))
        if _CLUTTER.search(names) or (block.leads_elsewhere and element.tag not in INLINE):
            return True
        return bool(_AROUND_A_PAGE.search(names)) and not (block.has_instructions and element.tag == "aside")


class _Story(_Page):
    """News, or a blog's post. It is hemmed in by teasers and pictures, so most of what was not found goes."""

    def __init__(self, page: HtmlElement, extracted: str) -> None:
        super().__init__(page, extracted)
        self.in_article, self.body = set(self.body.iter()), self.core

    def unwanted(self) -> Iterator[HtmlElement]:
        yield from super().unwanted()
        yield from self.page.iter("img")

    def joins_body(self, element: HtmlElement) -> bool:
        return self._is_a_section(element)

    def is_clutter(self, element: HtmlElement) -> bool:
        block = self.blocks[element]
        if element.tag in ("figure", "figcaption") and not block.has_instructions:
            return (
                not self.blocks[self.core].has_instructions and next(element.iter("table", "blockquote"), None) is None
            )
        if block.is_found or not block.letters:
            return False
        names = names_of(element, "class", "role")
        if _CLUTTER.search(names):
            return True
        if block.has_instructions or element.tag in (*INLINE, "tr"):
            return False
        return block.leads_elsewhere or bool(_AROUND_A_STORY.search(names))

    def is_the_sites(self, element: HtmlElement) -> bool:
        block = self.blocks[element]
        if block.is_found or block.found > TEASER or self._is_a_section(element):
            return False
        is_in_a_sentence = element.tag in INLINE and (element.tail or "").strip()
        return not (is_in_a_sentence and self.blocks[element.getparent()].is_found)

    def _is_a_section(self, element: HtmlElement) -> bool:
        """Whether it is part of the article that the extractor passed over. Help pages call themselves stories too."""
        block = self.blocks[element]
        if element not in self.in_article or block.has_title or block.linked * 5 > block.letters:
            return False
        is_shaped_like_one = block.has_instructions or (block.headings and element.find(".//p") is not None)
        return bool(is_shaped_like_one) and not block.is_found and not self.is_clutter(element)

"""The main region of a fetched page: what is left when the site around it is taken away.

An article extractor is good at finding where the text is, and bad at keeping all of it. So its text only marks parts
of the page as found. What lies among those parts stays, unless it shows itself to be clutter. The extractor takes
longer than all the rest, so it is not asked about a page that leaves nothing in doubt.
"""

import re
from collections.abc import Callable, Iterator

from lxml.html import HtmlElement

from kh_core.base.words import letters_of
from kh_core.convert.formats.html.navigation import drop_navigation
from kh_core.convert.formats.html.spelling_out import as_seen
from kh_core.convert.formats.html.tree import HEADINGS, drop, names_of, parse, resolve_links
from kh_core.web.feeds.markup import from_plain_text
from kh_core.web.pages.blocks import INLINE, TEASER, measure, shows

_CORE_SHARE = 0.8
_STORY_SIGNS = """descendant::meta[@property='article:published_time' or (@property='og:type' and @content='article')]
    | descendant::*[@itemprop='datePublished'] | descendant::script[contains(., '"datePublished"')]"""
_MAINS = "descendant::*[self::main or @role='main']"
_OPENING, _ENDING = 300, 150
"""So many elements at each end of a main element may hold a byline or a date."""
_DECLARING = ("h1", "meta", "script", "time")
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


def main_region(page: HtmlElement, extract: Callable[[], str], url: str = "") -> HtmlElement:
    """Cuts the page down to its main region, with its links resolved. `extract` asks an article extractor."""
    says_it_is_a_story = bool(page.xpath(_STORY_SIGNS))
    as_seen(page)
    shown = page.text_content()
    drop_navigation(page)
    if not says_it_is_a_story and (main := _undoubted_main(page)) is not None:
        unwanted = iter(
            main.xpath("ancestor-or-self::*/preceding-sibling::* | ancestor-or-self::*/following-sibling::*")
        )
    elif shows(shown, extracted := extract()):
        unwanted = (_Story if says_it_is_a_story and extracted else _Page)(page, extracted).unwanted()
    else:
        return parse(from_plain_text(extracted.replace("\n", "\n\n")))
    resolve_links(page, url)
    drop(page, unwanted)
    return page


def _undoubted_main(page: HtmlElement) -> HtmlElement | None:
    """The page's one main element, if `_Page` would keep all of that and nothing else, whatever the extractor found."""
    if len(mains := page.xpath(_MAINS)) != 1:
        return None
    main = mains[0]
    letters = _letters_in(main)
    is_the_text = letters > TEASER and letters * 3 >= _letters_in(page)
    if not (is_the_text and any(measure(title, "")[title].has_title for title in main.iter("h1"))):
        return None
    if any(_letters_in(article) < letters for article in main.iter("article")):
        return None
    blocks = (element for element in main.iterdescendants() if element.tag not in INLINE)
    return None if any(map(_CLUTTER.search, {names_of(block, "class", "role") for block in blocks})) else main


def _letters_in(element: HtmlElement) -> int:
    return len(letters_of(element.text_content()))


def drop_all_but_labels(page: HtmlElement) -> None:
    """Leaves of a manual's page only the parts that may say what it is called, who wrote it and when."""
    if len(mains := page.xpath(_MAINS)) == 1 and not page.xpath(_STORY_SIGNS):
        drop(page, page.xpath("descendant::pre | descendant::*[self::nav or @role='navigation'][not(.//h1)]"))
        elements = list(mains[0].iter())
        if middle := elements[_OPENING:-_ENDING]:
            kept = {outer for inner in (elements[-_ENDING], *mains[0].iter(*_DECLARING)) for outer in _around(inner)}
            kept.update(inner for title in mains[0].iter("h1") for inner in title.iter())
            drop(page, (element for element in middle if element not in kept))


def _around(element: HtmlElement) -> tuple[HtmlElement, ...]:
    return (element, *element.iterancestors())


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
        main = max(page.xpath(_MAINS), key=lambda element: blocks[element].letters, default=page)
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
        around = _around(self.core)
        around = around[: around.index(self.main) + 1]
        if articles := [element for element in around if element.tag == "article"]:
            return articles[-1]
        if self.main is not self.page:
            return self.main
        titled = (element for element in around if self.blocks[element].has_title)
        return next((element for element in titled if element.tag not in ("html", "body")), self.core)

    def unwanted(self) -> Iterator[HtmlElement]:
        around_body = set(_around(self.body))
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

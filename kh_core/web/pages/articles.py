"""Markdown made on this machine: from a page's main text, or from the text in a feed's entry."""

import html as escapes
import re
import warnings
from copy import deepcopy
from dataclasses import replace

from kh_core.base.errors import DocumentError
from kh_core.base.words import words_lacking
from kh_core.convert.quality import accept
from kh_core.convert.result import Converted, Draft
from kh_core.web.dates import parse_date
from kh_core.web.feeds.markup import plain_text
from kh_core.web.fetch.quiet import silence
from kh_core.web.pages.wording import says_less

silence("trafilatura", "htmldate", "courlan", "charset_normalizer")
warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # for trafilatura's downloader, which is never used

# A date found by searching the whole text is as often the copyright line's, or today's.
_DATES = {"extensive_search": False, "original_date": True}
_OWN_WORDS = 4
"""A summary with this many words that its page lacks says something of its own."""
FROM_PAGE, FROM_ENTRY = "trafilatura", "rss_content"
# trafilatura takes any element with "author" in its name for the byline.
_NOT_A_BYLINE = re.compile("authori[szt]", re.IGNORECASE)


def page_draft(html: str, url: str) -> Draft:
    """A page's main text, with the title, author and date that its HTML declares.

    The extractor only shows where the text is, since it drops much of a manual.
    """
    import trafilatura

    from kh_core.convert.formats.html.spelling_out import as_titled
    from kh_core.convert.formats.html.to_markdown import markdown_of
    from kh_core.convert.formats.html.tree import parse
    from kh_core.web.pages.region import drop_all_but_labels, main_region

    def extract() -> str:
        return trafilatura.extract(html, url=url, fast=True, include_comments=False) or ""

    page = parse(html)
    drop_all_but_labels(labels := deepcopy(page))
    for attribute in ("id", "class"):
        for name in filter(_NOT_A_BYLINE.search, labels.xpath(f"//@{attribute}")):
            del name.getparent().attrib[attribute]
    as_titled(labels)
    declared = trafilatura.extract_metadata(labels, url, dict(_DATES), extensive=False)
    metadata = {"author": declared.author} if declared.author else {}
    text = markdown_of(main_region(page, extract, url))
    return Draft([(None, text)], FROM_PAGE, declared.title, parse_date(declared.date), metadata)


def convert_entry(
    title: str, html: str, page_error: DocumentError | None, url: str | None = None
) -> Converted | DocumentError:
    """All of an entry's text, under its title. With `page_error` it only stands in for the page that it links to."""
    from kh_core.convert.formats.html.reader import fragment_text

    heading = f"<h1>{escapes.escape(title)}</h1>" if title else ""
    method = "summary_fallback" if page_error else FROM_ENTRY
    try:  # an article extractor would only find things to drop
        text = fragment_text(f"{heading}<div>{html}</div>", url or "")
        converted = accept(Draft([(None, text)], method, title or None))
    except DocumentError as error:
        return page_error or DocumentError(f"the feed's entry gives no text: {error}")
    if page_error:
        converted.metadata["page_error"] = page_error.reason
    return converted


def page_to_fetch(key: str, link: str | None, content_url: str | None, is_full_text: bool) -> str | None:
    """Where an entry's text is fetched from, if at all. A page that it shares with others is more than its text."""
    return content_url or (None if is_full_text or "#" in key else link)


def entry_with_page(title: str, html: str, page: Converted, url: str | None = None) -> Converted | DocumentError:
    """Chooses between an entry's summary and its page, and gives `page` itself if the summary adds nothing.

    The page replaces an excerpt of it, unless it says less. What the entry says in its own words stays ahead of it.
    """
    if says_less(page.markdown, html):
        return convert_entry(title, html, None, url)
    if len(words_lacking(plain_text(html), f"{page.title} {page.markdown}")) < _OWN_WORDS:
        return page
    if isinstance(own := convert_entry(title, html, None, url), DocumentError):
        return page
    ahead = f"{own.markdown}\n\n"
    return replace(page, markdown=ahead + page.markdown, pages=[(at + len(ahead), place) for at, place in page.pages])

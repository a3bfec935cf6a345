"""Markdown made on this machine: from a page's main text, or from the text in a feed's entry."""

import html as escapes
import warnings

from kh_core.convert.result import Draft
from kh_core.errors import DocumentError
from kh_core.web.dates import parse_date
from kh_core.web.quiet import silence

silence("trafilatura", "htmldate", "courlan", "charset_normalizer")
warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # for trafilatura's downloader, which is never used

# A date found by searching the whole text is as often the copyright line's, or today's.
_DATES = {"extensive_search": False, "original_date": True}


def main_text(html: str, url: str) -> str:
    import trafilatura

    return trafilatura.extract(html, url=url, fast=True, include_comments=False, output_format="markdown") or ""


def page_draft(markdown: str, method: str, html: str, url: str) -> Draft:
    """A page's Markdown, with the title, author and date that its HTML declares."""
    import trafilatura

    declared = trafilatura.extract_metadata(html, url, dict(_DATES), extensive=False)
    metadata = {"author": declared.author} if declared.author else {}
    return Draft([(None, markdown)], method, declared.title, parse_date(declared.date), metadata)


def entry_draft(title: str, html: str, method: str) -> Draft:
    """All of an entry's text, under its title. An article extractor would only find things to drop."""
    from markdownify import markdownify

    try:
        markdown = markdownify(
            f"<h1>{escapes.escape(title)}</h1><div>{html}</div>" if title else f"<div>{html}</div>",
            heading_style="ATX",
            bullets="-",
            strip=["a", "img"],
            escape_underscores=False,
            table_infer_header=True,
            bs4_options="lxml",
        )
    except RecursionError:
        raise DocumentError("the entry's HTML is nested too deeply to be read") from None
    return Draft([(None, markdown)], method, title or None)

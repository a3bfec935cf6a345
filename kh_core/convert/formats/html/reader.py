"""HTML that is all content: a file, which loses only its navigation, or a fragment such as a feed's entry."""

from kh_core.base.decoding import decode
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.html.navigation import drop_navigation
from kh_core.convert.formats.html.spelling_out import as_seen
from kh_core.convert.formats.html.to_markdown import markdown_of
from kh_core.convert.formats.html.tree import drop, parse, resolve_links
from kh_core.convert.metadata import chosen_title, parse_date
from kh_core.convert.quality import refuse_garbled
from kh_core.convert.result import Draft

_DATES = "//meta[@property='article:modified_time' or @property='article:published_time' or @name='date']/@content"


def read_html(data: bytes, settings: Conversion | None = None) -> Draft:
    text = decode(data, settings.encoding if settings else None, is_html=True)
    refuse_garbled(text)
    page = parse(text)
    title = chosen_title(page.findtext("head/title"))
    date = next(filter(None, map(parse_date, page.xpath(_DATES))), None)
    as_seen(page)
    drop_navigation(page)
    resolve_links(page, "")
    return Draft([(None, markdown_of(page))], "html", title, date)


def fragment_text(html: str, url: str = "") -> str:
    """Markdown of HTML that is all content, such as a feed's entry, without its images."""
    page = parse(html)
    as_seen(page)
    drop(page, page.iter("img"))
    resolve_links(page, url)
    return markdown_of(page)

"""A page as a tree that holds only what a reader can see, and ways to prune it."""

import re
from collections.abc import Iterable
from functools import lru_cache

import lxml.html
from lxml import etree
from lxml.html import HtmlElement

from kh_core.base.errors import DocumentError
from kh_core.base.urls import resolve, split_secrets
from kh_core.convert.markdown import clean_characters

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
UNREADABLE = "the page is too large or too deeply nested to be read whole: save it as .pdf or .docx"

_NEVER_CONTENT = (
    *("title", "script", "style", "template", "svg", "select", "video", "audio"),
    *("iframe", "noscript", "noframes"),
)
MARK = "\ufdd0"
"""Holds a place in a tree's text. Unicode sets it aside for a program's own use."""
# XHTML may write these so, and an HTML parser would take the rest of the page for their content.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b([^<>]*)/>")
_MARKED = "kh-marked"
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")


def parse(text: str) -> HtmlElement:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # By default lxml calls Python to choose a class each time that an element is touched.
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=HtmlElement))
    # The opening tag makes an empty file a document, and libxml2 drops whatever follows the closing ones.
    text = "<html>" + re.sub(r"</(?:html|body)\s*>", "", clean_characters(text), flags=re.IGNORECASE)
    text = _SELF_CLOSED.sub(r"<\1\2></\1>", text.replace(MARK, ""))
    page = lxml.html.document_fromstring(text.encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise DocumentError(UNREADABLE)
    return page


def drop_unseen(page: HtmlElement) -> None:
    drop(page, [*page.iter(*_NEVER_CONTENT), *page.xpath(".//*[@role='search']")])
    for head in page.findall("head"):
        head.tag = "div"  # with no <body> tag, libxml2 leaves <main> and the other HTML5 elements in here


def drop(page: HtmlElement, elements: Iterable[HtmlElement]) -> None:
    """In one pass: lxml's drop_tree and drop_tag each take time in proportion to the element's siblings."""
    _mark(elements)
    etree.strip_elements(page, _MARKED, with_tail=False)


def unwrap(page: HtmlElement, elements: Iterable[HtmlElement]) -> None:
    """Removes the elements, and leaves what they hold in their place."""
    _mark(elements)
    etree.strip_tags(page, _MARKED)


def _mark(elements: Iterable[HtmlElement]) -> None:
    for element in list(elements):
        element.tag = _MARKED


def resolve_links(page: HtmlElement, url: str) -> None:
    """Makes each link's target a whole address, less any credential. A link within the page leads nowhere new."""
    base = resolve(url, next(iter(page.xpath("//base/@href")), "")) or url
    for link in page.xpath("descendant::a[@href]") if base else ():
        written = link.get("href").strip()
        if not written.startswith("#") and (target := resolve(base, written)):
            link.set("href", split_secrets(target)[0])


def integer(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and re.fullmatch(r"\s*-?\d{1,9}\s*", attribute) else default


def names_of(element: HtmlElement, *attributes: str) -> str:
    """Its tag and the values of these attributes, in lower case, with `camelCase` and `snake_case` split into words."""
    return _in_words(" ".join([element.tag, *[element.get(name, "") for name in attributes]]))


@lru_cache(256)  # A page has thousands of elements, and few names for them.
def _in_words(names: str) -> str:
    return _WORD_BREAK.sub("-", names).lower()

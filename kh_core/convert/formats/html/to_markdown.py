"""HTML to Markdown, for files, fetched pages and feeds' entries alike. Each has chosen its main region by then."""

import re

import lxml.html
from html_to_markdown import ConversionOptions, PreprocessingOptions, WarningKind, convert
from lxml.html import HtmlElement

from kh_core.base.errors import DocumentError
from kh_core.convert.formats.html.tables import with_tables
from kh_core.convert.formats.html.tree import HEADINGS, UNREADABLE, drop, integer, unwrap
from kh_core.convert.markdown import raised
from kh_core.convert.numerals import numeral

_CUT_SHORT = (WarningKind.TRUNCATED_INPUT, WarningKind.DEPTH_LIMIT_EXCEEDED)
_OPTIONS = ConversionOptions(
    extract_metadata=False,
    autolinks=False,
    include_blockquote_citations=False,
    hidden_content="reachable",
    preprocessing=PreprocessingOptions(enabled=False),
)
_LINE_NUMBERS = re.compile(r"\b(linenos?|lnt?|gutter|gl|line-numbers?)\b")
_COPY_BUTTON = re.compile(r"\s*copy( code| to clipboard)?\s*", re.IGNORECASE)
_COUNTED_OTHERWISE = "descendant::ol[@reversed or li/@value or @type='a' or @type='A' or @type='i' or @type='I']"
_LIST_STYLES = {"a": ("lowerLetter", 26), "A": ("upperLetter", 26), "i": ("lowerRoman", 39), "I": ("upperRoman", 39)}
"""For each type of list, its style and the largest number that is written so."""


def markdown_of(region: HtmlElement) -> str:
    """Changes the tree as it goes."""
    drop(region, filter(_is_control, region.iter("button", "span", "td")))
    for image in region.xpath("descendant::img"):
        image.tag, image.text = "span", f" {image.get('alt', '')} "
    for link in region.iter("a"):
        link.attrib.pop("title", None)
    unwrap(region, (link for link in region.iter("a") if not _keeps_its_address(link)))
    _mark_superscripts(region)
    for heading in region.xpath("descendant::*[@role='heading']"):
        heading.tag = tag if (tag := f"h{heading.get('aria-level')}") in HEADINGS else "h2"
    for ordered in region.xpath(_COUNTED_OTHERWISE):
        _write_labels(ordered)
    return with_tables(region, _written)


def _written(region: HtmlElement) -> str:
    result = convert(lxml.html.tostring(region, encoding="unicode"), _OPTIONS)
    if any(warning.kind in _CUT_SHORT for warning in result.warnings):
        raise DocumentError(UNREADABLE)
    return result.content or ""


def _is_control(element: HtmlElement) -> bool:
    """The line numbers or copy button of a code block."""
    if element.tag == "button":
        return bool(_COPY_BUTTON.fullmatch(element.text_content()))
    if not _LINE_NUMBERS.search(element.get("class", "")):
        return False
    return "".join(element.text_content().split()).isdigit() and element.xpath("boolean(ancestor::pre | .//pre)")


def _keeps_its_address(link: HtmlElement) -> bool:
    """One that is still relative leads nowhere from a hit, and Markdown has no link in code or around blocks."""
    return (
        link.get("href", "").startswith(("http://", "https://", "mailto:"))
        and link.text_content().strip() != ""
        and next(link.iterancestors("pre"), None) is None
        and next(link.iter(*HEADINGS, "p", "li"), None) is None
    )


def _mark_superscripts(region: HtmlElement) -> None:
    for superscript in region.xpath("descendant::sup[not(ancestor::sup)]"):
        text = superscript.text_content().strip()
        if raised(text) != text:
            superscript[:], superscript.text = [], raised(superscript.text_content().lstrip())


def _write_labels(ordered: HtmlElement) -> None:
    """Markdown only counts up in digits, so any other list gets bullets, and its labels as text."""
    items, step = ordered.findall("li"), -1 if "reversed" in ordered.attrib else 1
    number = integer(ordered.get("start"), 1 if step > 0 else len(items))
    for item in items:
        number = integer(item.get("value"), number)
        first = item[0] if len(item) and item[0].tag == "p" and not (item.text or "").strip() else item
        first.text = f"({_label(number, ordered.get('type', '1'))}) {first.text or ''}"
        number += step
    ordered.tag = "ul"


def _label(number: int, kind: str) -> str:
    style, largest = _LIST_STYLES.get(kind, ("decimal", 0))
    return numeral(number, style) if number <= largest else str(number)

"""A page's menus, breadcrumbs and other navigation."""

import re
from dataclasses import dataclass

from lxml.html import HtmlElement

from kh_core.convert.formats.html.tree import HEADINGS, drop, names_of

_MAY_BE_NAVIGATION = "*/descendant::*[self::nav or self::header or self::footer or @class or @id or @role]"
_DOCBOOK_BARS = ("navheader", "navfooter")  # their links are pictures, and the chapters' names beside them plain text
_NAVIGATION_NAME = re.compile(
    r"\b(nav|navbar|navigation|navbox|navheader|navfooter|menu|breadcrumbs?|sidebar|toc|footer|header|masthead|banner"
    r"|contentinfo|pagination|skip|jump|editsection)\b"
)


@dataclass(slots=True)
class _Contents:
    characters: int = 0
    linked: int = 0
    """Characters in links."""
    links: int = 0
    has_landmark: bool = False


def drop_navigation(page: HtmlElement) -> None:
    """A name alone is not trusted: a wrapper called "has-sidebar" can hold the whole page."""
    named = list(filter(_is_named_as_navigation, page.xpath(_MAY_BE_NAVIGATION)))
    contents: dict[HtmlElement, _Contents] = {}
    for element in named:
        if element not in contents:
            contents |= _count_contents(element)
    drop(page, (element for element in named if _is_mostly_links(element, contents[element])))


def _is_named_as_navigation(element: HtmlElement) -> bool:
    return (
        element.tag not in (*HEADINGS, "tr", "th", "td")
        and _NAVIGATION_NAME.search(names_of(element, "class", "id", "role")) is not None
        and not any(_is_title_of(heading, element) for heading in element.iterancestors(*HEADINGS))
    )


def _is_title_of(heading: HtmlElement, element: HtmlElement) -> bool:
    """Sphinx makes a heading's words a link back to the table of contents, and names it so."""
    is_most = 2 * len(element.text_content()) >= len(heading.text_content())
    return heading.tag == "h1" or (element.tag == "a" and is_most)


def _count_contents(top: HtmlElement) -> dict[HtmlElement, _Contents]:
    """What each element holds, in one pass however deep they nest."""
    contents = {element: _Contents() for element in top.iter()}
    for element, held in reversed(contents.items()):
        held.characters += _characters(element.text)
        held.has_landmark |= element.tag in ("h1", "main", "article")
        if element.tag == "a":
            held.linked = held.characters
            held.links += 1
        if element is not top:
            outer = contents[element.getparent()]
            outer.characters += held.characters + _characters(element.tail)
            outer.linked += held.linked
            outer.links += held.links
            outer.has_landmark |= held.has_landmark
    return contents


def _characters(text: str | None) -> int:
    return len("".join(text.split())) if text else 0


def _is_mostly_links(element: HtmlElement, held: _Contents) -> bool:
    is_declared = element.tag == "nav" or "navigation" in (element.get("role"), element.get("class"))
    is_linked_title = held.links == 1 and not is_declared and "header" in names_of(element, "class", "id")
    if held.has_landmark or is_linked_title:
        return False
    if element.get("class") in _DOCBOOK_BARS:
        return held.links > 0
    return held.linked > held.characters * (0.2 if is_declared else 0.6)

"""From Confluence's storage format to HTML that holds what a reader sees.

A rendered page would hold the text of other pages too, which may be restricted.
"""

import re
from collections.abc import Callable
from html import escape

from lxml.html import Element, HtmlElement, tostring

from kh_core.convert.formats.html.tree import drop, parse, unwrap

_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_SETTINGS = ("ac:parameter", "ac:default-parameter", "ac:adf-attribute", "ac:task-id", "ac:task-uuid", "ac:placeholder")
_LABELS = {"jira": ("key",), "status": ("title", "colour")}
"""A macro shows the first of these parameters that it has. Any other macro shows its title."""
_NAMES = ("ri:content-title", "ri:filename", "ri:value", "ri:space-key", "ri:parameter")
_SIGNS = {"tick": "✓", "cross": "✗"}
_TAGS = {"ac:task-list": "ul", "ac:task": "li", "ac:plain-text-body": "pre"}
_TAGS |= dict.fromkeys(("ac:layout-cell", "ac:rich-text-body", "ac:adf-content", "ac:caption"), "div")
"""Any other of Confluence's elements leaves what it holds in its place."""


def as_html(title: str, storage: str, name_of: Callable[[str], str]) -> str:
    """`name_of` gives the name of an account that the page mentions."""
    title, body = escape(title), _CDATA.sub(lambda data: escape(data[1]), storage)
    page = parse(f'<head><meta charset="utf-8"><title>{title}</title></head><body><h1>{title}</h1>{body}')
    for macro in list(page.iter("ac:structured-macro", "ac:macro", "ac:adf-node")):
        _keep_label(macro)
    drop(page, page.iter(*_SETTINGS))
    for element in list(page.iter("ac:emoticon", "ac:task-status", "time")):
        _write(element, _sign(element))
    for image in list(page.iter("ac:image")):
        _show_image(image)
    _write_targets(page, name_of)
    drop(page, [copy for extension in page.iter("ac:adf-extension") for copy in _repeated(extension)])
    for element in page.xpath("//span[contains(@style, 'line-through')]"):
        element.tag = "del"
    for element in list(page.iter(*_TAGS)):
        element.tag = _TAGS[element.tag]
    for element in page.iter("ac:link", "ac:structured-macro"):
        element.tail = element.tail or " "  # two that stand side by side are two words
    unwrap(page, (element for element in page.iter() if element.tag.startswith(("ac:", "ri:"))))
    return str(tostring(page, encoding="unicode"))


def _text(element: HtmlElement) -> str:
    return "".join(element.text_content().split())


def _write(element: HtmlElement, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "ac:text", text


def _keep_label(macro: HtmlElement) -> None:
    """Most parameters are settings. A reader sees a macro's label, and the person or the file that it presents."""
    parameters = list(macro.iterchildren("ac:parameter", "ac:adf-attribute"))
    given = {each.get("ac:name") or each.get("key"): each for each in parameters if _text(each)}
    for name in _LABELS.get(macro.get("ac:name"), ("title",)):
        if name in given:
            given[name].tag = "strong"
            break
    for parameter in parameters:
        if next(parameter.iter("ri:user", "ri:attachment"), None) is not None:
            parameter.tag = "ac:link"


def _sign(element: HtmlElement) -> str:
    if element.tag == "ac:task-status":
        return "[x] " if _text(element) == "complete" else "[ ] "
    if element.tag == "time":
        return str(element.get("datetime") or element.text_content())
    # Most emoji are named blue-star, whatever they show.
    name = element.get("ac:name", "")
    return _SIGNS.get(name) or element.get("ac:emoji-fallback") or element.get("ac:emoji-shortname") or f":{name}:"


def _show_image(image: HtmlElement) -> None:
    words = image.get("ac:alt") or image.get("ac:title") or ""
    for file in list(image.iterchildren("ri:attachment", "ri:url")):
        image.replace(file, Element("img", src=_name(file), alt=words))


def _name(target: HtmlElement) -> str:
    return next(filter(None, map(target.get, _NAMES)), "")


def _write_targets(page: HtmlElement, name_of: Callable[[str], str]) -> None:
    """A link with no words of its own shows the name of what it leads to."""
    for link in list(page.iter("ac:link")):
        if _text(link):
            continue
        target = next((each for each in link.iter() if each.tag.startswith("ri:")), None)
        if target is None:
            link.text = link.get("ac:anchor")
        else:
            _write(target, f"@{name_of(target.get('ri:account-id', ''))}" if target.tag == "ri:user" else _name(target))


def _repeated(extension: HtmlElement) -> list[HtmlElement]:
    """The new editor may store an element twice. Its HTML has the better form, but may be only a notice."""
    nodes, fallbacks = (list(extension.iterchildren(tag)) for tag in ("ac:adf-node", "ac:adf-fallback"))
    return nodes if "".join(map(_text, nodes)) in "".join(map(_text, fallbacks)) else fallbacks

"""Puts into words what a page shows in other ways, or says twice: formulas, icons, tabs and permalinks."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from lxml.html import Element, HtmlElement

from kh_core.convert.formats.html.tree import HEADINGS, drop, drop_unseen, names_of

_FORMULAS = "descendant::math[not(ancestor::math)] | descendant::script[starts-with(@type, 'math/tex')]"
_DRAWN_FORMULA = re.compile(r"\b(?:katex-html|math-?jax|mjx|math-fallback)")
_PLAIN_FORMULA = re.compile(r"[\w.,%+ -]*")
_MATH_SHAPES = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mfrac": "{}/{}",
    "mroot": "{}^(1/{})",
}
_ICONS = """descendant::*[self::td or self::li or @role='cell' or @role='gridcell']/descendant-or-self::*[
    self::svg or self::img or self::input[@type='checkbox'] or @role='img'
    or ((self::i or self::span or self::div or self::td) and not(*) and not(normalize-space()) and @*)
][not(ancestor::svg or ancestor::button or ancestor::a)]"""
_NO = re.compile(r"\b(?:xmark|x-mark|times|cross|close|cancel|(?:icon|lucide|feather|bi|octicon)-x|no|unchecked)\b")
_YES = re.compile(r"\b(?:check|checkmark|check2|checked|tick|yes)\b")
_DECORATION = re.compile(r"icon|green|red|small|circle|[\W\d_]")
_TABS = """descendant::*[count(*[@role='tab']) > 1 or count(*/*[@role='tab']) > 1 and @role='tablist'
    or (count(label) > 1 and contains(translate(@class, 'T', 't'), 'tab'))]"""
_TAB_NAME = re.compile("tab(?!le)")  # and not table, sortable or editable
# A panel inside its tab has its label above it already.
_PANELS = (
    "descendant::*[@role='tabpanel'][count(ancestor::*[@role='tabpanel']) = $depth][not(ancestor::*[@role='tab'])]"
)
_PERMALINK_SIGNS = "¶#§🔗⚓\u200b\uf0c1 "
_PERMALINK_NAME = re.compile(r"\b(?:headerlink|permalink|hash-link|anchor)\b")
_PERMALINK_WORDS = re.compile(
    r"\W*(?:(?:perma|permanent |direct |anchor )?link(?: to .*)?|anchor|section titled .*)?\W*", re.I
)


def as_seen(page: HtmlElement) -> None:
    """Leaves in the tree what a reader sees, and that once."""
    as_titled(page)
    for icon in page.xpath(_ICONS):
        _write_icon(icon)
    for tabs in page.xpath(_TABS):
        _label_panels(tabs)
    for control in page.iter("label", "button", "a"):  # style sheets set these apart
        following = control.getnext()
        if following is not None and following.tag == control.tag and not control.tail:
            is_one_link = "href" in control.attrib and control.get("href") == following.get("href")
            control.tail = None if is_one_link else " "
    drop_unseen(page)


def as_titled(page: HtmlElement) -> None:
    """As much of that as a heading needs before it can be taken for the title."""
    _write_formulas(page)
    drop(page, page.iter("rt", "rp"))  # a reading between a word's characters would hide the word
    drop(page, filter(_is_permalink, page.xpath("descendant::a[contains(@href, '#')]")))


def _is_permalink(link: HtmlElement) -> bool:
    text = link.text_content().strip()
    if text and not text.strip(_PERMALINK_SIGNS):
        return True
    is_named = _PERMALINK_NAME.search(names_of(link, "class")) and next(link.iterancestors(*HEADINGS), None) is not None
    return bool(is_named and _PERMALINK_WORDS.fullmatch(text) and text != link.getparent().text_content().strip())


def _become(element: HtmlElement, text: str) -> None:
    if element.tag != "td":
        element.clear(keep_tail=True)
        element.tag = "span"
    element.text = text


def _write_formulas(page: HtmlElement) -> None:
    """KaTeX, MathJax and MediaWiki give a formula's source, and beside it the same formula drawn."""
    drawn: list[HtmlElement] = []
    for source in page.xpath(_FORMULAS):
        tex = source.xpath("string(descendant::annotation[contains(@encoding, 'tex') or contains(@encoding, 'TeX')])")
        text = " ".join((source.text or "" if source.tag == "script" else tex or source.get("alttext", "")).split())
        text = re.sub(r"^\{\\(?:display|text)style (.*)\}$", r"\1", text) or _linear(source)
        if source.tag == "script":
            for before in source.itersiblings(preceding=True):
                if (before.tail or "").strip() or not _DRAWN_FORMULA.search(names_of(before, "class")):
                    break
                drawn.append(before)
        elif _holds_only(holder := source.getparent(), source):
            beside = [other for other in (holder.getprevious(), holder.getnext()) if other is not None]
            if twins := [other for other in beside if _is_drawn_formula(other)]:
                drawn, source = drawn + twins, holder
        _become(source, text if _PLAIN_FORMULA.fullmatch(text) and "_" not in text else f"${text}$")
    drop(page, drawn)
    for index in page.xpath("descendant::span[@class='msupsub'][not(descendant::*[contains(@class, 'vlist-t2')])]"):
        index.tag = "sup"  # KaTeX was told to give no source


def _holds_only(holder: HtmlElement, formula: HtmlElement) -> bool:
    return holder.tag not in ("p", "td") and len(holder) == 1 and not f"{holder.text or ''}{formula.tail or ''}".strip()


def _is_drawn_formula(element: HtmlElement) -> bool:
    return element.get("aria-hidden") == "true" or bool(_DRAWN_FORMULA.search(names_of(element, "class")))


def _linear(node: HtmlElement) -> str:
    """MathML on one line, in which a power or a fraction cannot pass for a longer number."""
    if node.tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [_linear(child) + _unless_blank(child.tail) for child in node]
    if (shape := _MATH_SHAPES.get(node.tag, "")).count("{}") == len(parts) > 0:
        return shape.format(*(part if part.isalnum() or len(part) < 2 else f"({part})" for part in parts))
    own = _unless_blank(node.text) if parts else (node.text or "").strip()
    text = own + {"mtable": "; ", "mtr": ", ", "mfenced": ", "}.get(node.tag, "").join(parts)
    is_spaced = node.tag in ("mfrac", "mtext")
    return {"msqrt": f"√({text})", "mfenced": f"({text})"}.get(node.tag, f" {text} " if is_spaced else text)


def _unless_blank(text: str | None) -> str:
    """The space between MathML's elements only lays out its source."""
    return text if text and text.strip() else ""


def _write_icon(icon: HtmlElement) -> None:
    """A tick or a cross is a value. Any other icon counts only where it is all that a cell holds."""
    cell = (
        icon
        if icon.tag == "td"
        else next(iter(icon.xpath("ancestor::*[self::td or contains(@role, 'cell')][1]")), None)
    )
    if icon.tag == "input":
        if cell is not None:
            _become(icon, " [x] " if "checked" in icon.attrib else " [ ] ")
        return
    label = icon.get("aria-label") or icon.get("alt") or icon.get("title") or icon.findtext("title")
    # A picture's file counts only if it is named for the sign alone, as times-square.jpg is not.
    picture = _DECORATION.sub("", icon.get("src", "").rpartition("/")[2].partition(".")[0][:50].lower())
    symbols = (name.rpartition("#")[2] for use in icon.iter("use") for name in use.values())
    names = " ".join([names_of(icon, "class", "data-icon", "data-testid"), picture, *symbols])
    names = re.sub(r"\bno-\w+", "", names)  # such as no-wrap
    # A cell that lays out a page may hold all its text and thousands of icons, so no more is read than differs.
    is_alone = cell is not None and all(one == other for one, other in zip_longest(_texts_in(cell), _texts_in(icon)))
    sign = "✗" if _NO.search(names) else "✓" if _YES.search(names) else ""
    if text := (label or sign) if is_alone else sign and (label or sign):
        _become(icon, f" {text} ")


def _texts_in(element: HtmlElement) -> Iterator[str]:
    return filter(str.strip, element.itertext())


def _label_panels(tabs: HtmlElement) -> None:
    """Moves each tab's label to the top of its panel, where it says what the text applies to."""
    labels = tabs.xpath("*[@role='tab' or self::label] | */*[@role='tab']")
    panels: list[HtmlElement] = []
    if not labels:  # an element around this one has moved them
        return
    if labels[0].get("role") == "tab":
        holders = [tabs, *tabs.iterancestors()][:4]
        depth = tabs.xpath("count(ancestor::*[@role='tabpanel'])")
        panels = next(filter(None, (holder.xpath(_PANELS, depth=depth) for holder in holders)), [])
    elif _TAB_NAME.search(names_of(tabs, "class")):  # labels that stand together, with the panels in the next element
        panels = tabs.xpath("self::*[not(div or section)]/following-sibling::*[1]/*[self::div or self::section]")
    for number, label in enumerate(labels):
        if len(panels) == len(labels):
            panels[number].insert(0, title := Element("p"))
            title.text, title.tail, panels[number].text = label.text_content(), panels[number].text, None
            _become(label, "")
        else:
            label.tail = f" {label.tail or ''}"

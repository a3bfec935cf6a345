"""A Word file's formatting, with what paragraphs and runs inherit from their styles."""

from collections.abc import Callable, Container
from functools import cache

from lxml import etree

from kh_core.convert.formats.office.package import WORD, Element, Package

W = f"{{{WORD}}}"


def value(element: Element | None, path: str) -> str | None:
    """The value of a property. One that is only named, such as `<w:vanish/>`, is switched on."""
    found = None if element is None else _finder(path)(element)
    return str(found[0].get(f"{W}val", "1")) if found else None


@cache
def _finder(path: str) -> Callable[[Element], list[Element]]:
    finder: Callable[[Element], list[Element]] = etree.ETXPath("/".join(W + step for step in path.split("/")))
    return finder


def owner_of(setting: Element) -> Element:
    """The paragraph or the run among whose properties this stands."""
    return setting.getparent().getparent()


def paragraph_of(run: Element) -> Element:
    return next(run.iterancestors(f"{W}p"), run.getparent())


def runs_of(paragraph: Element) -> list[Element]:
    """Those in links and content controls count, but not those in text boxes."""
    return [run for run in paragraph.iter(f"{W}r") if paragraph_of(run) is paragraph]


class Styles:
    def __init__(self, package: Package, main: str) -> None:
        root = next(map(package.xml, package.related(main, "styles")), None)
        self._styles = {} if root is None else {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}
        self._lineages: dict[str | None, list[str]] = {}
        self._values: dict[tuple[str | None, str], str | None] = {}

    def lineage(self, style: str | None) -> list[str]:
        """The style, then those that it is based on."""
        if style not in self._lineages:
            lineage = self._lineages[style] = []
            parent = style
            while parent and parent in self._styles and parent not in lineage:
                lineage.append(parent)
                parent = value(self._styles[parent], "basedOn")
        return self._lineages[style]

    def of_style(self, style: str | None, path: str) -> str | None:
        if (style, path) not in self._values:
            values = (value(self._styles[name], path) for name in self.lineage(style))
            self._values[style, path] = next(filter(None, values), None)
        return self._values[style, path]

    def runs_with(self, story: Element, name: str, values: Container[str]) -> set[Element]:
        """The runs for which a property has one of these values. Few have, so the search starts from the property."""
        found: dict[Element, str] = {}
        for reference in (*story.iter(f"{W}pStyle"), *story.iter(f"{W}rStyle")):
            if inherited := self.of_style(reference.get(f"{W}val"), f"rPr/{name}"):
                owner = owner_of(reference)
                found.update(dict.fromkeys(runs_of(owner) if owner.tag == f"{W}p" else [owner], inherited))
        found.update((owner_of(direct), direct.get(f"{W}val", "1")) for direct in story.iter(W + name))
        return {run for run, setting in found.items() if setting in values and run.tag == f"{W}r"}

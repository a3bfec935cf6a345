"""The zip of XML parts that an Office, OpenDocument or EPUB file is, opened so that parts can be read and changed."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from lxml import etree

from kh_core.convert.markdown import raised

Element = Any  # lxml has no type annotations.

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RELATIONSHIP_ID = f"{{{RELATIONSHIPS}}}id"
TRUE = ("1", "true", "on")
XML_SPACE = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}

_STRICT_NAMES = {
    b"http://purl.oclc.org/ooxml/wordprocessingml/main": WORD.encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": RELATIONSHIPS.encode(),
}
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n'
_OPAQUE = re.compile(r"/(?:media|embeddings)/|^(?:Pictures|ObjectReplacements|Thumbnails)/")
_UNUSED = re.compile(
    r"^(?:docProps|customXml)/|/(?:theme|fonts|charts|diagrams|printerSettings|glossary|pivotCache|notesMasters)/"
    r"|WithEffects|^(?:word|ppt|xl)/(?:settings|webSettings|fontTable|presProps|viewProps|tableStyles|calcChain)\.xml"
)


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._unpacked: dict[str, bytes] = {}
        self._names = {name.lower(): name for name in self._archive.namelist()}
        self._changed: dict[str, bytes] = {}
        self._links: dict[str, dict[str, tuple[str, str]]] = {}

    def main_part(self, usual: str) -> str:
        return next(iter(self.related("", "officeDocument")), usual)

    def read(self, part: str) -> bytes:
        if part in self._changed:
            return self._changed[part]
        if part not in self._unpacked:
            self._unpacked[part] = self._archive.read(part)
        return self._unpacked[part]

    def xml(self, part: str) -> Element:
        """A damaged part raises an error here, whereas anydoc would pass over it in silence."""
        return parse_xml(self.read(part))

    def named(self, path: str) -> str | None:
        """The part at this path, however it is spelt."""
        return self._names.get(posixpath.normpath(path).lstrip("/").lower())

    def write(self, part: str, content: bytes | Element) -> None:
        self._unpacked.pop(part, None)
        self._changed[part] = content if isinstance(content, bytes) else etree.tostring(content, encoding="utf-8")

    def leave_out(self, part: str) -> None:
        """Spares the time that it takes to hand anydoc a part which it will not look at."""
        for name in filter(None, (part, self.relationships_part(part))):
            self._names.pop(name.lower(), None)

    def parts(self) -> list[str]:
        return list(self._names.values())

    def relationships_part(self, part: str) -> str | None:
        folder, name = posixpath.split(part)
        return self._names.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())

    def related(self, part: str, *kinds: str) -> list[str]:
        """The parts that this one refers to, by the last word of the relationship's type."""
        return [target for kind, target in self._links_of(part).values() if kind in kinds]

    def target(self, part: str, relationship: str | None) -> str | None:
        link = self._links_of(part).get(relationship or "")
        return link[1] if link else None

    def saved(self) -> bytes:
        """What anydoc needs of the changed package. Pictures and embedded files are only counted, so are emptied."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as copy:
            for name in self._names.values():
                if not _UNUSED.search(name):
                    copy.writestr(name, b"" if _OPAQUE.search(name) else self.read(name))
        return file.getvalue()

    def copy(self, comment: bytes) -> bytes:
        """The whole package, in which each part that has not been written is as it was, byte for byte."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as copy:
            copy.comment = comment
            for entry in self._archive.infolist():
                content = original = self._archive.read(entry)
                if entry.filename in self._changed:
                    content = _DECLARATION + self._changed[entry.filename]
                    for strict, usual in _STRICT_NAMES.items():
                        content = content.replace(usual, strict) if strict in original else content
                copy.writestr(zipfile.ZipInfo(entry.filename, entry.date_time), content, entry.compress_type)
        return file.getvalue()

    def _links_of(self, part: str) -> dict[str, tuple[str, str]]:
        if part not in self._links:
            self._links[part] = {}
            for link in self.xml(name) if (name := self.relationships_part(part)) else ():
                path = posixpath.join("/", posixpath.dirname(part), unquote(link.get("Target", "")))
                if target := self.named(path):
                    self._links[part][link.get("Id")] = (link.get("Type", "").rpartition("/")[2], target)
        return self._links[part]


def parse_xml(data: bytes) -> Element:
    for strict, usual in _STRICT_NAMES.items():
        data = data.replace(strict, usual)
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(data, parser)


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def replace(element: Element, others: Iterable[Element]) -> None:
    for other in list(others):
        element.addprevious(other)
    remove(element)


def keep_first_choices(root: Element) -> None:
    """Keep one copy of each text box and chart that is stored twice, for newer and for older programs."""
    for alternatives in list(root.iter("{*}AlternateContent")):
        if len(alternatives) and next(alternatives[0].iter("{*}txbxContent", "{*}chart"), None) is not None:
            replace(alternatives, alternatives[0])


def mark_raised(runs: Iterable[Element], is_raised: Callable[[Element], bool]) -> None:
    """Write raised numbers among one paragraph's runs as `10^6`, because anydoc would give 106."""
    for are_raised, group in groupby((run for run in runs if run.findtext("{*}t")), key=is_raised):
        if are_raised:
            first, *others = texts = [run.find("{*}t") for run in group]
            first.text = raised("".join(text.text for text in texts))
            for text in others:
                text.text = ""

"""Documents that are too large for anydoc, whose limits are fixed, given to it a slice at a time."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import pairwise
from typing import NamedTuple

import anydoc
from lxml import etree

from kh_core.convert.formats.office.package import Element, Package

# An ordinary large file can pass these limits, whereas only a damaged one passes the others.
SIZE_LIMITS = ("max_entry_bytes", "max_total_bytes", "max_xml_nodes", "max_grid_slots")
MOST_ELEMENTS = 500_000  # With their text, they are well within anydoc's two million nodes.
MOST_UNDIVIDED = 5000  # lxml takes quadratic time to move a large element.
_ROWS = ("tr", "table-row", "table-header-rows")

_Path = tuple[Element, ...]


class Slice(NamedTuple):
    body: Element
    document: anydoc.Document


def read_in_slices(package: Package, part: str, body: Element, kind: anydoc.Format) -> Iterator[Slice]:
    """The whole document is one slice if anydoc takes it. Otherwise `body` is used up."""

    def read(content: Element) -> Slice:
        package.write(part, content.getroottree().getroot())
        return Slice(content, anydoc.to_document(package.saved(), kind))

    try:
        whole = read(body)
    except anydoc.ResourceLimitError as error:
        if error.limit not in SIZE_LIMITS:
            raise
    else:
        yield whole
        return
    # A sheet's rows are put together again, whereas a table in a text goes on as another table.
    yield from map(read, _bodies(body, repeats_header=kind != "ods"))


def _bodies(body: Element, repeats_header: bool) -> Iterator[Element]:
    """Copies of the document's frame, among which the body's content is shared out."""
    copies, total = {body: _frame(body)}, 0
    headers: dict[Element, Element] = {}
    for path, piece, size in _pieces((body,)):
        if total and total + size > MOST_ELEMENTS:
            yield copies[body]
            copies, total = {body: _frame(body)}, 0
        for outer, inner in pairwise(path):
            if inner not in copies:
                copies[inner] = etree.SubElement(copies[outer], inner.tag, inner.attrib)
                if inner in headers:
                    copies[inner].append(deepcopy(headers[inner]))
        if repeats_header and _is_row(piece):
            headers.setdefault(path[-1], piece)
        copies[path[-1]].append(piece)
        total += size
    yield copies[body]


def _pieces(path: _Path) -> Iterator[tuple[_Path, Element, int]]:
    """The small elements that make up the last one of the path, each with the large ones around it and its size."""
    for child in list(path[-1]):
        size = sum(1 for _ in child.iter())
        if size > MOST_UNDIVIDED and not _is_row(child):
            yield from _pieces((*path, child))
        else:
            yield path, child, size


def _is_row(element: Element) -> bool:
    return str(element.tag).rpartition("}")[2] in _ROWS


def _frame(element: Element) -> Element:
    """An empty copy of the element, in a copy of all that surrounds it."""
    if (parent := element.getparent()) is None:
        return etree.Element(element.tag, element.attrib, element.nsmap)
    outer = _frame(parent)
    outer.extend(deepcopy(other) for other in parent if other is not element)
    return etree.SubElement(outer, element.tag, element.attrib)

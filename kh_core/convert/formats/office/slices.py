"""Documents that are too large for anydoc, whose limits are fixed, given to it a slice at a time."""

from collections.abc import Iterator
from copy import deepcopy

import anydoc

from kh_core.convert.formats.office.package import Element, Package

# An ordinary large file can pass these limits, whereas only a damaged one passes the others.
SIZE_LIMITS = ("max_entry_bytes", "max_total_bytes", "max_xml_nodes", "max_grid_slots")
MOST_ELEMENTS = 500_000  # With their text, they are well within anydoc's two million nodes.
_ROWS = ("{*}tr", "{*}table-row", "{*}table-header-rows")


def read_in_slices(package: Package, part: str, body: Element, kind: anydoc.Format) -> Iterator[anydoc.Document]:
    """The whole document if anydoc takes it. While each slice is in use, `body` holds just that slice."""

    def read() -> anydoc.Document:
        package.write(part, body.getroottree().getroot())
        return anydoc.to_document(package.saved(), kind)

    try:
        whole = read()
    except anydoc.ResourceLimitError as error:
        if error.limit not in SIZE_LIMITS:
            raise
    else:
        yield whole
        return
    # A sheet's rows are put together again, whereas a table in a text goes on as another table.
    for piece, _ in list(_divided(body, repeats_header=kind != "ods")):
        body[:] = list(piece)
        yield read()


def _divided(element: Element, repeats_header: bool) -> Iterator[tuple[Element, int]]:
    """Copies of the element among which its children are shared out, each with its size."""
    if (size := _size(element)) <= MOST_ELEMENTS:
        yield element, size
        return
    header = next(element.iterchildren(*_ROWS), None) if repeats_header else None
    copy, size = _emptied(element), 1
    for child in list(element):
        for piece, more in _divided(child, repeats_header):
            if len(copy) and size + more > MOST_ELEMENTS:
                yield copy, size
                copy, size = _emptied(element), 1
                if header is not None and header is not child and len(header):
                    copy.append(deepcopy(header))
            copy.append(piece)
            size += more
    yield copy, size


def _size(element: Element) -> int:
    return sum(1 for _ in element.iter())


def _emptied(element: Element) -> Element:
    return element.makeelement(element.tag, element.attrib, element.nsmap)

"""PowerPoint 97-2003 files. The record numbers are those of Microsoft's [MS-PPT]."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import anydoc

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office.compound import CompoundFile
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.writer import SLIDE_MARK, Writer, joined, slides_of
from kh_core.convert.quality import refuse_long
from kh_core.convert.result import Draft, Place
from kh_core.convert.signatures import LOCKED

_STREAM = "PowerPoint Document"
_ENCRYPTED = b"\xdf\xc4\xd1\xf3"
_DOCUMENT, _SLIDE, _SHOW_SETTINGS, _COLOURS, _FOOTERS, _EMBEDDED = 0x03E8, 0x03EE, 0x03F9, 0x07F0, 0x0FD9, 0x1011
_TEXT_START, _TEXT, _STRING, _COMMENT = 0x0F9F, 0x0FA0, 0x0FBA, 0x2EE0
_PATH_TO_COMMENTS = (0x1388, 0x138A, 0x138B, _COMMENT)
_COMMENT_TEXT, _FOOTER_TEXT, _OTHER_TEXT = 1, 2, 4
_HIDDEN = 0x04
_FIELD = re.compile(r"\n\n\*$", re.MULTILINE)  # It stands for the date, the footer or the slide's number.


class _Record(NamedTuple):
    instance: int
    body: memoryview
    whole: memoryview


def read(data: bytes, settings: Conversion) -> Draft:
    file, tally = CompoundFile(data), Tally()
    if file.has("Current User") and file.read("Current User")[12:16] == _ENCRYPTED:
        raise DocumentError(LOCKED)
    stream = file.read(_STREAM)
    records = memoryview(stream)
    # These include slides from before the last quick save. anydoc knows which are current, and their order.
    stored = [slide.body for slide in _find(records, _SLIDE)]
    is_marked = _mark_ends(stored)
    file.write(_STREAM, stream)
    document = anydoc.to_document(file.saved(), "ppt")
    writer = Writer(tally, heading_shift=-1)
    slides = slides_of(document.blocks)
    refuse_long(len(slides), settings.max_pages)
    parts: list[tuple[Place | None, str]] = [] if is_marked else [(None, writer.document(document))]
    for number, (index, blocks) in enumerate(slides, 1):
        if any(show.body[10] & _HIDDEN for show in _find(stored[index], _SHOW_SETTINGS)):
            tally[LeftOut.HIDDEN] += 1
        else:
            parts.append((number, joined([_FIELD.sub("", writer.slide(blocks)), *_margins(stored[index])])))
    parts += [(None, footer) for footer in _strings(records, (_DOCUMENT, _FOOTERS), _FOOTER_TEXT)[-1:]]
    tally[LeftOut.PICTURES] += len(document.assets)
    tally[LeftOut.EMBEDDED] += len(list(_find(records, _EMBEDDED)))
    return file.with_properties(Draft(parts, "anydoc_ppt", left_out=reasons(tally)))


def _mark_ends(slides: list[memoryview]) -> bool:
    """Write a mark over each slide's colour scheme, which follows its shapes and is 40 bytes long.

    A file that breaks the format by leaving one out is read without slide numbers.
    """
    schemes = [scheme.whole for slide in slides for scheme in _find(slide, _COLOURS)]
    if not slides or len(schemes) != len(slides):
        return False
    for index, scheme in enumerate(schemes):
        mark = f"{SLIDE_MARK}{index:09}".encode("utf-16-le")
        scheme[:] = struct.pack("<2xHII2xHI", _TEXT_START, 4, _OTHER_TEXT, _TEXT, len(mark)) + mark
    return True


def _margins(slide: memoryview) -> list[str]:
    comments = (f"Comment: {text}" for text in _strings(slide, _PATH_TO_COMMENTS, _COMMENT_TEXT))
    return [*_strings(slide, (_FOOTERS,), _FOOTER_TEXT), *comments]


def _strings(records: memoryview, path: tuple[int, ...], instance: int) -> list[str]:
    found = _find(records, *path, _STRING)
    return [str(string.body, "utf-16-le", "replace") for string in found if string.instance == instance]


def _find(records: memoryview, kind: int, *within: int) -> Iterator[_Record]:
    """The records of a kind, or those of the further kinds inside them."""
    start = 0
    while start + 8 <= len(records):
        options, found, length = struct.unpack_from("<HHI", records, start)
        whole = records[start : start + 8 + length]
        if found == kind:
            yield from _find(whole[8:], *within) if within else [_Record(options >> 4, whole[8:], whole)]
        start += len(whole)

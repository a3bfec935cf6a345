"""Word 97-2003 files. The offsets and property numbers are those of Microsoft's [MS-DOC]."""

import re
import struct
from collections.abc import Iterator

import anydoc

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office.compound import CompoundFile
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.phonetic import guided_word
from kh_core.convert.formats.office.writer import Writer
from kh_core.convert.result import Draft
from kh_core.convert.signatures import LOCKED

_WORD_97 = 0xA5EC
_ENCRYPTED, _SECOND_TABLE = 0x0100, 0x0200
_STORY_LENGTHS, _STYLES, _FOOTNOTES, _RUN_PAGES, _ENDNOTES = 0x4C, 0xA2, 0xAA, 0xFA, 0x20A
_PAGE = 512
_DELETED, _ITALIC, _HIDDEN, _POSITION = 0x0800, 0x0836, 0x083C, 0x2A48
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)  # by a property's top three bits; None where it states its own
_ITALIC_STYLE = re.compile(rb"\x36\x08[\x01\x81]")
_EQUATION = re.compile(rb"\x13\0((?: \0)?E\0Q\0(?:..){1,500}?)(?:\x14\0)?\x15\0", re.DOTALL)
_STRUCTURE = re.compile(rb"[\x07\x13-\x15]\x00?")  # the end of a cell, or a part of a field


def read(data: bytes, settings: Conversion) -> Draft:
    file, tally = CompoundFile(data), Tally()
    text = file.read("WordDocument")
    version, flags = struct.unpack_from("<H8xH", text)
    if flags & _ENCRYPTED:
        raise DocumentError(LOCKED)
    if version != _WORD_97:
        raise DocumentError("files from Word 95 and earlier are not supported: save this one as .docx")
    _join_stories(text)
    _write_guided_words(text)
    if file.has(table_name := "1Table" if flags & _SECOND_TABLE else "0Table"):
        table = file.read(table_name)
        _apply_formatting(text, table, tally)
        file.write(table_name, table)
    file.write("WordDocument", text)
    tally[LeftOut.EMBEDDED] += file.count_storages("ObjectPool")
    markdown = Writer(tally, heading_shift=1, italic_is_raised=True).document(anydoc.to_document(file.saved(), "doc"))
    return file.with_properties(Draft([(None, markdown)], "anydoc_doc", left_out=reasons(tally)))


def _join_stories(text: bytearray) -> None:
    """Lengthen the body over the notes, headers, comments and text boxes that follow it, so that anydoc reads them."""
    struct.pack_into("<I28x", text, _STORY_LENGTHS, sum(struct.unpack_from("<8I", text, _STORY_LENGTHS)))
    for notes in (_FOOTNOTES, _ENDNOTES):
        struct.pack_into("<8x", text, notes)


def _write_guided_words(text: bytearray) -> None:
    """Blank out all of each phonetic guide but its word."""
    for field in list(_EQUATION.finditer(bytes(text))):
        instruction = field[1].decode("utf-16-le", "replace")
        if word := guided_word(instruction):
            text[field.start() : field.end()] = instruction[word].encode("utf-16-le").ljust(len(field[0]), b"\0")


def _apply_formatting(text: bytearray, table: bytearray, tally: Tally) -> None:
    """Blank out hidden and deleted text. anydoc reports no raised text, so that is made the only italic text."""
    start, length = struct.unpack_from("<II", text, _STYLES)
    table[start : start + length] = _ITALIC_STYLE.sub(struct.pack("<HB", _ITALIC, 0), table[start : start + length])
    # Runs share their properties, so all are read before any is changed.
    runs = [(run, dict(_switched_on(text, properties))) for run, properties in _runs(text, table)]
    for run, offsets in runs:
        if offsets.keys() & {_HIDDEN, _DELETED} and not _STRUCTURE.fullmatch(text[run]):
            tally[LeftOut.HIDDEN] += _HIDDEN in offsets
            text[run] = bytes(len(text[run]))
        for number in offsets.keys() & {_ITALIC, _POSITION}:
            struct.pack_into("<HB", text, offsets[number], _ITALIC, _POSITION in offsets)


def _runs(text: bytearray, table: bytearray) -> Iterator[tuple[slice, range]]:
    """Where each formatted run's characters are, and where its properties are."""
    start, length = struct.unpack_from("<II", text, _RUN_PAGES)
    pages = max(0, length - 4) // 8
    for number in struct.unpack_from(f"<{pages}I", table, start + 4 * (pages + 1)):
        page = (number & 0x3FFFFF) * _PAGE
        count = text[page + _PAGE - 1]
        bounds = struct.unpack_from(f"<{count + 1}I", text, page)
        for run, half_offset in enumerate(struct.unpack_from(f"{count}B", text, page + 4 * (count + 1))):
            if half_offset:
                first = page + 2 * half_offset + 1
                yield slice(bounds[run], bounds[run + 1]), range(first, first + text[first - 1])


def _switched_on(text: bytearray, properties: range) -> Iterator[tuple[int, int]]:
    """The number and the offset of each property that is on. For the position, that means raised."""
    offset = properties.start
    while offset + 2 < properties.stop:
        number, operand = struct.unpack_from("<HB", text, offset)
        if operand in (1, 0x81):
            yield number, offset
        offset += 2 + (_OPERAND_SIZES[number >> 13] or operand + 1)

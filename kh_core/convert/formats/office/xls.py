"""Excel 97-2003 files. The record numbers are those of Microsoft's [MS-XLS]."""

import struct
from collections.abc import Iterator

import anydoc

from kh_core.base.decoding import code_page
from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.office.compound import CompoundFile
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.sheets import header_text, sheet_cells, sheet_parts
from kh_core.convert.quality import refuse_long
from kh_core.convert.result import Draft
from kh_core.convert.signatures import LOCKED

_START, _END, _CONTINUE, _PASSWORD, _CODE_PAGE, _SHEET = 0x0809, 0x000A, 0x003C, 0x002F, 0x0042, 0x0085
_HEADER, _FOOTER, _NOTE, _OBJECT, _OBJECT_TEXT, _CHART_TEXT = 0x0014, 0x0015, 0x001C, 0x005D, 0x01B6, 0x100D
_HIDDEN_FLAGS = {0x0208: (12, 0x20), 0x007D: (8, 0x01)}  # the byte and the bit, for a row and for columns
_PICTURE, _COMMENT = 0x08, 0x19

_Records = list[tuple[int, memoryview]]


def read(data: bytes, settings: Conversion) -> Draft:
    file, tally = CompoundFile(data), Tally()
    is_excel_97 = file.has("Workbook")
    name = "Workbook" if is_excel_97 else "Book"
    stream = file.read(name)
    workbook = list(_records(stream, 0))
    if any(kind == _PASSWORD for kind, _ in workbook):
        raise DocumentError(LOCKED)
    listed = [body for kind, body in workbook if kind == _SHEET]
    refuse_long(len(listed), settings.max_pages)
    visible = [body for body in listed if not body[4] & 3]
    tally[LeftOut.HIDDEN] += len(listed) - len(visible)
    tally[LeftOut.EMBEDDED] += file.count_storages(prefix="MBD")
    extras: dict[str, list[str]] = {}
    for body in visible:
        records = list(_records(stream, _number(body[:4])))
        _unhide(records)
        if is_excel_97:
            extras[_text(body[7:], body[6])] = list(dict.fromkeys(_extras(records, tally)))
        else:
            encoding = code_page(next((_number(body) for kind, body in workbook if kind == _CODE_PAGE), 1252))
            extras[str(body[7 : 7 + body[6]], encoding, "replace")] = []
    file.write(name, stream)
    parts = sheet_parts(sheet_cells(anydoc.to_document(file.saved(), "xlsx").blocks, extras, tally), extras)
    return file.with_properties(Draft(parts, "anydoc_xls", left_out=reasons(tally)))


def _records(stream: bytearray, start: int) -> Iterator[tuple[int, memoryview]]:
    """The records of the workbook or the sheet that starts here, with those of the charts inside it."""
    view, depth = memoryview(stream), 0
    while start + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, start)
        yield kind, view[start + 4 : start + 4 + length]
        start += 4 + length
        depth += (kind == _START) - (kind == _END)
        if not depth:
            return
    raise DocumentError("the workbook is cut short: copy it again from its original")


def _unhide(records: _Records) -> None:
    """Filtered and folded rows and columns are read, as in an .xlsx file."""
    for kind, body in records:
        if kind in _HIDDEN_FLAGS:
            byte, bit = _HIDDEN_FLAGS[kind]
            body[byte] &= ~bit


def _extras(records: _Records, tally: Tally) -> Iterator[str]:
    """Text boxes, comments, charts' titles, and the header and footer."""
    cells = {_number(body[6:8]): _cell_name(body) for kind, body in records if kind == _NOTE}
    prefix = ""
    for position, (kind, body) in enumerate(records):
        if kind == _OBJECT:
            shape, number = struct.unpack_from("<HH", body, 4)
            tally[LeftOut.PICTURES] += shape == _PICTURE
            prefix = f"Comment on {cells.get(number, 'a cell')}: " if shape == _COMMENT else ""
        elif kind == _OBJECT_TEXT:
            text, length = "", _number(body[10:12])
            while len(text) < length and records[position := position + 1][0] == _CONTINUE:
                text += _text(records[position][1], length - len(text))
            yield text and as_paragraph(prefix + text)
        elif kind == _CHART_TEXT:
            yield _text(body[3:], body[2])
        elif kind in (_HEADER, _FOOTER) and body:
            yield header_text(_text(body[2:], _number(body[:2])))


def _cell_name(note: memoryview) -> str:
    row, column = struct.unpack_from("<HH", note)
    laps, letter = divmod(column, 26)
    return f"{chr(ord('A') + laps - 1) if laps else ''}{chr(ord('A') + letter)}{row + 1}"


def _text(string: memoryview, length: int) -> str:
    """The first byte says whether each character takes two bytes or one."""
    if string[0] & 1:
        return str(string[1 : 1 + 2 * length], "utf-16-le", "replace")
    return str(string[1 : 1 + length], "latin-1")


def _number(field: memoryview) -> int:
    return int.from_bytes(field, "little")

"""Rich Text files. One pass over the control words brings the file to what a word processor shows."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import anydoc

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.html.reader import read_html
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.phonetic import guided_word
from kh_core.convert.formats.office.writer import Writer
from kh_core.convert.metadata import chosen_title
from kh_core.convert.result import Draft

_TOKEN = re.compile(rb"(?:\\\*\s*)?\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'\w\w|\\.|[{}]|[^\\{}]+", re.DOTALL)
_MARGIN = re.compile(rb"(?:header|footer)[lrf]?|annotation|dptxbxtext")
_CHARACTER = re.compile(rb"u|tab|bullet|e[mn]dash|[lr](?:dbl)?quote")
_LIST_LABEL = re.compile(rb"\{\\listtext([^{}]*)\}")
_FORMATTING = re.compile(rb"\\(?!u-?\d)[a-z]+-?\d* ?|[\r\n]")
_BULLET = re.compile(rb"(?:\\u-?\d+ ?)?(?:\\'\w\w|\D)?")
_NUMBERED_LEVEL = re.compile(rb"(\\levelnfcn?)(?!255)\d+")
_HEADING_STYLE = re.compile(rb"\s*[Hh]eading ([1-9]);")
_MOMENT = re.compile(rb"\\(revtim|creatim)\s*\\yr(\d+)\s*\\mo(\d+)\s*\\dy(\d+)\s*(?:\\hr(\d+)\s*)?(?:\\min(\d+))?")
_WRAPS_HTML = re.compile(rb"\\fromhtml1")  # as Outlook stores a message that came as HTML
_UNSHOWN = re.compile(rb"bkmk\w+|fldinst|datafield|objdata|generator|blipuid|picprop|falt|panose|shpinst")
_NOT_THE_FIELDS_TEXT = re.compile(rb"(\\[\\{}]|\\u-?\d+ ?)|\\[a-z]+-?\d* ?|[{}\r\n]")
_LIST_ENTRY = re.compile(rb"\\ffl\b ?([^{}]*)")
_TICKS = [rb"\uc1\u9744?", rb"\uc1\u9746?"]
_CHOICE = re.compile(rb"\\ffres(?!25)(\d+)")  # 25 stands for the default
_DEFAULT_CHOICE = re.compile(rb"\\ffdefres(\d+)")
_FONT = re.compile(rb"\\(?:f|uc)\d+")
_CODE_PAGE = re.compile(rb"\\ansicpg\d+")
# anydoc reports no raised text, so that is made the only italic text.
_REWRITTEN = {b"i": rb"\i0 ", b"super": rb"\i ", b"sub": rb"\i0 ", b"nosupersub": rb"\i0 "}


@dataclass
class _Group:
    output: bytearray
    is_hidden: bool = False
    is_deleted: bool = False
    is_stand_in: bool = False
    """It only renders the HTML that the file wraps."""
    is_in_styles: bool = False
    is_in_note: bool = False
    is_second_copy: bool = False
    """It draws a shape again, for older programs."""
    instruction: int | None = None
    """Where in the output the field's instruction that it belongs to starts."""


def read(data: bytes, settings: Conversion) -> Draft:
    tally = Tally()
    data = _with_escapes(data)
    rewritten = _Rewriter(_with_stored_numbers(data), tally)
    document = anydoc.to_document(rewritten.document(), "rtf")
    if _WRAPS_HTML.search(data, 0, 500):
        return read_html(Writer(tally).one_line(document.blocks).encode())
    markdown = Writer(tally, heading_shift=1, italic_is_raised=True).document(document)
    return Draft(
        [(None, markdown)], "anydoc_rtf", _title(data, bytes(rewritten.title)), _date(data), left_out=reasons(tally)
    )


def _with_escapes(data: bytes) -> bytes:
    """Scripts that fill in a template write UTF-8 as it is, for which the format has no place."""
    if not data.isascii() and rb"\bin" not in data:
        with suppress(UnicodeDecodeError):
            return re.sub(r"[^\0-\x7f]+", _escaped, data.decode("utf-8-sig")).encode()
    return data


def _escaped(text: re.Match[str]) -> str:
    units = struct.iter_unpack("<h", text[0].encode("utf-16-le"))
    return r"{\uc1" + "".join(rf"\u{unit}?" for (unit,) in units) + "}"


def _with_stored_numbers(data: bytes) -> bytes:
    """Write each clause's stored number into its text, and leave anydoc, which miscounts restarts, only bullets."""

    def as_text(stored: re.Match[bytes]) -> bytes:
        label = _FORMATTING.sub(b"", stored[1]).strip()
        return stored[0] if _BULLET.fullmatch(label) else b"{%b }" % label

    return _NUMBERED_LEVEL.sub(rb"\g<1>23", _LIST_LABEL.sub(as_text, data)) if _LIST_LABEL.search(data) else data


class _Rewriter:
    """Sorts the text into the body, the margins and the title, and drops what is hidden or deleted."""

    def __init__(self, data: bytes, tally: Tally) -> None:
        self._tally = tally
        self.title = bytearray()
        self._margins: list[bytearray] = []
        self._groups = [_Group(bytearray())]
        position = data.index(b"{") + 1
        is_closed = data.rstrip().endswith(b"}")
        while token := _TOKEN.match(data, position):
            position = token.end()
            if token[1] == b"bin":
                position += max(0, int(token[2] or 0))
            elif token[0] == b"}" and len(self._groups) == 1:
                is_closed = True  # Some programs close the document too early, so the rest is still read.
            else:
                self._take(token[0], token[1], token[2] != b"0")
        if not is_closed:
            raise DocumentError("the file is cut short: copy it again from its original")

    def document(self) -> bytes:
        """Headers, footers, comments and old text boxes follow the body, as anydoc passes over them in place."""
        margins = (rb"\par{\pard\plain %b}" % margin for margin in dict.fromkeys(map(bytes, self._margins)))
        return b"".join([b"{", self._groups[0].output, *margins, b"}"])

    def _take(self, text: bytes, word: bytes | None, is_on: bool) -> None:
        group = self._groups[-1]
        if text == b"{":
            self._groups.append(replace(group))
        elif text == b"}":
            if (closed := self._groups.pop()).instruction is not None and self._groups[-1].instruction is None:
                _write_result(closed.output, closed.instruction)
            group = self._groups[-1]
        elif word and not _CHARACTER.fullmatch(word):
            text = self._control(self._without_stray_star(text, word), word, is_on)
        elif (group.is_hidden or group.is_deleted or group.is_stand_in) and text != rb"\*":
            self._tally[LeftOut.HIDDEN] += group.is_hidden and bool(text.strip())
            return
        elif heading := _HEADING_STYLE.fullmatch(text):
            text = rb"\outlinelevel%d %b" % (int(heading[1]) - 1, text)  # anydoc knows a heading only by its level.
        group.output += text

    def _without_stray_star(self, text: bytes, word: bytes) -> bytes:
        """anydoc skips a group from its star on. Word does so only if it does not know the word that follows."""
        group = self._groups[-1]
        if not text.startswith(rb"\*") or group.is_in_styles or _UNSHOWN.fullmatch(word):
            return text
        opens_group = group.output[-20:].rstrip().endswith(b"{")
        return text if opens_group and word not in (b"cs", b"ds", b"ts") else text[2:].lstrip()

    def _control(self, text: bytes, word: bytes, is_on: bool) -> bytes:
        """Follow a control word's effect, and give what is to be written in its place."""
        group = self._groups[-1]
        match word:
            case b"v":
                group.is_hidden = is_on
            case b"deleted":
                group.is_deleted = is_on
            case b"plain":
                group.is_hidden = group.is_deleted = False
            case b"stylesheet":
                group.is_in_styles = True
            case b"footnote":
                group.is_in_note = True
            case b"shprslt":
                group.is_second_copy = True
            case b"fldinst" if group.instruction is None:
                group.instruction = len(group.output)
            case b"htmlrtf":
                group.is_stand_in = is_on
                return b""
            case b"htmltag":
                group.is_stand_in = False
                return b""
            case _ if group.is_stand_in and not _FONT.match(text) and not text.startswith(rb"\*"):
                return b""
            case b"cell" | b"nestcell" if group.is_in_note:
                return rb"\tab" + text  # anydoc would run the cells together.
            case b"shptxt":
                return text.rstrip() + rb"\line "  # anydoc would join a box's first word to the one before it.
            case b"dptxbxtext" if group.is_second_copy:
                return text
            case b"objdata":
                self._tally[LeftOut.EMBEDDED] += 1
            case b"title" if len(self._groups) > 1:
                group.output = self.title = bytearray()
                return b""
            case _ if _MARGIN.fullmatch(word) and len(self._groups) > 1:
                group.output, group.is_hidden = bytearray(), False
                self._margins.append(group.output)
                return b"Comment: " if word == b"annotation" else b""
        return _REWRITTEN.get(word, text)


def _write_result(output: bytearray, start: int) -> None:
    """If the instruction that ends the output is a phonetic guide, a list or a tick box, write what it shows."""
    instruction = _NOT_THE_FIELDS_TEXT.sub(rb"\1", output[start:]).removeprefix(rb"\*")
    if word := guided_word(instruction.decode("latin-1")):
        output[start:] = rb"\fldrslt%b %b" % (b"".join(_FONT.findall(output, start)), instruction[word])
    elif entries := _TICKS if b"FORMCHECKBOX" in instruction else _LIST_ENTRY.findall(output, start):
        chosen = int([*_CHOICE.findall(output, start), *_DEFAULT_CHOICE.findall(output, start), 0][0])
        output[start:] = rb"\fldrslt %b" % b"".join(entries[chosen : chosen + 1])


def _title(data: bytes, title: bytes) -> str | None:
    if not title.strip():
        return None
    code_page = found[0] if (found := _CODE_PAGE.search(data)) else b""
    return chosen_title(
        Writer(Tally()).one_line(anydoc.to_document(rb"{\rtf1%b %b}" % (code_page, title), "rtf").blocks)
    )


def _date(data: bytes) -> datetime | None:
    for _, *fields in sorted(_MOMENT.findall(data), reverse=True):  # The last revision sorts before the creation.
        year, month, day, hour, minute = (int(field or 0) for field in fields)
        with suppress(ValueError, OverflowError):
            return datetime(year, month, day, hour, minute, tzinfo=UTC)
    return None

"""The one form of Markdown that is stored, so that equal text is equal however it was saved."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

_CONTROLS = bytes([*range(9), *range(14, 32), 127])
_LINE_BREAKS = bytes.maketrans(b"\r\v\f", b"\n\n\n")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_DATA_URI = r"data:[\w/+.-]{0,80}(?:;[\w=.-]{1,80}){0,3};base64,"
_INLINE_IMAGE = re.compile(rf"!\[([^\[\]\n]*)\]\(\s*<?{_DATA_URI}[^()]*\)")
_IMAGE_DEFINITION = re.compile(rf"^\[[^\]\n]+\]: *<?{_DATA_URI}.*$", re.MULTILINE)
_OTHER_DATA = re.compile(  # a short one is an example in the text, and stays
    rf"{_DATA_URI}(?=[\w+/=%]{{60}})(?:[\w+/=%]{{60,}}\n(?=[\w+/=]{{60}}|[\w+/=]+[\"')]))*[\w+/=%]*"
)
_PLACEHOLDER = re.compile(r"^<!-- image -->$\n*", re.MULTILINE)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_RULE = re.compile(r"\|(?:[ \t]*:?-+:?[ \t]*(?:\||$))+$")
_ANY_RULE = re.compile(r"\n\|[ \t]*:?-")
_BAR = re.compile(r"(?<!\\)\|")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(\S.*)")
_POWER = re.compile(r"[-+−]*(?:\d|[knxy]\b)")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")


def clean_characters(text: str) -> str:
    """NFC with LF line ends, plain spaces, and no controls, soft hyphens, byte-order marks or lone surrogates."""
    if text.isascii() and text.isprintable():  # most of the many short strings in front matter
        return text
    if "\x1b" in text:
        text = _TERMINAL_COLOUR.sub("", text)
    data = text.encode("utf-8", "ignore").translate(None, _CONTROLS).replace(b"\r\n", b"\n").translate(_LINE_BREAKS)
    return unicodedata.normalize("NFC", data.decode().replace("\ufeff", "").replace("\xa0", " ").replace("\xad", ""))


def normalise(text: str) -> str:
    text = clean_characters(text)
    if ";base64," in text:
        text = _OTHER_DATA.sub("", _IMAGE_DEFINITION.sub("", _INLINE_IMAGE.sub(r"\1", text)))
    if "<!-- image -->" in text:
        text = _PLACEHOLDER.sub("", text)
    lines = list(map(str.rstrip, text.split("\n")))
    if _ANY_RULE.search(text):
        _compact_tables(lines)
    return "\n".join(lines).strip("\n")


def pipe_table(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header."""
    width = max(map(len, rows))
    lines = [_row([*_as_cells(row), *[""] * (width - len(row))]) for row in rows]
    return "\n".join([lines[0], _row(["---"] * width), *lines[1:]])


def raised(text: str) -> str:
    """A superscript. A power is marked, or a million would read as 106; the "st" of 1st is not."""
    return f"^{text}" if _POWER.match(text) else text


def first_heading(markdown: str) -> str | None:
    lines = markdown[:20_000].split("\n")
    for number, line in _outside_code(lines):
        if heading := _HEADING.match(line):
            return _plain(heading[1])
        if number and line.startswith("===") and not line.strip("=") and lines[number - 1].strip("= "):
            return _plain(lines[number - 1])
    return None


def _plain(heading: str) -> str:
    heading = re.sub(r" (?:#+|\{ ?#[^{}]*\})$", "", _LINK.sub(r"\1", heading))
    return heading.replace("**", "").replace("`", "").strip()


def _as_cells(row: Sequence[str]) -> Sequence[str]:
    whole = f" {' '.join(filter(None, row))} "
    if "|" not in whole and "  " not in whole and whole.isprintable():  # Most rows need no change.
        return row
    return [" ".join(cell.split()).replace("|", r"\|") for cell in row]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _outside_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    fence = ""
    for number, line in enumerate(lines):
        if fence:
            if fence in line and not line.strip().strip(fence[0]):
                fence = ""
        elif ("```" in line or "~~~" in line) and (opening := _FENCE.match(line)):
            fence = opening[1]
        else:
            yield number, line


def _compact_tables(lines: list[str]) -> None:
    in_table = False
    for number, line in _outside_code(lines):
        if not line.startswith("|"):
            in_table = False
        elif not in_table and number + 1 < len(lines) and _RULE.match(lines[number + 1]):
            in_table = True
            lines[number] = _row(_cells(line))
            lines[number + 1] = _row("---" for _ in _cells(lines[number + 1]))
        elif in_table:
            lines[number] = _row(_cells(line))


def _cells(line: str) -> list[str]:
    cells = list(map(str.strip, _BAR.split(line) if "\\|" in line else line.split("|")))[1:]
    return cells if cells[-1] else cells[:-1]

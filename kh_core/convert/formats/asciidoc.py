"""AsciiDoc. Its headings, code blocks and tables become Markdown's, and all other text stays as it was typed."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.text import fenced, text_of
from kh_core.convert.grid import Cell, spread, table_markdown
from kh_core.convert.result import Draft

_BLOCK = re.compile(
    r"^(?:\[(?P<options>[^\[\]\n]*)\]\n)?(?P<edge>-{4,}+|\.{4,}+|/{4,}+|\|={3,}+|```)(?:(?<=`)\w+)?\n"
    r"(?P<body>.*?)(?:^(?P=edge)$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"^:([\w-]+): +(.{1,200})$", re.MULTILINE)  # a long value could multiply the size
_HEADING = re.compile(r"^={1,6}(?= +\S)", re.MULTILINE)
# A comment, an attribute with no value, an anchor, or the edge of an example, a sidebar or a quotation.
_NO_TEXT = re.compile(r"^(?://(?!/).*\n|:!?[\w-]+!?:\n|\[\[[\w:.-]+\]\]\n|(?:={4,}|\*{4,}|_{4,}|--|\+)$)", re.MULTILINE)
# Before its bar, a cell may say how often it is repeated or how far it spans, how it is aligned, and its style.
_CELL_EDGE = re.compile(
    r"(?:(?<!\S)(?:(?P<times>\d{1,3})\*|(?P<columns>\d{1,3})?(?:\.(?P<rows>\d{1,4}))?\+)?[<^>]?(?:\.[<^>])?"
    r"(?:(?:(?<![^\n])|(?<=\S))[adehlms])?)?(?<!\\)\|"
)
_WORDED_OPTIONS = re.compile(r"^(?:(?:quote|verse) *,|[A-Z]+$)|\b(?:title|caption)=")  # these are shown with the block
_BLOCK_TITLE = re.compile(r"^\.(?=[^\s.].*\n(?:\[.*\]\n)*\Z)", re.MULTILINE)


def read_asciidoc(data: bytes, settings: Conversion) -> Draft:
    text = "".join(f"{line.rstrip()}\n" for line in text_of(data, settings).split("\n"))
    attributes = dict(_ATTRIBUTE.findall(text))
    blocks: list[str] = []
    position = 0
    for block in _BLOCK.finditer(text):
        before = _BLOCK_TITLE.sub("", text[position : block.start()])
        if _WORDED_OPTIONS.search(block["options"] or ""):
            before += f"[{block['options']}]\n"
        blocks += [_prose(before, attributes), _delimited(block, attributes)]
        position = block.end()
    blocks.append(_prose(text[position:], attributes))
    return Draft([(None, block) for block in blocks], "asciidoc")


def _prose(text: str, attributes: dict[str, str]) -> str:
    return _HEADING.sub(lambda marks: "#" * len(marks[0]), _filled_in(_NO_TEXT.sub("", text), attributes))


def _filled_in(text: str, attributes: dict[str, str]) -> str:
    """Puts each attribute's value in place of its `{name}`."""
    return re.sub(r"\{([\w-]+)\}", lambda name: attributes.get(name[1], name[0]), text)


def _delimited(block: re.Match[str], attributes: dict[str, str]) -> str:
    options, body = block["options"] or "", block["body"]
    match block["edge"][0]:
        case "/":
            return ""
        case "|":
            return _table(_filled_in(body, attributes), options)
        case _:
            return fenced(body, language[1] if (language := re.match(r"source, *(\w+)", options)) else "")


def _table(body: str, options: str) -> str:
    """The width is that of the `cols` option or of the first line. Cells that do not fill whole rows stay as typed."""
    width = sum(cell.columns for cell in _cells(body.lstrip().partition("\n")[0]))
    if columns := re.search(r'cols=(?:"([^"]+)"|([^,]+))', options):
        specifiers = re.split("[,;]", columns[1] or columns[2])
        repeats = (re.match(r" *(\d{1,3})\*", specifier) for specifier in specifiers)
        is_count = len(specifiers) == 1 and specifiers[0].isdecimal()
        width = int(specifiers[0][:3]) if is_count else sum(int(repeat[1]) if repeat else 1 for repeat in repeats)
    if not width or not _CELL_EDGE.match(body.lstrip()):
        return body
    rows: list[list[Cell]] = [[]]
    filled = Counter[int]()
    for cell in _cells(body):
        while filled[len(rows) - 1] >= width:
            rows.append([])
        rows[-1].append(cell)
        filled.update(dict.fromkeys(range(len(rows) - 1, len(rows) - 1 + cell.rows), cell.columns))
    if filled[len(rows) - 1] != width:
        return body
    return table_markdown(spread(rows), header_rows=int("header" in options.replace("noheader", "")))


def _cells(text: str) -> Iterator[Cell]:
    for edge, following in pairwise([*_CELL_EDGE.finditer(text), None]):
        if edge:
            words = text[edge.end() : following.start() if following else None].replace("\\|", "|").strip()
            yield from [Cell(words, int(edge["columns"] or 0) or 1, int(edge["rows"] or 0) or 1)] * int(
                edge["times"] or 1
            )

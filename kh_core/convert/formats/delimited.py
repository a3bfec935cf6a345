"""CSV and its relatives. Docling's reader refuses most of the ways in which spreadsheets save them."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.text import text_of
from kh_core.convert.grid import grid_markdown
from kh_core.convert.result import Draft

_DELIMITERS = "\t;,|"  # on a tie the first wins: a comma is the likeliest to be part of a value
_FENCED = re.compile(r"\A\s*```\w* *\n(.*)\n```\s*\Z", re.DOTALL)  # as it is copied from a chat or a wiki
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


def read_csv(data: bytes, settings: Conversion) -> Draft:
    text = _FENCED.sub(r"\n\1", text_of(data, settings)) + "\n"
    csv.field_size_limit(sys.maxsize)
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() - 1 :]  # a blank line in its place keeps the lines' numbers
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _fit(text[:500_000], candidate))
    if '"' in text:
        _refuse_unclosed_quote(text, delimiter)
    rows = ({n: value for n, cell in enumerate(row) if (value := cell.strip())} for row in _rows(text, delimiter))
    return Draft([(None, grid_markdown(rows))], "csv")


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _refuse_unclosed_quote(text: str, delimiter: str) -> None:
    """A quote that is never closed would fold the rows after it into one cell.

    Only rows of several lines are parsed strictly, since a cell such as `"Big" deal` does no harm.
    """
    lines, start = io.StringIO(text).readlines(), 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any("\n" in cell for cell in row):
            written = re.sub(r'" +', '"', "".join(lines[start : reader.line_num]))
            try:
                next(csv.reader([written], delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise DocumentError(f"a quote on line {start + 1:,} is never closed: close it, or remove it") from None
        start = reader.line_num


def _fit(text: str, delimiter: str) -> int:
    """How many rows the delimiter splits to one width. csv.Sniffer is misled by a title above the header."""
    widths = Counter(len(row) for row in islice(_rows(text, delimiter), 200) if len(row) > 1)
    return max(widths.values(), default=0)

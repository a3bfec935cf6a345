"""Workbooks, sheet by sheet. Docling ends a table at every empty row, so its pieces are laid out again."""

from collections import defaultdict
from collections.abc import Iterator

from docling_core.types.doc.document import DoclingDocument
from docling_core.types.doc.items.group import GroupItem
from docling_core.types.doc.items.node import NodeItem
from docling_core.types.doc.items.table.table import TableItem
from docling_core.types.doc.items.text import TextItem
from docling_core.types.doc.labels import DocItemLabel, GroupLabel

from kh_core.convert.docling_document import VISIBLE, serialiser
from kh_core.convert.grid import Merged, Row, grid_markdown, with_gaps
from kh_core.convert.result import Place


def sheet_parts(document: DoclingDocument) -> Iterator[tuple[Place | None, str]]:
    markdown = serialiser(document)
    comments: dict[str, list[str]] = defaultdict(list)
    for group in document.groups:
        if group.label == GroupLabel.COMMENT_SECTION:
            name, _, cell = group.name.removeprefix("comment-").rpartition("-")
            comments[name].append(f"Comment on {cell}: {markdown.serialize(item=group).text}")
    for sheet in document.groups:
        if sheet.label == GroupLabel.SHEET and sheet.content_layer in VISIBLE:
            rows: dict[int, Row] = defaultdict(dict)
            others: list[str] = []
            for item in (child.resolve(document) for child in sheet.children):
                if not _place(item, rows):
                    others.append(markdown.serialize(item=item).text)
            blocks = [grid_markdown(with_gaps(rows)), *others, *comments[_name(sheet)]]
            if body := "\n\n".join(filter(None, blocks)):
                yield _name(sheet), f"## {_name(sheet)}\n\n{body}"


def _name(sheet: GroupItem) -> str:
    return sheet.name.removeprefix("sheet: ")


def _place(item: NodeItem, rows: dict[int, Row]) -> bool:
    """Put a table's or a title's text where it stands in the sheet. A chart or a text box has no cells."""
    if not isinstance(item, TableItem | TextItem) or not item.prov or item.content_layer not in VISIBLE:
        return False
    top, left = int(item.prov[0].bbox.t), int(item.prov[0].bbox.l)
    if isinstance(item, TextItem):
        is_title = item.label != DocItemLabel.CAPTION and bool(item.text.strip())  # a caption comes with its chart
        return is_title and rows[top].setdefault(left, item.text) == item.text
    for cell in item.data.table_cells:
        if text := cell.text.strip():
            for row in range(cell.start_row_offset_idx, cell.end_row_offset_idx):
                for further, column in enumerate(range(cell.start_col_offset_idx, cell.end_col_offset_idx)):
                    rows[top + row][left + column] = Merged(text) if further else text
    return True

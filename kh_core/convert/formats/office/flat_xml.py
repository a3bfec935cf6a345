"""Office files that are one XML document, as reporting tools export them under the names .doc and .xls."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from lxml import etree

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office import docx, opendocument
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.package import RELATIONSHIPS, WORD, Element, parse_xml, remove, replace
from kh_core.convert.formats.office.word_styles import W
from kh_core.convert.formats.office.writer import joined
from kh_core.convert.grid import Merged, Row, grid_markdown
from kh_core.convert.metadata import chosen_title, parse_date
from kh_core.convert.quality import refuse_long
from kh_core.convert.result import Draft

_WORD_2003 = "{http://schemas.microsoft.com/office/word/2003/wordml}"
_RENAMED = {"wordDocument": "document", "vmerge": "vMerge", "hmerge": "hMerge"}
_OPENDOCUMENT_KINDS = {"text": "odt", "spreadsheet": "ods", "presentation": "odp"}
_WIDEST_SHEET = 16_384


def read_flat_xml(data: bytes, settings: Conversion) -> Draft:
    try:
        root = parse_xml(data.lstrip())
    except etree.XMLSyntaxError as error:
        raise DocumentError(f"its XML is broken at line {error.lineno:,}: export it again") from None
    title, date = chosen_title(root.findtext("*/{*}Title")), parse_date(root.findtext("*/{*}LastSaved"))
    match etree.QName(root).localname:
        case "Workbook":
            draft = _workbook(root, settings)
        case "wordDocument":
            draft = docx.read(_zipped(_word_parts(root)), settings)
        case "package":
            parts = {_attribute(part, "name").lstrip("/"): part.find("{*}xmlData/*") for part in root}
            draft = docx.read(_zipped({name: part for name, part in parts.items() if part is not None}), settings)
        case _:
            kind = _OPENDOCUMENT_KINDS[etree.QName(root.find("{*}body/*")).localname]
            root.tag += "-content"
            draft = opendocument.read(kind, _zipped({"content.xml": root}), settings)
    draft.title, draft.date = draft.title or title, draft.date or date
    return draft


def _attribute(element: Element, name: str) -> str:
    """Exporters write attributes with and without their namespace."""
    return next((str(value) for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _zipped(parts: dict[str, Element]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, root in parts.items():
            archive.writestr(name, etree.tostring(root, encoding="utf-8"))
    return file.getvalue()


def _word_parts(root: Element) -> dict[str, Element]:
    """Word 2003's XML is nearly that of a .docx file, with everything in one part."""
    for element in root.iter(f"{_WORD_2003}*"):
        name = etree.QName(element).localname
        element.tag = W + _RENAMED.get(name, name)
        for key in list(element.attrib):
            element.set(key.replace(_WORD_2003, W), element.attrib.pop(key))
    body = root.find(f"{W}body")
    for change in list(body.iter("{*}annotation")):
        if _attribute(change, "type") == "Word.Deletion":
            remove(change)
    # Notes, comments, headers and footers follow the body.
    asides = [*body.iter(f"{W}footnote", f"{W}endnote", f"{W}hdr", f"{W}ftr")]
    for aside in asides + [note for note in body.iter("{*}annotation") if _attribute(note, "type") == "Word.Comment"]:
        body.append(aside)
        replace(aside, aside)
    etree.strip_tags(body, "{*}sect", "{*}sub-section", "{*}pBdrGroup", "{*}annotation", "{*}content")
    for label in body.iterfind(f".//{W}pPr/{W}listPr/{{*}}t"):
        number = _attribute(label, "val")
        run = etree.Element(f"{W}r")
        etree.SubElement(run, f"{W}t").text = f"{number if re.search('[0-9A-Za-z][.)0-9]', number) else '-'} "
        label.getparent().getparent().addnext(run)
    etree.strip_elements(body, f"{W}binData")
    links = etree.Element("Relationships", nsmap={None: "http://schemas.openxmlformats.org/package/2006/relationships"})
    etree.SubElement(links, "Relationship", Id="styles", Type=f"{RELATIONSHIPS}/styles", Target="styles.xml")
    for place, link in enumerate(body.iter(f"{W}hlink")):
        link.tag = f"{W}hyperlink"
        if target := link.get(f"{W}dest"):
            link.set(f"{{{RELATIONSHIPS}}}id", name := f"link{place}")
            etree.SubElement(
                links, "Relationship", Id=name, Type=f"{RELATIONSHIPS}/hyperlink", Target=target, TargetMode="External"
            )
    document = etree.Element(f"{W}document", nsmap={"w": WORD})
    document.append(body)
    styles = next(root.iterchildren(f"{W}styles"), etree.Element(f"{W}styles"))
    return {"word/document.xml": document, "word/styles.xml": styles, "word/_rels/document.xml.rels": links}


def _workbook(root: Element, settings: Conversion) -> Draft:
    sheets, draft = root.findall("{*}Worksheet"), Draft([], "spreadsheet_xml")
    refuse_long(len(sheets), settings.max_pages)
    shown = [sheet for sheet in sheets if "Hidden" not in sheet.findtext("{*}WorksheetOptions/{*}Visible", "")]
    draft.left_out = reasons(Tally({LeftOut.HIDDEN: len(sheets) - len(shown)}))
    formats = {
        _attribute(number.getparent(), "ID"): _attribute(number, "Format") for number in root.iter("{*}NumberFormat")
    }
    for sheet in shown:
        comments = (f"Comment: {' '.join(''.join(note.itertext()).split())}" for note in sheet.iter("{*}Comment"))
        if body := joined([grid_markdown(_rows(sheet, formats)), *comments]):
            draft.parts.append((name := _attribute(sheet, "Name"), f"## {name}\n\n{body}"))
    return draft


def _rows(sheet: Element, formats: dict[str, str]) -> Iterator[Row]:
    """A row or a cell that gives no index follows the one before."""
    number = 0
    hanging: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell covers, and its text
    for row in sheet.iterfind("{*}Table/{*}Row"):
        previous, number = number, int(_attribute(row, "Index") or number + 1)
        if number > previous + 1:
            yield {}
        hanging, column = {at: held for at, held in hanging.items() if held[0] >= number}, 1
        for cell in row.iterfind("{*}Cell"):
            column = int(_attribute(cell, "Index") or column)
            while column in hanging:
                column += 1
            text = _shown(cell.find("{*}Data"), formats.get(_attribute(cell, "StyleID"), ""))
            last = number + int(_attribute(cell, "MergeDown") or 0)
            for further in range(min(int(_attribute(cell, "MergeAcross") or 0) + 1, _WIDEST_SHEET)):
                hanging[column], column = (last, Merged(text) if further else text), column + 1
        yield {at: text for at, (_, text) in sorted(hanging.items()) if text}


def _shown(value: Element | None, number_format: str) -> str:
    if value is None:
        return ""
    text = "".join(value.itertext()).strip()
    match _attribute(value, "Type"):
        case "DateTime":
            return re.sub(r"^1899-12-31T|T00:00:00(\.0+)?$|\.0+$", "", text).replace("T", " ")
        case "Boolean":
            return "FALSE" if text in ("0", "false") else "TRUE"
        case "Number":
            with suppress(InvalidOperation):
                is_share = "%" in number_format or number_format == "Percent"
                number = Decimal(f"{Decimal(text) * (100 if is_share else 1):.15g}").normalize()
                return f"{number:f}{'%' if is_share else ''}"
    return text

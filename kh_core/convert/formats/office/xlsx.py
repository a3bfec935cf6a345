"""Excel files. anydoc reads the cells as they are displayed, and what floats over them is added here."""

import re
from collections import defaultdict
from collections.abc import Iterator

import anydoc
from lxml import etree

from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.office.drawings import graphic_markdown, paragraphs
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.number_formats import spell_out_formats
from kh_core.convert.formats.office.package import RELATIONSHIP_ID, TRUE, Element, Package, mark_raised
from kh_core.convert.formats.office.properties import with_properties
from kh_core.convert.formats.office.sheets import Cells, header_text, sheet_cells, sheet_parts
from kh_core.convert.formats.office.slices import SIZE_LIMITS
from kh_core.convert.quality import refuse_long, refuse_partial
from kh_core.convert.result import Draft

_NO_RESULT = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def read(data: bytes, settings: Conversion) -> Draft:
    package, tally = Package(data), Tally()
    main = package.main_part("xl/workbook.xml")
    listed = package.xml(main).findall("{*}sheets/{*}sheet")
    refuse_long(len(listed), settings.max_pages)
    visible = [sheet for sheet in listed if sheet.get("state", "visible") == "visible"]
    tally[LeftOut.HIDDEN] += len(listed) - len(visible)
    names = {part: sheet.get("name") for sheet in visible if (part := package.target(main, sheet.get(RELATIONSHIP_ID)))}
    refuse_partial(len(names), len(visible))
    extras = {name: _prepare(package, part, tally) for part, name in names.items()}
    for part in package.related(main, "sharedStrings"):
        package.write(part, _with_raised_numbers(package.xml(part)))
    for part in package.related(main, "styles"):
        spell_out_formats(styles := package.xml(part))
        package.write(part, styles)
    has_cells = names.keys() & package.related(main, "worksheet")  # anydoc refuses a workbook that shows only charts.
    parts = sheet_parts(_cells(package, main, names, tally) if has_cells else {}, extras)
    return with_properties(Draft(parts, "anydoc_xlsx", left_out=reasons(tally)), package)


def formulas_without_results(sheet: bytes) -> int:
    """A script that writes a workbook calculates nothing."""
    return len(_NO_RESULT.findall(sheet)) if b"<f" in sheet else 0


def _cells(package: Package, main: str, names: dict[str, str], tally: Tally) -> Cells:
    try:
        return sheet_cells(anydoc.to_document(package.saved(), "xlsx").blocks, names.values(), tally)
    except anydoc.ResourceLimitError as error:
        if error.limit not in SIZE_LIMITS:
            raise
    from kh_core.convert.formats.office.large_workbook import large_cells  # openpyxl is slow to import

    return large_cells(package, main, names)


def _prepare(package: Package, part: str, tally: Tally) -> list[str]:
    """Make a sheet ready for anydoc, and give what stands outside its cells."""
    tally[LeftOut.FORMULAS] += formulas_without_results(package.read(part))
    tally[LeftOut.EMBEDDED] += len(package.related(part, "oleObject", "package"))
    root = _with_raised_numbers(package.xml(part))
    # anydoc drops hidden rows and columns, but a filter or a folded group is only how the sheet was last looked at.
    etree.strip_attributes(root, "hidden")
    if b"T00:00:00" in package.read(part):
        for date in root.iterfind("{*}sheetData/{*}row/{*}c[@t='d']/{*}v"):
            date.text = re.sub(r"T00:00:00(\.0+)?Z?$", "", date.text or "")
    package.write(part, root)
    headers = dict.fromkeys(header_text(header.text or "") for header in root.iterfind("{*}headerFooter/*"))
    return [*_drawings(package, part, tally), *_comments(package, part), *headers]


def _with_raised_numbers(root: Element) -> Element:
    for string in {alignment.getparent().getparent().getparent() for alignment in root.iter("{*}vertAlign")}:
        mark_raised(string, lambda run: run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None)
    return root


def _drawings(package: Package, sheet: str, tally: Tally) -> Iterator[str]:
    for part in package.related(sheet, "drawing"):
        drawing = package.xml(part)
        etree.strip_elements(drawing, "{*}Fallback")  # It only says that an older Excel cannot show the object.
        for shape in drawing.iter("{*}sp", "{*}graphicFrame", "{*}pic"):
            if shape.tag.endswith("}pic"):
                tally[LeftOut.PICTURES] += 1
            elif any(properties.get("hidden") in TRUE for properties in shape.iter("{*}cNvPr")):
                tally[LeftOut.HIDDEN] += any(paragraphs(shape))
            else:
                yield graphic_markdown(package, part, shape) or as_paragraph("\n\n".join(paragraphs(shape)))


def _comments(package: Package, sheet: str) -> Iterator[str]:
    threads: dict[str, list[str]] = defaultdict(list)
    for part in package.related(sheet, "threadedComment"):
        for comment in package.xml(part).iter("{*}threadedComment"):
            threads[comment.get("ref")].append(comment.findtext("{*}text", ""))
    for part in package.related(sheet, "comments"):
        for note in package.xml(part).iter("{*}comment"):
            # A thread is also stored as a note, wrapped in advice to users of an older Excel.
            threads.setdefault(note.get("ref"), ["".join(text.text or "" for text in note.iter("{*}t"))])
    return (f"Comment on {cell}: {text}" for cell, texts in threads.items() for text in texts)

"""OpenDocument text, sheets and slides. Their XML is brought to what LibreOffice shows before anydoc reads it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import anydoc
from lxml import etree
from openpyxl.utils import get_column_letter

from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.package import Element, Package
from kh_core.convert.formats.office.properties import with_properties
from kh_core.convert.formats.office.sheets import PAGE_WORD, Cells, sheet_cells, sheet_parts
from kh_core.convert.formats.office.slices import Slice, read_in_slices
from kh_core.convert.formats.office.writer import SLIDE_MARK, TITLE_MARK, Writer, slides_of
from kh_core.convert.markdown import raised
from kh_core.convert.quality import refuse_long
from kh_core.convert.result import Draft, Place

_OFFICE, _TEXT, _TABLE, _DRAW, _STYLE, _SLIDES, _SVG = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "text", "table", "drawing", "style", "presentation", "svg-compatible")
)
_CONTENT, _STYLES = "content.xml", "styles.xml"
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_DESCRIPTIONS = (f"{_SVG}title", f"{_SVG}desc")
_SPACES = (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break")
_HOLD_PARAGRAPHS = (f"{_OFFICE}text", f"{_TEXT}section", f"{_TEXT}note-body", f"{_TABLE}table-cell", f"{_DRAW}text-box")
_EXTENSION = "{urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0}"
_FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"
_TABLE_PARTS = ("table", "table-column", "table-row", "table-header-rows", "table-cell", "covered-table-cell")
_SLIDE_MARGINS = ("header", "footer", "date-time")
_READ_AS_SECTIONS = ("numbered-paragraph", "table-index", "object-index", "user-index")
_FILLED_IN_WHEN_PRINTED = ("page-number", "page-count", "sheet-name", "date", "time", "title", "file-name")
_RAISED = re.compile(r"super|[1-9]")
_PAGE_OF = re.compile(rf"\W*(?:{PAGE_WORD}\W*(?:(?:of|von|van|de|di|sur|a[vf])\W*)?)?")
_FRAMED_TABLE = (f"{_DRAW}frame", f"{_TABLE}table")
_GONE = "gone"

Parts = list[tuple[Place | None, str]]


def read(kind: str, data: bytes, settings: Conversion) -> Draft:
    document = _Document(package := Package(data), settings)
    parts = {"odt": document.text, "ods": document.sheets, "odp": document.slides}[kind]()
    return with_properties(Draft(parts, f"anydoc_{kind}", left_out=reasons(document.tally)), package)


class _Document:
    def __init__(self, package: Package, settings: Conversion) -> None:
        self.tally = Tally()
        self._package, self._settings = package, settings
        self._root = package.xml(_CONTENT)
        self._body = self._root.find(f"{_OFFICE}body/*")
        self._shared = package.xml(_STYLES) if package.named(_STYLES) else self._root
        styles = (style for root in (self._shared, self._root) for style in root.iterfind(f"*/{_STYLE}style"))
        self._styles = {style.get(f"{_STYLE}name"): style for style in styles}
        self._note_numbers = count(1)
        self._show()

    def text(self) -> Parts:
        self._body.extend(map(_paragraph, [*self._margins(), *self._take_comments(self._body)]))
        for shape in list(self._body.iter(f"{_DRAW}*")):
            if shape.getparent().tag in _HOLD_PARAGRAPHS:  # anydoc finds only those that are anchored in a paragraph
                shape.addprevious(anchor := _paragraph(""))
                anchor.append(shape)
        for number, note in enumerate(self._body.iter(f"{_TEXT}note")):
            note.set(f"{_TEXT}id", str(number))  # a file need not name its notes, and each slice would count anew
        return [(None, Writer(self.tally, heading_shift=1).document(*(each.document for each in self._read("odt"))))]

    def sheets(self) -> Parts:
        extras: dict[str, list[str]] = {}
        for sheet in self._pages(f"{_TABLE}table", f"{_TABLE}display", "false"):
            comments = [f"Comment on {name}: {_words(note)}" for name, note in _cell_comments(sheet)]
            self._drop(sheet.iter("{*}annotation"), sheet)
            notes = self._take_notes(sheet)
            shapes = [shape for shape in sheet.iter(f"{_DRAW}*") if not shape.getparent().tag.startswith(_DRAW)]
            self.tally[LeftOut.PICTURES] += sum(shape.find(f"{_DRAW}image") is not None for shape in shapes)
            for shape in shapes:  # a chart's data is in the sheet's cells already
                self._drop(shape.iter(f"{_TABLE}table"), shape)
            boxes = (as_paragraph(_words(block)) for shape in shapes for block in shape.iter(*_PARAGRAPHS))
            styles = self._lineage(sheet.get(f"{_TABLE}style-name"))
            master = next(filter(None, (style.get(f"{_STYLE}master-page-name") for style in styles)), "Default")
            margins = self._margins(master) if sheet.find(f".//{_TEXT}p") is not None else []
            extras[sheet.get(f"{_TABLE}name", "")] = [*boxes, *notes, *comments, *map(as_paragraph, margins)]
            self._drop(shapes, sheet)
        cells: Cells = defaultdict(list)
        for each in self._read("ods") if extras else ():
            names = (sheet.get(f"{_TABLE}name", "") for sheet in each.body.iterfind(f"{_TABLE}table"))
            for name, rows in sheet_cells(each.document.blocks, names, self.tally).items():
                cells[name] += rows
        return sheet_parts(cells, extras)

    def slides(self) -> Parts:
        etree.strip_tags(self._body, f"{_DRAW}a")  # anydoc passes over a shape that is a link
        numbers = {slide: number for number, slide in enumerate(self._body.iterfind(f"{_DRAW}page"), 1)}
        declared = {
            (kind, each.get(f"{_SLIDES}name")): each.text
            for kind in _SLIDE_MARGINS
            for each in self._body.iterfind(f"{_SLIDES}{kind}-decl")
        }
        for slide in self._pages(f"{_DRAW}page", f"{_SLIDES}visibility", "hidden"):
            margins = (declared.get((kind, slide.get(f"{_SLIDES}use-{kind}-name"))) or "" for kind in _SLIDE_MARGINS)
            asides = [*self._take_comments(slide), *self._take_notes(slide), *margins]
            for frame in slide.findall(f".//{_DRAW}frame[@{_SLIDES}class]"):
                _make_readable(frame)
            slide.append(_frame(map(_paragraph, [*asides, f"{SLIDE_MARK}{numbers[slide]}"])))
        writer = Writer(self.tally, heading_shift=-1)
        slides = slides_of([block for each in self._read("odp") for block in each.document.blocks])
        return [(number, writer.slide(blocks)) for number, blocks in slides]

    def _read(self, kind: anydoc.Format) -> Iterator[Slice]:
        for shape in list(self._body.iter(f"{_DRAW}*")):
            # anydoc would run a drawn shape's paragraphs together, or pass over them.
            blocks = list(shape.iterchildren(*_PARAGRAPHS, f"{_TEXT}list", f"{_TABLE}table"))
            if shape.tag == f"{_DRAW}image":
                if _words(shape):
                    shape.getparent().addnext(_frame(blocks))
            elif blocks and shape.tag != f"{_DRAW}text-box" and (shape.tag, blocks[0].tag) != _FRAMED_TABLE:
                shape.tag, shape[:] = f"{_DRAW}frame", list(_frame(blocks))
        return read_in_slices(self._package, _CONTENT, self._body, kind)

    def _show(self) -> None:
        """Takes out what is hidden, and marks raised numbers and the title."""
        self._drop(self._body.iter(f"{_TEXT}ruby-text", f"{_TEXT}tracked-changes", f"{_OFFICE}annotation-end"))
        hidden = []
        for element in self._body.iter(*_PARAGRAPHS, f"{_TEXT}span", f"{_TEXT}section"):
            style = element.get(f"{_TEXT}style-name")
            if "none" in (element.get(f"{_TEXT}display"), self._property(style, f"{_TEXT}display")):
                hidden.append(element)
            elif element.text and _RAISED.match(self._property(style, f"{_STYLE}text-position") or ""):
                element.text = raised(element.text)
            elif any(each.get(f"{_STYLE}name") == "Title" for each in self._lineage(style)):
                element.text = TITLE_MARK + (element.text or "")
        self.tally[LeftOut.HIDDEN] += len(hidden)
        self._drop(hidden)
        for element in self._body.iter(*(_TEXT + name for name in _READ_AS_SECTIONS)):
            element.tag = f"{_TEXT}section"
        for element in self._body.iter(*(_EXTENSION + name for name in _TABLE_PARTS)):  # a table in a drawn shape
            element.tag = element.tag.replace(_EXTENSION, _TABLE)
        for description in self._body.iter(f"{_SVG}desc"):  # anydoc reads only one of the two
            if (title := description.getparent().find(f"{_SVG}title")) is not None:
                title.text = " ".join(filter(None, dict.fromkeys((title.text, description.text))))
        for field in self._body.iter(f"{_FIELD}fieldmark"):
            field.tail = _choice(field) + (field.tail or "")
        for embedded in list(self._body.iter(f"{_DRAW}object", f"{_DRAW}object-ole")):
            self._open(embedded)

    def _open(self, embedded: Element) -> None:
        """Puts a chart's titles and data in its place. anydoc reads a formula itself."""
        part = self._package.named(f"{embedded.get('{http://www.w3.org/1999/xlink}href', '')}/{_CONTENT}")
        root = self._package.xml(part) if part else embedded
        if (chart := root.find(f".//{_OFFICE}chart")) is not None:
            titles = (_paragraph(_words(title)) for title in chart.iter("{*}title", "{*}subtitle"))
            self._drop(chart.iter(f"{_DRAW}g"), chart)  # these name the cells that the data came from
            embedded.getparent()[:] = list(_frame([*titles, *chart.iter(f"{_TABLE}table")]))
        elif next(root.iter("{*}math"), None) is None:
            self.tally[LeftOut.EMBEDDED] += 1

    def _pages(self, tag: str, setting: str, hidden: str) -> list[Element]:
        """The sheets or slides that are shown. The others are removed."""
        pages = self._body.findall(tag)
        refuse_long(len(pages), self._settings.max_pages)
        style = f"{tag.partition('}')[0]}}}style-name"
        unseen = [page for page in pages if self._property(page.get(style), setting) == hidden]
        self.tally[LeftOut.HIDDEN] += len(unseen)
        self._drop(unseen)
        return list(self._body.iterfind(tag))

    def _margins(self, master: str | None = None) -> list[str]:
        """The headers and footers of one page style, or of all."""
        pages = self._shared.iterfind(f"{_OFFICE}master-styles/{_STYLE}master-page")
        chosen = (page for page in pages if master in (None, page.get(f"{_STYLE}name")))
        margins = [margin for page in chosen for margin in page.iterfind(f"{_STYLE}*")]
        for margin in margins:
            fields = margin.iter(*(_TEXT + name for name in _FILLED_IN_WHEN_PRINTED))
            self._drop([field for field in fields if field.get(f"{_TEXT}fixed") != "true"], margin)
        texts = (_words(margin) for margin in margins if margin.get(f"{_STYLE}display") != "false")
        return [text for text in dict.fromkeys(texts) if not _PAGE_OF.fullmatch(text)]

    def _take_comments(self, within: Element) -> list[str]:
        notes = list(within.iter("{*}annotation"))
        notes = [note for note in notes if note.find(f".//{_TEXT}p") is not None]  # a formula has annotations too
        authors = [note.findtext("{*}creator") for note in notes]
        comments = [
            f"Comment{f' by {by}' if by else ''}: {_words(note)}" for by, note in zip(authors, notes, strict=True)
        ]
        self._drop(notes, within)
        return comments

    def _take_notes(self, within: Element) -> list[str]:
        """Leaves a reference in place of each footnote, which anydoc reads only in a text."""
        notes = {next(self._note_numbers): note for note in within.iter(f"{_TEXT}note")}
        for number, note in notes.items():
            note.tail = f"[^{number}]{note.tail or ''}"
        texts = [f"[^{number}]: {_words(note)}" for number, note in notes.items()]
        self._drop(list(notes.values()), within)
        return texts

    def _lineage(self, name: str | None) -> Iterator[Element]:
        for _ in range(10):  # a damaged file's styles may form a loop
            if (style := self._styles.get(name)) is None:
                return
            yield style
            name = style.get(f"{_STYLE}parent-style-name")

    def _property(self, style: str | None, name: str) -> str | None:
        return next(filter(None, (group.get(name) for each in self._lineage(style) for group in each)), None)

    def _drop(self, elements: Iterator[Element] | list[Element], within: Element | None = None) -> None:
        if found := list(elements):
            for element in found:
                element.tag = _GONE
            etree.strip_elements(self._body if within is None else within, _GONE, with_tail=False)


def _cell_comments(sheet: Element) -> Iterator[tuple[str, Element]]:
    if sheet.find(f".//{_OFFICE}annotation") is None:
        return
    number = 1
    for row in sheet.xpath("descendant::*[local-name()='table-row'][not(ancestor::*[local-name()='frame'])]"):
        column = 1
        for cell in row:
            for note in cell.iter(f"{_OFFICE}annotation"):
                yield f"{get_column_letter(column)}{number}", note
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        number += int(row.get(f"{_TABLE}number-rows-repeated", 1))


def _choice(field: Element) -> str:
    """What a tick box or a drop-down list shows, in a form that came from Word."""
    settings = [(each.get(f"{_FIELD}name"), each.get(f"{_FIELD}value", "")) for each in field]
    if field.get(f"{_FIELD}type", "").endswith("FORMCHECKBOX"):
        return "☒" if ("Checkbox_Checked", "true") in settings else "☐"
    entries = dict(enumerate(value for name, value in settings if name == "Dropdown_ListEntry"))
    return str(entries.get(int(dict(settings).get("Dropdown_Selected") or 0), ""))


def _make_readable(frame: Element) -> None:
    """anydoc passes over a slide's margins, and over all but the plain paragraphs of its title."""
    if (role := frame.get(f"{_SLIDES}class")) in _SLIDE_MARGINS:
        del frame.attrib[f"{_SLIDES}class"]
    elif role == "title":
        etree.strip_tags(frame, f"{_TEXT}list", f"{_TEXT}list-item", f"{_TEXT}list-header")
        for heading in frame.iter(f"{_TEXT}h"):
            heading.tag = f"{_TEXT}p"


def _words(element: Element) -> str:
    """Its paragraphs as one line."""
    return " ".join("".join(_pieces(element, is_text=False)).split())


def _pieces(element: Element, is_text: bool) -> Iterator[str]:
    """Only paragraphs and descriptions are text, and a paragraph may hold a shape with others of its own."""
    is_block = element.tag in _PARAGRAPHS or element.tag in _DESCRIPTIONS
    gap = " " * (is_block or element.tag in _SPACES)
    is_text = is_block or (is_text and not element.tag.startswith((_DRAW, _OFFICE)))
    yield gap + (element.text or "") * is_text
    for child in element.iterchildren(etree.Element):
        yield from _pieces(child, is_text)
        yield (child.tail or "") * is_text
    yield gap


def _paragraph(text: str) -> Element:
    paragraph = etree.Element(f"{_TEXT}p")
    paragraph.text = text
    return paragraph


def _frame(blocks: Iterator[Element] | list[Element]) -> Element:
    frame = etree.Element(f"{_DRAW}frame")
    etree.SubElement(frame, f"{_DRAW}text-box").extend(blocks)
    return frame

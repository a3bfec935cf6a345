"""What people add to a finished page: ticks, typed answers and comments."""

from collections.abc import Iterator

import pypdfium2
from liteparse import FormField, ParsedPage

from kh_core.convert.formats.pdf.drawing import outline
from kh_core.convert.formats.pdf.lines import Piece, letters, lines_of, spaced
from kh_core.convert.formats.pdf.page import Page, piece

_TICKS = frozenset("xX✓✔✗✘")
_NOT_COMMENTS = ("link", "widget", "popup", "freetext")
_PASSWORD = 1 << 13  # a field's flag in the PDF standard
_UNSEEN = pypdfium2.raw.FPDF_ANNOT_FLAG_HIDDEN | pypdfium2.raw.FPDF_ANNOT_FLAG_NOVIEW
_LONGEST_QUOTATION = 200


def write_in_answers(page: Page, parsed: ParsedPage, pdf: pypdfium2.PdfDocument) -> None:
    """Put each tick and answer where it stands on the page, in the line of its label."""
    answers: list[Piece] = []
    for answer, name in list(_answers(page, parsed, pdf)):
        page.words = [word for word in page.words if not (word.meets(answer) and _is_replaced(word, answer))]
        if level := [word for word in page.words if word.top < answer.bottom and answer.top < word.bottom]:
            label = max(level, key=lambda word: answer.overlap(word) - 2 * abs(word.middle - answer.middle))
            answers.append(label._replace(text=answer.text, left=answer.left + 1, right=answer.right - 1))
        else:
            answers.append(answer._replace(text=f"{name}: {answer.text}" if name else answer.text))
    page.words += answers


def comments(page: Page, parsed: ParsedPage) -> list[str]:
    """Sticky notes, and remarks on marked text with that text."""
    found = []
    for note in parsed.annotations or ():
        if note.subtype not in _NOT_COMMENTS and (text := " ".join((note.contents or "").split())):
            marked = [word for rect in note.quadpoint_rects for word in page.words_in(piece("", rect))]
            quoted = " ".join(map(spaced, lines_of(marked)))
            about = f' on "{quoted}"' if 0 < len(quoted) <= _LONGEST_QUOTATION else ""
            found.append(f"> Comment{about}: {text}")
    return found


def _answers(page: Page, parsed: ParsedPage, pdf: pypdfium2.PdfDocument) -> Iterator[tuple[Piece, str | None]]:
    """Each answer that the page's text lacks, with the name of its field if it has one."""
    fields = parsed.form_fields or []
    original = pdf[parsed.page_num - 1] if fields else None
    for field in fields:
        if field.rect and not _is_unseen(original, field.annotation_index):
            answer = piece(_value(field), field.rect)
            if field.checked is not None or _is_new(page, answer):
                yield answer, field.alternate_name or field.name
    for note in parsed.annotations or ():
        if note.subtype == "freetext" and note.rect:
            answer = piece(" ".join((note.contents or "").split()), note.rect)
            if _is_new(page, answer):
                yield answer, None
    if not fields:
        yield from ((box, None) for box in _drawn_boxes(page, parsed))


def _value(field: FormField) -> str:
    if field.checked is not None:
        return _box(field.checked)
    if field.field_flags & _PASSWORD:
        return ""
    return " ".join((", ".join(field.selected_options) or field.value or "").split())


def _box(is_ticked: bool) -> str:
    return "[x]" if is_ticked else "[ ]"


def _is_unseen(page: pypdfium2.PdfPage, index: int) -> bool:
    annotation = pypdfium2.raw.FPDFPage_GetAnnot(page, index)
    flags = pypdfium2.raw.FPDFAnnot_GetFlags(annotation)
    pypdfium2.raw.FPDFPage_CloseAnnot(annotation)
    return bool(flags & _UNSEEN)


def _is_new(page: Page, answer: Piece) -> bool:
    """liteparse reads a value that the file also draws, but many programs that fill in forms draw nothing."""
    shown = "".join(word.text for line in lines_of(page.words_in(answer)) for word in line)
    return letters(answer.text) not in letters(shown)


def _is_replaced(word: Piece, answer: Piece) -> bool:
    """Whether the word is the blank that the answer fills, or the tick in its box."""
    return not word.text.strip("_") or (len(word.text) == 1 and answer.text == _box(True) and answer.holds(word))


def _drawn_boxes(page: Page, parsed: ParsedPage) -> list[Piece]:
    """The boxes of a form that was printed to PDF: small outlined squares beside words, if any has a mark in it."""
    shapes = parsed.vector_graphics.shapes if parsed.vector_graphics else []
    small = {outline(shape): shape for shape in shapes if 3 < shape.bbox[2] < 22 and 3 < shape.bbox[3] < 22}
    outlines = [
        box
        for box, shape in small.items()
        if shape.stroke and not shape.has_curve and shape.fill_color in (None, "ffffffff")
        if box.width > 6 and abs(box.width - box.height) < 1
    ]
    if not 1 < len(outlines) < 300:  # more are the points of a chart
        return []
    marks = [*small, *(word for word in page.words if word.text in _TICKS)]
    boxes: list[Piece] = []
    for box in outlines:
        beside = box._replace(left=box.right, right=box.right + 2 * box.width)
        if not any(box.holds(other) for other in boxes) and any(beside.meets(word) for word in page.words):
            boxes.append(box._replace(text=_box(any(mark != box and box.holds(mark) for mark in marks))))
    return boxes if {box.text for box in boxes} == {_box(True), _box(False)} else []

"""Writes into the controls, blanks and cells of a Word form."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy

from lxml import etree

from kh_core.answers.filling import entries
from kh_core.answers.filling.entries import FILLED, Entered, LeftBlank
from kh_core.convert.formats.forms import wording
from kh_core.convert.formats.forms.fields import Cell, Field, fields_in, is_answer_space
from kh_core.convert.formats.forms.word import control_around, rows_in
from kh_core.convert.formats.office.package import XML_SPACE, Element, Package, remove
from kh_core.convert.formats.office.word_styles import W, value

_NOT_FOR_TEXT = ("date", "picture", "checkbox", "dropDownList", "docPartObj", "group")


class Document:
    def __init__(self, data: bytes) -> None:
        self._package = Package(data)
        self._main = self._package.main_part("word/document.xml")
        # Reading takes hidden text out of the tree, so another one is written to.
        self._root, read = self._package.xml(self._main), self._package.xml(self._main)
        self._twins = dict(zip(read.iter(), self._root.iter(), strict=True))
        self.fields = list(fields_in(rows_in(self._package, read)))

    def enter(self, field: Field, text: str) -> Entered:
        asked, *others = cells = [cell._replace(element=self._twins[cell.element]) for cell in _cells_of(field)]
        choice = entries.choice_in(text, field.choices) if field.choices else None
        if choice and self._make_choice(field, choice, cells):
            return Entered(choice, field.place, self._comment(field, text) if entries.says_more(text, choice) else None)
        entries.check_length(text, field.word_limit, field.character_limit)
        if not any(
            write(cell.element, text) for write in (_into_control, _into_text_field, _over_blank) for cell in cells
        ):
            _into_space(field, asked, others, text)
        return Entered(text, field.place)

    def saved(self, comment: bytes) -> bytes:
        self._package.write(self._main, self._root)
        return self._package.copy(comment)

    def _make_choice(self, field: Field, choice: str, cells: Sequence[Cell]) -> bool:
        if (column := entries.column_for(field.layout, choice)) is None:
            return any(_choose(cell.element, choice) or _tick(cell.element, choice) for cell in cells)
        if column not in field.layout.row.cells:  # it is merged with another
            raise LeftBlank(entries.NO_PLACE)
        if not _tick(element := self._twins[field.layout.row.cells[column].element], ""):
            _append(element, "X")
        return True

    def _comment(self, field: Field, text: str) -> str:
        """Writes the whole answer beside its choice, if the form has a column for that. Gives the remark."""
        cell = field.layout.row.cells.get(field.layout.columns.get("comment", -1))
        if cell and not cell.text and not cell.takes_input:
            with suppress(LeftBlank):
                entries.check_length(text, field.word_limit, field.character_limit)
                _append(self._twins[cell.element], text)
                return "the whole answer is in the column for comments"
        return entries.ONLY_THE_CHOICE


def _cells_of(field: Field) -> list[Cell]:
    """The question's own cell or paragraph, and then those that may be for its answer."""
    row, column, columns, below = field.layout
    if columns.get("answer") in row.cells:
        return [row.cells[column], row.cells[columns["answer"]]]
    beside = [cell for place, cell in row.cells.items() if place > column and place not in field.layout.taken_columns]
    under = [cell for each in below if row.kind != "row" or each.kind == "row" for cell in each.cells.values()]
    return [row.cells[column], *beside, *under]


def _into_space(field: Field, asked: Cell, others: Sequence[Cell], text: str) -> None:
    """Writes after "Answer:", in an empty cell or paragraph, or else under the question."""
    if any(cell.takes_input for cell in (asked, *others)):
        raise LeftBlank("its control has been filled in already, or does not take text")
    if not field.layout.columns and any(not is_answer_space(cell.text) for cell in others[:1]):
        raise LeftBlank(FILLED)
    spaces = [cell for cell in others if is_answer_space(cell.text) and _shows_text(cell.element)]
    labelled = [cell for cell in spaces if cell.text.endswith(":")]
    boxes = [cell for cell in spaces if cell.element.tag == f"{W}tc"]
    empty = [cell for cell in spaces if not cell.text]
    if chosen := labelled or [cell for cell in boxes if not cell.text] or boxes or empty:
        _append(chosen[0].element, text)
    elif asked.element.tag == f"{W}tc" and others:
        raise LeftBlank(FILLED)
    elif asked.element.tag == f"{W}tc" or asked.text.endswith(":"):
        _append(asked.element, text)
    else:
        etree.SubElement(paragraph := etree.Element(f"{W}p"), f"{W}pPr")
        paragraph.append(_run(text))
        (spaces or [asked])[-1].element.addnext(paragraph)


def _shows_text(element: Element) -> bool:
    """The paragraph that ends a page is no space for an answer, and Word hides the lower part of a merged cell."""
    ends_a_page = any(element.find(path) is not None for path in (f"{W}pPr/{W}sectPr", f".//{W}br[@{W}type='page']"))
    return not ends_a_page and value(element, "tcPr/vMerge") in (None, "restart")


def _append(element: Element, text: str) -> None:
    """Writes in the last paragraph if that is empty or a label, and otherwise in a new one."""
    paragraph = [*element.iter(f"{W}p")][-1]
    written = "".join(part.text or "" for part in paragraph.iter(f"{W}t"))
    if written.rstrip().endswith(":"):
        paragraph.append(_run(text if written.endswith(" ") else f" {text}"))
    elif written.strip():
        paragraph.addnext(added := etree.Element(f"{W}p"))
        added.append(_run(text))
    else:
        paragraph.append(_run(text, paragraph.find(f"{W}pPr/{W}rPr")))


def _run(text: str, style: Element | None = None) -> Element:
    run = etree.Element(f"{W}r")
    if style is not None:
        run.append(deepcopy(style))
        etree.strip_elements(run, f"{W}ins", f"{W}del", f"{W}vanish")  # a paragraph's mark may have these
    _set_text(etree.SubElement(run, f"{W}t"), text)
    return run


def _set_text(part: Element, text: str) -> None:
    """Word shows a line break or a tab only where it is an element."""
    first, *rest = re.split(r"([\n\t])", text)
    part.text = first
    part.attrib.update(XML_SPACE)
    for separator, words in zip(rest[::2], rest[1::2], strict=True):
        part.addnext(gap := etree.Element(f"{W}br" if separator == "\n" else f"{W}tab"))
        gap.addnext(part := etree.Element(f"{W}t", XML_SPACE))
        part.text = words


def _controls(element: Element) -> list[Element]:
    return [*element.iter(f"{W}sdt"), *([owner] if (owner := control_around(element)) is not None else [])]


def _show(control: Element, text: str) -> None:
    """Puts text in the place of a control's prompt."""
    content, style = control.find(f"{W}sdtContent"), control.find(f"{W}sdtPr/{W}rPr")
    for run in list(content.iter(f"{W}r")):
        remove(run)
    next(content.iter(f"{W}p"), content).append(_run(text, style))
    # Word would show the prompt again for a control that is bound to an empty value.
    etree.strip_elements(control.find(f"{W}sdtPr"), f"{W}showingPlcHdr", "{*}dataBinding")


def _is_unfilled(control: Element) -> bool:
    return bool(value(control, "sdtPr/showingPlcHdr")) or not "".join(control.itertext(f"{W}t")).strip()


def _into_control(element: Element, text: str) -> bool:
    for control in _controls(element):
        if _is_unfilled(control) and all(control.find(f"{W}sdtPr/{{*}}{kind}") is None for kind in _NOT_FOR_TEXT):
            _show(control, text)
            return True
    return False


def _choose(element: Element, choice: str) -> bool:
    """Picks from a drop-down list, of the present kind or the older one."""
    for control in _controls(element):
        for item in control.iterfind(f"{W}sdtPr/*/{W}listItem"):
            if choice == (item.get(f"{W}displayText") or item.get(f"{W}value")):
                _show(control, choice)
                return True
    for older in element.iter(f"{W}ddList"):
        if choice in (offered := [entry.get(f"{W}val") for entry in older.iter(f"{W}listEntry")]):
            etree.strip_elements(older, f"{W}result")
            older.insert(0, etree.Element(f"{W}result", {f"{W}val": str(offered.index(choice))}))
            return True
    return False


def _tick(element: Element, choice: str) -> bool:
    """Ticks the box of a choice, be it a character, a control or an older form field."""
    parts = list(element.iter(f"{W}t", f"{W}checkBox", f"{W}tab", f"{W}p"))
    texts = [{f"{W}t": part.text or "", f"{W}checkBox": "☐"}.get(part.tag, " ") for part in parts]
    if not (box := entries.box_for("".join(texts), choice)):
        return False
    part = next(_overlapping(parts, texts, box))[0]
    if part.tag == f"{W}checkBox":
        etree.strip_elements(part, f"{W}checked")
        etree.SubElement(part, f"{W}checked")
        return True
    _replace(parts, texts, box, entries.ticked(box[0]))
    for control in part.iterancestors(f"{W}sdt"):
        for state in control.iterfind(f"{W}sdtPr/{{*}}checkbox/{{*}}checked"):
            state.set(f"{{{etree.QName(state).namespace}}}val", "1")
    return True


def _over_blank(element: Element, text: str) -> bool:
    parts = list(element.iter(f"{W}t"))
    texts = [part.text or "" for part in parts]
    if blank := wording.BLANK.search("".join(texts)) or wording.PROMPT.fullmatch("".join(texts)):
        _replace(parts, texts, blank, f" {text}" if blank.start() else text)
    return blank is not None


def _overlapping(
    parts: Iterable[Element], texts: Iterable[str], found: re.Match[str]
) -> Iterator[tuple[Element, str, str]]:
    """The parts that hold some of a match, each with its text before and after that. Word splits text anywhere."""
    start = 0
    for part, text in zip(parts, texts, strict=True):
        if text and start < found.end() and found.start() < start + len(text):
            yield part, text[: max(found.start() - start, 0)], text[found.end() - start :]
        start += len(text)


def _replace(parts: Iterable[Element], texts: Iterable[str], found: re.Match[str], text: str) -> None:
    for number, (part, before, after) in enumerate(_overlapping(parts, texts, found)):
        _set_text(part, before + ("" if number else text) + after)


def _into_text_field(element: Element, text: str) -> bool:
    """An older form field shows the runs between its `separate` and `end` marks."""
    for settings in element.iter(f"{W}textInput"):
        if value(settings, "type") not in (None, "regular"):
            continue
        entries.check_length(text, characters=int(value(settings, "maxLength") or 0))
        shown: list[Element] | None = None
        for run in next(settings.iterancestors(f"{W}r")).itersiblings(f"{W}r"):
            if run.find(f"{W}fldChar[@{W}fldCharType='separate']") is not None:
                shown = []
            elif shown is not None and run.find(f"{W}fldChar[@{W}fldCharType='end']") is not None:
                if "".join(each.findtext(f"{W}t", "") for each in shown).strip() not in (
                    "",
                    value(settings, "default"),
                ):
                    raise LeftBlank(FILLED)
                run.addprevious(_run(text, shown[0].find(f"{W}rPr") if shown else None))
                for each in shown:
                    remove(each)
                return True
            elif shown is not None:
                shown.append(run)
    return False

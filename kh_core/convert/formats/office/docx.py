"""Word files. Their XML is brought to what Word shows, with tracked changes accepted, before anydoc reads it."""

import re
from copy import deepcopy

from lxml import etree

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.office.drawings import graphic_markdown, paragraphs
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.package import (
    RELATIONSHIP_ID,
    RELATIONSHIPS,
    TRUE,
    WORD,
    Element,
    Package,
    keep_first_choices,
    mark_raised,
    remove,
    replace,
)
from kh_core.convert.formats.office.phonetic import guided_word
from kh_core.convert.formats.office.properties import with_properties
from kh_core.convert.formats.office.slices import read_in_slices
from kh_core.convert.formats.office.word_numbers import Numbering
from kh_core.convert.formats.office.word_styles import Styles, W, owner_of, paragraph_of, runs_of, value
from kh_core.convert.formats.office.writer import TITLE_MARK, Writer, as_run_text
from kh_core.convert.quality import assemble
from kh_core.convert.registry import FORMATS, kind_of
from kh_core.convert.result import Draft
from kh_core.convert.signatures import markup_kind, true_kind

_PAGE_NUMBER = re.compile(r"\W*\d{1,3}\W*")
# Word's list of the styles that it offers is often half of a short document's XML.
_LATENT_STYLES = re.compile(rb"<w:lsdException [^<>]*/>")
_PREFIXES = {"w": WORD, "r": RELATIONSHIPS}
# Word stores these as positions in the Symbol and Wingdings fonts.
_SYMBOLS = {
    "Symbol": dict(zip(b"abdDmpsSW\xa3\xb0\xb1\xb3\xb4\xae", "αβδΔμπσΣΩ≤°±≥×→", strict=True)),
    "Wingdings": dict(zip(b"oq\xa8x\xfd\xfe\xfb\xfc\xe0", "☐☐☐☒☒☑✗✓→", strict=True)),
}


def read(data: bytes, settings: Conversion) -> Draft:
    package, tally = Package(data), Tally()
    main = package.main_part("word/document.xml")
    for part in package.related(main, "styles"):
        package.write(part, _LATENT_STYLES.sub(b"", package.read(part)))
    styles = Styles(package, main)
    stories = {part: _story(package, part) for part in (main, *package.related(main, "footnotes", "endnotes"))}
    _append_margins(package, main, stories[main].find(f"{W}body"))
    unread: list[str] = []
    for part, story in stories.items():
        _accept_changes(story)
        _write_guided_words(story)
        unread += _insert_files(package, part, story, settings, tally)
        _spell_out(story)
        _apply_formatting(story, styles, tally)
    for part in package.related(main, "numbering"):
        _write_numbers(package, part, styles, list(stories.values()))
    body = stories.pop(main).find(f"{W}body")
    for part, notes in stories.items():
        package.write(part, notes)
    slices = (each.document for each in read_in_slices(package, main, body, "docx"))
    markdown = Writer(tally, heading_shift=1).document(*slices)
    return with_properties(Draft([(None, markdown)], "anydoc_docx", left_out=reasons(tally) + unread), package)


def _story(package: Package, part: str) -> Element:
    """A part that holds paragraphs, with its charts, SmartArt, WordArt and watermarks as text."""
    root = package.xml(part)
    keep_first_choices(root)
    for drawn in list(root.iter("{*}textpath", "{*}txSp")):
        holder = next(drawn.iterancestors(f"{W}pict", f"{W}drawing"), None)
        if holder is not None and (words := drawn.get("string") or " ".join(paragraphs(drawn))):
            holder.addprevious(_text(as_run_text(as_paragraph(words))))
    for drawing in reversed(list(root.iter(f"{W}drawing"))):  # A chart in a text box comes before the box.
        if (markdown := graphic_markdown(package, part, drawing)) is not None:
            drawing.addnext(_text(as_run_text(markdown)))
            if drawing.find(f".//{W}txbxContent") is None:
                remove(drawing)
    return root


def _append_margins(package: Package, main: str, body: Element) -> None:
    """Move the headers, footers and comments to the end of the body, which is all that anydoc reads."""
    seen: set[str] = set()
    for part in (part for kind in ("header", "footer", "comments") for part in package.related(main, kind)):
        story = _story(package, part)
        # Each section and each kind of page has its own header, and most of them say the same.
        words = "".join(text.text or "" for text in story.iter(f"{W}t"))
        if words in seen or _PAGE_NUMBER.fullmatch(words):
            continue
        seen.add(words)
        _adopt_links(package, main, part, story)
        for comment in story.findall(f"{W}comment"):
            if (first := comment.find(f"{W}p")) is not None:
                _prefix(first, f"Comment by {author}: " if (author := comment.get(f"{W}author")) else "Comment: ")
            replace(comment, comment)
        body.extend(story)


def _adopt_links(package: Package, main: str, part: str, story: Element) -> None:
    """Give the main part the links and pictures of another, under names that cannot clash with its own."""
    if (theirs := package.relationships_part(part)) and (ours := package.relationships_part(main)):
        links = package.xml(ours)
        for link in list(package.xml(theirs)):
            link.set("Id", part + link.get("Id"))
            links.append(link)
        package.write(ours, links)
    for name in story.xpath(".//@r:*", namespaces=_PREFIXES):
        name.getparent().set(name.attrname, part + name)


def _accept_changes(story: Element) -> None:
    for row in story.xpath(".//w:tr[w:trPr/w:del]", namespaces=_PREFIXES):
        remove(row)
    unended = story.xpath(".//w:p[w:pPr/w:rPr[w:del or w:moveFrom]]", namespaces=_PREFIXES)
    etree.strip_elements(story, f"{W}del", f"{W}moveFrom", f"{W}pPrChange", f"{W}rPrChange")
    # A paragraph whose end was deleted or moved away runs on into the next, and has no number of its own.
    for paragraph in unended:
        following = next(paragraph.itersiblings(f"{W}p", f"{W}tbl", f"{W}sdt"), None)
        if next(paragraph.iter(f"{W}r", "{*}oMath"), None) is None:
            remove(paragraph)
        elif following is not None and following.tag == f"{W}p":
            start = _content_start(following)
            following[start:start] = paragraph[1:]
            remove(paragraph)


def _insert_files(package: Package, part: str, story: Element, settings: Conversion, tally: Tally) -> list[str]:
    """Merge in the HTML, Rich Text or documents that a program left for Word to merge, and give what they leave out."""
    unread: list[str] = []
    for place in list(story.iter(f"{W}altChunk")):
        name = package.target(part, place.get(RELATIONSHIP_ID))
        try:
            data = package.read(name or "")
            kind = true_kind(markup_kind(data) or kind_of(name or "") or "text", data, settings.max_unpacked_mb)
            markdown = assemble(draft := FORMATS[kind].read(data, settings)).markdown
        except (DocumentError, KeyError):
            tally[LeftOut.EMBEDDED] += 1
            continue
        replace(place, [paragraph := etree.Element(f"{W}p")])
        _prefix(paragraph, as_run_text(markdown))
        tally[LeftOut.EMBEDDED] += len(draft.enclosed)
        unread += (f"{name}: {reason}" for reason in draft.left_out)
    return unread


def _write_guided_words(story: Element) -> None:
    for field in story.xpath(".//w:fldSimple[contains(@w:instr, 'EQ')]", namespaces=_PREFIXES):
        if word := guided_word(instruction := field.get(f"{W}instr")):
            replace(field, [run := etree.Element(f"{W}r")])
            run.append(_text(instruction[word]))
    pieces: list[str] = []
    for mark in list(story.iter(f"{W}fldChar", f"{W}instrText")):
        if mark.tag == f"{W}instrText":
            pieces.append(mark.text or "")
            continue
        if mark.get(f"{W}fldCharType") == "end" and (word := guided_word(instruction := "".join(pieces))):
            mark.addnext(_text(instruction[word]))
        pieces = []


def _spell_out(story: Element) -> None:
    """Turn what anydoc would pass over into plain text and plain rows."""
    for element in list(story.iter(f"{W}noBreakHyphen", f"{W}sym", f"{W}ruby", f"{W}checkBox", f"{W}ddList")):
        match etree.QName(element).localname:
            case "noBreakHyphen":
                replace(element, [_text("-")])
            case "sym":
                position = int(element.get(f"{W}char", "0"), 16) & 0xFF
                replace(element, [_text(_SYMBOLS.get(element.get(f"{W}font"), {}).get(position, " "))])
            case "ruby":
                replace(element, map(deepcopy, element.iterfind(f"{W}rubyBase//{W}t")))
            case "checkBox":
                is_ticked = (value(element, "checked") or value(element, "default")) in TRUE
                element.getparent().getparent().addprevious(_text("☒" if is_ticked else "☐"))
            case "ddList":
                entries = {str(at): entry.get(f"{W}val", "") for at, entry in enumerate(element.iter(f"{W}listEntry"))}
                chosen = value(element, "result") or value(element, "default") or "0"
                element.getparent().getparent().addprevious(_text(entries.get(chosen, "")))
    while wrappers := story.xpath(".//w:tbl/w:sdt | .//w:tbl/w:customXml", namespaces=_PREFIXES):
        for wrapper in wrappers:
            replace(wrapper, wrapper.xpath("w:sdtContent/* | w:tr | w:sdt | w:customXml", namespaces=_PREFIXES))


def _apply_formatting(story: Element, styles: Styles, tally: Tally) -> None:
    """Take out hidden text, and mark raised numbers and the title."""
    for run in styles.runs_with(story, "vanish", TRUE):
        tally[LeftOut.HIDDEN] += any((text.text or "").strip() for text in run.iter(f"{W}t"))
        run[:] = run.findall(f"{W}fldChar")  # Without its ends, a field would swallow the text after it.
    for paragraph in story.xpath(".//w:p[w:pPr][not(.//w:r/*)]", namespaces=_PREFIXES):
        style = value(paragraph, "pPr/pStyle")
        if (value(paragraph, "pPr/rPr/vanish") or styles.of_style(style, "rPr/vanish")) in TRUE:
            remove(paragraph)  # Word does not number a hidden paragraph.
    raised = styles.runs_with(story, "vertAlign", ["superscript"])
    for paragraph in set(map(paragraph_of, raised)):
        mark_raised(runs_of(paragraph), raised.__contains__)
    for reference in list(story.iter(f"{W}pStyle")):
        if (styles.of_style(reference.get(f"{W}val"), "name") or "").lower() == "title":
            _prefix(owner_of(reference), TITLE_MARK)


def _write_numbers(package: Package, part: str, styles: Styles, stories: list[Element]) -> None:
    """Write each clause's number into its text, and leave anydoc only bullets to draw."""
    definitions = package.xml(part)
    numbering = Numbering(definitions, styles)
    may_be_numbered = "descendant::w:p[w:pPr/w:numPr or w:pPr/w:pStyle]"
    for paragraph in [found for story in stories for found in story.xpath(may_be_numbered, namespaces=_PREFIXES)]:
        if label := numbering.next_label(paragraph):
            _prefix(paragraph, f"{label} ")
    for form in definitions.iter(f"{W}numFmt"):
        if form.get(f"{W}val") != "none":
            form.set(f"{W}val", "bullet")
    package.write(part, definitions)


def _prefix(paragraph: Element, words: str) -> None:
    run = etree.Element(f"{W}r")
    run.append(_text(words))
    paragraph.insert(_content_start(paragraph), run)


def _content_start(paragraph: Element) -> int:
    return int(paragraph.find(f"{W}pPr") is not None)


def _text(words: str) -> Element:
    text = etree.Element(f"{W}t")
    text.text = words
    return text

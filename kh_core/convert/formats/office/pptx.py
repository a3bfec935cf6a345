"""PowerPoint files. Each slide is given a mark at its end, because anydoc runs the slides together."""

import anydoc
from lxml import etree

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office.drawings import graphic_markdown, is_raised, paragraphs
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.package import (
    RELATIONSHIP_ID,
    TRUE,
    Element,
    Package,
    keep_first_choices,
    mark_raised,
    remove,
    replace,
)
from kh_core.convert.formats.office.properties import with_properties
from kh_core.convert.formats.office.writer import SLIDE_MARK, Writer, as_run_text, joined, slides_of
from kh_core.convert.quality import refuse_long, refuse_partial
from kh_core.convert.result import Draft, Place

_TEXT_SHAPE = (
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"><txBody>'
    '<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><pPr><buNone/></pPr><r><t/></r></p>'
    "</txBody></sp>"
)


def read(data: bytes, settings: Conversion) -> Draft:
    package, tally = Package(data), Tally()
    main = package.main_part("ppt/presentation.xml")
    listed = package.xml(main).findall("{*}sldIdLst/{*}sldId")
    refuse_long(len(listed), settings.max_pages)
    slides = [part for slide in listed if (part := package.target(main, slide.get(RELATIONSHIP_ID)))]
    refuse_partial(len(slides), len(listed))
    shown = {number: part for number, part in enumerate(slides, 1) if _prepare(package, part, number, tally)}
    tally[LeftOut.HIDDEN] += len(slides) - len(shown)
    used = {layout for part in slides for layout in package.related(part, "slideLayout")}
    for master in package.related(main, "slideMaster"):
        for layout in set(package.related(master, "slideLayout")) - used:
            package.leave_out(layout)
    writer = Writer(tally, heading_shift=-1)
    parts: list[tuple[Place | None, str]] = [
        (number, joined([writer.slide(blocks), *_comments(package, shown[number])]))
        for number, blocks in slides_of(anydoc.to_document(package.saved(), "pptx").blocks if shown else [])
        if number in shown
    ]
    refuse_partial(len(parts), len(shown))
    return with_properties(Draft(parts, "anydoc_pptx", left_out=reasons(tally)), package)


def _prepare(package: Package, part: str, number: int, tally: Tally) -> bool:
    """Make a slide ready for anydoc, and say whether it is shown."""
    slide = package.xml(part)
    keep_first_choices(slide)
    shapes = slide.find("{*}cSld/{*}spTree")
    for properties in shapes.findall(".//{*}cNvPr[@hidden]"):
        if properties.get("hidden") in TRUE:
            shape = properties.getparent().getparent()
            tally[LeftOut.HIDDEN] += shape.tag.endswith("}graphicFrame") or any(paragraphs(shape))
            remove(shape)
    for frame in list(shapes.iter("{*}graphicFrame")):
        if (markdown := graphic_markdown(package, part, frame)) is not None:
            replace(frame, [_text_shape(as_run_text(markdown))])
    for placeholder in shapes.findall(".//{*}ph[@type]"):
        kind, shape = placeholder.get("type"), placeholder.getparent().getparent().getparent()
        if kind == "ftr" or (kind == "dt" and shape.find(".//{*}fld") is None):
            remove(placeholder)  # anydoc passes over a footer or a typed date, but reads it as an ordinary shape.
    shapes.append(_text_shape(f"{SLIDE_MARK}{number}"))
    for name, root in {
        part: slide,
        **{notes: package.xml(notes) for notes in package.related(part, "notesSlide")},
    }.items():
        for paragraph in {
            setting.getparent().getparent() for setting in root.iter("{*}rPr") if setting.get("baseline")
        }:
            mark_raised(paragraph, is_raised)
        package.write(name, root)
    return slide.get("show", "1") in TRUE


def _text_shape(text: str) -> Element:
    shape = etree.fromstring(_TEXT_SHAPE)
    shape.find(".//{*}t").text = text
    return shape


def _comments(package: Package, slide: str) -> list[str]:
    """Older comments are plain text, and newer ones and their replies are shapes."""
    bodies = (
        body for part in package.related(slide, "comments") for body in package.xml(part).iter("{*}text", "{*}txBody")
    )
    return [f"Comment: {text}" for body in bodies if (text := " ".join(paragraphs(body)) or body.text)]

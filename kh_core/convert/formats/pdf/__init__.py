"""PDFs: the checks and properties that are the same whichever converter the catalog chooses."""

import re
from datetime import datetime

import pypdfium2

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.extras import needing_docling
from kh_core.convert.formats.pdf.fast import read_fast
from kh_core.convert.formats.pdf.first_page import date_of, own_title
from kh_core.convert.metadata import parse_date
from kh_core.convert.quality import refuse_long
from kh_core.convert.result import Draft, Enclosed
from kh_core.convert.signatures import LOCKED

_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6})?(?:([+-]\d\d)'?(\d\d)?)?")


def read_pdf(data: bytes, settings: Conversion) -> Draft:
    with _open(data) as pdf:
        refuse_long(len(pdf), settings.max_pages)
        if settings.pdf == "fast":
            draft = read_fast(pdf, data, settings)
        else:
            extra = "layout" if settings.pdf == "docling" else "docling"
            with needing_docling(f"conversion.pdf: {settings.pdf}", extra):
                from kh_core.convert.formats.pdf.layout import read_layout
            draft = read_layout(data, len(pdf), settings)
        first_page = next((text for _, text in draft.parts if text), "")
        title = own_title(_property(pdf, "Title"), first_page)
        saved = _date(_property(pdf, "ModDate")) or _date(_property(pdf, "CreationDate"))
        draft.title, draft.date = title or draft.title, date_of(first_page, saved, is_described=bool(title))
        draft.metadata["page_count"] = len(pdf)
        for attachment in map(pdf.get_attachment, range(pdf.count_attachments())):
            _enclose(attachment, draft)
    return draft


def _enclose(attachment: pypdfium2.PdfAttachment, draft: Draft) -> None:
    name = attachment.get_name()
    try:
        data = bytes(attachment.get_data())
    except pypdfium2.PdfiumError:
        draft.left_out.append(f"{name}: the attached file is missing or damaged")
    else:
        draft.enclosed.append(Enclosed(name, len(data), lambda: data))


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise DocumentError(LOCKED) from None
        raise DocumentError("the PDF is damaged or cut short: copy or export it again from its original") from None


def _property(pdf: pypdfium2.PdfDocument, name: str) -> str:
    try:
        return str(pdf.get_metadata_value(name))
    except UnicodeError:  # a broken property is no reason to lose the text
        return ""


def _date(text: str) -> datetime | None:
    if not (found := _DATE.match(text)):
        return None
    day, time, zone_hours, zone_minutes = found.groups()
    return parse_date(f"{day}T{time or '000000'}{zone_hours or '+00'}:{zone_minutes or '00'}")

"""Calendars, such as the invitation in an e-mail."""

import io

from docling.datamodel.base_models import InputFormat
from docling.document_converter import DocumentConverter
from docling_core.types.io import DocumentStream

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.text import text_of
from kh_core.convert.result import Draft


def read_calendar(data: bytes, settings: Conversion) -> Draft:
    stream = DocumentStream(name="calendar.ics", stream=io.BytesIO(text_of(data, settings).lstrip().encode()))
    document = DocumentConverter([InputFormat.CALENDAR]).convert(stream).document
    return Draft([(None, document.export_to_markdown(escape_html=False, escape_underscores=False))], "docling_ics")

"""Word, PowerPoint and Excel files, through Docling's readers that need no model."""

import io
import re
import zipfile
from functools import cache

from docling.datamodel import backend_options
from docling.datamodel.base_models import ConversionStatus, InputFormat
from docling.document_converter import DocumentConverter
from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.document import DoclingDocument
from docling_core.types.io import DocumentStream

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.docling_document import parts_of
from kh_core.convert.formats.office.docling_sheets import sheet_parts
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.package import Package
from kh_core.convert.formats.office.properties import with_properties
from kh_core.convert.formats.office.xlsx import formulas_without_results
from kh_core.convert.quality import refuse_long
from kh_core.convert.registry import MEGABYTE
from kh_core.convert.result import Draft

_CONTENT_TYPES = "[Content_Types].xml"
_MAIN_TYPE = re.compile(rb"application/vnd\.[\w.-]+\.main\+xml")
_PLAIN_TYPES = {
    "docx": b"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml",
    "pptx": b"application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml",
}


def read_with_docling(kind: str, data: bytes, settings: Conversion) -> Draft:
    stream = DocumentStream(name=f"document.{kind}", stream=_as_plain_document(kind, data))
    result = _converter(settings.max_unpacked_mb * MEGABYTE).convert(stream)
    if result.status != ConversionStatus.SUCCESS:
        raise DocumentError("only part of the file could be converted: open it and save it again")
    document = result.document
    refuse_long(len(document.pages), settings.max_pages)
    parts = list(sheet_parts(document)) if kind == "xlsx" else parts_of(document, paged=kind == "pptx")
    draft = Draft(parts, f"docling_{kind}", left_out=reasons(_left_out(kind, document, data)))
    return with_properties(draft, Package(data))


def _left_out(kind: str, document: DoclingDocument, data: bytes) -> Tally:
    tally = Tally()
    items = [*(item for item in document.texts if item.text.strip()), *document.tables]
    tally[LeftOut.HIDDEN] = sum(item.content_layer == ContentLayer.INVISIBLE for item in items)
    tally[LeftOut.PICTURES] = sum(not (picture.meta and picture.meta.tabular_chart) for picture in document.pictures)
    if kind == "xlsx":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
            tally[LeftOut.FORMULAS] = sum(formulas_without_results(archive.read(name)) for name in sheets)
    return tally


def _as_plain_document(kind: str, data: bytes) -> io.BytesIO:
    """Templates, slide shows and files with macros differ only in a label, for which Docling refuses them."""
    if kind not in _PLAIN_TYPES:
        return io.BytesIO(data)
    with zipfile.ZipFile(io.BytesIO(data)) as original:
        types = original.read(_CONTENT_TYPES)
        if _PLAIN_TYPES[kind] in types:
            return io.BytesIO(data)
        relabelled = io.BytesIO()
        with zipfile.ZipFile(relabelled, "w") as copy:
            for name in original.namelist():
                is_label = name == _CONTENT_TYPES
                copy.writestr(name, _MAIN_TYPE.sub(_PLAIN_TYPES[kind], types) if is_label else original.read(name))
    relabelled.seek(0)
    return relabelled


@cache
def _converter(unpacked_bytes: int) -> DocumentConverter:
    converter = DocumentConverter()
    # Docling's own limits are lower than the catalog's, which have been checked already.
    for form, options in {
        InputFormat.DOCX: backend_options.MsWordBackendOptions,
        InputFormat.PPTX: backend_options.MsPowerpointBackendOptions,
        InputFormat.XLSX: backend_options.MsExcelBackendOptions,
    }.items():
        converter.format_to_options[form].backend_options = options(
            max_total_bytes=unpacked_bytes, max_file_bytes=unpacked_bytes, max_member_count=1_000_000
        )
    return converter

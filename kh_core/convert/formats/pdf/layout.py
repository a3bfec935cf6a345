"""PDFs through Docling's layout models, in this process or on docling-serve."""

import io
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from docling_core.types.doc.document import DoclingDocument

from kh_core.base.errors import DocumentError
from kh_core.base.extras import needs_extra
from kh_core.catalog.conversion import Conversion
from kh_core.convert.docling_document import parts_of
from kh_core.convert.formats.pdf.docling_serve import convert_remotely
from kh_core.convert.quality import refuse_partial
from kh_core.convert.result import Draft

if TYPE_CHECKING:
    from docling.document_converter import DocumentConverter


def read_layout(data: bytes, page_count: int, settings: Conversion) -> Draft:
    if settings.pdf == "docling-serve" and settings.docling_serve:
        method = "docling_serve"
        status, document = convert_remotely(data, settings.docling_serve, settings.ocr)
    else:
        method = "docling_layout"
        status, document = _convert_here(data, settings.ocr)
    if document is None or status not in ("success", "partial_success"):
        raise DocumentError("Docling could not convert the PDF: export it again, or use conversion.pdf: fast")
    refuse_partial(len(document.pages), page_count)
    if status == "partial_success":
        raise DocumentError("Docling converted only part of the PDF: export it again, or use conversion.pdf: fast")
    parts = parts_of(document, paged=True)
    blank = sorted(set(document.pages) - {page for page, _ in parts})
    return Draft(parts, method, left_out=[f"pages with no text: {', '.join(map(str, blank))}"] if blank else [])


def _convert_here(data: bytes, ocr: bool) -> tuple[str, DoclingDocument]:
    from docling.datamodel.base_models import InputFormat
    from docling_core.types.io import DocumentStream

    if find_spec("docling_ibm_models") is None:
        raise DocumentError(needs_extra("conversion.pdf: docling", "layout"), transient=True)
    converter = layout_converter(ocr)
    try:
        converter.initialize_pipeline(InputFormat.PDF)
    except Exception as error:  # the hub client, PyTorch and the file system each have their own
        raise DocumentError(
            f"Docling's models could not be loaded ({type(error).__name__}): run docling-tools models download",
            transient=True,
        ) from None
    result = converter.convert(DocumentStream(name="document.pdf", stream=io.BytesIO(data)), raises_on_error=False)
    return result.status.value, result.document


@cache
def layout_converter(ocr: bool) -> "DocumentConverter":
    from docling.datamodel.base_models import InputFormat
    from docling.datamodel.pipeline_options import PdfPipelineOptions, RapidOcrOptions
    from docling.document_converter import DocumentConverter, PdfFormatOption

    # No document_timeout: it truncates the document and does not stop a hang. The pool keeps the time.
    options = PdfPipelineOptions(do_ocr=ocr, ocr_options=RapidOcrOptions(), do_table_structure=True)
    return DocumentConverter([InputFormat.PDF], {InputFormat.PDF: PdfFormatOption(pipeline_options=options)})

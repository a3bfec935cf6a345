"""Office and OpenDocument files: which reader takes each, and what is said when one gives up.

anydoc parses the text. The module for each format only adds what anydoc passes over, and takes out what is hidden.
"""

from functools import partial

import anydoc

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.extras import needing_docling
from kh_core.convert.formats.office import doc, docx, opendocument, ppt, pptx, rtf, xls, xlsx
from kh_core.convert.result import Draft
from kh_core.convert.signatures import LOCKED

_CURRENT = {"docx": docx.read, "pptx": pptx.read, "xlsx": xlsx.read}
_LEGACY = {"doc": doc.read, "ppt": ppt.read, "xls": xls.read, "rtf": rtf.read}
_OPEN = {kind: partial(opendocument.read, kind) for kind in ("odt", "ods", "odp")}


def read_office(kind: str, data: bytes, settings: Conversion) -> Draft:
    if kind in _CURRENT and settings.office == "docling":
        with needing_docling("conversion.office: docling"):
            from kh_core.convert.formats.office.with_docling import read_with_docling
        return read_with_docling(kind, data, settings)
    try:
        return (_CURRENT | _LEGACY | _OPEN)[kind](data, settings)
    except anydoc.EncryptedError:
        raise DocumentError(LOCKED) from None
    except anydoc.ResourceLimitError as error:
        raise DocumentError(
            f"the file is too large or too deeply nested to read ({error.limit}): "
            "split it, or save it again in the current format"
        ) from None

"""Office and OpenDocument files: which reader takes each, and what is done when one gives up.

anydoc parses the text. The module for each format only adds what anydoc passes over, and takes out what is hidden.
"""

from functools import partial

import anydoc

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office import doc, docx, opendocument, ppt, pptx, rtf, xls, xlsx
from kh_core.convert.result import Draft
from kh_core.convert.signatures import LOCKED

_CURRENT = {"docx": docx.read, "pptx": pptx.read, "xlsx": xlsx.read}
_LEGACY = {"doc": doc.read, "ppt": ppt.read, "xls": xls.read, "rtf": rtf.read}
_OPEN = {kind: partial(opendocument.read, kind) for kind in ("odt", "ods", "odp")}
# anydoc's limits are fixed. An ordinary large file can pass these, whereas only a damaged one passes the others.
_SIZE_LIMITS = ("max_entry_bytes", "max_total_bytes", "max_xml_nodes", "max_grid_slots")


def read_office(kind: str, data: bytes, settings: Conversion) -> Draft:
    if read := _LEGACY.get(kind) or _OPEN.get(kind) or (_CURRENT.get(kind) if settings.office == "fast" else None):
        try:
            return read(data, settings)
        except anydoc.EncryptedError:
            raise DocumentError(LOCKED) from None
        except anydoc.ResourceLimitError as error:
            if kind in _LEGACY or error.limit not in _SIZE_LIMITS:
                raise DocumentError(
                    f"the file is too large or too deeply nested to read ({error.limit}): "
                    "split it, or save it again in the current format"
                ) from None
    from kh_core.convert.formats.office.with_docling import read_with_docling

    return read_with_docling(kind, data, settings)

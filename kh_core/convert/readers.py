"""The reader for each kind of file. Each is imported when it is first needed, since Docling takes seconds."""

from kh_core.catalog.conversion import Conversion
from kh_core.convert.quality import accept
from kh_core.convert.result import Converted, Draft
from kh_core.convert.signatures import true_kind


def convert_file(claimed_kind: str, data: bytes, settings: Conversion) -> Converted:
    return accept(_read(true_kind(claimed_kind, data, settings.max_unpacked_mb), data, settings))


def _read(kind: str, data: bytes, settings: Conversion) -> Draft:
    match kind:
        case "pdf":
            from kh_core.convert.pdf import read_pdf

            return read_pdf(data, settings)
        case "html":
            from kh_core.convert.html import read_html

            return read_html(data)
        case "csv":
            from kh_core.convert.delimited import read_csv

            return read_csv(data)
        case _:
            from kh_core.convert.office import read_office

            return read_office(kind, data, settings)

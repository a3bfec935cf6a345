"""Blank questionnaires, read as lists of fields.

A template's text is one line for each field, so that the cache, transforms and erasure treat it as they do any text.
"""

from collections.abc import Iterable

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.forms.fields import Field, Row, fields_in
from kh_core.convert.formats.forms.markdown import markdown_rows
from kh_core.convert.quality import accept
from kh_core.convert.readers import convert_file
from kh_core.convert.registry import FORMATS
from kh_core.convert.result import Converted, Draft, IsWithdrawn
from kh_core.convert.signatures import true_kind

MOST_FIELDS = 10_000


def read_form(claimed_kind: str, data: bytes, settings: Conversion, _: IsWithdrawn | None = None) -> Converted:
    """Takes the place of `convert_file` in a Converter."""
    lines: list[str] = []
    for field in fields_in(_rows(claimed_kind, data, settings)):
        if len(lines) == MOST_FIELDS:
            raise DocumentError(f"the form has more than {MOST_FIELDS:,} fields: split it")
        lines.append(_line(field))
    if not lines:
        raise DocumentError("no question was found in this form template: if it is a document, take it out of `forms`")
    return accept(Draft([(None, "\n".join(lines))], "form"))


def _rows(claimed_kind: str, data: bytes, settings: Conversion) -> Iterable[Row]:
    """Three formats say more than their Markdown does: where a question stands, and which answers it offers."""
    if claimed_kind in FORMATS and FORMATS[claimed_kind].is_container:
        raise DocumentError("a form template must be a file of its own: unpack it, or take it out of `forms`")
    match true_kind(claimed_kind, data, settings.max_unpacked_mb) if data and claimed_kind in FORMATS else None:
        case "docx":
            from kh_core.convert.formats.forms.word import word_rows

            return word_rows(data)
        case "xlsx":
            from kh_core.convert.formats.forms.workbook import workbook_rows

            return workbook_rows(data)
        case "pdf":
            from kh_core.convert.formats.forms.widgets import widget_rows

            converted = convert_file(claimed_kind, data, settings)  # which refuses a locked or overlong file
            return widget_rows(data) or markdown_rows(converted)
    return markdown_rows(convert_file(claimed_kind, data, settings))


def _line(field: Field) -> str:
    """The function template_fields, in SQL, reads these lines back."""
    choices = "|".join(choice.replace("|", "/") for choice in field.choices)
    parts = field.question, field.section, field.word_limit, field.character_limit, choices, field.place
    return "\t".join(" ".join(str(part or "").split()) for part in parts)

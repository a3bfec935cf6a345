"""What a file really is, whatever its name says."""

import io
import re
import zipfile

from kh_core.base.decoding import decode
from kh_core.base.errors import DocumentError
from kh_core.convert.registry import FORMATS, MEGABYTE, extension_for, kind_of, unsupported_reason

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty archive
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PROLOGUE = r"(?:\s|<\?[^>]*>|<!--.*?-->)*+"
_FIRST_TAGS = r"!doctype html|html|head|body|meta|link|style|script|title|table|tr|div|span|form|center|font|h\d|p|br?"
_MARKUP = {
    "flat_xml": re.compile(
        rf"{_PROLOGUE}<(?:(?:\w+:)?(?:Workbook|wordDocument)|pkg:package|office:document)\s", re.DOTALL
    ),
    "html": re.compile(rf"{_PROLOGUE}<(?:{_FIRST_TAGS})\b", re.DOTALL | re.IGNORECASE),
    "mhtml": re.compile(
        r"\s*(?=[\w-]+:)(?:[^\r\n]++\r?\n?)*?(?:MIME-Version:|Content-Type: *multipart/related)", re.IGNORECASE
    ),
}
_WHOLE_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)", re.IGNORECASE)
_OFFICE_KINDS = ("doc", "docx", "rtf", "xls", "xlsx", "ppt", "odt", "ods", "odp")
_MARKED = {
    "pdf": re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d"),
    "rtf": re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf"),
    "picture": re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP", re.DOTALL),
}
_UNSUPPORTED = {
    b"GIF87a": ".gif",
    b"GIF89a": ".gif",
    b"\x1f\x8b\x08": ".gz",
    b"7z\xbc\xaf": ".7z",
    b"Rar!\x1a": ".rar",
}
_MANIFEST = "META-INF/manifest.xml"
_FOLDERS = {"word/": "docx", "ppt/": "pptx", "xl/": "xlsx"}
_STREAMS = {
    "__properties_version1.0": "msg",
    "WordDocument": "doc",
    "Workbook": "xls",
    "Book": "xls",
    "PowerPoint Document": "ppt",
}

LOCKED = "the file is password-protected: save a copy without the password"


def is_plain_text(data: bytes) -> bool:
    return not data.startswith((*_ZIP, _OLE)) and not any(mark.match(data) for mark in _MARKED.values())


def true_kind(claimed: str, data: bytes, max_unpacked_mb: int) -> str:
    """The kind to read the file as. One that cannot be read is refused under its real name."""
    if data.startswith(_ZIP):
        kind = _zip_kind(data, max_unpacked_mb)
        if kind == "zip" and claimed != "zip":  # it is likelier to be a damaged document than a misnamed archive
            raise DocumentError("this is really a .zip file: correct the extension, or save it again")
        return kind
    if data.startswith(_OLE):
        return _ole_kind(data)
    for kind, mark in _MARKED.items():
        if mark.match(data):
            return kind
    if claimed == "pdf" and b"%PDF-" in data[:1024]:
        return "pdf"
    for signature, extension in _UNSUPPORTED.items():
        if data.startswith(signature):
            raise _really(extension)
    if _WHOLE_PAGE.match(data) and not FORMATS[claimed].is_light:
        return "html"
    if FORMATS[claimed].is_text:
        return claimed
    # Programs export these under an Office name, so that Office opens them.
    if claimed in _OFFICE_KINDS and (markup := markup_kind(data)):
        return markup
    if claimed == "xls" and re.search(rb"[\t;,]", data[:1024]):
        return "csv"
    raise DocumentError(f"the content is not that of a {claimed} file: correct the extension, or save it again")


def markup_kind(data: bytes) -> str | None:
    """The kind of a file that starts as HTML, Office's XML or a web archive does."""
    start = decode(data[:4096])
    return next((kind for kind, mark in _MARKUP.items() if mark.match(start)), None)


def _really(extension: str) -> DocumentError:
    return DocumentError(f"this is really a {extension} file, and {unsupported_reason(extension)}")


def unpacked_size_reason(size: int, max_unpacked_mb: int) -> str | None:
    if size <= max_unpacked_mb * MEGABYTE:
        return None
    return (
        f"the file unpacks to {size / MEGABYTE:,.0f} MB, over the limit of {max_unpacked_mb:,} MB: "
        "split it, or raise conversion.max_unpacked_mb"
    )


def _zip_kind(data: bytes, max_unpacked_mb: int) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members, names = archive.infolist(), archive.namelist()
        # zipfile gives no more of a member than its declared size, so the sum can be trusted.
        if reason := unpacked_size_reason(sum(member.file_size for member in members), max_unpacked_mb):
            raise DocumentError(reason)
        if "mimetype" not in names and "[Content_Types].xml" not in names and _MANIFEST not in names:
            return "zip"
        if any(member.flag_bits & 1 for member in members) or (
            _MANIFEST in names and b"encryption-data" in archive.read(_MANIFEST)
        ):
            raise DocumentError(LOCKED)
        if "mimetype" in names and (kind := kind_of(extension_for(archive.read("mimetype").decode()) or "")):
            return kind
    if "xl/workbook.bin" in names:
        raise _really(".xlsb")
    return next((kind for folder, kind in _FOLDERS.items() if any(name.startswith(folder) for name in names)), "zip")


def _ole_kind(data: bytes) -> str:
    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as storage:
        if storage.exists("EncryptedPackage"):
            raise DocumentError(LOCKED)
        for stream, kind in _STREAMS.items():
            if storage.exists(stream):
                return kind
    raise _really(".ole")

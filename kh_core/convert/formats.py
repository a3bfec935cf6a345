"""Which files can be converted, and by what. Listings ask this of every file, so it imports nothing heavy."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kh_core.catalog.conversion import Conversion

MEGABYTE = 1024 * 1024

# Raise a kind's version when its output changes: files of that kind, and no others, are converted again.
_KINDS = {
    "markdown": (1, ".md .markdown .mdown .mkd .mdx"),
    "text": (1, ".txt .text .rst"),
    "html": (1, ".html .htm .xhtml"),
    "pdf": (1, ".pdf"),
    "csv": (1, ".csv .tsv"),
    "docx": (1, ".docx .docm .dotx"),
    "pptx": (1, ".pptx .pptm .ppsx .potx"),
    "xlsx": (1, ".xlsx .xlsm .xltx"),
    "odt": (1, ".odt"),
    "odp": (1, ".odp"),
    "ods": (1, ".ods"),
    "epub": (1, ".epub"),
    "eml": (1, ".eml"),
    "msg": (1, ".msg"),
}
_KIND_OF = {extension: kind for kind, (_, extensions) in _KINDS.items() for extension in extensions.split()}

_REMEDIES = {
    extension: remedy
    for extensions, remedy in {
        ".doc .dot .rtf .pages .wpd": "save {} as .docx",
        ".xls .xlsb .numbers": "save {} as .xlsx",
        ".ppt .pps .key": "save {} as .pptx",
        ".zip .7z .rar .tar .gz .tgz .bz2 .xz": "unpack the {} archive into the folder",
        ".png .jpg .jpeg .gif .tif .tiff .bmp .webp .heic": "if it is a scan, save {} as .pdf",
        ".mbox .pst .ost": "export the messages in {} as .eml",
    }.items()
    for extension in extensions.split()
}

_OFFICE = "application/vnd.openxmlformats-officedocument"
_EXTENSIONS = {
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "text/plain": ".txt",
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/x-pdf": ".pdf",
    "text/csv": ".csv",
    "application/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/epub+zip": ".epub",
    "message/rfc822": ".eml",
    "application/vnd.ms-outlook": ".msg",
}


def extension_of(name: str) -> str:
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return dot + ending.strip().lower() if dot else ""


def kind_of(name: str) -> str | None:
    """The kind of file that the name claims."""
    return _KIND_OF.get(extension_of(name))


def unsupported_reason(name: str) -> str | None:
    extension = extension_of(name)
    if extension in _KIND_OF:
        return None
    if not extension:
        return "the file has no extension: add one that says what it is, such as .txt or .pdf"
    remedy = _REMEDIES.get(extension, "if it holds text, save it as .pdf, .docx or .txt")
    return f"{extension} files are not supported: {remedy.format(extension)}"


def converter_for(name: str, settings: Conversion) -> str:
    """The converter's part of the cache key: it changes only when the output for this kind of file would."""
    kind = kind_of(name)
    if kind is None:
        return "unsupported"
    variant = f"-{settings.pdf}{'-ocr' if settings.ocr else ''}" if kind == "pdf" else ""
    return f"{kind}{variant}/{_KINDS[kind][0]}"


def extension_for(content_type: str) -> str | None:
    """The extension, with its dot, under which a fetched file is converted."""
    return _EXTENSIONS.get(content_type.partition(";")[0].strip().lower())


def too_large_reason(size: int, settings: Conversion) -> str | None:
    if size <= settings.max_file_mb * MEGABYTE:
        return None
    return (
        f"the file is {size / MEGABYTE:,.1f} MB, over the limit of {settings.max_file_mb:,} MB: "
        "split it, or raise conversion.max_file_mb"
    )

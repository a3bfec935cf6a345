"""The registry of file formats. Listings consult it for every file, so it imports nothing heavy."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from typing import TYPE_CHECKING

from kh_core.base.patterns import Patterns

if TYPE_CHECKING:
    from kh_core.catalog.conversion import Conversion
    from kh_core.convert.result import Draft

MEGABYTE = 1024 * 1024
# In bytes. The dearest step is to follow a text that was moved and edited at once, at 25 bytes a character.
_MEMORY_PER_CHARACTER, _MEMORY_PER_LINE, _MEMORY_PER_HEADING = 30, 100, 1500
OWN = "python"
"""How the kind starts of a file that the user's function converts. The file's name follows."""


@dataclass(frozen=True)
class Format:
    kind: str
    version: int
    """Raise it when the output changes: files of this format are then converted again."""
    extensions: str
    """Separated by spaces, with the usual one first."""
    media_types: str
    reader: str
    """`MODULE:FUNCTION`, imported on first use. It takes `arguments`, then the file's bytes and the settings."""
    arguments: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """The settings that change its output."""
    is_text: bool = False
    """It has no signature, so the name is taken on trust."""
    is_light: bool = False
    """It is safe to read in the calling process."""
    is_slow: bool = False
    """A file may take seconds, so it is converted after the others."""
    is_container: bool = False
    """It holds other files, so its output changes with that of any format."""

    def read(self, data: bytes, settings: Conversion) -> Draft:
        module, _, function = self.reader.partition(":")
        draft: Draft = getattr(import_module(module, "kh_core.convert.formats"), function)(
            *self.arguments, data, settings
        )
        return draft

    def cache_key(self, settings: Conversion) -> str:
        """The converter's part of a conversion's cache key, which changes only when the output would."""
        chosen = [f"{name}={value}" for name in self.settings if (value := getattr(settings, name)) is not None]
        if self.is_container:
            keys = [f"{e.kind}/{e.version}" if e.is_container else e.cache_key(settings) for e in _ALL]
            keys += [f"{extension} {settings.code_of(extension)}" for extension in sorted(settings.converters)]
            limits = (settings.as_text, settings.max_depth, settings.max_file_mb, settings.max_pages)
            chosen.append(f"members={sha256(repr((keys, limits)).encode()).hexdigest()[:12]}")
        return " ".join([f"{self.kind}/{self.version}", *chosen])


class _OwnFormat(Format):
    def cache_key(self, settings: Conversion) -> str:
        """The function is told the file's name, and may write that into the text."""
        name = sha256(self.arguments[0].encode(errors="replace")).hexdigest()[:16]
        return f"{OWN}/{self.version} code={settings.code_of(self.extensions)} name={name}"


def own_format(name: str) -> Format:
    """The format of a file of this name, which a function of the user's reads."""
    return _OwnFormat(f"{OWN}/{name}", 1, extension_of(name), "", ".own:read_own", (name,))


_text = partial(Format, settings=("encoding",), is_text=True)
_container = partial(Format, is_container=True)


def _office(kind: str, version: int, extensions: str, media_types: str, *settings: str) -> Format:
    return Format(kind, version, extensions, media_types, ".office:read_office", (kind,), settings)


_MARKDOWN = ".md .markdown .mdown .mkd .mdx"
_OCR = ("ocr", "ocr_model")
_PICTURES = ".png .jpg .jpeg .tif .tiff .webp"
_PICTURE_TYPES = "image/png image/jpeg image/tiff image/webp"
_OOXML = "application/vnd.openxmlformats-officedocument"
_ODF = "application/vnd.oasis.opendocument"
_ALL = (
    _text("markdown", 2, _MARKDOWN, "text/markdown text/x-markdown", ".text:read_markdown", is_light=True),
    _text("text", 2, ".txt .text .rst", "text/plain", ".text:read_text", is_light=True),
    _text("code", 1, "", "", ".text:read_code", is_light=True),
    _text("html", 3, ".html .htm .xhtml", "text/html application/xhtml+xml", ".html.reader:read_html"),
    _text("csv", 3, ".csv .tsv", "text/csv application/csv text/tab-separated-values", ".delimited:read_csv"),
    _text("asciidoc", 2, ".adoc .asciidoc", "text/asciidoc", ".asciidoc:read_asciidoc"),
    _text("notebook", 2, ".ipynb", "application/x-ipynb+json", ".notebook:read_notebook"),
    _text("subtitles", 2, ".vtt .srt", "text/vtt application/x-subrip", ".subtitles:read_subtitles"),
    _text("calendar", 2, ".ics", "text/calendar application/ics", ".icalendar:read_calendar"),
    Format("pdf", 3, ".pdf", "application/pdf application/x-pdf", ".pdf:read_pdf", settings=("pdf", *_OCR)),
    Format("picture", 2, _PICTURES, _PICTURE_TYPES, ".picture:read_picture", settings=_OCR, is_slow=True),
    _office("docx", 3, ".docx .docm .dotx", f"{_OOXML}.wordprocessingml.document", "office"),
    _office("pptx", 3, ".pptx .pptm .ppsx .potx", f"{_OOXML}.presentationml.presentation", "office"),
    _office("xlsx", 3, ".xlsx .xlsm .xltx", f"{_OOXML}.spreadsheetml.sheet", "office"),
    _office("doc", 2, ".doc .dot", "application/msword"),
    _office("ppt", 2, ".ppt .pps", "application/vnd.ms-powerpoint"),
    _office("xls", 2, ".xls .xlt", "application/vnd.ms-excel"),
    _office("rtf", 2, ".rtf", "application/rtf text/rtf"),
    _office("odt", 2, ".odt", f"{_ODF}.text"),
    _office("odp", 2, ".odp", f"{_ODF}.presentation"),
    _office("ods", 3, ".ods", f"{_ODF}.spreadsheet"),
    Format("epub", 2, ".epub", "application/epub+zip", ".epub:read_epub"),
    Format("flat_xml", 1, ".fodt .fods .fodp", "", ".office.flat_xml:read_flat_xml", is_text=True),
    _text("mhtml", 1, ".mhtml .mht", "application/x-mimearchive", ".mail.web_archive:read_mhtml"),
    _container("eml", 3, ".eml", "message/rfc822", ".mail.messages:read_eml", is_text=True),
    _container("msg", 3, ".msg", "application/vnd.ms-outlook", ".mail.outlook:read_msg"),
    _container("mbox", 2, ".mbox", "application/mbox", ".mail.messages:read_mbox", is_text=True, is_slow=True),
    _container("zip", 2, ".zip", "application/zip application/x-zip-compressed", ".zip_archive:read_zip", is_slow=True),
)
FORMATS = {entry.kind: entry for entry in _ALL}
_BY_EXTENSION = {extension: entry for entry in _ALL for extension in entry.extensions.split()}
_BY_MEDIA_TYPE = {media_type: entry for entry in _ALL for media_type in entry.media_types.split()}

_REMEDIES = {
    extension: remedy
    for extensions, remedy in {
        ".pages .wpd": "save {} as .docx",
        ".xlsb .numbers": "save {} as .xlsx",
        ".key": "save {} as .pptx",
        ".7z .rar .tar .gz .tgz .bz2 .xz": "unpack the {} archive into the folder",
        ".gif .bmp .heic": "if it is a scan, save {} as .png",
        ".p7m": "save a decrypted copy of the {} file",
        ".pst .ost": "export the messages in {} as .mbox or .eml",
    }.items()
    for extension in extensions.split()
}


def extension_of(name: str) -> str:
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return dot + ending.strip().lower() if dot else ""


def kind_of(name: str) -> str | None:
    """The kind of file that the name's extension claims."""
    entry = _BY_EXTENSION.get(extension_of(name))
    return entry.kind if entry else None


def format_for(name: str, settings: Conversion) -> Format | None:
    """The format that a file of this name is taken for. `as_text` leaves Markdown, text and binary formats alone."""
    if (extension := extension_of(name)) in settings.converters:
        return own_format(name.rpartition("/")[2])
    entry = _BY_EXTENSION.get(extension)
    may_be_code = entry is None or (entry.is_text and not entry.is_light)
    if settings.as_text and may_be_code and _patterns(*settings.as_text).match(name):
        return FORMATS["code"]
    return entry


@cache
def _patterns(*written: str) -> Patterns:
    return Patterns(written, "conversion.as_text")


def unsupported_reason(name: str) -> str:
    """What to do with a file that has no format. It is empty for one that has."""
    extension = extension_of(name)
    if extension in _BY_EXTENSION:
        return ""
    if not extension:
        return "the file has no extension: add one such as .txt or .pdf, or name the file in as_text"
    remedy = _REMEDIES.get(
        extension, "if it is plain text or code, add *{} to as_text; otherwise save it as .pdf or .docx"
    )
    return f"{extension} files are not supported: {remedy.format(extension)}"


def converter_for(name: str, settings: Conversion) -> str:
    entry = format_for(name, settings)
    return entry.cache_key(settings) if entry else "unsupported"


def is_slow(converter: str) -> bool:
    """Whether files with this cache key are best converted last."""
    entry = FORMATS.get(converter.partition("/")[0])
    return entry is not None and entry.is_slow


def extension_for(content_type: str) -> str | None:
    """The extension, with its dot, under which a fetched file is converted."""
    entry = _BY_MEDIA_TYPE.get(content_type.partition(";")[0].strip().lower())
    return entry.extensions.split()[0] if entry else None


def file_limit(settings: Conversion) -> tuple[int, str]:
    """The most megabytes, and the setting that says so. A file is held twice while it passes to a worker."""
    return min((settings.max_file_mb, "max_file_mb"), (settings.memory_mb // 2, "memory_mb"))


def too_large_reason(size: int, settings: Conversion) -> str | None:
    limit, setting = file_limit(settings)
    if size <= limit * MEGABYTE:
        return None
    return (
        f"the file is {size / MEGABYTE:,.1f} MB, over the limit of {limit:,} MB: "
        f"split it, or raise conversion.{setting}"
    )


def too_long_reason(text: bytes | str, settings: Conversion) -> str | None:
    """A text is stored, compared and split in the calling process, which has no cap, so its need is told beforehand."""
    if isinstance(text, bytes):
        lines, headings = text.count(b"\n"), text.count(b"\n#")
    else:
        lines, headings = text.count("\n"), text.count("\n#")
    needed = (len(text) * _MEMORY_PER_CHARACTER + lines * _MEMORY_PER_LINE + headings * _MEMORY_PER_HEADING) // MEGABYTE
    if needed <= settings.memory_mb:
        return None
    return (
        f"its {len(text) / MEGABYTE:,.1f} MB of text would take about {needed:,} MB of memory to index, over the limit "
        f"of {settings.memory_mb:,} MB: split it, or raise conversion.memory_mb"
    )

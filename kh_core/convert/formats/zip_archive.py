"""ZIP archives."""

import io
import re
import struct
import zipfile
from functools import partial

from kh_core.base.decoding import decode, encoding_of
from kh_core.base.errors import DocumentError
from kh_core.base.file_names import hidden_reason
from kh_core.catalog.conversion import Conversion
from kh_core.convert.result import Draft, Enclosed
from kh_core.convert.signatures import LOCKED

_IS_LOCKED, _NAME_IS_UTF8 = 0x1, 0x800
_UNICODE_NAME = 0x7075  # an extra field, which WinRAR and Info-ZIP write
_DOS = "cp850"


def read_zip(data: bytes, settings: Conversion) -> Draft:
    archive = zipfile.ZipFile(io.BytesIO(data))
    draft, hidden, entries = Draft([], "zip"), 0, archive.infolist()
    # In order of name, so that the same files are the same text whichever program packed them.
    for path, entry in sorted(zip(_paths(entries, settings), entries, strict=True), key=lambda pair: pair[0]):
        if path.endswith("/"):
            continue
        if any(hidden_reason(name) for name in path.split("/") if name not in (".", "..")):
            hidden += 1
        else:
            draft.enclosed.append(Enclosed(path, entry.file_size, partial(_unpack, archive, entry)))
    if hidden:
        draft.left_out.append(f"hidden, system and temporary files ({hidden}) are not read")
    return draft


def _paths(entries: list[zipfile.ZipInfo], settings: Conversion) -> list[str]:
    """A name that is not marked as UTF-8 may be that all the same, or in the code page of the packer's machine."""
    written = [_written_name(entry) for entry in entries]
    unknown = b" ".join(name for name in written if name.decode(errors="ignore").encode() != name)
    encoding = _encoding(unknown, settings) if unknown else None
    return [decode(name, encoding).replace("\\", "/").removeprefix("./") for name in written]


def _written_name(entry: zipfile.ZipInfo) -> bytes:
    extra = entry.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_NAME and size > 5:
            return extra[9 : 4 + size]
        extra = extra[4 + size :]
    return entry.orig_filename.encode("utf-8" if entry.flag_bits & _NAME_IS_UTF8 else "cp437")


def _encoding(names: bytes, settings: Conversion) -> str:
    """Western Windows packs names in DOS's code page, which the detector lacks. There they are Latin words."""
    words = "".join(word for word in re.findall(r"[^\0-@\[-`{-\x7f]+", names.decode(_DOS)) if not word.isascii())
    detected, accents = encoding_of(names), sum(not letter.isascii() for letter in words)
    is_latin = words.isalpha() and (accents < 0.45 * len(words) or detected == "windows-1252")
    is_windows_latin = min(byte for byte in names if byte > 127) >= 0xC0 and detected == "windows-1252"
    return _DOS if is_latin and not is_windows_latin else settings.encoding or detected


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & _IS_LOCKED:
        raise DocumentError(LOCKED)
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size)  # with no size, zipfile inflates all there is, whatever was declared
    except NotImplementedError:
        raise DocumentError("it is packed by a method that is not supported: pack it again with Deflate") from None

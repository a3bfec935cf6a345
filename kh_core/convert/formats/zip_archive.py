"""ZIP archives."""

import io
import zipfile
from functools import partial

from kh_core.base.decoding import decode
from kh_core.base.errors import DocumentError
from kh_core.base.file_names import hidden_reason
from kh_core.catalog.conversion import Conversion
from kh_core.convert.result import Draft, Enclosed
from kh_core.convert.signatures import LOCKED

_IS_LOCKED, _NAME_IS_UTF8 = 0x1, 0x800


def read_zip(data: bytes, settings: Conversion) -> Draft:
    archive = zipfile.ZipFile(io.BytesIO(data))
    draft, hidden = Draft([], "zip"), 0
    # In order of name, so that the same files are the same text whichever program packed them.
    for path, entry in sorted(((_path(entry), entry) for entry in archive.infolist()), key=lambda pair: pair[0]):
        if path.endswith("/"):
            continue
        if any(hidden_reason(name) for name in path.split("/") if name not in (".", "..")):
            hidden += 1
        else:
            draft.enclosed.append(Enclosed(path, entry.file_size, partial(_unpack, archive, entry)))
    if hidden:
        draft.left_out.append(f"hidden, system and temporary files ({hidden}) are not read")
    return draft


def _path(entry: zipfile.ZipInfo) -> str:
    """macOS and many other packers write UTF-8 without saying so, and some on Windows write backslashes."""
    name = entry.filename if entry.flag_bits & _NAME_IS_UTF8 else decode(entry.orig_filename.encode("cp437"), "cp437")
    return name.replace("\\", "/").removeprefix("./")


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & _IS_LOCKED:
        raise DocumentError(LOCKED)
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size)  # with no size, zipfile inflates all there is, whatever was declared
    except NotImplementedError:
        raise DocumentError("it is packed by a method that is not supported: pack it again with Deflate") from None

"""The container of a .doc, .ppt or .xls file, opened so that its streams can be read and changed."""

import io
from contextlib import suppress

import olefile

from kh_core.convert.metadata import chosen_title, parse_date
from kh_core.convert.result import Draft

# The numbers of properties in the summary stream.
_CODE_PAGE, _TITLE, _CREATED, _SAVED = 1, 2, 12, 13


class CompoundFile:
    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)
        self._storage = olefile.OleFileIO(self._file, write_mode=True)

    def has(self, stream: str) -> bool:
        return bool(self._storage.exists(stream))

    def read(self, stream: str) -> bytearray:
        return bytearray(self._storage.openstream(stream).read())

    def write(self, stream: str, content: bytearray) -> None:
        """A stream can be changed, but must keep its length."""
        self._storage.write_stream(stream, bytes(content))

    def saved(self) -> bytes:
        return self._file.getvalue()

    def count_storages(self, parent: str = "", prefix: str = "") -> int:
        """Each embedded file has a storage of its own."""
        paths = self._storage.listdir(streams=False, storages=True)
        return sum("/".join(path[:-1]) == parent and path[-1].startswith(prefix) for path in paths)

    def with_properties(self, draft: Draft) -> Draft:
        with suppress(OSError, LookupError, ValueError):  # A missing or broken property is no reason to lose the text.
            properties = self._storage.getproperties("\x05SummaryInformation", convert_time=True)
            moments = (properties.get(number) for number in (_SAVED, _CREATED))
            draft.date = next((parse_date(moment) for moment in moments if moment and moment.year > 1601), None)
            title = properties.get(_TITLE)
            if isinstance(title, bytes):
                title = title.decode(code_page(properties.get(_CODE_PAGE, 1252) & 0xFFFF), "replace")
            draft.title = chosen_title(title)
        return draft


def code_page(number: int) -> str:
    """Python's name for one of Windows' code pages."""
    return {1200: "utf-16-le", 10000: "mac-roman"}.get(number, f"cp{number}")

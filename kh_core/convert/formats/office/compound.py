"""The container of a .doc, .ppt or .xls file, opened so that its streams can be read and changed."""

import io
import struct
from contextlib import suppress

import olefile

from kh_core.base.decoding import code_page
from kh_core.base.errors import DocumentError
from kh_core.convert.metadata import chosen_title, parse_date
from kh_core.convert.result import Draft

# The numbers of properties in the summary stream.
_CODE_PAGE, _TITLE, _CREATED, _SAVED = 1, 2, 12, 13
_READ_BY_ANYDOC = (
    *("WordDocument", "0Table", "1Table", "Data"),
    *("PowerPoint Document", "Current User", "Pictures"),
    *("Workbook", "Book"),
)
# From Microsoft's [MS-CFB].
_SECTOR, _LINKS, _MOST_TABLES = 4096, 1024, 109
_TABLE, _END, _FREE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
_STREAM, _ROOT = 2, 5


class CompoundFile:
    def __init__(self, data: bytes) -> None:
        self._storage = olefile.OleFileIO(io.BytesIO(data))
        self._changed: dict[str, bytes] = {}

    def has(self, stream: str) -> bool:
        return bool(self._storage.exists(stream))

    def read(self, stream: str) -> bytearray:
        return bytearray(self._storage.openstream(stream).read())

    def write(self, stream: str, content: bytearray) -> None:
        self._changed[stream] = bytes(content)

    def saved(self) -> bytes:
        """What anydoc needs, in a new container: it refuses the loose ones that many exporters write."""
        names = filter(self.has, _READ_BY_ANYDOC)
        return _packed({name: self._changed.get(name) or bytes(self.read(name)) for name in names})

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


def _packed(streams: dict[str, bytes]) -> bytes:
    """A compound file of version 4. Each stream fills whole sectors, so none needs the table of small ones."""
    chain: list[int] = []

    def place(content: bytes) -> tuple[int, bytes]:
        first, sectors = len(chain), max(1, -(-len(content) // _SECTOR))
        chain.extend([*range(first + 1, first + sectors), _END])
        return first, content.ljust(sectors * _SECTOR, b"\0")

    entries, contents = [_entry("Root Entry", _ROOT, _FREE, 1, _END, 0)], []
    for number, name in enumerate(sorted(streams, key=lambda name: (len(name), name.upper())), 1):
        first, content = place(streams[name])
        following = number + 1 if number < len(streams) else _FREE
        entries.append(_entry(name, _STREAM, following, _FREE, first, max(len(streams[name]), _SECTOR)))
        contents.append(content)
    entries += [_entry("", 0, _FREE, _FREE, 0, 0)] * (_SECTOR // len(entries[0]) - len(entries))
    directory, listing = place(b"".join(entries))
    tables = range(len(chain), len(chain) + len(chain) // (_LINKS - 1) + 1)
    if len(tables) > _MOST_TABLES:
        raise DocumentError("the file is too large to read: save it again in the current format")
    chain += [_TABLE] * len(tables)
    chain += [_FREE] * (-len(chain) % _LINKS)
    header = struct.pack(
        f"<8s16x5H6x9I{_MOST_TABLES}I",
        *(olefile.MAGIC, 0x3E, 4, 0xFFFE, 12, 6),
        *(1, len(tables), directory, 0, _SECTOR, _END, 0, _END, 0),
        *(*tables, *[_FREE] * (_MOST_TABLES - len(tables))),
    )
    return b"".join([header.ljust(_SECTOR, b"\0"), *contents, listing, struct.pack(f"<{len(chain)}I", *chain)])


def _entry(name: str, kind: int, sibling: int, child: int, first: int, size: int) -> bytes:
    written = name.encode("utf-16-le")
    length, colour = (len(written) + 2, 1) if name else (0, 0)
    return struct.pack("<64sHBB3I36xIQ", written, length, kind, colour, _FREE, sibling, child, first, size)

"""Outlook's .msg files, as Microsoft's [MS-OXMSG] lays them out."""

import io
import re
import struct
from typing import Any

import olefile

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.mail.mapi import NAMED, Item, as_message
from kh_core.convert.formats.mail.messages import message_draft
from kh_core.convert.result import Draft

# The sizes of the header before a table of properties.
_TOP_HEADER, _ATTACHED_HEADER, _PART_HEADER = 32, 24, 8
_TABLE, _ATTACHED_MESSAGE = "__properties_version1.0", "__substg1.0_3701000D"
_NAMES = "__nameid_version1.0/__substg1.0_00030102"
_VALUE = re.compile(r"__substg1\.0_([0-9A-F]{4})([0-9A-F]{4})", re.IGNORECASE)
_FIXED_TYPES = (0x03, 0x40)  # integers and times
_FIRST_NAMED_TAG = 0x8000


def read_msg(data: bytes, settings: Conversion) -> Draft:
    left_out: list[str] = []
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        item = _Reader(file).item([], file.root, _TOP_HEADER)
    draft = message_draft(as_message(item, left_out, settings.encoding), "msg", settings)
    draft.left_out += left_out
    return draft


class _Reader:
    def __init__(self, file: olefile.OleFileIO) -> None:
        self._file = file
        names = file.openstream(_NAMES).read() if file.exists(_NAMES) else b""
        self._named = {
            _FIRST_NAMED_TAG + index: NAMED + number
            for number, kind, index in _records("<IHH", names)
            if not kind & 1  # the others are named by a string
        }

    def item(self, path: list[str], storage: Any, header_size: int) -> Item:
        item, tagged = Item(), dict[int, tuple[int, bytes]]()
        for entry in sorted(storage.kids, key=lambda entry: entry.name):
            name, here = entry.name, [*path, entry.name]
            if name == _TABLE:
                table = _records("<HH4x8s", self._file.openstream(here).read()[header_size:])
                tagged |= {tag: (kind, value) for kind, tag, value in table if kind in _FIXED_TYPES}
            elif entry.entry_type == olefile.STGTY_STREAM and (value := _VALUE.fullmatch(name)):
                tagged[int(value[1], 16)] = int(value[2], 16), self._file.openstream(here).read()
            elif name.startswith("__recip_"):
                item.recipients.append(self.item(here, entry, _PART_HEADER))
            elif name.startswith("__attach_"):
                item.attachments.append(self.item(here, entry, _PART_HEADER))
            elif name == _ATTACHED_MESSAGE and self._file.exists([*here, _TABLE]):
                item.inner = self.item(here, entry, _ATTACHED_HEADER)
        item.properties = {self._named.get(tag, tag): value for tag, value in tagged.items()}
        return item


def _records(layout: str, data: bytes) -> list[tuple[Any, ...]]:
    return list(struct.iter_unpack(layout, data[: len(data) - len(data) % struct.calcsize(layout)]))

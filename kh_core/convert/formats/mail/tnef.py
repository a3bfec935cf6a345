"""winmail.dat, in which Outlook packs a message's body and attachments, as Microsoft's [MS-OXTNEF] lays it out."""

import io
from collections.abc import Iterator

from kh_core.base.errors import DocumentError
from kh_core.convert.formats.mail import mapi
from kh_core.convert.formats.mail.mapi import Item

SIGNATURE = b"\x78\x9f\x3e\x22"

_NEW_ATTACHMENT, _PROPERTY_LISTS, _RECIPIENTS = 0x9002, (0x9003, 0x9005), 0x9004
_OF_THE_ATTACHMENT = 2
_BINARY, _OBJECT, _SEVERAL = 0x0102, 0x000D, 0x1000
_AS_PROPERTY = {
    0x8004: (mapi.SUBJECT, mapi.NARROW_TEXT),
    0x800C: (mapi.BODY, mapi.NARROW_TEXT),
    0x800F: (mapi.ATTACHED_DATA, _BINARY),
    0x8010: (mapi.FILE_NAME, mapi.NARROW_TEXT),
    0x9007: (mapi.MESSAGE_CODE_PAGE, 0x0003),
}
_SIZES = (
    dict.fromkeys((0x02, 0x03, 0x04, 0x0A, 0x0B), 4) | dict.fromkeys((0x05, 0x06, 0x07, 0x14, 0x40), 8) | {0x48: 16}
)
_GUID = 16
_SHORTEST_ATTRIBUTE = 11


class _Stream(io.BytesIO):
    def take(self, size: int) -> bytes:
        if len(data := self.read(size)) < size:
            raise DocumentError("it is cut short: ask for the message again")
        return data

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little")

    def counted(self) -> bytes:
        """Bytes that follow their length, and are padded to a multiple of four."""
        data = self.take(self.number())
        self.read(-len(data) % 4)
        return data


def unpack(data: bytes) -> Item:
    item, stream = Item(), _Stream(data)
    stream.take(len(SIGNATURE) + 2)
    while stream.tell() + _SHORTEST_ATTRIBUTE <= len(data):  # mail programs leave a line break at the end
        level, name, _ = stream.number(1), stream.number(2), stream.number(2)
        value, _ = stream.take(stream.number()), stream.read(2)
        if name == _NEW_ATTACHMENT or (level == _OF_THE_ATTACHMENT and not item.attachments):
            item.attachments.append(Item())
        owner = item.attachments[-1] if level == _OF_THE_ATTACHMENT else item
        if name in _PROPERTY_LISTS:
            _add_properties(owner, _Stream(value))
        elif name == _RECIPIENTS:
            rows = _Stream(value)
            item.recipients += (Item(dict(_properties(rows))) for _ in range(rows.number()))
        elif name in _AS_PROPERTY:
            number, kind = _AS_PROPERTY[name]
            owner.properties.setdefault(number, (kind, value))
    return item


def _add_properties(owner: Item, stream: _Stream) -> None:
    owner.properties.update(_properties(stream))
    if owner.properties.get(mapi.ATTACHED_DATA, (0,))[0] == _OBJECT:
        content = owner.data(mapi.ATTACHED_DATA)[_GUID:]
        owner.properties[mapi.ATTACHED_DATA] = _BINARY, content
        owner.inner = unpack(content) if content.startswith(SIGNATURE) else None


def _properties(stream: _Stream) -> Iterator[tuple[int, tuple[int, bytes]]]:
    for _ in range(stream.number()):
        kind, number = stream.number(2), stream.number(2)
        if number >= 0x8000:
            stream.take(_GUID)
            if stream.number():  # it is named by a string
                stream.counted()
            else:
                number = mapi.NAMED + stream.number()
        size = _SIZES.get(kind & ~_SEVERAL)
        count = stream.number() if kind & _SEVERAL or not size else 1
        if values := [stream.take(size) if size else stream.counted() for _ in range(count)]:
            yield number, (kind, values[0])

"""Outlook's items, from a .msg file or a winmail.dat, rebuilt as ordinary messages.

Properties have the numbers of Microsoft's [MS-OXPROPS].
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default
from email.utils import format_datetime

import compressed_rtf

from kh_core.base.decoding import code_page, decode, encoding_of
from kh_core.convert.registry import extension_for

NAMED = 0x10000
"""Added to the number that a named property has in its set, since each file gives it another tag."""
BODY, ATTACHED_DATA, FILE_NAME, MESSAGE_CODE_PAGE = 0x1000, 0x3701, 0x3704, 0x3FFD
SUBJECT = 0x0037
NARROW_TEXT, WIDE_TEXT = 0x1E, 0x1F

_CLASS, _RICH_TEXT, _HTML, _INTERNET_CODE_PAGE = 0x001A, 0x1009, 0x1013, 0x3FDE
_SENDER_NAMES, _SENDER_ADDRESSES, _SENT = (0x0C1A, 0x0042), (0x5D01, 0x0C1F), (0x0039, 0x0E06)
_DISPLAY_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_LONG_FILE_NAME, _MEDIA_TYPE, _CONTENT_ID = 0x3707, 0x370E, 0x3712
_RECIPIENT_FIELDS = {1: "To", 2: "Cc"}
_MEETING: dict[str, tuple[int, ...]] = {
    "Start": (NAMED + 0x820D, 0x0060),
    "End": (NAMED + 0x820E, 0x0061),
    "Repeats": (NAMED + 0x8232,),
    "Location": (NAMED + 0x8208,),
}
_DETAILS: dict[str, dict[str, tuple[int, ...]]] = {
    "ipm.appointment": _MEETING,
    "ipm.schedule.meeting": _MEETING,
    "ipm.task": {"Start": (NAMED + 0x8104,), "Due": (NAMED + 0x8105,), "Owner": (NAMED + 0x811F,)},
    "ipm.contact": {
        "Name": (_DISPLAY_NAME,),
        "Job title": (0x3A17,),
        "Company": (0x3A16,),
        "E-mail": (NAMED + 0x8083,),
        "Telephone": (0x3A08, 0x3A09),
        "Mobile": (0x3A1C,),
        "Address": (0x3A15, NAMED + 0x801B, NAMED + 0x801A),
    },
}
"""What is shown beside the body, by how the item's class starts."""
_WINDOWS_CODE_PAGES = (874, 932, 936, 949, 950, *range(1250, 1259))
_EPOCH, _LAST_YEAR = datetime(1601, 1, 1, tzinfo=UTC), 4000  # Outlook writes "no date" as 1601 or 4501
_POLICY = default.clone(utf8=True, refold_source="none")


@dataclass
class Item:
    """A message, or one of its recipients or attachments."""

    properties: dict[int, tuple[int, bytes]] = field(default_factory=dict)
    """The type and the bytes of each."""
    recipients: list["Item"] = field(default_factory=list)
    attachments: list["Item"] = field(default_factory=list)
    inner: "Item | None" = None
    """The message that an attachment is."""

    def data(self, number: int) -> bytes:
        return self.properties.get(number, (0, b""))[1]

    def integer(self, number: int) -> int:
        return int.from_bytes(self.data(number)[:4], "little")

    def text(self, encoding: str, *numbers: int) -> str:
        """The first of these properties that has any."""
        for number in numbers:
            kind, data = self.properties.get(number, (0, b""))
            if kind == WIDE_TEXT:
                text = data.decode("utf-16-le", "replace")
            else:  # this seven-bit encoding would pass for UTF-8
                text = data.decode("iso2022_jp_ext", "replace") if b"\x1b$B" in data else decode(data, encoding)
            if kind in (NARROW_TEXT, WIDE_TEXT) and (text := text.rstrip("\0")).strip():
                return text
        return ""

    def moment(self, *numbers: int) -> datetime | None:
        for number in numbers:
            with suppress(OverflowError):
                moment = _EPOCH + timedelta(seconds=int.from_bytes(self.data(number), "little") // 10**7)
                if self.properties.get(number, (0,))[0] == 0x40 and _EPOCH.year < moment.year < _LAST_YEAR:
                    return moment
        return None


def as_message(item: Item, left_out: list[str], usual_encoding: str | None) -> EmailMessage:
    message, encoding = EmailMessage(_POLICY), _encoding(item, usual_encoding, MESSAGE_CODE_PAGE, _INTERNET_CODE_PAGE)
    for name, value in _headers(item, encoding):
        message.set_raw(name, " ".join(value.split()))
    message.make_mixed()
    message.set_payload([_details(item, encoding), _body(item, usual_encoding)])
    for attachment in item.attachments:
        _attach(message, attachment, left_out, encoding)
    return message


def _encoding(item: Item, usual: str | None, *numbers: int) -> str:
    """Of the narrow texts. They are in one of Windows' code pages, whatever the message was sent in."""
    if declared := next((page for page in map(item.integer, numbers) if page in _WINDOWS_CODE_PAGES), None):
        return code_page(declared)
    parts = [item, *item.recipients, *item.attachments]
    narrow = b" ".join(data for part in parts for kind, data in part.properties.values() if kind == NARROW_TEXT)
    return usual or encoding_of(narrow)


def _headers(item: Item, encoding: str) -> list[tuple[str, str]]:
    sender = _address(item.text(encoding, *_SENDER_NAMES), item.text(encoding, *_SENDER_ADDRESSES))
    headers = [("Subject", item.text(encoding, SUBJECT)), ("From", sender)]
    for recipient in item.recipients:
        if name := _RECIPIENT_FIELDS.get(recipient.integer(_RECIPIENT_TYPE) or 1):
            address = _address(recipient.text(encoding, _DISPLAY_NAME), recipient.text(encoding, *_ADDRESSES))
            headers.append((name, address))
    if sent := item.moment(*_SENT):
        headers.append(("Date", format_datetime(sent)))
    return headers


def _address(name: str, address: str) -> str:
    """Exchange's own addresses have no @, and mean nothing to a reader."""
    name = name.strip("'")
    if "@" not in address:
        return name
    return address if name in ("", address) else f"{name} <{address}>"


def _details(item: Item, encoding: str) -> EmailMessage:
    """A meeting's time and place, a task's dates, or a contact's card."""
    kind, lines, part = item.text(encoding, _CLASS).lower(), [], EmailMessage(_POLICY)
    for label, numbers in next((shown for start, shown in _DETAILS.items() if kind.startswith(start)), {}).items():
        moment = item.moment(*numbers)
        if value := moment.isoformat() if moment else " ".join(item.text(encoding, *numbers).split()):
            lines.append(f"{label}: {value}")
    part.set_content("\n\n".join(lines))
    return part


def _body(item: Item, usual_encoding: str | None) -> EmailMessage:
    part, encoding = EmailMessage(_POLICY), _encoding(item, usual_encoding, _INTERNET_CODE_PAGE, MESSAGE_CODE_PAGE)
    plain, html = item.text(encoding, BODY), item.text(encoding, _HTML)
    if not html and (sent := item.data(_HTML).rstrip(b"\0")):
        page = item.integer(_INTERNET_CODE_PAGE) or item.integer(MESSAGE_CODE_PAGE)
        part.set_content(plain)
        part.add_alternative(sent, "text", "html", params={"charset": code_page(page)} if page else {})
    elif html:
        part.set_content(plain)
        part.add_alternative(html, subtype="html")
    elif not plain and (packed := item.data(_RICH_TEXT)):
        part.set_content(compressed_rtf.decompress(packed), "text", "rtf")
    else:
        part.set_content(plain)
    return part


def _attach(message: EmailMessage, attachment: Item, left_out: list[str], encoding: str) -> None:
    data, media_type = attachment.data(ATTACHED_DATA), attachment.text(encoding, _MEDIA_TYPE).lower()
    name = " ".join(attachment.text(encoding, _LONG_FILE_NAME, FILE_NAME).split())
    if attachment.inner:
        message.add_attachment(as_message(attachment.inner, left_out, encoding))
    elif data and media_type == "multipart/signed":  # the whole of a signed message, with its body and attachments
        message.set_payload([message_from_bytes(data, policy=default)])
    elif ATTACHED_DATA in attachment.properties:
        is_shown = media_type.startswith("image/") and bool(attachment.text(encoding, _CONTENT_ID))
        message.add_attachment(
            data,
            *(("image", "unknown") if is_shown else ("application", "octet-stream")),
            filename=name or f"attachment{extension_for(media_type) or ''}",
            disposition="inline" if is_shown else "attachment",
            cid="<shown>" if is_shown else None,
        )
    else:
        left_out.append("an attachment that is a link or an embedded object is not read")

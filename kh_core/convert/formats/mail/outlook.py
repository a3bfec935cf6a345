"""Outlook's .msg files, which are rebuilt as ordinary messages and then read as those are."""

import io
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default
from email.utils import format_datetime

import olefile
from oxmsg.attachment import Attachment
from oxmsg.domain import constants
from oxmsg.properties import Properties
from oxmsg.recipient import Recipient
from oxmsg.storage import Storage

from kh_core.base.decoding import decode
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.mail.messages import message_draft
from kh_core.convert.registry import extension_for
from kh_core.convert.result import Draft

# The sizes of the header before a message's properties, and the storage of an attached message, from MS-OXMSG.
_TOP_HEADER, _ATTACHED_HEADER = 32, 24
_ATTACHED_MESSAGE = "__substg1.0_3701000D"
_RECIPIENT_FIELDS = {1: "To", 2: "Cc"}
_POLICY = default.clone(utf8=True, refold_source="none")


def read_msg(data: bytes, settings: Conversion) -> Draft:
    left_out: list[str] = []
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        message = _message(Storage.from_ole(file), _TOP_HEADER, left_out)
    draft = message_draft(message, "msg", settings)
    draft.left_out += left_out
    return draft


def _message(storage: Storage, header_size: int, left_out: list[str]) -> EmailMessage:
    properties, message = Properties(storage, header_size), EmailMessage(_POLICY)
    for name, value in _headers(storage, properties):
        message.set_raw(name, " ".join(value.split()))

    plain, html = _string(properties, constants.PID_BODY), _string(properties, constants.PID_BODY_HTML)
    if encoded := properties.binary_prop_value(constants.PID_HTML):
        html = decode(encoded, properties.body_encoding)
    message.set_content(plain)
    if html:
        message.add_alternative(html, subtype="html")
    elif not plain and properties.binary_prop_value(constants.PID_RTF_COMPRESSED):
        left_out.append("a body that is only in Outlook's rich text is not read: save the message as .eml")

    for attached in storage.iter_attachment_storages():
        _attach(message, attached, left_out)
    return message


def _headers(storage: Storage, properties: Properties) -> list[tuple[str, str]]:
    sender = _address(
        _string(properties, constants.PID_SENDER_NAME, constants.PID_SENT_REPRESENTING_NAME),
        _string(properties, constants.PID_SENDER_SMTP_ADDRESS, constants.PID_SENDER_EMAIL_ADDRESS),
    )
    headers = [("Subject", _string(properties, constants.PID_SUBJECT)), ("From", sender)]
    for recipient in map(Recipient, storage.iter_recipient_storages()):
        if field := _RECIPIENT_FIELDS.get(recipient.properties.int_prop_value(constants.PID_RECIPIENT_TYPE) or 1):
            headers.append((field, _address(recipient.name, recipient.email_address)))
    times = map(properties.date_prop_value, (constants.PID_CLIENT_SUBMIT_TIME, constants.PID_MESSAGE_DELIVERY_TIME))
    if sent := next((time for time in times if time and time.year > 1601), None):  # an unset time reads as 1601
        headers.append(("Date", format_datetime(sent)))
    return headers


def _address(name: str, address: str) -> str:
    """Exchange's own addresses have no @, and mean nothing to a reader."""
    name, address = name.strip("\0'"), address.strip("\0")
    if "@" not in address:
        return name
    return address if name in ("", address) else f"{name} <{address}>"


def _attach(message: EmailMessage, storage: Storage, left_out: list[str]) -> None:
    attachment = Attachment(storage)
    properties = attachment.properties
    inner = next((child for child in storage.storages if child.name == _ATTACHED_MESSAGE), None)
    data, media_type = attachment.file_bytes, _string(properties, constants.PID_ATTACH_MIME_TAG).lower()
    if data and media_type == "multipart/signed":  # the whole of a signed message, with its body and attachments
        message.clear_content()
        message.make_mixed()
        message.attach(message_from_bytes(data, policy=default))
    elif data is not None:
        name = _string(properties, constants.PID_ATTACH_LONG_FILENAME, constants.PID_ATTACH_FILENAME)
        is_shown = media_type.startswith("image/") and bool(_string(properties, constants.PID_ATTACH_CONTENT_ID))
        message.add_attachment(
            data,
            *(("image", "unknown") if is_shown else ("application", "octet-stream")),
            filename=" ".join(name.split()) or f"attachment{extension_for(media_type) or ''}",
            disposition="inline" if is_shown else "attachment",
            cid="<shown>" if is_shown else None,
        )
    elif inner and any(stream.name == "__properties_version1.0" for stream in inner.streams):
        message.add_attachment(_message(inner, _ATTACHED_HEADER, left_out))
    else:
        left_out.append("an attachment that is a link or an embedded object is not read")


def _string(properties: Properties, *names: int) -> str:
    """The first of these properties that has a value."""
    return next(filter(None, map(properties.str_prop_value, names)), "").rstrip("\0")

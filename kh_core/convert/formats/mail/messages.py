"""E-mail: one message, or a mailbox of them."""

import base64
import codecs
import email
import email.policy
import re
from contextlib import suppress
from datetime import datetime
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from functools import lru_cache, partial, reduce
from typing import Any

from w3lib.encoding import resolve_encoding, to_unicode

from kh_core.base.decoding import decode
from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.html.reader import read_html
from kh_core.convert.markdown import normalise
from kh_core.convert.metadata import parse_date
from kh_core.convert.registry import FORMATS, extension_for, extension_of, kind_of
from kh_core.convert.result import Draft, Enclosed

_HEADERS = re.compile(  # from a header that most messages or parts have, to the blank line
    rb"^(?:From[ :\xc2\xa0]|(?:Received|Return-Path|Subject|To|Date|Content-[\w-]+):).*+(?:\n(?!\r?$).*+)*+",
    re.MULTILINE,
)
# In UTF-8 or Windows-1252. Beside other bytes outside ASCII, these may be letters of another encoding.
_NO_BREAK_SPACE = re.compile(rb"(?<![\x80-\xff])(?:\xc2?\xa0)++(?=[!-~])")
_SEPARATOR = re.compile(rb"^From (?:(?=.*\d\d:\d\d).*+|[- \r]*)\n(?=[!-9;-~]+:)", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_PADDED_BREAK = re.compile(r"=[ \t]++(?=\r?\n)")
_LINK_OR_WORD = re.compile(r"(?:https?|mailto):\S+|([^\W_]+)")
_MOST_WORDS_IN_A_STUB = 40
_LARGEST_LOGO = 20_000
_SHOWN_TYPES = ("text/plain", "text/html", "text/rtf")
_ENCRYPTED = "the message is encrypted: save a decrypted copy"

# Python parses a header afresh at every look, which would be most of the work.
_parse_header = lru_cache(256)(email.policy.default.header_fetch_parse)


class _Policy(email.policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        """With a space after its name, Python would not know base64, and would give it undecoded."""
        return _parse_header(name, value.rstrip())


_POLICY = _Policy(refold_source="none")


def parsed(data: bytes) -> Message:
    return email.message_from_bytes(_from_first_header(data), policy=_POLICY)


def read_eml(data: bytes, settings: Conversion) -> Draft:
    return message_draft(parsed(data), "eml", settings)


def read_mbox(data: bytes, settings: Conversion) -> Draft:
    """Python's mailbox module reads only from a path, and no document is written to disk."""
    draft = Draft([], "mbox")
    for number, escaped in enumerate(filter(bytes.strip, _SEPARATOR.split(_from_first_header(data))), 1):
        name = _message_name(BytesHeaderParser(policy=_POLICY).parsebytes(escaped[:100_000]))
        # A blank line parts one message from the next.
        escaped = escaped.removesuffix(b"\r\n" if escaped.endswith(b"\n\r\n") else b"\n" * escaped.endswith(b"\n\n"))
        draft.enclosed.append(Enclosed(name, len(escaped), partial(_ESCAPED_FROM.sub, b"", escaped), number))
    return draft


def message_draft(message: Message, method: str, settings: Conversion) -> Draft:
    subject, date = _header(message, "Subject"), _date(message)
    draft = Draft([], method, subject, date)
    fields = {name: _header(message, name) for name in ("From", "To", "Cc")}
    fields["Date"] = date.isoformat() if date else _header(message, "Date")
    lines = [f"# {subject}" if subject else "", *(f"{name}: {value}" for name, value in fields.items() if value)]
    draft.parts = [(None, block) for block in [*lines, _body(message, draft, settings)]]
    return draft


def _from_first_header(data: bytes) -> bytes:
    """A byte-order mark, a blank line or an old Mac's line ends would hide the headers.

    So would a no-break space where their syntax has a space, as in a message that was copied from a web page.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data).encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    return _HEADERS.sub(lambda headers: _NO_BREAK_SPACE.sub(b" ", headers[0]), data) if b"\xa0" in data else data


def _header(message: Message, name: str) -> str:
    """The header as free text, since the parser of addresses drops what it takes to be malformed."""
    raw = ", ".join(str(value) for key, value in message.raw_items() if key.lower() == name.lower())
    text = decode(raw.encode("utf-8", "surrogateescape"), _charset(message))
    return " ".join(_POLICY.header_fetch_parse("Subject", text).split())


def _date(message: Message) -> datetime | None:
    written = _header(message, "Date")
    with suppress(ValueError, OverflowError):
        return parse_date(parsedate_to_datetime(written))
    return parse_date(written)


def _message_name(message: Message) -> str:
    return f"{_header(message, 'Subject')[:100].replace('/', '-').strip() or 'message'}.eml"


def _body(part: Message, draft: Draft, settings: Conversion) -> str:
    """The text that a mail program shows for the part. Its attachments are added to the draft."""
    media_type = part.get_content_type()
    if media_type == "multipart/encrypted" or part.get_param("smime-type") == "enveloped-data":
        raise DocumentError(_ENCRYPTED)
    if media_type in ("message/rfc822", "message/global"):
        _attach_message(part, draft)
    elif media_type.startswith("message/"):  # a report, such as that of a failed delivery, is groups of fields
        return "\n\n".join(map(str, _children(part)))
    elif part.is_multipart():
        texts = [text for child in _children(part) if (text := _body(child, draft, settings)).strip()]
        if texts and media_type == "multipart/alternative":
            return reduce(_fuller, texts)
        if len(texts) > 1 and any(map(_is_wrapper, _children(part))):  # it may hold the body again
            texts = _without_repeats(texts)
        return "\n\n".join(texts)
    elif _is_wrapper(part):
        return _unwrapped(part, draft, settings)
    elif _is_shown_text(part) and media_type == "text/rtf":
        rich = FORMATS["rtf"].read(_content(part).rstrip(b"\0"), settings)
        draft.left_out += rich.left_out
        return rich.parts[0][1]
    elif _is_shown_text(part):
        text = text_in(part, settings)
        return read_html(text.encode()).parts[0][1] if media_type == "text/html" else as_paragraph(normalise(text))
    elif not media_type.endswith("-signature"):
        _attach_file(part, draft)
    return ""


def _is_wrapper(part: Message) -> bool:
    """Whether it is a winmail.dat, or content that is sealed up with its signature."""
    name = (part.get_filename() or "").lower()
    is_named = name == "winmail.dat" or name.endswith((".tnef", ".p7m"))
    return not part.is_multipart() and (is_named or part.get_content_type().endswith(("ms-tnef", "pkcs7-mime")))


def _unwrapped(part: Message, draft: Draft, settings: Conversion) -> str:
    from asn1crypto.cms import ContentInfo

    from kh_core.convert.formats.mail import mapi, tnef

    data, name = _content(part), part.get_filename() or "smime.p7m"
    is_the_message = name.lower() == "smime.p7m"
    try:
        if data.startswith(tnef.SIGNATURE):
            return _body(mapi.as_message(tnef.unpack(data), draft.left_out, settings.encoding), draft, settings)
        sealed = ContentInfo.load(data)
        is_signed = sealed["content_type"].native == "signed_data"
        content = sealed["content"]["encap_content_info"]["content"].native if is_signed else None
    except (DocumentError, ValueError, TypeError):
        draft.left_out.append(f"{name}: it is damaged, and is not read")
        return ""
    if is_the_message and not is_signed:
        raise DocumentError(_ENCRYPTED)
    if is_the_message:
        return _body(parsed(content or b""), draft, settings)
    _attach(draft, name[:-4] if content else name, "", content or data)
    return ""


def _without_repeats(texts: list[str]) -> list[str]:
    """Leaves out each text whose words a later one has too."""
    words = list(map(_words, texts))
    return [text for at, text in enumerate(texts) if not any(words[at] <= later for later in words[at + 1 :])]


def _words(text: str) -> set[str]:
    return set(_LINK_OR_WORD.findall(text.lower())) - {""}


def _children(part: Message) -> list[Message]:
    return [child for child in part.get_payload() if isinstance(child, Message)]


def _content(part: Message) -> bytes:
    if part.get("Content-Transfer-Encoding", "").lower() == "quoted-printable":
        # Mail servers may pad lines, which hides a soft line break from Python.
        part.set_payload(_PADDED_BREAK.sub("=", part._payload))  # type: ignore[attr-defined]
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _is_shown_text(part: Message) -> bool:
    """A multipart whose boundary is wrong has no parts, and is shown as it is."""
    is_text = part.get_content_type() in _SHOWN_TYPES or part.get_content_maintype() == "multipart"
    return is_text and not part.get_filename() and part.get_content_disposition() != "attachment"


def _charset(part: Message) -> str | None:
    label = part.get_content_charset("us-ascii")
    return None if label == "us-ascii" else resolve_encoding(label)


def text_in(part: Message, settings: Conversion) -> str:
    content, charset = _content(part), _charset(part)
    # Seven-bit encodings, such as ISO-2022-JP, would pass for UTF-8.
    text = (
        to_unicode(content, charset)
        if charset and content.isascii()
        else decode(content, charset or settings.encoding, is_html=not charset and part.get_content_subtype() == "html")
    )
    if str(part.get_param("format")).lower() == "flowed":  # a line that ends in a space goes on in the next
        text = re.sub(r"(?<!\n--) \r?\n(?![>\r\n])", "" if part.get_param("delsp") == "yes" else " ", text)
    return text


def _fuller(plainer: str, richer: str) -> str:
    """Chooses between two forms of a message. Either may be a stub, such as "view this in your browser"."""
    plain_words, rich_words = _words(plainer), _words(richer)
    if rich_words <= plain_words:
        return plainer
    only_plain = len(plain_words - rich_words)
    is_more_than_a_stub = only_plain > min(_MOST_WORDS_IN_A_STUB, 2 * len(rich_words))
    return f"{richer.rstrip()}\n\n{plainer}" if is_more_than_a_stub else richer


def _attach_message(part: Message, draft: Draft) -> None:
    for message in _children(part):
        data = message.as_bytes()
        if part.get("Content-Transfer-Encoding", "").lower() == "base64":  # forbidden, yet Outlook does it
            data = base64.b64decode(data)
        _attach(draft, part.get_filename() or _message_name(message), "message/rfc822", data)


def _attach_file(part: Message, draft: Draft) -> None:
    data = _content(part)
    is_shown_picture = part.get_content_maintype() == "image" and part.get_content_disposition() != "attachment"
    if is_shown_picture and part["Content-ID"] and len(data) <= _LARGEST_LOGO:
        if (note := "small pictures in the message, such as logos, are not read") not in draft.left_out:
            draft.left_out.append(note)
    else:
        _attach(draft, part.get_filename() or "attachment", part.get_content_type(), data)


def _attach(draft: Draft, name: str, media_type: str, data: bytes) -> None:
    """Where the name does not tell the format, the media type may."""
    is_vague = extension_of(name) and media_type == "text/plain"
    if not kind_of(name) and not is_vague:
        name += extension_for(media_type) or ""
    draft.enclosed.append(Enclosed(name, len(data), lambda: data))

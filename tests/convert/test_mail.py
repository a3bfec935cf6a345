import base64
import email
import email.policy
from datetime import UTC, datetime
from hashlib import sha256

import pytest
from markdown_it import MarkdownIt

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file
from tests.support.documents import compound_file, eml, msg_storage

HEADERS = "# Tender dates\n\nFrom: sales@example.org\n\nTo: bids@example.org\n\nDate: 2024-03-01T11:00:00+00:00\n\n"
TENDER = eml("Tender dates", "The café tender closes on Monday.")


def read(data, kind="eml"):
    return convert_file(kind, data, Conversion())


def places(result):
    return [place for _, place in result.pages]


def parsed(data):
    return email.message_from_bytes(data, policy=email.policy.default)


def test_a_message_gives_its_headers_body_and_attachments():
    result = read(eml("Tender dates", "It closes on Monday.", [("térms.txt", b"No refunds."), ("a.exe", b"MZ")]))
    assert result.markdown == f"{HEADERS}It closes on Monday.\n\n# térms.txt\n\nNo refunds.\n"
    assert (result.title, result.date) == ("Tender dates", datetime(2024, 3, 1, 11, tzinfo=UTC))
    assert places(result) == ["térms.txt"]
    assert result.metadata["left_out"][0].startswith("a.exe: .exe files are not supported")


@pytest.mark.parametrize(
    "data",
    [b"\xef\xbb\xbf" + TENDER, b"\r\n" + TENDER.replace(b"\n", b"\r\n"), TENDER.decode().encode("utf-16")],
    ids=["marked", "windows", "utf-16"],
)
def test_every_way_of_saving_a_message_gives_the_same_result(data):
    assert read(data) == read(TENDER)


@pytest.mark.parametrize("change", [(b"\n", b"\r"), (b"base64\n", b"base64 \n")])
def test_line_ends_do_not_hide_a_mailboxs_attachments(change):
    box = (b"From - Fri Mar  1 11:00:00 2024\n" + eml("Terms", "Enclosed.", [("a.txt", b"No refunds.")]) + b"\n") * 2
    assert read(box.replace(*change), "mbox").markdown == read(box, "mbox").markdown


@pytest.mark.parametrize(
    ("plain", "html", "body"),
    [
        (
            "View this in your browser: https://example.org/a/b/c/d/e",
            "<p>Trains leave hourly</p>",
            "Trains leave hourly",
        ),
        ("", "<p>Trains leave hourly</p>", "Trains leave hourly"),
        ("Trains leave hourly", "<p>Trains leave <b>hourly</b></p>", "Trains leave hourly"),
        ("Trains leave hourly", '<img src="cid:poster">', "Trains leave hourly"),
        ("Trains leave hourly from the quay", "<p>See text</p>", "See text\n\nTrains leave hourly from the quay"),
    ],
)
def test_a_stub_never_stands_for_the_message(plain, html, body):
    assert read(eml("Tender dates", plain, html=html)).markdown == f"{HEADERS}{body}\n"


@pytest.mark.parametrize(
    ("text", "label", "encoding"),
    [
        ("会議は月曜日です", "iso-2022-jp", "iso-2022-jp"),
        ("It’s £5", "iso-8859-1", "cp1252"),
        ("Größe", "us-ascii", "utf-8"),
        ("Größe", "unknown-8bit", "cp1252"),
    ],
)
def test_a_body_is_read_whatever_its_label(text, label, encoding):
    assert read(f"Content-Type: text/plain; charset={label}\n\n{text}".encode(encoding)).markdown == f"{text}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_no_break_space_in_any_header_or_separator_is_a_space(encoding):
    message = TENDER.decode().replace("Tender dates", "Tender\n dates")
    attached = eml("Terms", "See these.", [("terms.txt", b"No refunds.")]).decode()
    lines = "".join(f"From a@example.org Fri Mar  1 11:00:00 2024\n{each}\n" for each in (message, attached)).split(
        "\n"
    )
    expected = read("\n".join(lines).encode(encoding), "mbox").markdown
    assert "# Tender dates.eml" in expected and "No refunds." in expected
    for number, line in enumerate(lines):
        if line.endswith("."):  # a body is read in the encoding that it declares
            continue
        changed = [*lines[:number], line.replace(" ", "\xa0"), *lines[number + 1 :]]
        assert read("\n".join(changed).encode(encoding), "mbox").markdown == expected, line


@pytest.mark.parametrize("encoding", ["cp866", "shift_jis"])
def test_the_byte_of_a_no_break_space_stays_where_it_is_a_letter(encoding):
    text = "To: all\nа да,а" if encoding == "cp866" else "To: all\nあい,あb"
    message = f"Content-Type: text/plain; charset={encoding}\n\n{text}"
    assert read(message.encode(encoding)).markdown == f"{text}\n"


def test_a_plain_body_makes_no_headings():
    assert "<h" not in MarkdownIt().render(read(b"From: Ada\r\n\r\n# of boxes: 3\r\nThanks\r\n-- \r\nAda").markdown)


def test_malformed_headers_are_kept_as_text():
    data = "From: Müller, Eva <eva@>\nSubject: =?utf-8?q?Gr=C3=B6=C3=9Fe?=\n und Preis\nDate: soon\n\nText".encode(
        "cp1252"
    )
    assert read(data).markdown == "# Größe und Preis\n\nFrom: Müller, Eva <eva@>\n\nDate: soon\n\nText\n"


@pytest.mark.parametrize("is_base64", [False, True])
def test_a_forwarded_message_is_a_member_with_the_text_that_it_has_alone(is_base64):
    inner = eml("Tender dates", "Café", [("terms.txt", b"No refunds.")])
    header = b"Subject: Fwd\nContent-Type: message/rfc822\n" + b"Content-Transfer-Encoding: base64\n" * is_base64
    result = read(header + b"\n" + (base64.encodebytes(inner) if is_base64 else inner))
    assert result.members[0].markdown_hash == sha256(read(inner).markdown.encode()).digest()
    assert places(result)[1].endswith(".eml/terms.txt")


def test_an_attachment_with_no_name_is_known_by_its_type_and_a_logo_is_not_read():
    message = parsed(TENDER)
    message.add_related(b"\x89PNG\r\n", "image", "png", cid="<logo>")
    message.add_attachment("Item,Price\nTea,2\n", subtype="csv")
    result = read(message.as_bytes())
    assert places(result) == ["attachment.csv"]
    assert result.metadata["left_out"] == ["small pictures in the message, such as logos, are not read"]


def test_an_invitation_is_read(converter):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "BEGIN:VEVENT", "UID:1", "DTSTART:20240304T090000Z", "SUMMARY:Review"]
    message = parsed(TENDER)
    message.add_alternative(
        "\n".join([*lines, "LOCATION:Boathouse", "END:VEVENT", "END:VCALENDAR"]), subtype="calendar"
    )
    markdown = converter.convert("a.eml", message.as_bytes()).markdown
    assert "closes on Monday" in markdown and "Boathouse" in markdown and "VEVENT" not in markdown


def test_an_encrypted_message_is_refused_as_such():
    with pytest.raises(DocumentError, match="encrypted"):
        read(b"Subject: Pay\nContent-Type: application/pkcs7-mime; smime-type=enveloped-data\n\nMIIB")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_mailbox_is_its_messages(line_end):
    messages = [TENDER, eml("Re: a/b", "From Monday at 09:00\nNote: bring boots", [("map.txt", b"Turn left.")])]
    separator = b"From sales@example.org Fri Mar  1 11:00:00 2024\n"
    box = b"".join(separator + message.replace(b"\nFrom M", b"\n>From M") + b"\n" for message in messages)
    result = read(box.replace(b"\n", line_end), "mbox")
    assert places(result) == ["1 Tender dates.eml", "2 Re: a-b.eml", "2 Re: a-b.eml/map.txt"]
    assert [member.input_hash for member in result.members[:2]] == [
        sha256(message.replace(b"\n", line_end)).digest() for message in messages
    ]


def test_an_outlook_message_is_read_as_the_same_message_in_any_other_form():
    subject, body, html, sender, sent, address, name, content = (
        0x37,
        0x1000,
        0x1013,
        0xC1F,
        0x39,
        0x39FE,
        0x3707,
        0x3701,
    )
    forwarded = msg_storage(24, {subject: "Earlier", body: "Größe"})
    children = {
        "__recip_version1.0_#00000000": msg_storage(8, {address: "bids@example.org"}),
        "__attach_version1.0_#00000000": msg_storage(8, {name: "terms.txt", content: b"No refunds."}),
        "__attach_version1.0_#00000001": msg_storage(8, {}, **{"__substg1.0_3701000D": forwarded}),
    }
    properties = {
        subject: "Tender dates",
        sender: "sales@example.org",
        sent: 133_537_644_000_000_000,
        body: "View this in your browser.",
        html: "<p>The café tender closes on Monday.</p>".encode(),
    }
    result = read(compound_file(msg_storage(32, properties, **children)), "msg")
    attachments = [("terms.txt", b"No refunds."), ("Earlier.eml", "Subject: Earlier\n\nGröße".encode())]
    assert result.markdown == read(eml("Tender dates", "The café tender closes on Monday.", attachments)).markdown


def test_a_signed_outlook_message_gives_its_body_once_and_its_attachments():
    subject, body, media_type, content = 0x37, 0x1000, 0x370E, 0x3701
    signed = b"""Content-Type: multipart/signed; boundary=S\n\n--S\n%b
--S\nContent-Type: application/pkcs7-signature; name=smime.p7s\n\nMIIB\n--S--\n"""
    whole = signed % eml("Terms", "Enclosed.", [("terms.txt", b"No refunds.")])
    attachment = {"__attach_version1.0_#00000000": msg_storage(8, {media_type: "multipart/signed", content: whole})}
    result = read(compound_file(msg_storage(32, {subject: "Terms", body: "Enclosed."}, **attachment)), "msg")
    assert (result.markdown, result.metadata) == ("# Terms\n\nEnclosed.\n\n# terms.txt\n\nNo refunds.\n", {})


def test_deleting_a_mailboxs_first_message_embeds_nothing_and_renumbers_the_rest(hub):
    messages = [
        b"From a@example.org Fri Mar  1 11:00:00 2024\n%b\n" % eml(f"Lot {name}", f"The {name} is sold.")
        for name in ("anvil", "bellows", "crucible")
    ]
    box = hub.write("sales.mbox", b"".join(messages))
    hub.synchronise()
    hub.embedder.embedded.clear()
    box.write_bytes(b"".join(messages[1:]))
    hub.synchronise()
    assert not [text for text in hub.embedder.embedded if "Lot" in text]
    assert [hit["page"] for hit in hub.search("crucible", "--mode", "keyword")] == ["2 Lot crucible.eml"]

"""iCalendar files, as the words that a calendar program would show."""

import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file

MEETING = r"""BEGIN:VCALENDAR
METHOD:REQUEST
X-WR-CALNAME:Harbour board
BEGIN:VTIMEZONE
TZID:GMT Standard Time
BEGIN:STANDARD
DTSTART:16010101T020000
END:STANDARD
END:VTIMEZONE
BEGIN:VEVENT
UID:040000008200E
SUMMARY;LANGUAGE=en-GB:Dredging\, phase 2
DTSTART;TZID=GMT Standard Time:20240304T090000
DURATION:PT1H30M
RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=1MO,-1FR;UNTIL=20241231T000000Z
EXDATE:20240506T090000Z,20240701T090000Z
LOCATION:Boathouse\nQuay Street
ORGANIZER;CN="Clerk, Harbour":MAILTO:clerk@example.org
ATTENDEE;ROLE=OPT-PARTICIPANT;PARTSTAT=ACCEPTED;CN=Pilot:mailto:pilot@example.org
ATTENDEE:mailto:mate@example.org
ATTACH;ENCODING=BASE64;VALUE=BINARY;X-FILENAME=chart.png:AAAA
URL:https://example.org/a%2Cb
DESCRIPTION:Bring the sound
 ings\; all of them.\n\n# 3 is C:\\new
BEGIN:VALARM
DESCRIPTION:REMINDER
TRIGGER;RELATED=START:-PT15M
END:VALARM
END:VEVENT
BEGIN:VTODO
DUE;VALUE=DATE:20240310
PRIORITY:1
END:VTODO
END:VCALENDAR
"""
SHOWN = r"""# Harbour board
Message: invitation
## Dredging, phase 2
Start: 2024-03-04 09:00 (GMT Standard Time)
Duration: 1 hour 30 minutes
Repeats: every 2 months, on the first Monday, the last Friday, until 2024-12-31 00:00 UTC
Except: 2024-05-06 09:00 UTC, 2024-07-01 09:00 UTC
Location: Boathouse, Quay Street
Organiser: Clerk, Harbour <clerk@example.org>
Attendees: Pilot <pilot@example.org> (optional, accepted); mate@example.org
URL: https://example.org/a%2Cb
Attachments: an embedded file (chart.png)
Bring the soundings; all of them.
\# 3 is C:\new
Reminder: 15 minutes before the start
## Task
Due: 2024-03-10 (all day)
Priority: high
"""


def read(data):
    return convert_file("calendar", data, Conversion())


def event(*lines):
    return read(b"\r\n".join([b"BEGIN:VEVENT", *lines, b"END:VEVENT"]))


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_each_field_is_written_in_words(encoding, line_end):
    assert read(MEETING.replace("\n", line_end).encode(encoding)).markdown.replace("\n\n", "\n") == SHOWN


def test_an_event_of_whole_days_ends_on_its_last_day():
    markdown = event(b"DTSTART;VALUE=DATE:20240227", b"DTEND;VALUE=DATE:20240301").markdown
    assert markdown == "## Event\n\nStart: 2024-02-27 (all day)\n\nEnd: 2024-02-29 (all day)\n"


def test_spaces_after_a_value_and_a_reminder_that_does_nothing_are_passed_over():
    alarm = (b"BEGIN:VALARM", b"ACTION:NONE", b"TRIGGER:19760401T005545Z", b"END:VALARM")
    assert event(b"DTEND:20240301  ", *alarm).markdown == "## Event\n\nEnd: 2024-02-29 (all day)\n"


def test_a_fold_inside_a_character_is_undone():
    assert event(b"SUMMARY:Caf\xc3", b" \xa9 rota").markdown == "## Café rota\n"


def test_a_damaged_line_is_listed_and_the_rest_is_read():
    result = event(b"SUMMARY:Review", b"no field at all", b"DTEND:soon")
    assert (result.markdown, result.metadata["left_out"]) == (
        "## Review\n\nEnd: soon\n",
        ["damaged lines (1) are not read"],
    )


def test_a_file_with_no_calendar_is_refused():
    with pytest.raises(DocumentError, match="holds no calendar"):
        read(b"BEGIN:VCARD\nFN:Clerk\nEND:VCARD")

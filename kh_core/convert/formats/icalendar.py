"""Calendars, such as the invitation in an e-mail. Each entry is a heading, its fields in words, and its description."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple

from icalendar import vDuration
from icalendar.parser import Contentline

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.html.reader import fragment_text
from kh_core.convert.formats.text import text_of
from kh_core.convert.result import Draft

_ENTRIES = {"VEVENT": "Event", "VTODO": "Task", "VJOURNAL": "Journal entry", "VFREEBUSY": "Free and busy times"}
_FOLD = r"\r?\n[ \t]"
_MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z?))?")
_DURATION = re.compile(r"[-+]?P(?=.*\d)[\dWDTHMS]+")
_WORDS = {
    "REQUEST": "invitation",
    "CANCEL": "cancellation",
    "REQ-PARTICIPANT": "required",
    "OPT-PARTICIPANT": "optional",
    "NON-PARTICIPANT": "for information",
    "NEEDS-ACTION": "no answer yet",
}
_DAYS = {day[:2].upper(): f"{day}day" for day in ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun")}
_MONTHS = "January February March April May June July August September October November December"
_PERIODS = {"DAILY": "day"}
_RULE_PARTS = {
    "BYDAY": "on {}",
    "BYMONTH": "in {}",
    "BYMONTHDAY": "on day {} of the month",
    "BYYEARDAY": "on day {} of the year",
    "BYWEEKNO": "in week {}",
    "BYHOUR": "at hour {}",
    "BYMINUTE": "at minute {}",
    "BYSECOND": "at second {}",
    "BYSETPOS": "only the {} of those",
    "COUNT": "{} times",
    "UNTIL": "until {}",
}
_PLACES = {"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth", "-1": "last", "-2": "last but one"}


class _Line(NamedTuple):
    name: str
    parameters: Any
    value: str

    def get(self, parameter: str) -> str:
        value = self.parameters.get(parameter, "")
        return value if isinstance(value, str) else ", ".join(value)


@dataclass
class _Component:
    kind: str
    lines: list[_Line] = field(default_factory=list)

    def named(self, *names: str) -> list[_Line]:
        return [line for line in self.lines if line.name in names and line.value]


def read_calendar(data: bytes, settings: Conversion) -> Draft:
    # A long line may be folded in the middle of a character.
    unfolded = data if b"\0" in data else re.sub(_FOLD.encode(), b"", data)  # UTF-16 is unfolded as text.
    components, damaged = _components(text_of(unfolded, settings).lstrip())
    if not any(component.kind in (*_ENTRIES, "VCALENDAR") for component in components):
        raise DocumentError("the file holds no calendar: export it again from its original")
    markdown = "\n\n".join(block for component in components for block in _blocks(component))
    return Draft([(None, markdown)], "icalendar", left_out=[f"damaged lines ({damaged}) are not read"] * bool(damaged))


def _components(text: str) -> tuple[list[_Component], int]:
    """In the order in which they begin, and how many lines are damaged. `Calendar` would refuse the file for one."""
    components: list[_Component] = []
    opened: list[_Component] = []
    damaged = 0
    for written in [line for line in re.split(r"[\r\n]+", re.sub(_FOLD, "", text)) if line.strip()]:
        try:
            name, parameters, value = Contentline(written).parts()  # type: ignore[no-untyped-call]
        except ValueError:
            damaged += 1
            continue
        if name.upper() == "BEGIN":
            components.append(_Component(value.strip().upper()))
            opened.append(components[-1])
        elif name.upper() == "END":
            del opened[-1:]
        elif opened:
            opened[-1].lines.append(_Line(name.upper(), parameters, value.strip()))
    return components, damaged


def _blocks(component: _Component) -> Iterator[str]:
    if component.kind == "VALARM":
        if all(line.value != "NONE" for line in component.named("ACTION")):
            yield from (f"Reminder: {_trigger(line)}" for line in component.named("TRIGGER"))
        return
    if component.kind == "VCALENDAR":
        yield from (f"# {_one_line(line.value)}" for line in component.named("X-WR-CALNAME", "NAME")[:1])
    elif component.kind in _ENTRIES:
        titles = (_one_line(line.value) for line in component.named("SUMMARY"))
        yield f"## {next(titles, _ENTRIES[component.kind])}"
    else:
        return
    for name, (label, say) in _FIELDS.items():
        if said := [_one_line(say(line)) for line in component.named(name) if line.value not in ("PUBLISH", "PUBLIC")]:
            yield f"{label}: {'; '.join(said)}"
    yield from (as_paragraph(line.value) for line in component.named("X-WR-CALDESC", "DESCRIPTION"))
    if not component.named("DESCRIPTION"):
        yield from (fragment_text(line.value) for line in component.named("X-ALT-DESC"))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _text(line: _Line) -> str:
    return ", ".join(filter(str.strip, line.value.splitlines()))


def _list(line: _Line) -> str:
    return line.value.replace(",", ", ")


def _word(code: str) -> str:
    return _WORDS.get(code.upper(), code.lower().replace("-", " "))


def _code(line: _Line) -> str:
    return _word(line.value)


def _times(line: _Line) -> str:
    """Dates, times, lengths of time and periods, with the time zone by the name that the file gives it."""
    text = _MOMENT.sub(_moment, _list(line).replace("/P", " for P").replace("/", " to "))
    notes = (line.get("TZID"), _word(line.get("FBTYPE")), "and later ones" * bool(line.get("RANGE")))
    return _noted(_DURATION.sub(lambda found: _length(found[0]), text), *notes, "all day" * line.value.isdigit())


def _end(line: _Line) -> str:
    """An entry of whole days is stored as ending on the day after its last."""
    try:
        last = date.fromisoformat(line.value) - timedelta(days=1)
    except (ValueError, OverflowError):
        return _times(line)
    return f"{last} (all day)"


def _moment(found: re.Match[str]) -> str:
    year, month, day, hour, minute, second, is_utc = found.groups()
    time = f" {hour}:{minute}{'' if second == '00' else f':{second}'}{is_utc and ' UTC'}" if hour else ""
    return f"{year}-{month}-{day}{time}"


def _length(written: str) -> str:
    try:
        length = abs(vDuration.from_ical(written))  # type: ignore[no-untyped-call]
    except ValueError:
        return written
    minutes, seconds = divmod(length.seconds, 60)
    counts = {"day": length.days, "hour": minutes // 60, "minute": minutes % 60, "second": seconds}
    return " ".join(f"{count} {unit}{'s' * (count > 1)}" for unit, count in counts.items() if count) or "0 minutes"


def _trigger(line: _Line) -> str:
    if not _DURATION.fullmatch(line.value):
        return _times(line)
    side = "before" if line.value.startswith("-") else "after"
    return f"{_length(line.value)} {side} the {line.get('RELATED').lower() or 'start'}"


def _rule(line: _Line) -> str:
    parts = {name: value for name, _, value in (part.partition("=") for part in line.value.upper().split(";"))}
    frequency, interval = parts.get("FREQ", ""), parts.get("INTERVAL", "1")
    period = _PERIODS.get(frequency, frequency.lower().removesuffix("ly"))
    said = [f"every {period}" if interval == "1" else f"every {interval} {period}s"]
    for name, form in _RULE_PARTS.items():
        if name in parts:
            said.append(form.format(", ".join(_in_rule(name, value) for value in parts[name].split(","))))
    return ", ".join(said)


def _in_rule(part: str, value: str) -> str:
    if part == "BYDAY":
        place, day = value[:-2].lstrip("+"), _DAYS.get(value[-2:], value[-2:])
        return f"the {_PLACES.get(place, place)} {day}" if place else day
    if part == "BYMONTH":
        return {str(number): name for number, name in enumerate(_MONTHS.split(), 1)}.get(value, value)
    return _PLACES.get(value, value) if part == "BYSETPOS" else _MOMENT.sub(_moment, value)


def _person(line: _Line) -> str:
    name, address = line.get("CN"), re.sub(r"(?i)^mailto:", "", line.value)
    details = (_word(line.get(each)) for each in ("CUTYPE", "ROLE", "PARTSTAT") if line.get(each) != "INDIVIDUAL")
    return _noted(f"{name} <{address}>" if name not in ("", address) else address, *details)


def _link(line: _Line) -> str:
    names = [line.get(name) for name in line.parameters if name.endswith(("FILENAME", "LABEL", "FMTTYPE"))]
    is_embedded = line.get("ENCODING").upper() == "BASE64"
    return _noted("an embedded file" if is_embedded else line.value, *names)


def _priority(line: _Line) -> str:
    return {"0": "none", "5": "medium"}.get(line.value) or ("high" if line.value < "5" else "low")


def _noted(text: str, *notes: str) -> str:
    return f"{text} ({', '.join(filter(None, notes))})" if any(notes) else text


_FIELDS: dict[str, tuple[str, Callable[[_Line], str]]] = {
    "METHOD": ("Message", _code),
    "DTSTART": ("Start", _times),
    "DTEND": ("End", _end),
    "DURATION": ("Duration", _times),
    "DUE": ("Due", _times),
    "RRULE": ("Repeats", _rule),
    "EXDATE": ("Except", _times),
    "RDATE": ("Also on", _times),
    "RECURRENCE-ID": ("In place of", _times),
    "FREEBUSY": ("Periods", _times),
    "COMPLETED": ("Completed", _times),
    "PERCENT-COMPLETE": ("Per cent done", _text),
    "LOCATION": ("Location", _text),
    "ORGANIZER": ("Organiser", _person),
    "ATTENDEE": ("Attendees", _person),
    "STATUS": ("Status", lambda line: line.value.lower().replace("-", " ")),
    "CLASS": ("Visibility", _code),
    "PRIORITY": ("Priority", _priority),
    "CATEGORIES": ("Categories", _list),
    "RESOURCES": ("Resources", _list),
    "URL": ("URL", _link),
    **dict.fromkeys(("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL"), ("Conference", _link)),
    "CONTACT": ("Contact", _text),
    "COMMENT": ("Comment", _text),
    "ATTACH": ("Attachments", _link),
}

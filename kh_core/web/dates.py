"""Dates as feeds and pages write them."""

from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from email.utils import parsedate_to_datetime


def unless_unset(date: datetime) -> datetime | None:
    """Site generators write their language's zero, or its last date, for a page that has none."""
    return None if date.year in (MINYEAR, MAXYEAR) or date.timestamp() == 0 else date


def parse_date(text: str | None) -> datetime | None:
    """An ISO 8601 or e-mail date, taken to be in UTC unless it names a zone."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            date = parse((text or "").strip())
            return unless_unset(date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC))
    return None

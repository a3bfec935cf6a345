"""Dates as JSON feeds and pages write them."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def parse_date(text: str | None) -> datetime | None:
    """An ISO 8601 or e-mail date, taken to be in UTC unless it names a zone."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            date = parse((text or "").strip())
            return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    return None

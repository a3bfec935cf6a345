"""Times as people read and write them."""

import re
from datetime import datetime, timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def written(time: datetime | None) -> str:
    """To the minute, with its zone, since the reader may be in another."""
    return f"{time:%Y-%m-%d %H:%M %Z}" if time else "never"


def duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([smhdw])", str(value).strip())
    if not match:
        raise ValueError("write a number and a unit, such as 30s, 15m, 2h or 7d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def duration_or_off(value: object) -> timedelta | None:
    return None if value is False or value == "off" else duration(value) or None

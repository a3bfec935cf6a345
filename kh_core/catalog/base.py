"""What every part of the catalog shares: strict keys, names and durations."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, StringConstraints

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", str(value).strip())
    if not match:
        raise ValueError("write a number and a unit, such as 30s, 15m, 2h or 7d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


Duration = Annotated[
    timedelta, BeforeValidator(_duration), PlainSerializer(lambda span: f"{span.total_seconds():.3f}s", when_used="json")
]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$")]
Workspace = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

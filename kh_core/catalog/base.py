"""What every part of the catalog shares: strict keys, names and durations."""

import re
from datetime import time, timedelta
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StringConstraints,
    model_validator,
)

from kh_core.base.times import duration
from kh_core.base.urls import is_web_url

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"
NAME_RULE = "a name is up to 63 letters, digits, dots, dashes and underscores, and starts with a letter or digit"


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, value: object) -> object:
        """Commenting out everything under a key leaves it null."""
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None or key not in cls.model_fields}
        return {} if value is None else value


def _web_url(value: str) -> str:
    if not is_web_url(value):
        raise ValueError("write a whole URL that starts with http:// or https://")
    return value


def names_a_function(reference: str) -> str:
    if ":" not in reference or not all(name.isidentifier() for name in reference.replace(":", ".", 1).split(".")):
        raise ValueError("write MODULE:NAME, such as ours:tickets for the function tickets in ours.py")
    return reference


def _retention(value: object) -> timedelta | str:
    try:
        return "forever" if value == "forever" else duration(value)
    except ValueError:
        raise ValueError("write a number and a unit, such as 30d, or forever") from None


def _time_of_day(value: object) -> time:
    match = re.fullmatch(r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)(?::00)?", str(value))
    if not match:
        raise ValueError("write hours and minutes on the 24-hour clock, such as 22:00")
    return time(int(match[1]) % 24, int(match[2]))


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Duration = Annotated[
    timedelta,
    BeforeValidator(duration),
    PlainSerializer(lambda span: f"{span.total_seconds():.3f}s", when_used="json"),
]
Retention = Annotated[Duration | Literal["forever"], BeforeValidator(_retention)]
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Workspace = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value)
WebUrl = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_web_url)]
FunctionName = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(names_a_function)]
NotBlank = Annotated[str, StringConstraints(min_length=1)]

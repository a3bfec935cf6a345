"""A source's `review` setting: who owns its documents, and how often they are due."""

import re
import unicodedata
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, TypeAdapter, field_validator

from kh_core.base.keys import lies_under
from kh_core.catalog.base import Duration, Settings

_YEAR = timedelta(days=365)
_LONGEST = 100 * _YEAR


def plain_path(written: str) -> str:
    """A path as keys have it. A URL keeps its own slashes."""
    return unicodedata.normalize("NFC", re.sub(r"^\.(/|$)", "", written.replace("\\", "/")).strip("/"))


def _no_pattern(path: str) -> str:
    if "*" in path or not plain_path(path):
        raise ValueError("write the path of a folder or a file within the source, such as policies/hr, with no *")
    return path


class Rule(Settings):
    every: Duration | Literal["never"] | None = None
    owner: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] | None = None

    @field_validator("every", mode="plain")
    @classmethod
    def _interval(cls, value: object) -> timedelta | Literal["never"]:
        if value == "never":
            return "never"
        if found := re.fullmatch(r"(\d{1,3}) ?(y|mo)", str(value)):
            span = int(found[1]) * _YEAR / (1 if found[2] == "y" else 12)
        else:
            try:
                span = TypeAdapter(Duration).validate_python(value)
            except ValueError:
                raise ValueError("write a number and a unit, such as 90d, 6mo or 1y, or else never") from None
        if span > _LONGEST:
            raise ValueError("write at most 100y, or else never")
        return span


class Review(Rule):
    paths: dict[Annotated[str, AfterValidator(_no_pattern)], Rule] = Field(default_factory=dict)

    def rules(self) -> dict[str, dict[str, str | None]]:
        """Each path's rule as SQL reads it, with what it leaves out taken from the paths above it."""
        given = {"": self} | {plain_path(path): rule for path, rule in self.paths.items()}
        rules = {}
        for path in given:
            above = [given[outer] for outer in sorted(given, reverse=True) if lies_under(path, outer)]
            every = next((rule.every for rule in above if rule.every is not None), None)
            rules[path] = {
                "every": f"{every.total_seconds():f} seconds" if isinstance(every, timedelta) else None,
                "owner": next((rule.owner for rule in above if rule.owner), None),
            }
        return rules


ReviewSetting = Annotated[
    Review | None, BeforeValidator(lambda value: {} if value is True else None if value is False else value)
]
"""`review: true` goes by front matter alone."""

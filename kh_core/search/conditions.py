"""Conditions on metadata as a person types them, on the command line or in the inspector."""

import json
import re
from collections.abc import Iterable

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)")


def parse(given: Iterable[str]) -> dict[str, object]:
    """Joins each FIELD=VALUE or JSON object into one `where`, or raises a ValueError that says what is wrong."""
    conditions: dict[str, object] = {}
    for written in given:
        field, equals, value = (part.strip() for part in written.partition("="))
        if field.startswith("{"):
            try:
                more = json.loads(written)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"that is not JSON ({error}).") from None
        elif field and equals and field[-1] not in "<>!":
            # As a number, 3.1 would equal version 3.10, and 7 the code 007. A database may hold 7 as 7.0.
            more = {field: {"in": [value, f"{value}.0"]} if _WHOLE_NUMBER.fullmatch(value) else value}
        else:
            raise ValueError('write FIELD=VALUE, or JSON such as \'{"version": {"gte": 3}}\'.')
        if repeated := conditions.keys() & more.keys():
            raise ValueError(f'{min(repeated)} is given twice. For either of two values, use {{"in": [...]}}.')
        conditions |= more
    return conditions

"""Conditions on metadata as a person types them, on the command line or in the inspector."""

import json
import re
from collections.abc import Iterable

# Only what reads back as it was typed is a number, so that version=3.10 and code=007 stay text.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,14}[1-9])?")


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
            more = {field: json.loads(value) if _NUMBER.fullmatch(value) else value}
        else:
            raise ValueError('write FIELD=VALUE, or JSON such as \'{"version": {"gte": 3}}\'.')
        if repeated := conditions.keys() & more.keys():
            raise ValueError(f'{min(repeated)} is given twice. For either of two values, use {{"in": [...]}}.')
        conditions |= more
    return conditions

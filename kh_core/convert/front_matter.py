"""The YAML or TOML block at the top of a Markdown file."""

import re
import tomllib
from typing import Any

import yaml

from kh_core.catalog.syntax import AsTypedLoader
from kh_core.convert.metadata import json_safe

_CLOSED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1-*|\.\.\.)[ \t]*(?:\n|\Z)")
_OPENING = re.compile(r"\s*---[ \t]*\n((?:[\w-]+:.*(?:\n|\Z)(?:(?:[ \t]++\S|- ).*\n)*)+)")
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=][ \t]*(.*)", re.MULTILINE)
_PROSE = re.compile(r"\n\n(?![\w-]+[ \t]*[:=]|[\s-]|\Z)|\n\w[^:=\n]*\n")
_MOST_ALIASES = 10  # each can at most double the size
_DEEPEST = 30


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the body. A broken block still leaves the body, and gives the fields that can be made out."""
    if closed := _CLOSED.match(text):
        block, body = closed[2], text[closed.end() :]
        if (fields := _parse(block, is_toml=closed[1] == "+++")) is not None:
            return fields, body
        if _FIELD.match(block.lstrip()) and not _PROSE.search(block):
            return _salvage(block), body
    if opening := _OPENING.match(text):
        return _parse(opening[1]) or _salvage(opening[1]), text[opening.end() :]
    return {}, text


def _parse(block: str, is_toml: bool = False) -> dict[str, Any] | None:
    if not block.strip():
        return {}
    try:
        if is_toml:
            fields = tomllib.loads(block)
        elif _is_bomb(block):
            return None
        else:
            fields = yaml.load(block, AsTypedLoader)
        return dict(json_safe(fields)) if isinstance(fields, dict) else None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError):  # a bad tag raises any of them
        return None


def _is_bomb(block: str) -> bool:
    """Aliases multiply when they are expanded, and deep nesting overflows the C loader's stack."""
    if "*" not in block and len(block) < 500:
        return False
    aliases = depth = 0
    for event in yaml.parse(block, yaml.CSafeLoader):
        aliases += isinstance(event, yaml.AliasEvent)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if aliases > _MOST_ALIASES or depth > _DEEPEST:
            return True
    return False


def _salvage(block: str) -> dict[str, Any]:
    return {key: text for key, value in _FIELD.findall(block) if (text := value.strip(" \t\"'"))}

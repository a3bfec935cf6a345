"""YAML as people mean it: `22:00`, `no` and `007` are text, and a key is given once."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import yaml

from kh_core.base.errors import UsageError

_TAG = "tag:yaml.org,2002:"
_UNQUOTED_PATTERN = re.compile(rb"^ *(?:include|exclude|forms|as_text):[ \t]+#[^\s#].*$(?!\s*[-\[#])", re.MULTILINE)
"""A pattern such as #recycle/, which YAML would take for a comment, leaving the setting empty."""


class AsTypedLoader(yaml.CSafeLoader):
    """Only numbers that read back exactly as typed are numbers, so a name or a token is never altered."""


AsTypedLoader.yaml_implicit_resolvers = {
    first: [
        (_TAG + tag, re.compile(f"(?:{pattern})$"))
        for tag, pattern in {
            "null": "~|null|Null|NULL|",
            "bool": "true|True|TRUE|false|False|FALSE",
            "int": "0|-?[1-9][0-9]{0,17}",
            "float": r"(0|[1-9][0-9]{0,8})\.(0|[0-9]{0,3}[1-9])",
            "merge": "<<",
        }.items()
    ]
    for first in ["", *"~nNtTfF<-0123456789"]
}


class _Loader(AsTypedLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            where = f"kh.yaml, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f"{where}: a key must be a plain name; put quotes round a value that has braces.")
            if key.value in seen:
                which = "this key" if re.search("[./ ]", key.value) else f"'{shown(key.value)}'"  # it may be a path
                raise UsageError(f"{where}: {which} is given twice; remove or rename one.")
            seen.add(key.value)
        self.flatten_mapping(node)
        # Deep, so that an anchor which contains itself is refused.
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}


def shown(key: object) -> str:
    """A key up to its first odd character: `token:abc`, typed without the space, is one key with a secret in it."""
    return re.split(r"[:=/@]", str(key))[0][:64]


def load(content: bytes) -> Any:
    if unquoted := _UNQUOTED_PATTERN.search(content):
        line = content.count(b"\n", 0, unquoted.start())
        raise UsageError(
            f"kh.yaml, line {line + 1}: put quotes round a pattern that starts with #, or it is a comment."
        )
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if isinstance(error, yaml.constructor.ConstructorError):
            problem = "a tag or anchor cannot be used here; put quotes round the value"
        elif b"\t" in b"".join(content.splitlines()[line : line + 1]):
            problem = "YAML does not allow a tab here; indent with spaces"
        else:
            problem = f"{error.problem}; check the indentation, and put quotes round a value that has * : {{ or ["
        raise UsageError(f"kh.yaml, line {line + 1}: {problem}.") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position)
        raise UsageError(f"kh.yaml, line {line + 1}: a character cannot be read; save the file as UTF-8.") from None


def line_of(content: bytes, location: Sequence[str | int]) -> int:
    """The line of the deepest part of `location` that the file has."""
    node, line = yaml.compose(content, _Loader), 0
    for step in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1

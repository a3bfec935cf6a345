"""Finding and reading kh.yaml. Pydantic loads only when a catalog is parsed."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kh_core.base.errors import UsageError
from kh_core.catalog.syntax import load

if TYPE_CHECKING:
    from kh_core.catalog.model import Catalog

FILE_NAME = "kh.yaml"
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_ESCAPE_OR_VARIABLE = re.compile(r"\$\$\{|" + VARIABLE.pattern)

Raw = dict[str, Any]
"""The catalog as written, with `${NAME}` unexpanded."""


def typed_path(text: str) -> Path:
    """With `~` expanded. Path.expanduser raises on a name that only starts with one, such as Word's ~$report.docx."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def find_home(start: Path | None = None) -> Path | None:
    if home := os.environ.get("KH_HOME"):
        return typed_path(home).resolve()
    start = (start or Path.cwd()).resolve()
    return next((folder for folder in (start, *start.parents) if (folder / FILE_NAME).is_file()), None)


_load_if_changed = lru_cache(1)(load)  # each step of each run reads the file again


def read_raw(path: Path) -> Raw:
    try:
        raw = _load_if_changed(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}); check KH_HOME, or run `kh ingest FOLDER`.") from None
    if not isinstance(raw, dict):
        problem = "the file is empty" if raw is None else "the file does not hold keys and values"
        raise UsageError(f"kh.yaml, line 1: {problem}; it needs at least `datasets:`.")
    return copy_of(raw)


def expand(value: Any, location: tuple[str | int, ...] = (), path: Path | None = None) -> Any:
    """A copy of `value` with each `${NAME}` read from the environment. `$${` stands for a literal `${`."""
    if isinstance(value, dict):
        return {key: expand(item, (*location, key), path) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, (*location, index), path) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return value
    try:
        return _ESCAPE_OR_VARIABLE.sub(lambda match: os.environ[match[1]] if match[1] else "${", value)
    except KeyError as missing:
        from kh_core.catalog.problems import problem_at

        raise problem_at(location, f"set the environment variable {missing.args[0]}", path) from None


def parse(raw: Raw, path: Path | None = None) -> "Catalog":
    from pydantic import ValidationError

    from kh_core.catalog.model import Catalog

    try:
        return Catalog.model_validate(expand(raw, path=path))
    except ValidationError as error:
        from kh_core.catalog.problems import first_problem

        raise first_problem(error.errors(), raw, path) from None


def refuse_mistakes(raw: Raw, path: Path) -> None:
    """For a command that uses part of the file: all of it must be right, but its variables need not be set."""
    from pydantic import ValidationError

    from kh_core.catalog.model import Catalog
    from kh_core.catalog.problems import first_problem

    try:
        Catalog.model_validate(raw | {"datasets": raw.get("datasets") or {}})
    except ValidationError as error:
        if mistakes := [found for found in error.errors() if not VARIABLE.search(str(found["input"]))]:
            raise first_problem(mistakes, raw, path) from None


def servers_mode(raw: Raw) -> Literal["embedded", "managed"]:
    """For readers, who have none of the variables that the rest of the file uses."""
    match expand(raw.get("servers"), ("servers",)):
        case None | "embedded":
            return "embedded"
        case "managed":
            return "managed"
    raise UsageError("kh.yaml (servers): this should be 'embedded' or 'managed'.")


def sources_of(raw: Raw, dataset: str) -> dict[str, Raw]:
    """A dataset's sources as written; empty if the dataset is blank or absent."""
    return ((raw.get("datasets") or {}).get(dataset) or {}).get("sources") or {}


def as_list(value: Any) -> list[str]:
    """A key that takes one value or several, as a list."""
    return [] if value is None else [str(item) for item in (value if isinstance(value, list) else [value])]


def copy_of(raw: Raw) -> Raw:
    """A deep copy in which, unlike `deepcopy`'s, the uses of a YAML anchor share nothing."""

    def copy(value: Any) -> Any:
        if isinstance(value, dict):
            return copy_of(value)
        return [copy(item) for item in value] if isinstance(value, list) else value

    return {key: copy(value) for key, value in raw.items()}

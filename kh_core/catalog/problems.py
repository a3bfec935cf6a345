"""Validation errors as one sentence that says where, and repeats no value."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel

from kh_core.base.errors import UsageError
from kh_core.catalog.base import NAME_RULE
from kh_core.catalog.model import Catalog
from kh_core.catalog.sources import KINDS
from kh_core.catalog.syntax import line_of, shown

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Location = Sequence[str | int]


def problem_at(location: Location, problem: str, path: Path | None) -> UsageError:
    line = f", line {line_of(path.read_bytes(), location)}" if path and path.is_file() else ""
    # The sentence reaches Dagster and alerts, and a key under a source's `review.paths` may name a document.
    names = ["PATH" if tuple(location[4:at]) == ("review", "paths") else shown(key) for at, key in enumerate(location)]
    keys = f" ({'.'.join(names)})" if names else ""
    return UsageError(f"kh.yaml{line}{keys}: {problem}{'' if problem.endswith('?') else '.'}")


def first_problem(errors: "list[ErrorDetails]", raw: dict[str, Any], path: Path | None) -> UsageError:
    # A misspelt key also shows as a missing one, and the spelling is the cause.
    found = min(errors, key=lambda each: each["type"] != "extra_forbidden")
    location, value = _as_written(found["loc"], raw), found["input"]
    match found["type"]:
        case _ if any(isinstance(text, str) and ":\xa0" in text for text in (value, *location)):
            problem = "a colon is followed by a non-breaking space; type an ordinary one"
        case "extra_forbidden":
            problem = _unknown(location[-1], _valid_keys(found["loc"][:-1]))
        case "source_kind" if isinstance(value, dict) and (typo := _misspelt_kind(value)):
            location, problem = [*location, typo], _unknown(typo, list(KINDS))
        case "missing":
            problem = f"add the key '{found['loc'][-1]}', with a value"
        case "string_pattern_mismatch":
            problem = NAME_RULE
        case "model_type" | "dict_type":
            problem = "write keys and values here"
        case _:
            message = found["msg"].removeprefix("Value error, ").replace("Input should", "this should")
            problem = message[0].lower() + message[1:]
    return problem_at(location, problem, path)


def _unknown(key: str | int, valid: Sequence[str]) -> str:
    if key in KINDS and "enabled" in valid:
        return f"a source has only one of {', '.join(KINDS)}; give '{key}' a source of its own"
    nearest = get_close_matches(shown(key).lower(), valid, n=1, cutoff=0)[0]
    return f"unknown key '{shown(key)}'; the nearest valid key is '{nearest}'"


def _misspelt_kind(source: dict[str, Any]) -> str | None:
    return next((key for key in source if get_close_matches(key.lower(), KINDS)), None)


def _as_written(location: Location, value: Any) -> Location:
    """Drops the steps that pydantic adds for the members of a union."""
    if len(location) > 4 and location[2] == "sources":
        location = [*location[:4], *location[5:]]
    steps = []
    for step in location:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            steps.append(step)
            value = value[step] if isinstance(value, dict) else value[int(step)]
    return steps


def _models(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models(argument)]


def _valid_keys(location: Location) -> list[str]:
    models: list[type[BaseModel]] = [Catalog]
    steps = iter(location)
    for step in steps:
        if len(models) > 1:
            models = [model for model in models if getattr(model, "kind", None) == step]
        elif isinstance(step, str):
            models = _models(models[0].model_fields[step].annotation)
            if step in ("datasets", "sources", "paths", "interests", "about"):
                next(steps)  # a name of the user's choosing
    return list(models[0].model_fields)

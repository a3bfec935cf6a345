"""The sources whose documents come from a database or a program."""

from typing import Any, Literal

from pydantic import Field

from kh_core.catalog.base import FunctionName, NotBlank
from kh_core.catalog.sources.base import BaseSource, Strings
from kh_core.catalog.web import Lend


class DatabaseSource(BaseSource):
    kind = "database"
    reader = "rows.database:DatabaseReader"
    database: NotBlank = Field(repr=False)
    query: NotBlank
    metadata: Strings = Field(default_factory=list)
    """The columns that become fields of a row's metadata."""
    link: str | None = None


class PythonSource(BaseSource):
    kind = "python"
    reader = "pushed.python:PythonReader"
    python: FunctionName
    options: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The function's keyword arguments."""
    link: str | None = None


class PushSource(BaseSource):
    kind = "push"
    reader = "pushed.push:PushReader"
    push: Literal[True]
    max_document_mb: float = Field(default=50, gt=0, le=500)
    lend: Lend = Field(default_factory=Lend)
    link: str | None = None

"""How a dataset's files become Markdown."""

import codecs
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from kh_core.base.user_code import fingerprint
from kh_core.catalog.base import Duration, FunctionName, OneOrMore, Settings, WebUrl


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)  # Unlike a look-up, this refuses codecs that are not for text.
    except LookupError:
        raise ValueError(f"{name} is not a known encoding: write one such as windows-1252 or shift_jis") from None
    return codecs.lookup(name).name


def _extension(written: str) -> str:
    if not (match := re.fullmatch(r"(?:\*?\.)?([^\s./*]+)", written.strip())):
        raise ValueError("write the last extension of the files' names, such as .dita")
    return f".{match[1].lower()}"


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class DoclingServe(Settings):
    url: WebUrl
    api_key: str | None = Field(None, repr=False)


class Conversion(Settings):
    pdf: Literal["fast", "docling", "docling-serve"] = "fast"
    docling_serve: DoclingServe | None = None
    office: Literal["fast", "docling"] = "fast"
    ocr: bool = True
    ocr_model: str | None = None
    """The file of a recognition model, for a script that the packaged one cannot read."""
    encoding: Encoding | None = None
    """Of text that is neither UTF-8 nor marked as UTF-16. A source's own replaces it."""
    as_text: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    """Patterns of files to read as plain text or code. A source's own are added."""
    converters: dict[Annotated[str, AfterValidator(_extension)], FunctionName] = Field(default_factory=dict)
    timeout: Duration = Field("30m", validate_default=True)
    memory_mb: int = Field(4096, ge=128)
    workers: int | None = Field(None, ge=1)
    max_file_mb: int = Field(500, ge=1)
    max_unpacked_mb: int = Field(2000, ge=1)
    max_pages: int = Field(10_000, ge=1)
    max_members: int = Field(20_000, ge=1)
    max_depth: int = Field(5, ge=1)
    _home: Path = PrivateAttr(default=Path())
    _fingerprints: dict[str, str] = PrivateAttr(default_factory=dict)

    def at(self, home: Path) -> Self:
        """These settings for one piece of work, with the folder that the user's converters are looked for in."""
        settings = self.model_copy()
        settings._home, settings._fingerprints = home, {}
        return settings

    @property
    def home(self) -> Path:
        return self._home

    def code_of(self, extension: str) -> str:
        """The fingerprint of the user's converter for an extension."""
        if extension not in self._fingerprints:
            self._fingerprints[extension] = fingerprint([self.converters[extension]], self._home)
        return self._fingerprints[extension]

    @model_validator(mode="after")
    def _service_is_named(self) -> Self:
        if self.pdf == "docling-serve" and self.docling_serve is None:
            raise ValueError("pdf: docling-serve needs docling_serve: {url: ...}")
        return self

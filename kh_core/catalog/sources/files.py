"""The sources that are trees of files."""

from datetime import timedelta

from pydantic import Field

from kh_core.catalog.base import Duration, NotBlank, Settings
from kh_core.catalog.conversion import Encoding
from kh_core.catalog.sources.base import BaseSource, Strings, Workspaces


class Mapping(Settings):
    path_prefix: str
    workspace_ids: Workspaces


class FileSettings(Settings):
    """Which files of a tree count, and as what."""

    include: Strings = Field(default_factory=list)
    exclude: Strings = Field(default_factory=list)
    mappings: list[Mapping] | None = None
    encoding: Encoding | None = None
    as_text: Strings = Field(default_factory=list)
    forms: Strings = Field(default_factory=list)
    link: str | None = None


class FolderSource(FileSettings, BaseSource):
    kind = "folder"
    reader = "files.folder:open_folder"
    folder: NotBlank = Field(repr=False)
    every: Duration = timedelta(seconds=15)


class GitSource(FileSettings, BaseSource):
    kind = "git"
    reader = "files.git.reader:GitReader"
    git: NotBlank = Field(repr=False)
    ref: NotBlank = "HEAD"
    every: Duration = timedelta(minutes=1)

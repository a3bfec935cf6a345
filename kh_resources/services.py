"""Conversion, embedding and page extraction. The catalog says what they do; their config, how hard they work."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import Field

from kh_core.catalog.base import Settings
from kh_core.catalog.conversion import Conversion
from kh_core.catalog.recipe import Embedding
from kh_core.catalog.web import PullMDService
from kh_core.hub.hub import Services
from kh_resources.connected import Connected

if TYPE_CHECKING:
    from kh_core.convert.converter import Converter
    from kh_core.embed.model import Model
    from kh_core.web.pages.pullmd import PullMDClient

_DEFAULTS = Services()
_Settings = TypeVar("_Settings", bound=Settings)


def _changed(settings: _Settings, **changes: object) -> _Settings:
    return settings.model_copy(update={name: value for name, value in changes.items() if value is not None})


class Docling(Connected):
    """Converts files to Markdown in capped child processes, or through docling-serve, as the catalog says."""

    workers: int | None = Field(default=None, ge=1, description="In place of the catalog's `conversion.workers`.")

    def converter(self, settings: Conversion) -> "Converter":
        return _DEFAULTS.converter(_changed(settings, workers=self.workers))


class Embedder(Connected):
    """Embeds text with a recipe's model: a local ONNX one, or an OpenAI-compatible endpoint."""

    batch_size: int | None = Field(default=None, ge=1, le=2048, description="In place of the recipe's.")
    concurrency: int | None = Field(default=None, ge=1, le=64, description="In place of the recipe's.")

    def model(self, settings: Embedding, home: Path) -> "Model":
        return _DEFAULTS.model(_changed(settings, batch_size=self.batch_size, concurrency=self.concurrency), home)


class PullMD(Connected):
    """Turns web pages into Markdown through a PullMD service, where the catalog names one."""

    patience_seconds: float | None = Field(default=None, ge=0, description="In place of `web.pullmd.patience`.")

    def client(self, settings: PullMDService) -> "PullMDClient":
        patience = None if self.patience_seconds is None else timedelta(seconds=self.patience_seconds)
        return _DEFAULTS.pullmd(_changed(settings, patience=patience))

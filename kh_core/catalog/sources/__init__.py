"""The registry of the kinds of source. Each is known by the one key that says where its documents are."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import Discriminator, Tag

from kh_core.catalog.sources import files, rows, services, web  # noqa: F401 - importing a kind registers it
from kh_core.catalog.sources.base import BaseSource

KINDS = {source.kind: source for source in BaseSource.__subclasses__()}


def _kind(value: object) -> str | None:
    if isinstance(value, dict):
        return next((kind for kind in KINDS if kind in value), None)
    return getattr(value, "kind", None)


if TYPE_CHECKING:
    Source = BaseSource
else:
    Source = Annotated[
        reduce(or_, (Annotated[source, Tag(kind)] for kind, source in KINDS.items())),
        Discriminator(
            _kind, custom_error_type="source_kind", custom_error_message=f"a source needs one of {', '.join(KINDS)}"
        ),
    ]

"""The registry of the kinds of source. Each is known by the one key that says where its documents are."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import Discriminator, GetPydanticSchema, Tag
from pydantic_core import core_schema

from kh_core.catalog.sources import files, rows, services, web  # noqa: F401 - importing a kind registers it
from kh_core.catalog.sources.base import BaseSource

KINDS = {source.kind: source for source in BaseSource.__subclasses__()}


def _kind(value: object) -> str | None:
    if isinstance(value, dict):
        return next((kind for kind in KINDS if kind in value), None)
    return getattr(value, "kind", None)


def _on_first_use(source: type[BaseSource]) -> GetPydanticSchema:
    """Leaves a kind's validator unbuilt until a catalog names it. To build them all takes a tenth of a small sync."""
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(source.model_validate))


if TYPE_CHECKING:
    Source = BaseSource
else:
    Source = Annotated[
        reduce(or_, (Annotated[source, _on_first_use(source), Tag(kind)] for kind, source in KINDS.items())),
        Discriminator(
            _kind, custom_error_type="source_kind", custom_error_message=f"a source needs one of {', '.join(KINDS)}"
        ),
    ]

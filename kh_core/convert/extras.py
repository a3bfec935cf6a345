"""Docling is an extra, which only the converters that a catalog chooses by name need."""

from collections.abc import Iterator
from contextlib import contextmanager

from kh_core.base.errors import DocumentError
from kh_core.base.extras import needs_extra


@contextmanager
def needing_docling(setting: str, extra: str = "docling") -> Iterator[None]:
    """For the imports of such a converter. The file is tried again, so that installing the extra is enough."""
    try:
        yield
    except ModuleNotFoundError:
        raise DocumentError(needs_extra(setting, extra), transient=True) from None

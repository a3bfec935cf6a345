import pytest

from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter


@pytest.fixture(scope="session")
def converter():
    """One worker, shared, so that Docling is imported once."""
    with Converter(Conversion(workers=1)) as shared:
        yield shared

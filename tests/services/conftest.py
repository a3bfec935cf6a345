import pytest

from tests.support.services.company import Company


@pytest.fixture
def company(hub, library, sources):
    return lambda server: Company(hub, library, sources, server)

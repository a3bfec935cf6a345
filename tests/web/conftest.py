from contextlib import ExitStack

import pytest

from kh_core.catalog.web import Web
from kh_core.web.fetch.fetcher import Fetcher


@pytest.fixture
def open_fetcher():
    """Makes fetchers that know only the names that the test gives them, so that no real resolver is asked."""
    with ExitStack() as stack:

        def make(names=None, **settings):
            def resolver(host):
                if host not in (names or {}):
                    raise OSError("unknown name")
                return names[host]() if callable(names[host]) else names[host]

            web = Web(**{"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0} | settings)
            return stack.enter_context(Fetcher(web, resolver))

        yield make


@pytest.fixture
def fetcher(open_fetcher):
    return open_fetcher()

"""Calling idempotent work again after a dropped connection."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import psycopg
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

P = ParamSpec("P")
T = TypeVar("T")

PAUSES = (0.1, 0.5, 2.0, 5.0)
# Connection failures, transactions rolled back by the server, and shutdowns. A cancellation (57014) is meant,
# and a full disk or a value past a limit would only fail again.
PASSING_STATES = ("08", "40", "57P")


def retrying(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a function so that it is called again after a passing failure of the database.

    It must be idempotent, and open its own connections.
    """
    return retry(
        retry=retry_if_exception(is_passing),
        wait=wait_chain(*map(wait_fixed, PAUSES)),
        stop=stop_after_attempt(len(PAUSES) + 1),
        reraise=True,
    )(function)


def is_passing(error: BaseException) -> bool:
    return isinstance(error, psycopg.OperationalError) and (
        not error.sqlstate or error.sqlstate.startswith(PASSING_STATES)
    )

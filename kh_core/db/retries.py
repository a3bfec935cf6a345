"""Calling idempotent work again after a dropped connection."""

import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import psycopg

P = ParamSpec("P")
T = TypeVar("T")

PAUSES = (0.1, 0.5, 2.0, 5.0)
# Connection failures, transactions rolled back by the server, and shutdowns. A cancellation (57014) is meant,
# and a full disk or a value past a limit would only fail again.
PASSING_STATES = ("08", "40", "57P")


def retrying(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap an idempotent function that opens its own connections."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        for pause in PAUSES:
            try:
                return function(*args, **kwargs)
            except psycopg.OperationalError as error:
                if error.sqlstate and not error.sqlstate.startswith(PASSING_STATES):
                    raise
            time.sleep(pause)
        return function(*args, **kwargs)

    return call

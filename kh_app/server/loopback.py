"""Listening on this machine alone, and keeping out web pages that point a name of their own at it."""

import re
import socket

from starlette.datastructures import Headers

from kh_core.base.errors import UsageError

_LOOPBACK = r"(localhost|127(\.\d{1,3}){3}|\[::1\])"
_AUTHORITY = re.compile(rf"{_LOOPBACK}(:\d+)?", re.IGNORECASE)


def is_loopback(host: str) -> bool:
    return host == "::1" or re.fullmatch(_LOOPBACK, host) is not None


def is_local_request(headers: Headers) -> bool:
    host = headers.get("host", "")
    origin = headers.get("origin", host).rpartition("://")[2]
    return bool(_AUTHORITY.fullmatch(host) and _AUTHORITY.fullmatch(origin))


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UsageError(f"Cannot listen on port {port} of {host} ({cause}): choose another with --port.") from None
    # Connections inherit this. Without it, a response's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

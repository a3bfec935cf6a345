"""Running an HTTP server in the foreground."""

import signal
import socket
from contextlib import suppress

import uvicorn

from kh_app.commands.output import tell


def run_until_stopped(server: uvicorn.Server, listener: socket.socket, offer: str) -> None:
    """`offer` says what is served, with `{url}` for the address."""
    host, port, *_ = listener.getsockname()
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        tell(f"Serving {offer.format(url=url)}  (Ctrl-C stops it)")
        server.run([listener])

"""An OpenAI-compatible embedding endpoint on loopback, in a process of its own, that counts the texts it is sent."""

import multiprocessing
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized

import orjson

from benchmarks.vectors import DIMENSIONS, Vectors, hashed_vectors

Embed = Callable[[Sequence[str]], Vectors]


@dataclass(frozen=True)
class Endpoint:
    url: str
    _texts: "Synchronized[int]"

    @property
    def texts(self) -> int:
        return self._texts.value

    @property
    def embedding(self) -> dict[str, object]:
        """The `embedding` settings of a hub that uses this endpoint."""
        return {"provider": "openai", "model": "bench", "base_url": self.url, "dimensions": DIMENSIONS}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


def _serve(embed: Embed, counter: "Synchronized[int]", parent: Connection) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = orjson.loads(self.rfile.read(int(self.headers["Content-Length"])))
            texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
            with counter.get_lock():
                counter.value += len(texts)
            packed = request.get("encoding_format") == "base64"
            data = [
                {"object": "embedding", "index": index, "embedding": b64encode(vector).decode() if packed else vector}
                for index, vector in enumerate(embed(texts))
            ]
            tokens = sum(map(len, texts)) // 4
            usage = {"prompt_tokens": tokens, "total_tokens": tokens}
            reply = {"object": "list", "model": request["model"], "data": data, "usage": usage}
            body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
            self.send_response_only(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    embed(["Whatever has to be loaded is loaded before any clock starts."])
    with _Server(("127.0.0.1", 0), Handler) as server:
        parent.send(server.server_port)
        server.serve_forever()


@contextmanager
def running_endpoint(embed: Embed = hashed_vectors) -> Iterator[Endpoint]:
    context = multiprocessing.get_context("spawn")
    counter = context.Value("q", 0)
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(embed, counter, sender), daemon=True)
    process.start()
    sender.close()
    try:
        yield Endpoint(f"http://127.0.0.1:{receiver.recv()}/v1", counter)
    finally:
        process.terminate()
        process.join()

"""A stand-in for OpenAI's embeddings API on loopback. Texts that share words get vectors that are close."""

import base64
import re
import threading
import time
import zlib
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import orjson

_PROBE = "a b c d e f g h"


@lru_cache(maxsize=200_000)
def _hash(model, word):
    return (zlib.crc32(f"{model} {word}".encode()) * 0x9E3779B97F4A7C15 >> 32) & 0xFFFFFFFF


def vector(text, model, dimensions=384):
    hashes = np.array([_hash(model, word) for word in re.findall(r"\w+", text.lower()) or [text]])
    signs = np.where(hashes & 1, 1.0, -1.0) * (1 + hashes % 1009 / 10_000)  # uneven, so that words never cancel out
    counts = np.bincount((hashes >> 1) % dimensions, signs, dimensions)
    return (counts / np.linalg.norm(counts)).astype("<f4")


def tokens(text):
    return -(-len(text.encode()) // 4)


class Refusal(Exception):
    def __init__(self, status, message, kind="invalid_request_error", code=None):
        self.status = status
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": code}}


class GeminiRefusal(Refusal):
    def __init__(self, message):
        self.status = 400
        self.body = [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]


def check_rate_limit(model, requested, limit):
    """OpenAI's answer to one request that holds more than a minute's tokens."""
    if limit and requested > limit:
        message = (
            f"Request too large for {model} in organization org-test on tokens per min (TPM): Limit {limit}, "
            f"Requested {requested}. The input or output tokens must be reduced in order to run successfully."
        )
        raise Refusal(429, message, "tokens", "rate_limit_exceeded")


class EmbeddingServer:
    """Use as `with EmbeddingServer() as server`. Every knob can be a keyword, or be set while it runs."""

    dimensions = 384  # unless the request asks for others
    latency = 0.0  # seconds before each reply
    down = False  # answer 503
    rate_limited = 0  # answer 429 to this many further requests
    retry_after = "0"  # sent with 429 and 503; None for no header
    quota = None  # how many more texts are paid for; 0 is a spent quota
    api_key = None  # the only key that is accepted
    refuse = None  # answer 400 to a request with this in any text
    weights = ""  # change it to swap the model behind every name
    max_inputs = 2048
    max_tokens = 8192
    cuts_after = None  # read only so many words of a text, and say nothing, as Ollama and TEI do
    tokens_per_minute = None  # the account's limit, which 429s name and no one request may pass
    gemini = False  # answer as Gemini's compatible endpoint does
    floats_only = False  # ignore `encoding_format`, as some compatible servers do
    rewrite = None  # a function from the reply to the one that is sent instead

    def __init__(self, **knobs):
        for name, value in knobs.items():
            getattr(self, name)
            setattr(self, name, value)
        self.texts = []  # every text received, whatever the answer
        self.embedded = []  # those that were answered with a vector
        self.probes = []  # the texts by which a hub finds the window, which no other list or limit counts
        self.requests = []  # (path, headers) of each request
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.service = self
        self.closed = False
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed = True
        self._http.shutdown()
        self._http.server_close()

    def answer(self, path, headers, request):
        texts = request.get("input")
        texts = [texts] if isinstance(texts, str) else texts or []
        with self._lock:
            if texts and texts[0].startswith(_PROBE):
                self.probes += texts
                if self.down or tokens(texts[0]) > self.max_tokens:
                    self._admit(path, headers, request, texts)
            else:
                self.requests.append((path, headers))
                self.texts += texts
                self._admit(path, headers, request, texts)
                self.embedded += texts
        data = []
        for index, text in enumerate(texts):
            text = " ".join(text.split()[: self.cuts_after]) if self.cuts_after else text
            values = vector(text, request["model"] + self.weights, request.get("dimensions", self.dimensions))
            packed = request.get("encoding_format") == "base64" and not self.floats_only
            embedding = base64.b64encode(values.tobytes()).decode() if packed else values.tolist()
            data.append({"object": "embedding", "index": index, "embedding": embedding})
        if self.gemini:
            del data[0]["index"]
        used = sum(map(tokens, texts))
        usage = {"prompt_tokens": used, "total_tokens": used}
        # The contract promises indexes, not order.
        reply = {"object": "list", "data": data[::-1], "model": request["model"], "usage": usage}
        return self.rewrite(reply) if self.rewrite else reply

    def _admit(self, path, headers, request, texts):
        if not re.fullmatch(r"(/v1|/openai/v1|/openai/deployments/[^/]+)/embeddings", urlsplit(path).path):
            raise Refusal(404, "Unknown URL")
        if self.down:
            raise Refusal(503, "The service is unavailable", "server_error")
        key = headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key and key != self.api_key:
            if self.gemini:
                raise GeminiRefusal("Please pass a valid API key")
            raise Refusal(401, f"Incorrect API key provided: {key}", code="invalid_api_key")
        if self.rate_limited:
            self.rate_limited -= 1
            named = f" on tokens per min (TPM): Limit {self.tokens_per_minute}" if self.tokens_per_minute else ""
            raise Refusal(429, f"Rate limit reached{named}", "tokens", "rate_limit_exceeded")
        check_rate_limit(request.get("model"), sum(map(tokens, texts)), self.tokens_per_minute)
        if self.gemini and len(texts) > 100:
            raise GeminiRefusal("* BatchEmbedContentsRequest.requests: at most 100 requests can be in one batch\n")
        if not request.get("model") or not texts or not all(texts):
            raise Refusal(400, "A model and non-empty input are required")
        if len(texts) > self.max_inputs:
            raise Refusal(400, f"batch size {len(texts)} > maximum allowed batch size {self.max_inputs}")
        if sum(map(tokens, texts)) > 300_000:
            raise Refusal(400, "At most 300000 tokens per request", "max_tokens_per_request")
        for text in texts:
            if tokens(text) > self.max_tokens:
                raise Refusal(400, f"This model's maximum context length is {self.max_tokens} tokens")
            if self.refuse and self.refuse in text:
                raise Refusal(400, f"Invalid input: {self.refuse}")
        if self.quota is not None:
            if self.quota < len(texts):
                raise Refusal(429, "The quota is used up", "insufficient_quota", "insufficient_quota")
            self.quota -= len(texts)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        service = self.server.service
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if service.closed:
            self.close_connection = True
            return
        try:
            status, reply = 200, service.answer(self.path, self.headers, orjson.loads(request))
        except Refusal as refusal:
            status, reply = refusal.status, refusal.body
        time.sleep(service.latency)
        body = orjson.dumps(reply)
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            if status in (429, 503) and service.retry_after is not None:
                self.send_header("Retry-After", service.retry_after)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # the client gave up or was killed
            self.close_connection = True

    def log_message(self, *_):
        pass

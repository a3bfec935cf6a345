"""A stand-in for OpenAI's chat completions API on loopback, with its rules for strict structured output."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.embedding_server import GeminiRefusal, Refusal, check_rate_limit, tokens


def _check_strict(schema):
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False or set(schema["required"]) != set(schema["properties"]):
            raise Refusal(400, "Invalid schema for response_format: every key is required, and no other is allowed")
        for child in schema["properties"].values():
            _check_strict(child)
    elif schema.get("type") == "array":
        _check_strict(schema["items"])


def reading(schema, text):
    """What a model might say: labels that the text uses, its questions, and its pairs of capitalised words."""
    fields = schema["properties"]
    if "pairs" in fields:
        found = re.findall(r"([^.?\n]+\?)\s+([^.?\n]+\.)", text)
        return {"pairs": [{"question": question, "answer": answer} for question, answer in found]}
    if "relevant" in fields:
        return {"reason": "It is on the subject.", "relevant": True}
    if "entities" in fields:
        names = re.findall(r"[A-Z][a-z]+ [A-Z][a-z0-9]+", text)
        return {"entities": [{"name": name, "type": "organisation"} for name in names]}
    return {
        name: next((label for label in field["enum"] if label and label in text.lower()), None)
        for name, field in fields.items()
    }


class ChatServer:
    """Use as `with ChatServer() as server`. The knobs can be set while it runs."""

    down = False  # answer 503
    api_key = None  # the only key that is accepted
    refuse = None  # answer 400 to a text with this in it
    decline = None  # the model declines a text with this in it
    rewrite = None  # a function from the model's answer to the one that is sent instead
    max_tokens = 8192  # the context
    cut_to = None  # as Ollama does, read only this many tokens, from the end, of a prompt that passes the context
    tokens_per_minute = None  # the account's limit, which no one request may pass
    limit_names = ("max_tokens", "max_completion_tokens")  # OpenAI's reasoning models take only the second
    reserves_reply = False  # as vLLM and Groq do, count the reply's limit against the context and the rate limit
    gemini = False  # refuse a key as Gemini's compatible endpoint does

    def __init__(self):
        self.requests = []  # (headers, body) of each request
        self.tokens = 0
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.service = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def _reply_limit(self, request):
        for name in request.keys() & {"max_tokens", "max_completion_tokens"}:
            if name not in self.limit_names:
                raise Refusal(400, f"Unsupported parameter: '{name}' is not supported with this model.")
            return request[name]
        return None

    def answer(self, path, headers, request):
        self.requests.append((headers, request))
        if path != "/v1/chat/completions":
            raise Refusal(404, "Unknown URL")
        if self.down:
            raise Refusal(503, "The service is unavailable", "server_error")
        if self.api_key and headers.get("Authorization") != f"Bearer {self.api_key}":
            if self.gemini:
                raise GeminiRefusal("Please pass a valid API key")
            raise Refusal(401, "Incorrect API key provided", code="invalid_api_key")
        schema = request["response_format"]["json_schema"]["schema"]
        _check_strict(schema)
        content = request["messages"][-1]["content"]
        prompt = sum(tokens(message["content"]) for message in request["messages"])
        limit = self._reply_limit(request)
        reserved = (limit or 0) if self.reserves_reply else 0
        check_rate_limit(request["model"], prompt + reserved, self.tokens_per_minute)
        if reserved and prompt + reserved > self.max_tokens:
            asked = f"{prompt} in the messages, {reserved} in the completion"
            raise Refusal(400, f"This model's maximum context length is {self.max_tokens} tokens ({asked})")
        if self.refuse and self.refuse in content:
            raise Refusal(400, f"Invalid prompt: {content}", code="invalid_prompt")
        read = json.loads(content)["text"]
        if prompt > self.max_tokens:
            if not self.cut_to:
                raise Refusal(400, f"Too long for this model: {content}", code="context_length_exceeded")
            read, prompt = read.encode()[-4 * self.cut_to :].decode(errors="ignore"), self.cut_to
        answer = reading(schema, read)
        text = json.dumps(self.rewrite(answer) if self.rewrite else answer)
        finish = "stop"
        if limit and tokens(text) > limit:
            text, finish = text[: 4 * limit], "length"
        declined = self.decline and self.decline in content
        message = {"content": None, "refusal": "I cannot help."} if declined else {"content": text, "refusal": None}
        usage = {"prompt_tokens": prompt, "completion_tokens": tokens(text), "total_tokens": prompt + tokens(text)}
        with self._lock:
            self.tokens += usage["total_tokens"]
        choices = [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}]
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "model": request["model"],
            "choices": choices,
            "usage": usage,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, reply = 200, self.server.service.answer(self.path, self.headers, request)
        except Refusal as refusal:
            status, reply = refusal.status, refusal.body
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

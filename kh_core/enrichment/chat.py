"""One structured request to an OpenAI-compatible chat model. Importing this imports `openai`, which is slow."""

import logging
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import openai
import orjson

from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.model import Enrichment
from kh_core.catalog.recipe import Embedding
from kh_core.embed.api_key import ApiKey
from kh_core.embed.failures import AboveRateLimit, KeyRefused, TooLong, Unavailable, failure
from kh_core.embed.model import EmbeddingError, InputRefused
from kh_core.embed.patience import patiently
from kh_core.enrichment.tasks import Task

_OPENAI_URL = "https://api.openai.com/v1"
_ALWAYS_TRIED_BYTES = 2000
_PADDING = " Answer with JSON that fits the schema."
_ABOUT_THE_LIMIT = re.compile(r"max_(completion_)?tokens|in the completion|output tokens")


class Reply(NamedTuple):
    text: str | None
    """None if the model declined, or was cut short."""
    tokens: int = 0
    prompt_tokens: int = 0
    requests: int = 1
    too_long: bool = False
    """The model cannot read this much at once."""


class _LimitRefused(Exception):
    """The service does not know the limit on a reply by this name, or has no room for a reply that long."""


class Chat:
    def __init__(self, settings: Enrichment, home: Path) -> None:
        self._model = settings.model
        self._may_cut = settings.base_url is not None  # OpenAI itself refuses a prompt that is too long
        self._most_bytes = math.inf
        # Ollama knows only the first name, and OpenAI's reasoning models only the second.
        self._limits = [{name: settings.max_reply_tokens} for name in ("max_tokens", "max_completion_tokens")]
        access = Embedding(
            provider="openai", model=settings.model, base_url=settings.base_url, api_key=settings.api_key
        )
        try:
            key = ApiKey(access, home).current()
        except EmbeddingError:
            raise HubError("The chat model has no usable key: set `api_key` under `enrichment`.") from None
        self._headers: dict[str, str | openai.Omit] = {"Authorization": f"Bearer {key}" if key else openai.omit}
        if settings.base_url:
            self._headers |= {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
        for name in ("openai", "httpx2", "httpcore2"):  # below this level they log requests and replies
            logging.getLogger(name).setLevel(logging.WARNING)
        # Key and address are always given, or the package would take them from the environment.
        self._client = openai.OpenAI(
            api_key="unused",
            base_url=(settings.base_url or _OPENAI_URL).rstrip("/").removesuffix("/chat/completions"),
            timeout=openai.Timeout(300, connect=5),
            max_retries=0,
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, task: Task, document: str) -> Reply:
        """Raises DocumentError if this text is refused, and HubError if the service would refuse any."""
        size = len(document.encode())
        if size > self._most_bytes:
            return Reply(None, requests=0, too_long=True)
        try:
            reply = self._ask_whole(task, document)
        except TooLong:
            reply = Reply(None, too_long=True)
        except Unavailable as problem:
            raise HubError(f"The chat service {problem.cause}: check it and `enrichment.base_url`.") from None
        if reply.too_long:
            self._most_bytes = min(self._most_bytes, max(size * 0.75, _ALWAYS_TRIED_BYTES))
        return reply

    def _ask_whole(self, task: Task, document: str) -> Reply:
        """Ollama cuts a long prompt without saying so. A prompt was cut if adding to it does not raise its count."""
        reply = self._request(task, task.prompt, document)
        if not (self._may_cut and _looks_cut(reply.prompt_tokens, len(task.prompt) + len(document))):
            return reply
        padded = self._request(task, task.prompt + _PADDING, document)
        was_cut = padded.prompt_tokens == reply.prompt_tokens
        return Reply(None if was_cut else reply.text, reply.tokens + padded.tokens, requests=2, too_long=was_cut)

    def _request(self, task: Task, prompt: str, document: str) -> Reply:
        """Asks with a limit on the reply, under the name that last worked. A service that refuses both gets none."""
        limits = self._limits
        for limit in limits:
            with suppress(_LimitRefused):
                reply = self._post(task, prompt, document, limit)
                self._limits = [limit, *(other for other in limits if other != limit)]
                return reply
        return self._post(task, prompt, document, {})

    @patiently
    def _post(self, task: Task, prompt: str, document: str, limit: dict[str, int]) -> Reply:
        body = {
            **limit,
            "model": self._model,
            "messages": [{"role": "system", "content": prompt}, {"role": "user", "content": document}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": task.name, "strict": True, "schema": task.schema},
            },
        }
        options: openai.RequestOptions = {"headers": self._headers, "follow_redirects": False}
        try:
            response = self._client.post("/chat/completions", cast_to=httpx2.Response, body=body, options=options)
        except openai.APIStatusError as error:
            status, said = error.status_code, error.response.text
            problem = _problem(status, failure(status, error.response.headers, said))
            if limit and (isinstance(problem, AboveRateLimit) or (status < 429 and _ABOUT_THE_LIMIT.search(said))):
                problem = _LimitRefused()
        except openai.APIConnectionError:
            problem = Unavailable("cannot be reached in time")
        else:
            return _parse(response.content, len(prompt) + len(document))
        raise problem  # out here, so that the server's words are not chained to it


def _looks_cut(prompt_tokens: int, characters: int) -> bool:
    """Whether the count is too low for the text, or is what Ollama leaves: its context, or a little over half of it."""
    is_round = any((prompt_tokens + 1) % step < 16 for step in (500, 512))
    return prompt_tokens > 250 and (is_round or characters > 6 * prompt_tokens)


def _problem(status: int, cause: EmbeddingError) -> Exception:
    if isinstance(cause, TooLong | Unavailable):
        return cause
    if isinstance(cause, InputRefused):
        return DocumentError(
            f"The chat model refused the text (HTTP {status}): lower `part_size`, and check that it takes a schema."
        )
    if isinstance(cause, KeyRefused):
        return HubError(f"The chat service refused the key (HTTP {status}): check `enrichment.api_key`.")
    if status in (402, 429):
        return HubError("The chat service's quota is spent: add credit or raise its limit.")
    return HubError(f"The chat service refused the request (HTTP {status}): check `enrichment.base_url` and `model`.")


def _parse(content: bytes, characters: int) -> Reply:
    try:
        reply = orjson.loads(content)
        choice = reply["choices"][0]
        text = choice["message"].get("content") or ""
        usage = reply.get("usage") or {}
        tokens = int(usage.get("total_tokens") or (characters + len(text)) // 4)
        prompt_tokens = int(usage.get("prompt_tokens") or 0)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise HubError("The chat service's reply is no chat completion: check `enrichment.base_url`.") from None
    is_complete = text and choice.get("finish_reason") not in ("length", "content_filter")
    return Reply(text if is_complete else None, tokens, prompt_tokens)

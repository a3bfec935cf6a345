"""One structured request to an OpenAI-compatible chat model."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.model import Enrichment
from kh_core.embed.failures import AboveRateLimit, TooLong, Wording
from kh_core.embed.model import InputRefused
from kh_core.embed.patience import patiently
from kh_core.embed.service import Service
from kh_core.enrichment.tasks import Task

_CHAT = Wording(
    "chat service", "`enrichment.api_key`", "`enrichment.base_url`", "and `model`", "that schemas work, and `part_size`"
)
_SECONDS = 300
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
        self._service = Service(_CHAT, "chat/completions", home, settings.base_url, settings.api_key)
        self._service.key()  # so that a missing one is reported before any work

    def close(self) -> None:
        self._service.close()

    def ask(self, task: Task, document: str) -> Reply:
        """Raises DocumentError if this text is refused, and HubError if the service would refuse any."""
        size = len(document.encode())
        if size > self._most_bytes:
            return Reply(None, requests=0, too_long=True)
        try:
            reply = self._ask_whole(task, document)
        except TooLong:
            reply = Reply(None, too_long=True)
        except InputRefused as refusal:
            raise DocumentError(str(refusal)) from None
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
            with suppress(_LimitRefused, AboveRateLimit):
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
        content = self._service.post(body, _SECONDS, _about_the_limit if limit else None)
        return _parse(content, len(prompt) + len(document))


def _about_the_limit(status: int, said: str) -> Exception | None:
    return _LimitRefused() if status < 429 and _ABOUT_THE_LIMIT.search(said) else None


def _looks_cut(prompt_tokens: int, characters: int) -> bool:
    """Whether the count is too low for the text, or is what Ollama leaves: its context, or a little over half of it."""
    is_round = any((prompt_tokens + 1) % step < 16 for step in (500, 512))
    return prompt_tokens > 250 and (is_round or characters > 6 * prompt_tokens)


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

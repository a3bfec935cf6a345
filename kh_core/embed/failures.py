"""What an endpoint's error means. Its own words may quote the text or the key, so they are read and never repeated."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kh_core.base.retry_after import seconds_asked
from kh_core.embed.model import EmbeddingError, InputRefused

_BATCH_LIMIT = re.compile(r"(?:maximum allowed batch size|at most(?= \d+ requests can be in one batch)) (\d+)")
_BATCH_TOO_LARGE = re.compile(r"batch size|in one batch|too many inputs|tokens per request|max_tokens_per_request")
_INPUT_TOO_LONG = re.compile(
    r"too large to process|(?:exceeds|longer than) the (?:\w+ )?context|maximum context length|context_length_exceeded"
)
_ABOVE_RATE_LIMIT = re.compile(r"request too large for .*?: limit (\d+), requested \d+")
_TOKENS_PER_MINUTE = re.compile(r"tokens per min \(tpm\): limit (\d+)")
# Gemini answers 400 to a bad key. Only the start of the message counts, since the rest may quote a document.
_BAD_KEY = re.compile(r'"message": ?"(?:please pass a valid api key|api key not valid|api key expired)')
_SETTING = re.compile(r"\b(dimensions|matryoshka|encoding_format|api.version)\b|(invalid|unknown) model|model_not_f")


class Wording(NamedTuple):
    """What errors call a service, and the settings that they send the user to."""

    service: str
    key: str
    address: str
    request: str
    size: str


EMBEDDING = Wording(
    "embedding service", "`api_key`", "`base_url`", "`model`, `dimensions` and `api_version`", "`max_tokens`"
)


class Unavailable(EmbeddingError):
    """Worth trying again."""

    def __init__(
        self,
        cause: str,
        wording: Wording,
        retry_after: float | None = None,
        busy: bool = False,
        tokens_per_minute: int | None = None,
    ) -> None:
        super().__init__(f"The {wording.service} {cause}: check it and {wording.address}, then run again.")
        self.retry_after = retry_after
        self.busy = busy
        self.tokens_per_minute = tokens_per_minute


class KeyRefused(EmbeddingError):
    pass


class TooLong(InputRefused):
    """Less text may pass."""


class BatchRefused(TooLong):
    """Too many texts for one request."""

    def __init__(self, limit: int | None) -> None:
        super().__init__("The embedding service refuses a request of this size: lower `batch_size` or `max_tokens`.")
        self.limit = limit


class AboveRateLimit(TooLong):
    """One request holds more tokens than the account may use in a minute, so no wait would help."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            f"One text is more than the embedding service's rate limit of {limit} tokens: "
            "raise that limit, or lower `max_tokens`."
        )
        self.limit = limit


def failure(status: int, headers: Mapping[str, str], body: str, wording: Wording = EMBEDDING) -> EmbeddingError:
    body, service = body.lower(), f"The {wording.service}"
    if status == 402 or (status == 429 and "insufficient_quota" in body):
        return EmbeddingError(f"{service}'s quota is spent: add credit or raise its limit, then run again.")
    if status in (401, 403) or _BAD_KEY.search(body):
        return KeyRefused(f"{service} refused the key (HTTP {status}): check {wording.key} and its rights.")
    if status in (413, 429) and (limit := _number(_ABOVE_RATE_LIMIT, body)) is not None:
        return AboveRateLimit(limit)
    if status == 429:
        rate = _number(_TOKENS_PER_MINUTE, body)
        return Unavailable("keeps limiting the rate (HTTP 429)", wording, seconds_asked(headers), True, rate)
    refused = f"{service} refused a text (HTTP {status}): check {wording.size} for this model."
    if _INPUT_TOO_LONG.search(body):  # llama.cpp says so with a 500
        return TooLong(refused)
    if status >= 500 or status in (408, 409):
        return Unavailable(f"is failing (HTTP {status})", wording, seconds_asked(headers))
    if status == 413 or _BATCH_TOO_LARGE.search(body):
        return BatchRefused(_number(_BATCH_LIMIT, body))
    if status in (400, 422) and not _SETTING.search(body):
        return InputRefused(refused)
    return EmbeddingError(f"{service} refused the request (HTTP {status}): check {wording.address}, {wording.request}.")


def _number(pattern: re.Pattern[str], body: str) -> int | None:
    found = pattern.search(body)
    return int(found[1]) if found else None

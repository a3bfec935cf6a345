"""An OpenAI-compatible service, for embeddings or for chat: its key, its requests and their errors."""

import logging
import os
import ssl
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import httpx2
import orjson

from kh_core.base.secret_command import SecretCommand
from kh_core.embed.failures import KeyRefused, Unavailable, Wording, failure
from kh_core.embed.model import EmbeddingError

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_CONNECT_SECONDS = 5
_KEY_SECONDS = 600


class Service:
    """With no `base_url` it is OpenAI itself, the only service that is told what the environment holds."""

    def __init__(
        self,
        wording: Wording,
        route: str,
        home: Path,
        base_url: str | None,
        api_key: str | None,
        api_key_command: Sequence[str] | None = None,
        api_version: str | None = None,
    ) -> None:
        self._wording, self._is_openai = wording, not base_url
        self._url = f"{(base_url or _OPENAI_URL).rstrip('/').removesuffix(f'/{route}')}/{route}"
        self._given_key = (api_key or (os.environ.get("OPENAI_API_KEY", "") if self._is_openai else "")).strip()
        self._command = api_key_command and SecretCommand("`api_key_command`", api_key_command, _KEY_SECONDS, home)
        self._takes_azure_key = bool(api_version) and not api_key_command
        for name in ("httpx2", "httpcore2"):  # below this level they log requests and replies
            logging.getLogger(name).setLevel(logging.WARNING)
        self._client = httpx2.Client(
            params={"api-version": api_version} if api_version else None,
            follow_redirects=False,  # text goes only where the catalog says
            # Plain HTTP needs no certificates, which take longer to load than a small sync to embed. This trusts none.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if self._url.startswith("http:") else True,
        )

    def close(self) -> None:
        self._client.close()

    def post(
        self, body: Mapping[str, object], seconds: float, explain: Callable[[int, str], Exception | None] | None = None
    ) -> bytes:
        """Gives the reply. `explain` is shown the status and text of a refusal, and may give the error to raise."""
        content, key = orjson.dumps(body), self.key()
        try:
            return self._send(content, key, seconds, explain)
        except KeyRefused:
            if (renewed := self.key(refused=key)) == key:
                raise
            return self._send(content, renewed, seconds, explain)

    def key(self, refused: str | None = None) -> str:
        """Empty for a server that needs none. In place of one that was `refused`, a command is asked for another."""
        key, setting = self._command.secret(refused) if self._command else self._given_key, self._wording.key
        if not key and self._is_openai:
            raise EmbeddingError(f"OpenAI needs a key: set {setting}, or OPENAI_API_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise EmbeddingError(f"The key of the {self._wording.service} is not one line of ASCII: check {setting}.")
        return key

    def _send(
        self, content: bytes, key: str, seconds: float, explain: Callable[[int, str], Exception | None] | None
    ) -> bytes:
        timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        try:
            reply = self._client.post(self._url, content=content, headers=self._headers(key), timeout=timeout)
            if reply.is_success:
                return reply.content
            explained = explain and explain(reply.status_code, reply.text)
            problem = explained or failure(reply.status_code, reply.headers, reply.text, self._wording)
        except httpx2.TimeoutException:
            problem = Unavailable("did not answer in time", self._wording)
        except httpx2.RequestError:
            problem = Unavailable("cannot be reached", self._wording)
        # Raised out here so that no traceback or log can reach the server's words through `__context__`.
        raise problem

    def _headers(self, key: str) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if self._is_openai:
            headers |= {header: os.environ[name] for header, name in _OPENAI_ACCOUNT.items() if os.environ.get(name)}
        if key:
            headers |= {"api-key": key} if self._takes_azure_key else {"Authorization": f"Bearer {key}"}
        return headers

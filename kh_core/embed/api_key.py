"""The key for an endpoint: from the recipe, from a command, or, for OpenAI itself, from the environment."""

import os
import subprocess
import time
from pathlib import Path
from threading import Lock

from kh_core.catalog.recipe import Embedding
from kh_core.embed.model import EmbeddingError

_COMMAND_SECONDS = 60
_KEPT_SECONDS = 600


class ApiKey:
    def __init__(self, settings: Embedding, root: Path) -> None:
        self._settings = settings
        self._root = root
        self._lock = Lock()
        self._issued = ""
        self._expires = 0.0

    def current(self) -> str:
        """Empty for a server that needs none."""
        settings = self._settings
        if settings.api_key_command:
            with self._lock:
                if not self._issued or time.monotonic() > self._expires:
                    self._issued = self._run(settings.api_key_command)
                    self._expires = time.monotonic() + _KEPT_SECONDS
                key = self._issued
        else:
            key = (settings.api_key or ("" if settings.base_url else os.environ.get("OPENAI_API_KEY", ""))).strip()
        if not key and not settings.base_url:
            raise EmbeddingError("OpenAI needs a key: set `api_key` in the recipe, or OPENAI_API_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise EmbeddingError("The embedding key is not one line of ASCII: check `api_key` or `api_key_command`.")
        return key

    def renew(self, refused: str) -> bool:
        """Whether there is another key to try. Threads that were refused together run the command once."""
        with self._lock:
            if self._issued == refused:
                self._issued = ""
        return self.current() != refused

    def _run(self, command: list[str]) -> str:
        try:
            done = subprocess.run(
                command,
                cwd=self._root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_COMMAND_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise EmbeddingError(
                f"`api_key_command` failed ({type(error).__name__}): run it by hand to see why."
            ) from None
        if not (key := done.stdout.decode(errors="replace").strip()):
            raise EmbeddingError("`api_key_command` printed no key: run it by hand to see why.")
        return key

"""Passwords that a command prints, such as a cloud's short-lived identity tokens."""

import os
import subprocess
import time

from kh_core.errors import HubError

KEEP_SECONDS = 60
TIMEOUT_SECONDS = 60


class PasswordCommand:
    def __init__(self, variable: str) -> None:
        self._variable = variable
        self._recent: dict[str, tuple[float, str]] = {}

    def password(self, user: str) -> str | None:
        """Return the user's password, or None if no command is set."""
        command = os.environ.get(self._variable, "").strip()
        if not command:
            return None
        recent = self._recent.get(user)
        if not recent or time.monotonic() > recent[0]:
            recent = self._recent[user] = (time.monotonic() + KEEP_SECONDS, self._run(command, user))
        return recent[1]

    def forget(self) -> None:
        self._recent.clear()

    def _run(self, command: str, user: str) -> str:
        # Neither the command nor its output goes into a message: either may hold a secret.
        try:
            result = subprocess.run(
                command,
                shell=True,
                env=os.environ | {"PGUSER": user},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise HubError(f"{self._variable} took over {TIMEOUT_SECONDS} s: run it by hand to see why.") from None
        if result.returncode or not result.stdout.strip():
            raise HubError(
                f"{self._variable} gave no password (status {result.returncode}): run it by hand to see why."
            )
        return result.stdout.strip()

"""Runs `git` on a bare repository of ours, with none of the machine's own git settings."""

import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import IO, Self

import psutil

Config = Sequence[tuple[str, str]]

_MOST_PROCESSES = 24
"""A fetch that lacks an object may start another, and that another. Older gits cannot be told not to."""
_INHERITED = ("GIT_EXEC_PATH", "GIT_SSL_CAINFO")
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}


class GitError(Exception):
    """What git said, which may name a file."""


@dataclass(frozen=True)
class Git:
    folder: Path
    checkpoint: Callable[[], None]
    """Called while git works, and raises to stop it."""
    config: Config = field(default=(), repr=False)
    """It is passed in the environment, so that no credential reaches a file or a command line."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    def configured(self, config: Config = (), **environment: str) -> Self:
        """The same repository, with more settings."""
        return replace(self, config=[*self.config, *config], environment={**self.environment, **environment})

    def create(self, like: str) -> None:
        """Makes an empty repository for object ids as long as this one. It has no hooks."""
        self.run("init", "--bare", "--template=", f"--object-format={'sha256' if len(like) == 64 else 'sha1'}")

    def run(self, *arguments: str, lines: Iterable[str] = ()) -> str:
        """Gives the output of a command that is fed these lines."""
        return os.fsdecode(b"".join(self._output(arguments, lines)))

    def fields(self, *arguments: str) -> Iterator[str]:
        """Gives the NUL-terminated fields of the output as they come. The command ends when the caller lets go."""
        rest = b""
        for block in self._output(arguments, ()):
            whole, found, rest = (rest + block).rpartition(b"\0")
            if found:
                yield from os.fsdecode(whole).split("\0")

    def _output(self, arguments: Sequence[str], lines: Iterable[str]) -> Iterator[bytes]:
        with ExitStack() as held:
            given, said = (held.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            given.write("".join(f"{line}\n" for line in lines).encode())
            given.seek(0)
            process = held.enter_context(self.started(arguments, given, said))
            assert process.stdout
            ready = select.poll()
            ready.register(process.stdout, select.POLLIN)
            while True:
                self.checkpoint()
                if not ready.poll(200):
                    if len(psutil.Process(process.pid).children(recursive=True)) > _MOST_PROCESSES:
                        raise GitError("git kept starting fetches for objects that the repository does not give")
                elif block := os.read(process.stdout.fileno(), 1 << 20):
                    yield block
                else:
                    break
            if process.wait():
                said.seek(0)
                raise GitError(" ".join(said.read().decode(errors="replace").split())[-600:].replace("\0", ""))

    @contextmanager
    def started(
        self, arguments: Sequence[str], stdin: IO[bytes] | int, stderr: IO[bytes] | int
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """A running command, which is stopped with all its children at the end of the block."""
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _INHERITED
        }
        environment |= {**_ENVIRONMENT, **self.environment, "GIT_CONFIG_COUNT": str(len(self.config))}
        for number, (key, value) in enumerate(self.config):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        try:
            process = subprocess.Popen(
                ["git", f"--git-dir={self.folder}", *arguments],
                env=environment, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True,
            )  # fmt: skip
        except FileNotFoundError:
            raise GitError("the program git is not installed") from None
        with process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    _stop(process)


@cache
def git_version() -> tuple[int, ...]:
    said = Git(Path(), lambda: None).run("version")
    return tuple(map(int, re.findall(r"\d+", said)[:2]))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Asked first, git takes its lock files away. It may then wait for a child that began too late to hear."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)

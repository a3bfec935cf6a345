"""Runs a whole command, and measures its time and memory."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click
import psutil

_SAMPLE_SECONDS = 0.2


class BenchmarkError(click.ClickException):
    """A tool failed, or did not do the work that it was timed for."""


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float
    """Resident memory of the command and its children together, sampled. The database server is no part of it."""
    output: str


def _resident_bytes(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total


def run(command: Sequence[str | Path], environment: Mapping[str, str], stdin: str | None = None) -> Finished:
    samples = [0]
    done = threading.Event()

    def sample(root: psutil.Process) -> None:
        # Short commands are sampled more often, and long ones are spared the cost.
        while not done.wait(min(_SAMPLE_SECONDS, 0.02 * len(samples))):
            samples.append(_resident_bytes(root))

    # Files, not pipes: a server that the command leaves running could hold a pipe open.
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        with subprocess.Popen(
            command, env={**os.environ, **environment}, stdin=subprocess.PIPE, stdout=output, stderr=errors, text=True
        ) as process:
            threading.Thread(target=sample, args=[psutil.Process(process.pid)], daemon=True).start()
            process.communicate(stdin)
        seconds = time.perf_counter() - started
        done.set()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            name = " ".join(Path(part).name for part in command[:2])
            raise BenchmarkError(f"`{name}` ended with status {process.returncode}:\n{errors.read()[-3000:]}")
        return Finished(seconds, max(samples) / 1e6, output.read())

"""How soon a first ingest with the default model can be searched: `python -m benchmarks.early CORPUS`."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import click

from benchmarks import database
from benchmarks.environments import PROGRAMS
from benchmarks.hub import open_hub
from benchmarks.options import FOLDER
from benchmarks.process import BenchmarkError


@click.command()
@click.argument("corpus", type=FOLDER)
@click.option("--seconds", type=click.IntRange(1), default=40, help="When to stop the ingest.")
def main(corpus: Path, seconds: int) -> None:
    """Starts with no servers, and prints the ingest's own lines of progress too. The model should be downloaded."""
    with tempfile.TemporaryDirectory() as scratch, open_hub(Path(scratch), corpus, {}) as hub:
        started = time.perf_counter()
        with subprocess.Popen([PROGRAMS / "kh", "ingest"], env=os.environ | {"KH_HOME": scratch}) as ingest:
            url = hub.database_url()
            while not database.value(url, "select exists (select from content_chunks)"):
                if ingest.poll() is not None:
                    raise BenchmarkError("The ingest ended with nothing to search.")
                time.sleep(0.2)
            published = time.perf_counter() - started
            if not hub.report("search", "how to get started"):
                raise BenchmarkError("A search found nothing.")
            print(f"The first documents were published after {published:.1f} s.")
            time.sleep(max(started + seconds - time.perf_counter(), 0))
            served = database.value(url, "select count(*) from publications")
            print(f"{served:,} were searchable after {time.perf_counter() - started:.0f} s.")
            ingest.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()

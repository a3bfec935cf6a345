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

_MOMENTS = {
    "The first documents were published": "select exists (select from publications)",
    "All were found by keyword": "select not exists (select from source_documents where todo is not null)",
}


@click.command()
@click.argument("corpus", type=FOLDER)
def main(corpus: Path) -> None:
    """Starts with no servers, and prints the ingest's own lines of progress too. The model should be downloaded."""
    with tempfile.TemporaryDirectory() as scratch, open_hub(Path(scratch), corpus, {}) as hub:
        started = time.perf_counter()
        with subprocess.Popen([PROGRAMS / "kh", "ingest"], env=os.environ | {"KH_HOME": scratch}) as ingest:
            url = hub.database_url()
            for moment, condition in _MOMENTS.items():
                while not database.value(url, condition):
                    if ingest.poll() is not None:
                        raise BenchmarkError("The ingest ended with nothing to search.")
                    time.sleep(0.2)
                print(f"{moment} after {time.perf_counter() - started:.1f} s.")
            if not hub.report("search", "how to get started", "--mode", "keyword"):
                raise BenchmarkError("A search found nothing.")
            ingest.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()

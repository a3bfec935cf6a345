"""Times the commands on a hub of many small datasets: `python -m benchmarks.datasets CORPUS`."""

import shutil
import tempfile
from itertools import cycle, islice
from pathlib import Path

import click
import yaml

from benchmarks.corpus import markdown_files
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub
from benchmarks.options import FOLDER
from benchmarks.report import table

_COMMANDS = ("ingest", "ingest", "status", "search snapshot --dataset d0", "maintain")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("corpus", type=FOLDER)
@click.option("--datasets", type=click.IntRange(1), default=300)
@click.option("--documents", type=click.IntRange(1), default=5, help="In each dataset.")
def main(corpus: Path, datasets: int, documents: int) -> None:
    files = cycle(markdown_files(corpus))
    with tempfile.TemporaryDirectory() as scratch, running_endpoint() as endpoint:
        home, catalog = Path(scratch), {}
        for name in (f"d{number}" for number in range(datasets)):
            (home / name).mkdir()
            for place, file in enumerate(islice(files, documents)):
                shutil.copy(file, home / name / f"{place}.md")
            catalog[name] = {"recipe": {"embedding": endpoint.embedding}, "sources": {name: {"folder": name}}}
        with open_hub(home, corpus, endpoint.embedding) as hub:
            (home / "kh.yaml").write_text(yaml.safe_dump({"datasets": catalog}), encoding="utf-8")
            rows = [[f"`kh {command}`", f"{hub.run(*command.split()).seconds:.1f}"] for command in _COMMANDS]
            print(table(["Command", "Seconds"], rows))
            print(f"\nThe databases take {hub.database_bytes() / 1e6:,.0f} MB.")


if __name__ == "__main__":
    main()

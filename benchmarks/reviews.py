"""Time of `kh review` over many overdue records, and what review dates add to a search."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import click
import yaml

import knowledge_hub
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub

_OWNERS = 50
_SEARCHES = 200


def write_corpus(folder: Path, records: int) -> None:
    """Every record is overdue, and one in a hundred has expired."""
    for number in range(records):
        path = folder / f"{number // 1000}" / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        expiry = "expires: 31 March 2021\n" if number % 100 == 0 else ""
        fields = f"owner: team-{number % _OWNERS}\nreview_by: 2020-01-{number % 28 + 1:02}\n{expiry}"
        path.write_text(f"---\n{fields}---\nPolicy p{number} is about topic{number % _SEARCHES}.\n", encoding="utf-8")


def search_milliseconds(home: Path) -> float:
    seconds = []
    with knowledge_hub.connect(home) as hub:
        for number in range(_SEARCHES):
            started = time.perf_counter()
            hub.search(f"topic{number | 1}", mode="keyword")
            seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)


@click.command(help=__doc__)
@click.option("--records", default=100_000, type=click.IntRange(1000))
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the hub here, to use it again.")
def main(records: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as temporary, running_endpoint() as endpoint:
        work = (keep or Path(temporary)).resolve()
        if not (work / "corpus").exists():
            write_corpus(work / "corpus", records)
        with open_hub(home := work / "hub", work / "corpus", endpoint.embedding) as hub:
            hub.ingest()
            before = search_milliseconds(home)
            catalog = yaml.safe_load((home / "kh.yaml").read_text(encoding="utf-8"))
            catalog["datasets"]["default"]["sources"]["corpus"]["review"] = {"every": "365d"}
            (home / "kh.yaml").write_text(yaml.safe_dump(catalog), encoding="utf-8")
            click.echo(f"Turning the setting on: {hub.run('up').seconds:.1f} s")
            hub.settle()
            for arguments in ((), ("--owner", "team-1"), ("--limit", "50")):
                runs = [hub.run("review", *arguments, "--json") for _ in range(3)]
                listed, seconds = len(json.loads(runs[0].output)), statistics.median(run.seconds for run in runs)
                click.echo(f"{' '.join(('kh review', *arguments))}: {listed:,} records in {seconds:.2f} s")
            click.echo(f"kh review done: {hub.run('review', 'done', '0/2.md').seconds:.2f} s")
            click.echo(
                f"A keyword search: {before:.2f} ms without the setting, {search_milliseconds(home):.2f} with it"
            )


if __name__ == "__main__":
    main()

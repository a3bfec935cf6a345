"""What one commit costs to sync, in a small repository and a large one: python -m benchmarks.git"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil
import yaml

from benchmarks.endpoint import running_endpoint
from benchmarks.process import BenchmarkError
from kh_core.control.startup import prepare_for_writing
from kh_core.control.work import INGEST, Lane, Task
from kh_core.hub.hub import Hub
from kh_core.runs.run import Options
from kh_core.sync.reports import run_and_report
from tests.support.git import Repository
from tests.support.hub import page
from tests.support.postgres import managed_cluster

REPEATS = 5


def cpu_seconds(server: psutil.Process) -> float:
    """Of this process, of git on both ends, and of Postgres."""
    total = sum(os.times()[:4])
    for process in (server, *server.children()):
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            return cpu_seconds(server)
    return total


def fill(repository: Repository, files: int) -> None:
    """A hundred commits, each of which adds one folder."""
    stream = []
    for commit in range(100):
        stream.append(
            f"commit refs/heads/main\ncommitter Test <test@example.org> {1_700_000_000 + commit} +0000\ndata 0"
        )
        for number in range(commit, files, 100):
            stream.append(f"M 100644 inline part{commit}/{number}.md\ndata {len(text := page(number))}\n{text}")
    repository.git("fast-import", input="\n".join(stream).encode())
    repository.git("reset", "--hard")


def measure(hub: Hub, repository: Repository, embedded: Callable[[], int]) -> tuple[float, float, float]:
    """The CPU seconds of the first sync, of a commit that edits one file, and of an unchanged ref."""
    ((backend,),) = hub.knowledge.execute("select pg_backend_pid()")
    server = psutil.Process(psutil.Process(backend).ppid())

    def sync() -> float:
        started = cpu_seconds(server)
        run_and_report(hub, Task(INGEST, Lane("default", "docs"), Options()), "command").check()
        return cpu_seconds(server) - started

    first, commits = sync(), []
    hub.knowledge.execute("vacuum analyze")  # so that autovacuum's work on the first sync is not counted later
    for number in range(REPEATS):
        repository.commit({f"part{number}/{number}.md": page(number) + "One more sentence."})
        before = embedded()
        commits.append(sync())
        if embedded() == before:
            raise BenchmarkError("The commit was not synced.")
    return first, statistics.median(commits), statistics.median(sync() for _ in range(REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[100, 10_000])
    sizes = parser.parse_args().files
    for name in [name for name in os.environ if name.startswith("KH_")]:
        del os.environ[name]  # no hub of the user's may be written to
    print("| Files | First sync | One commit | No commit |\n| --- | --- | --- | --- |")
    with (
        tempfile.TemporaryDirectory() as temporary,
        managed_cluster(Path(temporary, "postgres")) as cluster,
        running_endpoint() as endpoint,
    ):
        for files in sizes:
            home = Path(temporary, str(files))
            fill(repository := Repository(home / "repository"), files)
            embedding = {"provider": "openai", "model": "bench", "base_url": endpoint.url}
            dataset = {"recipe": {"embedding": embedding}, "sources": {"docs": {"git": "repository"}}}
            (home / "kh.yaml").write_text(yaml.safe_dump({"servers": "managed", "datasets": {"default": dataset}}))
            with cluster.fresh_databases() as servers:
                os.environ.update(servers)
                with Hub(home) as hub:
                    prepare_for_writing(hub)
                    figures = measure(hub, repository, lambda: endpoint.texts)
            print(f"| {files:,} | " + " | ".join(f"{seconds:.2f}" for seconds in figures) + " |", flush=True)


if __name__ == "__main__":
    main()

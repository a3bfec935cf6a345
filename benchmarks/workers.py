"""One Celery worker against two, on an embedding endpoint that is limited by latency: python -m benchmarks.workers"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from kh_app.dagster_setup import instance
from kh_core.hub.hub import Hub
from tests.support.embedding_server import EmbeddingServer
from tests.support.fleet import Fleet
from tests.support.hub import page
from tests.support.postgres import ManagedCluster, managed_cluster

TARGET = 1.7
SECTIONS = 4


def whole_run(cluster: ManagedCluster, folder: Path, corpus: Path, workers: int, latency: float) -> tuple[float, int]:
    """The seconds from launching a first ingest until it ends, with the workers already up, and the texts embedded."""
    with cluster.fresh_databases() as servers, EmbeddingServer(latency=latency) as endpoint:
        embedding = {
            "provider": "openai",
            "model": "bench",
            "base_url": endpoint.url,
            "batch_size": 32,
            "concurrency": 2,
        }
        dataset = {"recipe": {"embedding": embedding}, "sources": {"corpus": {"folder": str(corpus)}}}
        folder.mkdir()
        (folder / "kh.yaml").write_text(yaml.safe_dump({"servers": "managed", "datasets": {"default": dataset}}))
        os.environ.update(servers, KH_HOME=str(folder))
        subprocess.run([sys.executable, "-m", "kh_app", "up"], check=True, stdout=subprocess.DEVNULL)
        with Hub(folder) as hub:
            environment = os.environ | instance.environment(hub)
        with Fleet(folder / "fleet", environment, shards=workers) as fleet:
            fleet.start_redis()
            fleet.start_workers(*(f"worker{number}" for number in range(workers)))
            started = time.monotonic()
            if fleet.launch("default/corpus").wait():
                raise SystemExit(fleet.log("run"))
            return time.monotonic() - started, len(endpoint.embedded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=2000, help=f"each of {SECTIONS} chunks")
    parser.add_argument("--latency", type=float, default=1.0, help="seconds for each request")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("KH_")]:
        del os.environ[name]  # no hub of the user's may be written to
    with tempfile.TemporaryDirectory() as temporary, managed_cluster(Path(temporary, "postgres")) as cluster:
        corpus = Path(temporary, "corpus")
        corpus.mkdir()
        for number in range(arguments.documents):
            (corpus / f"{number}.md").write_text(page(number, SECTIONS))
        seconds = {}
        for workers in (1, 2):
            seconds[workers], texts = whole_run(
                cluster, Path(temporary, str(workers)), corpus, workers, arguments.latency
            )
            print(f"Workers: {workers}  seconds: {seconds[workers]:.1f}  texts embedded: {texts:,}", flush=True)
    print(f"Two workers are {seconds[1] / seconds[2]:.2f} times as fast as one (target {TARGET}).")


if __name__ == "__main__":
    main()

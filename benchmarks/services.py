"""A poll of an unchanged service, and a search by a caller in many groups: python -m benchmarks.services"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
import yaml

from benchmarks.endpoint import running_endpoint
from benchmarks.git import cpu_seconds
from kh_core.base.document import Document
from kh_core.control.startup import prepare_for_writing
from kh_core.control.work import INGEST, Lane, Task
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline.listing import list_source
from kh_core.runs.run import Options
from kh_core.search.library import Library, Query
from kh_core.sync.reports import run_and_report
from tests.support.hub import page, prose
from tests.support.postgres import managed_cluster
from tests.support.services.graph import Graph

REPEATS = 9
GROUPS, CALLERS_GROUPS = 5000, 200

# To fetch so many from the stand-in would take an hour, and an unchanged poll reads only their rows.
PADDING = """
with numbered as (select n, nextval('content_items_id_seq') as record from generate_series(1, %s) as n),
     records as (insert into content_items (id, dataset) select record, 'default' from numbered)
insert into source_documents (dataset, source, key, key_mark, record_id, stamp, converter, input_hash, workspaces, url)
select 'default', 'docs', 'Documents/padding/' || n || E'.md\\x1e\\x1flib/p' || n, sha256(int8send(n)),
       record, md5(n::text), 'markdown/2', sha256(int8send(n)), array['acl:group:g' || mod(n, 5000)],
       'https://example.org/' || n
from numbered
"""
MEMBERS = """
insert into source_groups
select 'default', 'docs', 'acl:group:g' || n,
       array(select 'acl:user:u' || mod(n * 7 + m, 20000) from generate_series(1, 50) as m)
           || case when n < %s then array['acl:user:caller'] end,
       null, now(), now() + interval '1 day'
from generate_series(0, %s - 1) as n
"""


def measure(hub: Hub, service: Graph, documents: int, searched: int) -> None:
    ((backend,),) = hub.knowledge.execute("select pg_backend_pid()")
    server, ref = psutil.Process(psutil.Process(backend).ppid()), SourceRef("default", "docs")

    def timed(name: str, work: Callable[[], object]) -> None:
        work()
        seconds, cpu = [], cpu_seconds(server)
        for _ in range(REPEATS):
            service.requests.clear()
            started = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - started)
        cpu = (cpu_seconds(server) - cpu) / REPEATS
        print(f"| {name} | {statistics.median(seconds) * 1000:.0f} | {cpu * 1000:.0f} | {len(service.requests)} |")

    for source in ("docs", "texts"):
        run_and_report(hub, Task(INGEST, Lane("default", source), Options()), "command").check()
    hub.knowledge.execute(PADDING, [documents])
    hub.knowledge.execute(MEMBERS, [CALLERS_GROUPS, GROUPS])
    with hub.servers.connect("knowledge", "owner") as owner:
        owner.execute("vacuum analyze")
    print("| Task | Median ms | CPU ms | Requests |\n| --- | --- | --- | --- |")
    timed(f"An unchanged poll of {documents:,} documents", lambda: list_source(hub, ref, automatic=True))
    with Library(hub.home) as library:
        query = Query(prose(1, 3))
        timed(f"A search of {searched:,} documents, with no limit", lambda: library.search(query))
        timed(
            f"The same in {CALLERS_GROUPS} of {GROUPS:,} groups, with their look-up",
            lambda: library.search(query, allowed=library.mirrored_workspaces(["acl:user:caller"])),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--searched", type=int, default=20_000)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("KH_")]:
        del os.environ[name]  # no hub of the user's may be written to
    with (
        tempfile.TemporaryDirectory() as temporary,
        managed_cluster(Path(temporary, "postgres")) as cluster,
        cluster.fresh_databases() as servers,
        running_endpoint() as endpoint,
        Graph() as service,
    ):
        os.environ.update(servers)
        home = Path(temporary)
        service.add("first.md", page("first"))
        texts = {"python": "benchmarks.services:texts", "options": {"count": options.searched}}
        embedding = {"provider": "openai", "model": "bench", "base_url": endpoint.url}
        dataset = {"recipe": {"embedding": embedding}, "sources": {"docs": service.settings, "texts": texts}}
        catalog = {
            "servers": "managed",
            "web": {"allow_private_hosts": "127.0.0.0/8"},
            "datasets": {"default": dataset},
        }
        (home / "kh.yaml").write_text(yaml.safe_dump(catalog))
        with Hub(home) as hub:
            prepare_for_writing(hub)
            measure(hub, service, options.documents, options.searched)


def texts(count: int) -> Iterator[Document]:
    """Each is shared with three groups."""
    for number in range(count):
        groups = [f"acl:group:g{number * step % GROUPS}" for step in (1, 7, 13)]
        yield Document(f"{number}.md", page(number), workspaces=groups)


if __name__ == "__main__":
    main()

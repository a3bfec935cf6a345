"""The Dagster resources say what they are connected to, and a run uses those that replace them."""

from datetime import timedelta

import dagster as dg

from kh_app.dagster_setup.factory import build_definitions
from kh_resources.postgres import KnowledgePostgres, PlatformPostgres
from kh_resources.services import Docling, Embedder, PullMD
from tests.support.site import article


def shown(hub):
    resources = build_definitions(hub.home).resources
    return {key: resource.connected_to for key, resource in resources.items() if key != "knowledge_hub"}


def test_each_resource_shows_what_it_is_connected_to_and_no_secret(hub, postgres):
    hub.embedding["api_key"] = "hunter2"
    hub.catalog["web"] = {"pullmd": {"url": "https://pullmd.example.org/hunter2?key=hunter2", "token": "hunter2"}}
    hub.save()
    ((owner,),) = hub.sql("select current_user")
    assert shown(hub) == {
        "platform_postgres": f"127.0.0.1:{postgres.port}/{owner}_platform",
        "knowledge_postgres": f"127.0.0.1:{postgres.port}/{owner}_knowledge",
        "docling": "child processes",
        "embedder": f"test-model at {hub.embedder.url.removesuffix('/v1')}",
        "pullmd": "https://pullmd.example.org",
    }
    (hub.home / "kh.yaml").write_text("datasets: [")
    assert set(shown(hub).values()) == {None}


def test_a_run_works_through_the_resources_that_replace_ours(hub, sources, site, pullmd):
    seen = {}

    def noting(base):
        class Noting(base):
            def connect(self, servers):
                connection = super().connect(servers)
                seen[self.server] = connection.execute("show work_mem").fetchone()[0]
                return connection

        return Noting

    class OurDocling(Docling):
        def converter(self, settings):
            converter = super().converter(settings)
            seen["workers"] = converter._workers
            return converter

    class OurPullMD(PullMD):
        def client(self, settings):
            client = super().client(settings)
            seen["patience"] = client.settings.patience
            return client

    hub.catalog["web"]["pullmd"] = {"url": pullmd.url, "token": "pmd_test"}
    sources(pages={"urls": [site.serve("/otters", article("otters"))]}, docs={"folder": "docs"})
    hub.write_pages(3)
    overrides = {
        "platform_postgres": noting(PlatformPostgres)(settings={"work_mem": "5MB"}),
        "knowledge_postgres": noting(KnowledgePostgres)(settings={"work_mem": "6MB"}),
        "docling": OurDocling(workers=3),
        "embedder": Embedder(batch_size=1),
        "pullmd": OurPullMD(patience_seconds=2),
    }
    job = build_definitions(hub.home, resources=overrides).resolve_job_def("ingest")
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions("kh_sources", ["default/docs", "default/pages"])
        for partition in instance.get_dynamic_partitions("kh_sources"):
            job.execute_in_process(instance=instance, partition_key=partition)
    assert seen == {"platform": "5MB", "knowledge": "6MB", "workers": 3, "patience": timedelta(seconds=2)}
    assert len(hub.documents("--state", "indexed")) == 4
    assert len(hub.embedder.requests) == len(hub.embedder.texts) >= 4

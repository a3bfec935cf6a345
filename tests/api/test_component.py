"""The hub among a user's own definitions: as a component, twice in one location, and downstream of their assets."""

import dagster as dg
import pytest
import yaml
from dagster.components.testing import create_defs_folder_sandbox

import knowledge_hub as kh
from kh_resources.services import Embedder
from tests.support.site import item, prose, rss


class TheirEmbedder(dg.ConfigurableResource):
    model: str


@dg.asset(key_prefix="crm", partitions_def=dg.StaticPartitionsDefinition(["north", "south"]))
def tickets(embedder: TheirEmbedder) -> None:
    assert embedder.model == "theirs"


THEIRS = dg.Definitions(assets=[tickets], resources={"embedder": TheirEmbedder(model="theirs")})


@pytest.fixture
def instance(tmp_path):
    with dg.instance_for_test(temp_dir=str(tmp_path)) as instance:
        yield instance


@pytest.mark.longer
def test_two_hubs_and_a_users_embedder_share_a_code_location_and_a_source_follows_its_deps(hub, instance, tmp_path):
    hub.sources["docs"]["deps"] = "crm/tickets"
    hub.sources["other"] = {"folder": "docs"}
    hub.save()
    hub.write_pages(2)
    merged = dg.Definitions.merge(
        THEIRS,
        kh.build_definitions(tmp_path / "elsewhere", key_prefix="legal", executor=None, shards=2),
        kh.build_definitions(hub.home, key_prefix="2nd", resources={"embedder": Embedder(batch_size=1)}, executor=None),
    )
    repository = merged.get_repository_def()
    repository.load_all_definitions()
    assert repository.asset_graph.get(dg.AssetKey(["2nd", "source_documents"])).parent_keys == {tickets.key}
    assert repository.asset_graph.get(dg.AssetKey(["legal", "source_documents"])).parent_keys == set()

    def tick(cursor):
        given = {"instance_ref": instance.get_ref(), "repository_def": repository, "resources": merged.resources}
        with dg.build_sensor_context(cursor=cursor, **given) as context:
            return repository.get_sensor_def("2nd__upstream_sensor").evaluate_tick(context)

    idle = tick(None)
    assert idle.run_requests == []
    dg.materialize([tickets], instance=instance, resources=THEIRS.resources, partition_key="north")
    woken = tick(idle.cursor)
    (request,) = woken.run_requests
    assert request.partition_key == "default/docs"
    repository.get_job(request.job_name).execute_in_process(
        instance=instance, partition_key=request.partition_key, tags=request.tags
    )
    assert len(hub.documents("--state", "indexed")) == 2
    assert len(hub.embedder.requests) == len(hub.embedder.texts)
    assert tick(woken.cursor).run_requests == []


@pytest.mark.longer
def test_a_dep_that_is_materialised_while_a_listed_run_is_in_the_queue_is_not_lost(hub, instance):
    hub.sources["docs"]["deps"] = "crm/tickets"
    hub.save()
    definitions = kh.build_definitions(hub.home)

    def tick(sensor):
        given = {"instance_ref": instance.get_ref(), "definitions": definitions, "resources": definitions.resources}
        with dg.build_sensor_context(**given) as context:
            return definitions.resolve_sensor_def(sensor).evaluate_tick(context).run_requests

    hub.write_pages(1)
    (queued,) = tick("folder_sensor")
    hub.write_pages(2)
    instance.report_runless_asset_event(dg.AssetMaterialization(tickets.key))
    for request in (queued, *tick("upstream_sensor")):
        job = definitions.resolve_job_def(request.job_name)
        job.execute_in_process(instance=instance, partition_key=request.partition_key, tags=request.tags)
    assert len(hub.documents("--state", "indexed")) == 2


@pytest.mark.longer
def test_only_what_the_catalog_turns_on_is_defined_and_what_it_turns_on_later_is_not_lost(hub, instance, site):
    def names(definitions):
        return {each.name for each in (*definitions.jobs, *definitions.sensors)}

    def tick(sensor):
        given = {"instance_ref": instance.get_ref(), "definitions": plain, "resources": plain.resources}
        with dg.build_sensor_context(**given) as context:
            return [each.job_name for each in plain.resolve_sensor_def(sensor).evaluate_tick(context).run_requests]

    plain = kh.build_definitions(hub.home)
    assert all(job.tags["kh/group"] for job in plain.jobs)
    assert dg.AssetKey("classifications") not in plain.resolve_all_asset_keys()
    hub.write_pages(1)
    hub.synchronise()

    hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}
    hub.dataset["enrichment"] = {"model": "test", "base_url": hub.embedder.url}
    feed = site.serve("/feed", rss(item("Otters", f"{site.url}/otters", content=prose("otters"))))
    hub.sources.update(news={"feeds": [feed]}, pages={"urls": [site.url], "deps": "crm/tickets", "enabled": False})
    hub.save()
    added = names(kh.build_definitions(hub.home)) - names(plain)
    assert added == {"enrich", "feed_sensor", "page_sensor", "upstream_sensor"}
    assert tick("run_queue_sensor") == ["ingest"]
    assert "enrich" not in tick("curation_sensor")
    assert "reload the code location" in str(hub.json("status")["faults"])


def test_a_dep_that_is_no_asset_key_is_refused_by_commands_and_still_lets_the_location_load(hub):
    hub.sources["docs"]["deps"] = ["crm//tickets"]
    hub.save()
    assert "crm/tickets" in hub.kh("status", status=2).err
    assert kh.build_definitions(hub.home).assets


def test_scaffolding_starts_a_hub_outside_defs_and_leaves_an_existing_one_alone():
    with create_defs_folder_sandbox() as sandbox:
        existing = sandbox.project_root / "old" / "kh.yaml"
        existing.parent.mkdir()
        existing.write_text("datasets: {}")
        new = sandbox.scaffold_component(kh.KnowledgeHubComponent, "hand-book")
        old = sandbox.scaffold_component(kh.KnowledgeHubComponent, "legal", {"home": "old"})
        assert existing.read_text() == "datasets: {}"
        assert ".kh/" in (sandbox.project_root / "hubs" / "hand_book" / ".gitignore").read_text()
        assert yaml.safe_load((old / "defs.yaml").read_text())["attributes"] == {"home": "old", "key_prefix": "legal"}
        with sandbox.load_component_and_build_defs(new) as (component, definitions):
            assert isinstance(component, kh.KnowledgeHubComponent)
            assert dg.AssetKey(["hand_book", "search_index"]) in definitions.resolve_all_asset_keys()
            assert definitions.resources["knowledge_hub__hand_book"].home == str(
                sandbox.project_root / "hubs/hand_book"
            )
            assert definitions.resources["embedder__hand_book"].connected_to == "auto at local"

"""Under a real Dagster daemon."""

import os
import signal

import pytest

from tests.support.hub import eventually, page, window
from tests.support.ui import running_ui
from tests.support.webhook import Webhook

pytestmark = pytest.mark.timeout(900)
REPOSITORY = {"repositoryLocationName": "knowledge_hub", "repositoryName": "__repository__"}


def runs(ui):
    query = (
        "{ runsOrError { ... on Runs { results { id jobName status tags { key } assetMaterializations { runId } } } } }"
    )
    return ui.graphql(query)["runsOrError"]["results"]


def status_of(ui, run_id):
    return next((run["status"] for run in runs(ui) if run["id"] == run_id), None)


def working_run(hub):
    query = """select dagster_run_id, pid from runs join workers using (dagster_run_id)
               where state = 'running' and lane = 'docs'"""
    return eventually(lambda: hub.sql(query, server="platform"))[0]


def launch(ui, job, config):
    query = """mutation ($run: ExecutionParams!) { launchRun(executionParams: $run) {
        ... on LaunchRunSuccess { run { id } } ... on RunConfigValidationInvalid { errors { message } } } }"""
    run = {"selector": REPOSITORY | {"jobName": job}, "runConfigData": {"ops": {f"{job}_step": {"config": config}}}}
    return ui.graphql(query, run=run)["launchRun"]["run"]["id"]


def launch_ingest(ui):
    query = "mutation ($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename } }"
    tags = [{"key": "dagster/partition", "value": "default/docs"}]
    ui.graphql(query, run={"selector": REPOSITORY | {"jobName": "ingest"}, "executionMetadata": {"tags": tags}})


@pytest.mark.slow
def test_a_daemon_indexes_and_scans_a_new_file_with_no_command_and_alerts_on_an_invalid_catalog(hub):
    def succeeded():
        return {lane for (lane,) in hub.sql("select lane from runs where state = 'succeeded'", server="platform")}

    with Webhook() as hook:
        hub.catalog["alerts"] = [hook.url]
        hub.save()
        hub.write("a.md", page("quince"))
        with running_ui(hub):
            eventually(lambda: "docs" in succeeded(), 240)
            assert hub.found("quince") == ["a.md"]
            (hub.home / "kh.yaml").write_text("datasets: [")
            eventually(lambda: "The catalog is invalid" in [alert["title"] for alert in hook.received], 240)
            eventually(lambda: "@duplicates" in succeeded(), 240)


@pytest.mark.slow
def test_a_backfill_launched_by_day_waits_lets_an_edit_through_and_completes_at_night(hub):
    names = [f"source{number}" for number in range(12)]
    hub.sources.clear()
    for name in names:
        hub.sources[name] = {"folder": name, "every": "2s"}
        hub.write("a.md", page(name), name)
    hub.save()
    hub.kh("ingest")
    paid = len(hub.embedder.embedded)

    with running_ui(hub) as ui:
        backfill = ui.graphql(
            """mutation ($backfill: LaunchBackfillParams!) {
                launchPartitionBackfill(backfillParams: $backfill) { ... on LaunchBackfillSuccess { backfillId } } }""",
            backfill={
                "selector": {"partitionSetName": "ingest_partition_set", "repositorySelector": REPOSITORY},
                "partitionNames": [f"default/{name}" for name in names],
            },
        )["launchPartitionBackfill"]["backfillId"]

        def its_runs():
            return [run for run in runs(ui) if {"key": "dagster/backfill"} in run["tags"]]

        def its_status():
            query = """query ($id: String!) {
                partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"""
            return ui.graphql(query, id=backfill)["partitionBackfillOrError"]["status"]

        (sleeper,) = eventually(
            lambda: hub.sql("select lane from runs where state = 'waiting'", server="platform"), 180
        )[0]
        hub.write("a.md", page(sleeper) + "\nQuinces are in season.\n", sleeper)
        eventually(lambda: hub.found("quinces"), 180)
        assert sorted(run["status"] for run in its_runs()) == ["QUEUED"] * 11 + ["STARTED"]
        assert not any(run["assetMaterializations"] for run in its_runs())

        hub.catalog["night_window"] = window(is_open=True)
        hub.save()
        assert eventually(lambda: its_status().startswith("COMPLETED") and its_status(), 600) == "COMPLETED_SUCCESS"
        assert [len(run["assetMaterializations"]) for run in its_runs()] == [5] * 12
        eventually(lambda: any((run["jobName"], run["status"]) == ("night", "SUCCESS") for run in runs(ui)), 180)
    assert len([text for text in hub.embedder.embedded[paid:] if "Page" in text]) == 1
    assert hub.sql("select count(*) from source_documents where todo is not null") == [(0,)]


@pytest.mark.slow
def test_failures_deaths_and_holds_alert_and_are_dealt_with_from_the_ui(hub):
    def alerted(words):
        return eventually(lambda: [alert for alert in hook.received if words in alert["title"]], 180)

    with Webhook() as hook:
        hub.catalog["alerts"] = [hook.url]
        hub.sources["docs"]["every"] = "2s"
        hub.embedding.update(batch_size=1, concurrency=1)
        hub.save()
        hub.write_pages(20)
        hub.embedder.latency = 1

        with running_ui(hub) as ui:
            cancelled, _ = working_run(hub)
            eventually(lambda: hub.embedder.embedded)
            ui.graphql("mutation ($id: String!) { terminateRun(runId: $id) { __typename } }", id=cancelled)
            eventually(lambda: status_of(ui, cancelled) == "CANCELED")
            assert hub.sql("select state from runs where lane = 'docs'", server="platform") == [("cancelled",)]

            launch_ingest(ui)
            killed, process = working_run(hub)
            os.kill(process, signal.SIGKILL)
            assert f"{ui.dagster}/runs/{killed}" in alerted("A worker died")[0]["message"]
            eventually(lambda: status_of(ui, killed) == "FAILURE")
            hub.embedder.latency = 0
            alerted("Recovered")
            hub.write("news.md", page("news"))
            eventually(lambda: hub.found("news"), 180)

            hub.embedder.quota = 0
            hub.write("more.md", page("more"))
            (failure,) = alerted("A run of default/docs failed")
            assert "quota" in failure["message"]
            hub.embedder.quota = None

            for number in range(15):
                (hub.docs / f"{number}.md").unlink()
            alerted("held at the brake")
            query = """{ assetCheckExecutions(assetKey: {path: ["search_index"]}, checkName: "change_brake", limit: 1) {
                status evaluation { description } } }"""
            (check,) = eventually(
                lambda: [c for c in ui.graphql(query)["assetCheckExecutions"] if c["status"] == "FAILED"]
            )
            assert "default/docs" in check["evaluation"]["description"]
            launch(ui, "approve", {"source": "docs"})
            eventually(lambda: len(hub.ids()) == 7, 180)

"""A job and its command are the same operation."""

from tests.support.launcher import Launcher


def metadata_of(hub, job, **config):
    with hub.core() as core:
        launcher = Launcher(core)
        outcome = launcher.run(job, **{f"{job}_step": config})
    outcome.check()
    events = (entry.dagster_event for entry in launcher.instance.all_logs(outcome.run_id) if entry.dagster_event)
    (output,) = (event.step_output_data for event in events if event.is_successful_output)
    return {name: figure.value for name, figure in output.metadata.items() if name != "seconds"}


def test_the_withdraw_job_gives_the_whole_receipt(hub):
    hub.write_pages(2)
    hub.synchronise()
    ids = hub.ids()
    by_command, by_job = hub.json("withdraw", "0.md", "--yes"), metadata_of(hub, "withdraw", record=ids["1.md"])
    assert by_job == by_command | {"withdrawal": 2, "id": ids["1.md"]}


def test_neither_the_reingest_job_nor_its_command_marks_a_disabled_source(hub):
    hub.write_pages(2)
    hub.synchronise()
    hub.sources["docs"]["enabled"] = False
    hub.save()
    assert hub.json("reingest", "--source", "docs") == []
    assert metadata_of(hub, "reingest", source="docs") == {"documents": 0}
    assert hub.json("status")["runs"] == []

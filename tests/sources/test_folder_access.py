"""Errors, renamed folders and symbolic links give no file a workspace that it was not meant for."""

import errno
import json
import os

import pytest

from tests.support.access import finds, mappings, move, note


def test_a_sub_folder_that_cannot_be_listed_covers_only_what_it_could_hide(divided, monkeypatch):
    for word in ("moved", "deleted", "excluded", "locked/hidden", "locked/remapped"):
        divided.write(f"pub/{word}.md", note(word.rpartition("/")[2]))
    divided.synchronise()
    os_open = os.open

    def refusing(path, *arguments, **options):  # permissions do not stop root
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return os_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing)
    move(divided, "pub/moved.md", "hr/moved.md")
    (divided.docs / "pub/deleted.md").unlink()
    divided.sources["docs"]["exclude"] = ["excluded.md"]
    divided.sources["docs"]["mappings"] += mappings(**{"pub/locked/remapped.md": "hr"})
    divided.save()
    divided.synchronise()
    assert finds(divided, "public", "moved excluded remapped") == divided.found("excluded") == []
    divided.synchronise()
    assert finds(divided, "public", "deleted hidden") == ["pub/locked/hidden.md"]


def test_settings_narrow_access_while_a_source_cannot_be_listed_or_is_held(hub):
    hub.sources["docs"]["workspaces"] = ["hr", "public"]
    hub.save()
    for number in range(12):
        hub.write(f"drafts/{number}.md", note("draft", number + 1))
    hub.write("kept.md", note("canteen"))
    hub.synchronise()
    ids = hub.ids()

    hub.sources["docs"]["exclude"] = ["drafts/"]
    hub.save()
    hub.synchronise()
    assert (hub.found("draft"), hub.ids()) == ([], ids)
    hub.docs.rename(hub.home / "unmounted")
    hub.sources["docs"]["workspaces"] = ["hr"]
    hub.save()
    hub.ingest(status=None)
    assert (finds(hub, "public", "canteen"), finds(hub, "hr", "canteen")) == ([], ["kept.md"])

    (hub.home / "unmounted").rename(hub.docs)
    del hub.sources["docs"]["exclude"]
    hub.save()
    hub.synchronise()
    assert (len(finds(hub, "hr", "draft")), hub.ids()) == (10, ids)


@pytest.mark.parametrize("blank", ["", " \n\n"])
def test_an_emptied_file_counts_as_missing(hub, blank):
    hub.write("door.md", note("doorcode"))
    hub.write("other.md", note("canteen"))
    hub.synchronise()
    hub.write("door.md", blank)
    hub.synchronise()
    assert hub.documents()["door.md"]["state"] == "missing"
    for _ in range(2):
        hub.synchronise()
        assert hub.found("doorcode") == []
    assert hub.documents()["door.md"]["state"] == "skipped"
    hub.write("door.md", note("keypad"))
    hub.synchronise()
    assert hub.found("keypad") == ["door.md"]


@pytest.mark.parametrize("release", ["mending", "approval"])
def test_files_of_a_renamed_restricted_folder_gain_no_workspace_until(hub, release):
    def write_map(restricted):
        hub.write(".kh-workspace-map.json", json.dumps({"mappings": mappings(policies="public", **{restricted: "hr"})}))

    write_map("policies/pay")
    hub.write("policies/leave.md", note("holiday"))
    hub.write("policies/pay/bands.md", note("salary"))
    hub.write("policies/pay/edited.md", note("bonus"))
    hub.synchronise()
    (hub.docs / "policies/pay").rename(hub.docs / "policies/pay and pensions")
    hub.write("policies/pay and pensions/edited.md", note("shares"))
    hub.synchronise()
    hub.write("policies/pay and pensions/later.md", note("annuity"))
    hub.write("policies/new.md", note("canteen"))
    hub.synchronise()
    restricted = "salary bonus shares annuity"
    assert finds(hub, "public", f"{restricted} canteen") == ["policies/new.md"]
    assert "left the prefix 'policies/pay/'" in hub.kh("ingest", status=None).err
    assert hub.json("status")["sources"][0]["state"] == "held"

    if release == "mending":
        write_map("policies/pay and pensions")
        hub.synchronise()
    else:
        hub.kh("approve", "docs")
    counts = [len(finds(hub, workspace, restricted)) for workspace in ("hr", "public")]
    assert counts == ([3, 0] if release == "mending" else [0, 3])
    assert hub.json("status")["sources"][0]["state"] == "ok"


def test_a_symbolic_link_gives_no_more_access_than_its_target_has(divided):
    divided.sources["docs"]["include"] = ["pub/**", "hr/**"]
    divided.save()
    divided.write("hr/pay.md", note("salary"))
    divided.write("private/diary.md", note("diary"))
    (divided.docs / "pub/one.md").symlink_to("../hr/pay.md")
    (divided.docs / "pub/two.md").symlink_to("../private/diary.md")
    divided.synchronise()
    assert (finds(divided, "public", "salary"), divided.found("diary")) == ([], [])
    assert finds(divided, "hr", "salary") == ["hr/pay.md"]


def test_a_map_that_is_mended_with_a_typing_error_releases_nothing(hub):
    def synchronise_with(**restricted):
        hub.sources["docs"]["mappings"] = mappings(**{"": "public"}, **restricted)
        hub.save()
        hub.synchronise()
        return [workspace for workspace in ("public", "hr") if finds(hub, workspace, "salary")]

    hub.write("pay/bands.md", note("salary"))
    assert synchronise_with(pay="hr") == ["hr"]
    (hub.docs / "pay").rename(hub.docs / "wages")
    assert synchronise_with(pay="hr") == synchronise_with(wagse="hr") == []
    assert synchronise_with() == ["public"]


def test_recycle_bins_and_snapshots_are_skipped_and_no_pattern_is_a_comment(hub, monkeypatch):
    bins = ["#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", "~snapshot", "$RECYCLE.BIN", "RECYCLER"]
    bins += ["Network Trash Folder", "@GMT-2026.01.31-07.00.00", "team/#Recycle", ".Trash-1000"]
    kept = ["#general", "recycle", "recycled", "snapshots", "trash"]
    for folder in (*bins, *kept, "#private"):
        hub.write(f"{folder}/case.md", note("grievance", folder))
    hub.sources["docs"]["exclude"] = ["#private/"]
    hub.dataset["brake"] = {"at_least": 1}
    hub.save()
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("kh_core.sources.files.walk.hidden_reason", lambda name: None)
        hub.synchronise()
    hub.synchronise()
    assert hub.found("grievance", "-k", 50) == [f"{folder}/case.md" for folder in kept]
    assert sorted(hub.documents("--state", "skipped")) == sorted(f"{folder}/" for folder in bins)

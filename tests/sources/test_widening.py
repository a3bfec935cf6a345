"""A text that is known under a prefix gains no workspace by turning up under a shorter one, until that is approved."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest

from tests.support.access import finds, mappings, move, note
from tests.support.documents import zipped
from tests.support.git import Repository
from tests.support.hub import STAGES, prose
from tests.support.s3 import s3_server

MAP_FILE = ".kh-workspace-map.json"
MAP = json.dumps({"mappings": mappings(policies="sales", bids="bids", **{"policies/pay": "people"})})
PAY = {"bands": "salary", "extras": "bonus"}
SECRETS = "salary bonus"


@pytest.fixture
def policies(hub):
    hub.write(MAP_FILE, MAP)
    hub.write("policies/general/leave.md", note("holiday"))
    hub.write("bids/tender.md", note("tender"))
    for name, word in PAY.items():
        hub.write(f"policies/pay/{name}.md", note(word))
    hub.synchronise()
    return hub


def copy(hub, old, new, stamp=""):
    hub.write(new, stamp + (hub.docs / old).read_text())


def is_held(hub):
    return any(document["held"] for document in hub.documents().values())


def rename_and_leave_a_readme(hub):
    (hub.docs / "policies/pay").rename(hub.docs / "policies/salaries")
    hub.write("policies/pay/README.md", note("moved"))


def copy_then_delete(hub):
    shutil.copytree(hub.docs / "policies/pay", hub.docs / "policies/salaries")
    hub.synchronise()
    assert finds(hub, "sales", SECRETS) == []
    shutil.rmtree(hub.docs / "policies/pay")


def move_one_at_a_time(hub):
    move(hub, "policies/pay/bands.md", "policies/bands.md")
    hub.synchronise()
    assert finds(hub, "sales", SECRETS) == []
    move(hub, "policies/pay/extras.md", "policies/general/other.md", "Draft\n\n")


def go_away_and_return(hub):
    away = (hub.docs / "policies/pay").rename(hub.home / "away")
    for _ in range(2):
        hub.synchronise()
    assert hub.found(SECRETS) == []
    hub.write("policies/one.md", (away / "bands.md").read_text())
    hub.write("policies/two.md", (away / "extras.md").read_text() + "\nChecked.\n")


def copy_with_changes(hub):
    copy(hub, "policies/pay/bands.md", "policies/one.md", "Draft\n\n")
    copy(hub, "policies/pay/extras.md", "policies/digest.md", prose("digest", 300) + "\n\n")


def overwrite_open_files(hub):
    hub.write("policies/rota.md", note("rota"))
    hub.synchronise()
    move(hub, "policies/pay/bands.md", "policies/general/leave.md")
    move(hub, "policies/pay/extras.md", "policies/rota.md", "Draft\n\n")


def append_to_open_files(hub):
    hub.write("policies/rota.md", note("rota"))
    hub.synchronise()
    for name, key in (("bands", "policies/rota.md"), ("extras", "policies/general/leave.md")):
        copy(hub, f"policies/pay/{name}.md", key, (hub.docs / key).read_text())


def return_before_the_map(hub):
    (hub.docs / MAP_FILE).unlink()
    (hub.docs / "policies/pay").rename(hub.docs / "policies/salaries")
    hub.synchronise()
    hub.write(MAP_FILE, MAP)


def rename_the_source_too(hub):
    rename_and_leave_a_readme(hub)
    hub.synchronise()
    hub.sources["handbook"] = hub.sources.pop("docs")
    hub.save()


@pytest.mark.parametrize(
    "change",
    [
        rename_and_leave_a_readme,
        copy_then_delete,
        move_one_at_a_time,
        go_away_and_return,
        copy_with_changes,
        overwrite_open_files,
        append_to_open_files,
        return_before_the_map,
        rename_the_source_too,
    ],
)
def test_a_text_under_a_shorter_prefix_waits_for_approval_while_the_rest_goes_on(policies, change):
    change(policies)
    policies.write("policies/general/canteen.md", note("canteen"))
    for _ in range(2):
        policies.synchronise()
        assert finds(policies, "sales", f"{SECRETS} canteen") == ["policies/general/canteen.md"]
    policies.kh("approve", *policies.sources)
    for _ in range(2):
        assert len(finds(policies, "sales", SECRETS)) == 2
        policies.synchronise()


def test_a_waiting_text_waits_through_edits_and_moves_until_it_is_back_or_approved(policies):
    move(policies, "policies/pay/bands.md", "policies/bands.md")
    assert policies.ingest("--dry-run")["would_hold"]
    policies.synchronise()
    policies.write("policies/bands.md", note("salary", "rewritten"))
    policies.synchronise()
    move(policies, "policies/bands.md", "policies/general/rates.md")
    policies.synchronise()
    assert finds(policies, "sales", SECRETS) == []
    move(policies, "policies/general/rates.md", "policies/pay/rates.md")
    policies.synchronise()
    assert (len(finds(policies, "people", SECRETS)), is_held(policies)) == (2, False)

    copy(policies, "policies/pay/extras.md", "policies/extras.md", "Draft\n\n")
    policies.synchronise(STAGES[:2])
    policies.kh("approve", "docs")
    policies.synchronise()
    move(policies, "policies/extras.md", "policies/general/perks.md")
    policies.synchronise()
    assert (finds(policies, "sales", SECRETS), is_held(policies)) == (["policies/general/perks.md"], False)


def test_a_text_that_gains_nothing_or_is_moved_on_purpose_does_not_wait(policies):
    copy(policies, "policies/general/leave.md", "policies/pay/leave.md")
    move(policies, "policies/pay/bands.md", "bids/2027/bands.md")
    for name in ("policies/both.md", "policies/pay/both.md"):
        policies.write(name, note("pension"))
    policies.synchronise()
    move(policies, "policies/general/leave.md", "policies/leave.md")
    policies.synchronise()
    assert finds(policies, "sales", "holiday pension") == ["policies/both.md", "policies/leave.md"]
    assert (finds(policies, "bids", SECRETS), is_held(policies)) == (["bids/2027/bands.md"], False)


def test_a_mapped_folder_that_is_dragged_into_another_gains_nothing_there(policies):
    (policies.docs / "policies/pay").rename(policies.docs / "bids/pay")
    policies.synchronise()
    assert (finds(policies, "bids", SECRETS), is_held(policies)) == ([], True)


def test_a_file_that_was_overwritten_by_mistake_is_released_when_its_own_text_is_back(policies):
    copy(policies, "policies/pay/bands.md", "policies/general/leave.md")
    policies.synchronise()
    policies.write("policies/general/leave.md", note("holiday"))
    policies.synchronise()
    assert finds(policies, "sales", f"{SECRETS} holiday") == ["policies/general/leave.md"]


@pytest.fixture(params=["folder", "git", "bucket"])
def change_tree(request, hub):
    """Writes files, or deletes those given as None, in each kind of tree. Then it syncs."""

    def in_folder(files):
        for name, text in files.items():
            (hub.docs / name).unlink() if text is None else hub.write(name, text)

    def in_bucket(files):
        for name, text in files.items():
            s3.delete(name) if text is None else s3.put(name, text)

    with ExitStack() as held:
        apply = in_folder
        if request.param == "git":
            apply, hub.sources["docs"] = Repository(hub.docs).commit, {"git": "docs"}
        elif request.param == "bucket":
            os.environ.update((s3 := held.enter_context(s3_server())).environment)
            apply, hub.sources["docs"] = in_bucket, {"folder": s3.url}
        hub.save()
        yield lambda files: (apply(files), hub.synchronise())


def test_every_tree_keeps_its_readers_while_it_is_empty_and_gives_no_text_away(hub, change_tree):
    files = {MAP_FILE: MAP, "policies/leave.md": note("holiday")}
    files |= {f"policies/pay/{name}.md": note(word) for name, word in PAY.items()}
    change_tree(files)
    change_tree(dict.fromkeys(files))
    assert (finds(hub, "sales", "holiday"), len(finds(hub, "people", SECRETS))) == (["policies/leave.md"], 2)

    files["policies/bands.md"] = files.pop("policies/pay/bands.md")
    files["policies/#recycle/pay/extras.md"] = files.pop("policies/pay/extras.md")
    change_tree(files | {"policies/pay/README.md": note("moved")})
    change_tree({"policies/canteen.md": note("canteen")})
    assert finds(hub, "sales", f"{SECRETS} holiday canteen") == ["policies/canteen.md", "policies/leave.md"]
    assert hub.found("bonus") == []


def test_a_missing_document_still_loses_what_the_settings_take_away(policies):
    shutil.rmtree(policies.docs / "policies")
    policies.write(MAP_FILE, MAP.replace("people", "board"))
    policies.synchronise()
    assert (finds(policies, "people", SECRETS), len(finds(policies, "sales", "holiday"))) == ([], 1)

    policies.sources["docs"]["mappings"] = mappings(bids="bids")
    policies.save()
    (policies.docs / MAP_FILE).unlink()
    policies.synchronise()
    (policies.docs / "bids/tender.md").unlink()
    del policies.sources["docs"]["mappings"]
    policies.save()
    policies.synchronise()
    assert (finds(policies, "bids", "tender"), policies.found("tender")) == ([], ["bids/tender.md"])


def test_a_text_that_only_shares_a_template_with_a_restricted_one_does_not_wait(policies):
    def write(key, word, stamp=""):
        policies.write(key, f"{stamp}{word} {prose(word, 3)} {prose('letterhead', 200)}")

    write("policies/pay/letter.md", "raise")
    write("policies/notice.md", "parking")
    policies.synchronise()
    write("policies/menu.md", "canteen")
    write("policies/copy.md", "raise", "Draft\n\n")
    policies.synchronise()
    assert finds(policies, "sales", "raise canteen") == ["policies/menu.md"]


def test_an_open_file_may_grow_after_a_restricted_text_was_taken_from_it(policies):
    copy(policies, "policies/general/leave.md", "policies/pay/leave.md", "Draft\n\n")
    policies.synchronise()
    copy(policies, "policies/general/leave.md", "policies/general/leave.md", note("canteen"))
    policies.synchronise()
    assert finds(policies, "sales", "canteen") == ["policies/general/leave.md"]


@pytest.mark.longer
def test_packing_or_unpacking_a_text_gives_it_no_workspace(policies):
    def short(word):
        return {f"{word}.md": f"The {word} is 90,000."}

    def pack(key, *words, **more):
        members = {name: text for word in words for name, text in short(word).items()}
        policies.write(key, zipped(members | {"logo.bin": b"\0\1"} | more))

    for word in ("wage", "fee", "grant"):
        policies.write(f"policies/pay/{word}.md", short(word)[f"{word}.md"])
    pack("policies/pay/old.zip", "pension", "stipend", "parking", **{"more.md": note("more")})
    pack("policies/growing.zip", **{"rota.md": note("rota")})
    pack("policies/open.zip", "grant", "parking", **{"menu.md": note("menu")})
    for folder in ("policies", "policies/pay"):
        policies.write(f"{folder}/README.md", note("readme"))
    policies.synchronise()

    pack("policies/pay.zip", "wage")
    policies.write("policies/pension.md", short("pension")["pension.md"])
    pack("policies/repacked.zip", "stipend")
    pack("policies/growing.zip", "fee", **{"rota.md": note("rota")})
    policies.write("policies/digest.md", note("readme") + note("salary") + prose("digest", 300))
    # These gain nothing: they share only what is open already, or has no text.
    pack("policies/open.zip", "grant", "parking", "canteen", **{"menu.md": note("menu")})
    policies.write("policies/parking.md", short("parking")["parking.md"])
    for _ in range(2):
        policies.synchronise()
        assert finds(policies, "sales", "wage pension stipend fee salary") == []
        assert finds(policies, "sales", "canteen parking") == ["policies/open.zip", "policies/parking.md"]
    policies.kh("approve", "docs")
    policies.synchronise()
    assert len(finds(policies, "sales", "wage pension stipend fee salary")) == 5


@pytest.mark.slow
def test_a_restore_or_a_reingest_releases_no_waiting_text(embedded_hub):
    hub = embedded_hub
    hub.write(MAP_FILE, MAP)
    for name, word in PAY.items():
        hub.write(f"policies/pay/{name}.md", note(word))
    hub.synchronise()
    move(hub, "policies/pay/bands.md", "policies/bands.md", "Draft\n\n")
    hub.synchronise()
    hub.kh("backup")
    for word in ("pension", "overtime"):
        hub.write(f"policies/pay/{word}.md", note(word))
    hub.synchronise()
    move(hub, "policies/pay/extras.md", "policies/extras.md")
    move(hub, "policies/pay/pension.md", "policies/pension.md", "Draft\n\n")
    (hub.docs / "policies/pay/overtime.md").unlink()
    for command in (["ingest"], ["restore", "--yes"], ["ingest"], ["reingest", "--now"]):
        hub.kh(*command, status=0 if "restore" in command else 3)
        assert finds(hub, "sales", f"{SECRETS} pension overtime") == []
        if "restore" in command:
            hub.write("policies/hours.md", note("overtime"))


@pytest.mark.longer
def test_a_rebuild_releases_no_text_that_began_to_wait_after_the_archive_was_made(policies, night):
    night(policies)
    for word in ("pension", "overtime"):
        policies.write(f"policies/pay/{word}.md", note(word))
    policies.synchronise()
    for word in ("pension", "overtime"):
        move(policies, f"policies/pay/{word}.md", f"policies/{word}.md")
    policies.synchronise()
    policies.write("policies/overtime.md", note("overtime rates"))
    policies.synchronise()
    policies.sql("drop schema kh, kh_generations cascade")
    policies.kh("up")
    policies.synchronise()
    assert finds(policies, "sales", "pension overtime holiday") == ["policies/general/leave.md"]

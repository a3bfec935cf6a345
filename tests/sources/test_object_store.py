import json
import os

import pytest

from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.kinds import open_reader
from tests.support.hub import page
from tests.support.s3 import s3_server


@pytest.fixture
def s3(hub):
    with s3_server() as server:
        os.environ.update(server.environment)
        hub.sources["docs"] = {"folder": f"{server.url}/shared", "exclude": ["padding/"]}
        hub.save()
        yield server


def test_a_named_profile_gives_the_keys_and_the_endpoint(hub, s3, tmp_path):
    given = {name: os.environ.pop(name) for name in s3.environment if name != "AWS_ALLOW_HTTP"}
    settings = {name.lower(): given[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    settings |= {"region": given["AWS_REGION"], "endpoint_url": given["AWS_ENDPOINT_URL"]}
    (tmp_path / "aws").write_text("[profile work]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()))
    os.environ.update(AWS_CONFIG_FILE=str(tmp_path / "aws"), AWS_PROFILE="work", AWS_EC2_METADATA_DISABLED="true")
    s3.put("shared/a.md", page("a"))
    assert hub.ingest()["added"] == 1
    os.environ["AWS_PROFILE"] = "play"
    assert "AWS_PROFILE" in hub.kh("ingest", status=1).err


def test_a_bucket_is_read_like_a_folder(hub, s3):
    mappings = [{"path_prefix": "policies", "workspace_ids": ["sales"]}]
    s3.put("shared/.kh-workspace-map.json", json.dumps({"mappings": mappings}).encode("utf-16"))
    s3.put("shared/policies/50% off #1.md", "# Offers\n\nThe wombat discount.")
    s3.put("shared/cafe\u0301.md", page("café"))
    for key in ("shared/policies/", "shared/.git/a.md", "shared/.git/b.md", "shared/photo.heic", "shared-not/x.md"):
        s3.put(key, "" if key.endswith("/") else page(key))
    assert hub.ingest()["added"] == 2
    documents = hub.documents()
    assert {key: document["state"] for key, document in documents.items()} == {
        "policies/50% off #1.md": "indexed",
        "caf\u00e9.md": "indexed",
        ".git/": "skipped",
        "photo.heic": "skipped",
    }
    assert hub.found("wombat", "--workspace", "sales") == ["policies/50% off #1.md"]

    s3.downloads.clear()
    assert hub.ingest()["unchanged"] == 2
    assert set(s3.downloads) == {"shared/.kh-workspace-map.json"}

    s3.put("shared/moved.md", s3.get("shared/cafe\u0301.md"))
    s3.delete("shared/cafe\u0301.md")
    s3.put("shared/policies/50% off #1.md", "# Offers\n\nThe numbat discount.")
    result = hub.ingest()
    assert (result["moved"], result["changed"], result["embedded"]) == (1, 1, 1)
    assert hub.ids()["moved.md"] == documents["caf\u00e9.md"]["id"]


@pytest.mark.slow
def test_every_page_of_keys_is_listed_and_a_page_that_fails_deletes_nothing(hub, s3):
    for number in range(1050):
        s3.put(f"shared/padding/{number}.md", "x")
    for name in ("a", "b", "z"):
        s3.put(f"shared/{name}.md", page(name))
    hub.synchronise()
    assert set(hub.documents()) == {"a.md", "b.md", "z.md"}

    s3.refuses_later_pages = True
    s3.delete("shared/b.md")
    for _ in range(2):
        assert "SlowDown" in hub.kh("ingest", status=None).err
    assert {document["state"] for document in hub.documents().values()} == {"indexed"}

    s3.refuses_later_pages = False
    hub.synchronise()
    hub.synchronise()
    assert set(hub.documents()) == {"a.md", "z.md"}


def test_a_bucket_that_is_not_there_fails_the_run_by_name(hub, s3):
    hub.sources["docs"] = {"folder": "s3://no-such-bucket"}
    hub.save()
    assert "bucket of source docs cannot be listed" in hub.kh("ingest", status=1).err
    assert "NoSuchBucket" in hub.kh("status").out


def test_a_bucket_can_be_given_on_the_command_line(hub, s3):
    s3.put("other/a.md", page("a"))
    assert hub.json("check", f"{s3.url}/other")["records"] == 1
    assert hub.ingest(f"{s3.url}/other")["added"] == 1


def listing(hub, url):
    hub.sources["docs"] = {"folder": url}
    hub.save()
    with Hub(hub.home) as core, open_reader(core, SourceRef("default", "docs")) as reader:
        entries = list(reader.entries())
        assert not reader.problems and len({entry.key for entry in entries}) == len(entries)
        return {entry.key: entry.skipped or reader.read(entry)[1] for entry in entries}


def test_a_prefix_is_taken_as_it_is_written(hub, s3):
    prefixes = {"C# notes": "C# notes", "why?": "why?", "50% [é]": "50% [é]", "our%20notes/": "our notes"}
    for prefix in ("C", "why", *prefixes.values()):
        s3.put(f"{prefix}/a.md", prefix)
    for written, prefix in prefixes.items():
        assert listing(hub, f"{s3.url}/{written}") == {"a.md": prefix.encode()}


def test_a_folders_marker_is_no_file(hub, s3):
    for marker in ("shared/", "shared/v1.2/", "shared/notes.md/", "shared/a.md/"):
        s3.put(marker, "")
    s3.put("shared/a.md", "Text.")
    assert listing(hub, f"{s3.url}/shared") == {"a.md": b"Text."}


@pytest.mark.parametrize("padding", [0, pytest.param(1030, marks=pytest.mark.slow)])
def test_a_key_that_is_no_path_is_skipped_and_the_rest_are_listed(hub, s3, padding):
    bad, good = ["m//a.md", "m\tb.md", "m/../c.md", "m/./d.md", "/e.md"][: 4 if padding else 5], ["a.md", "z.md"]
    for key in [*bad, *good, *(f"b/{number}.heic" for number in range(padding))]:
        s3.put(f"shared/{key}", key)
    found = listing(hub, f"{s3.url}/shared")
    assert len(found) == len(bad) + len(good) + padding
    assert all(found[key] == key.encode() for key in good)
    assert all("rename it" in found[key] for key in bad)

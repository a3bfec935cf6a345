"""Digits that are one document's key and another's number never pick a document."""

import re
import shlex

from kh_core.base.document import Document
from tests.support.hub import prose
from tests.support.launcher import Launcher


def test_digits_that_could_mean_either_are_refused_and_a_prefix_says_which(hub, inbox):
    keys = ["2", "7", "3", "record:1", "1"]
    inbox("put", [Document(key, f"walrus{number} {prose(key)}") for number, key in enumerate(keys, 1)])
    hub.synchronise()
    assert hub.ids() == {key: number for number, key in enumerate(keys, 1)}
    for command in (
        "withdraw 2 --yes",
        "show 2",
        "explain 2",
        "link 2 hr",
        "duplicates confirm 7 2",
        "forms suggest 2",
    ):
        assert "record:2 or key:2" in hub.kh(*command.split(), status=2).err
    meant = {"key:2": 1, "record:2": 2, "7": 2, "3": 3, "4": 4, "key:record:1": 4, "record:1": 1}
    assert {doc: hub.json("show", doc)["id"] for doc in meant} == meant

    inbox("put", [Document("5", "not synced yet")])
    assert "record:5 or key:5" in hub.kh("withdraw", "5", "--yes", status=2).err

    hub.kh("withdraw", "key:2", "--yes")
    assert hub.json("explain", "key:2")["state"] == "withdrawn"
    assert "record:2 or key:2" in hub.kh("withdraw", "2", "--yes", status=2).err
    with hub.core() as core:
        Launcher(core).run("withdraw", withdraw_step={"record": 2}).check()
    assert sorted(hub.ids()) == ["1", "3", "record:1"]


def test_a_key_that_looks_like_a_path_to_another_never_picks_that_one(hub, inbox, monkeypatch):
    keys = ["./a.md", "a.md", "./alone.md", "cafe\u0301", "caf\u00e9"]
    inbox("put", [Document(key, prose(key)) for key in keys])
    hub.sources["docs"] = {"folder": "docs"}
    hub.save()
    hub.write("b.md", prose("top"))
    monkeypatch.chdir(hub.write("inner/b.md", prose("inner")).parent)
    hub.synchronise()
    for key in ("./a.md", "./b.md", "key:cafe\u0301"):
        assert "could be any of these" in hub.kh("withdraw", key, "--yes", status=2).err
    hub.kh("withdraw", "./alone.md", "--yes")
    assert hub.json("explain", "./alone.md")["state"] == "withdrawn"
    assert len(hub.ids()) == 6


def test_a_printed_command_means_the_documents_that_it_was_printed_for(hub, inbox):
    texts = {"3": f"Effective 2025-01-01. {prose('leave', 80)}", "4": f"Effective 2026-01-01. {prose('leave', 80)}"}
    inbox("put", [Document(key, text) for key, text in (texts | {"1": prose(1), "2": prose(2)}).items()])
    hub.sources["docs"] = {"folder": "docs"}
    hub.save()
    hub.write("it's; $(odd).pages", "text")
    hub.synchronise()
    (command,) = re.findall(r"kh (duplicates confirm .*)", hub.kh("duplicates").out)
    hub.kh(*shlex.split(command))
    assert hub.found("effective") == ["4"]
    refusal = hub.kh("duplicates", "confirm", "key:3", "it's; $(odd).pages", status=2).err
    assert hub.json(*shlex.split(re.findall(r"`kh (.*)`", refusal)[0]))["state"] == "skipped"

"""Each service against a kill, a limited token, a withdrawal and a restore."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from kh_core.search.library import Library, Query
from tests.sources.places.services import GoogleDrive, Mailbox, SharePoint, Wiki
from tests.support.hub import prose
from tests.support.services.server import SECRET
from tests.support.traces import traces

ROOT = Path(__file__).parents[2]
KINDS = [SharePoint, GoogleDrive, Wiki, pytest.param(Mailbox, marks=pytest.mark.servers)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_no_kill_loses_a_change_and_no_restore_undoes_a_withdrawal_or_a_loss_of_access(kind, embedded_hub, request):
    hub = embedded_hub
    with ExitStack() as held, Library(hub.home) as library:
        place = kind(hub, request.getfixturevalue, held)
        hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"]}
        hub.sources["docs"] = place.settings | {"workspaces": ["staff"]}
        hub.save()

        def found(*allowed):
            hits = library.search(Query("walrus", mode="keyword"), allowed=allowed).hits
            return {word for hit in hits for word in ("otter", "narwhal", "vole", "heron") if word in hit.text}

        def found_by(user):
            return found(*library.mirrored_workspaces([place.server.workspace(f"user:{user}")]))

        for word in ("otter", "narwhal", "vole"):
            place.put(word, f"walrus {word} {prose(word)}")
        if mirrors := kind in (SharePoint, GoogleDrive):
            place.server.groups["sales"] = ["bob", "cy"]
            place.server.change("top", grants=["group:sales", "user:ann"])
        hub.synchronise()
        assert (found("staff"), found("guests")) == ({"otter", "narwhal", "vole"}, set())
        hub.kh("backup")

        place.put("heron", f"walrus heron {prose('heron')}")
        place.remove("vole")
        if mirrors:
            place.server.groups["sales"] = ["cy"]
            place.server.change("top", grants=["group:sales"])
        for step in ("add_new", "note_listing"):
            command = [sys.executable, "-m", "tests.support.killing", "worker", step, "ingest"]
            assert subprocess.run(command, cwd=ROOT).returncode == -9
        hub.synchronise()
        hub.kh("withdraw", place.key("narwhal"), "--yes")
        assert found("staff") == {"otter", "heron"}

        hub.kh("restore", "--yes")
        assert "narwhal" not in found("staff")
        if mirrors:
            assert found_by("ann") == found_by("bob") == set()
        elif kind is Wiki:  # it may have gone because it was restricted
            assert "vole" not in found("staff")
        for _ in range(2):
            hub.synchronise()
        assert (found("staff"), found("guests")) == ({"otter", "heron"}, set())
        if mirrors:
            assert [found_by(user) for user in ("ann", "bob", "cy")] == [set(), set(), {"otter", "heron"}]
        assert traces(hub, prose("narwhal")[:20], SECRET) == []

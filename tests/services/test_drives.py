"""SharePoint and Google Drive, which share one mechanism."""

import io
import time
from datetime import UTC, datetime, timedelta

import pytest

from kh_app.server.identity.groups import names_of, workspaces_of
from kh_core.base.errors import HubError
from kh_core.hub.hub import SourceRef
from kh_core.pipeline.listing import list_source
from tests.support.hub import window
from tests.support.identity import Issuer
from tests.support.services.drive import Drive
from tests.support.services.graph import Graph, certificate
from tests.support.services.server import SECRET, private_key
from tests.support.serving import running_server
from tests.support.traces import traces

both = pytest.mark.parametrize("service", [Graph, Drive])
one_quickly = pytest.mark.parametrize("service", [Graph, pytest.param(Drive, marks=pytest.mark.slow)])


def poll(hub):
    with hub.core() as core:
        return list_source(core, SourceRef("default", "docs"), automatic=True)


@one_quickly
@pytest.mark.longer
def test_the_log_is_followed_through_renames_deletions_and_expiry(service, company, hub):
    with service() as server:
        firm, folder = company(server), server.add("plans")
        inner = server.add("old", parent=folder)
        plan, twin = (server.add("a.md", firm.text(word), inner) for word in ("plan", "twin"))
        others = [server.add(f"{number}.md", firm.text(number)) for number in range(4)]
        server.throttled, started = 2, time.monotonic()
        assert firm.sync() == 6, "two files may have one path"
        assert time.monotonic() - started > 0.4
        assert firm.hits()["0.md"].url == f"https://example.org/{others[0]}"
        server.change(twin, name="b.md")
        firm.sync()
        numbers = firm.numbers()

        server.requests.clear()
        poll(hub)
        assert len(server.requests) <= 6

        server.change(folder, name="schemes")
        counts = poll(hub).counts
        assert (counts["moved"], counts["changed"], counts["unchanged"]) == (2, 0, 4)
        assert (firm.sync(), server.reads) == (0, [])
        assert firm.numbers() == (numbers := {key.replace("plans", "schemes"): id_ for key, id_ in numbers.items()})
        server.change(plan, name="c.md", data=firm.text("rewritten"))
        firm.sync()
        assert firm.numbers()["schemes/old/c.md"] == numbers["schemes/old/a.md"]

        server.change(folder, is_deleted=True)
        firm.sync()
        assert firm.found() == ["0.md", "1.md", "2.md", "3.md"]
        server.change(folder, is_deleted=False)  # its files keep their old date, and the log does not name them
        assert (firm.sync(), len(firm.found())) == (0, 6)

        server.nodes[twin].is_deleted = True  # it is closed to the hub, and the log names only its folder
        server.change(inner, grants=["user:bob"])
        firm.sync()
        assert "schemes/old/b.md" not in firm.found()

        server.change(others[0], is_deleted=True)
        server.expire()
        assert (firm.sync(), server.reads) == (0, [])
        assert ("0.md" in firm.found(), "0.md" in firm.found("ann")) == (True, False), "it was absent only once"
        firm.sync()
        assert "0.md" not in firm.found()


@one_quickly
def test_people_find_what_they_may_read_at_the_source(service, company, hub):
    with service() as server:
        firm, folder = company(server), server.add("pay", grants=["group:people", "anyone"])
        server.groups |= {"people": ["bob", "payroll"], "payroll": ["cy"]}
        bands = server.add("bands.md", firm.text("bands"), folder)
        server.add("open.md", firm.text("open"))
        firm.sync()
        assert [firm.found(user) for user in ("ann", "bob", "cy", "eve")] == [["open.md"], *[["pay/bands.md"]] * 2, []]

        versions = hub.sql("select xmin::text from source_documents order by id")
        server.groups["payroll"] = []
        firm.sync()
        assert (firm.found("bob"), firm.found("cy")) == (["pay/bands.md"], [])
        assert hub.sql("select xmin::text from source_documents order by id") == versions

        server.change(folder, grants=["user:cy"])
        assert (firm.sync(), server.reads) == (0, [])
        assert (firm.found("bob"), firm.found("cy")) == ([], ["pay/bands.md"])

        server.forbidden = f"/{bands}/permissions"
        server.change(bands, grants=["group:people"])
        firm.sync()
        assert firm.found("bob") == firm.found("cy") == []
        assert "permissions cannot be read" in hub.kh("explain", f"{server.prefix}pay/bands.md").out
        server.forbidden = None
        firm.sync()
        assert firm.found("bob") == ["pay/bands.md"], "it is asked for again, though the log is silent"

        hub.sql("update source_groups set expires_at = now()")
        assert firm.found("bob") == []
        server.forbidden = "/groups/"
        firm.sync()
        assert firm.found("bob") == []
        assert "members cannot be read" in hub.sql("select problems from sources")[0][0][0]

        server.change(bands, grants=["user:bob", server.permission("user:cy") | _odd_role(server)])
        firm.sync()
        assert firm.found("bob") == []
        assert "not understood" in hub.kh("explain", f"{server.prefix}pay/bands.md").out


def _odd_role(server):
    return {"roles": ["sp.custom"]} if isinstance(server, Graph) else {"role": "custom"}


@pytest.mark.slow
@both
def test_nothing_is_deleted_by_a_revoked_credential_or_an_empty_answer(service, company, hub):
    with service() as server:
        firm = company(server)
        ids = [server.add(f"{number}.md", firm.text(number)) for number in range(3)]
        firm.sync()
        server.is_revoked = True
        with pytest.raises(HubError):
            firm.sync()
        assert "login was refused" in hub.kh("doctor", status=None).out
        server.is_revoked = False
        server.expire()
        away = {id_: server.nodes.pop(id_) for id_ in ids}
        for _ in range(2):
            firm.sync()
        assert len(firm.found()) == 3
        server.nodes |= away
        assert (firm.sync(), len(firm.found("ann"))) == (0, 3)

        # What the log has missed is found by a full listing, which waits for the night.
        server.nodes[ids[0]].data = firm.text("unlogged").encode()
        hub.sql("update source_cursors set full_at = now() - interval '8 days'")
        assert poll(hub).counts["changed"] == 0
        hub.catalog["night_window"] = window(True)
        hub.save()
        assert poll(hub).counts["changed"] == 1


@pytest.mark.slow
@both
def test_patterns_checks_and_erasure_reach_a_service(service, company, hub):
    with service() as server:
        firm, drafts = company(server), server.add("drafts")
        server.add("narwhal's drafts", parent=drafts)
        moved, gone = (server.add(f"{word}.md", firm.text(word)) for word in ("moved", "narwhal"))
        server.add("kept.md", firm.text("kept"))
        firm.settings["exclude"] = ["drafts/"]
        firm.sync()
        hub.docs.rmdir()  # or else the name would mean that folder
        assert hub.json("check", "docs")["found"] == 3
        assert "can be read, with" in hub.kh("doctor", status=None).out

        server.change(moved, parent=drafts)
        hub.kh("withdraw", f"{server.prefix}narwhal.md", "--yes")
        server.change(gone, name="narwhal2.md", data=firm.text("narwhal again"))
        server.add("narwhal.md", firm.text("uploaded again"))
        firm.sync()
        assert firm.found() == ["kept.md"]
        assert traces(hub, "narwhal", SECRET, private_key()[1].splitlines()[1]) == []

        server.forbidden = "/permissions"
        assert "the credential needs" in hub.kh("doctor", status=1).out
        firm.settings |= {"permissions": False, "workspaces": ["staff"]}
        firm.sync()
        assert (firm.hits()["kept.md"].workspaces, firm.found("ann")) == (["staff"], [])


@pytest.mark.slow
def test_docs_are_exported_and_permissions_end_on_time(company, hub):
    from docx import Document

    with Drive() as server:
        firm, document = company(server), Document()
        document.add_paragraph(firm.text("minutes"))
        document.save(file := io.BytesIO())
        whole = {"type": "domain", "role": "reader", "domain": "example.org"}
        minutes = server.add("Minutes", file.getvalue(), grants=[whole | {"allowFileDiscovery": True}], kind="document")
        server.add("Survey", b"", kind="form")
        ending = server.permission("user:bob") | {"expirationTime": (datetime.now(UTC) + timedelta(1)).isoformat()}
        server.add("loan.md", firm.text("loan"), grants=[whole, ending])
        poll(hub)
        server.nodes[minutes].version += 1  # between its listing and its export, and with no word in the log
        firm.sync()
        assert firm.found() == ["loan.md"]
        firm.sync()
        assert (firm.found("eve"), firm.found("bob")) == (["Minutes.docx"], ["Minutes.docx", "loan.md"])
        assert "no text to export" in hub.documents()["Survey"]["reason"]

        ending["expirationTime"] = past = "2020-01-01T00:00:00+00:00"
        hub.sql("update source_documents set location = %s where key like 'loan%%'", f'{{"until": "{past}"}}'.encode())
        assert (firm.sync(), server.reads, firm.found("bob")) == (0, [], ["Minutes.docx"])


@pytest.mark.slow
def test_a_jwt_finds_what_a_sites_own_group_may_read(company, hub, site):
    with Graph() as server:
        firm, issuer = company(server), Issuer(site)
        server.groups |= {"4": ["bob", "sales"], "sales": ["cy"]}
        server.add("plan.md", firm.text("plan"), grants=["siteGroup:4"])
        firm.sync()
        assert firm.found("bob") == []
        firm.settings["certificate"] = str(hub.write("hub.pem", certificate(), "."))
        firm.sync()
        with running_server(hub, *issuer.options) as served:

            def found(**claims):
                answer = served.http.get(
                    "/search?query=walrus", headers={"Authorization": f"Bearer {issuer.token(**claims)}"}
                )
                return len(answer.json()["hits"]) if answer.is_success else answer.status_code

            assert [found(oid=f"id-{user}") for user in ("bob", "cy", "eve")] == [1, 1, 403]
            server.groups["sales"] = []
            firm.sync()
            assert found(oid="id-cy") == 403


@pytest.mark.slow
def test_sharepoints_claims_stand_for_their_groups(company):
    with Graph() as server:
        firm = company(server)
        server.groups |= {"staff": ["ann"], "team": ["bob"], "team-owners": ["cy"]}
        claims = {
            "everyone": "c:0(.s|true",
            "internal": "c:0-.f|rolemanager|spo-grid-all-users/1234",
            "security": "c:0t.c|tenant|team",
            "members": "c:0o.c|federateddirectoryclaimprovider|team",
            "owners": "c:0o.c|federateddirectoryclaimprovider|team_o",
        }
        passing = server.permission("user:eve") | {"roles": ["SP.Limited Access"]}
        for name, claim in claims.items():
            server.add(f"{name}.md", firm.text(name), grants=[claim, passing])
        firm.sync()
        found = [firm.found(user) for user in ("ann", "bob", "cy", "eve")]
        assert found == [["everyone.md", "internal.md"], ["members.md", "security.md"], ["owners.md"], []]


@pytest.mark.slow
def test_a_providers_restore_puts_no_one_back_into_a_group(company, hub):
    with Graph() as server:
        firm = company(server)
        server.groups["sales"] = ["bob", "cy"]
        server.add("plan.md", firm.text("plan"), grants=["group:sales"])
        firm.sync()
        hub.sql(
            "create table kept as select * from source_groups, lateral (select last_narrowing from lineage) as count"
        )
        server.groups["sales"] = ["cy"]
        firm.sync()
        hub.sql("update source_groups g set members = k.members, read_at = k.read_at from kept k where k.name = g.name")
        hub.sql("update lineage set last_narrowing = (select last_narrowing from kept)")
        hub.kh("status")
        assert firm.found("bob") == []
        poll(hub)
        assert (firm.found("bob"), firm.found("cy")) == ([], ["plan.md"])


def test_only_claims_that_a_user_cannot_choose_say_who_they_are():
    claims = {"email": "Ann@example.org", "upn": "ann@corp.example.org"}
    assert names_of(claims, None) == names_of(claims | {"email_verified": False}, None) == []
    assert names_of(claims | {"email_verified": True}, None) == ["acl:domain:example.org", "acl:user:ann@example.org"]
    assert "acl:user:ann@corp.example.org" in names_of(claims, "upn")
    assert workspaces_of("groups", ["sales", "acl:user:ann@example.org"], None) == ("sales",)


@pytest.mark.slow
def test_googles_refusal_for_the_rate_of_calls_is_waited_out(company):
    class Busy(Drive):
        def answer(self, request):
            if request.form or request.path in self.requests:
                return super().answer(request)
            self.requests.append(request.path)
            return 403, {"error": {"errors": [{"reason": "userRateLimitExceeded"}]}}, {"Retry-After": "0"}

    with Busy() as server:
        firm = company(server)
        server.groups["sales"] = ["bob"]
        server.add("plan.md", firm.text("plan"), grants=["group:sales"])
        assert (firm.sync(), firm.found("bob")) == (1, ["plan.md"])


@pytest.mark.slow
def test_a_source_that_is_pointed_elsewhere_gives_its_old_groups_no_new_members(company):
    with Graph() as server:
        firm = company(server)
        firm.settings["certificate"] = str(firm.hub.write("hub.pem", certificate(), "."))
        server.groups |= {"4": ["bob"], "staff": ["bob"]}
        server.add("plan.md", firm.text("plan"), grants=["siteGroup:4"])
        server.add("news.md", firm.text("news"), grants=["c:0(.s|true"])
        firm.sync()
        assert firm.found("bob") == ["news.md", "plan.md"]

        # Every site has a group 4. The old site's documents stay until the new one has been listed.
        server.routes = server.routes | {"/other/oauth2/v2.0/token": "token"}
        server.site, server.forbidden = lambda request: {"id": "another-site"}, "/drives"
        firm.settings["tenant"] = "other"
        server.groups |= {"4": ["eve"], "staff": ["eve"]}
        with pytest.raises(HubError):
            firm.sync()
        assert firm.found("eve") == []


def test_a_folder_that_cannot_be_walked_keeps_no_one_from_losing_access(company):
    with Graph() as server:
        firm, folder = company(server), server.add("pay", grants=["user:ann", "user:bob"])
        server.add("bands.md", firm.text("bands"), folder)
        memo = server.add("memo.md", firm.text("memo"), grants=["user:ann", "user:bob"])
        firm.sync()
        assert firm.found("bob") == ["memo.md", "pay/bands.md"]

        server.forbidden = f"/{folder}/children"
        for each in (folder, memo):
            server.change(each, grants=["user:ann"])
        firm.sync()
        assert (firm.found("ann"), firm.found("bob")) == (["memo.md", "pay/bands.md"], [])

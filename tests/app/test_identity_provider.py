import asyncio
import json
import os
import socket
import threading
import time

import httpx2
import jwt
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth, ServerSettings
from mcp.client.streamable_http import streamable_http_client

from kh_app import cli
from kh_app.server.identity import keys
from kh_app.server.identity.provider import IdentityProvider
from kh_app.server.tokens import Forbidden, Unrecognised
from kh_core.base.errors import HubError
from tests.support.identity import AUDIENCE, ISSUER, Issuer, openid_provider
from tests.support.serving import running_server

GUID = "4f1c0b7e-55aa-4c3e-9d0a-6b2f8e1d7c90"
MAP = {"/sales": ["sales"], "Sales Team": ["sales", "bids"], GUID: ["board"], "ops": ["it"], "not ops": []}


@pytest.fixture
def issuer(site):
    return Issuer(site)


def provider(issuer, claim="workspaces"):
    return IdentityProvider(ISSUER, [AUDIENCE], keys.SigningKeys(ISSUER, issuer.jwks_url), claim=claim)


async def granted(checking, token, mapped=None):
    """The token's workspaces, or the reason why it has none."""

    async def current_map():
        return mapped

    try:
        return (await checking.grant_for(token, current_map)).workspaces
    except (Unrecognised, Forbidden) as error:
        return str(error)


@pytest.mark.parametrize(
    ("claim", "claims", "workspaces"),
    [
        ("groups", {"groups": ["sales", "bids", 7]}, ("sales", "bids")),
        ("groups", {"groups": "field sales"}, ("field sales",)),
        ("https://example.org/teams", {"https://example.org/teams": ["sales"]}, ("sales",)),
        ("realm_access.roles", {"realm_access": {"roles": ["sales"]}}, ("sales",)),
        ("scope", {"scope": "sales bids"}, ("sales", "bids")),
    ],
)
def test_a_jwt_grants_the_workspaces_in_its_claim(issuer, claim, claims, workspaces):
    assert asyncio.run(granted(provider(issuer, claim), issuer.token(**claims))) == workspaces


@pytest.mark.parametrize(
    ("groups", "workspaces"),
    [
        (["/sales", "Sales Team", GUID, {}], ("sales", "bids", "board")),
        ("Sales Team", ("sales", "bids")),
        (f"ops {GUID}", ("it", "board")),
        (["board", "other ops", "/sales"], ("sales",)),
    ],
)
def test_with_a_map_only_the_groups_that_it_names_give_workspaces(issuer, groups, workspaces):
    assert asyncio.run(granted(provider(issuer, "groups"), issuer.token(groups=groups), MAP)) == workspaces


@pytest.mark.parametrize(
    ("claim", "claims", "mapped", "cause"),
    [
        ("realm_access.roles", {"realm_access": ["sales"]}, None, "lists nothing under `realm_access.roles`"),
        ("groups", {"groups": {"sales": False}}, None, "none of its `groups`"),
        ("groups", {}, None, "lists nothing under `groups`"),
        ("groups", {"groups": ["sales"]}, MAP, "identity.workspaces"),
        ("groups", {"groups": "not ops"}, MAP, "identity.workspaces"),
        ("groups", {"groups": "ops contractors"}, MAP, "identity.workspaces"),
        ("groups", {"groups": ["sales"]}, {}, "identity.workspaces"),
        ("groups", {"_claim_names": {"groups": "src1"}}, MAP, "too many groups"),
        ("groups", {"hasgroups": True}, None, "too many groups"),
    ],
)
def test_a_caller_with_no_workspace_is_told_why(issuer, claim, claims, mapped, cause):
    assert cause in asyncio.run(granted(provider(issuer, claim), issuer.token(**claims), mapped))


def test_only_a_current_jwt_from_the_issuer_for_this_audience_is_accepted(issuer, site):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600}
    wrong = [
        (issuer.token(exp=time.time() - 120), "expired"),
        (issuer.token(exp=None), "lacks"),
        (issuer.token(nbf=time.time() + 120), "not valid yet"),
        (issuer.token(iss="https://login.example.org"), "--jwt-issuer"),
        (issuer.token(aud="another"), "--jwt-audience"),
        (issuer.token(aud=None), "--jwt-audience"),
        (issuer.token(aud=None, client_id="another"), "--jwt-audience"),
        (issuer.token(aud="another", client_id=AUDIENCE), "--jwt-audience"),
        (issuer.token(key_id="unknown"), "does not publish"),
        (Issuer(site, "/other-keys").token(), "signature"),
        (jwt.encode(claims, None, "none", {"kid": "first"}), "algorithm"),
        (jwt.encode(claims, "a shared secret of 32 characters", "HS256", {"kid": "first"}), "algorithm"),
        *((token, "well-formed") for token in ("not.a.jwt", "é", "")),
    ]
    checking = provider(issuer)
    for token, cause in wrong:
        refusal = asyncio.run(granted(checking, token))
        assert refusal.startswith("The token is refused")
        assert cause in refusal
    for audience in ({"aud": ["another", AUDIENCE]}, {"aud": None, "client_id": AUDIENCE, "token_use": "access"}):
        assert asyncio.run(granted(checking, issuer.token(workspaces="sales", **audience))) == ("sales",)
    assert len(site.hits("/keys")) == 1


@pytest.mark.parametrize(("body", "status"), [("", 503), ("<html>", 200), ('{"keys": []}', 200)])
def test_a_provider_that_gives_no_keys_is_an_outage_and_not_a_wrong_token(issuer, site, body, status):
    site.serve("/keys", body, status=status)
    with pytest.raises(HubError, match="keys cannot be fetched"):
        asyncio.run(granted(provider(issuer), issuer.token()))


def test_a_known_key_never_waits_for_a_provider_that_hangs_and_a_failed_fetch_cools_off(issuer, site, monkeypatch):
    checking, answer, release = provider(issuer), site.routes["/keys"], threading.Event()
    known, unknown = issuer.token(workspaces="sales"), issuer.token(key_id="second")

    async def calls():
        assert await granted(checking, known) == ("sales",)
        site.routes["/keys"] = lambda _: release.wait(60) and answer
        with monkeypatch.context() as later:
            for name, seconds in {"FRESH": 0, "COOLING": 0, "FETCH": 1}.items():
                later.setattr(keys, f"{name}_SECONDS", seconds)
            waiting = [asyncio.create_task(granted(checking, unknown)) for _ in range(100)]
            await asyncio.sleep(0)
            assert await granted(checking, known) == ("sales",)
            assert not any(task.done() for task in waiting)
            assert {type(each) for each in await asyncio.gather(*waiting, return_exceptions=True)} == {HubError}
        fetches = len(site.hits("/keys"))
        with pytest.raises(HubError, match="keys cannot be fetched"):
            await granted(checking, unknown)
        assert await granted(checking, known) == ("sales",)
        assert len(site.hits("/keys")) == fetches <= 2

        monkeypatch.setattr(keys, "USABLE_SECONDS", 0)
        with pytest.raises(HubError, match="keys cannot be fetched"):
            await granted(checking, known)

    try:
        asyncio.run(calls())
    finally:
        release.set()


@pytest.mark.parametrize(
    "path", ["/realm/.well-known/openid-configuration", "/.well-known/oauth-authorization-server/realm"]
)
def test_the_keys_are_found_from_the_issuer_whose_metadata_must_name_it(issuer, site, path, capfd):
    def check(**metadata):
        site.serve(path, json.dumps({"issuer": name, "jwks_uri": issuer.jwks_url} | metadata))
        checking = IdentityProvider(name, [AUDIENCE], keys.SigningKeys(name, None))
        return asyncio.run(granted(checking, issuer.token(iss=name, workspaces="sales")))

    name = f"{site.url}/realm/"
    assert check() == ("sales",)
    for wrong, cause in (({"issuer": site.url}, "calls itself"), ({"jwks_uri": None}, "no https://")):
        with pytest.raises(HubError, match="keys cannot be fetched"):
            check(**wrong)
        assert cause in capfd.readouterr().err


def test_settings_that_would_weaken_the_check_are_refused(issuer, capfd):
    for options, advice in (
        (issuer.options[2:], "--jwt-issuer"),
        ([*issuer.options[:-1], issuer.jwks_url.replace("127.0.0.1", "0.0.0.0")], "https://"),
        (["--jwt-issuer", "login", "--jwt-audience", AUDIENCE], "https://"),
        ([*issuer.options, "--workspace", "sales"], "--jwt-claim"),
    ):
        assert cli.run(["serve", *options]) == 2
        assert advice in capfd.readouterr().err


@pytest.mark.longer
def test_a_server_takes_jwts_beside_tokens_that_change_while_it_runs(divided_hub, issuer):
    first, second, path = "first" * 4, "second" * 4, divided_hub.home / "tokens.yaml"
    path.write_text(first)
    with running_server(divided_hub, "--tokens-file", path, "--access-log", *issuer.options) as server:

        def found(token):
            answer = server.http.get("/search?query=walrus", headers={"Authorization": f"Bearer {token}"})
            return sorted(hit["key"] for hit in answer.json()["hits"]) if answer.is_success else answer.status_code

        assert found(issuer.token(workspaces=["sales"])) == ["plan.md", "prices.md"]
        assert found(issuer.token(sub="ann")) == 403
        assert found(issuer.token(exp=1)) == 401
        assert (len(found(first)), found(second)) == (3, 401)
        path.write_text(f"{{token: {second}, workspaces: [board]}}")
        assert (found(first), found(second)) == (401, ["hushed-pay.md", "hushed-plan.md"])

        token = issuer.token(sub="bo b\n", workspaces=["/sales"])
        told = server.http.get("/search?query=walrus", headers={"Authorization": f"Bearer {token}"}).json()
        assert "None of your workspaces (/sales)" in told["notice"]
        divided_hub.catalog["identity"] = {"workspaces": {"/sales": "sales"}}
        divided_hub.save()
        assert found(token) == ["plan.md", "prices.md"]
        divided_hub.catalog["identity"] = {"workspace": {}}
        divided_hub.save()
        assert (found(token), len(found(second))) == (503, 2)

        challenge = server.http.post("/mcp", headers={"Host": "hub.example", "X-Forwarded-Proto": "https"}).headers
        metadata = "/.well-known/oauth-protected-resource"
        assert challenge["www-authenticate"] == f'Bearer resource_metadata="https://hub.example{metadata}/mcp"'
        published = server.http.get(metadata).json()
        assert (published["resource"], published["authorization_servers"]) == (server.url, [ISSUER])
        log = server.log.read_text()
    for line in ("jwt:ann gives no workspace", "it has expired", "jwt:bo%20b%0A /search 200", "until this is mended"):
        assert line in log
    assert token not in log


@pytest.mark.slow
def test_the_official_client_signs_in_through_an_openid_provider_and_sees_only_its_groups_workspaces(divided_hub):
    hub = divided_hub
    hub.catalog["identity"] = {"workspaces": MAP}
    hub.save()
    hub.kh("up")
    (hub.home / "kh.yaml").unlink()  # so the map comes from the catalog version
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    resource = f"http://127.0.0.1:{port}/mcp"

    async def seen_by(user):
        async def sign_in(url):
            async with httpx2.AsyncClient(trust_env=False, timeout=60) as browser:
                form = (await browser.get(url)).headers["location"]
                (await browser.post(form, data={"sub": user}, follow_redirects=True)).raise_for_status()

        async def open_url(url):
            browsing.append(asyncio.create_task(sign_in(url)))

        browsing, settings = [], {resource: ServerSettings(assume_pkce_support=True)}
        auth = BrowserAuth("tests", server_settings=settings, open_url=open_url)
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=60) as carrier,
            Client(streamable_http_client(resource, http_client=carrier)) as client,
        ):
            hits = (await client.call_tool("search", {"query": "walrus"})).structured_content["hits"]
        await asyncio.gather(*browsing)
        return sorted(hit["key"] for hit in hits)

    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    with openid_provider(ann=["/sales", "board"], bob=[GUID]) as issuer:
        options = ["--jwt-issuer", issuer, "--jwt-audience", resource, "--jwt-claim", "groups", "--jwt-scope", "openid"]
        with running_server(hub, "--port", port, *options):
            assert asyncio.run(asyncio.wait_for(seen_by("ann"), 90)) == ["plan.md", "prices.md"]
            assert asyncio.run(asyncio.wait_for(seen_by("bob"), 90)) == ["hushed-pay.md", "hushed-plan.md"]

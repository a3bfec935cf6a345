"""The commands that serve the corpus: to applications and agents, and to operators."""

import os
from pathlib import Path

import click

from kh_app.commands.common import open_hub
from kh_core.base.errors import UsageError

_PASSWORD = "KH_INSPECTOR_PASSWORD"


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs tokens.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--stdio", is_flag=True, help="Speak MCP on standard input and output, and open no port.")
@click.option(
    "--tokens-file",
    type=click.Path(path_type=Path),
    envvar="KH_SERVE_TOKENS_FILE",
    help="A YAML list of bearer tokens and their limits. KH_SERVE_TOKENS may hold the same.",
)
@click.option("--jwt-issuer", envvar="KH_SERVE_JWT_ISSUER", help="Accept the JWTs of this identity provider.")
@click.option(
    "--jwt-audience", envvar="KH_SERVE_JWT_AUDIENCE", multiple=True, help="What a JWT must be for. May be repeated."
)
@click.option("--jwks-url", envvar="KH_SERVE_JWKS_URL", help="The provider's keys, if its metadata does not give them.")
@click.option(
    "--jwt-scope", envvar="KH_SERVE_JWT_SCOPE", multiple=True, help="A scope for clients to ask for. May be repeated."
)
@click.option("--url", envvar="KH_SERVE_URL", help="The address that callers use, if a proxy hides it from the server.")
@click.option(
    "--jwt-claim",
    envvar="KH_SERVE_JWT_CLAIM",
    default="workspaces",
    show_default=True,
    help="The claim that lists a caller's groups or workspaces.",
)
@click.option(
    "--jwt-user-claim",
    envvar="KH_SERVE_JWT_USER_CLAIM",
    metavar="NAME",
    help="A claim that holds a caller's address and that no user can edit, for mirrored permissions.",
)
@click.option("--workspace", "workspaces", multiple=True, help="Without tokens, serve only this. May be repeated.")
@click.option(
    "--dataset", "datasets", multiple=True, help="Without tokens or to JWTs, serve only this. May be repeated."
)
@click.option(
    "--threads",
    type=click.IntRange(1, 64),
    default=4,
    show_default=True,
    help="Calls answered at once, and so the most connections to each database server.",
)
@click.option("--access-log", is_flag=True, help="Print each call's caller, route, status and time.")
def serve(
    host: str,
    port: int,
    stdio: bool,
    tokens_file: Path | None,
    jwt_issuer: str | None,
    jwt_audience: tuple[str, ...],
    jwt_scope: tuple[str, ...],
    url: str | None,
    jwks_url: str | None,
    jwt_claim: str,
    jwt_user_claim: str | None,
    workspaces: tuple[str, ...],
    datasets: tuple[str, ...],
    threads: int,
    access_log: bool,
) -> None:
    """Serve search, documents and citations over HTTP and MCP. Only a token with `write` can change anything."""
    from kh_app.server import serving, tokens
    from kh_app.server.gate import Bearers
    from kh_app.server.identity.keys import SigningKeys
    from kh_app.server.identity.provider import IdentityProvider
    from kh_app.server.identity.sign_in import SignIn

    grant = tokens.Grant(workspaces=workspaces or None, datasets=datasets or None)
    if stdio:
        serving.over_stdio(grant, threads)
        return
    listed, provider = tokens.load(tokens_file), None
    if jwt_issuer and jwt_audience:
        keys = SigningKeys(jwt_issuer, jwks_url)
        provider = IdentityProvider(
            jwt_issuer,
            jwt_audience,
            keys,
            claim=jwt_claim,
            user_claim=jwt_user_claim,
            scopes=jwt_scope,
            datasets=grant.datasets,
        )
    elif jwt_issuer or jwt_audience or jwks_url:
        raise UsageError("To accept JWTs, give both --jwt-issuer and --jwt-audience.")
    if provider and workspaces:
        raise UsageError("A JWT lists its own workspaces, in the claim that --jwt-claim names: leave out --workspace.")
    if listed and (workspaces or datasets):
        raise UsageError("With tokens, each has its own limits: move --workspace and --dataset to the tokens' entries.")
    sign_in = SignIn(provider, url) if provider else None
    access = Bearers(listed, provider, sign_in) if listed or provider else grant
    serving.over_http(access, host, port, threads, access_log)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help=f"Any but loopback needs {_PASSWORD}.")
@click.option("--port", type=click.IntRange(0, 65535), default=3001, show_default=True)
@click.option("--curate", is_flag=True, help="Let visitors approve, correct, upload and decide.")
def inspector(host: str, port: int, curate: bool) -> None:
    """Serve the inspector alone, where Dagster is not run by `kh ui`. Without --curate it is read-only."""
    from kh_app.inspector import site
    from kh_app.server.loopback import is_loopback, listen
    from kh_app.server.running import run_until_stopped

    password = os.environ.get(_PASSWORD, "").strip()
    if 0 < len(password) < 16:
        raise UsageError(f"{_PASSWORD} needs at least 16 characters: make one with `openssl rand -hex 32`.")
    if not password and not is_loopback(host):
        raise UsageError(f"Anyone who can reach {host} could read the corpus: set {_PASSWORD} first.")
    with open_hub(writing=curate) as hub:
        server = site.server_for(hub.home, password, curate)
    with listen(host, port) as listener:
        run_until_stopped(server, listener, "{url}/")


COMMANDS = [serve, inspector]

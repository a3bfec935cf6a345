"""Commands for the servers."""

from typing import TYPE_CHECKING

import click

from kh_app.commands.common import json_option, open_hub
from kh_app.commands.output import report, say, table, tell

if TYPE_CHECKING:
    from kh_core.db.names import Role, Server
    from kh_core.db.servers import Servers, ServerState


def _servers() -> "Servers":
    from kh_core.hub.home import locate, servers_of

    return servers_of(*locate())


@click.command()
@json_option
def up(as_json: bool) -> None:
    """Start the servers, migrate them, and bring them level with each other."""
    report(bring_up(), as_json, lambda: say("Both servers are up."))


def bring_up() -> list["ServerState"]:
    from kh_app.dagster_setup.launcher import Launcher
    from kh_core.pipeline import catching_up, deletion
    from kh_core.runs.run import Run

    _servers().up()
    with open_hub(writing=True) as hub:
        deletion.apply_pending(hub)
        for dataset in hub.datasets:
            catching_up.keep_live_current(Run(hub, dataset, "@up"))
        Launcher(hub)
        return hub.servers.describe()


@click.command()
@json_option
def down(as_json: bool) -> None:
    """Stop the embedded servers."""
    servers = _servers()
    servers.down()
    outcome = "Both servers are stopped." if servers.mode == "embedded" else "The servers are managed, so they stay up."
    report(servers.describe() if as_json else None, as_json, lambda: tell(outcome))


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check the servers, the catalog, the sources and the services."""
    from kh_core.hub.hub import Hub
    from kh_core.operations.doctor import examine

    with Hub() as hub:
        findings = examine(hub)
    rows = [finding._asdict() | {"result": "ok" if finding.ok else "FAILED"} for finding in findings]
    report(findings, as_json, lambda: table(rows, ["result", "check", "detail"]))
    return int(not all(finding.ok for finding in findings))


@click.command("db-url")
@click.argument("server", type=click.Choice(["platform", "knowledge"]))
@click.option("--role", type=click.Choice(["owner", "worker", "reader"]), default="owner", show_default=True)
@json_option
def db_url(server: "Server", role: "Role", as_json: bool) -> None:
    """Print a libpq URL, with its password."""
    url = _servers().url(server, role)
    report(url, as_json, lambda: click.echo(url))


COMMANDS = [up, down, doctor, db_url]

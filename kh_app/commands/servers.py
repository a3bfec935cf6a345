"""Commands for the servers and the UI."""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from kh_app.commands.common import confirm, json_option, open_hub, yes_option
from kh_app.output import report, say, table, tell

if TYPE_CHECKING:
    from kh_core.db.names import Role, Server
    from kh_core.db.servers import Servers


def _servers() -> "Servers":
    from kh_core.home import locate, servers_of

    return servers_of(*locate())


@click.command()
@json_option
def up(as_json: bool) -> None:
    """Start the servers, migrate them, and bring them level with each other."""
    report(_bring_up(), as_json, lambda: say("Both servers are up."))


def _bring_up() -> list[dict[str, Any]]:
    from kh_app.launcher import Launcher
    from kh_core.index import catching_up
    from kh_core.runs import deletion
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
def backup(as_json: bool) -> None:
    """Copy an embedded hub's servers and id key to .kh/backups, where the copy is kept for seven days."""
    from kh_core.backup import backups

    with open_hub(writing=True) as hub:
        folder = backups.make(hub)
    report({"backup": folder.name, "path": str(folder)}, as_json, lambda: say(f"Backed up to {folder}."))


@click.command()
@click.argument("name", required=False, metavar="[BACKUP]")
@yes_option
@json_option
def restore(name: str | None, yes: bool, as_json: bool) -> None:
    """Put an embedded hub's servers back as they were in a backup, by default the latest. Withdrawals still hold."""
    from kh_core.backup import backups, restoring
    from kh_core.hub import Hub

    with Hub() as hub:
        folder = backups.choose(hub, name)
        confirm(f"Replace both servers with the backup {folder.name}, and lose what was stored since?", yes)
        restoring.restore(hub, folder)
    _bring_up()
    message = f"Restored {folder.name}. `kh ingest` brings in what has changed since."
    report({"backup": folder.name, "path": str(folder)}, as_json, lambda: say(message))


@click.command()
def down() -> None:
    """Stop the embedded servers."""
    servers = _servers()
    servers.down()
    tell("Both servers are stopped." if servers.mode == "embedded" else "The servers are managed, so they stay up.")


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check the servers, the catalog, the sources and the services."""
    from kh_app.doctor import examine

    findings = examine()
    rows = [{**finding, "result": "ok" if finding["ok"] else "FAILED"} for finding in findings]
    report(findings, as_json, lambda: table(rows, ["result", "check", "detail"]))
    return int(not all(finding["ok"] for finding in findings))


@click.command("db-url")
@click.argument("server", type=click.Choice(["platform", "knowledge"]))
@click.option("--role", type=click.Choice(["owner", "worker", "reader"]), default="owner", show_default=True)
@json_option
def db_url(server: "Server", role: "Role", as_json: bool) -> None:
    """Print a libpq URL, with its password."""
    url = _servers().url(server, role)
    report(url, as_json, lambda: click.echo(url))


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(port: int) -> int:
    """Start Dagster's webserver and daemon, and the inspector, on loopback."""
    from kh_app.ui import serve

    with open_hub(writing=True) as hub:
        return serve(hub, port)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def dagster(arguments: tuple[str, ...]) -> None:
    """Run Dagster's own command on this hub's instance."""
    from kh_app import dagster_home

    with open_hub(writing=True) as hub:
        environment = os.environ | dagster_home.environment(hub)
    os.execve(sys.executable, [sys.executable, "-m", "dagster", *arguments], environment)


COMMANDS = [up, down, backup, restore, doctor, db_url, ui, dagster]

"""Commands that back up and restore an embedded hub."""

import click

from kh_app.commands.common import confirm, json_option, open_hub, yes_option
from kh_app.commands.output import report, say
from kh_app.commands.servers import bring_up


@click.command()
@json_option
def backup(as_json: bool) -> None:
    """Copy an embedded hub's servers and id key to .kh/backups, where the copy is kept for seven days."""
    from kh_app import reporter
    from kh_core.operations.backup import backups

    with open_hub(writing=True) as hub:
        reporter.wait(hub.home)
        folder = backups.make(hub)
    report({"backup": folder.name, "path": str(folder)}, as_json, lambda: say(f"Backed up to {folder}."))


@click.command()
@click.argument("name", required=False, metavar="[BACKUP]")
@yes_option
@json_option
def restore(name: str | None, yes: bool, as_json: bool) -> None:
    """Put an embedded hub's servers back as they were in a backup, by default the latest. Withdrawals still hold."""
    from kh_app import reporter
    from kh_core.hub.hub import Hub
    from kh_core.operations.backup import backups, restoring

    with Hub() as hub:
        folder = backups.choose(hub, name)
        confirm(f"Replace both servers with the backup {folder.name}, and lose what was stored since?", yes)
        reporter.stop(hub.home)
        restoring.restore(hub, folder)
    bring_up()
    message = f"Restored {folder.name}. `kh ingest` brings in what has changed since."
    report({"backup": folder.name, "path": str(folder)}, as_json, lambda: say(message))


COMMANDS = [backup, restore]

"""Commands that back up and restore an embedded hub."""

import click

from kh_app.commands.common import confirm, json_option, open_hub, yes_option
from kh_app.commands.output import report, say, tell
from kh_app.commands.servers import bring_up


@click.command()
@json_option
def backup(as_json: bool) -> None:
    """Copy an embedded hub's servers and id key to .kh/backups. After seven days, a newer copy takes its place."""
    from kh_core.operations.backup import backups

    with open_hub(writing=True) as hub:
        folder = backups.make(hub)
    report({"backup": folder.name, "path": str(folder)}, as_json, lambda: say(f"Backed up to {folder}."))


@click.command()
@click.argument("name", required=False, metavar="[BACKUP]")
@yes_option
@json_option
def restore(name: str | None, yes: bool, as_json: bool) -> None:
    """Put an embedded hub's servers back to a backup, by default the latest. Withdrawals and pushes hold."""
    from kh_core.archive import push_recovery
    from kh_core.hub.hub import Hub
    from kh_core.operations.backup import backups, restoring

    with Hub() as hub:
        folder = backups.choose(hub, name)
        confirm(f"Replace both servers with the backup {folder.name}, and lose all but the pushes since?", yes)
        lost_since = restoring.restore(hub, folder)
    bring_up()
    message = f"Restored {folder.name}. `kh ingest` brings in what has changed since, and serves the later puts again."
    result = {"backup": folder.name, "path": str(folder), "push_again_from": lost_since}
    report(result, as_json, lambda: say(message))
    if lost_since:
        tell(push_recovery.advice(lost_since))


COMMANDS = [backup, restore]

"""Commands that start Dagster's own programs."""

import os
import sys

import click

from kh_app.commands.common import open_hub


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(port: int) -> int:
    """Start Dagster's webserver and daemon, and the inspector, on loopback."""
    from kh_app.ui.supervisor import serve

    with open_hub(writing=True) as hub:
        return serve(hub, port)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def dagster(arguments: tuple[str, ...]) -> None:
    """Bring this hub's Dagster instance up to date, and run Dagster's own command on it."""
    from kh_app.dagster_setup import instance
    from kh_app.dagster_setup.launcher import Launcher

    with open_hub(writing=True) as hub:
        Launcher(hub).catch_up()
        environment = os.environ | instance.environment(hub)
    os.execve(sys.executable, [sys.executable, "-P", "-m", "dagster", *arguments], environment)


COMMANDS = [ui, dagster]

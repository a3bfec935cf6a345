"""Options and openings that commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kh_core.base.errors import HubError, UsageError

if TYPE_CHECKING:
    from kh_core.hub.hub import Hub

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
dataset_option = click.option(
    "--dataset", help="Needed only when there are several, and then not for reading `default`."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
by_option = click.option("--by", metavar="NAME", help="Who decides. By default, your user name.")
now_option = click.option("--now", is_flag=True, help="Do not wait for the night window.")


@contextmanager
def open_hub(writing: bool = False, home: Path | None = None) -> Iterator["Hub"]:
    from kh_core.control.startup import join_servers, prepare_for_writing
    from kh_core.hub.hub import Hub
    from kh_core.operations.session import explaining_outages, refusing_non_text

    with explaining_outages(), refusing_non_text(), Hub(home) as hub:
        (prepare_for_writing if writing else join_servers)(hub)
        yield hub


def passes_to_subcommand(group: click.Context) -> bool:
    """Whether a sub-command follows, which then takes the options that came before it."""
    if group.invoked_subcommand:
        group.default_map = {group.invoked_subcommand: group.params}
    return bool(group.invoked_subcommand)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError("This cannot be undone, so add --yes to do it without being asked.")
    if not click.confirm(question, err=True):
        raise HubError("Nothing was changed.")

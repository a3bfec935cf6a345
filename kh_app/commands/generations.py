"""`kh generations` and its sub-commands."""

from typing import TYPE_CHECKING

import click

from kh_app.commands.common import dataset_option, json_option, now_option, open_hub, passes_to_subcommand
from kh_app.commands.output import report, table, tell
from kh_core.base.errors import HubError

if TYPE_CHECKING:
    from kh_core.hub.hub import Hub


def _show(hub: "Hub", dataset: str | None, as_json: bool) -> None:
    from kh_core.operations import rebuilding

    found = rebuilding.listing(hub, dataset)
    rows = [vars(g) | g.recipe | g.recipe["chunking"] | {"model": g.recipe["embedding"]["model"]} for g in found]
    columns = ["dataset", "number", "state", "chunks", "model", "size", "language"]
    columns += ["reason"] * any(g.reason for g in found)
    report(found, as_json, lambda: table(rows, columns, "There are none yet: run `kh ingest`."))


@click.group(invoke_without_command=True)
@dataset_option
@json_option
@click.pass_context
def generations(context: click.Context, dataset: str | None, as_json: bool) -> None:
    """List generations, or build, activate or roll back one."""
    if not passes_to_subcommand(context):
        with open_hub(writing=True) as hub:
            _show(hub, dataset and hub.choose_dataset(dataset), as_json)


@generations.command()
@now_option
@dataset_option
@json_option
def build(now: bool, dataset: str | None, as_json: bool) -> None:
    """Build the generation that kh.yaml's recipe asks for."""
    from kh_app.launch import in_this_process
    from kh_core.operations import rebuilding

    with open_hub(writing=True) as hub:
        dataset = hub.choose_dataset(dataset)
        built = rebuilding.build(hub, in_this_process(hub), dataset, now)
        if built.number is None:
            tell("The active generation already has the catalog's recipe, so there is nothing to build.")
        elif built.waits:
            tell(f"Generation {built.number} waits for the night window; --now builds it now.")
        _show(hub, dataset, as_json)
    if built.failed_checks:
        raise HubError(f"Generation {built.number} is built but was not activated. {built.failed_checks}")


@generations.command()
@click.argument("number", type=int, required=False)
@click.option("--force", is_flag=True, help="Activate it although a check fails.")
@dataset_option
@json_option
def activate(number: int | None, force: bool, dataset: str | None, as_json: bool) -> None:
    """Make a built generation the one that answers."""
    from kh_core.operations import rebuilding

    with open_hub(writing=True) as hub:
        rebuilding.activate(hub, dataset, number, force)
        _show(hub, dataset, as_json)


@generations.command()
@dataset_option
@json_option
def rollback(dataset: str | None, as_json: bool) -> None:
    """Go back to the previous generation, and stay there until the recipe changes."""
    from kh_core.operations import rebuilding

    with open_hub(writing=True) as hub:
        rebuilding.roll_back(hub, dataset)
        _show(hub, dataset, as_json)


COMMANDS = [generations]

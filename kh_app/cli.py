"""The `kh` command."""

import gc
import os
import sys
from importlib import import_module
from pkgutil import iter_modules

import click

from kh_app import commands, tuning
from kh_app.commands.output import tell
from kh_core.base import progress
from kh_core.base.errors import HubError

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="knowledge-hub")
def kh() -> None:
    """Keeps one searchable corpus in step with folders, URLs, feeds and databases.

    Start with `kh ingest FOLDER`, then `kh search "a question"`.
    """


for module in iter_modules(commands.__path__, "kh_app.commands."):
    for command in getattr(import_module(module.name), "COMMANDS", ()):
        command.short_help = command.get_short_help_str(limit=200)  # wrapped, where click would cut it short
        kh.add_command(command)


def run(arguments: list[str]) -> int:
    """Runs a command and gives its exit status. An expected error is printed as one sentence."""
    try:
        return int(kh.main(arguments, prog_name="kh", standalone_mode=False) or 0)
    except HubError as error:
        tell(f"{error}{f' ({error.detail})' if error.detail else ''}")
        return error.exit_status
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        tell("Stopped. Nothing is lost, and the next run carries on from here.")
        return _INTERRUPTED


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Knowledge Hub runs on Linux and macOS. On Windows, install it in WSL: run `wsl --install` first.")
    progress.show()
    tuning.for_a_quick_start()
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if status == _INTERRUPTED:  # a thread may still be inside the model, which would abort an orderly exit
        os._exit(status)
    gc.freeze()  # spares the collection at exit
    sys.exit(status)

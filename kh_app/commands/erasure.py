"""Commands for a request to be forgotten."""

import click

from kh_app.commands.common import confirm, dataset_option, json_option, open_hub, yes_option
from kh_app.commands.output import report, report_table, say, tell
from kh_core.base.errors import UsageError
from kh_core.base.naming import in_command

_ERASED = "record {id} is erased (copies: {copies}, versions: {versions}, chunks: {chunks})"


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="PHRASE")
@dataset_option
@json_option
def find(words: tuple[str, ...], dataset: str | None, as_json: bool) -> None:
    """List every record whose stored text holds a phrase, old versions and removed records included."""
    from kh_core.operations.documents import holding_phrase

    if not (phrase := " ".join(words).strip()):
        raise UsageError("Give a phrase to look for.")
    with open_hub() as hub:
        rows = holding_phrase(hub, dataset and hub.choose_dataset(dataset), phrase)
    report_table(rows, as_json, ["id", "state", "found_in", "source", "key"], "No record holds it.")
    if any(row.state == "logged" for row in rows):
        tell("`kh searches forget PHRASE` erases the logged searches.")


@click.command()
@click.argument("doc")
@click.option(
    "--allow-replacement",
    is_flag=True,
    help="Other content may later take its key, and may hold files that were inside it.",
)
@yes_option
@dataset_option
@json_option
def withdraw(doc: str, allow_replacement: bool, yes: bool, dataset: str | None, as_json: bool) -> None:
    """Erase a record with its copies and earlier versions, and keep it out for good."""
    from kh_core.erasure import pullmd_copies
    from kh_core.operations import withdrawal

    with open_hub(writing=True) as hub:
        found = withdrawal.find(hub, doc, dataset)
        skipped = None if found.record else found.document
        lone = "a put that was not yet synced" if found.is_put else "a skipped file's name"
        what = f"record {found.record} with its copies and earlier versions" if found.record else lone
        confirm(f"Erase {what}, for good?", yes)
        receipt = withdrawal.withdraw(hub, found.dataset, found.record, allow_replacement, skipped, found.link)
    erased = _ERASED.format(**vars(receipt)) if found.record else f"{lone} is erased"
    message = (
        f"Withdrawal {receipt.withdrawal} of {receipt.date}: {erased}. "
        "The archive is cleared by the night job, and backups expire after seven days."
    )
    report(receipt, as_json, lambda: say(message))
    if others := ", ".join(map(in_command, receipt.shared_with)):
        tell(f"One of its texts stays, because these records hold it now: {others}. Withdraw them too if it must go.")
    if damaged := ", ".join(map(in_command, receipt.push_again)):
        tell(f"Other files were erased with it from these pushed containers, so pack and push them again: {damaged}.")
    if cut := ", ".join(map(in_command, receipt.corrections_cut)):
        tell(f"Its pages were cut out of the corrections of these containers, so read them over: {cut}.")
    if erased := ", ".join(map(in_command, receipt.corrections_erased)):
        tell(f"The corrections of these records may have held its text and were erased, so make them again: {erased}.")
    if advice := pullmd_copies.ADVICE.get(receipt.pullmd or ""):
        tell(f"PullMD still holds withdrawn pages behind its public links. {advice}")
    if not receipt.archived:
        tell("The archive could not be reached, so it lacks this withdrawal: mend that, then run `kh up`.")


COMMANDS = [find, withdraw]

"""`kh enrich`."""

from typing import TYPE_CHECKING

import click

from kh_app.commands.common import dataset_option, json_option, open_hub
from kh_app.commands.output import report, table

if TYPE_CHECKING:
    from kh_core.db.knowledge.enrichment import RecordEnrichment
    from kh_core.operations.curation import Enriched


@click.command()
@click.option("--retry-failed", is_flag=True, help="Try failed records again, whatever their backoff.")
@click.option("--show", metavar="DOC", help="Only print what is stored for this document.")
@dataset_option
@json_option
def enrich(retry_failed: bool, show: str | None, dataset: str | None, as_json: bool) -> None:
    """Classify records, and extract questions and entities, with the chat model that kh.yaml names."""
    from kh_app.launch import in_this_process
    from kh_core.operations import curation

    with open_hub(writing=not show) as hub:
        if show:
            stored = curation.enrichment_of(hub, show, dataset)
            return report(stored, as_json, lambda: _print_stored(stored))
        totals = curation.enrich(hub, in_this_process(hub), hub.choose_dataset(dataset), retry_failed)
    return report(totals, as_json, lambda: _print_totals(totals))


def _print_stored(stored: "RecordEnrichment") -> None:
    table(filter(None, [stored.classification]), ["content_type", "primary_domain", "primary_subtopic"])
    table(stored.q_a_extractions, ["question", "answer"], "No questions.")
    table(stored.entity_mentions, ["name", "type", "mentions"], "No entities.")


def _print_totals(totals: "Enriched") -> None:
    table([vars(totals)], ["classifications", "q_a_extractions", "entity_mentions", "tokens"])
    table(totals.failed, ["id", "task", "attempts", "retry_at", "reason"])


COMMANDS = [enrich]

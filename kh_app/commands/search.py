"""Commands that search."""

import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kh_app.commands.common import dataset_option, json_option, mode_option, open_hub
from kh_app.commands.output import report, say, table, tell
from kh_core.search import conditions

if TYPE_CHECKING:
    from kh_core.search.library import Hit
    from kh_core.search.query import Mode

_DAY = click.DateTime(["%Y-%m-%d"])


def _conditions(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, object]:
    try:
        return conditions.parse(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--workspace", "workspaces", multiple=True, help="Only this workspace. May be repeated.")
@click.option("-k", type=int, default=10, show_default=True, help="How many passages.")
@mode_option
@click.option("--source", "sources", multiple=True, help="Only this source. May be repeated.")
@click.option("--since", type=_DAY, help="Only documents dated on or after this day.")
@click.option("--until", type=_DAY, help="Only documents dated on or before this day.")
@click.option("--where", multiple=True, callback=_conditions, help="Metadata, as FIELD=VALUE or JSON. May be repeated.")
@click.option("--path", metavar="PREFIX", help="Only documents whose key starts so.")
@click.option("--content-type", help="Only records that enrichment gave this type.")
@click.option("--domain", "primary_domain", help="Only records that enrichment gave this domain.")
@click.option("--subtopic", "primary_subtopic", help="Only records that enrichment gave this subtopic.")
@click.option("--include-superseded", is_flag=True, help="Also older versions that a newer record replaces.")
@click.option("--offset", type=int, default=0, help="Skip this many passages, for the next page.")
@click.option("--per-document", type=int, default=3, show_default=True, help="The most passages from one record.")
@click.option("--context", type=int, default=0, help="Show this many passages on each side of a hit.")
@click.option("--min-similarity", type=float, help="Drop passages that are neither this near nor hold every word.")
@dataset_option
@json_option
def search(
    words: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    dataset: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the passages that best answer a query."""
    from kh_core.search.library import Library, Query

    since, until = since and since.replace(tzinfo=UTC), until and until.replace(tzinfo=UTC) + timedelta(days=1)
    options |= {name: options[name] or None for name in ("workspaces", "sources")}
    with Library() as library:
        answer = library.search(Query(" ".join(words), since=since, until=until, **options), dataset)
    if answer.notice:
        tell(answer.notice)
    report([hit._asdict() for hit in answer.hits], as_json, lambda: _print_hits(answer.hits, options["offset"]))


def _print_hits(hits: "list[Hit]", offset: int) -> None:
    if not hits:
        tell("Nothing was found.")
    for place, hit in enumerate(hits, offset + 1):
        say(f"{place}. {' > '.join(hit.headings) or hit.title or hit.key}", bold=True)
        page = hit.page and (f"page {hit.page}" if isinstance(hit.page, int) else f"sheet {hit.page}")
        facts = [
            hit.url or hit.key,
            page,
            hit.date and f"{hit.date:%Y-%m-%d}",
            f"record {hit.id}",
            hit.stale and "stale",
        ]
        say("   " + ", ".join(str(fact) for fact in facts if fact), fg="cyan")
        say(textwrap.indent(hit.context, "   ") if hit.context else _excerpt(hit.text))
        say()


def _excerpt(text: str) -> str:
    body = " ".join(line for line in text.splitlines() if not line.startswith("#")) or text
    return textwrap.fill(" ".join(body.split()), 110, initial_indent="   ", subsequent_indent="   ", max_lines=4)


@click.command("eval")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@mode_option
@click.option("--generation", type=int, help="By default, the active one.")
@dataset_option
@json_option
def evaluate(folder: Path, mode: "Mode", generation: int | None, dataset: str | None, as_json: bool) -> None:
    """Score search on the judged queries in FOLDER: queries.jsonl and qrels.tsv."""
    from kh_core.search import evaluation

    with open_hub() as hub:
        scores = evaluation.evaluate(hub, hub.choose_dataset(dataset), folder, mode, generation)
    report(scores, as_json, lambda: table([scores], list(scores)))


COMMANDS = [search, evaluate]

"""Commands that search."""

import textwrap
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from kh_app.commands.common import dataset_option, json_option
from kh_app.commands.output import report, say, tell
from kh_app.commands.search_options import options_of
from kh_core.base.wording import place_of
from kh_core.search.options import QueryOptions

if TYPE_CHECKING:
    from kh_core.search.library import Hit

_MOST_LINES = 8


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@options_of(QueryOptions)
@dataset_option
@json_option
def search(words: tuple[str, ...], dataset: str | None, as_json: bool, **options: Any) -> None:
    """Find the passages that best answer a query."""
    from kh_core.search.library import Library, Query

    with Library(for_readers=True) as library:  # the hits are printed while the search is being logged
        answer = library.search(Query(" ".join(words), **options), dataset)
        tell(answer.notice)
        report(answer.hits, as_json, lambda: _print_hits(answer.hits, options["offset"]))


def _print_hits(hits: "list[Hit]", offset: int) -> None:
    if not hits:
        tell("Nothing was found.")
    for place, hit in enumerate(hits, offset + 1):
        say(f"{place}. {' > '.join(hit.headings) or hit.title or hit.key}", bold=True)
        facts = [
            hit.url or hit.key,
            hit.page and place_of(hit.page),
            hit.date and f"{'changed ' if hit.undated else ''}{hit.date:%Y-%m-%d}",
            f"record {hit.id}",
            hit.headings and f"section {hit.section}",
            hit.stale and "stale",
            hit.corrected and "corrected",
            hit.review_overdue and "review overdue",
        ]
        say("   " + ", ".join(str(fact) for fact in facts if fact), fg="cyan")
        say(textwrap.indent(hit.context, "   ") if hit.context else _excerpt(hit.text))
        say()


def _excerpt(text: str) -> str:
    """A passage's first lines. A table's rows stay apart, so that each figure is read beside its label."""
    body = [line for line in text.splitlines() if not line.startswith("#") and line.strip("|-: ")] or [text]
    lines = []
    for is_table, run in groupby(body, lambda line: line.startswith("|")):
        for paragraph in run if is_table else [" ".join(run)]:
            lines += textwrap.wrap(" ".join(paragraph.split()), 107, max_lines=4)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = ["[...]"]
    return textwrap.indent("\n".join(lines), "   ")


COMMANDS = [search]

"""Scores search in long reports: `python -m benchmarks.evidence HUB QUESTIONS`.

HUB has ingested the reports as a folder. Each line of QUESTIONS is JSON with a `question`, its `document` and a list of
`evidence`, each with a `page`. A question is answered if such a page is in the first ten hits, with default settings.
"""

import json
import re
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import click

from benchmarks.options import FILE, FOLDER
from benchmarks.report import table
from kh_core.search.library import Library, Query
from kh_core.search.options import Mode


def company(document: str) -> str:
    return re.split(r"_\d{4}", document.upper())[0]


def outcomes(library: Library, question: dict[str, Any], mode: Mode) -> list[bool]:
    pages = {(question["document"], evidence["page"]) for evidence in question["evidence"]}
    answers = [
        library.search(Query(question["question"], mode=mode, path=path)) for path in (None, question["document"])
    ]
    return [any((hit.key, hit.page) in pages for hit in answer.hits) for answer in answers] + [
        "Nothing matches" in (answers[0].notice or "")
    ]


@click.command(help=__doc__)
@click.argument("home", metavar="HUB", type=FOLDER)
@click.argument("questions", type=FILE)
@click.option("--mode", type=click.Choice(["hybrid", "vector", "keyword"]), default="hybrid", show_default=True)
def main(home: Path, questions: Path, mode: str) -> None:
    asked = [json.loads(line) for line in questions.read_text(encoding="utf-8").splitlines()]
    held_out = sorted({company(question["document"]) for question in asked})[2::3]
    with Library(home) as library:
        served = {document.key for document in library.documents({}, limit=1000)}
        results = [
            (company(question["document"]) in held_out, outcomes(library, question, cast(Mode, mode)))
            for question in asked
            if question["document"] in served
        ]
    rows = []
    for name, kinds in (("All", (False, True)), ("In view", (False,)), ("Every third, held out", (True,))):
        chosen = [found for is_held_out, found in results if is_held_out in kinds]
        rows.append([name, len(chosen), *(f"{fmean(column):.3f}" for column in zip(*chosen, strict=True))])
    print(table(["Companies", "Questions", "Over all reports", "Within the right one", "Said to have no answer"], rows))


if __name__ == "__main__":
    main()

"""Measures how well authored pairs are found: `python -m benchmarks.answers recall|sample FOLDER...`."""

import json
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import lxml.html

from kh_core.answers.authored import authored_pairs
from kh_core.answers.questions import QuestionAndAnswer
from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter
from kh_core.convert.result import Converted

folders_argument = click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def runs_of_letters(text: str) -> Counter[str]:
    """Each run of four letters, whatever stands between them, since markup moves the edges of words."""
    letters = "".join(words(text))
    return Counter(letters[start : start + 4] for start in range(max(len(letters) - 3, 1)))


def files(folders: tuple[Path, ...], *patterns: str) -> list[Path]:
    paths = (path for folder in folders for pattern in patterns for path in folder.rglob(pattern))
    return sorted({path.resolve() for path in paths})


def converted(paths: list[Path]) -> Iterator[tuple[Path, Converted]]:
    with Converter(Conversion()) as converter:
        for path, result in converter.convert_many((path, path.name, path.read_bytes()) for path in paths):
            if isinstance(result, Converted):
                yield path, result


def questions_in(page: Path) -> Iterator[tuple[list[str], Counter[str]]]:
    """The words of each heading with a question mark, and the letters of its section, from the HTML alone."""
    for section in lxml.html.parse(page).xpath("//section | //div[@class='section']"):
        if (title := section.find("*[1]")) is not None and title.tag == "span":
            title = section.xpath("*[not(self::span)]")[0]
        if "?" in title.text_content():
            body = " ".join(element.text_content() for element in title.itersiblings())
            yield words(title.text_content()), runs_of_letters(body)


def is_whole(expected: Counter[str], answer: str) -> bool:
    """It has 99% of the section's letters, and no more than 5% of others. Links' addresses are not counted."""
    found = runs_of_letters(re.sub(r"\]\((?:http|mailto)\S*\)|```\w+", "", answer))
    return (expected - found).total() <= 0.01 * expected.total() and (found - expected).total() <= 0.05 * found.total()


@click.group()
def answers() -> None:
    """Measures how well authored pairs are found."""


@answers.command()
@folders_argument
def recall(folders: tuple[Path, ...]) -> None:
    """The share of the questions on Sphinx or DocBook FAQ pages that are found with their whole answers."""
    for folder in folders:
        counts = Counter[str]()
        for path, result in converted(files((folder,), "*.html")):
            pairs = authored_pairs(result.markdown, result.title)
            counts["pairs"] += len(pairs)
            for question, expected in questions_in(path):
                given = [pair.answer for pair in pairs if words(pair.question) == question]
                whole = any(is_whole(expected, answer) for answer in given)
                counts.update(questions=1, found=bool(given), whole=whole)
                if not whole:
                    click.echo(f"{'differs' if given else 'missed'}: {path.name}: {' '.join(question)}", err=True)
        click.echo(f"{folder}: {dict(counts)}, {counts['whole'] / counts['questions']:.1%} whole")


@answers.command()
@folders_argument
@click.option("--size", default=50, show_default=True)
def sample(folders: tuple[Path, ...], size: int) -> None:
    """Prints a seeded sample of the candidates as JSON lines, to be labelled as true pairs or not."""
    documents = sorted(converted(files(folders, "*.md", "*.html")), key=lambda document: document[0])
    started = time.process_time()
    found: list[tuple[Path, QuestionAndAnswer]] = [
        (path, pair) for path, result in documents for pair in authored_pairs(result.markdown, result.title)
    ]
    seconds = time.process_time() - started
    for path, pair in random.Random(0).sample(found, min(size, len(found))):
        click.echo(json.dumps({"file": path.name, "question": pair.question, "answer": pair.answer}))
    megabytes = sum(len(result.markdown) for _, result in documents) / 1e6
    click.echo(f"{len(found)} candidates in {len(documents)} files, {megabytes:.1f} MB, {seconds:.2f} CPU s", err=True)


if __name__ == "__main__":
    answers()

"""Scores how long reports are laid out, with no database or model: `python -m benchmarks.reports DATA SCORER`.

DATA holds pdfs/ and questions.jsonl. SCORER is a Python file that defines `structure(chunks, questions)`. A report's
company is its name up to the first underscore, and every third company is held out.
"""

import gc
import json
import re
import resource
import runpy
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click
import pypdfium2

from kh_core.catalog.conversion import Conversion
from kh_core.chunk.splitter import ByteWindow, split_many
from kh_core.convert.readers import convert_file
from kh_core.convert.worker import GC_THRESHOLD

_HEADER = re.compile(r"^\|(.*)\|\n\| --- \|", re.MULTILINE)
_FIGURE = re.compile(r"\W*(?!(?:19|20)\d\d\b)\d[\d\W]*")
_WORD = re.compile(r"[^\W_]{3,}")
_NO_LIMIT = ByteWindow(1_000_000)


def company(file: Path) -> str:
    return file.name.upper().partition("_")[0]


def is_row_of_figures(header: str) -> bool:
    cells = [cell for cell in map(str.strip, header.split("|")[1:]) if cell]
    return 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > len(cells)


def words_in(file: Path) -> set[str]:
    """As PDFium reads them, with no layout."""
    texts = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(file))
    return {word for text in texts for word in _WORD.findall(text.lower())}


def measure(files: list[Path], size: int) -> tuple[list[dict[str, Any]], Counter[str]]:
    chunks: list[dict[str, Any]] = []
    counts: Counter[str] = Counter()
    for file in files:
        started = time.process_time()
        converted = convert_file("pdf", file.read_bytes(), Conversion(ocr=False))
        counts.update(
            milliseconds=round(1000 * (time.process_time() - started)), pages=converted.metadata["page_count"]
        )
        headers, words = _HEADER.findall(converted.markdown), words_in(file)
        counts.update(tables=len(headers), figure_headers=sum(map(is_row_of_figures, headers)))
        counts.update(words=len(words), lost=len(words.difference(_WORD.findall(converted.markdown.lower()))))
        (found,) = split_many([(converted.markdown, converted.pages)], size, _NO_LIMIT)
        chunks += [
            {"key": file.name, "page": each.page, "text": each.text, "headings": each.headings} for each in found
        ]
    return chunks, counts


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("scorer", type=click.Path(exists=True, dir_okay=False))
@click.option("--part", "parts", type=click.Choice(["development", "held-out"]), multiple=True, help="Both by default.")
@click.option("--size", default=1000, show_default=True, help="Of a chunk, in characters.")
def main(data: Path, scorer: str, parts: tuple[str, ...], size: int) -> None:
    gc.set_threshold(GC_THRESHOLD)  # as in the workers that convert PDFs
    files = sorted((data / "pdfs").glob("*.pdf"))
    held_out = sorted(set(map(company, files)))[2::3]
    questions = list(map(json.loads, (data / "questions.jsonl").read_text(encoding="utf-8").splitlines()))
    for part in parts or ("development", "held-out"):
        chosen = [file for file in files if (company(file) in held_out) == (part == "held-out")]
        chunks, counts = measure(chosen, size)
        asked = [question for question in questions if data / "pdfs" / question["document"] in chosen]
        click.echo(f"{part}: {len(chosen)} reports, {counts['pages']:,} pages, {len(chunks):,} chunks")
        for name, share in runpy.run_path(scorer)["structure"](chunks, asked).items():
            click.echo(f"  {name.replace('_', ' ')}: {share}")
        click.echo(f"  headers that are rows of figures: {counts['figure_headers']:,} of {counts['tables']:,}")
        click.echo(f"  distinct words lost: {counts['lost']:,} of {counts['words']:,}")
        click.echo(f"  pages a CPU second: {1000 * counts['pages'] / counts['milliseconds']:.0f}")
    click.echo(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()

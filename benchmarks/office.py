"""Compares the two readers of Office files: `python -m benchmarks.office DATA`.

With `--large` it also makes a sheet of 20,000 cells and a deck of 200 slides, and compares the readers on each.

DATA is searched for .docx, .pptx and .xlsx files. Recall is the share of the words in a file's own XML that its
Markdown holds, each counted as often as it occurs. The XML is read here without the product's code. A workbook's
numbers are not counted, since they are stored in one form and displayed in another.
"""

import gc
import os
import re
import tempfile
import time
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any

import click
import openpyxl
import pptx
from lxml import etree

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office import read_office
from kh_core.convert.quality import accept
from kh_core.convert.worker import GC_THRESHOLD

KINDS = ("docx", "pptx", "xlsx")
VOCABULARY = ["harbour", "ledger", "orchard", "granite", "willow", "invoice", "margin", "quarter", "bridge", "tender"]
TEXT_PARTS = re.compile(
    r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml"
    r"|ppt/(slides|notesSlides|comments)/[^/]+\.xml"
    r"|xl/((worksheets|drawings)/[^/]+|comments[^/]*|comments/[^/]+)\.xml"
    r"|\w+/(charts/chart|diagrams/data)\d*\.xml"
)


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold()))


def paragraphs(root: Any, strings: list[str]) -> Iterator[str]:
    """Text that is stored twice, was moved away, or is a slide's number is not counted."""
    etree.strip_elements(root, "{*}Fallback", "{*}moveFrom", "{*}rPh", "{*}fld", "{*}oMath")
    for block in reversed(
        list(root.iter("{*}p", "{*}si", "{*}is", "{*}text"))
    ):  # Text boxes come before their anchors.
        pieces = block.iter("{*}t", "{*}br", "{*}tab", "{*}noBreakHyphen")
        yield "".join(piece.text or ("" if piece.tag.endswith("}t") else " ") for piece in pieces) or block.text or ""
        block.clear()
    yield from (strings[int(value.text)] for value in root.iterfind(".//{*}c[@t='s']/{*}v"))
    yield from (value.text or "" for value in root.iterfind(".//{*}c[@t='str']/{*}v"))
    yield from {value.text or "" for value in root.iterfind(".//{*}strCache//{*}v")}


def stored_words(file: Path) -> Counter[str]:
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        shared = [etree.fromstring(archive.read(name)) for name in names if name == "xl/sharedStrings.xml"]
        strings = [text for root in shared for text in paragraphs(root, [])][::-1]
        roots = (etree.fromstring(archive.read(name)) for name in names if TEXT_PARTS.fullmatch(name))
        return words(" ".join(text for root in roots for text in paragraphs(root, strings)))


def markdown_of(file: Path, data: bytes, settings: Conversion) -> str:
    try:
        return accept(read_office(file.suffix[1:].lower(), data, settings)).markdown
    except DocumentError:
        return ""


def measure(settings: Conversion, stored: dict[Path, Counter[str]], repeats: int, verbose: bool) -> float:
    """Print a reader's recall, and give its CPU seconds for all the files. Scoring them first warms it up."""
    contents = {file: file.read_bytes() for file in stored}
    lost = {file: stored[file] - words(markdown_of(file, data, settings)) for file, data in contents.items()}
    started = time.process_time()
    for file, data in [*contents.items()] * repeats:
        markdown_of(file, data, settings)
    seconds = (time.process_time() - started) / repeats
    total, missed = sum(count.total() for count in stored.values()), sum(count.total() for count in lost.values())
    by_file = mean(1 - lost[file].total() / count.total() for file, count in stored.items() if count)
    click.echo(
        f"{settings.office}: {total - missed} of {total} words, recall {1 - missed / total:.4f}, "
        f"mean of {len(stored)} files {by_file:.4f}, {seconds:.3f} CPU seconds"
    )
    for file, count in lost.items():
        if verbose and count:
            click.echo(f"  {file.name} lost {count.total()}: {' '.join(list(count)[:20])}")
    return seconds


def compare(stored: dict[Path, Counter[str]], repeats: int, verbose: bool) -> None:
    fast = measure(Conversion(office="fast"), stored, repeats, verbose)
    docling = measure(Conversion(office="docling"), stored, repeats, verbose)
    click.echo(f"fast is {docling / fast:.1f} times as fast as docling, by CPU time, with both already loaded")


def phrase(chance: Random, length: int) -> str:
    return " ".join(chance.choices(VOCABULARY, k=length))


def large_sheet(folder: Path) -> Path:
    book, chance = openpyxl.Workbook(), Random(1)
    book.active.append(VOCABULARY[:10])
    for row in range(2000):
        texts = [phrase(chance, length) for length in (1, 2, 5)]
        numbers = [chance.random(), chance.random() * 1000, chance.randint(1, 9), chance.randint(1, 9999)]
        book.active.append([row, f"ID-{row}", date(2020, 1, 1) + timedelta(row), *texts, *numbers])
    book.save(file := folder / "sheet.xlsx")
    return file


def large_deck(folder: Path) -> Path:
    deck, chance = pptx.Presentation(), Random(1)
    for number in range(200):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = phrase(chance, 4)
        slide.placeholders[1].text = "\n".join(phrase(chance, 9) for _ in range(6))
        if number % 2:
            slide.notes_slide.notes_text_frame.text = phrase(chance, 30)
    deck.save(str(file := folder / "deck.pptx"))
    return file


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repeats", default=3, show_default=True, help="Times that the files are converted for timing.")
@click.option("--verbose", is_flag=True, help="List the words that each file lost.")
@click.option("--large", is_flag=True, help="Also compare them on a large sheet and a large deck.")
def main(data: Path, repeats: int, verbose: bool, large: bool) -> None:
    files = [file for file in sorted(data.rglob("*")) if file.suffix[1:].lower() in KINDS]
    stored = {file: stored_words(file) for file in files if zipfile.is_zipfile(file)}  # A locked file is no zip.
    if not stored:
        raise click.UsageError(f"{data} holds no .docx, .pptx or .xlsx file")
    os.environ["PATH"] = ""  # Docling would have LibreOffice draw each shape, if it found it.
    gc.set_threshold(GC_THRESHOLD)  # as in a worker
    compare(stored, repeats, verbose)
    with tempfile.TemporaryDirectory() as folder:
        for file in (large_sheet(Path(folder)), large_deck(Path(folder))) if large else ():
            click.echo(file.name)
            compare({file: stored_words(file)}, repeats, verbose)


if __name__ == "__main__":
    main()

"""Makes a test set of a Sphinx manual: `python -m benchmarks.index_questions MANUAL FOLDER`.

MANUAL holds the HTML, such as /usr/share/doc/python3/html from Debian's python3-doc. Entries of its general index are
the queries, and the pages that they point to are the answers. FOLDER is then ready for `benchmarks.retrieval`.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import click
import lxml.html

from benchmarks.options import FOLDER, new_folder
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file

_INDEXES = ("genindex", "py-modindex", "search")


def index_entries(manual: Path) -> Iterator[tuple[str, set[str]]]:
    """Each entry's words, after those of the entry above it, with the pages that it points to."""
    tree = lxml.html.parse(manual / "genindex-all.html", lxml.html.HTMLParser(encoding="utf-8"))
    for entry in tree.xpath("//table[contains(@class, 'genindextable')]//li[a]"):
        words = entry.find("a").text_content()
        for above in entry.xpath("ancestor::li"):
            # The entry above ends in its own place, as in "close() (io.IOBase method)".
            words = f"{above.text_content().strip().splitlines()[0].partition(' (')[0]} {words}"
        yield words, {link.partition(".html")[0] for link in entry.xpath("a/@href")}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("manual", type=FOLDER)
@click.argument("folder", type=new_folder)
@click.option("--queries", default=400)
def main(manual: Path, folder: Path, queries: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "corpus.jsonl").open("w", encoding="utf-8") as corpus:
        for page in sorted(manual.rglob("*.html")):
            if not page.name.startswith(_INDEXES):
                name = page.relative_to(manual).with_suffix("").as_posix()
                text = convert_file("html", page.read_bytes(), Conversion()).markdown
                print(json.dumps({"_id": name, "text": text}), file=corpus)
    entries = random.Random(0).sample(list(index_entries(manual)), queries)
    with (
        (folder / "queries.jsonl").open("w", encoding="utf-8") as asked,
        (folder / "qrels.tsv").open("w", encoding="utf-8") as judged,
    ):
        for number, (words, pages) in enumerate(entries):
            print(json.dumps({"_id": str(number), "text": words}), file=asked)
            judged.writelines(f"{number}\t{page}\t1\n" for page in sorted(pages))


if __name__ == "__main__":
    main()

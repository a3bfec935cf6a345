"""Recall, precision and time of `kh duplicates`, on versions that are generated from a folder of Markdown."""

import html
import json
import random
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import click
import numpy as np

from benchmarks.corpus import markdown_files, split_front_matter
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub
from benchmarks.options import FOLDER
from benchmarks.vectors import DIMENSIONS, Vectors

_WORD = re.compile(r"[A-Za-z]{2,}")
_TITLE = re.compile(r"^title: *(.*)", re.MULTILINE)
_FEWEST_WORDS = 50
Maker = Callable[[str, str, random.Random], tuple[str, bytes]]


def bag_of_words(texts: Sequence[str]) -> Vectors:
    """Every word counts. The race's vectors sample a dozen by position, so one added word would move them."""
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        hashes = np.array([zlib.crc32(word.encode()) for word in set(re.findall(r"\w+", text.lower()))] or [0])
        vector += np.bincount((hashes >> 1) % DIMENSIONS, (hashes & 1) * 2.01 - 1, DIMENSIONS)
        vector /= np.linalg.norm(vector)
    return vectors


def half_of(key: str) -> str:
    """By top folder, so that a family of look-alikes lies in one half."""
    return ("development", "held out")[zlib.crc32(key.split("/")[1].encode()) % 2]


def edit_words(share: float, body: str, stock: str, chance: random.Random) -> tuple[str, bytes]:
    """Replaces, deletes or adds to words all through the text, headings included."""
    vocabulary = _WORD.findall(stock) or ["changed"]

    def change(word: re.Match[str]) -> str:
        if chance.random() >= share:
            return word[0]
        return chance.choice([new := chance.choice(vocabulary), new, "", f"{word[0]} {new}"])

    return ".md", _WORD.sub(change, body).encode()


def edit_passage(share: float, body: str, stock: str, chance: random.Random) -> tuple[str, bytes]:
    """Replaces one stretch of the text with as much of another document."""
    size = round(len(body) * share)
    start = chance.randrange(len(body) - size)
    return ".md", f"{body[:start]} {stock[-size:]} {body[start + size :]}".encode()


def reorder(body: str, _: str, chance: random.Random) -> tuple[str, bytes]:
    parts = re.split(r"\n(?=#{2,3} )", body)
    opening, *rest = parts if len(parts) > 2 else body.strip().split("\n\n")
    cut = chance.randrange(1, max(len(rest), 2))
    return ".md", "\n\n".join([opening, *rest[cut:], *reversed(rest[:cut])]).encode()


def _rendered(body: str) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt("js-default").render(body))


def as_html(body: str, _: str, __: random.Random) -> tuple[str, bytes]:
    return ".html", f"<!doctype html><meta charset=utf-8><body>{_rendered(body)}</body>".encode()


def as_docx(body: str, _: str, __: random.Random) -> tuple[str, bytes]:
    import docx

    document, saved = docx.Document(), BytesIO()
    for line in _rendered(body).splitlines():
        if text := "".join(filter(str.isprintable, html.unescape(re.sub(r"<[^>]*>", "", line)))).strip():
            document.add_paragraph(text, f"Heading {line[2]}" if re.match(r"<h[1-6]", line) else None)
    document.save(saved)
    return ".docx", saved.getvalue()


KINDS: dict[str, Maker] = {
    **{f"words {percent}%": partial(edit_words, percent / 100) for percent in (1, 5, 10, 20)},
    **{f"passage {percent}%": partial(edit_passage, percent / 100) for percent in (1, 5, 10, 20)},
    "reordered": reorder,
    "HTML": as_html,
    "DOCX": as_docx,
}


def enciphered(text: str, copy: int) -> str:
    """The same text in a language of its own, so that a larger corpus keeps its share of look-alikes."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    cipher = "".join(random.Random(copy).sample(letters, 26)) if copy else letters
    return text.translate(str.maketrans(letters + letters.upper(), cipher + cipher.upper()))


def generate(source: Path, folder: Path, copies: int, share: float, paths: list[Path]) -> dict[frozenset[str], str]:
    """Writes the corpus and gives each true pair's kind. A version's file name says nothing of its original."""
    truth: dict[frozenset[str], str] = {}
    parts = [split_front_matter(path.read_text(encoding="utf-8-sig")) for path in paths]
    for copy in range(copies):
        chance = random.Random(0)
        for path, (front_matter, body) in zip(paths, parts, strict=True):
            relative = path.relative_to(source)
            key = f"copy{copy}/{relative.with_stem(enciphered(relative.stem, copy)).as_posix()}"
            title = _TITLE.search(front_matter)
            head = f"---\ntitle: {enciphered(title[1], copy)}\n---\n" if title else ""
            body = enciphered(body, copy)
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_text(head + body, encoding="utf-8")
            if len(_WORD.findall(body)) >= _FEWEST_WORDS and chance.random() < share:
                kind = chance.choice(list(KINDS))
                suffix, content = KINDS[kind](body, enciphered(chance.choice(parts)[1], copy), chance)
                if content.split() != body.encode().split():
                    version = f"copy{copy}/{relative.parts[0]}.versions/x{len(truth)}{suffix}"
                    (folder / version).parent.mkdir(exist_ok=True)
                    (folder / version).write_bytes(head.encode() + content if suffix == ".md" else content)
                    truth[frozenset((key, version))] = kind
    return truth


def _half(pair: frozenset[str]) -> str:
    return half_of(min(pair).replace(".versions/", "/"))


def _score(label: str, truth: set[frozenset[str]], found: set[frozenset[str]]) -> str:
    right = len(truth & found)
    recall, precision = right / max(len(truth), 1), right / max(len(found), 1)
    return (
        f"{label}: recall {recall:.3f} ({right} of {len(truth)}), precision {precision:.3f} ({right} of {len(found)})"
    )


@click.command(help=__doc__)
@click.argument("source", type=FOLDER)
@click.option("--copies", default=1, type=click.IntRange(1), help="The corpus's size, as a multiple.")
@click.option("--share", default=0.25, type=click.FloatRange(0, 1), help="The share of files that get a version.")
@click.option("--half", type=click.Choice(["development", "held out"]), help="Only this half of the top folders.")
@click.option("--only", default="", help="Only files whose path matches this regular expression.")
@click.option("--real-model", is_flag=True, help="Embed with the default model, not with hashed words.")
@click.option("--mistakes", is_flag=True, help="List the pairs that were missed or wrong.")
def main(
    source: Path, copies: int, share: float, half: str | None, only: str, real_model: bool, mistakes: bool
) -> None:
    from benchmarks.model_vectors import model_vectors

    keys = {path: path.relative_to(source).as_posix() for path in markdown_files(source)}
    paths = [path for path, key in keys.items() if re.search(only, key) and half in (None, half_of(f"/{key}"))]
    with (
        tempfile.TemporaryDirectory() as work,
        running_endpoint(model_vectors if real_model else bag_of_words) as endpoint,
    ):
        truth = generate(source, Path(work, "corpus"), copies, share, paths)
        with open_hub(Path(work, "hub"), Path(work, "corpus"), endpoint.embedding) as hub:
            hub.ingest()
            records = {document["key"]: document["id"] for document in hub.report("documents")}
            first, again = hub.run("duplicates", "--json"), hub.run("duplicates", "--json")
    # Pairs are compared as records, since exact copies are one record before any scan.
    keys_of = {number: key for key, number in records.items()}
    truth = {frozenset(keys_of[records[key]] for key in pair): kind for pair, kind in truth.items()}
    truth = {pair: kind for pair, kind in truth.items() if len(pair) == 2}
    found = {frozenset((keys_of[pair["older_id"]], keys_of[pair["newer_id"]])) for pair in json.loads(first.output)}
    click.echo(f"{len(records):,} files. The labels are generated: any other pair counts as no duplicate.")
    click.echo(_score("whole", set(truth), found))
    for name in ("development", "held out"):
        click.echo(_score(name, *({pair for pair in pairs if _half(pair) == name} for pairs in (truth, found))))
    made, hit = Counter(truth.values()), Counter(kind for pair, kind in truth.items() if pair in found)
    click.echo("; ".join(f"{kind} {hit[kind]} of {made[kind]}" for kind in KINDS))
    click.echo(f"kh duplicates: {first.seconds:.1f} s, {first.peak_mb:.0f} MB; with nothing new {again.seconds:.1f} s")
    for pair in sorted(found ^ set(truth), key=sorted) if mistakes else ():
        click.echo(f"{f'missed ({truth[pair]})' if pair in truth else 'wrong'}: {' '.join(sorted(pair))}")


if __name__ == "__main__":
    main()

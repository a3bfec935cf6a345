"""Asks whether questions made from a corpus choose between recipes as real judgements do.

`python -m benchmarks.made_questions FOLDER...`
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from benchmarks.hub import Hub, open_hub
from benchmarks.options import FOLDER, names_from, new_folder
from benchmarks.report import table
from benchmarks.retrieval import write_documents

POOR: dict[str, dict[str, Any]] = {
    "unstemmed": {"language": "simple"},
    "tiny-chunks": {"chunking": {"size": 100}},
    "noise": {"embedding": {"provider": "python", "model": "noise:embed"}},
}
"""How each poor recipe differs from the default one."""
_NOISE = """
import hashlib

def embed(texts):
    return [[byte - 127.5 for byte in hashlib.sha512(text.encode()).digest()] for text in texts]
"""


def build(hub: Hub, home: Path, recipe: dict[str, Any]) -> int:
    """Builds a generation beside the active one, and gives its number."""
    catalog = yaml.safe_load((home / "kh.yaml").read_text(encoding="utf-8"))
    catalog["datasets"]["default"] |= {"recipe": recipe, "generations": {"activation": "manual"}}
    (home / "kh.yaml").write_text(yaml.safe_dump(catalog), encoding="utf-8")
    return int(hub.report("generations", "build", "--now")[-1]["number"])


def contests(test_set: Path, home: Path, recipes: Sequence[str]) -> Iterator[list[object]]:
    write_documents(test_set, home / "corpus")
    (home / "noise.py").write_text(_NOISE, encoding="utf-8")
    with open_hub(home, home / "corpus", {}) as hub:
        hub.ingest()
        hub.run("eval", "--generate", home / "made")
        for name in recipes:
            print(f"{test_set.name}: {name}", file=sys.stderr)
            number = build(hub, home, POOR[name])
            real, made = (hub.report("eval", folder, "--against", str(number)) for folder in (test_set, home / "made"))
            agrees = "yes" if real["winner"] == made["winner"] else "no"
            yield [test_set.name, name, _verdict(real), _verdict(made), agrees]


def _verdict(compared: dict[str, Any]) -> str:
    scores = f"{compared['ndcg_at_10']:.3f} to {compared['against']['ndcg_at_10']:.3f}"
    return f"{scores}, {compared['wins']} wins to {compared['losses']}, p {compared['p_value']:.2g}"


@click.command(context_settings={"show_default": True})
@click.argument("test_sets", metavar="FOLDER...", type=FOLDER, nargs=-1, required=True)
@click.option("--recipes", type=names_from(list(POOR)), default=",".join(POOR), help="The poor ones.")
@click.option("--keep", type=new_folder, help="Leave a stopped hub for each test set in this new folder.")
def main(test_sets: Sequence[Path], recipes: list[str], keep: Path | None) -> None:
    """Compares the default recipe with poor ones on each FOLDER in the BEIR layout, by its queries and by made ones."""
    rows: list[list[object]] = []
    try:
        for test_set in test_sets:
            with tempfile.TemporaryDirectory(prefix="kh-questions-") as scratch:
                rows.extend(contests(test_set.absolute(), (keep or Path(scratch)) / test_set.name, recipes))
    finally:
        print(table(["Test set", "Poor recipe", "Real judgements", "Made questions", "Same winner"], rows))


if __name__ == "__main__":
    main()

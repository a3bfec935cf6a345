"""A retrieval test set in the BEIR layout: corpus.jsonl, queries.jsonl and qrels.tsv."""

import json
from pathlib import Path


def write_documents(test_set: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with (test_set / "corpus.jsonl").open(encoding="utf-8") as lines:
        for document in map(json.loads, lines):
            title = f"# {document['title']}\n\n" if document.get("title") else ""
            (folder / f"{document['_id']}.md").write_text(f"{title}{document['text']}\n", encoding="utf-8")

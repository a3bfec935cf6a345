"""A working copy of a folder of Markdown, at any multiple of its size, and the changes that the race makes to it."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
FENCES = ("```", "~~~")
_WORD = re.compile(r"[^\W\d_]{2,}")
_TAG_EVERY = 300


def markdown_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.md") if path.is_file())


def split_front_matter(text: str) -> tuple[str, str]:
    end = match.end() if (match := FRONT_MATTER.match(text)) else 0
    return text[:end], text[end:]


def tagged(text: str, tag: str) -> str:
    """Puts a word in every paragraph, and all through long ones, so that no cache serves one copy from another."""
    front_matter, body = split_front_matter(text)
    lines = []
    untagged = _TAG_EVERY
    for line in body.split("\n"):
        if not line.strip():
            untagged = _TAG_EVERY
        elif untagged >= _TAG_EVERY and not line.lstrip().startswith(FENCES) and (word := _WORD.search(line)):
            line = f"{line[: word.end()]} {tag}{line[word.end() :]}"
            untagged = 0
        untagged += len(line)
        lines.append(line)
    return front_matter + "\n".join(lines)


@dataclass(frozen=True)
class Edit:
    marker: str
    keys: list[str]


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._random = random.Random(0)
        self._changes = 0

    @classmethod
    def copy(cls, source: Path, folder: Path, copies: int = 1, max_bytes: int | None = None) -> "Corpus":
        """With `max_bytes`, takes a seeded sample of the files that adds up to about that much."""
        paths = markdown_files(source)
        random.Random(0).shuffle(paths)
        taken = 0
        for path in paths:
            text = path.read_text(encoding="utf-8-sig")
            for number in range(copies):
                target = folder / f"copy{number}" / path.relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(tagged(text, f"c{number}") if copies > 1 else text, encoding="utf-8")
            taken += path.stat().st_size
            if max_bytes and taken >= max_bytes:
                break
        return cls(folder)

    def keys(self) -> list[str]:
        return [path.relative_to(self.folder).as_posix() for path in markdown_files(self.folder)]

    def has_text(self, key: str) -> bool:
        return bool(split_front_matter((self.folder / key).read_text(encoding="utf-8"))[1].strip())

    def megabytes(self) -> float:
        return sum(path.stat().st_size for path in markdown_files(self.folder)) / 1e6

    def edit(self, share: float) -> Edit:
        """Inserts one new paragraph in the middle of each of that share of the files."""
        edit = Edit(keys=self._pick(share), marker=f"benchedit{self._changes}x")
        for number, key in enumerate(edit.keys):
            path = self.folder / key
            front_matter, body = split_front_matter(path.read_text(encoding="utf-8"))
            paragraphs = body.split("\n\n")
            paragraphs.insert(
                (len(paragraphs) + 1) // 2, f"This paragraph, {edit.marker} {number}, was added after the last review."
            )
            path.write_text(front_matter + "\n\n".join(paragraphs), encoding="utf-8")
        return edit

    def move(self, share: float) -> None:
        for key in self._pick(share):
            target = self.folder / f"moved{self._changes}" / key
            target.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / key).rename(target)

    def _pick(self, share: float) -> list[str]:
        self._changes += 1
        keys = self.keys()
        return self._random.sample(keys, max(1, round(len(keys) * share)))

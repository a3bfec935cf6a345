"""A source's `keep`, which judges a feed's entry on its title, summary and categories."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from kh_core.catalog.sources.web import Keep

# These scripts put no spaces between words, so their letters make no word longer.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_SHORTEST_WITH_PLURAL = 4


class Gate:
    def __init__(self, keep: Keep) -> None:
        self._any = [_pattern(term) for term in keep.any]
        self._none = {term: _pattern(term) for term in keep.none}
        self.digest = hashlib.sha256(keep.model_dump_json(include={"any", "none"}).encode()).hexdigest()[:16]

    def why_left_out(self, texts: Iterable[str]) -> str | None:
        """None for an entry that is kept."""
        text = "\n".join(map(_folded, texts))
        for term, pattern in self._none.items():
            if pattern.search(text):
                return f'it has "{term}", which is in keep.none'
        if self._any and not any(pattern.search(text) for pattern in self._any):
            return "it has nothing that is in keep.any"
        return None


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _pattern(term: str) -> re.Pattern[str]:
    """Matches whole words and their plurals in -s, or with a final `*` any ending."""
    text = _folded(term).rstrip("* ")
    words = re.split(r"(?<=\w)[ -](?=\w)", text)
    pattern = "[ -]+".join(map(re.escape, words))
    if re.match(_LETTER, text):
        pattern = f"(?<!{_LETTER}){pattern}"
    if re.match(_LETTER, text[-1:]) and not term.endswith("*"):
        plural = "(?:e?s)?" if len(words[-1]) >= _SHORTEST_WITH_PLURAL else ""
        pattern += f"{plural}(?!{_LETTER})"
    return re.compile(pattern)

"""Word's phonetic guides, which it stores as an equation field that holds both the reading and the word."""

import re

_GUIDE = re.compile(r"\s*EQ\s.*?\\+o\s*(?:\\+a\w\s*)?\(\s*\\+s\s*\\+(?:up|do)\s*\d+\s*\([^()]*\)\s*[,;](.*)\)\s*", re.S)


def guided_word(instruction: str) -> slice | None:
    """Where the word stands in a field's instruction, if the field is such a guide."""
    return slice(*found.span(1)) if (found := _GUIDE.fullmatch(instruction)) else None

"""A source's `include` or `exclude` patterns, which read as in .gitignore, except that none is a comment."""

import re
import unicodedata
from collections.abc import Sequence

from kh_core.base.errors import UsageError

_ONE_NAME = re.compile(r"/((?:\\.|[^\\/*?\[])+)")


class Patterns:
    def __init__(self, written: Sequence[str], source: str) -> None:
        from pathspec import GitIgnoreSpec

        patterns = [re.sub(r"^(!?)\./", r"\1/", unicodedata.normalize("NFC", pattern)) for pattern in written]
        patterns = [re.sub(r"^#", r"\\#", pattern) for pattern in patterns]
        try:
            self._match = GitIgnoreSpec.from_lines(patterns).match_file
        except (ValueError, re.error) as error:
            raise UsageError(f"A pattern of source {source} is wrong: write it as in .gitignore.", str(error)) from None
        self.has_exceptions = any(pattern.startswith("!") for pattern in patterns)
        literals = [_ONE_NAME.fullmatch(pattern) for pattern in patterns]
        self._names = {re.sub(r"\\(.)", r"\1", found[1]) for found in literals if found} if all(literals) else None

    def match(self, key: str) -> bool:
        """`*.pdf` is meant for SCAN.PDF too."""
        if self._match(key):
            return True
        stem, dot, extension = key.rpartition(".")
        return (
            bool(dot)
            and "/" not in extension
            and not extension.islower()
            and self._match(f"{stem}.{extension.lower()}")
        )

    def may_match_under(self, folder_key: str) -> bool:
        """Patterns that only name single files spare a walk through all that lies beside them."""
        return self._names is None or folder_key.partition("/")[0] in self._names

"""A record as it is compared: its words, its labels and its dates."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from kh_core.base.words import terms_of, words_of
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.knowledge.duplicates import RecordVersion
from kh_core.db.queries import Connection
from kh_core.duplicates.marks import Label, read_label


class Version(RecordVersion):
    @cached_property
    def words(self) -> list[str]:
        return words_of(self.markdown.casefold())

    @cached_property
    def terms(self) -> list[str]:
        return terms_of(self.markdown)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.words)

    @cached_property
    def phrases(self) -> Counter[tuple[str, str]]:
        return Counter(pairwise(self.words))

    @cached_property
    def title_label(self) -> Label:
        return read_label(self.title or "")

    @cached_property
    def name_label(self) -> Label:
        return read_label(re.sub(r"\.[A-Za-z]\w{1,4}$", "", PurePosixPath(self.key).name))


def load(knowledge: Connection, records: Iterable[int]) -> dict[int, Version]:
    """The records by number, less those that serve no text."""
    return {row.id: Version(*row) for row in sql.versions.all(knowledge, records=list(records))}

"""Takes marks and the state of digests back from the archive, or from a server that is being replaced."""

from collections.abc import Sequence
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import digests as digests_sql
from kh_core.db.knowledge import interests as interests_sql
from kh_core.db.queries import Connection


def take_in_marks(knowledge: Connection, dataset: str, states: Sequence[dict[str, Any]]) -> None:
    """They hold at once, since one may take an entry from a workspace."""
    interests_sql.take_in_marks.run(knowledge, states=Jsonb(list(states)))
    interests_sql.apply_marks.run(knowledge, dataset=dataset)


def take_in_digests(knowledge: Connection, dataset: str, states: Sequence[dict[str, Any]]) -> None:
    digests_sql.take_in.run(knowledge, states=Jsonb(list(states)))
    digests_sql.recall_told.run(knowledge, dataset=dataset)

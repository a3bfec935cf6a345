"""Reading the search log, and erasing from it."""

from dataclasses import dataclass

from kh_core.base.errors import UsageError
from kh_core.db.knowledge import search_log as sql
from kh_core.hub.hub import Hub
from kh_core.operations.documents import pattern_of
from kh_core.questions import search_log
from kh_core.questions.search_log import SearchLog


@dataclass(frozen=True)
class Forgotten:
    forgotten: int
    """How many searches and marks were erased."""


def open_log(hub: Hub, dataset: str | None) -> SearchLog:
    """A hub may have no night job, so whatever has expired is deleted first."""
    log = SearchLog(hub, hub.dataset_to_read(dataset))
    search_log.expire(hub)
    return log


def forget(hub: Hub, dataset: str | None, phrase: str) -> Forgotten:
    """Erases the searches and marks that `kh find` lists for a phrase, in one dataset or in all."""
    if not phrase.strip():
        raise UsageError("Give the phrase that is to be forgotten.")
    where = {"dataset": dataset and hub.choose_dataset(dataset), "pattern": pattern_of(phrase)}
    return Forgotten(sql.forget.run(hub.knowledge, **where))

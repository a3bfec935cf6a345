"""Each dataset's generations and their states."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class StoredGeneration(NamedTuple):
    number: int
    dataset: str
    fingerprint: str
    space: str
    recipe: dict[str, Any]
    state: str
    checks: dict[str, Any] | None
    activated_at: datetime | None
    reason: str | None


class Price(NamedTuple):
    dataset: str
    space: str
    price: float


class Switch(NamedTuple):
    generation: int
    replaced: int | None
    activated_at: datetime


_file = QueryFile("platform/generations")

generations = _file.rows("generations", StoredGeneration)
lock = _file.statement("lock")
requested_recipe = _file.values("requested_recipe", str)
request_recipe = _file.statement("request_recipe")
choice = _file.values("choice", dict[str, Any])
record_choice = _file.statement("record_choice")
refresh_access = _file.statement("refresh_access")
add = _file.statement("add")
set_state = _file.statement("set_state")
record_checks = _file.statement("record_checks")
expire = _file.statement("expire")
clear_faults = _file.statement("clear_faults")
dropped = _file.values("dropped", int)
drop_dataset = _file.statement("drop_dataset")
head_of = _file.values("head_of", dict[str, Any])
prices = _file.rows("prices", Price)
switches = _file.rows("switches", Switch)
windows = _file.values("windows", dict[str, int | None])
record_window = _file.statement("record_window")

"""Finding and erasing all that is stored of a withdrawn record."""

from typing import NamedTuple

from kh_core.db.knowledge.corpus import PhraseMatch
from kh_core.db.queries import QueryFile


class HoldingGeneration(NamedTuple):
    number: int
    records: list[int]


class OwnMark(NamedTuple):
    mark: bytes
    is_key: bool


class MemberMark(NamedTuple):
    mark: bytes
    held_by: list[int]


class Extent(NamedTuple):
    copies: int
    versions: int
    chunks: int
    shared_with: list[int]


_file = QueryFile("knowledge/withdrawal")

be_impatient = _file.statement("be_impatient")
generations = _file.values("generations", int)
cancel_index_work = _file.statement("cancel_index_work")
lock_log = _file.statement("lock_log")
apply = _file.statement("apply")
block = _file.statement("block")
marked_records = _file.values("marked_records", int)
release_documents = _file.values("release_documents", int)
spare_pushes = _file.statement("spare_pushes")
stop_arrivals = _file.statement("stop_arrivals")
erase_addresses = _file.statement("erase_addresses")
unshared_conversions = _file.values("unshared_conversions", int)
holding_generations = _file.rows("holding_generations", HoldingGeneration)
erase_vectors = _file.statement("erase_vectors")
erase_conversions = _file.statement("erase_conversions")
survivor = _file.values("survivor", int)
with_forerunners = _file.values("with_forerunners", int)
marks_of = _file.rows("marks_of", OwnMark)
members_of = _file.rows("members_of", MemberMark)
extent = _file.rows("extent", Extent)
store_private_settings = _file.statement("store_private_settings")
find_outside_texts = _file.rows("find_outside_texts", PhraseMatch)
has_namesake = _file.values("has_namesake", bool)
reopen_containers = _file.statement("reopen_containers")

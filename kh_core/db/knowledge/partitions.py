"""Making, indexing, vacuuming and dropping a generation's partitions."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class KnownGeneration(NamedTuple):
    dataset: str
    fingerprint: str
    attached: bool


_file = QueryFile("knowledge/partitions")

languages = _file.values("languages", str)
has_records = _file.values("has_records", bool)
has_vectors = _file.values("has_vectors", bool)
generation = _file.rows("generation", KnownGeneration)
register = _file.statement("register")
create = _file.statement("create")
leave_vacuum_to_upkeep = _file.statement("leave_vacuum_to_upkeep")
set_attached = _file.statement("set_attached")
attach = _file.statement("attach")
missing_indexes = _file.values("missing_indexes", str)
is_indexed = _file.values("is_indexed", bool)
fit_build_memory = _file.statement("fit_build_memory")
index_chunk_terms = _file.statement("index_chunk_terms")
drop_index = _file.statement("drop_index")
dead_share = _file.values("dead_share", float)
hold_writers = _file.statement("hold_writers")
release_writers = _file.statement("release_writers")
analyse = _file.statement("analyse")
vacuum = _file.statement("vacuum")
detach_pending = _file.values("detach_pending", bool)
detach = _file.statement("detach")
finish_detach = _file.statement("finish_detach")
drop = _file.statement("drop")
empty = _file.statement("empty")
forget_contents = _file.statement("forget_contents")
forget = _file.statement("forget")

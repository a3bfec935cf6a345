"""Clearing what the caches no longer need."""

from kh_core.db.queries import QueryFile

_file = QueryFile("knowledge/upkeep")

note_unused = _file.statement("note_unused")
has_untransformed = _file.values("has_untransformed", bool)
expire_versions = _file.statement("expire_versions")
expire_untransformed = _file.statement("expire_untransformed")
clear_conversions = _file.values("clear_conversions", int)
clear_references = _file.statement("clear_references")
clear_vectors = _file.statement("clear_vectors")
sample_chunks = _file.statement("sample_chunks")
